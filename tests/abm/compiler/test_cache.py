"""The disk cache never gives stale or mixed-up code. Each test works on a copy of the engine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import abm

CALLER = """
from abm.callee import scale
from abm.compiler.machine_code import compiled

@compiled
def scaled(x):
    return scale(x) + 1
"""


@pytest.fixture
def copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(abm.__file__).parent, tmp_path / "abm", ignore=ignore)
    (tmp_path / "abm/caller.py").write_text(CALLER)
    (tmp_path / "abm/callee.py").write_text("FACTOR = 2\ndef scale(x):\n    return FACTOR * x\n")
    return tmp_path


def start(folder, call, **environment):
    return subprocess.Popen(
        [sys.executable, "-B", "-c", f"from abm.caller import scaled; print({call})"],
        cwd=folder,
        env={k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def run(folder, call, **environment):
    return start(folder, call, **environment).communicate()[0].strip()


def test_a_second_run_compiles_nothing_until_a_callee_is_edited(copy):
    assert "data saved" in run(copy, "scaled(2.5)", NUMBA_DEBUG_CACHE="1")
    second = run(copy, "scaled(2.5)", NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in second
    assert "saved" not in second
    assert second.endswith("6.0")
    callee = copy / "abm/callee.py"
    callee.write_text(callee.read_text().replace("= 2", "= 4"))
    assert run(copy, "scaled(2.5)") == "11.0"
    callee.write_text(callee.read_text().replace("* x", "- x"))
    assert run(copy, "scaled(2.5)") == "2.5"


def test_processes_that_compile_at_once_leave_a_sound_cache(copy):
    calls = {"scaled(2.5)": "6.0", "scaled(2)": "5", "scaled(1j)": "(1+2j)", "scaled(True)": "3"}
    cold = [start(copy, call) for call in calls]
    assert [process.communicate()[0].strip() for process in cold] == list(calls.values())
    assert run(copy, ", ".join(calls)).split() == list(calls.values())


def test_it_runs_where_no_cache_can_be_written(copy):
    blocked = copy / "abm/__pycache__"
    blocked.write_text("")  # a file in the folder's place stops even an administrator
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocked / "home"))
    assert run(copy, "scaled(2.5)", **homes) == "6.0"
    assert not list(copy.rglob("*.nbi"))
