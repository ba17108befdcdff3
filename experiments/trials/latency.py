"""The time taken to choose, in seconds."""

import re

import numpy as np

from abm.errors import InputError
from analysis.arrays import Floats
from experiments.trials import flags
from experiments.trials.cells import NOTHING, Column, Mask, key
from experiments.trials.numbers import parse, unreadable
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag

CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
SECONDS = {
    **dict.fromkeys(["ms", "msec"], 0.001),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
}


def never_rows(sheet: Sheet, column: Column) -> Mask:
    """The rows whose latency stands for "never"."""
    return column.among(flags.values(sheet.options.never, column))


def latencies(sheet: Sheet, column: Column, responded: Mask) -> Floats:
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


def is_no_time(value: str) -> bool:
    return value in NOTHING or value in ("never", "inf", "infinity") or value.startswith("#")


def in_seconds(sheet: Sheet, column: Column) -> Floats:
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


def check_longest(sheet: Sheet, column: Column, times: Floats, unanswered: Floats) -> None:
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
