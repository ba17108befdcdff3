"""A reading in doubt stops with a question, and each flag that it offers gives that reading."""

import datetime
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

AB = {"choice": "pick", "offered": "a,b"}
COUNTS = {"counts": "a,b"}
GENOTYPES = "genotype,a,b\nAA,9,1\nAA,8,2\nAa,5,5\naa,1,9\naa,2,8\n"


def test_groups_that_differ_in_case_are_a_question(answered):
    assert answered(GENOTYPES, "'AA', 'Aa', 'aa' in 'genotype'", by="genotype", **COUNTS) == {
        "--case distinguish": {"AA: a b": (17, 3), "Aa: a b": (5, 5), "aa: a b": (3, 17)},
        "--case ignore": {"AA: a b": (25, 25)},
    }


def test_stimuli_that_differ_in_case_are_a_question(answered):
    text = "l,r,pick\nAA,wt,AA\nAA,wt,WT\naa,wt,aa\n"
    assert answered(text, "only in case", stimuli="l,r", choice="pick") == {
        "--case distinguish": {"AA wt": (1, 1), "aa wt": (1, 0)},
        "--case ignore": {"AA wt": (2, 1)},
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"offered": "A,a"}, {"A a": (2, 1, None)}),
        ({"offered": "a,b"}, {"a b": (3, 0, None)}),
        ({"offered": "x,y", "recode": "A=x,a=y"}, {"x y": (2, 1, None)}),
        ({"offered": "x", "yes": "A", "no_response": "a"}, {"x": (2, 1)}),
    ],
)
def test_the_users_own_flags_settle_case(tallies, options, expected):
    assert tallies("pick\nA\na\nA\n", choice="pick", **options) == expected


def test_a_slip_in_the_choice_survives_distinguished_genotypes(tallies):
    text = "g,pick\nAA,Red\naa,red\naa,white\n"
    found = tallies(text, by="g", choice="pick", offered="red,white", case="distinguish")
    assert found == {"AA: red white": (1, 0, None), "aa: red white": (1, 1, None)}


def test_where_never_takes_other_spellings_unasked(tallies, answered):
    assert tallies(GENOTYPES, where="genotype=aa", **COUNTS) == {"a b": (3, 17, None)}
    assert answered("pond,a,b\nupper,1,2\nUpper,3,4\n", "case", where="pond=upper", **COUNTS) == {
        "--case distinguish": {"a b": (1, 2)},
        "--case ignore": {"a b": (4, 6)},
    }


@pytest.mark.parametrize("value", ["NA", "n/a", "-", "?", "#N/A", "#DIV/0!", "n.d.", "unknown"])
def test_na_among_groups_is_missing_or_a_name_as_told(answered, value):
    left_out, named = {"x: a b": (3, 4)}, {"x: a b": (3, 4), f"{value}: a b": (9, 1)}
    found = answered(f"g,a,b\nx,3,4\n{value},9,1\n", "(row 3)", by="g", **COUNTS)
    assert list(found.values()) == [named, left_out]


@pytest.mark.parametrize(
    "options",
    [
        {"id": "x"},
        {"traits": "x"},
        {"predictors": "x"},
        {"predictors": "C(x)"},
        {"latency": "x"},
        {"where": "x>-1"},
        {"where": "x!=3"},
        {"stimuli": "x", "offered": "a", "recode": "b=x"},
    ],
    ids=str,
)
def test_na_is_a_question_in_any_column_that_is_used(answers, options):
    found = answers("x,pick\n1,a\n2,b\nNA,a\n3,a\n", "'NA' in column 'x' (row 4)", **AB | options)
    assert len(found) > 1 and any(4 in trials.table["row"].tolist() for trials in found.values())


def test_na_can_be_no_response_in_one_column_and_missing_in_another(answers):
    text = "g,pick\nx,a\nx,NA\nNA,b\n"
    trials = answers(text, "column 'g'", by="g", no_response="NA", **AB)["--missing g=NA"]
    assert (trials.account.used, trials.account.no_response) == (1, 1)


