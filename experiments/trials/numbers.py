"""Numbers as people type them: measurements, counts and latencies."""

import math
import re
import unicodedata

import numpy as np

from abm.errors import InputError
from analysis.arrays import Floats
from experiments.trials import flags, limits
from experiments.trials.cells import ABSENT, NOTHING, Mask, TextColumn, key
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag

NUMBER = re.compile(r"([-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?) ?([^\W\d]{1,8}\.?|%|°.?)?")
GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d?\d?(\{mark}\d{{3}})+([.,]\d+)?") for mark in ".,"}
EITHER_WAY = re.compile(r"[-+]?[1-9]\d?\d?[.,]\d{3}")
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
    thousands = "," if decimal == "." else "."
    if GROUPED[thousands].fullmatch(digits):
        digits = digits.replace(thousands, "")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return math.nan


def decimal_mark(sheet: Sheet, column: TextColumn, digits: list[str], whole: bool) -> str:
    """The column's decimal mark: as stated, or as its values show, or else a question."""
    if sheet.options.decimal:
        return "." if sheet.options.decimal == "point" else ","
    either_way = np.array([bool(EITHER_WAY.fullmatch(value)) for value in digits])
    open_rows = either_way[column.codes]
    shown = set()
    for code in np.unique(column.codes[sheet.kept & ~open_rows]).tolist():
        if marks := re.findall("[.,]", digits[code]):
            repeated = marks.count(marks[-1]) > 1
            shown.add({".": ",", ",": "."}[marks[-1]] if repeated else marks[-1])
    if len(shown) == 1:
        return shown.pop()
    if not sheet.any(open_rows):
        return "."
    doubted = {digits[code][-4] for code in np.unique(column.codes[sheet.kept & open_rows])}
    if doubted == {"."} and sheet.grid.separator != ";":
        return "."
    if whole and len(doubted) == 1 and sheet.any(~open_rows):  # among plain counts: thousands
        return "." if doubted == {","} else ","
    _, place = sheet.culprit(column, open_rows)
    raise InputError(f"{place} can be read two ways; add --decimal point or --decimal comma")


def parse(sheet: Sheet, column: TextColumn, whole: bool = False) -> tuple[Floats, list[str]]:
    """Each distinct value as a number, NaN if it is none, and the unit written after it."""
    digits, units = list(column.values), [""] * len(column.values)
    if not whole and not sheet.options.decimal and sheet.grid.separator != ";":
        try:  # the usual column, at a tenth of the cost
            numbers = np.array([math.nan if v in ("", "NA") else float(v) for v in digits])
        except ValueError:
            pass
        else:
            return np.where(np.isfinite(numbers), numbers, np.nan), units
    for code, value in enumerate(column.values):
        digits[code], units[code] = (value, "") if value.isdecimal() else split_unit(value)
    decimal = decimal_mark(sheet, column, digits, whole)
    numbers = np.array([to_float(value, decimal) for value in digits])
    return np.where(np.isfinite(numbers), numbers, np.nan), units


def unreadable(sheet: Sheet, column: TextColumn, numbers: Floats) -> Mask:
    """The rows with a value that is neither a number nor a way to write that there is none."""
    rows = np.isnan(numbers) & sheet.kept
    return rows & ~column.among(ABSENT) if rows.any() else rows


def measurements(sheet: Sheet, column: TextColumn) -> Floats:
    """A column of numbers in one unit, NaN where there is no value."""
    sheet.leave_out_missing(column)
    distinct, units = parse(sheet, column)
    numbers: Floats = distinct[column.codes]
    if sheet.any(wrong := unreadable(sheet, column, numbers)):
        value, place = sheet.culprit(column, wrong)
        raise InputError(f"{place} is not a number; {flag('missing', value)} leaves it out")
    if any(units) and len(used := {units[c] for c in column.codes[sheet.kept]} - {""}) > 1:
        raise InputError(f"column {column.name!r} mixes {' and '.join(sorted(used))}; use one unit")
    return numbers


