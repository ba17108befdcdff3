"""From rows of trials to counts for each distinct test."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.arrays import Floats, Integers
from analysis.estimation.counts import ABSENT, Counts, places
from experiments.trials.tallies import numbered_alike


@dataclass(frozen=True)
class Pooled:
    """Rows summed by test, remembering which row went where."""

    tests: Counts
    rows: Counts  # each row, with its stimuli in the order of its test
    test: Integers  # each row's test
    first: Integers  # each test's first row


def row_counts(table: pd.DataFrame) -> Counts:
    """The rows of a table of trials as counts, with the stimuli that occur in them."""
    letters = places(table)
    codes = np.column_stack([table[f"stimulus_{p}"].cat.codes.to_numpy(int) for p in letters])
    used = np.flatnonzero(np.bincount(codes[codes >= 0]))
    return Counts(
        tuple(map(str, table["stimulus_a"].cat.categories[used])),
        np.where(codes >= 0, np.searchsorted(used, codes), ABSENT),
        np.column_stack([table[f"chose_{p}"].to_numpy(float) for p in letters]),
        table["no_response"].to_numpy(float),
    )


def pool(rows: Counts, *alike: Floats | Integers) -> Pooled:
    """Sum the rows that offer the same stimuli, in any order, and agree in each of `alike`."""
    order = np.argsort(rows.offered, axis=1, kind="stable")
    offered = np.take_along_axis(rows.offered, order, axis=1)
    test = numbered_alike(*offered.T, rows.recorded, *alike)
    first = np.unique(test, return_index=True)[1]
    # Each test keeps the order of its first row.
    arranged = np.take_along_axis(order, np.argsort(order[first], axis=1)[test], axis=1)
    chosen = np.take_along_axis(rows.chosen, arranged, axis=1)
    tests = Counts(
        rows.stimuli,
        rows.offered[first],
        np.column_stack([np.bincount(test, column) for column in chosen.T]),
        np.bincount(test, rows.no_response).astype(float),
    )
    return Pooled(tests, replace(rows, offered=tests.offered[test], chosen=chosen), test, first)