@pytest.mark.parametrize(
    "row", ["F4,11,9", ",4,3", "Total,5,2", "mean,2,7", "Moyenne,4,3", "n = 3,3,3", "# late,1,1"]
)
def test_a_last_row_that_may_be_a_summary_or_a_trial_is_a_question(answered, row):
    a, b = map(int, row.split(",")[1:])
    assert answered(f"who,a,b\nF1,4,3\nF2,3,4\nF3,4,2\n{row}\n", "row 5", **COUNTS) == {
        "--skip-rows 5": {"a b": (11, 9)},
        "--keep-rows 5": {"a b": (11 + a, 9 + b)},
    }


@pytest.mark.parametrize(
    "rows",
    ["Ann,11,9 Bo,4,3 Cy,3,4 Di,4,2", "F1,4,3 F2,3,4 pooled,7,7 F3,4,2"],
    ids=["the sum comes first", "a word among numbered labels"],
)
def test_a_summary_above_the_foot_is_a_question(answered, rows):
    found = answered("\n".join(["who,a,b", *rows.split()]), "may be a summary", **COUNTS)
    assert next(iter(found.values())) == {"a b": (11, 9)}


def test_a_spreadsheets_subtotals_are_never_counted(tallies):
    text = "pond,a,b\nup,4,3\nup,3,4\nup Total,7,7\ndry,4,2\ndry,1,2\ndry Total,5,4\n"
    assert tallies(text, **COUNTS) == {"a b": (12, 11, None)}


def test_a_control_among_doses_is_no_summary(tallies):
    text = "dose,a,b\n" + "5 mg,1,2\n9 mg,2,2\ncontrol,3,1\n" * 2
    assert tallies(text, **COUNTS) == {"a b": (12, 10, None)}


def test_a_code_for_a_missing_number_is_a_question(answers):
    found = answers("x,pick\n1,a\n-999,b\n3,b\n", "'-999' in column 'x'", predictors="x", **AB)
    assert [trials.predictors["x"].tolist() for trials in found.values()] == [[1, -999, 3], [1, 3]]


def test_a_code_in_place_of_a_time_is_zero_or_missing_as_told(answers):
    found = answers("a,b\n1,2\n-999,4\n", "is not a time", times="a,b")
    assert [trials.table["time_a"].tolist() for trials in found.values()] == [[1, 0], [1]]


def test_a_missing_value_does_not_pass_a_condition(left_out):
    assert list(
        left_out("g,a,b\nx,1,2\ny,3,4\nNA,5,6\n", where="g!=x", missing="NA", **COUNTS)
    ) == [2, 4]


def test_distinguished_case_holds_for_the_flags_too(refusal):
    text = "g,a,b\nAA,1,2\nBB,3,4\n"
    assert "unknown value 'aa'" in refusal(text, where="g=aa", case="distinguish", **COUNTS)


def test_a_season_called_sum_is_a_question(answered):
    found = answered("season,a,b\nspr,14,3\nsum,13,4\naut,4,12\n", "row 3", by="season", **COUNTS)
    assert [len(groups) for groups in found.values()] == [2, 3]


def test_a_lone_total_with_a_choice_is_a_question(answered):
    found = answered("who,pick\nf1,a\nTotal,a\nf2,b\n", "row 3", **AB)
    assert list(found.values()) == [{"a b": (1, 1)}, {"a b": (2, 1)}]


def test_an_empty_count_that_means_zero_makes_no_stimulus_of_an_empty_side(answered):
    text, options = "l,r,a,b,n\nx,y,3,,9\nx,,4,,9\n", {"stimuli": "l,r", "total": "n"}
    found = answered(text, "column 'b' (row 2)", **options, **COUNTS)
    assert found['--recode "=0"'] == {"x y": (3, 0), "x": (4,)}


