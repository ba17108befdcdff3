import contextlib
import json
import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from abm.errors import InputError
from experiments.trials.cells import TextColumn, key

AB = {"choice": "pick", "offered": "a,b"}
MESSY = """Choice tests

pond,size,pick
(name),(mm),
up,1,a
up,2,none

pond,size,pick
down,3,b
up,4,NA
dry,5,a
up,6,b
Total,21,6
Tested in May,,
"""
FLAGS = AB | {"no_response": "none", "missing": "NA", "where": "pond!=dry", "skip_rows": 12}
QUICK = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def test_the_account_gives_every_row_by_its_spreadsheet_number(read):
    assert read(MESSY, **FLAGS).account.text().splitlines() == [
        "Read trials.csv: one row a trial.",
        "13 rows: 2 used, 1 taken as no response, 10 left out.",
        "  rows 1-2: above the column names",
        "  row 4: units under the column names, never counted "
        "(to leave it out yourself: --skip-rows 4; to count it: --keep-rows 4)",
        "  row 7: empty",
        "  row 8: the column names again",
        "  row 10: 'NA' in 'pick' is missing data",
        "  row 11: dropped by --where 'pond!=dry'",
        "  row 12: named by --skip-rows",
        "  rows 13-14: a summary or a note, never counted "
        "(to leave it out yourself: --skip-rows 13-14; to count it: --keep-rows 13-14)",
        "",
        "stimuli  chosen  no response",
        "a vs b   1:1     1",
    ]


def test_the_account_goes_into_json(read):
    data = json.loads(json.dumps(read(MESSY, **FLAGS).account.to_dict(), allow_nan=False))
    assert data["left_out"][0] == {"reason": "above the column names", "count": 2, "rows": ["1-2"]}
    assert data["tallies"] == [
        {"group": "all", "stimuli": ["a", "b"], "chosen": [1, 1], "no_response": 1}
    ]


@pytest.mark.parametrize(
    "foot",
    ["Total,18,12", "sum:,18,12", "Mean,5.9,4.1", "Mean,6,4", "mean,6,4\nSD,1,2"],
)
def test_a_summary_under_counts_is_never_counted(tallies, foot):
    text = f"id,big,small\nf1,5,4\nf2,6,2\nf3,7,6\n{foot}\n"
    assert tallies(text, counts="big,small") == {"big small": (18, 12, None)}


def test_subtotals_that_add_up_are_never_counted(tallies):
    text = "id,a,b\nf1,1,2\nf2,3,4\nSubtotal,4,6\nf3,5,0\nf4,1,1\nSubtotal,6,1\nTotal,10,7\n"
    assert tallies(text, counts="a,b") == {"a b": (10, 7, None)}


def test_any_row_can_be_kept(tallies):
    text = "id,a,b\nf1,1,2\nf2,3,4\nTotal,4,6\n"
    assert tallies(text, counts="a,b", keep_rows=4) == {"a b": (8, 12, None)}


@pytest.mark.parametrize(
    "last",
    ["SE,x,Y,9,", "NW,mean,Y,9,", "NW,x,N,,", "SE,x,N,,", "NW,x,N,,mean temperature was low"],
)
def test_a_last_trial_that_resembles_a_summary_is_kept(left_out, last):
    text = f"site,call,came,time,note\nNW,x,Y,3,\nNW,z,Y,4,\nNW,z,Y,5,\n{last}\n"
    assert left_out(text, stimuli="call", choice="came", yes="Y", no_response="N") == {}


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("pond=UP", [2, 5]),
        (["pond=up", "pond=down"], [2, 3, 5]),
        ("pond=up,down", [2, 3, 5]),
        (["pond!=up", "pond!=down"], [4]),
        (["pond=up", "size>=9"], [5]),
        ("size < 10", [2, 3]),
        ({"pond": ["up", "dry"], "size": 10}, [4]),
    ],
)
def test_where_keeps_the_rows_asked_for(read, where, rows):
    text = "pond,size,pick\nup,2,a\ndown,9,b\ndry,10.0,a\nup,11,b\n"
    assert read(text, where=where, **AB).table["row"].tolist() == rows


def test_a_stimulus_against_itself_is_reported(left_out):
    text = "l,r,pick\na,b,a\na,a,a\n,,\n"
    assert left_out(text, stimuli="l,r", choice="pick") == {
        3: "the same stimulus is offered twice",
        4: "empty",
    }


@QUICK
@given(st.lists(st.tuples(st.permutations("abc"), st.integers(0, 3)), min_size=1, max_size=25))
def test_tallies_are_the_trials_counted_one_by_one(read, trials):
    rows = [(x, y, [x, y, "none", "NA"][outcome]) for (x, y, _), outcome in trials]
    rows.append(("a", "b", "a"))
    frame = pd.DataFrame(rows, columns=["l", "r", "pick"])
    account = read(frame, stimuli="l,r", choice="pick", no_response="none", missing="NA").account
    found = Counter()
    for t in account.tallies:
        for pick, count in zip((*t.stimuli, "none"), (*t.chosen, t.no_response), strict=True):
            found[frozenset(t.stimuli), pick] += count
    assert +found == Counter((frozenset((x, y)), pick) for x, y, pick in rows if pick != "NA")


@QUICK
@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "1", "2", "", "NA", "total", "-"]), max_size=3),
        max_size=8,
    )
)
def test_no_row_vanishes_from_any_file_that_is_read(read, rows):
    text = "\n".join(map(",".join, [["l", "r", "pick"], *rows, ["a", "b", "a"]]))
    with contextlib.suppress(InputError):
        trials = read(text, stimuli="l,r", choice="pick", no_response="", missing="NA,1,2,-")
        left = [row for reason in trials.account.left_out for row in reason.rows]
        assert sorted([*trials.table["row"], *left]) == list(range(2, len(rows) + 3))
        assert trials.account.used + trials.account.no_response == len(trials.table)


@QUICK
@given(st.lists(st.text("aA0.,1", max_size=4), min_size=1, max_size=3))
def test_a_columns_keys_are_those_of_its_values_one_by_one(values):
    column = TextColumn.of("", pd.Series(values, dtype=object))
    assert column.keys == [key(value) for value in column.values]


def test_reading_imports_neither_mesa_nor_numba():
    code = "import sys, experiments.trials.read; print({'mesa', 'numba'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "set()"


def test_a_treatment_may_be_called_total(tallies):
    trials = "cover,pick\ntotal,a\npartial,a\ntotal,b\npartial,b\npartial,a\n"
    assert tallies(trials, by="cover", **AB)["total: a b"] == (1, 1, None)
    counts = "cover,a,b\npartial,4,5\ntotal,3,1\nnone,2,2\n"
    assert tallies(counts, counts="a,b", by="cover", recode="total=total")["total: a b"][0] == 3


def test_names_written_once_for_several_rows_are_asked_about(refusal, left_out):
    text = "pond,pick\nup,a\n,b\n,a\ndown,b\n,b\n"
    assert "'as above'" in refusal(text, by="pond", **AB)
    assert list(left_out(text, by="pond", where="pond!=", **AB)) == [3, 4, 6]
