"""The best threshold for a male who believes that the two kinds of female average u and v.

He takes refusing females to be Beta(1, 2) on [0, 3u] and accepting ones Beta(2, 2) on [0, 2v]
(Lange & Dukas 2009, eqs 31, 32). Costs enter through one number, `waste`: a = ω(1 - λ), the time
that courting everyone would lose to refusals for each minute of search.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.chebyshev import chebpts1
from numpy.typing import NDArray

from abm.courtship.series import Series, expand_root

REFUSING_MEAN = 1 / 3  # u in the limit population
ACCEPTING_MEAN = 1 / 2  # v
PIECES, TERMS = 128, 6  # of the table of b: its polynomials, and the coefficients of each
OUTLINE = np.dtype([("terms", "f8", (PIECES + 1, TERMS))], align=True)


def optimal_threshold(waste: float) -> float:
    """z*, the root of 3z = a(1 - z)³ (eq. 40): the best threshold in the limit population."""
    # The closed form is 1 - sinh(t) / r; written thus it keeps its digits when z* is small.
    squared = 4 * math.sinh(math.asinh(1.5 * math.sqrt(waste)) / 3) ** 2
    return squared / (3 + squared)


def bayes_threshold(u: float, v: float, waste: float, guess: float = 0.0) -> float:
    """b(u, v): the only root of eq. 39, with its sign corrected, between 0 and min(3u, 2v).

    Newton's method needs one step from a good `guess`, and the bracket makes any guess safe.
    """
    low, high = 0.0, min(3 * u, 2 * v)
    if high <= 0 or waste <= 0:
        return 0.0
    z, bend, refusals = guess, 2 * v - 9 * u, 27 * u * u
    for _ in range(200):
        gap, rest = waste * (z - 3 * u), 4 * v * v + z * (z + bend)
        value = refusals * z + gap * rest
        slope = refusals + waste * rest + gap * (2 * z + bend)
        if low < z < high:
            if abs(value) < 1e-5 * z * slope:
                return z - value / slope  # a step squares the error, which leaves about 1e-10
            low, high = (z, high) if value < 0 else (low, z)
        z = z - value / slope if slope > 0 else low
        if not low < z < high:
            z = (low + high) / 2
    return z


def fresh_correction(
    u: float, v: float, du: float, dv: float, waste: float
) -> tuple[float, float, float]:
    """The terms of first, second and third order in eq. 21, expanded about (u, v).

    Eq. 39 is a cubic form in (z, u, v), so its gradient gives every implicit derivative.
    """
    z = bayes_threshold(u, v, waste, 0.3 * min(u, v))
    by_z, by_u, by_v = _gradient(z, u, v, waste)
    if by_z <= 0:  # both means are 0, and b is straight along every line from there
        return bayes_threshold(du, dv, waste), 0.0, 0.0
    first = -(by_u * du + by_v * dv) / by_z
    step_z, step_u, step_v = _gradient(first, du, dv, waste)
    second = -(step_z * z + step_u * u + step_v * v) / by_z
    turn = _gradient(z + first, u + du, v + dv, waste)[0] - by_z - step_z
    third = -(second * turn + (step_z * first + step_u * du + step_v * dv) / 3) / by_z
    return first, second, third


def _gradient(z: float, u: float, v: float, waste: float) -> tuple[float, float, float]:
    gap, rest = waste * (z - 3 * u), waste * (4 * v * v + z * (z - 9 * u + 2 * v))
    by_z = 27 * u * u + rest + gap * (2 * z - 9 * u + 2 * v)
    return by_z, 54 * u * z - 3 * rest - 9 * z * gap, gap * (8 * v + 2 * z)


def tabulate(
    solve: Callable[[NDArray[np.float64]], NDArray[np.float64]], tolerance: float
) -> NDArray[np.void]:
    """b(s, 1 - s) as a polynomial on each short span of s. As b(cu, cv) = c b(u, v), that is all b.

    A piece that misses what `solve` gives by more than this share of its value is NaN.
    """
    nodes, checks = (1 + chebpts1(TERMS)) / 2, np.array([0, 0.5, 1])
    roots = solve((np.arange(PIECES)[:, None] + np.append(nodes, checks)) / PIECES)
    terms = np.linalg.solve(np.vander(nodes), roots[:, :TERMS].T).T
    close = np.isclose(terms @ np.vander(checks, TERMS).T, roots[:, TERMS:], rtol=tolerance, atol=0)
    table = np.full((), np.nan, OUTLINE)
    table["terms"][:PIECES] = np.where(close.all(axis=1, keepdims=True), terms, np.nan)
    return table


@lru_cache(maxsize=256)
def threshold_table(waste: float) -> NDArray[np.void]:
    """`bayes_threshold` as a table, to ten digits."""

    def solve(shares: NDArray[np.float64]) -> NDArray[np.float64]:
        roots, z = np.empty(shares.shape), 0.0
        for place, share in enumerate(shares.ravel().tolist()):
            for _ in range(2):  # the second solution starts from the first, and is exact
                roots.flat[place] = z = bayes_threshold(share, 1 - share, waste, z)
        return roots

    table = tabulate(solve, tolerance=1e-10)
    table.flags.writeable = False  # the cache hands the same array to everyone
    return table


@lru_cache(maxsize=256)
def taylor_coefficients(waste: float, order: int = 3) -> NDArray[np.float64]:
    """b[h, j], the coefficient of (u - 1/3)^h (v - 1/2)^j in the expansion of b(u, v)."""

    def optimality(z: Series, u: Series, v: Series) -> Series:
        return 27 * u * u * z + waste * (z - 3 * u) * (4 * v * v + z * (z - 9 * u + 2 * v))

    centre = (optimal_threshold(waste), REFUSING_MEAN, ACCEPTING_MEAN)
    coefficients = expand_root(optimality, centre, order)
    coefficients.flags.writeable = False
    return coefficients


def expand_optimum(
    refusing: Polynomial,
    accepting: Polynomial,
    at: tuple[float, float, float],
    waste: float,
    order: int,
    slide: bool = False,
) -> NDArray[np.float64]:
    """b[h, j] for cues of any shape, about the best threshold and the two means in `at`.

    Each cue is its tail, as a polynomial in the distance from that threshold. It changes its mean
    by stretching about zero, or with `slide` by sliding.
    """
    best, u0, v0 = at

    def moved(tail: Polynomial, z: Series, mean: Series, old: float) -> tuple[Series, Series]:
        """The tail and density at z once the mean has moved."""
        if slide:
            offset = z - mean + (old - best)
            return offset.into(tail), offset.into(-tail.deriv())
        reciprocal = Polynomial((-1.0) ** np.arange(len(z.terms)))  # of 1 + x
        shrink = (mean * (1 / old) - 1).into(reciprocal)
        offset = z * shrink - best
        return offset.into(tail), offset.into(-tail.deriv()) * shrink

    def optimality(z: Series, u: Series, v: Series) -> Series:
        tail_u, density_u = moved(refusing, z, u, u0)
        tail_v, density_v = moved(accepting, z, v, v0)
        return waste * density_u * tail_v - density_v * (1 + waste * tail_u)  # eq. 10

    return expand_root(optimality, at, order)
