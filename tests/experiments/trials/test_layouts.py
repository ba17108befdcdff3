import numpy as np
import pandas as pd
import pytest

CODED = "pond,pick\nup,A\nup,Z\nup,Y\nup,0\ndown,Y\ndown,y\ndown,0\ndown,0\n"
OWN = "stimulus_a,stimulus_b,chose_a,chose_b,no_response\n"
MATRIX = ",low,mid,high\nlow,,3,1\nmid,7,NA,4\nhigh,9,6,0\n"
LONG = "trial,male,won,size\n1,a,1,3\n1,b,0,4\n2,c,0,5\n2,b,1,4\n3,a,0,3\n3,b,0,4\n"
BY_TRIAL = {"trial": "trial", "stimuli": "male", "choice": "won", "yes": 1, "no_response": 0}


@pytest.mark.parametrize(
    "options",
    [
        {"offered": "red,white", "recode": ["A=red", "Z=red", "Y=white"], "no_response": ["0"]},
        {"offered": ["red", "white"], "recode": "A=red,Z=red,Y=white", "no_response": "0"},
        {"offered": pd.Index(["red", "white"]), "no_response": 0}
        | {"recode": {"A": "red", "Z": "red", "Y": "white"}},
    ],
)
def test_flags_and_python_values_give_the_same_tallies(tallies, options):
    found = tallies(CODED, choice="pick", by="pond", **options)
    assert found == {"up: red white": (2, 1, 1), "down: red white": (0, 2, 2)}


def test_the_table_has_each_trial_with_its_animal_row_and_measurements(read):
    trials = read(
        "id,left,right,pick,time,size\nf1,a,b,b,12,1.5\nf1,b,c,none,,2\nf2,c,,c,3,4\n",
        stimuli="left,right",
        choice="pick",
        no_response="none",
        id="id",
        latency="time",
        traits="size",
    )
    assert trials.table.astype(object).where(trials.table.notna(), None).to_dict("list") == {
        "group": ["all"] * 3,
        "individual": ["f1", "f1", "f2"],
        "stimulus_a": ["a", "b", "c"],
        "stimulus_b": ["b", "c", None],
        "chose_a": [0, 0, 1],
        "chose_b": [1, 0, 0],
        "no_response": [0, 1, 0],
        "row": [2, 3, 4],
        "latency": [12, None, 3],
        "size": [1.5, 2, 4],
    }


def test_totals_keep_their_none_rows(tallies):
    text = "colour,n\nWhite,29\nRed,43\nNone,16\n"
    found = tallies(text, choice="colour", offered="red,white", count="n", no_response="None")
    assert found == {"red white": (43, 29, 16)}


def test_a_pair_is_one_tally_whichever_side_wins(tallies):
    text = "winner,loser\na,b\nb,a\na,b\nc,a\n"
    found = tallies(text, stimuli="winner,loser", choice="winner")
    assert found == {"a b": (2, 1, None), "c a": (1, 0, None)}


def test_a_choice_may_name_the_side_without_renaming_a_stimulus(tallies):
    text = "left,right,side\n1,2,2\n2,1,2\n2,1,2\n1,2,left\n"
    found = tallies(text, stimuli="left,right", choice="side", recode="2=right")
    assert found == {"1 2": (3, 1, None)}


def test_a_column_of_stimuli_can_face_one_standard(tallies):
    text = "call,picked\nlong,1\nlong,0\nlong,1\nshort,0\n"
    options = {"choice": "picked", "yes": 1, "recode": "0=usual"}
    found = tallies(text, stimuli="call", offered="usual", **options)
    assert found == {"long usual": (2, 1, None), "short usual": (0, 1, None)}


def test_one_choice_tests_count_yes_and_no(tallies):
    text = "Male line,Cop (Y/N)\nwild,Y\nwild,y \nwild,N\nwingless,n\n"
    found = tallies(text, stimuli="male_line", choice="Cop (Y/N)", yes="Y", no_response="N")
    assert found == {"wild": (2, 1), "wingless": (0, 1)}


def test_a_latency_alone_can_record_a_response(tallies):
    text = "call,time\na,12\na,600\na,0:30\nb,600\n"
    assert tallies(text, stimuli="call", latency="time", never=600) == {"a": (2, 1), "b": (0, 1)}


def test_trials_of_three_are_tallied_in_any_order(read, tallies):
    text = "p,q,r,pick\nx,y,z,z\nz,x,y,x\ny,z,x,x\n,y,x,x\n"
    options = {"stimuli": "p,q,r", "choice": "pick"}
    assert tallies(text, **options) == {"x y z": (2, 0, 1, None), "y x": (0, 1, None)}
    assert read(text, **options).table["chose_c"].tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"counts": "big,small"}, {"big small": (7, 3, None)}),
        ({"counts": pd.Index(["big", "small"])}, {"big small": (7, 3, None)}),
        ({"counts": "big,small", "no_response": "none"}, {"big small": (7, 3, 4)}),
        ({"counts": "big,small,none", "offered": "L,S"}, {"L S": (7, 3, 4)}),
        ({"counts": "big,small", "offered": "small,big"}, {"small big": (3, 7, None)}),
        ({"counts": "big,small", "total": "tested"}, {"big small": (7, 3, 6)}),
        ({"counts": "big", "total": "tested", "stimuli": "id"}, {"f1": (5, 3), "f2": (2, 6)}),
    ],
)
def test_counts_for_each_individual(tallies, options, expected):
    text = "id,big,small,none,tested\nf1,5,1,1,8\nf2,2,2,3,8\n"
    assert tallies(text, id="id", **options) == expected


