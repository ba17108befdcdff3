"""Predictors, association times, sides, and what a second table adds."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

AB = {"choice": "pick", "offered": "a,b"}
ANIMALS = "pick,Body size,Age (d),class,year\na,1.5,3,y,10\nb,2,4,x,9\na,3,6,y,10\n"
CONTESTS = "winner,loser\na,b\nc,a\nb,c\n"
WINNER = {"stimuli": "winner,loser", "choice": "winner", "traits": "size", "on": "id"}
SIZES = pd.DataFrame({"id": ["c", "a", "b", "unused"], "size": [33, 31, 28, None]})


@pytest.mark.parametrize(
    ("typed", "columns"),
    [
        ("body size + age (d)", ["body size", "age (d)"]),
        ("~ `Body size`:Age.d", ["Body size:Age.d"]),
        ("log(body_size), I(Age (d)^2)", ["log(body_size)", "I(`Age (d)` ** 2)"]),
        (["CLASS", "factor(year)"], ["CLASS[T.y]", "C(year)[T.10]"]),
        ("C(year, Treatment(10))", ["C(year, Treatment('10'))[T.9]"]),
        ("C(class, Treatment('y'))", ["C(class_, Treatment('y'))[T.x]"]),
    ],
)
def test_a_formula_names_columns_as_users_type_them(read, typed, columns):
    trials = read(ANIMALS, predictors=typed, **AB)
    assert (
        list(formulaic.model_matrix(trials.formula, trials.predictors, context={}))[1:] == columns
    )


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("bodysiz", "did you mean 'Body size'"),
        ("year + (1|class)", "--id"),
        ("pick ~ year", "follows the ~"),
        ("lg(year)", "did you mean 'log'"),
        ("C(year, Treatment(11))", "unknown baseline of year '11'"),
        ("1", "takes columns"),
        ("year + .", "each column by name"),
    ],
)
def test_a_formula_that_cannot_be_used_is_refused(refusal, typed, words):
    assert words in refusal(ANIMALS, predictors=typed, **AB)


def test_a_stray_word_among_numbers_is_never_silently_a_category(answers, read):
    text = "pick,age\na,3\nb,old\na,5\n"
    found = answers(text, "'old' in column 'age' (row 3) stands among", predictors="age", **AB)
    assert [trials.predictors["age"].tolist() for trials in found.values()] == [[3, 0, 5], [3, 5]]
    assert read(text, predictors="C(age)", **AB).predictors["age"].tolist() == ["3", "old", "5"]


def test_numbers_that_are_categories_are_ordered_by_size(read):
    trials = read("pick,x\na,10\nb,3\na,-1\nb,-2\n", predictors="C(x)", **AB)
    assert list(trials.predictors["x"].cat.categories) == ["-2", "-1", "3", "10"]


def test_a_stimulus_called_min_is_no_unit(read):
    def times(header):
        return read(f"{header}\n1,30\n", times=header).table[["time_a", "time_b"]].iloc[0].tolist()

    assert times("near_min,near_max") == [1, 30]
    assert times("a (min),b (s)") == [60, 30]


def test_a_factor_of_numbers_stays_categories_in_its_own_order(read):
    frame = pd.DataFrame({"pick": list("aba"), "line": pd.Categorical([1, 3, 2], [3, 4, 1, 2])})
    assert list(read(frame, predictors="line", **AB).predictors["line"].cat.categories) == list(
        "312"
    )


def test_times_are_seconds_or_clock_times_and_an_idle_trial_is_accounted_for(read):
    trials = read("near_h,near_s\n1:30,30\n0,0\n0:00:10,2 min\n", times="near_h,near_s")
    assert trials.timed
    assert trials.table[["time_a", "time_b"]].to_numpy().tolist() == [[90, 30], [10, 120]]
    assert trials.account.tallies[0].shares[0] == pytest.approx((90 / 120 + 10 / 130) / 2)
    assert "row 3: no time near any stimulus" in trials.account.text()


@settings(
    derandomize=True,
    deadline=None,
    max_examples=15,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 9)), min_size=1, max_size=6))
def test_times_in_one_column_read_as_times_in_two(read, times):
    wide = pd.DataFrame(times, columns=["a", "b"]).assign(x=range(len(times)))
    long = wide.melt("x", var_name="male", value_name="s")
    one = read(long, times="s", trial="x", stimuli="male", predictors="x")
    two = read(wide, times="a,b", predictors="x")
    assert one.table.equals(two.table) and one.predictors.equals(two.predictors)


def test_a_predictor_must_not_differ_within_a_trial(refusal):
    text = "t,male,s,size\n1,a,5,3\n1,b,6,4\n"
    assert "--traits" in refusal(text, times="s", trial="t", stimuli="male", predictors="size")


def test_rows_of_counts_for_one_test_are_different_animals(read):
    def animals(text, **options):
        return read(text, counts="a,b", **options).table["individual"].nunique()

    assert animals("a,b\n410,95\n120,380\n") == 2
    assert animals("a,b\n410,95\n120,380\n", independent=True) == 0
    assert animals("g,a,b\nx,410,95\ny,120,380\n", by="g") == 0


def test_sides_are_columns_of_stimuli_but_never_winner_and_loser(read):
    text = "left,right,pick\nx,y,x\ny,x,x\n"
    assert read(text, stimuli="left,right", choice="pick").sides == ("left", "right")
    assert read(text, stimuli="left,right", choice="left").sides is None
    assert read(text, offered="x,y", choice="pick").sides is None


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("side,pick\nR,a\nL,a\n", AB),
        (
            "t,m,side,won\n1,a,R,1\n1,b,L,0\n2,a,L,1\n2,b,R,0\n",
            {"trial": "t", "stimuli": "m", "choice": "won", "yes": 1, "no_response": 0},
        ),
    ],
)
def test_a_column_of_sides_puts_each_stimulus_in_its_place(read, text, options):
    trials = read(text, side="side", **options)
    assert trials.sides == ("L", "R")
    assert trials.table[["stimulus_a", "chose_a"]].to_numpy().tolist() == [["b", 0], ["a", 1]]


def test_traits_are_joined_to_each_stimulus_from_a_frame_a_file_or_a_sheet(read, tmp_path):
    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        read(CONTESTS, stimuli="winner,loser", choice="winner")
        pd.read_csv(tmp_path / "trials.csv").to_excel(writer, sheet_name="Trials", index=False)
        SIZES.to_excel(writer, sheet_name="Males", index=False, startrow=2)
    SIZES.to_csv(tmp_path / "sizes.csv", sep=";", decimal=",")
    sources = [SIZES, tmp_path / "sizes.csv", book, f"{book}#Males"]
    for trials, join in [(book, "males"), *((CONTESTS, source) for source in sources)]:
        found = read(trials, join=join, **WINNER)
        values = found.table[list(found.traits[0].columns)]
        np.testing.assert_array_equal(values, [[31, 28], [33, 31], [28, 33]])


def test_a_matrix_takes_its_traits_from_a_second_table(read):
    text = ",a,b,c\na,,3,1\nb,7,,4\nc,9,6,\n"
    trials = read(text, matrix="columns-win", traits="size", join=SIZES, on="id")
    assert trials.table[list(trials.traits[0].columns)].to_numpy().tolist() == [
        [31, 28],
        [31, 33],
        [28, 33],
    ]


def test_each_animals_own_columns_are_joined_by_her_identity(read):
    females = pd.DataFrame({"ring": [7, 8, 9], "age": [2, 5, 1], "pond": ["up", "down", "dry"]})
    options = {"join": females, "on": "ring", "predictors": "age", "by": "pond", "id": "female"}
    trials = read("female,pick\n8,a\n7,b\n8,b\n9,a\n", where="pond!=dry", **options, **AB)
    assert trials.predictors["age"].tolist() == [5, 2, 5]
    assert trials.table["group"].tolist() == ["down", "up", "down"]


@pytest.mark.parametrize(
    ("second", "key", "cause"),
    [
        ("NA", None, "'NA' in column 'crab' (row 3) may be missing data"),
        ("A", "b", "'a', 'A' in 'crab' differ only in case"),
        ("bb", "BB", "'bb', 'BB' in 'crab' differ only in case"),
        ("a", "b", "'a' in column 'crab' (row 3) may be an animal that was tested again"),
    ],
)
def test_the_names_that_join_two_tables_raise_the_usual_doubts(refusal, second, key, cause):
    options = {"join": pd.DataFrame({"crab": ["a", key], "age": [1, 2]}), "on": "crab"}
    assert cause in refusal(f"crab,pick\na,a\n{second},b\n", predictors="age", **options, **AB)


def test_an_unmatched_name_is_refused_by_name(answers):
    for name in "g7":
        found = answers(f"{CONTESTS}{name},a\n", f"no row with '{name}'", join=SIZES, **WINNER)
        assert [len(trials.table) for trials in found.values()] == [3]
    options = {"join": SIZES, "on": "who=id", "predictors": "size"}
    found = answers("who,pick\na,a\ng,b\nb,b\n", "'g'", **options, **AB)
    assert [trials.predictors["size"].tolist() for trials in found.values()] == [[31, 28]]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"join": pd.concat([SIZES, SIZES[:1]])}, "'c' more than once in column 'id' (rows 1, 5)"),
        ({"join": SIZES.replace(31, np.nan)}, "'NA' in column 'size' (for row 2)"),
        ({"on": None}, "add --on id"),
        ({"on": "idd"}, "did you mean 'id'"),
        ({"traits": None}, "nothing is taken from"),
        ({"traits": "siz"}, "did you mean 'size'"),
        ({"join": "absent.csv"}, "absent.csv"),
    ],
)
def test_a_second_table_that_cannot_be_joined_is_refused(refusal, changes, words):
    assert words in refusal(CONTESTS, **WINNER | {"join": SIZES} | changes)
