"""One scale of preference fitted to all tests at once."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc

from abm.errors import unknown
from analysis.arrays import Floats
from analysis.estimation.counts import Counts
from analysis.estimation.design import Design, lay_out
from analysis.estimation.graph import one_sided_stimuli
from analysis.estimation.likelihood import Contrasted, Point
from analysis.estimation.scoring import Z_95, maximise, profile_interval

METHODS = ("jeffreys", "ml")
# Profiles cost a refit for each limit. In larger fits the Wald interval is as good and far quicker.
PROFILED_PARAMETERS, PROFILED_TESTS = 15, 2_000
_PROFILE_WORK = 30_000  # in a larger fit: one-sided parameters times the cost of one evaluation
_SAMPLE = 10_000  # counts


def _moderate(theta: Floats) -> Floats:
    """A place to start from: `theta`, unless it may be on its way to infinity."""
    return theta if np.abs(theta).max() < 3 else np.zeros_like(theta)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise unknown("method", method, METHODS)


def joint_fit(
    counts: pd.DataFrame,
    model: str = "plain",
    *,
    method: str = "ml",
    reference: str | None = None,
    bonus: Collection[str] = (),
) -> "JointFit":
    """Fit one preference ψ to each stimulus of a table of counts, in noise SDs above threshold.

    `model` says how two-choice tests differ from one-choice tests: not at all ("plain"), by
    z = g(ψ − δ) ("shift", "gain", "shift+gain"), or by noise common to the callers ("shared").
    The stimuli in `bonus` gain one common amount in two-choice tests. `method` is "ml", or
    "jeffreys" to add ½ log det I, which keeps estimates finite but favours a high gain. If no test
    recorded its non-responses the choices are taken as forced, and preferences are differences
    from `reference`.
    """
    check_method(method)
    tests = Counts.from_table(counts)
    covariates = {}
    if bonus:
        for name in set(bonus) - set(tests.stimuli):
            raise unknown("stimulus", name, tests.stimuli)
        favoured = np.isin(tests.offered, [tests.stimuli.index(name) for name in bonus])
        covariates["bonus"] = (favoured & (tests.sizes > 1)[:, None]).astype(float)
    return JointFit(lay_out(tests, model, reference=reference, covariates=covariates), method)


def check_identifiable(counts: pd.DataFrame, model: str = "plain") -> None:
    """Raise UnidentifiableError, naming the stimuli at fault, unless the model can be fitted."""
    lay_out(Counts.from_table(counts), model)


@dataclass(frozen=True, repr=False)
class JointFit:
    """A fitted model. Deviance, AIC and log likelihood are unpenalised, whatever the method."""

    design: Design
    method: str

    @cached_property
    def maximum(self) -> Point:
        """The maximum of the unpenalised likelihood."""
        likelihood, start = self.design.likelihood, np.zeros(len(self.design.names))
        every = likelihood.cells // (_SAMPLE + 100 * len(start))
        if every > 3:  # of very many tests, a sample shows the way
            start = _moderate(maximise(likelihood.thinned(every), start, tolerance=1e-3).theta)
        return maximise(likelihood, start, tolerance=1e-12 * likelihood.cells)

    @cached_property
    def best(self) -> Point:
        """The maximum that the method asks for."""
        if self.method == "ml":
            return self.maximum
        likelihood = self.design.likelihood
        # These steps cost more, so a large fit stops within a thousandth of a standard error.
        tolerance = min(1e-12 * likelihood.cells**2, 1e-6)
        return maximise(likelihood, _moderate(self.maximum.theta), True, tolerance=tolerance)

    @property
    def estimates(self) -> Floats:
        return self.design.natural(self.best.theta)

    @property
    def preferences(self) -> dict[str, float]:
        return dict(zip(self.design.counts.stimuli, self.estimates.tolist(), strict=False))

    @property
    def extras(self) -> dict[str, float]:
        """The model's other parameters: shift, gain, shared_noise, bonus."""
        values = self.estimates[len(self.design.counts.stimuli) :]
        return dict(zip(self.design.extras, values.tolist(), strict=True))

    @cached_property
    def covariance(self) -> Floats:
        """The inverse information. Gain and shared noise enter as log g and −log(1 − ρ)."""
        return self.design.likelihood.inverse(self.best.information)

    @cached_property
    def one_sided(self) -> NDArray[np.bool_]:
        """Which parameters the data bound on one side only: their ML estimates are infinite."""
        design = self.design
        if not design.extras:
            return one_sided_stimuli(design.counts, design.reference)
        # With more than stimuli in play the wins no longer tell. A climb towards infinity ends
        # where the information has all but gone, compared with what the same tests hold at 0.
        fresh = design.likelihood.at(np.zeros(len(design.names))).information
        fresh += 1e-12 * np.diag(1 + fresh.diagonal())
        left = self.maximum.information + 1e-9 * np.diag(fresh.diagonal())
        ends, starts = (design.likelihood.inverse(matrix).diagonal() for matrix in (left, fresh))
        return np.asarray(ends > 1e5 * starts)

    @property
    def log_likelihood(self) -> float:
        """Without multinomial coefficients."""
        return self.maximum.value

    @property
    def parameters(self) -> int:
        return len(self.design.likelihood.free)

    @property
    def aic(self) -> float:
        return 2 * (self.parameters - self.log_likelihood)

    @property
    def deviance(self) -> float:
        return max(2 * (self.design.likelihood.saturated - self.log_likelihood), 0.0)

    @property
    def df(self) -> int:
        return self.design.likelihood.cells - self.parameters

    @property
    def p_value(self) -> float:
        """The deviance against χ²; NaN if the model has a parameter for every count."""
        return float(chdtrc(self.df, self.deviance)) if self.df > 0 else np.nan

    @property
    def profiled(self) -> bool:
        """Whether the fit is small enough for every interval to be a profile interval."""
        tests = len(self.design.counts.offered)
        return self.parameters <= PROFILED_PARAMETERS and tests <= PROFILED_TESTS

    def intervals(self, critical: ArrayLike = Z_95, *, profile: bool | None = None) -> pd.DataFrame:
        """Estimates with 95% intervals, indexed by parameter: estimate, low, high, one_sided.

        They are profile intervals in small fits or if `profile` is true, and otherwise Wald
        intervals. `critical` is the normal quantile, for all parameters or for each.
        """
        design, theta = self.design, self.best.theta
        likelihood = design.likelihood
        criticals = np.broadcast_to(np.asarray(critical, float), theta.shape)
        reach = criticals * np.sqrt(np.abs(self.covariance.diagonal()))
        low, high = np.clip([theta - reach, theta + reach], likelihood.lower, likelihood.upper)
        if self.profiled if profile is None else profile:
            chosen = likelihood.free
        else:  # a one-sided likelihood is far from symmetric, so a few of those are still worth it
            chosen = np.flatnonzero(self.one_sided)
            if len(chosen) * (len(design.counts.offered) + len(theta) ** 2 / 10) > _PROFILE_WORK:
                chosen = chosen[:0]
        for index in chosen:
            low[index], high[index] = profile_interval(
                likelihood, self.best, index, self.method == "jeffreys", criticals[index]
            )
        columns = {
            "estimate": self.estimates,
            "low": design.natural(low),
            "high": design.natural(high),
            "one_sided": self.one_sided,
        }
        return pd.DataFrame(columns, index=pd.Index(design.names, name="parameter"))

    def difference(self, a: int, b: int, critical: float = Z_95) -> tuple[float, float, float]:
        """For parameter `a` less `b`: its profile interval, and the normal deviate at 0."""
        if a not in self.design.likelihood.free:
            low, high, deviate = self.difference(b, a, critical)
            return -high, -low, deviate
        likelihood, penalised = Contrasted.of(self.design.likelihood, a, b), self.method != "ml"
        theta, level = self.best.theta.copy(), self.best.theta.copy()
        theta[a], level[a] = theta[a] - theta[b], 0.0
        best = likelihood.at(theta, penalised)
        equal = maximise(likelihood, level, penalised, moving=likelihood.free[likelihood.free != a])
        low, high = profile_interval(likelihood, best, a, penalised, critical)
        return low, high, float(np.sqrt(2 * max(best.value - equal.value, 0.0)))

    @cached_property
    def chances(self) -> Floats:
        """Tests by outcomes: the chance of each place, then of no response (NaN if unrecorded)."""
        tests, width = self.design.counts.offered.shape
        chances = np.full((tests, width + 1), np.nan)
        likelihood = self.design.likelihood
        for block, p in zip(likelihood.blocks, likelihood.chances(self.best.theta), strict=True):
            chances[block.rows, : block.size] = p[:, : block.size]
            if block.paradigm == "unforced":
                chances[block.rows, -1] = p[:, -1]
        return chances

    def expected(self) -> pd.DataFrame:
        """Fitted counts, row for row: chose_a, chose_b, ... and no_response."""
        letters = "abcdefghijklmnopqrstuvwxyz"[: self.chances.shape[1] - 1]
        columns = [*(f"chose_{letter}" for letter in letters), "no_response"]
        return pd.DataFrame(self.chances * self.design.counts.trials[:, None], columns=columns)

    def __repr__(self) -> str:
        values = zip(self.design.names, self.estimates, strict=True)
        return (
            f"JointFit({self.design.model}, {self.method}: "
            + ", ".join(f"{name} {value:.3f}" for name, value in values)
            + f"; deviance {self.deviance:.2f} on {self.df} df)"
        )
