"""Trials summed for each group and test."""

import numpy as np
import pandas as pd

from analysis.trials.trials import Tally


def tally(table: pd.DataFrame) -> tuple[Tally, ...]:
    """The tallies of a table of trials, each pair the way round in which it first appears.

    Trials with and without a record of non-responses are tallied apart.
    """
    a, b = (table[side].cat.codes.to_numpy(int) for side in ("stimulus_a", "stimulus_b"))
    group, unknown = table["group"].cat.codes.to_numpy(int), table["no_response"].isna().to_numpy()
    names, groups = list(table["stimulus_a"].cat.categories), list(table["group"].cat.categories)
    parts = (group, np.minimum(a, b) + 1, np.maximum(a, b), unknown)
    test = pd.factorize(np.ravel_multi_index(parts, (len(groups), *[len(names) + 1] * 2, 2)))[0]
    first = np.unique(test, return_index=True)[1]
    turned = a != a[first][test]
    totals = [
        np.bincount(test, weights=counts).astype(int).tolist()
        for counts in (
            np.where(turned, table["chose_b"], table["chose_a"]),
            np.where(turned, table["chose_a"], table["chose_b"]),
            table["no_response"].fillna(0),
        )
    ]
    labels = [column[first].tolist() for column in (group, a, b, unknown)]
    return tuple(
        Tally(
            groups[g],
            (names[i],) if j < 0 else (names[i], names[j]),
            (chose_a,) if j < 0 else (chose_a, chose_b),
            None if unrecorded else silent,
        )
        for g, i, j, unrecorded, chose_a, chose_b, silent in sorted(
            zip(*labels, *totals, strict=True), key=lambda row: row[0]
        )
    )
