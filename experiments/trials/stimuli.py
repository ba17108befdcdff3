"""The stimuli that each row offers, and the rows that make up each test."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from experiments.trials import flags, limits
from experiments.trials.cells import (
    LACKING,
    NOTHING,
    Mask,
    TextColumn,
    categories,
    combinations,
    key,
)
from experiments.trials.sheet import AS_ABOVE, AS_WRITTEN, MISSING, Sheet
from experiments.trials.wording import listed


@dataclass(frozen=True)
class Outcomes:
    """What each row of a sheet records. Rows that were left out may hold anything."""

    layout: str
    names: list[str]
    offered: Integers  # rows by sides: an index into `names`, or -1 where a side is empty
    amounts: Floats  # rows by sides: choices, or seconds
    no_response: Floats  # NaN where it was not recorded
    tests: Integers | None = None  # where the layout itself pairs the cells; see `tests_of`


def sides(sheet: Sheet) -> list[TextColumn]:
    """The columns of `--stimuli`, then a nameless column for each stimulus of `--offered`."""
    names = flags.offered(sheet.options)
    offered = [TextColumn("", [name], np.zeros_like(sheet.rows), sheet.cased) for name in names]
    if "" in names or len(set(names)) < len(names):
        raise InputError(f"--offered takes different names, parted by commas, got {listed(names)}")
    found = sheet.columns(sheet.options.stimuli) + offered
    limits.check(len(found), limits.OFFERED, "stimuli in a trial")
    return found


def read_stimuli(
    sheet: Sheet, columns: list[TextColumn], recode: dict[str, str]
) -> tuple[list[str], Integers]:
    """The names of the stimuli, and which is on each side of each row. A side may be empty."""
    written = [column for column in columns if column.name]  # the user named the others
    if not any(value[:1].isdigit() for column in written for value in column.values):
        # Among named stimuli, NA=0 is meant for a count or a trait, and makes no stimulus called 0.
        recode = {old: new for old, new in recode.items() if new != "0" or key(old) not in LACKING}
    columns = [column.recoded(recode) if column.name else column for column in columns]
    doubtful = (LACKING | NOTHING if len(columns) > 1 else LACKING) - {"", "unknown"}  # a stranger
    for side, column in enumerate(columns[: len(written)]):
        sheet.leave_out_missing(column, spare=column.among([""]) & (side > 0))
        answers = ("recode", "{}=", "if nothing was offered there"), AS_WRITTEN, MISSING
        sheet.ask(column, sheet.lacking(column, doubtful), "may not be a stimulus", *answers)
    sheet.check_case(written, sheet.kept, flags.offered(sheet.options))
    named = categories(columns, sheet.kept)
    most = limits.MEASURED_STIMULI if flags.items(sheet.options.traits) else limits.STIMULI
    limits.check(len(named[0].categories), most, "stimuli")
    offered = np.column_stack([side.codes for side in named]).astype(np.int64)
    sheet.ask(columns[0], offered.max(axis=1) < 0, AS_ABOVE, MISSING)
    return list(named[0].categories), offered


def trial_numbers(sheet: Sheet) -> Integers:
    """A number for each row's trial. Labels may start afresh in each group and animal."""
    o = sheet.options
    if not (columns := sheet.columns(o.trial)):
        return np.arange(len(sheet.rows))
    for column in columns:
        sheet.labels(column)
    # Rows already left out are numbered too, or the rest of their trial would pass for a whole.
    columns += sheet.columns(o.by) + sheet.columns(o.id)
    numbers = combinations(*(column.alike() for column in columns))
    sizes = np.bincount(numbers, weights=sheet.kept)
    if sizes.max() > limits.OFFERED:
        raise InputError(
            f"{sheet.where(numbers == sizes.argmax())} are one trial, of more than the limit of "
            f"{limits.OFFERED} stimuli; give --trial every column that tells trials apart"
        )
    return numbers


def gathered(values: NDArray[Any], tests: Integers, empty: float) -> NDArray[Any]:
    """Values that are given by row and side, by test and place."""
    return np.where(tests >= 0, values.ravel()[tests], empty)


