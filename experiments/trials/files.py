"""From a file or a data frame to the one table in it that is meant."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from abm.errors import InputError, unknown
from experiments.trials import flags, limits
from experiments.trials.cells import as_text, key
from experiments.trials.delimited import read_delimited
from experiments.trials.grid import Grid, from_frame
from experiments.trials.header import columns_found, is_table, under_header
from experiments.trials.options import ReadOptions
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag, listed

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
R_SUFFIXES = (".rda", ".rdata", ".rds")


def open_sheet(source: Source, options: ReadOptions) -> Sheet:
    """The table that the options point to, under its column names."""
    if isinstance(source, pd.DataFrame):
        name, grids = "the data frame", [from_frame(source)]
    elif isinstance(source, str | os.PathLike):
        name, grids = Path(source).name, read_grids(Path(source).expanduser())
    else:
        raise InputError(f"trials come from a file or a DataFrame, got a {type(source).__name__}")
    grid = choose(grids, options, name)
    sheet = under_header(grid, f"{name} ({grid.name})" if grid.name else name, options)
    if others := [other.name for other in grids if other is not grid]:
        sheet.notes.append(f"Not read: {listed(others)}; --table picks the table.")
    return sheet


def read_grids(path: Path) -> list[Grid]:
    """Every table in a file. A workbook is known by its contents: exports misname them."""
    try:
        limits.check_bytes(path.stat().st_size, path.name)
        with path.open("rb") as file:
            signature = file.read(4)
            if signature in WORKBOOK_SIGNATURES:
                from experiments.trials.workbook import read_workbook

                return read_workbook(path)
            if path.suffix.lower() in R_SUFFIXES:
                from experiments.trials.r_data import read_r

                return read_r(path, signature)
            data = signature + file.read(limits.BYTES)
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror or error}") from None
    limits.check_bytes(len(data), path.name)
    return [read_delimited(data, path.name)]


def choose(grids: list[Grid], options: ReadOptions, name: str) -> Grid:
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
