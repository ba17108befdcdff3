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
from analysis.preferences.individuals import Uncertainty, two_sided, uncertainty
from analysis.preferences.joint import Bootstrap, JointFit, bootstrap, comparison_table, variants
from analysis.preferences.likelihood import ModelDesign, UnidentifiableError, build_design
from analysis.preferences.scoring import Z_95

LEVEL = 0.05
FEWEST_TRIALS = 5  # in the median test, for the deviance to be anywhere near χ²
PROFILED_PAIRS = 15
MOST_GAIN = 20


class Goodness(NamedTuple):
    """`verdict` is fits, fails, doubtful, saturated (nothing to test) or sparse (χ² is unsafe)."""

    deviance: float
    df: int
    p_value: float
    pearson_p: float
    bootstrap_p: float
    verdict: str


def finite_fit(design: ModelDesign, method: str) -> JointFit:
    """The fit by `method`, or by the Jeffreys penalty where maximum likelihood is infinite."""
    fit = JointFit(design, method)
    if method == "ml" and fit.one_sided.any():
        fit = JointFit(design, "jeffreys")
    # The penalty cannot hold back a gain, since a higher gain is more information.
    if design.model != "plain" and not 1 / MOST_GAIN < fit.extras.get("gain", 1) < MOST_GAIN:
        raise UnidentifiableError(
            f"the gain runs away to {fit.extras['gain']:.3g}, so these trials cannot measure it; "
            "choose a model without one",
            ("gain",),
        )
    return fit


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

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return uncertainty(self.fit, self.pooled, self.individual)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """The stimuli and then the model's other parameters, with 95% intervals."""
        return self.fit.intervals(Z_95 * self.uncertainty.widening)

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
        estimate = self.fit.estimates[a] - self.fit.estimates[b]
        errors, widening = self.uncertainty.difference_errors(a, b)
        low, high, deviate = estimate - Z_95 * errors, estimate + Z_95 * errors, estimate / errors
        if self.fit.profiled and len(a) <= PROFILED_PAIRS:
            for i, factor in enumerate(widening):
                low[i], high[i], deviate[i] = self.fit.difference(a[i], b[i], Z_95 * factor)
            deviate /= widening
        names = np.array(self.tests.stimuli, object)
        columns = {"stimulus_a": names[a], "stimulus_b": names[b], "difference": estimate}
        return pd.DataFrame(columns | {"low": low, "high": high, "p_value": two_sided(deviate)})

    @cached_property
    def goodness(self) -> Goodness:
        fit, dispersion = self.fit, self.uncertainty.dispersion
        if fit.df <= 0:
            return Goodness(fit.deviance, fit.df, np.nan, np.nan, np.nan, "saturated")
        p_value = pearson_p = bootstrap_p = np.nan
        if np.median(self.tests.trials) >= FEWEST_TRIALS:
            p_value, pearson_p = chdtrc(
                fit.df, np.array([fit.deviance, self._pearson]) / dispersion
            )
        if self.draws:
            drawn = bootstrap(fit, draws=self.draws, seed=self.seed)
            bootstrap_p = Bootstrap(fit.deviance / dispersion, drawn.simulated).p_value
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
        likelihood, total = self.fit.design.likelihood, 0.0
        chances = likelihood.chances(self.fit.maximum.theta)
        for block, p in zip(likelihood.blocks, chances, strict=True):
            expected = np.maximum(block.trials[:, None] * p, 1e-9)
            total += float(((block.counts - expected) ** 2 / expected).sum())
        return total

    @cached_property
    def models(self) -> pd.DataFrame:
        """The plain model and each variant that these tests can identify, by maximum likelihood."""
        plain = self.fit
        if plain.design.model != "plain":
            plain = JointFit(build_design(self.tests, reference=self.reference), "ml")
        return comparison_table(
            [plain, *variants(plain)],
            draws=self.draws,
            seed=self.seed,
            dispersion=self.uncertainty.dispersion,
        )
