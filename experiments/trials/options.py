"""What the columns and values of a file mean: one field for each reading flag of `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Value = str | int | float | bool
Names = str | Sequence[Any]
"""Several names: a list, or one string with commas between them."""
Values = Value | Sequence[Value | None]
"""One value or several. In a list, None and NaN stand for a data frame's missing cells."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table of trials. Each field takes the flag's text or a plain Python value."""

    choice: str | None = None
    """The column that says what was chosen, or whether the animal responded."""
    offered: Names | None = None
    """The stimuli offered in every trial."""
    stimuli: Names | None = None
    """The columns that name the stimuli of each trial."""
    recode: str | Sequence[str] | Mapping[Any, Any] | None = None
    """Values to read as others: "OLD=NEW", or {old: new}."""
    no_response: Values | None = None
    """Values of the choice column that mean a trial without a choice; with `counts`, a column."""
    missing: Values | None = None
    """Values whose rows are left out."""
    yes: Values | None = None
    """Values of the choice column that mean a response to the first, or only, stimulus."""
    count: str | None = None
    """The column with the number of trials that each row stands for."""
    counts: Names | None = None
    """The columns with the number of times each stimulus was chosen."""
    total: str | None = None
    """With `counts`, the column with the number tested; those who did not choose are the rest."""
    trial: Names | None = None
    """The columns that identify a trial, where each stimulus of a trial has a row of its own."""
    id: str | None = None
    """The column that identifies the choosing individual."""
    by: Names | None = None
    """The columns whose values split the trials into groups."""
    where: str | Sequence[str] | Mapping[str, Any] | None = None
    """Rows to keep: "COLUMN=VALUE" (or !=, <, <=, >, >=), or {column: value or values}."""
    table: str | None = None
    """The Excel sheet or R object to read."""
    matrix: str | None = None
    """The table is a matrix of wins, in this direction: "rows-win" or "columns-win"."""
    traits: Names | None = None
    """Columns of measured traits: COLUMN for the first stimulus, or FIRST:SECOND:... for each."""
    latency: str | None = None
    """The column with the time taken to choose."""
    never: Values | None = None
    """Values of the latency column that are no time but stand for "never", such as 9999."""
    skip_rows: int | str | Sequence[int | str] | None = None
    """Rows to leave out, numbered as the spreadsheet shows them: "26,30-32"."""
    header_row: int | None = None
    """The row with the column names, where it is not found unaided."""
    decimal: str | None = None
    """The decimal mark, "point" or "comma", where a number such as 1,234 leaves it open."""