def tests_of(sheet: Sheet, outcomes: Outcomes, side: pd.Categorical | None) -> Integers:
    """Tests by places: where each stimulus is among the rows and sides, flattened, or else -1.

    A test's stimuli follow their `side`, or else the file. A test that says nothing is left out.
    """
    width = outcomes.offered.shape[1]
    if outcomes.tests is not None:
        return np.asarray(outcomes.tests[sheet.kept[outcomes.tests // width].all(axis=1)])
    trial = trial_numbers(sheet)
    if sheet.options.trial:
        if width > 1:
            raise InputError("with --trial, --stimuli names one column")
        sheet.leave_out(np.isin(trial, trial[~sheet.kept]), "another row of its trial is left out")
    sheet.check_not_empty()
    cells = np.flatnonzero((outcomes.offered >= 0) & sheet.kept[:, None])
    test = trial[cells // width]
    in_order = np.lexsort([test] if side is None else [side.codes[cells], test])
    sizes = np.bincount(test)
    sizes = sizes[sizes > 0]
    tests = np.full((len(sizes), max(sizes.max(), 2)), -1)
    tests[np.arange(tests.shape[1]) < sizes[:, None]] = cells[in_order]

    for faulty, reason in faults(sheet, outcomes, tests, sizes):
        if faulty.any():
            sheet.leave_out(np.isin(trial, trial[tests[faulty, 0] // width]), reason)
    sheet.check_not_empty()
    whole = sheet.kept[tests[:, 0] // width]
    return tests[whole, : max(sizes[whole].max(), 2)]


def faults(
    sheet: Sheet, outcomes: Outcomes, tests: Integers, sizes: Integers
) -> Iterator[tuple[Mask, str]]:
    """The tests that show no preference, and why."""
    offered = np.sort(gathered(outcomes.offered, tests, -1), axis=1)
    twice = np.any((offered[:, 1:] == offered[:, :-1]) & (offered[:, 1:] >= 0), axis=1)
    total = gathered(outcomes.amounts, tests, 0).sum(axis=1)
    silent = outcomes.no_response[tests[:, 0] // outcomes.offered.shape[1]]
    yield twice, "the same stimulus is offered twice"
    if sheet.options.times:
        yield sizes == 1, "a share of time needs two stimuli"
        yield total == 0, "no time near any stimulus, and so no share"
    elif sheet.options.trial:
        yield total > 1, "its trial has several choices"
    else:
        yield (total == 0) & ~(silent > 0), "a count of zero"
        lone = "a one-choice test says nothing without its non-responses (--no-response or --total)"
        yield (sizes == 1) & np.isnan(silent), lone


def read_side(sheet: Sheet, outcomes: Outcomes) -> pd.Categorical | None:
    """`--side`: where each stimulus stood, by row and side, flattened."""
    if sheet.options.side is None:
        return None
    side = sheet.labels(sheet.column(sheet.options.side))
    side, width = side.reorder_categories(sorted(side.categories)), outcomes.offered.shape[1]
    if not sheet.options.trial and not width == len(side.categories) == 2:
        found = listed(list(side.categories))
        raise InputError(f"--side needs two stimuli, and two sides for the first; got {found}")
    both = np.column_stack([side.codes, np.where(side.codes < 0, -1, side.codes == 0)])
    return pd.Categorical.from_codes(both[:, :width].ravel(), side.categories)


def side_names(
    sheet: Sheet, outcomes: Outcomes, tests: Integers, side: pd.Categorical | None
) -> tuple[str, ...] | None:
    """The names of the places a, b and so on, if the file shows where each stimulus stood."""
    width, size = outcomes.offered.shape[1], tests.shape[1]
    several = tests[tests[:, 1] >= 0]
    stood = several % width if side is None else side.codes[several]
    in_place = len(several) and ((stood == np.arange(size)) | (several < 0)).all()
    if side is not None and not in_place:
        raise InputError("--side needs the stimuli of each trial on different sides, with no gap")
    columns = sheet.columns(sheet.options.stimuli)
    if side is not None:
        return tuple(side.categories[:size])
    winners = not set(columns).isdisjoint(sheet.columns(sheet.options.choice))
    shown = in_place and len(columns) == width > 1 and not winners
    return tuple(column.name for column in columns[:size]) if shown else None
