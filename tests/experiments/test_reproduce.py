import json

import pandas as pd
import pytest

from experiments import reproduce as job

# A study that takes no time. The real ones run in the README's example.
SCRIPT = """
from experiments.report.study import Claim, Study

def study(seed, quick):
    claim = Claim("It pays", f"quick={quick}", f"seed {seed}", VERDICT)
    return Study(NAME, "Does it pay?", "Smith (2020).", "", claims=[claim], seed=seed)
"""


@pytest.fixture
def papers(tmp_path, monkeypatch):
    scripts = {"first": "holds", "second": "fails", "broken": "unsure"}
    (tmp_path / "scripts").mkdir()
    for name, verdict in scripts.items():
        text = f"NAME, VERDICT = {name!r}, {verdict!r}\n{SCRIPT}"
        (tmp_path / f"scripts/{name}_study.py").write_text(text, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path / "scripts")
    monkeypatch.setattr(job, "SCRIPTS", {name: f"{name}_study" for name in scripts})
    monkeypatch.chdir(tmp_path)


def test_studies_share_one_report_and_a_fresh_seed_in_a_new_folder(papers, command, tmp_path):
    (tmp_path / "matechoice-report").mkdir()
    (tmp_path / "analysis.py").write_text("raise SystemExit", encoding="utf-8")  # the user's own
    printed = command("reproduce", "second", "first", "--quick", "--json").json
    folder = tmp_path / "matechoice-report-2"
    assert tmp_path / printed["report"] == folder / "report.html"
    claims = pd.read_csv(folder / "claims.csv", keep_default_na=False)
    assert claims.to_dict("records") == printed["claims"]
    assert claims[["paper", "verdict", "setting", "measured"]].to_numpy().tolist() == [
        ["first", "holds", "quick=True", f"seed {printed['seed']}"],
        ["second", "fails", "quick=True", f"seed {printed['seed']}"],
    ]
    assert json.loads((folder / "provenance.json").read_bytes())["seed"] == printed["seed"]
    assert "This was a quick run" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_study_that_fails_leaves_the_earlier_report_as_it_was(papers, command, tmp_path):
    (tmp_path / "report.html").write_bytes(b"earlier")
    earlier = {"command": "reproduce", "files": ["report.html"]}
    (tmp_path / "provenance.json").write_text(json.dumps(earlier), encoding="utf-8")
    status, _, err = command("reproduce", "broken", "--out", tmp_path, "--overwrite")
    assert (status, (tmp_path / "report.html").read_bytes()) == (2, b"earlier")
    assert "unknown verdict 'unsure'" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["lange"], "unknown paper 'lange'; did you mean 'lange-dukas'?"),
        (["--out", "report.html/inside"], "report.html is not a folder"),
        (["--out", "."], "report.html already exists"),
        (["--seed", "-1"], "--seed"),
    ],
)
def test_bad_input_is_refused_in_one_line_before_any_work(
    command, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "report.html").touch()
    status, out, err = command("reproduce", *words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