def counts(sheet: Sheet, column: TextColumn, optional: Mask | bool = False) -> Floats:
    """A column of whole numbers. Only the `optional` rows may have none, which gives NaN."""
    recode = flags.recodes(sheet.options)
    column = column.recoded(
        {old: new for old, new in recode.items() if new.isdecimal() and not old.isdecimal()}
    )
    distinct, units = parse(sheet, column, whole=True)
    numbers: Floats = distinct[column.codes]
    excused = column.among(ABSENT) & optional
    sheet.leave_out_missing(column, spare=excused)
    if sheet.any(wrong := np.isnan(numbers) & ~excused):
        value, place = sheet.culprit(column, wrong)
        raise InputError(
            f"{place} is not a count: add {flag('recode', value + '=0')} if it means zero, "
            f"or {flag('missing', value)} to leave it out"
        )
    shares = np.array([unit == "%" for unit in units])[column.codes]
    if sheet.any(wrong := (numbers % 1 > 0) | shares):
        raise InputError(
            f"{sheet.culprit(column, wrong)[1]} is not a count; the fit needs numbers of choices, "
            "not means, shares or times"
        )
    if sheet.any(wrong := (numbers < 0) | (numbers > limits.COUNT)):
        value, place = sheet.culprit(column, wrong)
        raise InputError(
            f"{place} is not a count from 0 to {limits.COUNT:,}; "
            f"{flag('missing', value)} leaves it out"
        )
    return numbers


def never_rows(sheet: Sheet, column: TextColumn) -> Mask:
    """The rows whose latency stands for "never"."""
    return column.among(flags.values(sheet.options.never, column))


def latencies(sheet: Sheet, column: TextColumn, responded: Mask) -> Floats:
    """Seconds to each choice. A choice without a time stays in the fit, with NaN."""
    codes = {k for k in flags.values(sheet.options.missing, column) if len(k) != 1}
    codes |= {k for k in flags.values(sheet.options.no_response, column) if len(k) != 1}
    timed = responded & sheet.kept & ~never_rows(sheet, column) & ~column.among(codes)
    seconds = in_seconds(sheet, column)
    wrong = timed & (unreadable(sheet, column, seconds) | (seconds < 0))
    if wrong.any() and (wrong := wrong & ~column.test(is_no_time)).any():
        value, place = sheet.culprit(column, wrong)
        raise InputError(f"{place} is not a time; {flag('never', value)} keeps the choice without")
    times = np.where(timed, seconds, np.nan)
    check_longest(sheet, column, times, seconds[sheet.kept & ~responded])
    if sheet.any(untimed := responded & np.isnan(times)):
        sheet.notes.append(f"No latency in {sheet.where(untimed)}; the choices there still count.")
    return times


def durations(sheet: Sheet, column: TextColumn, optional: Mask) -> Floats:
    """Seconds spent near a stimulus. Only the `optional` rows may have none."""
    column = column.recoded(flags.recodes(sheet.options))
    sheet.leave_out_missing(column, spare=optional)
    seconds = in_seconds(sheet, column)
    if sheet.any(wrong := ~(seconds >= 0) & ~optional):
        value, place = sheet.culprit(column, wrong)
        raise InputError(
            f"{place} is not a time: add {flag('recode', value + '=0')} if it means zero, "
            f"or {flag('missing', value)} to leave it out"
        )
    return seconds


def is_no_time(value: str) -> bool:
    return value in NOTHING or value in ("never", "inf", "infinity") or value.startswith("#")


def in_seconds(sheet: Sheet, column: TextColumn) -> Floats:
    """Numbers, with or without a unit, and clock times. A unit may stand in the column's name."""
    last_word = re.findall(r"[^\W\d_]+", key(column.name))[1:][-1:]
    usual = SECONDS.get(last_word[0], 1.0) if last_word else 1.0
    if usual != 1:
        sheet.notes.append(f"Latencies in {last_word[0]} were converted to seconds.")
    numbers, units = parse(sheet, column)
    numbers *= [SECONDS.get(unit, np.nan) if unit else usual for unit in units]
    two_parts = False
    for code in np.flatnonzero(np.isnan(numbers)).tolist():
        if clock := CLOCK.fullmatch(column.values[code]):
            hours, minutes, seconds = clock.groups(default="0")
            numbers[code] = 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
            two_parts |= clock[1] is None
    if two_parts:
        sheet.notes.append("Latencies with one colon were read as minutes:seconds.")
    return np.asarray(numbers[column.codes])


def check_longest(sheet: Sheet, column: TextColumn, times: Floats, unanswered: Floats) -> None:
    """Ask about a longest latency that looks like a code for "never"."""
    longest = np.nanmax(times, initial=0)
    if not longest:
        return
    value, place = sheet.culprit(column, times == longest)
    next_longest = times[times < longest].max(initial=0)
    if re.fullmatch(r"9{3,}", key(value)) and longest > 3 * next_longest > 0:
        raise InputError(f'{place} looks like a code for "never"; add {flag("never", value)}')
    if longest in unanswered:
        sheet.notes.append(
            f"{place} was taken as a real time, though trials without a choice have it too; "
            f"{flag('never', value)} sets it aside."
        )
