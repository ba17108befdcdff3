"""The cross-section of cycling females (Lange & Dukas 2009, eqs 24-32).

A cycle covers three random distances along the scale of attractiveness: a jump t_W, then t_U while
she refuses and t_V while she accepts. All their distributions are piecewise polynomials.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import factorial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.interpolate import PPoly

# Up to eight polynomials in x - knot, each holding from its knot on, highest power first.
TAIL = np.dtype([("knots", "f8", 8), ("terms", "f8", (8, 9))], align=True)

# A distribution function, as the sum over (c, k, p) of c (x - k)^p / p! wherever x >= k. Its terms
# cancel badly when a distance has a narrow range, so they are kept as exact fractions.
Ramps = list[tuple[Any, Any, int]]


@dataclass(frozen=True)
class CrossSection:
    """The distribution functions of a cycle's landmarks, and the densities that follow."""

    jumped: "PPoly"  # F_W: where she starts to refuse
    matured: "PPoly"  # F_A: where she starts to accept
    finished: "PPoly"  # F_B: where she stops
    refusing: "PPoly"  # F_W (1 - F_A), eq. 26, scaled to an area of 1
    accepting: "PPoly"  # F_A (1 - F_B), eq. 27, likewise
    refusing_span: float  # D_U, the mean distance that she covers while refusing
    accepting_span: float  # D_V

    @property
    def means(self) -> tuple[float, float]:
        """(u, v), the mean attractiveness of refusing and of accepting females."""
        u, v = (1 - cue.antiderivative(2)(1.0) for cue in (self.refusing, self.accepting))
        return float(u), float(v)


@lru_cache(maxsize=256)
def cross_section(beta: float, gamma: float) -> CrossSection:
    """The population with these stage lengths; (0, 1) is the paper's limit."""
    from scipy.interpolate import PPoly

    b, g = (Fraction(value).limit_denominator(10**12) for value in (beta, gamma))
    zero, one = Fraction(0), Fraction(1)
    corners = (b, 2 * b, g, b + g, 1 - g, 1 + b - g, 1 - b)
    knots = sorted({zero, one, *(corner for corner in corners if 0 < corner < 1)})
    edges = np.array(knots, dtype=float)
    w, a, f = (_pieces(ramps, knots[:-1]) for ramps in landmarks(b, g))

    def between(entered: NDArray[np.float64], left: NDArray[np.float64]) -> "tuple[PPoly, float]":
        staying = np.eye(1, left.shape[1], left.shape[1] - 1) - left
        pieces = np.array([np.convolve(*pair) for pair in zip(entered, staying, strict=True)]).T
        area = float(PPoly(pieces, edges).integrate(0, 1))
        return PPoly(pieces / area, edges), area

    (refusing, refusing_span), (accepting, accepting_span) = between(w, a), between(a, f)
    jumped, matured, finished = (PPoly(pieces.T, edges) for pieces in (w, a, f))
    return CrossSection(
        jumped, matured, finished, refusing, accepting, refusing_span, accepting_span
    )


def landmarks(beta: Any, gamma: Any) -> tuple[Ramps, Ramps, Ramps]:
    """F_W, F_A and F_B (eqs 24, 25), for one pair of fractions or for arrays of pairs."""
    jump: Ramps = [(Fraction(1), 0, 0)]
    if np.all(beta):
        jump = [(2 / beta, 0, 1), (-2 / beta**2, 0, 2), (2 / beta**2, beta, 2)]
    mature = _add_uniform(jump, beta, gamma)
    return jump, mature, _add_uniform(mature, 0, np.maximum(1 - beta - gamma, 0))


def accepting_tail(beta: float, gamma: float) -> NDArray[np.void]:
    """The share of accepting females above x, as a record that compiled code can read."""
    below = cross_section(beta, gamma).accepting.antiderivative()
    used, tail = len(below.x) - 1, np.zeros((), TAIL)
    tail["knots"][:used], tail["knots"][used:] = below.x[:-1], np.inf
    tail["terms"][:used, -len(below.c) :] = -below.c.T
    tail["terms"][:used, -1] += 1
    return tail


def _add_uniform(ramps: Ramps, low: Any, high: Any) -> Ramps:
    """The distribution after adding a distance drawn evenly from `low` to `high`."""
    if np.all(low == high):
        return [(c, k + low, p) for c, k, p in ramps]
    ends = ((1, low), (-1, high))
    return [(sign * c / (high - low), k + end, p + 1) for c, k, p in ramps for sign, end in ends]


def _pieces(ramps: Ramps, starts: Sequence[Fraction]) -> NDArray[np.float64]:
    """For each start, the polynomial in x - start that holds from there, highest power first."""

    def coefficient(start: Fraction, power: int) -> float:
        begun = ((c, start - k, p - power) for c, k, p in ramps if k <= start and p >= power)
        return float(sum(c * x**p / factorial(p) for c, x, p in begun) / factorial(power))

    powers = range(max(p for _, _, p in ramps), -1, -1)
    return np.array([[coefficient(start, power) for power in powers] for start in starts])
