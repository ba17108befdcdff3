"""The stimuli of each trial and their traits, whether a trial has one row or several."""

from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.traits import Trait
from experiments.trials import flags, limits
from experiments.trials.cells import ABSENT, NOTHING, Mask, TextColumn, categories, key
from experiments.trials.numbers import measurements
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag, listed

ALONE = "a share of time needs two stimuli"
NO_TIME = "no time near any stimulus, and so no share"
TAKEN = ("group", "individual", "latency", "row", *flags.OWN_LAYOUT)


@dataclass(frozen=True)
class Choices:
    """The outcome of each row of a sheet. Rows that were left out may hold anything."""

    layout: str
    names: list[str]
    offered: Integers  # rows by sides: an index into `names`, or -1 where a side is empty
    chosen: Floats  # rows by sides
    no_response: Floats  # NaN where it was not recorded

    def of_rows(self, rows: Mask) -> "Choices":
        """The outcomes of these rows, with no choices of an empty side."""
        chosen = np.nan_to_num(self.chosen[rows])
        return replace(
            self, offered=self.offered[rows], chosen=chosen, no_response=self.no_response[rows]
        )


def constant(sheet: Sheet, name: str) -> TextColumn:
    """A stimulus that every row offers."""
    return TextColumn(name, [name], np.zeros(len(sheet.rows), dtype=np.int64))


def sides(sheet: Sheet) -> list[TextColumn]:
    """The stimuli as the flags give them: those of `--stimuli`, then those of `--offered`."""
    offered = sheet.options.offered
    names = flags.names(offered) if isinstance(offered, str) else flags.items(offered)
    if len(names) == 1:
        names = flags.names(names)
    if "" in names or len({key(name) for name in names}) < len(names):
        raise InputError(f"--offered takes different names, parted by commas, got {listed(names)}")
    found = sheet.columns(sheet.options.stimuli) + [constant(sheet, name) for name in names]
    limits.check(len(found), limits.OFFERED, "stimuli in a trial")
    return found


def side_names(sheet: Sheet) -> tuple[str, ...] | None:
    """The columns of `--stimuli`, where each is a place in which a stimulus stood."""
    columns = sheet.columns(sheet.options.stimuli)
    winners = any(c is chosen for c in columns for chosen in sheet.columns(sheet.options.choice))
    if len(columns) < 2 or winners or sheet.options.offered is not None:
        return None
    return tuple(column.name for column in columns)


def read_stimuli(
    sheet: Sheet, columns: list[TextColumn], recode: dict[str, str]
) -> tuple[list[str], Integers]:
    """The names of the stimuli, and which is on each side of each row. A side may be empty."""
    columns = list(columns)
    for side, column in enumerate(columns):
        if column.name not in sheet.names or column is not sheet.column(column.name):
            continue  # named by the user, and so not in doubt
        columns[side] = column = column.recoded(recode)
        sheet.leave_out_missing(column, spare=column.among([""]) & (side > 0))
        doubtful = (ABSENT | NOTHING if len(columns) > 1 else ABSENT) - {"", "nc", "nr"}
        if sheet.any(rows := column.among(doubtful)):
            value, place = sheet.culprit(column, rows)
            raise InputError(
                f"{place} may not be a stimulus: add {flag('missing', value)} to leave it out, "
                f"{flag('recode', value + '=')} if nothing was offered there, "
                f"or {flag('recode', value + '=NAME')} to name it"
            )
    named = categories(columns, sheet.kept)
    most = limits.MEASURED_STIMULI if flags.items(sheet.options.traits) else limits.STIMULI
    limits.check(len(named[0].categories), most, "stimuli")
    offered = np.column_stack([side.codes for side in named]).astype(np.int64)
    sheet.leave_out_unnamed(columns[0], offered.max(axis=1) < 0, "no stimulus is named")
    # A stimulus against itself, as in a control for side bias, shows no preference.
    ordered = np.sort(offered, axis=1)
    twice = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)
    sheet.leave_out(twice.any(axis=1), "the same stimulus is offered twice")
    return list(named[0].categories), offered


def packed(offered: Integers, values: NDArray[Any]) -> NDArray[Any]:
    """Each row's values, with those of its empty sides moved to the end."""
    empty = offered < 0
    if not (empty[:, :-1] & ~empty[:, 1:]).any():
        return values
    return np.take_along_axis(values, np.argsort(empty, axis=1, kind="stable"), axis=1)


