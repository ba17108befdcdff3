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
from experiments.cli.common import finish
from experiments.output import Output, csv_text, figure_files, save


def write(out, names=("a.txt",), **options):
    parameters = {"bound": np.float64(4), "cap": float("inf")}
    files = {name: name for name in names}
    return Output("run", out, **options).save_files(files, {"seed": 7, "parameters": parameters})


class Counted:
    """The least that a result can be."""

    notes = ("few were counted",)

    def __init__(self, *inputs):
        self.inputs, self.tables = inputs, {"choices": pd.DataFrame({"β": [1]})}

    def figures(self):
        return {}

    def to_dict(self):
        return {"count": np.int64(1)}

    def provenance(self):
        return {"command": "run", "seed": None, "parameters": {}, "target": 0.8}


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
    Output("power", tmp_path / "power").save_files({"b.txt": "b"}, {})
    write(tmp_path, overwrite=True)
    assert names_in(tmp_path) == [
        "a.txt",
        "power/b.txt",
        "power/provenance.json",
        "provenance.json",
    ]


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    output = Output("run", tmp_path, files=["a.txt"])
    (tmp_path / "a.txt").write_bytes(b"mine")
    with pytest.raises(InputError, match=r"a\.txt already exists"):
        output.save_files({"a.txt": "new"}, {})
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
    write(tmp_path / "out", ["b.txt"], overwrite=True)
    assert (tmp_path / "thesis.txt").exists()


@pytest.mark.parametrize("earlier", [[], ["a.txt"]])
def test_overwriting_never_replaces_a_file_that_no_run_wrote(tmp_path, earlier):
    if earlier:
        write(tmp_path, earlier)
    (tmp_path / "choices.csv").write_bytes(b"mine")
    before = names_in(tmp_path)
    with pytest.raises(InputError, match=r"choices\.csv already exists.* move that file"):
        save(Counted(), tmp_path, overwrite=True)
    assert (tmp_path / "choices.csv").read_bytes() == b"mine"
    assert names_in(tmp_path) == before


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
def test_an_input_that_an_earlier_run_wrote_is_not_deleted(tmp_path, link):
    read = kept = write(tmp_path / "out") / "a.txt"
    if link:
        link(read := tmp_path / "trials.txt", kept)
    with pytest.raises(InputError, match=r"a\.txt is an input"):
        Output("run", tmp_path / "out", overwrite=True, inputs=[None, read])
    with pytest.raises(InputError, match=r"a\.txt is an input"):
        save(Counted(read), tmp_path / "out", overwrite=True)
    assert kept.read_bytes() == b"a.txt"


def test_overwriting_never_writes_through_a_link(tmp_path):
    path = write(tmp_path / "out") / "a.txt"
    (tmp_path / "kept.txt").hardlink_to(path)
    Output("run", path.parent, overwrite=True).save_files({"a.txt": "new"}, {})
    path.unlink()
    path.symlink_to(tmp_path / "kept.txt")
    with pytest.raises(InputError, match="move that file"):
        write(path.parent, overwrite=True)
    assert path.read_bytes() == b"a.txt"


def test_a_save_that_fails_leaves_no_file_to_block_the_next(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        write(tmp_path, ["a.txt", "b" * 300])
    assert names_in(tmp_path) == []


def test_a_command_saves_before_it_prints(tmp_path, capsys):
    finish(Counted(), Output("run", tmp_path), False, lambda _: print(*names_in(tmp_path)))
    notes = f"note: few were counted\nwrote {tmp_path}\n"
    assert capsys.readouterr() == ("choices.csv provenance.json\n", notes)
    record = json.loads((tmp_path / "provenance.json").read_bytes())
    assert list(record) == ["format", "version", "command", "seed", "parameters", "target", "files"]


def test_a_result_that_cannot_be_saved_is_still_printed(tmp_path, capsys):
    output = Output("run", tmp_path)
    (tmp_path / "choices.csv").touch()
    with pytest.raises(InputError):
        finish(Counted(), output, True)
    assert json.loads(capsys.readouterr().out) == {"count": 1}


def test_an_array_field_is_saved_with_all_its_digits_and_values():
    values = np.arange(2000) / 3
    saved = pd.read_csv(io.StringIO(csv_text(pd.DataFrame({"memory": [values]}))))
    assert json.loads(saved["memory"][0]) == values.tolist()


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
    path = save(Counted(), tmp_path) / "choices.csv"
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert list(pd.read_csv(path)) == ["β"]


def test_a_figure_is_laid_out_for_its_files_and_keeps_its_own_layout():
    figure, ax = style.axes()
    ax.set_ylabel("a\nlabel\nof\nmany\nlines")
    layout, files = figure.get_layout_engine(), figure_files("f", figure)
    assert (files["f.png"][1:4], files["f.pdf"][1:4]) == (b"PNG", b"PDF")
    assert ax.get_position().x0 > 0.18  # room for the label
    assert figure.get_layout_engine() is layout
