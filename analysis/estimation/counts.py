"""A table of counts, checked and held as arrays."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm.errors import InputError
from analysis.arrays import Floats, Integers

ABSENT = -1


def places(table: pd.DataFrame) -> list[str]:
    """The letters of the table's `stimulus_a`, `stimulus_b`, ... columns."""
    return [letter for letter in ascii_lowercase if f"stimulus_{letter}" in table.columns]


@dataclass(frozen=True)
class Counts:
    """One row a test: what was offered, how often each was chosen, and how often none was."""

    stimuli: tuple[str, ...]
    offered: Integers  # tests by places, indices into `stimuli`; ABSENT fills the unused places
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

        names = table[[f"stimulus_{letter}" for letter in letters]].to_numpy(object)
        codes, stimuli = pd.factorize(np.where(pd.isna(names), "", names).ravel())
        named = np.asarray(stimuli != "")
        offered = np.where(named, np.cumsum(named) - 1, ABSENT)[codes].reshape(names.shape)
        chosen = np.column_stack([_numbers(table[f"chose_{letter}"]) for letter in letters])
        absent = offered == ABSENT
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
        return np.asarray((self.offered != ABSENT).sum(axis=1))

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
        return [self.stimuli[index] for index in self.offered[test] if index != ABSENT]


def _numbers(column: pd.Series) -> Floats:
    values: Floats = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    whole = np.isfinite(values) & (values >= 0) & (values == np.floor(values))
    for value in pd.unique(column.to_numpy(object)[~whole & column.notna().to_numpy()]):
        if value != "":
            raise InputError(f"{column.name} must hold whole numbers from 0 up, got {str(value)!r}")
    return values
