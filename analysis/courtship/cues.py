"""Refusing and accepting females along the scale of attractiveness, and the best threshold.

That threshold maximises the long-run mating rate (Lange & Dukas 2009, section 2.3). The lengths
of a female's stages fix the two distributions, and can be recovered from their means.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PPoly
from scipy.optimize import brentq, minimize_scalar

from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import ACCEPTING_MEAN, REFUSING_MEAN
from abm.courtship.population import cross_section
from abm.errors import InputError
from analysis.arrays import Floats

CLOSE = 1e-9  # means that differ by less count as equal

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


def population_means(beta: float, gamma: float) -> tuple[float, float]:
    """(u, v), the mean attractiveness of refusing and of accepting females."""
    world = CourtshipWorld(beta=beta, gamma=gamma)
    return cross_section(world.beta, world.gamma).means


def stages_from_means(u: float, v: float) -> tuple[float, float]:
    """The (beta, gamma) whose refusing and accepting females average `u` and `v`.

    Few pairs of means can arise; for the rest the error says which `v` could go with this `u`.
    Where two populations share their means, this is the one with the smaller beta.
    """
    if math.dist((u, v), (REFUSING_MEAN, ACCEPTING_MEAN)) < CLOSE:
        return 0.0, 1.0
    if not 1e-6 < u < 5 / 12:
        raise InputError(f"u must be above 1e-06 and below 5/12 in any population, got {u:g}")

    def gamma(beta: float) -> float:
        c = 3 * u - 2 * beta  # from u = β/3 + (β² + βγ + γ²) / 3(β + γ)
        return (c + math.sqrt(c * c + 4 * beta * c)) / 2

    def excess(beta: float) -> float:
        return cross_section(beta, gamma(beta)).means[1] - v

    # beta + gamma reaches 1 where β² = 3u - 1, and beta reaches gamma at 6u/5.
    betas = np.linspace(math.sqrt(max(0.0, 3 * u - 1)), 1.2 * u, 17)
    # v can turn back as beta grows, so both its extremes join the scan.
    for sign in (1, -1):
        nearest = int(np.argmin([sign * excess(beta) for beta in betas]))
        around = betas[max(nearest - 1, 0)], betas[min(nearest + 1, len(betas) - 1)]
        turn = minimize_scalar(
            lambda beta, s: s * excess(beta), bounds=around, args=(sign,), options={"xatol": 1e-5}
        )
        betas = np.union1d(betas, [turn.x])
    excesses = np.array([excess(beta) for beta in betas])
    for index, beta in enumerate(betas):
        if index and excesses[index - 1] * excesses[index] < 0:
            beta = brentq(excess, betas[index - 1], beta, xtol=1e-12)
        if abs(excess(beta)) < CLOSE:
            return float(beta), gamma(beta)
    reach = [excess(beta) + v for beta in betas]
    raise InputError(
        f"no population has these means: with u={u:g}, v must be between {min(reach):.6g} and "
        f"{max(reach):.6g}, got {v:g}"
    )
