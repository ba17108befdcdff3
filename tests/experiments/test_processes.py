"""The pool of processes under kills. Each process here is started by its test."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from abm.errors import InputError
from experiments.processes import ProcessPool, WorkerDiedError


def test_a_death_costs_only_the_call_that_was_running(tmp_path):
    def wait_for_file():
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return 42

    with contextlib.closing(ProcessPool(2)) as pool:
        bystander, killer = pool.submit(wait_for_file), pool.submit(os._exit, 1)
        assert isinstance(killer.exception(), WorkerDiedError)
        pool.submit((tmp_path / "go").touch)  # only a replacement is free to do this
        assert bystander.result() == 42


def test_a_worker_s_printing_stays_out_of_standard_output(capfd):
    with contextlib.closing(ProcessPool(1)) as pool:
        pool.submit(print, "noise").result()
    assert capfd.readouterr() == ("", "noise\n")


def test_workers_that_cannot_start_are_not_started_for_ever():
    pool = ProcessPool(1, prepare=functools.partial(os._exit, 1))
    with contextlib.closing(pool), pytest.raises(InputError, match="died 3 times while starting"):
        pool.submit(os.getpid).result()


SCRIPT = """
import contextlib, os, time
from experiments.processes import ProcessPool

with contextlib.suppress(KeyboardInterrupt), contextlib.closing(ProcessPool(2)) as pool:
    pool.submit(os.getpid).result()
    busy = pool.submit(time.sleep, 600)
    print("started", flush=True)
    busy.result()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no process groups")
@pytest.mark.parametrize("ending", ["Ctrl-C", "kill"])
def test_workers_end_quietly_with_their_parent(tmp_path, ending):
    (tmp_path / "signal.py").write_text("raise SystemExit('the user\\'s own file')")
    pipe = subprocess.PIPE
    parent = subprocess.Popen(
        [sys.executable, "-P", "-c", SCRIPT],
        cwd=tmp_path,
        stdout=pipe,
        stderr=pipe,
        process_group=0,
    )
    assert parent.stdout.readline() == b"started\n"
    children = psutil.Process(parent.pid).children(recursive=True)
    os.killpg(parent.pid, signal.SIGINT) if ending == "Ctrl-C" else parent.kill()
    # The pipes close only when every process that inherited them has ended.
    assert parent.communicate(timeout=60) == (b"", b"")
    assert len(children) >= 2
