import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
import xarray

from experiments.trials.formats import tables_in
from experiments.trials.text import decode

PLAIN = "size,pond,pick\n1.5,Léman,red\n-2.25,Léman,white\n3.5,Léman,none\n4.75,Léman,red\n"
FLAGS = {"choice": "pick", "offered": "red,white", "no_response": "none"}
SAVED = {
    "semicolons": PLAIN.replace(",", ";"),
    "decimal comma": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "aligned with spaces": PLAIN.replace(",", "   "),
    "stated separator": "sep=|\n" + PLAIN.replace(",", "|"),
    "Windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "Excel's Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "letter case": PLAIN.replace("pick", "PICK").replace("red", "Red", 1).replace("none", "NONE"),
    "stray spaces": PLAIN.replace(",", " ,\xa0").replace("\n", " \n"),
    "quotes": '"' + PLAIN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "empty rows and columns": PLAIN.replace("\n", ",,\n,,,,\n\n"),
    "separator after rows only": PLAIN.replace("\n", ",\n").replace("pick,", "pick"),
    "title": "Pond trials, spring\nBy: A. Author\n\n" + PLAIN,
    "separate accent": PLAIN.replace("é", "e\u0301", 1),
    "typeset minus": PLAIN.replace("-", "−"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_how_a_file_was_saved_does_not_change_the_result(read, text):
    trials = read(text, by="pond", traits="size", **FLAGS)
    (tally,) = trials.account.tallies
    assert (tally.group, tally.chosen, tally.no_response) == ("Léman", (2, 1), 1)
    assert trials.table["size"].tolist() == [1.5, -2.25, 3.5, 4.75]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["# µm ±2°\n", "x,y\n" + "–0.096,1\n" * 40, "é"])
def test_text_survives_each_usual_encoding(text, encoding):
    assert decode(text.encode(encoding), "a file") == text


def test_a_line_break_in_a_cell_does_not_shift_row_numbers(read):
    text = 'pick,note\nred,"slow,\nthen fast"\nwhite,\n'
    assert read(text, **FLAGS).table["row"].tolist() == [2, 3]


def test_the_header_row_can_be_named(read):
    text = "pick,pick,pick\npick,x,y\nred,1,2\n"
    assert read(text, header_row=2, **FLAGS).table["row"].tolist() == [3]


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active["A1"] = "See the next sheet"
    sheet = book.create_sheet("Spring  trials")
    sheet["B2"] = "Receptivity"
    rows = [
        ["line", "mated", "time"],
        ["wild", True, datetime.time(0, 1, 30)],
        [None, False, None],
        [None, True, 45],
        ["tame", True, datetime.timedelta(hours=25)],
        ["tame", "#N/A", None],
        ["TOTAL", "3 of 4", None],
    ]
    for number, row in enumerate(rows, start=4):
        for column, value in enumerate(row, start=2):
            sheet.cell(number, column, value)
    sheet.merge_cells("B5:B7")

    def save():
        book.save(tmp_path / "trials.xlsx")
        return tmp_path / "trials.xlsx"

    return book, save


MATED = {"stimuli": "line", "choice": "mated", "yes": True, "no_response": [False, ""]}


def test_a_workbook_keeps_its_row_numbers_merged_cells_times_and_errors(read, workbook):
    trials = read(workbook[1](), missing="#N/A", latency="time", clock="h:mm", **MATED)
    assert trials.table["stimulus_a"].tolist() == ["wild", "wild", "wild", "tame"]
    assert trials.table["row"].tolist() == [5, 6, 7, 8]
    np.testing.assert_array_equal(trials.table["latency"], [90, np.nan, 45, 25 * 3600])
    assert "--skip-rows 10" in trials.account.text()


def test_of_two_like_sheets_one_must_be_picked(read, refusal, workbook):
    book, save = workbook
    book.copy_worksheet(book["Spring  trials"]).title = "Autumn"
    assert "--table" in refusal(save(), missing="#N/A", **MATED)
    account = read(save(), table="spring trials", missing="#N/A", **MATED).account
    assert account.source == "trials.xlsx (Spring  trials)"


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded(refusal, workbook):
    book, save = workbook
    book["Notes"]["ZZ100000"] = "x"
    assert "A1 to ZZ100000" in refusal(save(), **MATED)


def test_r_files_give_their_data_frames_with_na(tallies, refusal, tmp_path):
    frame = pd.DataFrame(
        {"pick": pd.Series(["red", None, "white", "red"], dtype=object), "n": [1, 2, 3, 4]}
    )
    rdata.write_rda(tmp_path / "frogs.RData", {"other": frame[["n"]], "frogs": frame})
    rdata.write_rds(tmp_path / "frogs.rds", frame)
    for name in ("frogs.RData", "frogs.rds"):
        assert "'NA' in column 'pick' (row 2)" in refusal(tmp_path / name, **FLAGS)
        assert tallies(tmp_path / name, missing="NA", **FLAGS) == {"red white": (2, 1, 0)}


def test_an_r_matrix_in_a_list_keeps_its_names():
    wins = xarray.DataArray([[np.nan, 3], [7, np.nan]], coords=[["a", "b"], ["a", "b"]])
    (grid,) = tables_in({"study": {"wins": wins, "year": np.array([2003])}}, "")
    assert (grid.name, grid.header[1:]) == ("study$wins", ["a", "b"])
    assert grid.cells.iloc[1, :2].tolist() == ["b", 7]


@pytest.mark.parametrize("names", [["a", "b"], [500, 600]])
def test_a_data_frames_index_names_the_rows_of_a_matrix(tallies, names):
    frame = pd.DataFrame([[0, 3], [7, 0]], index=names, columns=names).iloc[::-1]
    assert list(tallies(frame, matrix="rows-win").values()) == [(3, 7, None)]


def test_a_file_that_is_not_there_is_named(refusal, tmp_path):
    assert "absent.csv" in refusal(tmp_path / "absent.csv")