def test_many_doubtful_rows_are_answered_with_one_word(answered):
    text = "cover,a,b\n" + "total,1,2\npartial,3,5\n" * 12
    assert answered(text, "rows 2, 4", **COUNTS) == {
        "--skip-rows summaries": {"a b": (36, 60)},
        "--keep-rows summaries": {"a b": (48, 84)},
    }


def test_a_subtotal_is_not_taken_for_a_non_response(answers):
    found = answers("id,pick\n1,a\n2,\nSubtotal,\n3,b\n", "row 4", no_response="", **AB)
    assert [trials.account.no_response for trials in found.values()] == [1, 2]


@pytest.mark.parametrize(
    "name", ["female", "Male ID", "Ring number", "Weibchen", "id", "damselfly_id"]
)
def test_a_repeated_identity_is_a_question(answers, name):
    found = answers(f"trial_id,{name},pick\n1,F1,a\n2,F1,a\n3,F2,b\n", f"column {name!r}", **AB)
    assert [t.table["individual"].cat.codes.tolist() for t in found.values()] == [
        [0, 0, 1],
        [-1] * 3,
    ]


def test_codes_that_repeat_are_a_question_unless_they_name_the_design(answers, tallies):
    rows = "".join(f"K{i // 2},{'ab'[i % 2]}\n" for i in range(8))
    assert "--id naaras" in answers(f"naaras,pick\n{rows}", "'K0' in column 'naaras'", **AB)
    for name in ("trial", "Holding tank", "family"):
        assert tallies(f"{name},pick\n{rows}", **AB) == {"a b": (4, 4, None)}


def test_a_repeated_identity_in_counts_has_three_answers(answers):
    found = answers("male,a,b\nm1,3,4\nm1,5,1\nm2,2,2\n", "'m1' in column 'male' (row 3)", **COUNTS)
    assert {flag: t.table["individual"].nunique() for flag, t in found.items()} == {
        "--id male": 2,
        "--animal-per-row": 3,
        "--independent": 0,
    }


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("male,female,pick\nm1,wild,a\nm2,wild,b\n", {}),
        ("female,pick\nwild,a\nwild,b\n", {"by": "female"}),
        ("female_strain,hybrid,pick\nwild,no,a\nwild,no,b\n", {}),
        ("female,year,pick\nF1,1,a\nF2,1,b\nF1,2,b\n", {"where": "year=1"}),
    ],
)
def test_no_identity_is_asked_about_where_each_row_has_its_own_animal(tallies, text, options):
    assert [t[:2] for t in tallies(text, **AB, **options).values()] == [(1, 1)]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_point_among_whole_numbers_is_a_question(answers, separator):
    text = "pick,hz\na,900\nb,1.280\n".replace(",", separator)
    found = answers(text, "'1.280' in column 'hz' (row 3)", traits="hz", **AB)
    assert [trials.table["hz"][1] for trials in found.values()] == [1.28, 1280]


@pytest.mark.parametrize("decimal", [None, "comma"])
def test_a_number_that_was_stored_as_one_is_never_in_doubt(read, decimal):
    frame = pd.DataFrame({"pick": ["a", "b"], "x": [900, 1.285]})
    assert read(frame, traits="x", decimal=decimal, **AB).table["x"].tolist() == [900, 1.285]


def test_a_choice_that_names_a_stimulus_and_a_column_is_a_question(answered):
    found = answered(
        "A,B,pick\nB,A,A\n", "both a stimulus and a column", stimuli="A,B", choice="pick"
    )
    assert found == {"--recode A=A": {"B A": (0, 1)}}


def test_a_never_that_matches_nothing_is_refused(refusal, tallies):
    text, options = "call,time\nx,12\nx,10:00\n", {"stimuli": "call", "latency": "time"}
    message = refusal(text, never=900, **options)
    assert "--never 900 matches nothing" in message and "--never 10:00" in message
    assert tallies(text, never=600, **options) == {"x": (1, 1)}
    assert "--no-response none" in message
    assert tallies(text, no_response="none", **options) == {"x": (2, 0)}


