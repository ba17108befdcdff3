"""Counts of choices as arrays: checked, summed by test, and linked by who beat whom."""

from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from abm.errors import InputError
from analysis.arrays import Floats, Integers

EMPTY_PLACE = -1


def places(table: pd.DataFrame) -> list[str]:
    """The letters of the table's `stimulus_a`, `stimulus_b`, ... columns."""
    return [letter for letter in ascii_lowercase if f"stimulus_{letter}" in table.columns]


@dataclass(frozen=True)
class Counts:
    """One row a test: what was offered, how often each was chosen, and how often none was."""

    stimuli: tuple[str, ...]
    offered: Integers  # tests by places: indices into `stimuli`, or else EMPTY_PLACE
    chosen: Floats  # tests by places
    no_response: Floats  # NaN where it was not recorded

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Counts":
        """Read the columns stimulus_a, stimulus_b, chose_a, chose_b and no_response.

        An empty `stimulus_b` marks a one-choice test and an empty `no_response` an unknown count.
        Tests of more stimuli add `stimulus_c`, `chose_c` and so on.
        """
        letters = places(table)
        for column in ("stimulus_a", *(f"chose_{letter}" for letter in letters), "no_response"):
            if column not in table.columns:
                raise InputError(f"the table of counts needs a column {column!r}")
        if table.empty:
            raise InputError("the table of counts has no rows")

        names = np.column_stack([np.asarray(table[f"stimulus_{p}"], object) for p in letters])
        codes, stimuli = pd.factorize(np.where(pd.isna(names), "", names).ravel())
        named = np.asarray(stimuli != "")
        offered = np.where(named, np.cumsum(named) - 1, EMPTY_PLACE)[codes].reshape(names.shape)
        chosen = np.column_stack([_numbers(table[f"chose_{letter}"]) for letter in letters])
        absent = offered == EMPTY_PLACE
        if absent[:, 0].any() or (absent[:, :-1] & ~absent[:, 1:]).any():
            raise InputError("every test must name its stimuli in order, from stimulus_a")
        if np.isnan(chosen[~absent]).any() or (chosen[absent] > 0).any():
            raise InputError(
                "every stimulus offered needs a count of choices, and no other has one"
            )
        return cls(
            tuple(map(str, stimuli[named])),
            offered,
            np.where(absent, 0.0, chosen),
            _numbers(table["no_response"]),
        )

    @cached_property
    def sizes(self) -> Integers:
        """How many stimuli each test offered."""
        return np.asarray((self.offered != EMPTY_PLACE).sum(axis=1))

    @cached_property
    def recorded(self) -> NDArray[np.bool_]:
        """Whether each test's non-responses were counted."""
        return ~np.isnan(self.no_response)

    @cached_property
    def trials(self) -> Floats:
        """How many trials of each test are known."""
        return np.asarray(self.chosen.sum(axis=1) + np.nan_to_num(self.no_response))

    def names(self, test: int) -> list[str]:
        """The stimuli that one test offered."""
        return [self.stimuli[index] for index in self.offered[test] if index != EMPTY_PLACE]


def _numbers(column: pd.Series) -> Floats:
    numeric = column if column.dtype.kind in "iuf" else pd.to_numeric(column, errors="coerce")
    values: Floats = numeric.to_numpy(float, na_value=np.nan)
    whole = np.isfinite(values) & (values >= 0) & (values == np.floor(values))
    doubtful = ~whole & pd.notna(column.array)
    for value in pd.unique(column.array[doubtful]) if doubtful.any() else ():
        if value != "":
            raise InputError(f"{column.name} must hold whole numbers from 0 up, got {str(value)!r}")
    return values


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
        np.where(codes >= 0, np.searchsorted(used, codes), EMPTY_PLACE),
        np.column_stack([table[f"chose_{p}"].to_numpy(float) for p in letters]),
        table["no_response"].to_numpy(float),
    )


def pool(rows: Counts, *alike: Floats | Integers) -> Pooled:
    """Sum the rows that offer the same stimuli, in any order, and agree in each of `alike`."""
    order = np.argsort(rows.offered, axis=1, kind="stable")
    offered = np.take_along_axis(rows.offered, order, axis=1)
    test = number_alike(*offered.T, rows.recorded, *alike)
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


def anchored_stimuli(counts: Counts) -> NDArray[np.bool_]:
    """Which stimuli a chain of tests links to a recorded count of non-responses."""
    if not counts.recorded.any():
        return np.zeros(len(counts.stimuli), bool)
    groups = _groups(counts, "weak")
    return np.asarray(groups[:-1] == groups[-1])


def one_sided_stimuli(counts: Counts, reference: str | None) -> NDArray[np.bool_]:
    """Which stimuli the data bound on one side only, so that their likelihood has no peak.

    An estimate is finite when chains of wins lead both ways between the stimulus and the zero of
    the scale (Ford 1957), here the reference stimulus or else the option of choosing nobody.
    """
    groups = _groups(counts, "strong")
    zero = -1 if reference is None else counts.stimuli.index(reference)
    return np.asarray(groups[:-1] != groups[zero])


def core_stimuli(counts: Counts) -> NDArray[np.bool_]:
    """Of the most stimuli that tests link, the most that chains of wins link both ways."""
    core = np.ones(len(counts.stimuli), bool)
    for connection in ("weak", "strong"):
        groups = _groups(counts, connection)[:-1]
        sizes = np.bincount(groups, core)[groups] * core
        core = sizes == sizes.max()
    return core


def _groups(counts: Counts, connection: str) -> Integers:
    """Components of the graph of who was chosen over whom. The last node is choosing nobody."""
    nobody = len(counts.stimuli)
    options = np.column_stack([counts.offered, np.where(counts.recorded, nobody, EMPTY_PLACE)])
    chosen = np.column_stack([counts.chosen, counts.no_response]) > 0
    tests, winners, losers = np.nonzero(chosen[:, :, None] & (options != EMPTY_PLACE)[:, None, :])
    edges = (options[tests, winners], options[tests, losers])
    wins = coo_array((np.ones(len(tests)), edges), shape=(nobody + 1, nobody + 1))
    return np.asarray(connected_components(wins, connection=connection)[1])


def number_alike(*keys: NDArray[Any]) -> NDArray[np.intp]:
    """A number for each row, shared by rows that agree in every key, in order of appearance."""
    number = np.zeros(len(keys[0]), np.intp)
    for key in keys:
        codes, distinct = pd.factorize(key)
        number = pd.factorize(number * len(distinct) + codes)[0]
    return number


def quoted_names(names: tuple[str, ...] | list[str], most: int = 12) -> str:
    """Names for a message, quoted, and cut short if there are very many."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def shortened(text: str, width: int) -> str:
    """The text, cut to a width."""
    return text if len(text) <= width else text[: width - 3] + "..."
