"""Rows that are not trials, or not wanted: empty ones, summaries, notes, and `--where`."""

import operator
import re

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from experiments.trials import flags
from experiments.trials.cells import ABSENT, Column, Mask, key
from experiments.trials.numbers import measurements
from experiments.trials.sheet import Sheet
from experiments.trials.summaries import leave_out_summaries
from experiments.trials.wording import flag, row_list

UNIT = re.compile(r"[(\[].*[)\]]|[^\W\d]{1,8}|[%°#-].?|\w+/\w+")
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def sift(sheet: Sheet) -> None:
    """Leave out every row that is not a wanted trial, each under its reason."""
    skip_by_number(sheet)
    nothing = {"", "na"} if sheet.grid.header is not None and len(sheet.names) > 1 else {""}
    # In a file of one column, an empty row is also how an empty choice looks.
    if len(sheet.names) > 1 or "" not in flags.items(sheet.options.no_response):
        sheet.leave_out(rows_like(sheet, [nothing] * len(sheet.names)), "empty")
    if not sheet.kept.any():
        raise InputError(f"{sheet.source} has no rows of data")
    if len(sheet.names) > 1 and sheet.grid.header is None:
        repeats = rows_like(sheet, [{key(name)} for name in sheet.header])
        sheet.leave_out(repeats, "the column names again")
        leave_out_units(sheet)
    leave_out_summaries(sheet)
    check_overflow(sheet)
    # Each is tested before any is applied, so that their order does not matter.
    for unwanted, reason in [fails(sheet, c) for c in flags.conditions(sheet.options)]:
        sheet.leave_out(unwanted, reason)
    sheet.check_not_empty()


def skip_by_number(sheet: Sheet) -> None:
    skipped = np.zeros_like(sheet.kept)
    for first, last in flags.row_spans(sheet.options):
        if first > len(sheet.grid.cells):
            raise InputError(f"--skip-rows {first} is past the last row, {len(sheet.grid.cells)}")
        skipped |= (sheet.rows >= first) & (sheet.rows <= last)
    sheet.leave_out(skipped, "named by --skip-rows")


def rows_like(sheet: Sheet, pattern: list[set[str]]) -> Mask:
    """The rows whose every cell has a key in the pattern. Few are left after the first column."""
    rows = sheet.column_at(0).among(pattern[0])
    for place, keys in enumerate(pattern[1:], start=1):
        if rows.any():
            rows[rows] = Column.of("", sheet.cells.iloc[:, place][rows]).among(keys)
    return rows


def leave_out_units(sheet: Sheet) -> None:
    """A first row that has units where the rows below have numbers, and nothing else."""
    places = np.flatnonzero(sheet.kept)[:20]
    if len(places) < 3:
        return
    first, *below = (sheet.row_at(place) for place in places)
    filled = [(cell, [row[i] for row in below]) for i, cell in enumerate(first) if cell]

    def is_unit(cell: str, others: list[str]) -> bool:
        numbers = sum(bool(re.match(r"[-+]?[.,]?\d", other)) for other in others)
        over_numbers = numbers > 0 and numbers >= sum(key(other) not in ABSENT for other in others)
        marked = cell[0] in "([" or cell == "-"
        return bool(UNIT.fullmatch(cell)) and cell not in others and (marked or over_numbers)

    if all(is_unit(*pair) for pair in filled) and any(
        c == "-" or key(c) not in ABSENT for c, _ in filled
    ):
        sheet.leave_out(sheet.rows == sheet.rows[places[0]], "units under the column names")


def check_overflow(sheet: Sheet) -> None:
    """Refuse a row with more fields than the header: its values may be in the wrong columns."""
    for place in range(sheet.named_width, len(sheet.names)):
        beyond = ~sheet.column_at(place).among([""]) & sheet.kept
        if beyond.any():
            raise InputError(
                f"there are more fields than column names in {row_list(sheet.rows[beyond])}; "
                f"quote any value that holds {sheet.grid.separator!r}, name the extra column, "
                f"or add {flag('skip-rows', str(sheet.rows[beyond][0]))}"
            )


def fails(sheet: Sheet, condition: flags.Condition) -> tuple[Mask, str]:
    """The rows that a `--where` rejects, and the reason to give."""
    column = sheet.column(condition.column)
    reason = flag("where", f"{column.name}{condition.operator}{','.join(condition.values)}")
    if condition.operator in ORDERS:
        bounds = pd.to_numeric(condition.values, errors="coerce")
        if np.isnan(bounds).any():
            raise InputError(f"{reason} needs a number after {condition.operator}")
        numbers = measurements(sheet, column)
        passes = [ORDERS[condition.operator](numbers, bound) for bound in bounds]
        return ~np.logical_and.reduce(passes), f"dropped by {reason}"

    keys = flags.values(condition.values, column)
    if typos := keys - set(column.keys) - ABSENT:
        typo = next(v for v in [*flags.names(condition.values), *typos] if key(v) in typos)
        known = filter(None, column.common(np.ones_like(sheet.kept), 30))
        raise InputError(f"{reason}: {unknown('value', typo, known)}")
    matching = column.among(keys)
    return ~matching if condition.operator == "=" else matching, f"dropped by {reason}"
