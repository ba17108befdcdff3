"""Rows that are not trials, or not wanted: empty ones, summaries, notes, and `--where`."""

import operator
import re

import numpy as np
import pandas as pd

from abm.engine.errors import InputError, unknown
from analysis.trials import flags
from analysis.trials.cells import ABSENT, Column, Mask, as_text, key
from analysis.trials.numbers import measurements
from analysis.trials.sheet import Sheet
from analysis.trials.wording import flag, row_list, shown, spans

TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|totale|sum|summe|suma|gesamt):?")
STATISTIC = re.compile(
    r"(?:(grand |overall )?(?P<centre>totals?|sum|mean|average|avg|median)"
    r"|sd|se|sem|stdev|std|n|count|min|max|percent|proportion|%)(?P<rest>[ :=(].*)?"
)
UNIT = re.compile(r"[(\[].*[)\]]|[^\W\d]{1,8}|[%°#-].?|\w+/\w+")
FOOT_ROWS = 30
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def sift(sheet: Sheet) -> None:
    """Leave out every row that is not a wanted trial, each under its reason."""
    skip_by_number(sheet)
    nothing = {"", "na"} if sheet.grid.header is not None and len(sheet.names) > 1 else {""}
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

    if all(is_unit(*pair) for pair in filled) and any(key(c) not in ABSENT for c, _ in filled):
        sheet.leave_out(sheet.rows == sheet.rows[places[0]], "units under the column names")


def leave_out_summaries(sheet: Sheet) -> None:
    """Totals wherever they stand, and the means and notes at the foot of the table."""
    o = sheet.options
    labels = flags.names(o.stimuli, sheet.names) + flags.items(o.choice) + list(flags.OWN_LAYOUT)
    naming = {place for name in labels for place in sheet.find(name)}
    splitting = flags.names(o.by, sheet.names) + flags.items(o.id)
    searched = {0, *naming, *(place for name in splitting for place in sheet.find(name))}
    if o.choice is None or o.count is not None:  # here a total would pass for a row of counts
        searched |= set(range(min(len(sheet.names), 6)))
    summaries = np.zeros_like(sheet.kept)
    for place in searched:
        totals = sheet.column_at(place).test(TOTAL.fullmatch) & sheet.kept
        if 2 * totals.sum() <= sheet.kept.sum():
            summaries |= totals
    summaries[foot(sheet, naming, summaries)] = True
    summaries |= sums_the_rest(sheet, sheet.kept & ~summaries)
    if sheet.any(summaries):
        way = flag("skip-rows", ",".join(spans(sheet.rows[summaries & sheet.kept], 20)))
        sheet.leave_out(
            summaries, f"a summary or a note, never counted (to leave it out yourself: {way})"
        )


def sums_the_rest(sheet: Sheet, rows: Mask) -> Mask:
    """The last row, if its counts are the sums of those above: a total under any name, or none."""
    named = flags.names(sheet.options.counts, sheet.names) or ["chose_a", "chose_b"]
    columns = [sheet.column_at(place) for name in named for place in sheet.find(name)]
    if len(columns) < 2 or rows.sum() < 4:
        return np.zeros_like(rows)
    values = [[float(k) if k.isdecimal() else 0.0 for k in column.keys] for column in columns]
    counts = np.array([np.take(v, c.codes[rows]) for v, c in zip(values, columns, strict=True)])
    # Small counts, and a single column, can add up by chance.
    telling = counts[:, -1].sum() >= 20 and np.count_nonzero(counts[:, -1]) > 1
    is_total = telling and np.array_equal(counts[:, :-1].sum(axis=1), counts[:, -1])
    return np.asarray((sheet.rows == sheet.rows[rows][-1]) & is_total)


def foot(sheet: Sheet, naming: set[int], totals: Mask) -> list[int]:
    """The places of the last rows, as far up as they are statistics or notes."""
    places = np.flatnonzero(sheet.kept)
    sample = [sheet.row_at(place) for place in places[: min(20, (len(places) + 1) // 2)]]
    always_filled = [i for i in range(len(sheet.names)) if all(row[i] for row in sample)]

    def alone(place: int, cell: str) -> bool:
        return int((sheet.column_at(place).among([key(cell)]) & sheet.kept).sum()) == 1

    doubtful: list[int] = []
    found: list[int] = []
    for place in places[: -FOOT_ROWS - 1 : -1][: len(places) - 1].tolist():
        row = sheet.row_at(place)
        cells = [(i, cell) for i, cell in enumerate(row) if cell]
        gaps = sum(not row[i] for i in always_filled)
        i, first = cells[0]
        prose = first.startswith(("#", "```")) or (len(cells) == 1 and gaps > 0 and is_prose(first))
        words = [(j, STATISTIC.fullmatch(key(cell))) for j, cell in cells]
        labels = [(j, word) for j, word in words if word and alone(j, row[j])]
        # A stimulus may be called "mean" and a site "SE": such a row is complete, like a trial.
        certain = any(
            (gaps > 0 and (word["centre"] or j == i) and (j not in naming or gaps > 1))
            or (word["centre"] and not word["rest"] and j == 0 and j not in naming)
            for j, word in labels
        )
        if (
            totals[place]
            or certain
            or (prose and alone(i, first) and not like_data(first, i, sample))
        ):
            found += [*doubtful, place]
            doubtful = []
        elif labels:
            doubtful.append(place)
        else:
            break
    return found


def is_prose(cell: str) -> bool:
    return " " in cell or cell.endswith(":")


def like_data(cell: str, place: int, sample: list[list[str]]) -> bool:
    """Whether a cell begins as the others in its column do, like `Female 12` or `#12`."""
    return any(row[place][:3] == cell[:3] or row[place][:1] == cell[0] == "#" for row in sample)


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
    for absent in sorted(keys - set(column.keys) - ABSENT):
        present = column.common(np.ones_like(sheet.kept), 30)
        hint = str(unknown("value", absent, filter(None, present))).rpartition("'; ")[2]
        raise InputError(f"{reason}: {column.name!r} never holds {shown(as_text(absent))}; {hint}")
    matching = column.among(keys)
    return ~matching if condition.operator == "=" else matching, f"dropped by {reason}"
