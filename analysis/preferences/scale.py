"""One group's stimuli on one scale: preferences, chances, and how well the scale fits."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc

from analysis.arrays import Integers
from analysis.preferences.counts import EMPTY_PLACE, Counts, Pooled
from analysis.preferences.group_part import GroupPart
from analysis.preferences.individuals import Uncertainty
from analysis.preferences.joint import JointFit, bootstrap, comparison_table, variants
from analysis.preferences.likelihood import build_design
from analysis.preferences.scoring import two_sided

LEVEL = 0.05
FEWEST_TRIALS = 5  # in the median test, for the deviance to be anywhere near χ²
PROFILED_PAIRS = 15
SIMULATED_CELLS = 100_000  # cells times draws, to learn how repeated trials swell the deviance


class Goodness(NamedTuple):
    """`verdict` is fits, fails, doubtful, saturated (nothing to test) or sparse (χ² is unsafe)."""

    deviance: float
    df: int
    p_value: float
    pearson_p: float
    bootstrap_p: float
    verdict: str


@dataclass(frozen=True)
class Scale:
    """A joint fit to a group's trials. Each table is worked out when it is first asked for."""

    fit: JointFit
    pooled: Pooled
    individual: Integers
    draws: int = 0
    seed: int | None = None

    @property
    def tests(self) -> Counts:
        return self.pooled.tests

    @property
    def reference(self) -> str | None:
        return self.fit.design.reference

    @property
    def zero(self) -> str:
        """What a preference of 0 stands for."""
        return "the threshold" if self.reference is None else self.reference

    @property
    def uncertainty(self) -> Uncertainty:
        return self.fit.uncertainty

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The stimuli and then the model's other parameters, with 95% intervals."""
        return self.fit.intervals()

    @property
    def preferences(self) -> pd.DataFrame:
        return self.estimates.iloc[: len(self.tests.stimuli)].rename_axis("stimulus").reset_index()

    @property
    def extras(self) -> pd.DataFrame:
        return self.estimates.iloc[len(self.tests.stimuli) :].reset_index()

    @cached_property
    def choices(self) -> pd.DataFrame:
        """One row for each outcome of each test: its count, its share and its fitted chance."""
        tests = self.tests
        options = np.column_stack([tests.offered, np.where(tests.recorded, -2, EMPTY_PLACE)])
        test, place = np.nonzero(options != EMPTY_PLACE)
        count = np.column_stack([tests.chosen, tests.no_response])[test, place]
        names = np.array([*tests.stimuli, "no response", ""], object)
        columns = {
            "test": self._labels()[test],
            "outcome": names[options[test, place]],
            "count": count.astype(int),
            "trials": tests.trials[test].astype(int),
            "observed": count / tests.trials[test],
            "fitted": self.fit.chances[test, place],
        }
        return pd.DataFrame(columns)

    def _labels(self) -> NDArray[np.object_]:
        tests = self.tests
        names = np.array([*tests.stimuli, ""], object)
        rivals = np.array([*(f" vs {name}" for name in tests.stimuli), ""], object)
        labels = names[tests.offered[:, 0]] + rivals[tests.offered[:, 1:]].sum(axis=1)
        labels[tests.sizes == 1] += " alone"
        if self.reference is None:
            labels[~tests.recorded] += " (responders)"
        return np.asarray(labels)

    @cached_property
    def pairs(self) -> Integers:
        """The pairs of stimuli that met in some test, as they first did; of a few, all pairs."""
        offered = self.tests.offered
        met = offered[:, np.transpose(np.triu_indices(offered.shape[1], 1))].reshape(-1, 2)
        if comb(len(self.tests.stimuli), 2) <= PROFILED_PAIRS:
            met = np.vstack([met, np.transpose(np.triu_indices(len(self.tests.stimuli), 1))])
        met = met[met[:, 1] != EMPTY_PLACE]
        first = np.unique(np.sort(met) @ [len(self.tests.stimuli), 1], return_index=True)[1]
        return np.asarray(met[np.sort(first)])

    @cached_property
    def differences(self) -> pd.DataFrame:
        """For each of `pairs`: the first's preference less the second's, and P for none."""
        a, b = self.pairs.T
        fit, names = self.fit, np.array(self.tests.stimuli, object)
        estimate = fit.estimates[a] - fit.estimates[b]
        errors, reference = self.uncertainty.difference_errors(a, b), self.uncertainty.reference
        reach = reference.wald_critical * errors
        low, high = estimate - reach, estimate + reach
        p_value = reference.wald_p_value((estimate / errors) ** 2)
        if isinstance(fit, GroupPart) and len(a) <= PROFILED_PAIRS:
            same = np.eye(len(fit.design.names))
            low, high, p_value = fit.contrasts(same[a] - same[b])[
                ["low", "high", "p_value"]
            ].T.values
        elif fit.profiled and len(a) <= PROFILED_PAIRS:
            for i in range(len(a)):
                low[i], high[i], deviate = fit.difference(a[i], b[i])
                p_value[i] = two_sided(deviate)
        columns = {"stimulus_a": names[a], "stimulus_b": names[b], "difference": estimate}
        return pd.DataFrame(columns | {"low": low, "high": high, "p_value": p_value})

    @cached_property
    def goodness(self) -> Goodness:
        """The deviance of the tests' counts. Repeated trials swell it, by a simulated amount."""
        fit = self.fit.independent
        if fit.df <= 0:
            return Goodness(fit.deviance, fit.df, np.nan, np.nan, np.nan, "saturated")
        p_value = pearson_p = bootstrap_p = np.nan
        if np.median(fit.design.counts.trials) >= FEWEST_TRIALS:
            p_value, pearson_p = chdtrc(fit.df, np.array([fit.deviance, self._pearson]))
            if isinstance(self.fit, GroupPart) and (cost := self.fit.simulation_cost):
                draws = int(np.clip(SIMULATED_CELLS / cost, 20, 200))
                simulated = bootstrap(self.fit, draws=draws, seed=0).simulated
                mean, variance = simulated.mean() + 1e-9, simulated.var(ddof=1) + 1e-9
                scale = variance / (2 * mean)  # of the χ² with that mean and variance
                p_value = pearson_p = chdtrc(mean / scale, fit.deviance / scale)
        if self.draws:
            bootstrap_p = bootstrap(self.fit, draws=self.draws, seed=self.seed).p_value
            verdict = "fails" if bootstrap_p < LEVEL else "fits"
        elif np.isnan(p_value):
            verdict = "sparse"
        elif p_value >= LEVEL:
            verdict = "fits"
        else:  # small counts inflate the deviance, but leave the mean of Pearson's statistic alone
            verdict = "fails" if pearson_p < LEVEL else "doubtful"
        return Goodness(fit.deviance, fit.df, p_value, pearson_p, bootstrap_p, verdict)

    @property
    def _pearson(self) -> float:
        fit, total = self.fit.independent, 0.0
        likelihood = fit.design.likelihood
        chances = likelihood.chances(fit.maximum.theta)
        for block, p in zip(likelihood.blocks, chances, strict=True):
            expected = np.maximum(block.trials[:, None] * p, 1e-9)
            total += float(((block.counts - expected) ** 2 / expected).sum())
        return total

    @cached_property
    def models(self) -> pd.DataFrame:
        """The plain model and each variant that these tests can identify, by maximum likelihood.

        With individuals or predictors it holds the model that was asked for, alone.
        """
        plain = self.fit
        if isinstance(plain, GroupPart):
            return comparison_table([plain]).assign(p_value=self.goodness.p_value, **plain.extras)
        if plain.design.model != "plain":
            plain = JointFit(build_design(self.tests, reference=self.reference), "ml")
        return comparison_table([plain, *variants(plain)], draws=self.draws, seed=self.seed)
