"""From a file or a data frame to the one table in it that is meant, under its column names."""

import os
import re
from pathlib import Path
from statistics import median_low
from typing import TypeAlias

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from experiments.output import expand_home
from experiments.trials import flags
from experiments.trials.cells import as_text, key, name_key
from experiments.trials.flags import ReadOptions
from experiments.trials.formats import CellGrid, from_frame, read_grids
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag, listed

TrialSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame

SEARCHED_ROWS = 100
NUMERIC = re.compile(r"[-+]?[\d.,:/-]*\d")


def open_sheet(source: TrialSource, options: ReadOptions) -> Sheet:
    """The table that the options point to, under its column names."""
    if isinstance(source, pd.DataFrame):
        name, grids = "the data frame", [from_frame(source)]
    elif isinstance(source, str | os.PathLike):
        name, grids = Path(source).name, read_grids(expand_home(source))
    else:
        raise InputError(f"trials come from a file or a DataFrame, got a {type(source).__name__}")
    grid = choose(grids, options, name)
    sheet = under_header(grid, f"{name} ({grid.name})" if grid.name else name, options)
    if others := [other.name for other in grids if other is not grid]:
        sheet.notes.append(f"Not read: {listed(others)}; --table picks the table.")
    return sheet


def choose(grids: list[CellGrid], options: ReadOptions, name: str) -> CellGrid:
    """The table named, or else the only one that has the columns named."""
    if not grids:
        raise InputError(f"{name} holds no table")
    if options.table is not None:
        wanted = as_text(options.table)
        if not grids[0].name:
            raise InputError(f"{name} holds one table only; leave out {flag('table', wanted)}")
        named = [grid for grid in grids if grid.name == wanted]
        named += [grid for grid in grids if key(as_text(grid.name)) == key(wanted)]
        if not named:
            raise unknown("table", wanted, [grid.name for grid in grids])
        return named[0]
    if len(grids) == 1:
        return grids[0]
    tables = [grid for grid in grids if is_table(grid)] or grids[:1]
    found = [columns_found(grid, flags.columns_named(options)) for grid in tables]
    best = [grid for grid, number in zip(tables, found, strict=True) if number == max(found)]
    if len(best) > 1 and (max(found) or options.matrix):
        tables_named = listed([grid.name for grid in best], most=20)
        example = flag("table", best[0].name)
        raise InputError(f"{name} holds the tables {tables_named}; pick one, as in {example}")
    return max(best, key=lambda grid: grid.cells.size)


def top_rows(grid: CellGrid, number: int = SEARCHED_ROWS) -> list[list[str]]:
    return [[as_text(cell) for cell in row] for row in grid.cells.iloc[:number].to_numpy(object)]


def is_table(grid: CellGrid) -> bool:
    """Whether this is more than a sheet of notes."""
    return grid.header is not None or sum(sum(map(bool, row)) > 1 for row in top_rows(grid)) > 1


def matches(row: list[str], wanted: list[str]) -> int:
    return len({name_key(name) for name in wanted if name} & {name_key(cell) for cell in row})


def columns_found(grid: CellGrid, wanted: list[str]) -> int:
    """How many of the wanted columns the table has."""
    rows = [grid.header] if grid.header is not None else top_rows(grid)
    return max((matches(row, wanted) for row in rows), default=0)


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


def under_header(grid: CellGrid, source: str, options: ReadOptions) -> Sheet:
    """The table as named columns of numbered rows."""
    if grid.cells.empty:
        raise InputError(f"{source} has no rows of data")
    if grid.header is not None:
        if options.header_row is not None:
            raise InputError(f"{source} has its own column names; leave out --header-row")
        return Sheet(source, grid, grid.header, 0, options)

    if options.header_row is None:
        index = find_header(top_rows(grid), flags.columns_named(options))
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
        sheet.pass_over(np.arange(1, index + 1), "above the column names")
    return sheet


def lacks_corner(grid: CellGrid, index: int) -> bool:
    """Whether rows begin with a name for which the header has no cell, as R's write.table does."""
    below = [(row, count) for row, count in enumerate(grid.fields) if row > index and count > 1]
    if not below or any(count != grid.fields[index] + 1 for _, count in below):
        return False
    cells = grid.cells.iloc[[row for row, _ in below]]
    # A separator at the end of each row also adds a field, but an empty one.
    return bool(cells[0].is_unique and (cells[grid.fields[index]].map(as_text) != "").any())
