import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abm.errors import InputError
from abm.version import __version__
from analysis import style
from experiments.output import Output, csv_text, figure_files


def write(out, names=("a.txt",), **options):
    output = Output("run", out, **options)
    for name in names:
        output.write(name, name)
    return output.finish(seed=7, parameters={"bound": np.float64(4), "cap": float("inf")})


def names_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def test_a_folder_records_what_made_it(tmp_path):
    record = json.loads((write(tmp_path / "new/deep") / "provenance.json").read_bytes())
    assert record == {
        "format": 1, "version": __version__, "command": "run", "seed": 7,
        "parameters": {"bound": 4, "cap": None}, "files": ["a.txt"],
    }  # fmt: skip


def test_checking_a_folder_leaves_nothing_behind(tmp_path):
    Output("run", tmp_path / "later")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("out", ["notes.txt", "notes.txt/inside"])
def test_a_file_in_the_way_is_refused_at_once(tmp_path, out):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=r"notes\.txt is not a folder"):
        Output("run", tmp_path / out)


def test_another_runs_folder_is_refused_at_once(tmp_path):
    write(tmp_path)
    with pytest.raises(InputError, match=r"already exists; choose another --out.* the 2 files"):
        Output("run", tmp_path)


@pytest.mark.parametrize("overwrite", [False, True])
def test_another_commands_results_are_never_replaced(tmp_path, overwrite):
    write(tmp_path)
    with pytest.raises(InputError, match="holds the results of `matechoice run`"):
        Output("power", tmp_path, overwrite=overwrite)
    Output("power", tmp_path / "power").write("b.txt", "b")
    write(tmp_path, overwrite=True)
    assert names_in(tmp_path) == ["a.txt", "power/b.txt", "provenance.json"]


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    output = Output("run", tmp_path, files=["a.txt"])
    (tmp_path / "a.txt").write_bytes(b"mine")
    with pytest.raises(InputError, match=r"a\.txt already exists"):
        output.write("a.txt", "new")
    assert (tmp_path / "a.txt").read_bytes() == b"mine"


def test_without_a_folder_each_run_gets_a_new_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [write(None, default="out") for _ in range(3)] == [*map(Path, ["out", "out-2", "out-3"])]


def test_overwriting_removes_the_earlier_run_and_spares_the_users_own_files(tmp_path):
    write(tmp_path, ["old.txt", "figures/old.png"])
    (tmp_path / "figures/notes.txt").touch()
    write(tmp_path, ["new.txt"], overwrite=True)
    assert names_in(tmp_path) == ["figures/notes.txt", "new.txt", "provenance.json"]


def test_overwriting_removes_nothing_before_there_is_something_to_write(tmp_path):
    write(tmp_path)
    Output("run", tmp_path, overwrite=True)
    assert names_in(tmp_path) == ["a.txt", "provenance.json"]


def test_overwriting_stays_inside_the_folder_whatever_its_record_lists(tmp_path):
    (tmp_path / "thesis.txt").touch()
    record = write(tmp_path / "out") / "provenance.json"
    record.write_text('{"command": "run", "files": ["../thesis.txt"]}', encoding="utf-8")
    write(tmp_path / "out", overwrite=True)
    assert (tmp_path / "thesis.txt").exists()


def test_formulas_are_marked_as_text_and_numbers_are_left_alone():
    table = pd.DataFrame({"=a": ["=1+1", "@x", "-whine", "-3.5", "+12%"], "n": [-1, 2, 3, 4, 5]})
    lines = ["'=a,n", "'=1+1,-1", "'@x,2", "'-whine,3", "-3.5,4", "+12%,5"]
    assert csv_text(table).splitlines() == lines


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text('ab ,"\n=+-@β', min_size=1))
def test_any_text_comes_back_from_a_table(text):
    written = csv_text(pd.DataFrame({"name": [text], "n": [1]}))
    (read,) = pd.read_csv(io.StringIO(written), keep_default_na=False)["name"]
    assert read.removeprefix("'") == text
    assert not read.strip().startswith(("=", "+", "-", "@"))


def test_greek_letters_are_marked_for_excel_and_read_back(tmp_path):
    path = Output("run", tmp_path).table("t", pd.DataFrame({"β": [0.1]}))
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert list(pd.read_csv(path)) == ["β"]


def test_a_figure_is_laid_out_for_its_files_and_keeps_its_own_layout():
    figure, ax = style.axes()
    ax.set_ylabel("a\nlabel\nof\nmany\nlines")
    layout, files = figure.get_layout_engine(), figure_files("f", figure)
    assert (files["f.png"][1:4], files["f.pdf"][1:4]) == (b"PNG", b"PDF")
    assert ax.get_position().x0 > 0.18  # room for the label
    assert figure.get_layout_engine() is layout
