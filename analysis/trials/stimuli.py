"""Which stimuli each row offers, and the form that every layout gives its choices."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from abm.engine.errors import InputError
from analysis.trials import flags, limits
from analysis.trials.cells import ABSENT, NOTHING, Column, Floats, categories, key
from analysis.trials.sheet import Sheet
from analysis.trials.wording import flag, listed


@dataclass(frozen=True)
class Choices:
    """The outcome of each row of a sheet. Rows that were left out may hold anything."""

    layout: str
    a: pd.Categorical
    b: pd.Categorical
    chose_a: Floats
    chose_b: Floats
    no_response: Floats


def too_many(names: list[str]) -> InputError:
    return InputError(
        f"the fit takes trials of one or two stimuli, and these offer {len(names)}: {listed(names)}"
    )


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
        raise InputError(f"--offered takes one name or two different ones, got {listed(names)}")
    found = sheet.columns(sheet.options.stimuli) + [constant(sheet, name) for name in names]
    if len(found) > 2:
        raise too_many([column.name for column in found])
    return found


def read_stimuli(
    sheet: Sheet, columns: list[Column], recode: dict[str, str]
) -> tuple[pd.Categorical, pd.Categorical]:
    """The names on each side. A side that is empty makes the row a one-choice test."""
    columns = list(columns)
    for side, column in enumerate(columns):
        if column.name not in sheet.names or column is not sheet.column(column.name):
            continue  # named by the user, and so not in doubt
        columns[side] = column = column.recoded(recode)
        sheet.leave_out_missing(column, spare=column.among([""]) & (side == 1))
        doubtful = (ABSENT | NOTHING if len(columns) == 2 else ABSENT) - {"", "nc", "nr"}
        if sheet.any(rows := column.among(doubtful)):
            value, place = sheet.culprit(column, rows)
            raise InputError(
                f"{place} may not be a stimulus: add {flag('missing', value)} to leave it out, "
                f"{flag('recode', value + '=')} if nothing was offered there, "
                f"or {flag('recode', value + '=NAME')} to name it"
            )
    a, b = categories([*columns, constant(sheet, "")][:2], sheet.kept)
    limits.check(len(a.categories), limits.STIMULI, "stimuli")
    sheet.leave_out((a.codes < 0) & (b.codes < 0), "no stimulus is named")
    sheet.leave_out(a.codes == b.codes, "the same stimulus is on both sides")
    return a, b