def test_a_run_of_nines_is_a_code_or_a_time_as_told(answers):
    found = answers("pick,t\na,40\nb,999\n", "may be a code", latency="t", **AB)
    np.testing.assert_array_equal([t.table["latency"][1] for t in found.values()], [np.nan, 999])


@pytest.fixture
def saved(tmp_path):
    """Save rows as a workbook, with some of them hidden."""

    def saved(rows, hidden=()):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for number in hidden:
            book.active.row_dimensions[number].hidden = True
        book.save(tmp_path / "trials.xlsx")
        return tmp_path / "trials.xlsx"

    return saved


def test_a_time_cell_is_minutes_or_hours_as_told(answers, saved):
    path = saved([["call", "time"], ["x", datetime.time(2, 30)], ["x", datetime.time(10, 0)]])
    found = answers(path, "hours or minutes", stimuli="call", latency="time", never="10:00")
    assert {flag: trials.table["latency"][0] for flag, trials in found.items()} == {
        "--clock m:ss": 150,
        "--clock h:mm": 9000,
    }
    assert all(trials.table["no_response"].tolist() == [0, 1] for trials in found.values())


def test_time_cells_with_seconds_are_not_in_doubt(read, saved):
    path = saved([["pick", "t"], ["a", datetime.time(0, 2, 30)], ["b", datetime.time(0, 10)]])
    assert read(path, latency="t", **AB).table["latency"].tolist() == [150, 600]


def test_hidden_rows_are_a_question(answered, saved):
    assert answered(saved([["a", "b"], [1, 2], [3, 4]], hidden=[3]), "hides row 3", **COUNTS) == {
        "--skip-rows hidden": {"a b": (1, 2)},
        "--keep-rows hidden": {"a b": (4, 6)},
    }


def test_hidden_rows_of_an_opendocument_sheet_are_a_question(answered, tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [
        ("", "pick"),
        ('table:number-rows-repeated="2"', "a"),
        ('table:visibility="filter"', "b"),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row {a}>{cell.format(v)}</table:table-row>" for a, v in rows)
    with zipfile.ZipFile(tmp_path / "trials.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="Trials">{body}</table:table>'
        archive.writestr("content.xml", f"<office:document {spaces}>{table}</office:document>")
    found = answered(tmp_path / "trials.ods", "hides row 4", **AB)
    assert list(found.values()) == [{"a b": (2, 0)}, {"a b": (2, 1)}]


@pytest.mark.parametrize("stand_in", [b"<v/>", b"<v>0</v>"], ids=["openpyxl", "XlsxWriter"])
def test_formulas_saved_without_values_are_never_taken_for_zero(refusal, tallies, saved, stand_in):
    path = saved([["a", "b", "share"], [6, 1, "=A2/7"], [4, "=2+2", "=A3/8"], ["=1", "=1", "=1"]])
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, re.sub(rb"<v ?/>|<v></v>", stand_in, xml))
    assert "'a' has formulas that were saved without values (row 4)" in refusal(path, **COUNTS)
    assert "'b' has formulas" in refusal(path, skip_rows=4, recode="=0", **COUNTS)
    assert tallies(path, skip_rows="formulas", **COUNTS) == {"a b": (6, 1, None)}


def test_a_calculated_number_is_the_stimulus_that_it_shows(tallies):
    frame = pd.DataFrame({"dose": [0.1 + 0.2, 0.3], "came": [1, 2], "n": [5, 5]})
    options = {"stimuli": "dose", "counts": "came", "total": "n"}
    assert tallies(frame, **options) == {"0.3": (3, 7)}
    assert list(tallies(frame.to_csv(index=False), **options).values()) == [(3, 7)]
