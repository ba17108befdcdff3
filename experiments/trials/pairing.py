"""`--trial`: tables in which each stimulus of a trial has a row of its own."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm.errors import InputError
from analysis.arrays import Integers
from experiments.trials import limits
from experiments.trials.cells import Mask, categories
from experiments.trials.sheet import Sheet
from experiments.trials.stimuli import Choices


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
    sheet.leave_out(in_trial(single.chosen[:, 0] > 0) > 1, "its trial has several choices")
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