def test_a_column_for_each_stimulus_may_be_filled_for_one_pair_a_row(tallies):
    found = tallies("x,y,z\n6,4,NA\n0,NA,9\nNA,2,8\n", counts="x,y,z")
    assert found == {"x y": (6, 4, None), "x z": (0, 9, None), "y z": (2, 8, None)}


def test_the_own_layout_keeps_unknown_non_responses_apart_from_zero(read):
    text = OWN + "a,,8,0,12\na,b,5,2,0\nb,a,1,9,\nb,NA,3,NA,17\n"
    found = [(t.stimuli, t.chosen, t.no_response) for t in read(text).account.tallies]
    assert found == [
        (("a",), (8,), 12),
        (("a", "b"), (5, 2), 0),
        (("b", "a"), (1, 9), None),
        (("b",), (3,), 17),
    ]


def test_the_table_that_is_read_reads_back_the_same(read):
    first = read(OWN + "a,,8,0,12\na,b,5,2,3\nb,c,1,9,\n")
    assert read(first.table).account.tallies == first.account.tallies


def test_the_direction_of_a_matrix_decides_the_winners(tallies):
    rows = {"low mid": (3, 7, None), "low high": (1, 9, None), "mid high": (4, 6, None)}
    assert tallies(MATRIX, matrix="rows-win") == rows
    assert tallies(MATRIX, matrix="columns-win") == {k: (b, a, n) for k, (a, b, n) in rows.items()}


@pytest.mark.parametrize(
    "text",
    [
        ",low,mid,high\nhigh,9,6,-\nLow,-,3,1\nmid,7,-,4\n",
        "low mid high\nlow NA 3 1\nmid 7 NA 4\nhigh 9 6 NA\n",
        "low,mid,high\n0,3,1\n7,0,4\n9,6,0\n",
        "Wins\n\nmale,low,mid,high,Total,note\nlow,,3,1,4,\nmid,7,,4,11,ok\nhigh,9,6,,15,\n"
        "Total,16,9,5,30,\n",
    ],
    ids=["rows in another order", "from R", "no row names", "title, totals and notes"],
)
def test_a_matrix_is_read_however_it_is_framed(tallies, text):
    assert tallies(text, matrix="rows-win") == tallies(MATRIX, matrix="rows-win")


def test_stacked_matrices_are_parted_by_a_column(tallies, refusal):
    text = "pond,male,a,b\nup,a,,1\nup,b,2,\ndown,a,,3\ndown,b,4,\n"
    found = tallies(text, matrix="rows-win", by="pond")
    assert found == {"up: a b": (1, 2, None), "down: a b": (3, 4, None)}
    assert "--by" in refusal(text, matrix="rows-win")


def test_rows_of_one_trial_are_joined_with_their_traits(read, tallies):
    assert tallies(LONG, **BY_TRIAL) == {"a b": (1, 0, 1), "c b": (0, 1, 0)}
    trials = read(LONG, traits="size", **BY_TRIAL)
    (trait,) = trials.traits
    assert trials.table[list(trait.columns)].to_numpy().tolist() == [[3, 4], [5, 4], [3, 4]]
    assert (trials.account.used, trials.account.no_response) == (4, 2)


def test_half_a_trial_does_not_pass_for_a_one_choice_test(tallies, left_out):
    assert tallies(LONG, skip_rows=7, **BY_TRIAL) == {"a b": (1, 0, None), "c b": (0, 1, None)}
    assert "another row" in left_out(LONG, skip_rows=7, **BY_TRIAL)[6]


def test_traits_of_both_sides_follow_their_stimulus(read):
    text = "l,r,pick,lw,rw\na,b,a,1,2\n,b,b,,2\nb,a,none,2,NA\n"
    trials = read(
        text, stimuli="l,r", choice="pick", no_response="none", traits="lw:rw", missing="NA"
    )
    np.testing.assert_array_equal(trials.table[["lw", "rw"]], [[1, 2], [2, np.nan]])
    assert str(trials.account.left_out[0]) == "row 4: 'NA' in 'rw' is missing data"


def test_several_columns_make_one_group(tallies):
    text = "pond,year,pick\nup,1,a\nup,2,b\nup,1.0,a\n"
    found = tallies(text, choice="pick", offered="a,b", by="pond,year")
    assert found == {"up / 1: a b": (2, 0, None), "up / 2: a b": (0, 1, None)}


def test_rows_without_an_identity_are_not_one_animal(read):
    table = read(
        "id,pick\nf1,a\nNA,a\nNA,b\nf1,b\n", choice="pick", offered="a,b", id="id", missing="NA"
    ).table
    assert table["individual"].cat.codes.tolist() == [0, 1, 2, 0]
