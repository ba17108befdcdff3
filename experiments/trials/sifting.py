"""Leave out the rows that are not trials, or that the flags exclude."""

import operator
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from experiments.trials import flags
from experiments.trials.cells import ABSENT, Mask, TextColumn, case_variants, key
from experiments.trials.numbers import measurements
from experiments.trials.sheet import AS_WRITTEN, MISSING, Sheet
from experiments.trials.summaries import leave_out_summaries
from experiments.trials.wording import flag, listed

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
KINDS_OF_ROW = ("summaries", "hidden", "formulas", "overlong")


def sift(sheet: Sheet) -> None:
    """Leave out every row that is not a wanted trial, and ask about those that are in doubt."""
    skip, keep = rows_given(sheet, "skip"), rows_given(sheet, "keep")
    words = set(flags.names(sheet.options.skip_rows)) & set(flags.names(sheet.options.keep_rows))
    if sheet.any(both := skip & keep) or words:
        both_name = sheet.where(both) if both.any() else min(words)
        raise InputError(f"--skip-rows and --keep-rows both name {both_name}")
    sheet.leave_out(skip, "named by --skip-rows")
    leave_out_blanks(sheet, keep)
    summaries = leave_out_summaries(sheet, keep)
    conditions = flags.conditions(sheet.options)
    # Conditions that may raise a question come last, when the fewest rows are left.
    for name, sign in sorted(conditions, key=lambda c: (not sheet.find(c[0]), c[1] in COMPARISONS)):
        apply_condition(sheet, sheet.column(name), sign, conditions[name, sign])
    first = listed(list(map(", ".join, sheet.rows_at(np.flatnonzero(summaries & sheet.kept)[:1]))))
    sheet.ask_about_rows("summaries", summaries, f"{{}} may be a summary or a trial ({first})")
    hidden = sheet.numbered(sheet.grid.hidden) & ~keep
    sheet.ask_about_rows("hidden", hidden, f"{sheet.source} hides {{}}")
    check_overlong(sheet, ~keep)
    sheet.check_not_empty()


def rows_given(sheet: Sheet, verb: str) -> Mask:
    """The rows that --skip-rows or --keep-rows gives by number."""
    rows = np.zeros_like(sheet.kept)
    for item in flags.names(getattr(sheet.options, f"{verb}_rows")):
        run = re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", item)
        if run and (first := int(run[1])) <= (last := int(run[2] or run[1])):
            if first > (end := len(sheet.grid.cells)):
                raise InputError(f"--{verb}-rows {first} is past the last row, {end}")
            rows |= (sheet.rows >= first) & (sheet.rows <= last)
        elif item not in KINDS_OF_ROW:
            takes = f"row numbers such as 26,30-32, or {', '.join(KINDS_OF_ROW)}"
            raise InputError(f"--{verb}-rows takes {takes}; got {item!r}")
    return rows


def leave_out_blanks(sheet: Sheet, keep: Mask) -> None:
    """Leave out the rows that are empty, or repeat the column names."""
    several = len(sheet.names) > 1
    nothing = ["", "na"] if sheet.grid.header is not None and several else [""]
    formulas = sheet.numbered([row for rows in sheet.grid.uncalculated.values() for row in rows])
    # In a file of one column, an empty row is also how an empty choice looks.
    if several or "" not in flags.items(sheet.options.no_response):
        sheet.leave_out(rows_like(sheet, [nothing] * len(sheet.names)) & ~keep & ~formulas, "empty")
    if not sheet.kept.any():
        raise InputError(f"{sheet.source} has no rows of data")
    if several and sheet.grid.header is None and not "".join(sheet.header).isdecimal():
        repeats = rows_like(sheet, [[name] for name in sheet.header])
        sheet.leave_out(repeats & ~keep, "the column names again")


def rows_like(sheet: Sheet, pattern: list[list[str]]) -> Mask:
    """The rows whose every cell has a value in the pattern. Few are left after the first column."""
    rows = sheet.column_at(0).among(pattern[0])
    for place, values in enumerate(pattern[1:], start=1):
        if rows.any():
            rows[rows] = TextColumn.of("", sheet.cells.iloc[:, place][rows]).among(values)
    return rows


def check_overlong(sheet: Sheet, rows: Mask) -> None:
    """Ask about a row with more fields than the header: its values may be in the wrong columns."""
    problem = (
        f"there are more fields than column names in {{}} of {sheet.source}; quote any value that "
        f"holds {sheet.grid.separator!r}, or else"
    )
    for place in range(sheet.named_width, len(sheet.names)):
        sheet.ask_about_rows("overlong", rows & ~sheet.column_at(place).among([""]), problem)


def apply_condition(sheet: Sheet, column: TextColumn, sign: str, given: list[str]) -> None:
    """Leave out the rows that one `--where` rejects. Several values of `=` are alternatives."""
    condition = flag("where", f"{column.name}{sign}{','.join(given)}")
    if sign in COMPARISONS:
        bounds = pd.to_numeric(given, errors="coerce")
        if np.isnan(bounds).any():
            raise InputError(f"{condition} needs a number after {sign}")
        numbers = measurements(sheet, column)
        passes = np.logical_and.reduce([COMPARISONS[sign](numbers, bound) for bound in bounds])
    else:
        passes = rows_with(sheet, column, flags.values(given, column), condition) == (sign == "=")
    sheet.leave_out(~passes, f"dropped by {condition}")
    o = sheet.options
    has_own_rules = sheet.find(o.choice, o.stimuli, o.by, flags.OWN_LAYOUT)
    if sign == "!=" and set(has_own_rules).isdisjoint(sheet.find(column.name)):
        sheet.leave_out_missing(column, spare=(empty := column.among([""])))
        rows = sheet.lacking(column) & ~empty
        sheet.ask(column, rows, f"may or may not meet {condition}", AS_WRITTEN, MISSING)


def rows_with(sheet: Sheet, column: TextColumn, values: list[str], condition: str) -> Mask:
    """The rows that have one of the values. One that never occurs is refused."""
    variants = case_variants(column.found(column.among(values)))
    for value in values:
        # A short code such as aa is taken to the letter. A word's other spellings may be slips.
        if not sheet.options.case and len(value) <= 2 and value in variants.get(key(value), []):
            column = replace(column, cased=column.cased | {key(value)})
            spellings = listed(variants[key(value)])
            sheet.notes.append(f"{condition} tells {spellings} apart; --case ignore joins them.")
        if column.key(value) not in column.keys and key(value) not in ABSENT:
            known = list(filter(None, dict.fromkeys(column.values)))
            raise InputError(f"{condition}: {unknown('value', value, known[:30])}")
    rows = column.among(values)
    sheet.check_case([column], rows & sheet.kept, column.cased)
    return rows
