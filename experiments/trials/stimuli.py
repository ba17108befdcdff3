"""Which stimuli each row offers, and the form that every layout gives its choices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from experiments.trials import flags, limits
from experiments.trials.cells import ABSENT, NOTHING, Column, Mask, categories, key
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag, listed


@dataclass(frozen=True)
class Choices:
    """The outcome of each row of a sheet. Rows that were left out may hold anything."""

    layout: str
    names: list[str]
    offered: Integers  # rows by sides: an index into `names`, or -1 where a side is empty
    chosen: Floats  # rows by sides
    no_response: Floats  # NaN where it was not recorded

    def of_rows(self, rows: Mask) -> "Choices":
        """The outcomes of these rows, with no choices of an empty side."""
        chosen = np.nan_to_num(self.chosen[rows])
        return Choices(self.layout, self.names, self.offered[rows], chosen, self.no_response[rows])


def constant(sheet: Sheet, name: str) -> Column:
    """A stimulus that every row offers."""
    return Column(name, [name], np.zeros(len(sheet.rows), dtype=np.int64))


def sides(sheet: Sheet) -> list[Column]:
    """The stimuli as the flags give them: those of `--stimuli`, then those of `--offered`."""
    offered = sheet.options.offered
    names = flags.names(offered) if isinstance(offered, str) else flags.items(offered)
    if len(names) == 1:
        names = flags.names(names)
    if "" in names or len({key(name) for name in names}) < len(names):
        raise InputError(f"--offered takes different names, parted by commas, got {listed(names)}")
    found = sheet.columns(sheet.options.stimuli) + [constant(sheet, name) for name in names]
    limits.check(len(found), limits.OFFERED, "stimuli in a trial")
    return found


def read_stimuli(
    sheet: Sheet, columns: list[Column], recode: dict[str, str]
) -> tuple[list[str], Integers]:
    """The names of the stimuli, and which is on each side of each row. A side may be empty."""
    columns = list(columns)
    for side, column in enumerate(columns):
        if column.name not in sheet.names or column is not sheet.column(column.name):
            continue  # named by the user, and so not in doubt
        columns[side] = column = column.recoded(recode)
        sheet.leave_out_missing(column, spare=column.among([""]) & (side > 0))
        doubtful = (ABSENT | NOTHING if len(columns) > 1 else ABSENT) - {"", "nc", "nr"}
        if sheet.any(rows := column.among(doubtful)):
            value, place = sheet.culprit(column, rows)
            raise InputError(
                f"{place} may not be a stimulus: add {flag('missing', value)} to leave it out, "
                f"{flag('recode', value + '=')} if nothing was offered there, "
                f"or {flag('recode', value + '=NAME')} to name it"
            )
    named = categories(columns, sheet.kept)
    most = limits.MEASURED_STIMULI if flags.items(sheet.options.traits) else limits.STIMULI
    limits.check(len(named[0].categories), most, "stimuli")
    offered = np.column_stack([side.codes for side in named]).astype(np.int64)
    sheet.leave_out_unnamed(columns[0], offered.max(axis=1) < 0, "no stimulus is named")
    # A stimulus against itself, as in a control for side bias, shows no preference.
    ordered = np.sort(offered, axis=1)
    twice = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)
    sheet.leave_out(twice.any(axis=1), "the same stimulus is offered twice")
    return list(named[0].categories), offered


def packed(offered: Integers, values: NDArray[Any]) -> NDArray[Any]:
    """Each row's values, with those of its empty sides moved to the end."""
    empty = offered < 0
    if not (empty[:, :-1] & ~empty[:, 1:]).any():
        return values
    return np.take_along_axis(values, np.argsort(empty, axis=1, kind="stable"), axis=1)
