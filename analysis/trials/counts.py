"""Tables with a column of counts for each outcome, this product's own layout among them."""

import re

import numpy as np
import pandas as pd

from abm.engine.errors import InputError
from analysis.trials import flags
from analysis.trials.cells import ABSENT, Column, Floats, key
from analysis.trials.numbers import counts
from analysis.trials.sheet import Sheet
from analysis.trials.stimuli import Choices, constant, read_stimuli, sides
from analysis.trials.wording import flag, listed

TESTED = re.compile(r"(n|num|number|no)?[ _.]*(n|total|tested|trials|tests|females|sample size)")


def has_own_layout(sheet: Sheet) -> bool:
    return bool(sheet.find("stimulus_a") and sheet.find("chose_a"))


def read_own_layout(sheet: Sheet) -> Choices:
    """stimulus_a, stimulus_b, chose_a, chose_b, no_response. Here an absent value has a meaning."""
    if sheet.find("stimulus_b") or sheet.find("chose_b"):
        offered = [sheet.column("stimulus_a"), sheet.column("stimulus_b")]
    else:
        offered = [sheet.column("stimulus_a")]
    recode = dict.fromkeys(ABSENT, "") | flags.recodes(sheet.options)
    a, b = read_stimuli(sheet, offered, recode)
    chose_a = counts(sheet, sheet.column("chose_a"), optional=a.codes < 0)
    chose_b, no_response = np.zeros_like(chose_a), np.full_like(chose_a, np.nan)
    if len(offered) == 2:
        chose_b = counts(sheet, sheet.column("chose_b"), optional=b.codes < 0)
    if sheet.find("no_response"):
        no_response = counts(sheet, sheet.column("no_response"), optional=True)
    if sheet.options.by is None and sheet.find("group"):
        sheet.notes.append("The groups are pooled; --by group keeps them apart.")
    return Choices("counts for each test", a, b, chose_a, chose_b, no_response)


def read_counts(sheet: Sheet) -> Choices:
    """`--counts`: the columns stand for the stimuli in order, and may themselves name them."""
    options, offered = sheet.options, sides(sheet)
    columns = sheet.columns(options.counts)
    silent = no_response_columns(sheet)
    columns = [column for column in columns if column.name not in {c.name for c in silent}]
    if offered and len(columns) == len(offered) + 1 and not silent and options.total is None:
        silent = [columns.pop()]
        check_not_total(sheet, silent[0])
    if len(columns) > 2 and not offered:
        return read_pairs_in_rows(sheet, columns, silent)
    recode = flags.recodes(options)
    offered = offered or [constant(sheet, recode.get(key(c.name), c.name)) for c in columns]
    if not columns or len(columns) != len(offered):
        raise InputError(
            f"--counts needs one column for each stimulus, got {len(columns)} for {len(offered)}"
        )
    a, b = read_stimuli(sheet, offered, recode)
    chosen = [counts(sheet, c, side.codes < 0) for c, side in zip(columns, (a, b), strict=False)]
    chose_a, chose_b = [*chosen, np.zeros_like(chosen[0])][:2]
    no_response = non_responses(sheet, silent, np.nansum(chosen, axis=0))
    layout = f"counts in {listed([column.name for column in columns + silent])}"
    return Choices(layout, a, b, chose_a, chose_b, no_response)


def no_response_columns(sheet: Sheet) -> list[Column]:
    try:
        return sheet.columns(sheet.options.no_response)
    except InputError as error:
        raise InputError(f"with --counts, --no-response names a column: {error}") from None


def check_not_total(sheet: Sheet, column: Column) -> None:
    """A last, spare column of counts is the non-responses, unless its name says otherwise."""
    if TESTED.fullmatch(key(column.name)):
        raise InputError(
            f"take {column.name!r} out of --counts, and give {flag('total', column.name)} if it is "
            f"the number tested, or {flag('no-response', column.name)} if they did not respond"
        )
    sheet.notes.append(f"Column {column.name!r} was read as the number that did not respond.")


def non_responses(sheet: Sheet, silent: list[Column], chosen: Floats) -> Floats:
    """Those who chose nothing: counted in columns of their own, or the rest of a total."""
    if sheet.options.total is not None:
        total = sheet.column(sheet.options.total)
        rest = counts(sheet, total, optional=True) - chosen
        if sheet.any(rest < 0):
            raise InputError(f"{sheet.culprit(total, rest < 0)[1]} is less than the choices made")
        return rest
    if not silent:
        return np.full_like(chosen, np.nan)
    return np.asarray(np.sum([counts(sheet, column) for column in silent], axis=0))


def read_pairs_in_rows(sheet: Sheet, columns: list[Column], silent: list[Column]) -> Choices:
    """A column for each stimulus, and in each row counts for just the two that were offered."""
    filled = np.column_stack([~column.among(ABSENT) for column in columns])
    if sheet.any(crowded := filled.sum(axis=1) > 2):
        raise InputError(
            f"the fit takes trials of one or two stimuli, and there are counts for more in "
            f"{sheet.where(crowded)}; if a column counts non-responses, name it, "
            f"as in {flag('no-response', columns[-1].name)}"
        )
    numbers = np.column_stack([counts(sheet, column, optional=True) for column in columns])
    sheet.leave_out(~filled.any(axis=1), "no counts")
    first, last = filled.argmax(axis=1), len(columns) - 1 - filled[:, ::-1].argmax(axis=1)
    recode = flags.recodes(sheet.options)
    names = [recode.get(key(column.name), column.name) for column in columns] + [""]
    second = np.where(last > first, last, len(columns))
    a, b = read_stimuli(sheet, [Column("", names, first), Column("", names, second)], {})
    rows = np.arange(len(first))
    chose_a, chose_b = numbers[rows, first], np.where(pd.isna(b), 0, numbers[rows, last])
    no_response = non_responses(sheet, silent, chose_a + chose_b)
    return Choices("one row a pair, one column a stimulus", a, b, chose_a, chose_b, no_response)
