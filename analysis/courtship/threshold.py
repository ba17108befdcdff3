"""The threshold that maximises the long-run mating rate (Lange & Dukas 2009, section 2.3)."""

import numpy as np
from numpy.typing import ArrayLike

from abm.courtship import policy
from abm.courtship.parameters import CourtshipWorld
from analysis.arrays import Floats
from analysis.courtship.cues import Pool, undisturbed_pool


def marginal_gain(pool: Pool, threshold: ArrayLike, cost_ratio: float) -> Floats:
    """Eq. 10: positive where a higher threshold would raise the mating rate, zero at the best."""
    refusals_saved = (1 - pool.prevalence) * pool.refusing.density(threshold)
    time_saved = cost_ratio * refusals_saved * pool.accepting.tail(threshold)
    matings_lost = pool.accepting.density(threshold) * (1 + cost_ratio * pool.refusals(threshold))
    return time_saved - matings_lost


def best_threshold(pool: Pool, cost_ratio: float) -> float:
    """The threshold of least relative cost, however many local optima there are."""
    from scipy.optimize import brentq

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


def undisturbed_optimum(world: CourtshipWorld) -> float:
    """z*, the best fixed threshold while mating leaves females unchanged."""
    if world.limit_population:
        return policy.optimal_threshold(world.waste)
    return best_threshold(undisturbed_pool(world), world.cost_ratio)
