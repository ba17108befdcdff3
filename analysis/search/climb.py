"""The top of a smooth function that is costly to evaluate."""

import math
from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import minimize

from analysis.arrays import Floats

_STEP = 1e-3  # of the differences that give slope and curvature
_LOWEST = 1e-300


def climb(
    height: Callable[[Floats], float], start: Floats, flat: float = 1e-6, enough: float = math.inf
) -> Floats:
    """Newton's method in a trust region, until the slope is `flat` or the height is `enough`.

    It climbs the logarithm, so that a low hill is measured as finely as a high one, and the height
    at `start` must be positive.
    """
    steps, best = _STEP * np.eye(len(start)), start

    @cache
    def known(*point: float) -> float:
        return -math.log(max(height(np.array(point)), _LOWEST))

    def depth(point: Floats) -> float:
        return known(*point)

    def slope(point: Floats) -> Floats:
        return np.array([(depth(point + s) - depth(point - s)) / (2 * _STEP) for s in steps])

    def curvature(point: Floats) -> Floats:
        here = depth(point)
        if here > depth(best):  # SciPy asks even at a point that it is about to reject
            return np.eye(len(point))
        bends = np.diag([depth(point + s) - 2 * here + depth(point - s) for s in steps])
        for i, j in combinations(range(len(point)), 2):
            one, other = point + steps[i], point + steps[j]
            bends[i, j] = bends[j, i] = depth(one + steps[j]) - depth(one) - depth(other) + here
        return bends / _STEP**2

    def watch(intermediate_result: Any) -> None:
        nonlocal best
        best = intermediate_result.x
        if -intermediate_result.fun > math.log(enough):
            raise StopIteration

    limits = {"gtol": flat, "initial_trust_radius": 0.5, "max_trust_radius": 2, "maxiter": 60}
    found = minimize(
        depth, start, (), "trust-exact", slope, curvature, callback=watch, options=limits
    )
    return np.asarray(found.x)
