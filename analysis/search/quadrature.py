"""Averages over the normal distribution of male quality.

The functions averaged are costly but vectorised, and sharp near a few known qualities. So the
range is cut into Gauss-Legendre panels that crowd there, and all rough panels are halved at once.
SciPy's `cubature` gives the same totals but took 3 to 4 times as long for walks and 20 to 50 times
for diffusions, and it keeps no interpolant for `Integral.up_to`.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from abm.search.policy import ROOT_2PI, unit_legendre
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError

USUAL_REACH = 8.5  # SDs from the mean; one male in 1e17 lies beyond
FULL_REACH = 38.0  # where the normal density underflows

_ORDER = 16
_WIDEST = 3.0
ROUGHNESS = 3e-7  # of the interpolant; a Gauss rule's own error is nearer the square of it
MOST_PANELS = 3000

_NODES, _WEIGHTS = unit_legendre(_ORDER)
_TO_SERIES = np.linalg.inv(legendre.legvander(2 * _NODES - 1, _ORDER - 1)).T


def normal_density(x: Floats) -> Floats:
    return np.exp(-0.5 * x * x) / ROOT_2PI


@dataclass(frozen=True)
class Integral:
    """Functions of standardised quality times its density, by (function, panel, node)."""

    left: Floats
    width: Floats
    values: Floats

    def total(self, power: int = 0) -> Floats:
        """The mean of each function times standardised quality to this `power`."""
        nodes = self.left[:, None] + self.width[:, None] * _NODES
        return np.asarray(self.values * nodes**power @ _WEIGHTS @ self.width)

    def moments(self, shift: float) -> Floats:
        """The means of f(u - shift) times 1, u and u², for each f(u) and a shift of 1 at most."""
        nodes = (self.left[:, None] + self.width[:, None] * _NODES).ravel() + shift
        tilt = np.exp(-shift * (nodes - shift / 2))  # the density here over that where f was taken
        weights = np.outer(self.width, _WEIGHTS).ravel() * tilt
        return weights * nodes ** np.arange(3)[:, None] @ self.values.reshape(-1, len(nodes)).T

    def up_to(self, limits: ArrayLike) -> Floats:
        """Each function's integral over the males below each limit."""
        ends = np.asarray(limits, dtype=float)
        panel = np.maximum(np.searchsorted(self.left, ends) - 1, 0)
        whole = self.values @ _WEIGHTS * self.width
        before = np.cumsum(whole, axis=1) - whole
        place = np.clip(2 * (ends - self.left[panel]) / self.width[panel] - 1, -1, 1)
        series = legendre.legint(self.values @ _TO_SERIES, lbnd=-1, scl=0.5, axis=2)[:, panel]
        part = (series * legendre.legvander(place, _ORDER)).sum(axis=2)
        return np.asarray(before[:, panel] + part * self.width[panel])


def integrate(
    functions: Callable[[Floats], Floats],
    landmarks: Iterable[tuple[float, float]],
    reach: float = USUAL_REACH,
    floor: float = 0.0,
    roughness: ArrayLike = ROUGHNESS,
) -> Integral:
    """Integrate `functions`, which returns a row for each, against the standard normal density.

    A landmark is a place where they change quickly, and over what width. Each is integrated to
    within its `roughness` times its own total, or times `floor` if that is larger.
    """

    def sample(left: Floats, width: Floats) -> Floats:
        nodes = left[:, None] + width[:, None] * _NODES
        return functions(nodes.ravel()).reshape(-1, *nodes.shape) * normal_density(nodes)

    edges = _first_edges(landmarks, reach)
    left, width = edges[:-1], np.diff(edges)
    values = sample(left, width)
    while len(left) <= MOST_PANELS and np.isfinite(values).all():
        size = np.maximum(np.abs(values @ _WEIGHTS) @ width, max(floor, 1e-300))
        error = np.abs(values @ _TO_SERIES[:, -2:]).sum(axis=2) * width
        rough = (error > np.multiply(roughness, size)[:, None]).any(axis=0)
        if not rough.any():
            order = np.argsort(left)
            return Integral(left[order], width[order], values[:, order])
        halves = np.tile(width[rough] / 2, 2)
        starts = np.concatenate([left[rough], left[rough] + width[rough] / 2])
        left, width = np.append(left[~rough], starts), np.append(width[~rough], halves)
        values = np.concatenate([values[:, ~rough], sample(starts, halves)], axis=1)
    raise NoTheoryError("the average over males cannot be computed accurately in this world")


def _first_edges(landmarks: Iterable[tuple[float, float]], reach: float) -> Floats:
    """Panels that widen away from each landmark, none of them wider than a few SDs."""
    marks = [-USUAL_REACH, reach]
    for place, width in landmarks:
        finest = min(max(2 * width, 1e-14), _WIDEST)
        ladder = finest * 3.0 ** np.arange(math.ceil(math.log(_WIDEST / finest, 3)))
        marks += [place, *(place + ladder), *(place - ladder)]
    edges = np.unique(np.clip(marks, -USUAL_REACH, reach))
    pieces = np.cumsum(np.append(0, np.ceil(np.diff(edges) / _WIDEST)))
    return np.asarray(np.interp(np.arange(pieces[-1] + 1), pieces, edges))
