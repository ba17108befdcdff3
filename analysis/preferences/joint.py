"""One scale of preference fitted to all tests at once, and tests between such fits."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh
from scipy.special import chdtrc, xlogy

from abm.errors import InputError, unknown
from analysis.arrays import Floats
from analysis.preferences.counts import Counts, one_sided_stimuli
from analysis.preferences.individuals import Uncertainty
from analysis.preferences.likelihood import (
    MODELS,
    Contrasted,
    Draws,
    Evaluation,
    ModelDesign,
    UnidentifiableError,
    build_design,
)
from analysis.preferences.scoring import Z_95, maximise, maximise_each, profile_interval, two_sided

METHODS = ("jeffreys", "ml")
# Profiles cost a refit for each limit. In larger fits the Wald interval is as good and far quicker.
PROFILED_PARAMETERS, PROFILED_TESTS = 15, 2_000
_PROFILE_WORK = 30_000  # in a larger fit: one-sided parameters times the cost of one evaluation
_SAMPLE = 10_000  # counts
_BATCH = 200_000  # free counts times parameters times draws that are refitted together
MOST_GAIN = 20
MOST_DRAWS = 100_000
NEEDLESS_REFERENCE = (
    "a reference is for trials without recorded non-responses; here 0 is already fixed"
)


def _finite_start(theta: Floats) -> Floats:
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
    design = build_design(tests, model, reference=reference, covariates=covariates)
    if reference is not None and design.reference is None:
        raise InputError(NEEDLESS_REFERENCE)
    return JointFit(design, method)


def check_identifiable(counts: pd.DataFrame, model: str = "plain") -> None:
    """Raise UnidentifiableError, naming the stimuli at fault, unless the model can be fitted."""
    build_design(Counts.from_table(counts), model)


@dataclass(frozen=True, repr=False)
class JointFit:
    """A fitted model. Deviance, AIC and log likelihood are unpenalised, whatever the method."""

    design: ModelDesign
    method: str

    @cached_property
    def maximum(self) -> Evaluation:
        """The maximum of the unpenalised likelihood."""
        likelihood, start = self.design.likelihood, np.zeros(len(self.design.names))
        every = likelihood.cells // (_SAMPLE + 100 * len(start))
        if every > 3:  # of very many tests, a sample gives a good start
            start = _finite_start(maximise(likelihood.thinned(every), start, tolerance=1e-3).theta)
        return maximise(likelihood, start, tolerance=1e-12 * likelihood.cells)

    @cached_property
    def best(self) -> Evaluation:
        """The maximum that the method asks for."""
        if self.method == "ml":
            return self.maximum
        likelihood = self.design.likelihood
        # These steps cost more, so a large fit stops within a thousandth of a standard error.
        tolerance = min(1e-12 * likelihood.cells**2, 1e-6)
        # Beside 0, an outlying value of a trait or predictor gives the penalty a peak of its own.
        start = self.maximum.theta
        if not self.design.covariates or self.one_sided.any():
            start = _finite_start(start)
        return maximise(likelihood, start, True, tolerance=tolerance)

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
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(self.covariance)

    @property
    def independent(self) -> "JointFit":
        """The fit that takes every trial as a different animal's, as this one does."""
        return self

    @cached_property
    def one_sided(self) -> NDArray[np.bool_]:
        """Which parameters the data bound on one side only: their ML estimates are infinite."""
        design = self.design
        if not design.extras:
            return one_sided_stimuli(design.counts, design.reference)
        # With more than stimuli in play the wins no longer tell. A fit towards infinity ends
        # where the information has all but gone, compared with what the same tests hold at 0.
        fresh = design.likelihood.at(np.zeros(len(design.names))).information
        fresh += 1e-12 * np.diag(1 + fresh.diagonal())
        left = self.maximum.information + 1e-9 * np.diag(fresh.diagonal())
        ends, starts = (design.likelihood.inverse(matrix).diagonal() for matrix in (left, fresh))
        gone = ends > 1e5 * starts
        if gone.any() and design.model == "plain":
            # One far value of a covariate also holds most of the information at 0. But then the
            # estimate lies some standard errors out, in each direction that has lost information.
            free = design.likelihood.free
            within = np.ix_(free, free)
            kept, directions = eigh(self.maximum.information[within], fresh[within])
            squares = kept * (self.maximum.theta[free] @ fresh[within] @ directions) ** 2
            gone &= (squares[kept < 1e-5] < 0.01).any()
        return np.asarray(gone)

    @property
    def log_likelihood(self) -> float:
        """Without multinomial coefficients."""
        return float(self.maximum.value)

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

    def contrasts(self, weights: Floats) -> pd.DataFrame:
        """Each row's weighted sum of the parameters: estimate, se, low, high and Wald's p_value."""
        estimate, se = weights @ self.best.theta, self.uncertainty.errors(weights)
        columns = {"estimate": estimate, "se": se, "low": estimate - Z_95 * se}
        with np.errstate(invalid="ignore"):  # the reference has no error
            p_value = two_sided(estimate / se)
        return pd.DataFrame(columns | {"high": estimate + Z_95 * se, "p_value": p_value})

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
        return self.by_test(self.design.likelihood.chances(self.best.theta))

    def by_test(self, blocks: list[Floats]) -> Floats:
        """Chances that are given block by block, in the form of `chances`."""
        tests, width = self.design.counts.offered.shape
        chances = np.full((tests, width + 1), np.nan)
        for block, p in zip(self.design.likelihood.blocks, blocks, strict=True):
            chances[block.rows, : block.size] = p[:, : block.size]
            if block.paradigm == "unforced":
                chances[block.rows, -1] = p[:, -1]
        return chances

    def expected(self) -> pd.DataFrame:
        """Fitted counts, row for row: chose_a, chose_b, ... and no_response."""
        letters = "abcdefghijklmnopqrstuvwxyz"[: self.chances.shape[1] - 1]
        columns = [*(f"chose_{letter}" for letter in letters), "no_response"]
        return pd.DataFrame(self.chances * self.design.counts.trials[:, None], columns=columns)

    def redraw(self, draws: int, seed: int | None) -> Iterator[Draws]:
        """Batches of counts drawn at the maximum, each test keeping its number of trials."""
        rng, likelihood, theta = (
            np.random.default_rng(seed),
            self.design.likelihood,
            self.maximum.theta,
        )
        tests = list(zip(likelihood.blocks, likelihood.chances(theta), strict=True))
        batch = max(_BATCH // (likelihood.cells * len(theta)), 1)
        for start in range(0, draws, batch):
            size = min(batch, draws - start)
            drawn = (rng.multinomial(b.trials.astype(int), p, (size, len(p))) for b, p in tests)
            yield [counts.astype(float) for counts in drawn]

    def __repr__(self) -> str:
        values = zip(self.design.names, self.estimates, strict=True)
        return (
            f"JointFit({self.design.model}, {self.method}: "
            + ", ".join(f"{name} {value:.3f}" for name, value in values)
            + f"; deviance {self.deviance:.2f} on {self.df} df)"
        )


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


class RatioTest(NamedTuple):
    statistic: float
    df: int
    p_value: float


def likelihood_ratio(simple: JointFit, rich: JointFit, *, dispersion: float = 1.0) -> RatioTest:
    """Test a model against one that extends it. The statistic is divided by `dispersion`."""
    added = _added(simple, rich)
    statistic = max(2 * (rich.log_likelihood - simple.log_likelihood), 0.0) / dispersion
    df = len(added)
    p_value = chdtrc(df, statistic)
    if "shared_noise" in added:  # ρ = 0 is a boundary: an even mixture with one df fewer
        p_value = (p_value + (chdtrc(df - 1, statistic) if df > 1 else statistic < 1e-9)) / 2
    return RatioTest(statistic, df, float(p_value))


@dataclass(frozen=True)
class Bootstrap:
    """A statistic beside its values in data drawn from the fitted model."""

    observed: float
    simulated: Floats

    @property
    def reached(self) -> int:
        """How many draws gave at least the observed value."""
        return int((self.simulated >= self.observed - 1e-7).sum())

    @property
    def p_value(self) -> float:
        """The observed data count as one draw, so this is never 0."""
        return (self.reached + 1) / (len(self.simulated) + 1)


def bootstrap(
    simple: JointFit, rich: JointFit | None = None, *, draws: int = 1000, seed: int | None = None
) -> Bootstrap:
    """Calibrate the deviance of `simple`, or its likelihood ratio against `rich`, by simulation.

    Every test keeps its number of trials; one with unknown non-responses keeps its responders.
    """
    check_draws(draws)
    observed = simple.deviance if rich is None else likelihood_ratio(simple, rich).statistic
    theta, likelihood = simple.independent.maximum.theta, simple.independent.design.likelihood
    simulated = []
    for counts in simple.redraw(draws, seed):
        refits = maximise_each(likelihood, np.tile(theta, (len(counts[0]), 1)), counts)
        if rich is None:
            ceiling = sum(xlogy(n, n / n.sum(2, keepdims=True)).sum((1, 2)) for n in counts)
        else:
            starts = _extended(refits.theta, simple, rich)
            ceiling = maximise_each(rich.design.likelihood, starts, counts).value
        simulated.append(np.maximum(2 * (ceiling - refits.value), 0.0))
    return Bootstrap(observed, np.concatenate(simulated))


def check_draws(draws: int) -> None:
    if not (isinstance(draws, Integral) and 1 <= draws <= MOST_DRAWS):
        raise InputError(
            f"bootstrap draws must be a whole number from 1 to {MOST_DRAWS:,}, got {draws}"
        )


def compare_models(
    counts: pd.DataFrame, *, draws: int = 0, seed: int | None = None
) -> pd.DataFrame:
    """Fit every model that the counts can identify, and test each against the plain model.

    One row a model: its extra parameters, log_likelihood, aic, deviance, df and p_value, then
    ratio and ratio_p against the plain model, and with `draws` the bootstrap's ratio_bootstrap_p.
    """
    plain = JointFit(build_design(Counts.from_table(counts)), "ml")
    return comparison_table([plain, *variants(plain)], draws=draws, seed=seed)


def variants(plain: JointFit) -> list[JointFit]:
    """The other models, where the tests can identify them."""
    fits = []
    if plain.design.reference is None and plain.df > 0:  # forced choices have no level or unit
        for model in list(MODELS)[1:]:
            with suppress(UnidentifiableError):
                fits.append(JointFit(build_design(plain.design.counts, model), "ml"))
    return fits


def comparison_table(
    fits: Sequence[JointFit], *, draws: int = 0, seed: int | None = None
) -> pd.DataFrame:
    """The table of `compare_models`, for fits that each extend the first."""
    rows = []
    for fit in fits:
        row = {"model": fit.design.model, "shift": np.nan, "gain": np.nan, "shared_noise": np.nan}
        for name in ("log_likelihood", "aic", "deviance", "df", "p_value"):
            row[name] = getattr(fit, name)
        row |= {"ratio": np.nan, "ratio_p": np.nan}
        if fit is not fits[0]:
            test = likelihood_ratio(fits[0], fit)
            row |= {**fit.extras, "ratio": test.statistic, "ratio_p": test.p_value}
            if draws:
                drawn = bootstrap(fits[0], fit, draws=draws, seed=seed)
                row["ratio_bootstrap_p"] = Bootstrap(test.statistic, drawn.simulated).p_value
        rows.append(row)
    return pd.DataFrame(rows)


def _added(simple: JointFit, rich: JointFit) -> set[str]:
    ours, theirs = simple.design.counts, rich.design.counts
    same = np.array_equal(ours.offered, theirs.offered) and np.array_equal(
        np.column_stack([ours.chosen, ours.no_response]),
        np.column_stack([theirs.chosen, theirs.no_response]),
        equal_nan=True,
    )
    if not same or not set(simple.design.extras) < set(rich.design.extras):
        raise InputError("the second fit must extend the first, on the same counts")
    return set(rich.design.extras) - set(simple.design.extras)


def _extended(thetas: Floats, simple: JointFit, rich: JointFit) -> Floats:
    """Fits of the simple model as points of the rich one: every added parameter is neutral at 0."""
    stimuli = len(simple.design.counts.stimuli)
    places = [stimuli + rich.design.extras.index(name) for name in simple.design.extras]
    extended = np.zeros((len(thetas), len(rich.design.names)))
    extended[:, [*range(stimuli), *places]] = thetas
    return extended
