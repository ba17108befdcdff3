"""Leave out the rows that are not trials, or that the flags exclude."""

import operator
import re

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from experiments.trials import flags, limits
from experiments.trials.cells import ABSENT, Mask, TextColumn, key
from experiments.trials.numbers import measurements
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag, row_list, spans

UNIT = re.compile(r"[(\[].*[)\]]|[^\W\d]{1,8}|[%°#-].?|\w+/\w+")
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|totale|sum|summe|suma|gesamt):?")
STATISTIC = re.compile(
    r"(?:(grand |overall )?(?P<centre>totals?|sum|mean|average|avg|median)"
    r"|sd|se|sem|stdev|std|n|count|min|max|percent|proportion|%)(?P<rest>[ :=(].*)?"
)
FOOT_ROWS = 30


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
            rows[rows] = TextColumn.of("", sheet.cells.iloc[:, place][rows]).among(keys)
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
    if condition.operator in COMPARISONS:
        bounds = pd.to_numeric(condition.values, errors="coerce")
        if np.isnan(bounds).any():
            raise InputError(f"{reason} needs a number after {condition.operator}")
        numbers = measurements(sheet, column)
        passes = [COMPARISONS[condition.operator](numbers, bound) for bound in bounds]
        return ~np.logical_and.reduce(passes), f"dropped by {reason}"

    keys = flags.values(condition.values, column)
    if typos := keys - set(column.keys) - ABSENT:
        typo = next(v for v in [*flags.names(condition.values), *typos] if key(v) in typos)
        known = filter(None, column.common(np.ones_like(sheet.kept), 30))
        raise InputError(f"{reason}: {unknown('value', typo, known)}")
    matching = column.among(keys)
    return ~matching if condition.operator == "=" else matching, f"dropped by {reason}"


def leave_out_summaries(sheet: Sheet) -> None:
    """Totals wherever they stand, and the statistics and notes at the foot of the table."""
    o = sheet.options
    naming = places_of(sheet, o.stimuli, o.choice, flags.OWN_LAYOUT[:2])
    searched = {0} | naming | places_of(sheet, o.by, o.id)
    if o.choice is None or o.count is not None:  # here a total would pass for a row of counts
        searched |= set(range(min(len(sheet.names), 6)))
    summaries = np.zeros_like(sheet.kept)
    for place in searched:
        summaries |= labelled_total(sheet, place)
    summaries[foot(sheet, naming, summaries)] = True
    summaries |= sums_the_rest(sheet, sheet.kept & ~summaries)
    way = flag("skip-rows", ",".join(spans(sheet.rows[summaries], 20)))
    sheet.leave_out(
        summaries, f"a summary or a note, never counted (to leave it out yourself: {way})"
    )


def places_of(sheet: Sheet, *given: object) -> set[int]:
    """Where the columns are that these flags name."""
    names = [name for field in given for name in flags.names(field, sheet.names)]
    return {place for name in names for place in sheet.find(name)}


def labelled_total(sheet: Sheet, place: int) -> Mask:
    """The rows that this column calls totals, unless that is the name of a treatment."""
    o, column = sheet.options, sheet.column_at(place)
    rows = column.test(TOTAL.fullmatch) & sheet.kept
    if not rows.any():
        return rows
    rows &= ~column.among([*flags.recodes(o), *map(key, flags.names(o.offered))])
    if rows.sum() > 1 and o.choice is not None and o.count is None:
        choice = sheet.column(o.choice)
        usual = {key(value) for value in choice.common(sheet.kept & ~rows, limits.STIMULI)}
        if 2 * (choice.among(usual - {""}) & rows).sum() > rows.sum():
            return np.zeros_like(rows)
    return rows if 2 * rows.sum() <= sheet.kept.sum() else np.zeros_like(rows)


def sums_the_rest(sheet: Sheet, rows: Mask) -> Mask:
    """The last row, if its counts are the sums of those above: a total under any name, or none."""
    places = places_of(sheet, sheet.options.counts, sheet.options.times) or places_of(
        sheet, "chose_a,chose_b"
    )
    if len(places) < 2 or rows.sum() < 4:
        return np.zeros_like(rows)
    columns = [sheet.column_at(place) for place in places]
    values = [[float(k) if k.isdecimal() else 0.0 for k in column.keys] for column in columns]
    counts = np.array([np.take(v, c.codes[rows]) for v, c in zip(values, columns, strict=True)])
    # Small counts, and a single column, can add up by chance.
    telling = counts[:, -1].sum() >= 20 and np.count_nonzero(counts[:, -1]) > 1
    is_total = telling and np.array_equal(counts[:, :-1].sum(axis=1), counts[:, -1])
    return np.asarray((sheet.rows == sheet.rows[rows][-1]) & is_total)


def foot(sheet: Sheet, naming: set[int], totals: Mask) -> list[int]:
    """The places of the last rows, as far up as they are statistics or notes."""
    places = np.flatnonzero(sheet.kept).tolist()
    trials = sheet.rows_at(places[: min(20, (len(places) + 1) // 2)])
    always_filled = [i for i in range(len(sheet.names)) if all(row[i] for row in trials)]
    found: list[int] = []
    doubtful: list[int] = []  # such as SD, which is a statistic if a mean stands above it
    for place in reversed(places[1:][-FOOT_ROWS:]):
        row = sheet.row_at(place)
        gaps = sum(not row[i] for i in always_filled) / max(len(always_filled), 1)
        labels = {
            i: word
            for i, cell in enumerate(row)
            if (word := STATISTIC.fullmatch(key(cell))) and occurs_once(sheet, i, cell)
        }
        if (
            totals[place]
            or any(is_statistic(word, row[:i], i in naming, gaps) for i, word in labels.items())
            or (gaps and is_note(sheet, row, trials))
        ):
            found += [*doubtful, place]
            doubtful = []
        elif labels:
            doubtful.append(place)
        else:
            break
    return found


def occurs_once(sheet: Sheet, place: int, cell: str) -> bool:
    return int((sheet.column_at(place).among([key(cell)]) & sheet.kept).sum()) == 1


def is_statistic(word: re.Match[str], before: list[str], names_stimulus: bool, gaps: float) -> bool:
    """Whether a word labels its row. `gaps` is the share of a trial's cells that the row lacks.

    A stimulus may be called "mean", a site "SE" and an answer "N", but their rows are complete.
    """
    bare_centre = bool(word["centre"]) and not word["rest"]
    if names_stimulus:
        return bool(word["centre"]) and gaps >= 0.5
    if not gaps:
        return bare_centre and not before
    return bare_centre or not any(before)


def is_note(sheet: Sheet, row: list[str], trials: list[list[str]]) -> bool:
    """Whether a row is a comment or a lone phrase, and not just `Female 12` with nothing after."""
    (place, cell), *others = [(i, cell) for i, cell in enumerate(row) if cell]
    start = 1 if cell.startswith("#") else 3
    if any(trial[place][:start] == cell[:start] for trial in trials):
        return False
    phrase = not others and (" " in cell or cell.endswith(":")) and occurs_once(sheet, place, cell)
    return phrase or cell.startswith(("#", "```"))
