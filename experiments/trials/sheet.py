"""A table being read: its columns by name, and a ledger of the rows that are left out."""

import numpy as np

from abm.errors import InputError, unknown
from analysis.arrays import Integers
from experiments.trials import flags
from experiments.trials.account import LeftOut
from experiments.trials.cells import Mask, TextColumn, as_text, key, name_key
from experiments.trials.flags import ReadOptions
from experiments.trials.formats import CellGrid
from experiments.trials.wording import flag, row_list, shown


class Sheet:
    """Rows are never removed: `leave_out` is the only way to lose one, and it takes a reason."""

    def __init__(
        self, source: str, grid: CellGrid, names: list[str], header_row: int, options: ReadOptions
    ) -> None:
        self.source = source
        self.grid = grid
        self.options = options
        self.header = names
        self.names = [name or f"column {i + 1}" for i, name in enumerate(names)]
        self.named_width = len(names)
        self.cells = grid.cells.iloc[header_row:]
        self.rows: Integers = np.arange(len(self.cells)) + header_row + 1
        self.kept: Mask = np.ones(len(self.cells), dtype=bool)
        self.left_out: list[LeftOut] = []
        self.notes: list[str] = []
        self._columns: dict[int, TextColumn] = {}

    def find(self, name: str) -> list[int]:
        """Where the columns of this name are. An exact spelling comes before a looser one."""
        for form in (str, key, name_key):
            wanted = form(as_text(name))
            if places := [i for i, other in enumerate(self.names) if form(other) == wanted]:
                return places
        return []

    def column(self, name: str) -> TextColumn:
        """The column of this name."""
        places = self.find(name)
        if not places:
            raise unknown("column", name, filter(None, self.header))
        if len(places) > 1:
            raise InputError(f"{len(places)} columns are called {name!r}; rename all but one")
        return self.column_at(places[0])

    def columns(self, given: object) -> list[TextColumn]:
        """The columns that a flag names."""
        columns = [self.column(name) for name in flags.names(given, self.names)]
        if len({column.name for column in columns}) < len(columns):
            raise InputError(f"a column is named twice in {','.join(flags.items(given))!r}")
        return columns

    def column_at(self, place: int) -> TextColumn:
        """The column at this place, counted from 0."""
        if place not in self._columns:
            self._columns[place] = TextColumn.of(self.names[place], self.cells.iloc[:, place])
        return self._columns[place]

    def row_at(self, place: int) -> list[str]:
        """The cells of the row at this place, counted from 0."""
        return self.rows_at([place])[0]

    def rows_at(self, places: list[int]) -> list[list[str]]:
        """The cells of several rows."""
        return [list(map(as_text, row)) for row in self.cells.iloc[places].to_numpy(object)]

    def pass_over(self, rows: Integers, reason: str) -> None:
        """Record rows, by number, that are not in the fit."""
        if len(rows):
            self.left_out.append(LeftOut(reason, rows))

    def leave_out(self, rows: Mask, reason: str) -> None:
        """Take these rows out of the fit, if they are still in it."""
        self.pass_over(self.rows[rows & self.kept], reason)
        self.kept = self.kept & ~rows

    def leave_out_missing(
        self, column: TextColumn, *, digits: bool = False, spare: Mask | bool = False
    ) -> None:
        """Take out the rows that have a `--missing` value in this column."""
        for value in sorted(flags.values(self.options.missing, column)):
            # A code such as 0 is an ordinary count, dose or group outside the choice column.
            if digits or not (len(value) == 1 and value.isdigit()):
                rows = column.among([value]) & self.kept & np.logical_not(spare)
                if rows.any():
                    cell = shown(column.first(rows))
                    self.leave_out(rows, f"{cell} in {column.name!r} is missing data")

    def leave_out_unnamed(self, column: TextColumn, rows: Mask, reason: str) -> None:
        """Take out a few rows without a name. Many are a question: they may mean "as above"."""
        if 3 * (rows & self.kept).sum() >= max(int(self.kept.sum()), 9):
            raise InputError(
                f"column {column.name!r} is empty in {self.where(rows)}: fill it in if that means "
                f"'as above', or add {flag('where', column.name + '!=')} to leave those rows out"
            )
        self.leave_out(rows, reason)

    def check_not_empty(self) -> None:
        """Refuse a table with no row left, and say where they went."""
        if not self.kept.any():
            reasons = "; ".join(map(str, self.left_out))
            raise InputError(f"no trial is left in {self.source} ({reasons})")

    def where(self, rows: Mask) -> str:
        """These rows' numbers, for a message."""
        return row_list(self.rows[rows & self.kept])

    def culprit(self, column: TextColumn, rows: Mask) -> tuple[str, str]:
        """The first value in these rows, and a phrase that says where it stands."""
        value = column.first(rows & self.kept)
        where = self.where(rows & column.among([key(value)]))
        return value, f"{shown(value)} in column {column.name!r} ({where})"

    def any(self, rows: Mask) -> bool:
        """Whether any of these rows is still in the fit."""
        return bool((rows & self.kept).any())