def trial_numbers(sheet: Sheet) -> Integers:
    """A number for each row's trial. Labels may start afresh in each group and animal."""
    o = sheet.options
    columns = sheet.columns(o.trial)
    unlabelled = np.logical_or.reduce([column.among([""]) for column in columns])
    sheet.leave_out(unlabelled, "no trial is named")
    # Rows already left out are numbered too, or the rest of their trial would pass for a whole.
    columns += sheet.columns(o.by) + sheet.columns(o.id)
    labels = pd.DataFrame({i: categories([c], ~unlabelled)[0].codes for i, c in enumerate(columns)})
    numbers: Integers = labels.groupby(list(labels)).ngroup().to_numpy()
    sizes = np.bincount(numbers, weights=sheet.kept)
    if sizes.max() > limits.OFFERED:
        raise InputError(
            f"{sheet.where(numbers == sizes.argmax())} are one trial, of more than the limit of "
            f"{limits.OFFERED} stimuli; give --trial every column that tells trials apart"
        )
    return numbers


def rows_of_trials(sheet: Sheet, single: Choices, trials: Integers) -> Integers:
    """For each whole trial, the places of its rows, then -1. `single` takes each row as a test."""
    if single.offered.shape[1] > 1:
        raise InputError("with --trial, --stimuli names one column")

    def in_trial(rows: Mask) -> Integers:
        return np.bincount(trials, weights=rows).astype(np.int64)[trials]

    repeats = pd.DataFrame({"trial": trials, "stimulus": single.offered[:, 0]}).duplicated()
    sheet.leave_out(in_trial(~sheet.kept) > 0, "another row of its trial is left out")
    sheet.leave_out(in_trial(repeats.to_numpy()) > 0, "the same stimulus is offered twice")
    if sheet.options.times is None:
        sheet.leave_out(in_trial(single.chosen[:, 0] > 0) > 1, "its trial has several choices")
    else:
        sheet.leave_out(in_trial(sheet.kept) == 1, ALONE)
        sheet.leave_out(in_trial(single.chosen[:, 0] > 0) == 0, NO_TIME)
    sheet.check_not_empty()
    places = np.flatnonzero(sheet.kept)
    trial = pd.factorize(trials[places])[0]
    side = pd.Series(trial).groupby(trial).cumcount().to_numpy()
    members = np.full((trial.max() + 1, side.max() + 1), -1)
    members[trial, side] = places
    return members


def gathered(values: NDArray[Any], members: Integers, empty: float) -> NDArray[Any]:
    """The values of each trial's rows, side by side."""
    return np.where(members >= 0, values[members], empty)


def joined(single: Choices, members: Integers) -> Choices:
    """One test for each trial."""
    offered = gathered(single.offered[:, 0], members, -1)
    chosen = gathered(single.chosen[:, 0], members, 0)
    silent = 1 - chosen.sum(axis=1)
    # Here --no-response names the value for "not chosen", so only the rows can show a record.
    no_response = np.where(silent.any(), silent, np.nan)
    layout = "one row for each stimulus of a trial"
    return Choices(layout, single.names, offered, chosen, no_response)


def read_traits(sheet: Sheet, offered: Integers) -> dict[Trait, Floats]:
    """Each trait's values, rows by measured sides. A row that lacks one is left out."""
    found: dict[Trait, Floats] = {}
    seen: list[str] = []
    for name in flags.names(sheet.options.traits, sheet.names):
        parts = [name] if sheet.find(name) else name.split(":")
        columns = [sheet.column(part) for part in parts]
        labels = [f"{c.name} (trait)" if c.name in TAKEN else c.name for c in columns]
        seen += labels
        if len(set(seen)) < len(seen):
            raise InputError(f"--traits names a column twice, in {name!r}")
        if len(columns) > offered.shape[1]:
            raise InputError(
                f"--traits {name} is for {len(columns)} stimuli, "
                f"and each row names {offered.shape[1]}"
            )
        trait = Trait(":".join(column.name for column in columns), tuple(labels))
        values = np.column_stack([measurements(sheet, column) for column in columns])
        sides = offered[:, : len(columns)]
        absent = (np.isnan(values) & (sides >= 0)).any(axis=1) | (sides < 0).all(axis=1)
        sheet.leave_out(np.asarray(absent), f"no value for the trait {trait.name!r}")
        unmeasured = np.full((len(values), offered.shape[1] - len(columns)), np.nan)
        by_side = np.where(offered >= 0, np.hstack([values, unmeasured]), np.nan)
        found[trait] = packed(offered, by_side)[:, : len(columns)]
    return found


def paired(trait: Trait, values: Floats, members: Integers) -> tuple[Trait, Floats]:
    """A trait that each row of a trial gives for its own stimulus, as one of all its stimuli."""
    (first,) = trait.columns
    others = (f"{first} ({letter})" for letter in ascii_lowercase[1 : members.shape[1]])
    return Trait(trait.name, (first, *others)), gathered(values[:, 0], members, np.nan)
