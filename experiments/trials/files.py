"""From a file or a data frame to the one table in it that is meant, under its column names."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from statistics import median_low

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from experiments.output import expand_home
from experiments.trials.account import LeftOut
from experiments.trials.cells import CellGrid, as_text, name_key, places_of
from experiments.trials.flags import ReadOptions, TrialSource
from experiments.trials.formats import from_frame, read_grids
from experiments.trials.sheet import Sheet
from experiments.trials.wording import question

SEARCHED_ROWS = 100
NUMERIC = re.compile(r"[-+]?[\d.,:/-]*\d")


def tables_of(source: TrialSource) -> tuple[str, list[CellGrid]]:
    """What to call a file or data frame, and its tables."""
    if isinstance(source, pd.DataFrame):
        return "the data frame", [from_frame(source)]
    if isinstance(source, str | os.PathLike):
        return Path(source).name, read_grids(expand_home(source))
    raise InputError(f"trials come from a file or a DataFrame, got a {type(source).__name__}")


def named(grids: list[CellGrid], table: object) -> list[CellGrid]:
    """The table of this name, if there is one."""
    names = [as_text(grid.name) for grid in grids]
    return (
        [grids[i] for i in places_of(table, names)[:1]] if isinstance(table, str) and table else []
    )


def choose(
    name: str,
    grids: list[CellGrid],
    table: str | None,
    wanted: list[str],
    pick: Callable[[str], str],
) -> CellGrid:
    """The table named, or else the only one with the wanted columns. `pick` words its flag."""
    if not grids:
        raise InputError(f"{name} holds no table")
    if table is not None:
        if not grids[0].name:
            raise InputError(f"{name} holds one table only; leave out {pick(as_text(table))}")
        if not (found := named(grids, as_text(table))):
            raise unknown("table", table, [grid.name for grid in grids])
        return found[0]
    if len(grids) == 1:
        return grids[0]
    tables = [grid for grid in grids if is_table(grid)] or grids[:1]
    scores = [max(matches(row, wanted) for row in top_rows(grid) or [[]]) for grid in tables]
    best = [grid for grid, score in zip(tables, scores, strict=True) if score == max(scores)]
    if len(best) > 1 and (max(scores) or not wanted):
        raise question(f"{name} holds several tables", *(pick(grid.name) for grid in best[:20]))
    return max(best, key=lambda grid: grid.cells.size)  # to list its columns


def top_rows(grid: CellGrid) -> list[list[str]]:
    """The rows that may hold the column names."""
    if grid.header is not None:
        return [grid.header]
    return [list(map(as_text, row)) for row in grid.cells.iloc[:SEARCHED_ROWS].to_numpy(object)]


def is_table(grid: CellGrid) -> bool:
    """Whether this is more than a sheet of notes."""
    return grid.header is not None or sum(sum(map(bool, row)) > 1 for row in top_rows(grid)) > 1


def matches(row: list[str], wanted: list[str]) -> int:
    return len({name_key(name) for name in wanted if name} & {name_key(cell) for cell in row})


def find_header(rows: list[list[str]], wanted: list[str]) -> int:
    """The row with most of the wanted names, or else the first that is as full as the table."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = median_low([count for count in filled if count > 1] or [1])
    found = [matches(row, wanted) for row in rows]
    if max(found):
        return max(range(len(rows)), key=lambda i: (found[i], min(filled[i], usual)))
    first = next((i for i, count in enumerate(filled) if count >= usual), 0)
    # A matrix leaves its corner empty, and any table may have an unnamed column.
    if first and filled[first - 1] > max(usual / 2, 1):
        corner = not rows[first - 1][0] and filled[first - 1] == usual - 1
        if corner or any(map(NUMERIC.fullmatch, rows[first])):
            return first - 1
    return first


def under_header(name: str, grid: CellGrid, wanted: list[str], options: ReadOptions) -> Sheet:
    """The table as named columns of numbered rows."""
    source = f"{name} ({grid.name})" if grid.name else name
    if grid.cells.empty:
        raise InputError(f"{source} has no rows of data")
    if grid.header is not None:
        if options.header_row is not None:
            raise InputError(f"{source} has its own column names; leave out --header-row")
        return Sheet(source, grid, grid.header, 0, options)

    if options.header_row is None:
        index = find_header(top_rows(grid), wanted)
    elif as_text(options.header_row).isdecimal() and 0 < int(options.header_row) <= len(grid.cells):
        index = int(options.header_row) - 1
    else:
        raise InputError(f"--header-row is 1 to {len(grid.cells)}, got {options.header_row!r}")
    names = [as_text(cell) for cell in grid.cells.iloc[index]]
    width = grid.fields[index] if index < len(grid.fields) else len(names)
    if lacks_corner(grid, index):
        names, width = ["", *names[:-1]], width + 1
    sheet = Sheet(source, grid, names, index + 1, options)
    sheet.named_width = width
    if index:
        sheet.left_out.append(LeftOut("above the column names", np.arange(1, index + 1)))
    return sheet


def lacks_corner(grid: CellGrid, index: int) -> bool:
    """Whether rows begin with a name for which the header has no cell, as R's write.table does."""
    below = [(row, count) for row, count in enumerate(grid.fields) if row > index and count > 1]
    if not below or any(count != grid.fields[index] + 1 for _, count in below):
        return False
    cells = grid.cells.iloc[[row for row, _ in below]]
    # A separator at the end of each row also adds a field, but an empty one.
    return bool(cells[0].is_unique and (cells[grid.fields[index]].map(as_text) != "").any())
