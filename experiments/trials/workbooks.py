"""The sheets of a workbook, with what calamine does not tell: hidden rows and bare formulas."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import ParseError, fromstring

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from abm.errors import InputError
from experiments.trials import limits
from experiments.trials.cells import CellGrid

HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row (?=[^>]*hidden="[1t])[^>]*?\br="(\d+)"')
FORMULA = re.compile(
    rb'<c (?=[^>]*\br="([A-Z]+)(\d+)")([^>]*)>\s*<f[^>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*)</v>)?'
)
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(path: Path) -> list[CellGrid]:
    """The cells of each sheet."""
    try:
        parts = unpacked(path) if zipfile.is_zipfile(path) else {}
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        grids = []
        for number, sheet in enumerate(book.sheets_metadata):
            if sheet.typ == SheetTypeEnum.WorkSheet:
                grid = cells_of(book, sheet.name, merged="content.xml" not in parts)
                if "xl/workbook.xml" in parts:
                    grid = with_excel_flaws(grid, parts, number)
                elif b"table:visibility" in parts.get("content.xml", b""):
                    grid = with_opendocument_flaws(grid, parts["content.xml"], number)
                grids.append(grid)
        return grids
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}") from None


def unpacked(path: Path) -> dict[str, bytes]:
    """A workbook's XML. Its stated size is checked: one stray cell far away makes it enormous."""
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(part.file_size for part in archive.infolist()), path.name)
        parts = {n: archive.read(n) for n in archive.namelist() if n.endswith((".xml", ".rels"))}
    for xml in parts.values():
        if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml[:4000]):
            last = f"{corner[1].decode()}{int(corner[2])}"
            cells = column_number(corner[1]) * int(corner[2])
            limits.check(cells, limits.CELLS, f"cells (A1 to {last})")
    return parts


def column_number(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1])))


def cells_of(book: CalamineWorkbook, name: str, merged: bool) -> CellGrid:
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
    return CellGrid(sheet.name, cells)


def with_excel_flaws(grid: CellGrid, parts: dict[str, bytes], number: int) -> CellGrid:
    """The sheet with its hidden rows, and its formulas that were saved without values."""
    book = parts["xl/workbook.xml"]
    sheet = fromstring(book).findall(".//{*}sheet")[number]
    link = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = fromstring(parts["xl/_rels/workbook.xml.rels"])
    targets = {entry.get("Id"): entry.get("Target", "") for entry in links}
    xml = parts.get(str(PurePosixPath("/xl", targets[link]))[1:], b"")
    # XlsxWriter saves 0 for each formula, and asks for a calculation when the file is opened.
    stand_ins = (b"", b"0") if re.search(rb'fullCalcOnLoad="[1t]', book) else (b"",)
    uncalculated: dict[int, list[int]] = {}
    for letters, row, attributes, value in FORMULA.findall(xml) if b"<f" in xml else ():
        if value in stand_ins and b't="str"' not in attributes:  # a formula may give empty text
            uncalculated.setdefault(column_number(letters) - 1, []).append(int(row))
    hidden = list(map(int, HIDDEN_ROW.findall(xml))) if re.search(rb'hidden="[1t]', xml) else []
    last = max([len(grid.cells), *map(max, uncalculated.values())])  # calamine ends at a value
    cells = grid.cells.reindex(range(last), fill_value="")
    return replace(grid, cells=cells, hidden=hidden, uncalculated=uncalculated)


def with_opendocument_flaws(grid: CellGrid, content: bytes, number: int) -> CellGrid:
    """The sheet with its hidden rows."""
    table = fromstring(content).findall(f".//{TABLE}table")[number]
    hidden: list[int] = []
    last = 0
    for row in table.iter(f"{TABLE}table-row"):
        first, last = last + 1, last + int(row.get(f"{TABLE}number-rows-repeated", 1))
        if row.get(f"{TABLE}visibility", "visible") != "visible":
            hidden += range(first, min(last, len(grid.cells)) + 1)
    return replace(grid, hidden=hidden)
