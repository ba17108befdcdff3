"""`--trial`: tables in which each stimulus of a trial has a row of its own."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.engine.errors import InputError
from analysis.trials.cells import Integers, categories
from analysis.trials.sheet import Sheet
from analysis.trials.trials import Trait


def trial_numbers(sheet: Sheet) -> Integers:
    """A number for each row's trial. Labels may start afresh in each group and each animal."""
    o = sheet.options
    columns = sheet.columns(o.trial)
    for column in columns:
        sheet.leave_out(column.among([""]), f"no value in {column.name!r}")
    columns += sheet.columns(o.by) + sheet.columns(o.id)
    labels = pd.DataFrame({i: categories([c], sheet.kept)[0].codes for i, c in enumerate(columns)})
    numbers: Integers = labels.groupby(list(labels)).ngroup().to_numpy()
    sizes = np.bincount(numbers, weights=sheet.kept)[numbers]
    if sheet.any(sizes > 2):
        crowded = numbers == numbers[((sizes > 2) & sheet.kept).argmax()]
        raise InputError(
            f"the fit takes trials of one or two stimuli, and {sheet.where(crowded)} are one "
            "trial; if they are not, give --trial every column that tells trials apart"
        )
    # A trial of one row is a one-choice test, unlike a trial that is about to lose a row.
    return np.where(sizes == 2, numbers, -1)


def pair_rows(
    sheet: Sheet, table: pd.DataFrame, trials: Integers, traits: list[Trait]
) -> tuple[pd.DataFrame, list[Trait]]:
    """Join the two rows of each trial. `table` holds every row, read as a one-choice test."""
    if table["stimulus_b"].notna().any() or any(trait.of_b for trait in traits):
        raise InputError("with --trial, --stimuli and each of --traits name one column")

    def in_trial(values: ArrayLike) -> np.ndarray:
        totals = np.bincount(trials + 1, weights=np.where(sheet.kept, values, 0))
        return np.where(trials >= 0, totals[trials + 1], np.nan)

    sheet.leave_out(in_trial(1) == 1, "the other row of its trial is left out")
    sheet.leave_out(in_trial(table["chose_a"]) == 2, "both stimuli of its trial were chosen")
    rows = np.flatnonzero(sheet.kept & (trials >= 0))
    first, second = rows[np.argsort(trials[rows], kind="stable")].reshape(-1, 2).T
    partner = np.full(len(table), -1)
    partner[first], partner[second] = second, first
    other = table.reindex(partner).reset_index(drop=True)
    same = table["stimulus_a"].cat.codes == other["stimulus_a"].cat.codes
    sheet.leave_out(same.to_numpy(), "the same stimulus is on both sides")

    table = table.assign(stimulus_b=other["stimulus_a"], chose_b=other["chose_a"].fillna(0))
    table["no_response"] = 1 - table["chose_a"] - table["chose_b"]
    if "latency" in table:
        table["latency"] = table["latency"].fillna(other["latency"])
    paired = [Trait(trait.name, trait.of_a, f"{trait.of_a} (b)") for trait in traits]
    for trait in paired:
        table[trait.of_b] = other[trait.of_a]
    if paired:
        sheet.leave_out(partner < 0, "no second stimulus to compare its traits with")
    table["repeat"] = np.isin(np.arange(len(table)), second)
    return table, paired
