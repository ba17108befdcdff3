"""Trials summed for each group and test."""

from string import ascii_lowercase

import numpy as np
import pandas as pd

from analysis.trials.trials import Tally


def tally(table: pd.DataFrame) -> tuple[Tally, ...]:
    """The tallies of a table of trials, each test in the order in which its stimuli first appear.

    Trials with and without a record of non-responses are tallied apart.
    """
    letters = [letter for letter in ascii_lowercase if f"stimulus_{letter}" in table]
    offered = np.column_stack([table[f"stimulus_{letter}"].cat.codes for letter in letters])
    chosen = table[[f"chose_{letter}" for letter in letters]].to_numpy()
    group, unknown = table["group"].cat.codes.to_numpy(), table["no_response"].isna().to_numpy()
    order = np.argsort(offered, axis=1, kind="stable")
    kinds = pd.DataFrame(np.column_stack([group, unknown, np.take_along_axis(offered, order, 1)]))
    test = kinds.groupby(list(kinds), sort=False).ngroup().to_numpy()
    counts = np.column_stack([np.take_along_axis(chosen, order, 1), table["no_response"].fillna(0)])
    totals = pd.DataFrame(counts.astype(np.int64)).groupby(test).sum().to_numpy()

    first = np.unique(test, return_index=True)[1]
    first = first[np.argsort(group[first], kind="stable")]
    totals = totals[test[first]]
    as_written = np.take_along_axis(totals[:, :-1], np.argsort(order[first], axis=1), 1)
    names, groups = list(table["stimulus_a"].cat.categories), list(table["group"].cat.categories)
    parts = (group[first], offered[first], as_written, totals[:, -1], unknown[first])
    return tuple(
        Tally(
            groups[code],
            tuple(names[i] for i in stimuli if i >= 0),
            tuple(wins[: len(stimuli) - stimuli.count(-1)]),
            None if unrecorded else silent,
        )
        for code, stimuli, wins, silent, unrecorded in zip(
            *(p.tolist() for p in parts), strict=True
        )
    )
