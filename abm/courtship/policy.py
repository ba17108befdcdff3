"""The best threshold for a male who believes that the two kinds of female average u and v.

He takes refusing females to be Beta(1, 2) on [0, 3u] and accepting ones Beta(2, 2) on [0, 2v]
(Lange & Dukas 2009, eqs 31, 32). Costs enter through one number, `waste`: a = ω(1 - λ), the time
that courting everyone would lose to refusals for each minute of search.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from abm.courtship.series import Series, expand_root

REFUSING_MEAN = 1 / 3  # u in the limit population
ACCEPTING_MEAN = 1 / 2  # v
MEAN_RATIO = 3 / 2  # l = v / u, which males know innately
GUESSES = 256  # intervals in the table of first guesses


def optimal_threshold(waste: float) -> float:
    """z*, the root of 3z = a(1 - z)³ (eq. 40): the best threshold in the limit population."""
    # The closed form is 1 - sinh(t) / r; written thus it keeps its digits when z* is small.
    squared = 4 * math.sinh(math.asinh(1.5 * math.sqrt(waste)) / 3) ** 2
    return squared / (3 + squared)


def bayes_threshold(u: float, v: float, waste: float, guess: float = 0.0) -> float:
    """b(u, v): the only root of eq. 39, with its sign corrected, between 0 and min(3u, 2v).

    Halley's method needs one step from a good `guess`, and the bracket makes any guess safe.
    """
    low, high = 0.0, min(3 * u, 2 * v)
    if high <= 0 or waste <= 0:
        return 0.0
    z = guess if 0 < guess < high else high / 2
    for _ in range(200):
        gap, rest = z - 3 * u, 4 * v * v + z * (z - 9 * u + 2 * v)
        rest_slope = 2 * z - 9 * u + 2 * v
        value = 27 * u * u * z + waste * gap * rest
        slope = 27 * u * u + waste * (rest + gap * rest_slope)
        divisor = slope * slope - value * waste * (rest_slope + gap)
        better = z - value * slope / divisor if divisor > 0 else -1.0
        if abs(value) < 1e-4 * z * slope and divisor > 0:
            return better  # the error is cubed at each step, so about 1e-12 is left
        if value < 0:
            low = z
        else:
            high = z
        z = better if low < better < high else (low + high) / 2
    return z


@lru_cache(maxsize=256)
def first_guesses(waste: float) -> tuple[float, ...]:
    """b(s, 1 - s) at even steps of s. As b(cu, cv) = c b(u, v), this outlines the whole surface."""
    shares = (step / GUESSES for step in range(GUESSES + 1))
    return tuple(bayes_threshold(share, 1 - share, waste) for share in shares)


@lru_cache(maxsize=256)
def taylor_coefficients(waste: float, order: int = 3) -> NDArray[np.float64]:
    """b[h, j], the coefficient of (u - 1/3)^h (v - 1/2)^j in the expansion of b(u, v)."""

    def optimality(z: Series, u: Series, v: Series) -> Series:
        return 27 * u * u * z + waste * (z - 3 * u) * (4 * v * v + z * (z - 9 * u + 2 * v))

    centre = (optimal_threshold(waste), REFUSING_MEAN, ACCEPTING_MEAN)
    coefficients = expand_root(optimality, centre, order)
    coefficients.flags.writeable = False  # the cache hands the same array to everyone
    return coefficients
