"""From measured traits to the terms of a fit: standard scores, their squares, and intercepts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats
from analysis.estimation.counts import ABSENT, Counts
from analysis.estimation.design import Design, UnidentifiableError, lay_out
from analysis.fitting.pooling import Pooled, pool
from experiments.trials.trials import Trait

SHAPES = ("linear", "peaked")
MOST_TRAITS = 30
MEASURED = "a measured stimulus"


@dataclass(frozen=True)
class Standard:
    """A trait's mean and SD over the trials of all groups, so that their slopes can be compared."""

    trait: Trait
    mean: float
    sd: float

    @classmethod
    def of(cls, trait: Trait, table: pd.DataFrame, trials: Floats) -> "Standard":
        values = table[list(trait.columns)].to_numpy(float)
        known = ~np.isnan(values)
        values, weights = values[known], trials[np.nonzero(known)[0]]
        mean = float(np.average(values, weights=weights))
        return cls(trait, mean, float(np.average((values - mean) ** 2, weights=weights) ** 0.5))

    def scores(self, table: pd.DataFrame, places: int) -> Floats:
        """Rows by places, in SDs from the mean, and NaN where nothing was measured."""
        values = table[list(self.trait.columns)].to_numpy(float)
        if np.nanmin(values) == np.nanmax(values):
            only = np.nanmin(values)
            raise InputError(f"the trait {self.trait.name!r} is {only:g} in every trial")
        unmeasured = np.full((len(values), places - values.shape[1]), np.nan)
        return np.hstack([(values - self.mean) / self.sd, unmeasured])


@dataclass(frozen=True)
class Measured:
    """One trait in each test and place (NaN where unmeasured), in SDs from its mean."""

    name: str
    mean: float
    sd: float
    scores: Floats

    @cached_property
    def levels(self) -> Floats:
        return np.unique(self.scores[~np.isnan(self.scores)])

    @property
    def square(self) -> str:
        return f"{self.name} squared"


def measure(
    table: pd.DataFrame, rows: Counts, standards: Sequence[Standard]
) -> tuple[Pooled, tuple[Measured, ...]]:
    """The distinct tests of one group, whose trials `table` and `rows` both hold, and their traits.

    Stimuli that are offered in every trial, such as two species or two sides, keep an intercept
    each if the traits allow it. Otherwise a bias between them would pass for a slope.
    """
    scores = [standard.scores(table, rows.offered.shape[1]) for standard in standards]
    keys = [np.nan_to_num(column, nan=np.inf) for values in scores for column in values.T]

    def pooled_by(labelled: Counts) -> tuple[Pooled, tuple[Measured, ...]]:
        pooled = pool(labelled, *labelled.offered.T, *keys)
        return pooled, tuple(
            Measured(s.trait.name, s.mean, s.sd, values[pooled.first])
            for s, values in zip(standards, scores, strict=True)
        )

    # A name that never wins, such as "rejected", describes the outcome and not the stimulus.
    winners = np.unique(rows.offered[rows.chosen > 0])
    if len(winners) == len(rows.stimuli) == rows.sizes.min() > 1:
        with suppress(UnidentifiableError):
            pooled, traits = pooled_by(rows)
            trait_design(pooled.tests, traits, "linear")
            return pooled, traits
    return pooled_by(_relabelled(rows, [len(standard.trait.columns) for standard in standards]))


def trait_design(tests: Counts, traits: Sequence[Measured], shape: str) -> Design:
    """A slope for each trait and, if peaked, for the square of each that has three values."""
    terms = {trait.name: np.nan_to_num(trait.scores) for trait in traits}
    if shape == "peaked":
        if all(len(trait.levels) < 3 for trait in traits):
            raise UnidentifiableError("a peaked function needs a trait with at least three values")
        terms |= {t.square: terms[t.name] ** 2 for t in traits if len(t.levels) > 2}
    last = tests.offered[np.arange(len(tests.offered)), tests.sizes - 1]
    return lay_out(tests, reference=tests.stimuli[np.bincount(last).argmax()], covariates=terms)


def _relabelled(rows: Counts, measured: list[int]) -> Counts:
    """Stimuli with the same traits measured share an intercept. The rest keep their names."""
    labels = rows.offered + len(measured)
    places = np.arange(labels.shape[1])
    lacking = (places[:, None] >= measured).sum(axis=1)
    labels = np.where(lacking < len(measured), lacking, labels)
    names = [MEASURED, *(f"{MEASURED} without {n} of the traits" for n in range(1, len(measured)))]
    names += rows.stimuli
    present = rows.offered != ABSENT
    used = np.unique(labels[present])
    offered = np.where(present, np.searchsorted(used, labels), ABSENT)
    return replace(rows, stimuli=tuple(names[label] for label in used), offered=offered)
