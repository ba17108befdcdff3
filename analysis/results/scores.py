"""How far a simulated mean lies from theory, as a score that is standard normal if they agree."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit

from abm.engine.design import Design
from abm.engine.outcomes import SHARE, Estimate, Mean, Statistic
from analysis.arrays import Floats
from analysis.results.theory import Theory

_THEORY_ACCURACY = 1e-9  # relative
_SUMMED_ROUNDING = 1e-10  # relative; an outcome can be the sum of a million terms


def z_scores(outcomes: Mapping[str, Estimate], theory: Theory, design: Design) -> dict[str, float]:
    """The score of each outcome that has theory; NaN where nothing shows its spread."""
    shares = _animals_in_shares(design)
    # Animals of a pool who choose alike make its shares vary more than independent ones would.
    binomial = observed = 0.0
    for name, animals in shares.items():
        value, se, count = outcomes[name]
        if animals > 1 and se > 0:
            binomial += value * (1 - value) / (count * animals)
            observed += se**2
    dispersion = max(observed / binomial, 1) if binomial > 0 else 1

    found = {}
    for name, estimate in outcomes.items():
        expected, sd = theory.values.get(name, math.nan), theory.sds.get(name, math.nan)
        if math.isnan(expected):
            continue
        if name not in shares or sd > 0 or not 0 < expected < 1:
            found[name] = _score(estimate, expected, sd)
        elif design.shares_luck and not _is_constant(estimate, expected):
            found[name] = _quasi_binomial_score(estimate, expected)
        else:
            variance = expected * (1 - expected) * min(dispersion / shares[name], 1)
            found[name] = _score(estimate, expected, math.sqrt(variance))
    return found


def misses_the_tail(estimate: Estimate, sd: float) -> bool:
    """Whether a sample of some size varies far less than theory's `sd`, for want of rare values."""
    is_narrow = 2 * estimate.se * math.sqrt(estimate.count) < sd
    return estimate.count >= 100 and is_narrow and not _is_constant(estimate, 0.0)


def widened(se: ArrayLike, count: ArrayLike) -> Floats:
    """Standard errors scaled so that ±1.96 of them is Student's 95% interval for `count` values."""
    return np.asarray(np.asarray(se) * stdtrit(np.asarray(count) - 1, 0.975) / ndtri(0.975))


def _animals_in_shares(design: Design) -> dict[str, int]:
    """For each share of animals, how many are sure to be behind one observation of it."""
    animals = {}
    for outcome in design.outcomes:
        counts_all = not isinstance(outcome, Mean) or outcome.among in (None, "done")
        for name, _, unit in outcome.labels:
            if unit == SHARE and not isinstance(outcome, Statistic):
                animals[name] = design.count if design.shares_luck and counts_all else 1
    return animals


def _is_constant(estimate: Estimate, expected: float) -> bool:
    """Whether all animals or replicates gave one value, but for rounding."""
    sd = estimate.se * math.sqrt(estimate.count)
    return sd <= _SUMMED_ROUNDING * max(abs(estimate.value), abs(expected))


def _score(estimate: Estimate, expected: float, sd: float) -> float:
    """The score of a mean, given the `sd` of one observation under theory, or NaN for that.

    A sample's own SD errs with its mean, which skews the score twice as much as theory's SD does,
    and the other way. Weighting their variances 1 to 2 therefore removes the skew to first order.
    """
    value, se, count = estimate
    is_constant = count < 2 or _is_constant(estimate, expected)
    if is_constant and math.isclose(value, expected, rel_tol=_THEORY_ACCURACY, abs_tol=1e-12):
        return 0.0
    if sd > 0 and count > 1:
        mixed = math.sqrt((2 * sd**2 / count + se**2) / 3)
        return _normal_score((value - expected) / mixed, 9 * (count - 1))  # Satterthwaite's df
    return math.nan if is_constant else _normal_score((value - expected) / se, count - 1)


def _quasi_binomial_score(estimate: Estimate, expected: float) -> float:
    """The same for a share whose variance is an unknown multiple of p (1 - p)."""
    value, se, count = estimate
    seen = value * (1 - value)
    scale = (2 * expected * (1 - expected) / seen + 1) / 3 if seen > 0 else 1
    return _normal_score((value - expected) / (se * math.sqrt(scale)), count - 1)


def _normal_score(t: float, df: float) -> float:
    """The standard normal value that is as far into its tail as this value of Student's t."""
    if math.isnan(t):
        return math.nan
    tail = stdtr(df, -abs(t))
    size = -ndtri(tail) if tail > 1e-300 else math.sqrt(df * math.log1p(t * t / df))  # its limit
    return math.copysign(size, t)
