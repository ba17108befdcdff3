"""Real workers, and a real dask cluster on loopback. Each process here is started by its test."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal

import matechoice
from experiments.portable import pack
from experiments.sweep import cluster, dispatch
from experiments.sweep.job import Point
from matechoice import InputError, Theory

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition):
    for _ in range(600):
        if found := condition():
            return found
        time.sleep(0.1)
    pytest.fail("waited in vain")


def saved(out):
    return list(pd.read_parquet(out / "runs")["heads"]) if (out / "runs").exists() else []


def kill_a_worker(coins, out):
    """Kill one in mid-task, and wait until another has saved the point that it had begun."""
    pid, calls = wait_for(lambda: max(coins.calls().items(), key=lambda each: each[1][-1:]))
    assert pid != os.getpid()
    psutil.Process(pid).kill()
    wait_for(lambda: saved(out).count(calls[-1]) == 6)


def address_in(card):
    text = wait_for(lambda: card.exists() and card.read_text(encoding="utf-8").rpartition("}")[0])
    return json.loads(text + "}")["address"]


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def start(tmp_path):
    started = []

    def call(*words):
        started.append(subprocess.Popen([sys.executable, *map(str, words)], cwd=tmp_path))
        return started[-1]

    yield call
    for process in started:
        process.kill()
        process.wait()


def test_a_script_survives_losing_a_worker_and_then_its_life(coins, sweep, start, tmp_path):
    out, script = tmp_path / "out", tmp_path / "no_guard.py"
    call = f"import matechoice; matechoice.sweep({coins.file}, 'out', workers=2)"
    script.write_text(coins.code + call, encoding="utf-8")
    (tmp_path / "slow").touch()
    parent = start(script)
    wait_for(lambda: saved(out))
    with pytest.raises(InputError, match="another sweep is writing"):
        sweep(coins.file, out)

    kill_a_worker(coins, out)
    workers = psutil.Process(parent.pid).children(recursive=True)
    assert len(workers) >= 2  # the dead one was replaced
    parent.kill()
    parent.wait()
    wait_for(lambda: all(map(is_gone, workers)))

    (tmp_path / "slow").unlink()
    kept = len(saved(out))
    rest = sweep(coins.file, out)
    assert 0 < rest.new == 300 - kept
    assert_frame_equal(rest.runs, sweep(coins.file, tmp_path / "whole").runs, check_exact=True)


class Killer:
    """A job whose replicate 0 kills its worker."""

    def __call__(self, task):
        return os._exit(1) if task[1] == 0 else {"replicate": task[1]} if task[1] else Theory()

    def failure(self, task, reason):
        return {"replicate": task[1], "error": reason}


def test_a_cluster_survives_a_run_that_kills_then_losing_a_worker_and_its_scheduler(
    coins, sweep, start, tmp_path, monkeypatch
):
    out, card = tmp_path / "out", tmp_path / "scheduler.json"
    scheduler = start("-m", "dask", "scheduler", "--port", 0, "--scheduler-file", card, *LOOPBACK)
    address = address_in(card)
    options = "--nthreads", 1, "--no-nanny", *LOOPBACK
    workers = [start("-m", "dask", "worker", address, *options) for _ in range(5)]

    def check_deaths():
        assert sum(worker.poll() is not None for worker in workers) <= 3

    rows, points = [], iter([Point(1, {}, None, range(3))])
    with contextlib.closing(cluster.ClusterWorkers(pack(Killer()), address)) as pool:
        dispatch.Dispatcher(Killer(), points, 3, rows.append).run(pool, check_deaths)
        assert [row["replicate"] for row in rows if "error" in row] == [0]
        wait_for(lambda: pool.size == 2)
    (tmp_path / "coins.py").unlink()  # workers need no files

    with monkeypatch.context() as patch, pytest.raises(InputError, match="install 99 there"):
        patch.setattr(cluster, "__version__", "99")
        matechoice.sweep(coins.file, out, scheduler=address)

    (tmp_path / "slow").touch()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(matechoice.sweep, coins.file, out, scheduler=address)
        try:
            wait_for(lambda: running.result() if running.done() else saved(out))
            kill_a_worker(coins, out)
        finally:
            scheduler.kill()
        with pytest.raises(InputError, match=r"lost the dask scheduler.*resumes"):
            running.result()
    for worker in workers:
        worker.kill()

    (tmp_path / "slow").unlink()
    rest = sweep(coins.file, out)
    assert 0 < rest.new < 300
    assert_frame_equal(rest.runs, sweep(coins.file, tmp_path / "whole").runs, check_exact=True)


def test_a_slow_task_holds_back_neither_earlier_results_nor_later_tasks(monkeypatch):
    monkeypatch.setattr(dispatch, "REPORT_EVERY", 0.2)
    monkeypatch.setattr(dispatch, "HAND_BACK_AFTER", 0)
    heard, told = [], threading.Event()

    def send(update):
        heard.append(update)
        told.set()

    last = dispatch.run_batch(lambda task: task or told.wait(), 0, ["a", "", "c"], send)
    assert (heard[0].results, heard[0].keeps) == (["a"], 2)
    assert last.results == ["a", True]
