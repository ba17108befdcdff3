import base64
import re

import numpy as np
import pandas as pd
import pytest

from abm.errors import InputError
from analysis import style
from experiments.output import Output, save
from experiments.report.page import Heading, Notice, Panel, Table, page
from experiments.report.study import Claim, Report, Study, by_parts, by_share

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
        ("holds", "1"), ("partly", "0"), ("fails", "1"), ("untestable", "0"),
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
    assert len(files) == 6
    assert all((first / file).read_bytes() == (second / file).read_bytes() for file in files)


def test_a_study_is_saved_like_any_other_result(tmp_path):
    claim = Claim("It pays", "Here", "By 2", "holds")
    study = Study("mine", "Does it pay?", "Smith (2020).", "", [panel()], [claim], seed=3)
    first, second = study.save(tmp_path / "first").parent, save(study, tmp_path / "second")
    for name in ("report.html", "claims.csv", "provenance.json", "mine/figure-1.png"):
        assert (first / name).read_bytes() == (second / name).read_bytes()
    assert study.to_dict()["verdicts"]["mine"]["holds"] == 1
    assert (list(study.figures()), study.notes) == (["figure-1"], ())


def test_a_mistyped_verdict_is_refused():
    with pytest.raises(InputError, match="did you mean 'holds'"):
        Claim("", "", "", "hold")


def test_verdicts_follow_how_much_of_a_claim_is_true():
    expected = ["holds", "partly", "fails"]
    assert [by_parts(*parts) for parts in ([1, 1], [1, 0], [0, 0])] == expected
    assert [by_share(pd.Series(range(10)) < true) for true in (8, 7, 2)] == expected
