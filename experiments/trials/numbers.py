"""Numbers as people type them: measurements, counts and times."""

import math
import re
import unicodedata
from dataclasses import replace
from itertools import islice

import numpy as np

from abm.errors import InputError
from analysis.arrays import Floats
from experiments.trials import flags, limits
from experiments.trials.cells import ABSENT, LACKING, Mask, TextColumn, key
from experiments.trials.sheet import AS_WRITTEN, MISSING, ZERO, Sheet
from experiments.trials.wording import flag, question

NUMBER = re.compile(r"([-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?) ?([^\W\d]{1,8}\.?|%|°.?)?")
GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d?\d?(\{mark}\d{{3}})+([.,]\d+)?") for mark in ".,"}
EITHER_WAY = re.compile(r"[-+]?[1-9]\d?\d?[.,]\d{3}")
OTHER_MARK = {".": ",", ",": "."}
CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
SECONDS = {
    **dict.fromkeys(["ms", "msec"], 0.001),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
}


def split_unit(value: str) -> tuple[str, str]:
    """The digits of a value and the unit after them, or two empty strings."""
    plain = unicodedata.normalize("NFKC", value).replace("−", "-")
    found = NUMBER.fullmatch(re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", plain))
    return (found[1], (found[2] or "").rstrip(".").lower()) if found else ("", "")


def to_float(digits: str, decimal: str) -> float:
    if GROUPED[OTHER_MARK[decimal]].fullmatch(digits):
        digits = digits.replace(OTHER_MARK[decimal], "")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return math.nan


def decimal_mark(sheet: Sheet, column: TextColumn, digits: list[str], whole: bool) -> str:
    """The column's decimal mark: as stated, or as its values show, or else a question."""
    if sheet.options.decimal:
        return "." if sheet.options.decimal == "point" else ","
    written = ["" if code in column.typed else text for code, text in enumerate(digits)]
    doubtful = np.array([bool(EITHER_WAY.fullmatch(text)) for text in written])
    shown = {
        OTHER_MARK[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]
        for text, in_doubt in zip(written, doubtful, strict=True)
        if not in_doubt and (marks := re.findall("[.,]", text))
    }
    if len(shown) == 1 or not sheet.any(rows := doubtful[column.codes]):
        return min(shown) if len(shown) == 1 else "."
    doubted = {written[code][-4] for code in np.flatnonzero(doubtful)}
    others = any(text and not in_doubt for text, in_doubt in zip(digits, doubtful, strict=True))
    # In the usual English file, 2,265 among counts and a column of nothing but 2.265 are plain.
    if column.separator != ";" and doubted == {"," if whole else "."} and others == whole:
        return "."
    value, place = sheet.culprit(column, rows)
    point, comma = (to_float(split_unit(value)[0], mark) for mark in ".,")
    answers = f"--decimal point if it is {point:g}", f"--decimal comma if it is {comma:g}"
    raise question(f"{place} can be read two ways", *answers)


def parse(sheet: Sheet, column: TextColumn, whole: bool = False) -> tuple[Floats, list[str]]:
    """Each distinct value as a number, NaN if it is none, and the unit written after it."""
    values, units = column.values, [""] * len(column.values)
    marked = list(
        islice((v for i, v in enumerate(values) if "." in v and i not in column.typed), 99)
    )
    try:  # the usual column, at a tenth of the cost
        numbers = np.array([math.nan if value in ("", "NA") else float(value) for value in values])
        plain = not marked or not (sheet.options.decimal or all(map(EITHER_WAY.fullmatch, marked)))
    except ValueError:
        plain = False
    if not plain:
        digits, units = map(list, zip(*map(split_unit, values), strict=True))
        mark = decimal_mark(sheet, column, digits, whole)
        numbers = np.array(
            [to_float(d, "." if i in column.typed else mark) for i, d in enumerate(digits)]
        )
    return np.where(np.isfinite(numbers), numbers, np.nan), units


def with_numbers_for_words(sheet: Sheet, column: TextColumn) -> TextColumn:
    """The column after each `--recode` that turns a word into a number, such as NA=0."""
    words = [old for old in sheet.recode if old in LACKING or not split_unit(old)[0]]
    return column.recoded({w: sheet.recode[w] for w in words if split_unit(sheet.recode[w])[0]})


def measurements(sheet: Sheet, column: TextColumn, optional: Mask | bool = False) -> Floats:
    """A column of numbers in one unit. Only the `optional` rows may have none."""
    column = with_numbers_for_words(sheet, column)
    sheet.leave_out_missing(column, spare=optional)
    distinct, units = parse(sheet, column)
    numbers: Floats = distinct[column.codes]
    sheet.ask(
        column, np.isnan(numbers) & np.logical_not(optional), "is not a number", ZERO, MISSING
    )
    if sheet.any(coded := np.isin(numbers, (-999, -9999)) & np.logical_not(optional)):
        sheet.ask(column, coded & sheet.lacking(column), "may be missing data", AS_WRITTEN, MISSING)
    if any(units) and len(used := {units[c] for c in column.codes[sheet.kept]} - {""}) > 1:
        raise InputError(
            f"column {column.name!r} mixes {' and '.join(sorted(used))}; use one unit, or "
            f"C({column.name}) for a predictor of categories"
        )
    return numbers


def counts(sheet: Sheet, column: TextColumn, optional: Mask | bool = False) -> Floats:
    """A column of whole numbers. Only the `optional` rows may have none, which gives NaN."""
    column = with_numbers_for_words(sheet, column)
    distinct, units = parse(sheet, column, whole=True)
    numbers: Floats = distinct[column.codes]
    excused = column.among(ABSENT) & optional
    sheet.leave_out_missing(column, spare=excused)
    sheet.ask(column, np.isnan(numbers) & ~excused, "is not a count", ZERO, MISSING)
    if sheet.any(wrong := (numbers % 1 > 0) | (np.array(units) == "%")[column.codes]):
        raise InputError(
            f"{sheet.culprit(column, wrong)[1]} is not a count; --counts needs numbers of choices, "
            "not means, shares or times, and --times takes the time near each stimulus"
        )
    wrong = (numbers < 0) | (numbers > limits.COUNT)
    sheet.ask(column, wrong, f"is not a count from 0 to {limits.COUNT:,}", MISSING)
    return numbers


def durations(sheet: Sheet, column: TextColumn, optional: Mask) -> Floats:
    """Seconds spent near a stimulus. Only the `optional` rows may have none."""
    column = with_numbers_for_words(sheet, column)
    sheet.leave_out_missing(column, spare=optional)
    seconds: Floats = in_seconds(sheet, column)[column.codes]
    sheet.ask(column, ~(seconds >= 0) & ~optional, "is not a time", ZERO, MISSING)
    return seconds


def seconds_or_never(sheet: Sheet, column: TextColumn) -> tuple[Floats, Mask]:
    """Each row's latency, and whether it is one of `--never`, however that time is written."""
    codes = flags.values(sheet.options.never, column)
    seconds = in_seconds(sheet, replace(column, values=column.values + codes))
    times, never = seconds[column.codes], np.zeros_like(sheet.kept)
    for code, time in zip(codes, seconds[len(column.values) :], strict=True):
        if not (rows := column.among([code]) | (times == time)).any():
            longest = column.first(np.nan_to_num(times) == np.nan_to_num(times).max())
            none = "nothing" if sheet.options.choice else "--no-response none"
            raise InputError(
                f"{flag('never', code)} matches nothing in column {column.name!r}: in its place "
                f"give {flag('never', longest)} if that, the longest, stands for never, or {none} "
                "if no value does"
            )
        never |= rows
    return times, never


def latencies(sheet: Sheet, responded: Mask) -> Floats:
    """Seconds to each choice. A choice without a time stays in the fit, with NaN."""
    column = sheet.column(str(sheet.options.latency))
    seconds, never = seconds_or_never(sheet, column)
    silent = [code for code in flags.values(sheet.options.no_response, column) if len(code) != 1]
    timed = responded & sheet.kept & ~never & ~column.among(["", *sheet.missing(column), *silent])
    untimed = ("never", "{}", "to count the choice without a time")
    drop = ("where", f"{column.name}!={{}}", "to leave the trial out")
    sheet.ask(column, timed & ~(seconds >= 0), "is not a time", untimed, drop)
    times = np.where(timed, seconds, np.nan)
    longest = times == np.nanmax(times, initial=0)
    if longest.any() and times[longest][0] > 3 * times[timed & ~longest].max(initial=0) > 0:
        nines = (
            longest & column.test(re.compile("9{3,}").fullmatch) & ~column.among(sheet.as_written)
        )
        sheet.ask(column, nines, 'may be a code for "never"', untimed, AS_WRITTEN)
    if longest.any() and times[longest][0] in seconds[sheet.kept & ~responded]:
        value, place = sheet.culprit(column, longest)
        sheet.notes.append(
            f"{place} was taken as a real time, though trials without a choice have it too; "
            f"{flag('never', value)} sets it aside."
        )
    if sheet.any(rows := responded & ~timed):
        sheet.notes.append(f"No latency in {sheet.where(rows)}; the choices there still count.")
    return times


def unit_named(name: str) -> str:
    """The last of several words in a column's name."""
    return "".join(re.findall(r"[^\W\d_]+", key(name))[1:][-1:])


def in_seconds(sheet: Sheet, column: TextColumn) -> Floats:
    """Each distinct value: a number with or without a unit, or a clock time."""
    named = [unit_named(other.name) for other in sheet.columns(sheet.options.times)]
    # In near_max and near_min, or near_h and near_s, the last word names a stimulus.
    stimulus = named and (set(named) - set(SECONDS) or key(column.name).endswith(("h", "ms")))
    if (usual := 1.0 if stimulus else SECONDS.get(unit_named(column.name), 1.0)) != 1:
        sheet.notes.append(f"Times in {unit_named(column.name)} were converted to seconds.")
    numbers, units = parse(sheet, column)
    factors = SECONDS | {"": usual} | ({"%": usual} if sheet.options.times else {})
    numbers *= [factors.get(unit, np.nan) for unit in units]
    unread = np.flatnonzero(np.isnan(numbers)).tolist()
    clocks = {code: clock for code in unread if (clock := CLOCK.fullmatch(column.values[code]))}
    doubtful = hours_or_minutes(sheet, column, clocks, usual == 3600) if clocks else set()
    for code, clock in clocks.items():
        hours, minutes, seconds = clock.groups(default="0")
        numbers[code] = 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
        if clock[1] is None and sheet.options.clock == "h:mm":
            numbers[code] *= 60
        elif clock[1] and code in doubtful and sheet.options.clock == "m:ss":
            numbers[code] /= 60
    if sheet.options.clock is None and any(clock[1] is None for clock in clocks.values()):
        sheet.notes.append("Times with one colon were read as minutes:seconds.")
    return numbers


def hours_or_minutes(
    sheet: Sheet, column: TextColumn, clocks: dict[int, re.Match[str]], in_hours: bool
) -> set[int]:
    """The clock times that are in doubt, which is a question unless `--clock` settles it.

    A spreadsheet takes a typed 10:00 for ten hours, and saves it as 10:00:00.
    """
    short = {code for code, clock in clocks.items() if clock[1] is None} & set(
        column.codes.tolist()
    )
    full = {code for code, clock in clocks.items() if clock[1]}
    with_seconds = {code for code in full if clocks[code][3] != "00"}
    with_hours = {code for code in full if int(clocks[code][1])}
    doubtful = with_hours if with_seconds else full
    from_cells = sheet.grid.header is None and not doubtful.isdisjoint(column.typed)
    if with_hours & with_seconds or not (from_cells or (short and with_hours)):
        doubtful = set()
    if in_hours or re.search(r"h:mm(?!:)", key(column.name)):
        doubtful |= short
    if sheet.options.clock is None and sheet.any(rows := np.isin(column.codes, list(doubtful))):
        value, place = sheet.culprit(column, rows)
        large, small = map(int, value.split(":")[:2])
        raise question(
            f"{place} could be hours or minutes",
            f"--clock m:ss if it is {large} min {small} s",
            f"--clock h:mm if it is {large} h {small} min",
        )
    return doubtful
