"""A table being read: its columns by name, the rows that are left out, and its questions."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from analysis.arrays import Integers
from experiments.trials import cells, flags
from experiments.trials.account import LeftOut
from experiments.trials.cells import CellGrid, Mask, TextColumn, key, places_of
from experiments.trials.flags import ReadOptions
from experiments.trials.wording import flag, listed, question, row_list, shown, spans

Answer = tuple[str, str, str]
"""A flag, its value with {} for the cell in question, and when to give it."""
MISSING = ("missing", "{}", "to leave it out")
ZERO = ("recode", "{}=0", "if it means zero")
AS_WRITTEN = ("recode", "{}={}", "to read it as it is written")
NO_RESPONSE = ("no-response", "{}", "if it is a trial without a choice")
AS_ABOVE = "names nothing, and must be filled in if it means 'as above'"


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
        self.recode = flags.recodes(options)
        self.as_written = {old: new for old, new in self.recode.items() if key(old) == key(new)}
        self.cased = flags.cased_by_flags(options)
        self.joined: dict[str, Callable[[], TextColumn]] = {}  # the columns of second tables
        self._columns: dict[int, TextColumn] = {}

    def find(self, *given: object) -> list[int]:
        """Where the table's own columns are that these flags name, as far as it has them."""
        names = [name for field in given for name in flags.names(field, self.names)]
        return list(dict.fromkeys(i for name in names for i in places_of(name, self.names)))

    def column(self, name: str) -> TextColumn:
        """The column of this name, from a second table if the trials have none."""
        places = places_of(name, self.names)
        if not places and (others := places_of(name, list(self.joined))):
            return list(self.joined.values())[others[0]]()
        if not places:
            raise unknown("column", name, [*filter(None, self.header), *self.joined])
        if len(places) > 1:
            raise InputError(f"{len(places)} columns are called {name!r}; rename all but one")
        problem = (
            f"column {name!r} has formulas that were saved without values ({{}}); recalculate and "
            f"save {self.source} in a spreadsheet program, or else"
        )
        self.ask_about_rows(
            "formulas", self.numbered(self.grid.uncalculated.get(places[0])), problem
        )
        return self.column_at(places[0])

    def columns(self, given: object) -> list[TextColumn]:
        """The columns that a flag names."""
        columns = [self.column(name) for name in flags.names(given, [*self.names, *self.joined])]
        if len(set(columns)) < len(columns):
            raise InputError(f"a column is named twice in {','.join(flags.items(given))!r}")
        return columns

    def column_at(self, place: int) -> TextColumn:
        """The column at this place, counted from 0."""
        if place not in self._columns or self._columns[place].cased != self.cased:
            column = TextColumn.of(self.names[place], self.cells.iloc[:, place])
            self._columns[place] = replace(column, cased=self.cased, separator=self.grid.separator)
        return self._columns[place]

    def rows_at(self, places: Integers) -> list[list[str]]:
        """The cells of the rows at these places, counted from 0."""
        return [list(map(cells.as_text, row)) for row in self.cells.iloc[places].to_numpy(object)]

    def numbered(self, numbers: list[int] | None) -> Mask:
        """The rows with these numbers."""
        return np.isin(self.rows, numbers) if numbers else np.zeros_like(self.kept)

    def any(self, rows: Mask) -> bool:
        """Whether any of these rows is still in the fit."""
        return bool((rows & self.kept).any())

    def where(self, rows: Mask) -> str:
        """These rows' numbers, for a message."""
        return row_list(self.rows[rows & self.kept])

    def leave_out(self, rows: Mask, reason: str) -> None:
        """Take these rows out of the fit, if they are still in it."""
        if self.any(rows):
            self.left_out.append(LeftOut(reason, self.rows[rows & self.kept]))
            self.kept = self.kept & ~rows

    def missing(self, column: TextColumn, digits: bool = False) -> list[str]:
        """The values that `--missing` gives for every column, or as COLUMN=VALUE for this one."""
        given = flags.values(self.options.missing, column)
        pairs = [value.split("=", 1) for value in given if "=" in value]
        own = [value for name, value in pairs if places_of(name, [column.name])]
        # A code such as 0 is an ordinary count, dose or group outside the choice column.
        return own + [value for value in given if digits or value not in cells.DIGITS]

    def leave_out_missing(
        self, column: TextColumn, *, digits: bool = False, spare: Mask | bool = False
    ) -> None:
        """Take out the rows that have a `--missing` value in this column."""
        for value in self.missing(column, digits):
            if self.any(rows := column.among([value]) & np.logical_not(spare)):
                cell = shown(column.first(rows & self.kept))
                self.leave_out(rows, f"{cell} in {column.name!r} is missing data")

    def check_not_empty(self) -> None:
        """Refuse a table with no row left, and say where they went."""
        if not self.kept.any():
            reasons = "; ".join(map(str, self.left_out))
            raise InputError(f"no trial is left in {self.source} ({reasons})")

    def culprit(self, column: TextColumn, rows: Mask) -> tuple[str, str]:
        """The first value in these rows, and a phrase that says where it stands."""
        value = column.first(rows & self.kept)
        joined = "" if column.name in self.names else "for "
        where = self.where(rows & column.among([value]))
        return value, f"{shown(value)} in column {column.name!r} ({joined}{where})"

    def ask(self, column: TextColumn, rows: Mask, problem: str, *answers: Answer) -> None:
        """Stop at the first value in these rows, if any of them is still in the fit."""
        if not self.any(rows):
            return
        value, place = self.culprit(column, rows)
        taken = map(key, flags.names(self.options.no_response) + flags.names(self.options.yes))
        only_here = key(value) in taken or (value in cells.DIGITS and NO_RESPONSE not in answers)
        offers = []
        for name, form, when in answers:
            scope = f"{column.name}=" if name == "missing" and only_here else ""
            offers.append(f"{flag(name, scope + form.replace('{}', value))} {when}")
        raise question(f"{place} {problem}", *offers)

    def ask_about_rows(self, kind: str, rows: Mask, problem: str) -> None:
        """Stop at rows of a doubtful kind, unless a flag keeps them or leaves them out."""
        if kind in flags.names(self.options.skip_rows):
            self.leave_out(rows, f"named by --skip-rows {kind}")
        if self.any(rows) and kind not in flags.names(self.options.keep_rows):
            runs = spans(self.rows[rows & self.kept], 11)
            which = ",".join(runs) if kind == "summaries" and len(runs) <= 10 else kind
            them = "it" if (rows & self.kept).sum() == 1 else "them"
            raise question(
                problem.replace("{}", self.where(rows)),
                f"--skip-rows {which} to leave {them} out",
                f"--keep-rows {which} to count {them} as written",
            )

    def check_case(
        self, columns: list[TextColumn], rows: Mask, settled: Iterable[str] = ()
    ) -> None:
        """Ask about spellings that differ only in case, unless a flag says what they are."""
        spellings = {value for column in columns for value in column.values}
        if self.options.case or len({k for c in columns for k in c.keys}) == len(spellings):
            return
        variants = cells.case_variants(v for column in columns for v in column.found(rows))
        for folded in sorted(
            set(variants) - self.cased - set(map(key, [*self.as_written, *settled]))
        ):
            where = listed([column.name for column in columns if folded in column.keys])
            raise question(
                f"{listed(variants[folded])} in {where} differ only in case",
                "--case distinguish if they are different, as genotypes are",
                "--case ignore if they are one",
            )

    def lacking(self, column: TextColumn, words: Iterable[str] = cells.LACKING) -> Mask:
        """The rows with NA or a relative, unless it is to be read as it is written."""
        return column.among(words) & ~column.among(filter(None, self.as_written))

    def labels(self, column: TextColumn, if_missing: Answer = MISSING) -> pd.Categorical:
        """A column of names, such as those of groups."""
        column = column.recoded(self.as_written)
        self.leave_out_missing(column)
        if self.any(lacking := self.lacking(column)):
            self.ask(column, column.among([""]), AS_ABOVE, if_missing)
            self.ask(column, lacking, "may be missing data", AS_WRITTEN, if_missing)
        self.check_case([column], self.kept)
        return cells.categories([column], self.kept)[0]
