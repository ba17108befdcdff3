import errno
import itertools
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from queue import SimpleQueue

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from experiments.sweep import dispatch, folder, plan
from experiments.sweep.dispatch import Dispatcher, Update
from experiments.sweep.job import Job, Point
from matechoice import InputError, Theory, load_plugin, open_sweep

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


def test_a_theory_that_reads_an_edited_file_is_refused_but_a_random_one_is_not(
    coins, sweep, tmp_path
):
    file, data = coins.file | {"grid": {}}, tmp_path / "won.txt"
    coins.load('"won": world.heads', '"won": float(Path(FOLDER, "won.txt").read_text())')
    data.write_text("0.5", encoding="utf-8")
    sweep(file, tmp_path / "read")
    data.write_text("0.6", encoding="utf-8")
    with pytest.raises(InputError, match="won_theory your model no longer gives"):
        sweep(file | {"replicates": 7}, tmp_path / "read")
    coins.load('"won": world.heads', '"won": hash(os.urandom(8))')
    sweep(file, tmp_path / "random")
    assert sweep(file | {"replicates": 7}, tmp_path / "random").new == 1


def test_a_sweep_of_version_0_1_0_is_never_continued(sweep, tmp_path):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old")
    record, before = open_sweep(tmp_path / "old").record, contents(tmp_path)
    file = {name: record[name] for name in ("model", "seed", "fixed", "grid")}
    with pytest.raises(InputError, match=r"holds runs of version 0\.1\.0"):
        sweep(file | {"replicates": record["replicates"] + 1}, tmp_path / "old")
    (tmp_path / "old/.lock").unlink()
    assert contents(tmp_path) == before


PRIOR = """
from pathlib import Path
from scipy import stats
from matechoice import SearchWorld, accept, derived, look, reject, search_rule

PRIOR = stats.norm(10, 3)

class World(SearchWorld):
    @derived
    def cut(self):
        shift = float(Path(__file__).with_name("shift.txt").read_text())
        return PRIOR.median() + shift * (self.noise_sd > 1)

@search_rule("prior")
def prior(me, world: World):
    accept(me) if look(me, world) > world.cut else reject(me, world)
"""
WITH_PRIOR = FILE | {"fixed": {"rule": "prior"}, "grid": {"noise_sd": [1, 2]}}


@pytest.fixture
def prior(tmp_path, own_rules):
    def load(code=PRIOR, shift="0"):
        (tmp_path / "shift.txt").write_text(shift, encoding="utf-8")
        (tmp_path / "prior.py").write_text(code, encoding="utf-8")
        load_plugin(tmp_path / "prior.py")

    load()
    return load


def test_a_sweep_resumes_only_while_its_rule_reads_the_same_data(prior, sweep, tmp_path):
    out = tmp_path / "out"
    sweep(WITH_PRIOR | {"replicates": 1, "grid": {"noise_sd": [2]}}, out)
    for edit in ({"code": PRIOR.replace("norm(10", "norm(15")}, {"shift": "1"}):
        prior(**edit)
        with pytest.raises(InputError, match="the data that it reads"):
            sweep(WITH_PRIOR, out)
    prior()
    assert sweep(WITH_PRIOR, out).new == 5


def test_a_file_edited_in_mid_sweep_changes_no_run(prior, sweep, inline, tmp_path, monkeypatch):
    expected, start = sweep(WITH_PRIOR, tmp_path / "calm").runs, inline.__init__

    def edit_and_start(*arguments):
        (tmp_path / "shift.txt").write_text("1", encoding="utf-8")
        start(*arguments)

    prior()  # as a worker in this process has replaced the plugin's values with copies
    monkeypatch.setattr(inline, "__init__", edit_and_start)
    assert_frame_equal(sweep(WITH_PRIOR, tmp_path / "edited").runs, expected, check_exact=True)
    prior()
    monkeypatch.setattr(plan, "DERIVED_BYTES", 0)
    with pytest.raises(InputError, match="changed while the sweep ran"):
        sweep(WITH_PRIOR, tmp_path / "too-large-to-keep")


