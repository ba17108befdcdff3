"""Carry the uncertainty of estimated parameters into a model's expected outcomes."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from abm.engine import runner
from abm.engine.outcomes import SHARE
from abm.engine.setup import Setup
from analysis.arrays import Floats
from analysis.results.prediction import theory_of

DRAWS = 256
# Where there is no theory: the animals simulated at each draw, and how many more at the estimates.
_AT_A_DRAW, _AT_A_DRAW_IN_POOLS, _LONGER = 10_000, 2_000, 20
_SMALL_POOL = 20  # below this size a replicate costs no less, so smaller pools get no more of them


def plausible_values(estimates: Floats, low: Floats, high: Floats, covariance: Floats) -> Floats:
    """Rows of parameters with these 95% intervals, which may be skewed, and this correlation.

    The rows are evenly spread and always the same, so that they add no chance of their own.
    """
    from scipy.stats import qmc  # slow to import

    errors = np.sqrt(covariance.diagonal())
    varies = errors > 0
    correlation = covariance[np.ix_(varies, varies)] / np.outer(errors[varies], errors[varies])
    variances, axes = np.linalg.eigh(correlation)
    root = (axes * np.sqrt(variances.clip(0))) @ axes.T  # the symmetric root, which is unique
    half = ndtri(qmc.Sobol(int(varies.sum()), rng=0).random(DRAWS // 2)) @ root
    deviates = np.zeros((DRAWS, len(estimates)))
    deviates[:, varies] = np.vstack([half, -half]) / ndtri(0.975)
    return np.asarray(
        estimates + deviates * np.where(deviates > 0, high - estimates, estimates - low)
    )


def expected_outcomes(
    setup: Setup,
    draws: Sequence[Mapping[str, Any]],
    seed: int,
    threads: int | None = None,
    report: Callable[[float], None] = lambda share: None,
    slow_theory: bool = False,
) -> tuple[pd.DataFrame, bool]:
    """Each outcome's `predicted` value, with its `low` and `high` over the draws of parameters.

    `predicted` comes from theory, or else from one long simulation. Without theory, or with
    `slow_theory`, short simulations at one seed give each draw's departure from it, which chance
    then hardly affects. Also returns whether the draws come from theory.
    """
    short = _AT_A_DRAW_IN_POOLS if setup.design.shares_luck else _AT_A_DRAW

    def exact(values: Mapping[str, Any]) -> dict[str, float]:
        return dict(
            theory_of(Setup(setup.model, {**setup.parameters, **values}, setup.rule)).values
        )

    def simulated(values: Mapping[str, Any], animals: int = short) -> dict[str, float]:
        each = Setup(
            setup.model, {**setup.parameters, **values, **_sized(setup, animals)}, setup.rule
        )
        return {name: found.value for name, found in runner.run(each, seed, threads).items()}

    theory = exact({})
    has_theory = theory.keys() >= setup.labels.keys() - {"unfinished"}
    predicted = pd.Series(theory if has_theory else simulated({}, _LONGER * short))
    by_theory, rows = has_theory and not slow_theory, []
    for values in draws:
        rows.append(exact(values) if by_theory else simulated(values))
        report(len(rows) / len(draws))
    drawn = pd.DataFrame(rows)
    ends = drawn.quantile([0.025, 0.975], interpolation="midpoint")
    if not by_theory:  # the move must not take a count below 0, nor a share above 1
        ends = ends + (predicted - pd.Series(simulated({})))
        unsigned = drawn.columns[drawn.min() >= 0]
        ends[unsigned] = ends[unsigned].clip(lower=0)
        shares = [name for name in drawn if setup.labels[name][1] == SHARE]
        ends[shares] = ends[shares].clip(upper=1)
    low, high = ends.iloc[0], ends.iloc[1]
    return pd.DataFrame({"predicted": predicted, "low": low, "high": high}), by_theory


def _sized(setup: Setup, animals: int) -> dict[str, int]:
    """The parameters for so many animals. A pool keeps its size, which shapes its outcomes."""
    if not setup.design.shares_luck:
        return {"females": animals, "replicates": 1}
    return {"replicates": math.ceil(animals / max(setup.design.count, _SMALL_POOL))}
