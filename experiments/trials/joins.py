"""Second tables, which hold what was measured on each stimulus or on each animal."""

import os
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from experiments.output import expand_home
from experiments.trials import flags
from experiments.trials.cells import CellGrid, TextColumn
from experiments.trials.files import choose, named, tables_of, under_header
from experiments.trials.flags import TrialSource
from experiments.trials.sheet import MISSING, Sheet
from experiments.trials.sifting import check_overlong
from experiments.trials.wording import flag, listed, question


@dataclass(frozen=True)
class Join:
    """A second table, whose rows are named in its column `key`."""

    table: Sheet
    key: str
    link: str  # the column of the trials that holds those names, if `--on` gives it
    path: Path | None
    used: set[str] = field(default_factory=set)

    def column(self, trials: Sheet, name: str, names: TextColumn | None = None) -> TextColumn:
        """One of the table's columns, row for row with the trials' `names`, or else their link."""
        table, key = self.table, self.table.column(self.key)
        spare = names.among([""]) if names else False  # an empty side
        if names is None:
            trials.labels(names := trials.column(self.link_in(trials)))
        trials.leave_out_missing(names, spare=spare)
        table.kept = key.among(wanted := names.found(trials.kept)) & ~key.among([""])
        spellings = np.array(wanted + key.found(table.kept), dtype=object)
        both = TextColumn.of(key.name, pd.Series(spellings))
        trials.check_case([both], np.ones(len(spellings), bool), flags.offered(trials.options))
        check_overlong(table, table.kept)
        if table.any(twice := pd.Series(key.alike()).duplicated(keep=False).to_numpy()):
            raise InputError(
                f"{table.source} has {listed(key.found(twice & table.kept))} more than once in "
                f"column {key.name!r} ({table.where(twice)}); keep one row for each"
            )
        column = table.column(name)
        match = names.places_in(key.values[code] for code in key.codes[table.kept])
        unmatched = (match < 0) & trials.kept & np.logical_not(spare)
        problem = (
            f"has no match, as {table.source} has no row with {listed(names.found(unmatched))}"
        )
        trials.ask(names, unmatched, f"{problem} in column {key.name!r}", MISSING)
        self.used.add(column.name)
        return replace(column, codes=np.append(column.codes[table.kept], 0)[match])

    def link_in(self, trials: Sheet) -> str:
        link = self.link or (self.key if trials.find(self.key) else trials.options.id)
        if not link or not trials.find(link):
            raise InputError(
                f"say which column of the trials holds the names in {self.key!r} of "
                f"{self.table.source}: --on COLUMN={self.key}, with one of {listed(trials.names)}"
            )
        return link


def sources(given: Any) -> list[TrialSource]:
    """What `--join` names."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def open_joins(trials: Sheet, file: str, grids: list[CellGrid]) -> list[Join]:
    """Open each second table, and offer its columns to the trials. `grids` are their file's."""
    given, keys = sources(trials.options.join), flags.items(trials.options.on)
    if len(keys) > len(given):
        raise InputError("give one --on for each --join, in the same order")
    keys += [""] * (len(given) - len(keys))
    joins = [open_join(trials, file, grids, *pair) for pair in zip(given, keys, strict=True)]
    for join in reversed(joins):  # the first that has a column gives it
        names = filter(None, join.table.header)
        trials.joined |= {name: cache(partial(join.column, trials, name)) for name in names}
    return joins


def open_join(
    trials: Sheet, file: str, grids: list[CellGrid], source: TrialSource, on: str
) -> Join:
    link, _, key = (part.strip() for part in on.rpartition("="))
    table, path, tables = None, None, named(grids, source)
    if not tables and isinstance(source, str | os.PathLike):
        if "#" in str(source) and not expand_home(source).exists():
            source, _, table = str(source).rpartition("#")
        path = expand_home(source).absolute()
        if len(grids) > 1 and not path.suffix and not path.exists():
            raise unknown("sheet", str(source), [grid.name for grid in grids])
    if not tables:
        file, tables = tables_of(source)
    wanted = [key, *flags.names(trials.options.traits)] if key else []
    grid = choose(file, tables, table, wanted, lambda t: f"{flag('join', f'{source}#{t}')} instead")
    second = under_header(file, grid, wanted, replace(trials.options, header_row=None))
    if not key:
        traits = second.find(trials.options.traits)
        answers = [flag("on", n) for i, n in enumerate(second.names[:12]) if i not in traits]
        answers = answers or ["such a column"]
        raise question(f"say which column of {second.source} names its rows", *answers)
    return Join(second, second.column(key).name, link, path)


def note_joins(trials: Sheet, joins: list[Join]) -> None:
    """Say what each second table gave, and refuse one that gave nothing."""
    for join in joins:
        source, used = join.table.source, listed(sorted(join.used))
        if not used:
            raise InputError(
                f"nothing is taken from {source}: name a column that the trials lack in --traits, "
                "--predictors, --by or --where, or leave out --join"
            )
        trials.notes.append(f"Joined {used} from {source}, by its column {join.key!r}.")
