"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from abm.errors import InputError
from experiments.trials import limits
from experiments.trials.grid import Grid


def read_workbook(path: Path) -> list[Grid]:
    """The cells of each sheet."""
    try:
        opendocument = False
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(archive, path.name)
                opendocument = "content.xml" in archive.namelist()
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        return [cells_of(book, name, merged=not opendocument) for name in sheets]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}") from None


def check_size(archive: zipfile.ZipFile, name: str) -> None:
    """Refuse a workbook by its stated size: one stray cell far away makes a sheet enormous."""
    limits.check_bytes(sum(part.file_size for part in archive.infolist()), name)
    for part in archive.namelist():
        if part.startswith("xl/worksheets/"):
            with archive.open(part) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4000))
            if corner:
                width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                last = f"{corner[1].decode()}{int(corner[2])}"
                limits.check(width * int(corner[2]), limits.CELLS, f"cells (A1 to {last})")


def cells_of(book: CalamineWorkbook, name: str, merged: bool) -> Grid:
    """A sheet's cells. One that is merged down several rows belongs to each of them."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merged)
    limits.check_shape(sheet.height, sheet.width)
    rows = [
        [cell.value if type(cell) is CellError else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    cells = pd.DataFrame(rows, dtype=object)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merged else []:
        if top < min(bottom, len(rows)) and left < cells.shape[1]:
            cells.iloc[top : bottom + 1, left] = rows[top][left]
    return Grid(sheet.name, cells)
