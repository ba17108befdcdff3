import inspect
import json
from dataclasses import fields

import pandas as pd
import pytest

from experiments.cli import trials as commands
from experiments.cli.app import main
from experiments.trials.flags import ReadOptions
from matechoice import InputError, fit, save_fit

NAMES = ["<b>", "=1+1", "$x_$"]
COUNTS = """stimulus_a,stimulus_b,chose_a,chose_b,no_response
<b>,=1+1,12,5,3
=1+1,$x_$,9,8,3
$x_$,,7,0,13
"""
TRIALS = ["--choice", "pick", "--offered", "red,white", "--recode", "A=red", "--no-response", "0"]


@pytest.fixture
def trials(tmp_path):
    path = tmp_path / "trials.csv"
    path.write_text("pick\n" + "A\n" * 14 + "white\n" + "0\n" * 5, encoding="utf-8")
    return path


def test_what_was_understood_follows_the_answer(command, trials):
    lines = command("fit", trials, *TRIALS).out.partition("\n\n")[2].splitlines()
    assert lines[1] == "20 rows: 15 used, 5 taken as no response, 0 left out."
    assert lines[4].split() == ["red", "vs", "white", "14:1", "5"]


def test_json_holds_tallies_preferences_and_null_for_what_cannot_be_tested(command, trials):
    (group,) = command("fit", trials, *TRIALS, "--json").json["groups"]
    assert group["tallies"] == [{"stimuli": ["red", "white"], "chosen": [14, 1], "no_response": 5}]
    red = group["preferences"]["red"]
    assert red["low"] < red["estimate"] == pytest.approx(0.54166, abs=1e-5)
    assert (group["df"], group["p_value"]) == (0, None)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The folder that the command writes for counts.csv, which lies beside it."""
    source = tmp_path_factory.mktemp("fit") / "counts.csv"
    source.write_text(COUNTS, encoding="utf-8")
    assert main(["fit", str(source), "--out", str(source.parent / "out")]) == 0
    return source.parent / "out"


def test_a_saved_fit_keeps_names_as_text_and_is_read_by_power(command, saved):
    printed = command("fit", saved.parent / "counts.csv", "--json").json
    assert json.loads((saved / "fit.json").read_bytes()) == printed
    html = (saved / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "We analysed 60 choice trials" in html
    assert pd.read_csv(saved / "preferences.csv")["stimulus"].tolist() == ["<b>", "'=1+1", "$x_$"]
    assert (saved / "preferences.png").read_bytes().startswith(b"\x89PNG")

    pair = ",".join(str(printed["groups"][0]["preferences"][n]["estimate"]) for n in NAMES[:2])
    stored = command("power", "--fit", saved, "--stimuli", "<b>,=1+1", "--json").json
    assert stored["power"] == command("power", f"--preferences={pair}", "--json").json["power"]


def test_another_runs_files_are_not_replaced(command, trials, tmp_path):
    (tmp_path / "report.html").write_text("mine", encoding="utf-8")
    status, out, err = command("fit", trials, *TRIALS, "--out", tmp_path)
    assert (status, out) == (2, "")
    assert "--overwrite" in err
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == "mine"


def test_a_refused_file_leaves_no_folder_behind(command, trials, tmp_path):
    status, _, err = command("fit", trials, "--out", tmp_path / "out")
    assert status == 2
    assert "pick  A, white, 0" in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["choices.csv", "tallies.csv"])
def test_the_file_of_trials_is_never_replaced(command, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    source = tmp_path / name
    source.write_text(COUNTS, encoding="utf-8")
    status, out, err = command("fit", name, "--out", ".", "--overwrite")
    assert (status, out) == (2, "")
    assert "is an input" in err
    if name == "tallies.csv":  # Python draws the figures before it refuses, so once is enough
        with pytest.raises(InputError, match="is an input"):
            save_fit(fit(name), ".", overwrite=True)
    assert list(tmp_path.iterdir()) == [source]
    assert source.read_text(encoding="utf-8") == COUNTS


def test_python_saves_the_commands_files_and_spares_a_saved_table_that_is_fitted_again(
    command, saved, tmp_path
):
    source = saved.parent / "counts.csv"
    assert save_fit(fit(source), tmp_path) == tmp_path / "report.html"
    for name in set(json.loads((saved / "provenance.json").read_bytes())["files"]):
        assert (
            name.endswith(".pdf") or (tmp_path / name).read_bytes() == (saved / name).read_bytes()
        )
    assert "is an input" in command("fit", saved / "tallies.csv", "--out", saved, "--overwrite").err


def test_every_reading_option_is_a_flag_and_a_keyword():
    for function in (commands.fit, fit):
        assert {f.name for f in fields(ReadOptions)} <= set(inspect.signature(function).parameters)


def test_a_second_table_is_recorded_and_never_replaced(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contests = pd.DataFrame({"winner": list("abcadceb"), "loser": list("bcadbdfa")})
    sizes = pd.DataFrame({"id": list("abcdef"), "size": [31, 28, 33, 27, 30, 29]})
    contests.to_csv("contests.csv", index=False)
    sizes.to_csv("slopes.csv", index=False)
    options = {"stimuli": "winner,loser", "choice": "winner", "traits": "size", "on": "id"}
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert (
        "is an input" in command("fit", "contests.csv", *flags, "--join=slopes.csv", "--out=.").err
    )
    result = fit("contests.csv", join="slopes.csv", **options)
    assert result.inputs == (tmp_path / "contests.csv", tmp_path / "slopes.csv")
    assert result.provenance()["parameters"]["join"] == ["slopes.csv"]

    result = fit(contests, join=sizes, method="ml", **options)
    json.dumps(result.provenance())
    assert result.slopes["probit_slope"][0] == pytest.approx(0.09, abs=0.005)  # R's glm


def test_the_reference_is_the_stimulus_of_that_very_spelling():
    counts = pd.DataFrame({"l": ["AA", "aa"], "r": "wt", "a": [18, 2], "b": [2, 18]})
    options = {"stimuli": "l,r", "counts": "a,b", "case": "distinguish"}
    for given, zero in (("AA", "AA"), ("aa", "aa"), ("WT", "wt")):
        found = fit(counts, reference=given, **options).preferences
        assert found["stimulus"][found["estimate"] == 0].tolist() == [zero]
    with pytest.raises(InputError, match="could be 'AA', 'aa'"):
        fit(counts, reference="Aa", **options)


def test_even_the_default_method_is_refused_for_times():
    with pytest.raises(InputError, match="--method applies to choices"):
        fit(pd.DataFrame({"a": [1, 2], "b": [3, 1]}), times="a,b", method="jeffreys")
