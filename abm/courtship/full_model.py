"""The best threshold for a male who knows the full (β, γ) model of the females (Appendix A.3).

No formula gives it, so it is solved numerically before the run. A male who knows β and γ stretches
the two true distributions to his means, as the paper's males do with those of the limit. One who
does not infers β and γ from his means.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike, NDArray

from abm.courtship.policy import PIECES, expand_optimum, tabulate
from abm.courtship.population import cross_section, landmarks

Floats = NDArray[np.float64]

STEPS = 200  # of each mean from 0 to 1, in the table of inferred thresholds
INFERRED = np.dtype([("threshold", "f8", (STEPS + 1, STEPS + 1))], align=True)


def stretched_threshold(
    u: ArrayLike, v: ArrayLike, beta: float, gamma: float, waste: float
) -> Floats:
    """b(u, v), when this population's two distributions are stretched to the means u and v."""
    females = cross_section(beta, gamma)
    refusing_scale, accepting_scale = (
        np.maximum(belief, 1e-12) / mean for belief, mean in zip((u, v), females.means, strict=True)
    )
    refusing, accepting = females.refusing, females.accepting
    refusing_below, accepting_below = refusing.antiderivative(), accepting.antiderivative()

    def costs_and_matings(z: Floats) -> tuple[Floats, Floats]:
        refusals = 1 - refusing_below(z / refusing_scale)
        return 1 + waste * refusals, 1 - accepting_below(z / accepting_scale)

    # There can be two local optima, so a scan finds the better before eq. 10 is solved.
    top = np.minimum((beta + gamma) * refusing_scale, accepting_scale)
    costs, matings = costs_and_matings(np.multiply.outer(np.arange(256) / 256, top))
    nearest = np.argmax(matings / costs, axis=0)
    low, high = top * np.maximum(nearest - 1, 0) / 256, top * (nearest + 1) / 256
    for _ in range(45):
        z = (low + high) / 2
        costs, matings = costs_and_matings(z)
        saved = waste * refusing(z / refusing_scale) / refusing_scale * matings
        is_too_low = saved > accepting(z / accepting_scale) / accepting_scale * costs
        low, high = np.where(is_too_low, z, low), np.where(is_too_low, high, z)
    return np.asarray(low)


@lru_cache(maxsize=256)
def true_threshold(beta: float, gamma: float, waste: float) -> float:
    """z*, the best threshold in this population."""
    return float(stretched_threshold(*cross_section(beta, gamma).means, beta, gamma, waste))


@lru_cache(maxsize=256)
def stretched_table(beta: float, gamma: float, waste: float) -> NDArray[np.void]:
    """`stretched_threshold` as a table. A piece that holds a corner or a jump is a chord."""

    def solve(shares: Floats) -> Floats:
        return stretched_threshold(shares, 1 - shares, beta, gamma, waste)

    table, ends = tabulate(solve, tolerance=1e-4), solve(np.linspace(0, 1, PIECES + 1))
    chords = np.zeros_like(table["terms"])
    chords[:-1, -2], chords[:-1, -1] = np.diff(ends), ends[:-1]
    table["terms"] = np.where(np.isnan(table["terms"]), chords, table["terms"])
    table.flags.writeable = False
    return table


@lru_cache(maxsize=256)
def stretched_coefficients(beta: float, gamma: float, waste: float) -> Floats:
    """b[h, j], the Taylor coefficients of `stretched_threshold` about the true means."""
    females, best = cross_section(beta, gamma), true_threshold(beta, gamma, waste)
    if best < 1e-9:  # courting costs nothing, so he courts everyone whatever he believes
        return np.zeros((4, 4))
    refusing, accepting = (
        1 - Polynomial([below(best, power) / math.factorial(power) for power in range(5)])
        for below in (females.refusing.antiderivative(), females.accepting.antiderivative())
    )
    return expand_optimum(refusing, accepting, (best, *females.means), waste, 3)


class Populations(NamedTuple):
    """Populations on a grid of β and γ, one a row."""

    beta: Floats
    gamma: Floats
    means: Floats  # u and v
    tails: Floats  # of refusing and of accepting females, at even steps of the threshold

    def best_thresholds(self, waste: float) -> Floats:
        """The best threshold in each, to the nearest step."""
        refusals, matings = self.tails
        return np.asarray(np.argmax(matings / (1 + waste * refusals), axis=1) / matings.shape[1])


@cache
def populations() -> Populations:
    """All populations, with β and γ in steps of 0.01."""
    i, j = np.mgrid[:50, :100].reshape(2, -1)
    allowed = (i < j) & (i + j < 99)
    beta, gamma = (i[allowed] + 0.5) / 100, (j[allowed] + 0.5) / 100
    x = (np.arange(400) + 0.5) / 400
    jumped, matured, finished = (
        sum(c * np.maximum(x - k, 0) ** p / math.factorial(p) for c, k, p in ramps)
        for ramps in landmarks(beta[:, None], gamma[:, None])
    )
    shares = np.array([jumped * (1 - matured), matured * (1 - finished)])  # eqs 26 and 27
    shares /= shares.sum(axis=2, keepdims=True)
    return Populations(beta, gamma, (shares @ x).T, shares[..., ::-1].cumsum(axis=2)[..., ::-1])


@lru_cache(maxsize=16)
def inferred_table(waste: float) -> NDArray[np.void]:
    """For each pair of means, the best threshold of the population whose own are nearest."""
    table = np.zeros((), INFERRED)
    table["threshold"] = populations().best_thresholds(waste)[_nearest_populations()]
    table.flags.writeable = False
    return table


@cache
def _nearest_populations() -> NDArray[np.intp]:
    from scipy.spatial import KDTree

    beliefs = np.moveaxis(np.mgrid[: STEPS + 1, : STEPS + 1], 0, -1) / STEPS
    return np.asarray(KDTree(populations().means).query(beliefs)[1])
