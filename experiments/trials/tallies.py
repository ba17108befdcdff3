"""Trials summed for each group and test."""

from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class Tally:
    """The choices of one group in one kind of test."""

    group: str
    stimuli: tuple[str, ...]
    chosen: tuple[int, ...]
    no_response: int | None  # None where it was not recorded


def tally(table: pd.DataFrame) -> tuple[Tally, ...]:
    """The tallies of a table of trials, each test in the order in which its stimuli first appear.

    Trials with and without a record of non-responses are tallied apart.
    """
    letters = [letter for letter in ascii_lowercase if f"stimulus_{letter}" in table]
    offered = np.column_stack([table[f"stimulus_{letter}"].cat.codes for letter in letters])
    chosen = np.column_stack([table[f"chose_{letter}"] for letter in letters])
    group, unknown = table["group"].cat.codes.to_numpy(), table["no_response"].isna().to_numpy()
    order = np.argsort(offered, axis=1, kind="stable")
    test = numbered_alike(group, unknown, *np.take_along_axis(offered, order, 1).T)
    counts = [*np.take_along_axis(chosen, order, 1).T, np.nan_to_num(table["no_response"])]
    totals = np.column_stack([np.bincount(test, column) for column in counts]).astype(np.int64)

    first = np.unique(test, return_index=True)[1]
    first = first[np.argsort(group[first], kind="stable")]
    totals = totals[test[first]]
    as_written = np.take_along_axis(totals[:, :-1], np.argsort(order[first], axis=1), 1)
    names = table["stimulus_a"].cat.categories.to_numpy(object)[offered[first]]
    groups = table["group"].cat.categories.to_numpy(object)[group[first]]
    sizes = (offered[first] >= 0).sum(axis=1)
    silences = totals[:, -1].astype(object)
    silences[unknown[first]] = None
    parts = (groups, names, as_written, sizes, silences)
    return tuple(
        Tally(name, tuple(stimuli[:size]), tuple(wins[:size]), silent)
        for name, stimuli, wins, size, silent in zip(*(p.tolist() for p in parts), strict=True)
    )


def numbered_alike(*keys: NDArray[Any]) -> NDArray[np.intp]:
    """A number for each row, shared by rows that agree in every key, in order of appearance."""
    number = np.zeros(len(keys[0]), np.intp)
    for key in keys:
        codes, distinct = pd.factorize(key)
        number = pd.factorize(number * len(distinct) + codes)[0]
    return number
