"""The cells of one table, before anything is known of their meaning."""

from dataclasses import dataclass

import pandas as pd

from experiments.trials import limits
from experiments.trials.cells import as_text


@dataclass(frozen=True)
class Grid:
    """A text file, a sheet, an R object or a data frame. Its first row of cells is row 1."""

    name: str  # of the sheet or the R object
    cells: pd.DataFrame
    header: list[str] | None = None  # None where it is one of the rows
    separator: str | None = None  # of a text file
    fields: tuple[int, ...] = ()  # how many each of a text file's first rows has


def from_frame(frame: pd.DataFrame, name: str = "") -> Grid:
    """A data frame's cells. Its index is a column too, unless it only numbers the rows."""
    limits.check_shape(*frame.shape)
    labels_rows = len(frame) > 1 and set(frame.index[: limits.COLUMNS]) == set(frame.columns)
    if labels_rows or frame.index.name or not pd.api.types.is_integer_dtype(frame.index):
        levels = [level for level in frame.index.names if level not in frame.columns]
        frame = frame.reset_index(level=levels, allow_duplicates=True) if levels else frame
    return Grid(name, frame, header=[as_text(column) for column in frame.columns])
