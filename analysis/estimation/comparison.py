"""Likelihood-ratio tests between joint fits, by χ² and by parametric bootstrap."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from abm.errors import InputError
from analysis.arrays import Floats
from analysis.estimation.counts import Counts
from analysis.estimation.design import MODELS, UnidentifiableError, lay_out
from analysis.estimation.joint import JointFit
from analysis.estimation.redrawing import redraw, refit

MOST_DRAWS = 100_000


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
    theta, likelihood = simple.maximum.theta, simple.design.likelihood
    simulated = []
    for counts in redraw(likelihood, theta, draws, seed):
        refits, values = refit(likelihood, counts, np.tile(theta, (len(counts[0]), 1)))
        if rich is None:
            ceiling = sum(xlogy(n, n / n.sum(2, keepdims=True)).sum((1, 2)) for n in counts)
        else:
            ceiling = refit(rich.design.likelihood, counts, _extended(refits, simple, rich))[1]
        simulated.append(np.maximum(2 * (ceiling - values), 0.0))
    return Bootstrap(observed, np.concatenate(simulated))


def check_draws(draws: int) -> None:
    if not 1 <= draws <= MOST_DRAWS:
        raise InputError(f"bootstrap draws must be from 1 to {MOST_DRAWS:,}, got {draws}")


def compare_models(
    counts: pd.DataFrame, *, draws: int = 0, seed: int | None = None
) -> pd.DataFrame:
    """Fit every model that the counts can identify, and test each against the plain model.

    One row a model: its extra parameters, log_likelihood, aic, deviance, df and p_value, then
    ratio and ratio_p against the plain model, and with `draws` the bootstrap's ratio_bootstrap_p.
    """
    plain = JointFit(lay_out(Counts.from_table(counts)), "ml")
    return comparison_table([plain, *variants(plain)], draws=draws, seed=seed)


def variants(plain: JointFit) -> list[JointFit]:
    """The other models, where the tests can identify them."""
    fits = []
    if plain.design.reference is None and plain.df > 0:  # forced choices have no level or unit
        for model in list(MODELS)[1:]:
            with suppress(UnidentifiableError):
                fits.append(JointFit(lay_out(plain.design.counts, model), "ml"))
    return fits


def comparison_table(
    fits: Sequence[JointFit], *, draws: int = 0, seed: int | None = None, dispersion: float = 1.0
) -> pd.DataFrame:
    """The table of `compare_models`, for fits that each extend the first."""
    rows = []
    for fit in fits:
        row = {"model": fit.design.model, "shift": np.nan, "gain": np.nan, "shared_noise": np.nan}
        for name in ("log_likelihood", "aic", "deviance", "df", "p_value"):
            row[name] = getattr(fit, name)
        row |= {"ratio": np.nan, "ratio_p": np.nan}
        if fit is not fits[0]:
            test = likelihood_ratio(fits[0], fit, dispersion=dispersion)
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
