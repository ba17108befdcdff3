"""Everything that is fitted to one group of trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.estimation.design import MOST_STIMULI, UnidentifiableError, lay_out
from analysis.estimation.joint import PROFILED_PARAMETERS
from analysis.fitting.latency import latency_tests, timed_trials
from analysis.fitting.pooling import pool, row_counts
from analysis.fitting.scale import FEWEST_TRIALS, Scale, finite_fit
from analysis.fitting.terms import Standard, measure, trait_design
from analysis.fitting.traits import PreferenceFunction


@dataclass(frozen=True)
class Settings:
    """How to fit; see `fit`."""

    method: str
    model: str
    shape: str
    reference: str | None
    bootstrap: int
    seed: int | None


@dataclass(frozen=True)
class Group:
    """`scale` is None where only traits can describe the stimuli; `function` needs traits."""

    name: str
    trials: pd.DataFrame
    scale: Scale | None
    function: PreferenceFunction | None

    @property
    def fullest(self) -> Scale | PreferenceFunction:
        """The fit that knows most about each trial."""
        fitted = self.function or self.scale
        assert fitted is not None
        return fitted

    @cached_property
    def timed(self) -> pd.DataFrame:
        """The timed responses with the ease of their tests; none without a latency column."""
        fitted = self.fullest
        latency = np.asarray(self.trials.get("latency", np.full(len(self.trials), np.nan)))
        return timed_trials(fitted.fit, fitted.pooled, latency, fitted.individual)

    @cached_property
    def latency(self) -> pd.DataFrame | None:
        return latency_tests(self.timed) if "latency" in self.trials else None


def fit_group(
    name: str, table: pd.DataFrame, traits: Sequence[Standard], settings: Settings
) -> Group:
    """Fit a preference to each named stimulus, and a function to the traits if there are any."""
    rows = row_counts(table)
    individual = table["individual"].cat.codes.to_numpy(int)
    function = scale = None
    if traits:
        tests, measured = measure(table, rows, traits)
        fit = finite_fit(trait_design(tests.tests, measured, settings.shape), settings.method)
        function = PreferenceFunction(fit, tests, measured, settings.shape, individual)
    # Live males that each served once or twice have names, but only their traits say anything.
    most = np.clip(rows.trials.sum() / FEWEST_TRIALS, PROFILED_PARAMETERS, MOST_STIMULI)
    if not traits or len(rows.stimuli) <= most:
        pooled = pool(rows)
        reference = settings.reference if settings.reference in rows.stimuli else None
        try:
            design = lay_out(pooled.tests, settings.model, reference=reference)
        except UnidentifiableError:
            if not traits or settings.model != "plain":
                raise
        else:
            fit = finite_fit(design, settings.method)
            scale = Scale(fit, pooled, individual, settings.bootstrap, settings.seed)
    return Group(name, table, scale, function)
