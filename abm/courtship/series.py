"""Power series in two variables, enough to differentiate a root implicitly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

Term: TypeAlias = "Series | float"


@dataclass(frozen=True)
class Series:
    """The sum of ``terms[h, j] * du**h * dv**j``, cut off beyond a total order."""

    terms: NDArray[np.float64]

    def __add__(self, other: Term) -> "Series":
        if isinstance(other, Series):
            return Series(self.terms + other.terms)
        terms = self.terms.copy()
        terms[0, 0] += other
        return Series(terms)

    def __sub__(self, other: Term) -> "Series":
        return self + -1.0 * other

    def __mul__(self, other: Term) -> "Series":
        if not isinstance(other, Series):
            return Series(self.terms * other)
        size = len(self.terms)
        product = np.zeros((size, size))
        for (h, j), term in np.ndenumerate(self.terms):
            product[h:, j:] += term * other.terms[: size - h, : size - j]
        return Series(np.fliplr(np.triu(np.fliplr(product))))

    __radd__ = __add__
    __rmul__ = __mul__

    def into(self, curve: Polynomial) -> "Series":
        """The polynomial, with this series as its argument."""
        total = 0.0 * self
        for coefficient in curve.coef[::-1]:
            total = total * self + float(coefficient)
        return total


def expand_root(
    equation: Callable[[Series, Series, Series], Series],
    at: tuple[float, float, float],
    order: int,
) -> NDArray[np.float64]:
    """Taylor coefficients b[h, j] of the z(u, v) that solves ``equation(z, u, v) = 0``.

    `at` is a known solution (z, u, v). Each step of Newton's method, taken on series and with the
    slope at that point, makes one more order exact.
    """
    size = max(order, 1) + 1
    zero, du, dv = (Series(terms) for terms in np.zeros((3, size, size)))
    du.terms[1, 0] = dv.terms[0, 1] = 1
    z, u, v = (zero + value for value in at)
    slope = equation(z + du, u, v).terms[1, 0]
    for _ in range(order):
        z -= equation(z, u + du, v + dv) * (1 / slope)
    return z.terms[: order + 1, : order + 1]
