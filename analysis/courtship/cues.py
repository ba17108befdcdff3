"""Refusing and accepting females along the scale of attractiveness, and the best threshold.

That threshold maximises the long-run mating rate (Lange & Dukas 2009, section 2.3).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PPoly
from scipy.optimize import brentq

from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import ACCEPTING_MEAN, REFUSING_MEAN
from abm.courtship.population import cross_section
from analysis.arrays import Floats

Curve: TypeAlias = Callable[[Any], Floats]


@dataclass(frozen=True)
class Cue:
    """The distribution of attractiveness in one kind of female."""

    density: Curve
    tail: Curve  # the share at or above a threshold
    landmarks: Floats  # values close enough together to show every turn of the density


@dataclass(frozen=True)
class Pool:
    """Refusing females (U), accepting ones (V), and the share of the latter."""

    refusing: Cue
    accepting: Cue
    prevalence: float

    def refusals(self, threshold: ArrayLike) -> Floats:
        """G_U, the chance that an encounter ends in a courtship refused."""
        return (1 - self.prevalence) * self.refusing.tail(threshold)

    def matings(self, threshold: ArrayLike) -> Floats:
        """G_V, the chance that an encounter ends in a mating."""
        return self.prevalence * self.accepting.tail(threshold)

    def acceptance(self, threshold: ArrayLike) -> Floats:
        """P(V | x ≥ z), the chance that a courted female accepts (eq. 5)."""
        matings = self.matings(threshold)
        with np.errstate(invalid="ignore"):
            return matings / (matings + self.refusals(threshold))

    def relative_cost(self, threshold: ArrayLike, cost_ratio: float) -> Floats:
        """C_rel (eq. 9): the time spent searching and courting for each mating, in searches."""
        with np.errstate(divide="ignore", over="ignore"):
            wasted = (1 + cost_ratio * self.refusals(threshold)) / self.matings(threshold)
        return cost_ratio + wasted


def limit_pool(
    prevalence: float = 0.01, u: float = REFUSING_MEAN, v: float = ACCEPTING_MEAN
) -> Pool:
    """The limit population (eqs 31, 32), stretched so that its two means are `u` and `v`."""

    def stretched(density: Curve, tail: Curve, top: float) -> Cue:
        return Cue(
            lambda x: density(np.clip(np.divide(x, top), 0, 1)) * np.greater_equal(x, 0) / top,
            lambda x: tail(np.clip(np.divide(x, top), 0, 1)),
            np.linspace(0, top, 513),
        )

    return Pool(
        stretched(lambda x: 2 * (1 - x), lambda x: (1 - x) ** 2, 3 * u),
        stretched(lambda x: 6 * x * (1 - x), lambda x: (1 - x) ** 2 * (1 + 2 * x), 2 * v),
        prevalence,
    )


def undisturbed_pool(world: CourtshipWorld) -> Pool:
    """The females of this world while mating leaves them unchanged."""
    if world.limit_population:
        return limit_pool(world.prevalence)
    females = cross_section(world.beta, world.gamma)
    refusing = piecewise_cue(females.refusing, top=world.beta + world.gamma)
    return Pool(refusing, piecewise_cue(females.accepting), world.prevalence)


def piecewise_cue(density: PPoly, top: float = 1.0) -> Cue:
    """The cue with this density, which ends at `top`."""
    below = density.antiderivative()
    return Cue(
        lambda x: np.maximum(density(x), 0) * np.greater_equal(x, 0) * np.less(x, top),
        lambda x: np.clip(1 - below(np.clip(x, 0, top)), 0, 1) * np.less(x, top),
        np.union1d(density.x, np.linspace(0, top, 513)),
    )


def marginal_gain(pool: Pool, threshold: ArrayLike, cost_ratio: float) -> Floats:
    """Eq. 10: positive where a higher threshold would raise the mating rate, zero at the best."""
    refusals_saved = (1 - pool.prevalence) * pool.refusing.density(threshold)
    time_saved = cost_ratio * refusals_saved * pool.accepting.tail(threshold)
    matings_lost = pool.accepting.density(threshold) * (1 + cost_ratio * pool.refusals(threshold))
    return time_saved - matings_lost


def best_threshold(pool: Pool, cost_ratio: float) -> float:
    """The threshold of least relative cost, however many local optima there are."""

    def gain(threshold: float) -> float:
        return float(marginal_gain(pool, threshold, cost_ratio))

    grid = np.union1d(pool.refusing.landmarks, pool.accepting.landmarks)
    with np.errstate(invalid="ignore"):  # a density may be infinite at its edge
        gains = marginal_gain(pool, grid, cost_ratio)
    turns = np.flatnonzero((gains[:-1] > 0) & (gains[1:] <= 0))
    roots = [brentq(gain, grid[turn], grid[turn + 1], xtol=1e-300, disp=False) for turn in turns]
    # The optimum may also sit at an edge or a gap of a distribution, where eq. 10 need not hold.
    candidates = np.concatenate([roots, grid])
    costs = pool.relative_cost(candidates, cost_ratio)
    return float(candidates[np.argmax(costs <= costs.min() * (1 + 1e-14))])
