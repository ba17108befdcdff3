import base64
import re

import numpy as np
import pandas as pd
import pytest

from abm.errors import InputError
from analysis import style
from experiments.output import Output, save
from experiments.report.page import Heading, Notice, Panel, Table, page
from experiments.report.study import Report, Study
from experiments.report.verdicts import Claim, Finding, by_readings

MARKUP = "<b>loud & long</b>"


def panel(name="figure-1", words="A line"):
    return Panel(name, words, words, style.axes()[0], pd.DataFrame({words: [words], "y": [0.5]}))


def test_users_words_stay_text_everywhere_on_a_page():
    table = Table(MARKUP, pd.DataFrame({MARKUP: [MARKUP]}), MARKUP)
    blocks = [MARKUP, Heading(MARKUP), Notice(MARKUP), table, panel(words=MARKUP)]
    html = page(MARKUP, blocks, subtitle=MARKUP, parameters={MARKUP: MARKUP})
    assert "<b>loud" not in html
    assert html.count("&lt;b&gt;loud &amp; long&lt;/b&gt;") == 17


def test_cells_are_rounded_for_reading_and_a_long_table_says_what_it_hides():
    values = [-0.123456, 1234567.8, np.nan, np.inf, *range(246)]
    html = page("t", [Table("t", pd.DataFrame({"x": values}))])
    assert re.findall(r"<td.*?>(.*?)</td>", html)[:4] == ["−0.1235", "1,234,568", "–", "∞"]
    assert "50 more rows" in html


def test_a_saved_study_opens_with_its_claims_and_holds_its_own_figures(tmp_path):
    claims = [Claim("It pays", "Here", "From -2 to 1e-3", "fails"), Claim(MARKUP, "", "", "holds")]
    study = Study(
        "mine", "Does it pay?", "Smith (2020). Paying.", "First.\n\nSecond.", [panel()], claims,
        [("Eq. 1", "A sign", "a + b")], {"By reading": pd.DataFrame({"v": ["partly"]})}, seed=3,
    )  # fmt: skip
    html = study.save(tmp_path).read_text(encoding="utf-8")
    order = ["Smith (2020): Does", "It pays", "From −2 to 1e-3", "<p>Second.", "<img", "a + b"]
    places = [html.index(words) for words in order]
    assert places == sorted(places)
    assert re.findall(r'<li class="(\w+)"><b>(\d+)', html) == [
        ("holds", "1"), ("depends", "0"), ("partly", "0"), ("fails", "1"), ("untestable", "0"),
    ]  # fmt: skip
    assert re.findall(r'class="verdict (\w+)', html) == ["fails", "holds", "partly"]
    assert MARKUP not in html
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:href|src)="(.*?)"', html)
    )
    assert base64.b64encode((tmp_path / "mine/figure-1.png").read_bytes()).decode() in html
    assert sorted(path.name for path in (tmp_path / "mine").iterdir()) == [
        "figure-1.csv", "figure-1.pdf", "figure-1.png", "table-by-reading.csv",
    ]  # fmt: skip
    assert list(pd.read_csv(tmp_path / "claims.csv")["verdict"]) == ["fails", "holds"]


def test_a_report_can_be_saved_again_with_the_same_files(tmp_path):
    study = Study("mine", "Does it pay?", "Smith (2020).", "", [panel()])
    first, second = tmp_path / "first", tmp_path / "second"
    drawn = [(study, study.folder_files(pdf=False))]
    report = Report.write(drawn, Output("reproduce", first), 3, True)
    save(report, second)
    files = [file.relative_to(first) for file in first.rglob("*.*")]
    assert len(files) == 10
    assert all((first / file).read_bytes() == (second / file).read_bytes() for file in files)


def test_a_study_is_saved_like_any_other_result(tmp_path):
    claim = Claim("It pays", "Here", "By 2", "holds")
    study = Study("mine", "Does it pay?", "Smith (2020).", "", [panel()], [claim], seed=3)
    first, second = study.save(tmp_path / "first").parent, save(study, tmp_path / "second")
    for name in ("report.html", "claims.csv", "provenance.json", "mine/figure-1.png"):
        assert (first / name).read_bytes() == (second / name).read_bytes()
    assert study.to_dict()["verdicts"]["mine"]["holds"] == 1
    assert (list(study.figures()), study.notes) == (["figure-1"], ())


def read_two_ways(*found):
    readings = [dict(zip(["printed", "repaired"], pair, strict=True)) for pair in found]
    claims = [
        Claim(f"Claim {i}", "", "", by_readings(each), readings=each, place="Eq. 2", pass_mark=">1")
        for i, each in enumerate(readings)
    ]
    defined = {"printed": "Word for word", "repaired": MARKUP}
    return Study("mine", "Does it pay?", "Smith (2020).", "", claims=claims, readings=defined)


def test_the_report_says_whether_one_reading_gives_all_the_claims():
    study = read_two_ways(("holds", "fails"), ("holds", "holds"))
    html = study.files()["report.html"]
    assert "holds under: printed." in html
    assert "<b>Holds:</b> printed" in html
    assert "<b>Pass mark:</b> &gt;1" in html
    assert MARKUP not in html
    assert [claim["holds_under"] for claim in study.to_dict()["claims"]] == [
        "printed", "printed; repaired",
    ]  # fmt: skip
    apart = read_two_ways(("holds", "fails"), ("partly", "holds"))
    assert "No one reading gives all" in apart.files()["report.html"]
    assert apart.reading_scores["hold"].tolist() == [1, 1]


def test_findings_errors_damage_and_choices_are_four_lists_that_no_tally_counts(tmp_path):
    study = Study(
        "mine", "Does it pay?", "Smith (2020).", "", [panel()], [Claim("It pays", "", "", "holds")],
        findings=[Finding("Ours", "", "", figure="figure-1")],
        corrections=[("Eq. 1", "A sign", "+")], damage=[("Eq. 2", "A blot", "x")],
        choices=[("Eq. 3", "No start", "0")],
    )  # fmt: skip
    html = study.save(tmp_path).read_text(encoding="utf-8")
    assert sum(study.verdicts.values()) == 1
    lists = {
        "findings": "Ours",
        "corrections": "Eq. 1",
        "damage": "Eq. 2",
        "choices": "Eq. 3",
    }
    for name, entry in lists.items():
        assert pd.read_csv(tmp_path / f"{name}.csv").iloc[:, 1].tolist() == [entry]
        assert entry in html.split(f'id="mine-{name}"')[1].split("</table>")[0]
    assert set(re.findall(r'href="#(.*?)"', html)) <= set(re.findall(r'id="(.*?)"', html))


@pytest.mark.parametrize(
    ("given", "message"),
    [({"figure": "figure-2"}, "unknown figure"), ({"readings": {"mine": "holds"}}, "reading")],
)
def test_a_claim_cannot_point_to_what_its_study_lacks(given, message):
    with pytest.raises(InputError, match=message):
        Study("", "", "", "", [panel()], [Claim("", "", "", "holds", **given)], readings={"a": ""})
