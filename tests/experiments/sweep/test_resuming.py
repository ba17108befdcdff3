import errno
import itertools
import os
import random
from queue import SimpleQueue

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from experiments.sweep import dispatch, folder
from experiments.sweep.batch import News
from experiments.sweep.dispatch import Dispatcher
from experiments.sweep.job import Job, Point
from matechoice import InputError, Theory, open_sweep

FILE = {"model": "search", "seed": 5, "replicates": 3, "grid": {"bound": [1, 2, 3, 4, 5, 6]}}


@pytest.fixture(scope="module")
def whole(sweep, tmp_path_factory):
    return sweep(FILE, tmp_path_factory.mktemp("whole"))


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def fail_from(call, function, error):
    calls = itertools.count(1)

    def failing(*arguments):
        if next(calls) >= call:
            raise error
        return function(*arguments)

    return failing


def test_adding_values_and_replicates_runs_only_the_new_ones(whole, sweep, tmp_path):
    assert sweep(FILE | {"replicates": 2, "grid": {}, "fixed": {"bound": 2}}, tmp_path).new == 2
    grown = sweep(FILE, tmp_path)
    assert (grown.new, sweep(FILE, tmp_path).new) == (16, 0)
    assert_frame_equal(grown.runs, whole.runs, check_exact=True)


def test_a_new_rule_brings_its_columns_to_the_old_rows(sweep, tmp_path):
    sweep({"model": "search", "fixed": {"rule": "random"}}, tmp_path)
    grown = sweep({"model": "search", "grid": {"rule": ["random", "abc"]}}, tmp_path)
    assert grown.new == 1  # so it also kept the seed that was drawn for it
    assert list(grown.runs["bound"].fillna(0)) == [4, 0]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"seed": 6}, "seed 5, and this is seed 6"),
        ({"fixed": {"females": 999}}, "with females=1000, which this sweep lacks"),
        ({"grid": {"bound": [1, 2, 3, 4, 5, 7]}}, "with bound=6, which this sweep lacks"),
        ({"model": "chorus", "grid": {}}, "model search, and this is model chorus"),
    ],
)
def test_an_unlike_sweep_is_refused_and_changes_nothing(whole, sweep, change, said):
    before = contents(whole.folder)
    with pytest.raises(InputError, match=said):
        sweep(FILE | change, whole.folder)
    assert contents(whole.folder) == before


def test_another_version_is_refused(whole, sweep, monkeypatch):
    monkeypatch.setattr(folder, "__version__", "99")
    with pytest.raises(InputError, match="this is version 99"):
        sweep(FILE, whole.folder)


def test_edited_code_is_refused_but_a_comment_is_not(coins, sweep, tmp_path):
    sweep(coins.file | {"replicates": 1}, tmp_path / "out")
    coins.load("me.done = True", "me.done = True  # one toss")
    assert sweep(coins.file | {"replicates": 2}, tmp_path / "out").new == 50
    coins.load("< world.heads", "> world.heads")
    with pytest.raises(InputError, match="before its code"):
        sweep(coins.file, tmp_path / "out")


def test_another_program_s_files_are_never_replaced(sweep, tmp_path):
    (tmp_path / "summary.csv").write_text("mine", encoding="utf-8")
    with pytest.raises(InputError, match=r"holds summary\.csv"):
        sweep(FILE, tmp_path)
    assert contents(tmp_path) == {tmp_path / "summary.csv": b"mine"}


def test_ctrl_c_saves_what_is_finished(whole, sweep, inline, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(inline, "submit", fail_from(5, inline.submit, KeyboardInterrupt))
        sweep(FILE, tmp_path, workers=1)
    saved = open_sweep(tmp_path).finished
    assert 0 < saved < 18
    rest = sweep(FILE, tmp_path)
    assert rest.new == 18 - saved
    assert_frame_equal(rest.runs, whole.runs, check_exact=True)


@pytest.mark.parametrize("write", [1, 2, 3, 6])
def test_a_disk_that_fills_at_any_write_loses_nothing(whole, sweep, tmp_path, monkeypatch, write):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space"):
        patch.setattr(dispatch, "SAVE_EVERY", 0)
        patch.setattr(os, "fsync", fail_from(write, os.fsync, OSError(errno.ENOSPC, "No space")))
        sweep(FILE, tmp_path)
    assert_frame_equal(sweep(FILE, tmp_path).runs, whole.runs, check_exact=True)


def test_a_failed_run_is_recorded_and_tried_again(inline, command, tmp_path, monkeypatch):
    (tmp_path / "a.toml").write_text('model = "search"\n[grid]\nbound = [1, 2]', encoding="utf-8")
    words = "sweep", tmp_path / "a.toml", "--out", tmp_path / "out", "--no-report"
    with monkeypatch.context() as patch:
        patch.setattr(Job, "_run", fail_from(2, Job._run, MemoryError("full")))
        status, _, err = command(*words)
    assert (status, "1 run failed: MemoryError: full" in err) == (1, True)
    assert list(open_sweep(tmp_path / "out").runs["error"].notna()) == [False, True]
    said = command(*words, "--json").json
    assert (said["runs"], said["new"], said["failed"]) == (2, 1, 0)


class Unreliable:
    """Workers who die, hand tasks back, and whose early news is lost, repeated or late."""

    size = 3

    def __init__(self, seed):
        self.news, self.random, self.mourned = SimpleQueue(), random.Random(seed), set()

    def submit(self, ticket, tasks):
        names = [(point.key, replicate) for point, replicate in tasks]
        results = [Theory() if name[1] is None else {"run": name} for name in names]
        cut, keeps = sorted(self.random.randint(1, len(tasks)) for _ in range(2))
        early = [
            News(ticket, "running", 0, results[:cut]),
            News(ticket, "running", cut, results[cut:keeps], keeps),
        ]
        last = News(ticket, "finished", 0, results[:keeps], keeps, 1e-3)
        if (0, 0) in names:  # this run always kills its worker
            early, last = [], News(ticket, "died")
        elif self.random.random() < 0.2 and self.mourned.isdisjoint(names):
            self.mourned.update(names)
            last = News(ticket, "died")
        for news in (*self.random.sample(early * 2, len(early)), last, *early):
            self.news.put(news)

    def failure(self, task, reason):
        return {"run": (task[0].key, task[1]), "error": reason}


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 20))
@settings(derandomize=True, max_examples=100, deadline=None)
def test_every_run_arrives_once_and_only_a_killer_fails(seed, count, replicates):
    pool, rows = Unreliable(seed), []
    points = (Point(key, {}, None, range(replicates)) for key in range(count))
    Dispatcher(pool, points, count * replicates, rows.append).run(pool, save=lambda: None)
    everything = list(itertools.product(range(count), range(replicates)))
    assert sorted(row["run"] for row in rows) == everything
    assert [row["run"] for row in rows if "error" in row] == [(0, 0)]
