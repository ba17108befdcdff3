"""What every command does with its arguments and its output streams."""

import os
import subprocess
import sys

import pytest

from experiments.cli import app

MAIN = "import sys, experiments.cli.app as app; sys.exit(app.main())"
NOISY = """
import sys, experiments.cli.app as app

@app.app.command()
def noisy():
    for stream in sys.stdout, sys.stderr:
        print("progress " * 5000, file=stream, flush=True)
    open("saved", "w").close()

sys.exit(app.main())
"""


def test_a_closed_pipe_neither_stops_the_work_nor_makes_it_fail(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-c", NOISY, "noisy"]
    status = subprocess.run(words, cwd=tmp_path, stdout=writer, stderr=writer).returncode
    os.close(writer)
    assert (status, (tmp_path / "saved").exists()) == (0, True)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name is always Unicode")
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_file_name_is_printed_as_it_was_typed_in_any_locale(tmp_path, encoding):
    name = "café.toml".encode(encoding)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    words = [sys.executable, "-c", MAIN, "sweep", name]
    finished = subprocess.run(words, cwd=tmp_path, env=ascii_only, capture_output=True)
    assert (finished.returncode, finished.stderr.count(b"\n")) == (2, 1)
    assert name in finished.stderr


def test_typer_is_given_the_arguments_so_that_on_windows_it_expands_none(monkeypatch):
    given = []
    monkeypatch.setattr(app, "app", lambda arguments, **_: given.append(arguments))
    monkeypatch.setattr(sys, "argv", ["matechoice", "fit", "--missing", "*"])
    app.main()
    assert given == [["fit", "--missing", "*"]]


@pytest.mark.parametrize("name", ["run", "optimize", "fit", "sweep", "evolve"])
def test_a_missing_argument_is_named(command, name):
    status, out, err = command(name)
    assert (status, out) == (2, "")
    assert err.startswith("error: Missing argument")
