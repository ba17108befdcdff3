"""What `import matechoice` gives."""

import inspect
import subprocess
import sys

import pytest

import matechoice

AFTER_NUMBA = """
import numba
numba.njit(lambda x: x + 1)(1)

from matechoice import accept, look, search_rule, simulate

@search_rule("glance")
def glance(me, world):
    look(me, world)
    accept(me)

simulate("search", rule="glance")
"""


@pytest.mark.parametrize("name", matechoice.__all__)
def test_every_public_name_is_there_and_documented(name):
    assert getattr(matechoice, name).__doc__


def python(folder, code):
    (folder / "script.py").write_text(code)
    return subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)


def test_a_users_own_analysis_file_is_named(tmp_path):
    (tmp_path / "analysis.py").write_text("print('my analysis')")
    finished = python(tmp_path, "import matechoice")
    assert "analysis.py hides" in finished.stderr
    assert finished.stdout == ""


def test_a_users_own_experiments_folder_does_no_harm(tmp_path):
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments/report.py").write_text("")
    assert python(tmp_path, "from matechoice import Claim").returncode == 0


def test_rules_compile_after_the_users_own_numba_code_has(tmp_path):
    finished = python(tmp_path, AFTER_NUMBA)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("name", ["fit", "save_fit", "power", "sample_size"])
def test_help_names_and_explains_every_argument(name):
    function = getattr(matechoice, name)
    arguments = inspect.signature(function).parameters.values()
    assert all(argument.kind != argument.VAR_KEYWORD for argument in arguments)
    assert {argument.name for argument in arguments} <= set(inspect.getdoc(function).splitlines())