@pytest.mark.parametrize("call", ["open", "iterdir"])
def test_a_file_that_cannot_be_read_is_not_called_damaged(whole, sweep, monkeypatch, call):
    real, before = getattr(Path, call), contents(whole.folder)

    def failing(path, *arguments, **options):
        if "runs" in path.parts:
            raise OSError(errno.EIO, "Input/output error")
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, call, failing)
        for read in (lambda: sweep(FILE, whole.folder), lambda: open_sweep(whole.folder).runs):
            with pytest.raises(InputError, match=r"^cannot read .*: Input/output error$"):
                read()
    assert contents(whole.folder) == before


@pytest.mark.parametrize("kept", [slice(0), slice(900), slice(900, None)])
def test_a_damaged_file_is_called_so(whole, sweep, tmp_path, kept):
    part = shutil.copytree(whole.folder, tmp_path / "out") / "runs/part-00000.parquet"
    part.write_bytes(part.read_bytes()[kept])
    with pytest.raises(InputError, match="is damaged; delete it"):
        sweep(FILE, tmp_path / "out")


def test_a_sweep_never_replaces_its_own_file(whole, sweep, tmp_path):
    file = shutil.copytree(whole.folder, tmp_path / "out") / "runs.csv"
    file.write_text(text := 'model = "search"\n[grid]\nbound = [1, 2, 3, 4, 5, 6]')
    with pytest.raises(InputError, match="would replace its own file"):
        sweep(file, tmp_path / "out")
    assert file.read_text() == text


@pytest.mark.parametrize("missing", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_live_sweep_holds_its_folder_and_a_killed_one_does_not(
    tmp_path, monkeypatch, missing
):
    fcntl = pytest.importorskip("fcntl")
    monkeypatch.setattr(fcntl, "flock", fail_from(1, None, OSError(missing, "no flock")))
    monkeypatch.setattr(folder, "LEASE_SECONDS", 0.5)
    killed_on_another_node = (
        "import os, socket; socket.gethostname = lambda: 'another-node'; import filelock;"
        "lease = filelock.SoftFileLease('.lease', lease_duration=0.5); lease.acquire(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed_on_another_node], cwd=tmp_path, check=True)
    assert "another-node" in (tmp_path / ".lease").read_text()
    with folder.locked(tmp_path) as check:
        with pytest.raises(InputError, match="another sweep is"), folder.locked(tmp_path):
            pass
        check()
        (tmp_path / ".lease").unlink()
        with pytest.raises(InputError, match="took over"):
            check()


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
    """Workers who die, hand tasks back, and whose early updates are lost, repeated or late."""

    size = 3

    def __init__(self, seed):
        self.updates, self.random, self.died = SimpleQueue(), random.Random(seed), set()

    def submit(self, number, tasks):
        names = [(point.key, replicate) for point, replicate in tasks]
        results = [Theory() if name[1] is None else {"run": name} for name in names]
        cut, keeps = sorted(self.random.randint(1, len(tasks)) for _ in range(2))
        early = [
            Update(number, "running", 0, results[:cut]),
            Update(number, "running", cut, results[cut:keeps], keeps),
        ]
        last = Update(number, "finished", 0, results[:keeps], keeps, 1e-3)
        if (0, 0) in names:  # this run always kills its worker
            early, last = [], Update(number, "died")
        elif self.random.random() < 0.2 and self.died.isdisjoint(names):
            self.died.update(names)
            last = Update(number, "died")
        for update in (*self.random.sample(early * 2, len(early)), last, *early):
            self.updates.put(update)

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


def test_a_sweep_says_so_each_time_that_it_has_no_workers(capsys, monkeypatch):
    monkeypatch.setattr(dispatch, "SAVE_EVERY", 0)
    pool, sizes = Unreliable(1), iter([0, 0, 2, 0, 0])
    points = iter([Point(1, {}, None, range(50))])

    def save():
        pool.size = next(sizes, 1)

    Dispatcher(pool, points, 50, lambda row: None).run(pool, save)
    assert capsys.readouterr().err.count("no workers") == 2
