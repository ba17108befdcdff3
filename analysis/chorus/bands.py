"""Exact choices and latencies of a female who listens on while the leader is within a band.

The band may change with each look, as a Bayesian female's does, and females may differ lastingly.
The lead and the sum of her two totals are independent random walks. A lasting difference gives a
walk an unknown drift, of which its place is a sufficient statistic, so each step is still normal
given that place. The undecided females are carried from look to look on Gauss-Legendre nodes.

Every table is made anew at each look, so where none changes `sequential` is far quicker.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from analysis.arrays import Floats
from analysis.chorus.choice import gauss_panels, normal_density
from analysis.chorus.repeats import both_below
from analysis.results.theory import NoTheoryError

MOST_CELLS, MOST_WORK = 2e7, 3e8  # of a look's tables, and of all: a few seconds
_NEGLIGIBLE = 1e-15


class Band(NamedTuple):
    """How far `below` and `above` a tie with max(R, 0) the leader may be for her to go on.

    Both are linear between these totals R of the `runner_up`, and constant beyond them.
    """

    runner_up: Floats
    below: Floats
    above: Floats


@dataclass(frozen=True)
class Walk:
    """A random walk whose drift is normal between females."""

    start: float
    drift: float
    step_variance: float
    drift_variance: float

    def ahead(self, places: Floats, looks: int) -> tuple[Floats, float]:
        """The means and the SD of the next place, from these places after so many looks."""
        weight = self.drift_variance / (self.step_variance + looks * self.drift_variance)
        surplus = places - self.start - looks * self.drift
        return places + self.drift + weight * surplus, math.sqrt(self.step_variance * (1 + weight))

    @property
    def scale(self) -> float:
        """The least distance over which a step's density changes much, at either end."""
        return math.sqrt(self.step_variance / (2 if self.drift_variance else 1))


def banded_listening(
    z: Floats,
    bands: Sequence[Band],
    *,
    start: float = 0.0,
    shared_noise: float = 0.0,
    individual_sd: float = 0.0,
    threshold_sd: float = 0.0,
    forced: bool = False,
) -> Floats:
    """The chances of each of one or two callers and of nobody, with one row a look.

    All is in SDs of the noise above the threshold, and each total begins at `start`. There is a
    band for each look, and a female who is still within the last takes nobody.
    """
    own, shared = individual_sd**2, threshold_sd**2
    females: _OneTotal | _TwoTotals
    if len(z) == 1:
        if forced:
            return np.array([[1.0, 0.0]])
        females = _OneTotal(Walk(start, z[0], 1, own + shared), is_lead=False)
    else:
        lead = Walk(0, z[0] - z[1], 2 * (1 - shared_noise), 2 * own)
        total = Walk(2 * start, z[0] + z[1], 2 * (1 + shared_noise), 2 * own + 4 * shared)
        females = _OneTotal(lead, is_lead=True) if forced else _TwoTotals(lead, total)
    rows = []
    for looks, band in enumerate(bands):
        rows.append(females.look(looks, band).clip(min=0))
        if females.mass.sum() < 1e-13:
            break
    rows[-1][-1] += 0 if forced else females.mass.sum()
    return np.array(rows)


class _Undecided:
    """The females still listening, as a `mass` at each of some nodes."""

    def __init__(self) -> None:
        self.mass, self._work = np.ones(1), 0.0

    def _charge(self, cells: float) -> None:
        self._work += cells + 20_000  # a look costs that much however few its nodes
        if cells > MOST_CELLS or self._work > MOST_WORK:
            raise NoTheoryError("she may listen for too long to compute her choices exactly")

    def _support(self, means: Floats, sd: float) -> tuple[float, float]:
        """The range outside which a step from these means puts a negligible mass."""
        reach = sd * np.sqrt(2 * np.log((self.mass / _NEGLIGIBLE).clip(min=1)))
        return (means - reach).min(), (means + reach).max()

    def _nodes(self, low: Floats, high: Floats, scale: float) -> tuple[Floats, Floats]:
        """Nodes and weights of each interval (rows); one that runs backwards is empty."""
        width = float((high - low).max(initial=0)) / scale
        self._charge(width**2 if width > 100 else 0)  # of finding so many nodes
        edges = np.column_stack([low, np.maximum(low, high)])
        return gauss_panels(edges, math.ceil(2.2 * width + 2 * min(width, 1.5)) + 2)


class _OneTotal(_Undecided):
    """A lone caller's total, or the lead between two of whom she must take one."""

    def __init__(self, walk: Walk, is_lead: bool) -> None:
        super().__init__()
        self.walk, self.is_lead, self.places = walk, is_lead, np.array([walk.start], float)

    def look(self, looks: int, band: Band) -> Floats:
        means, sd = self.walk.ahead(self.places, looks)
        below, above = (band.above[-1],) * 2 if self.is_lead else (band.below[0], band.above[0])
        low, high = np.clip([[0, -below], [above, 0]], *self._support(means, sd))
        places, weights = self._nodes(low, high, self.walk.scale)
        self._charge(places.size * means.size)
        ends = self.mass @ ndtr(np.column_stack([means - above, -below - means]) / sd)
        self.places = places.ravel()
        self.mass = weights.ravel() * (normal_density(self.places[:, None], means, sd) @ self.mass)
        return np.append(ends, 0) if self.is_lead else np.asarray(ends)


class _TwoTotals(_Undecided):
    """The lead and the sum of two callers' totals."""

    def __init__(self, lead: Walk, total: Walk) -> None:
        super().__init__()
        self.walks, self.places = (lead, total), np.array([[lead.start], [total.start]], float)
        self.scale = 1 / math.hypot(1 / lead.scale, 1 / total.scale)

    def look(self, looks: int, band: Band) -> Floats:
        """Those who stop for an option are all who now favour it, less those who go on."""
        steps = [walk.ahead(at, looks) for walk, at in zip(self.walks, self.places, strict=True)]
        (lead, lead_sd), (total, total_sd) = steps
        sd = math.hypot(lead_sd, total_sd) / 2  # of either caller's total
        first, second = (total + lead) / 2, (total - lead) / 2
        # Correlations: of a total with the lead, and of the two totals.
        with_lead, between = lead_sd / (2 * sd), 1 - (lead_sd / sd) ** 2 / 2
        one = self.mass @ both_below(first / sd, lead / lead_sd, math.sqrt(1 - with_lead))
        nobody = self.mass @ both_below(-first / sd, -second / sd, math.sqrt(1 - between))
        favoured = np.array([one, self.mass.sum() - one - nobody, nobody])

        parts = [
            self._within(band, sign, self._support(other, sd), self._support(sign * lead, lead_sd))
            for sign, other in ((1, second), (-1, first))
        ]
        leads, totals, weights, option = np.hstack(parts)
        mass = weights * self._density(steps, (leads, totals))
        kept = mass > _NEGLIGIBLE
        self.places, self.mass = np.stack([leads, totals])[:, kept], mass[kept]
        return np.asarray(favoured - np.bincount(option.astype(int), mass, minlength=3))

    def _within(
        self, band: Band, sign: int, rivals: tuple[float, float], leads: tuple[float, float]
    ) -> Floats:
        """The band's nodes where one caller leads, as rows of lead, sum, weight and option."""
        edges = np.union1d(band.runner_up.clip(*rivals), rivals)
        wide = np.diff(edges) > self.scale / 2
        panels = [self._nodes(edges[:-1][~wide], edges[1:][~wide], self.scale)]
        for at in np.flatnonzero(wide):
            panels.append(self._nodes(edges[at : at + 1], edges[at + 1 : at + 2], self.scale))
        rival, rival_weights = (np.concatenate(p, axis=None) for p in zip(*panels, strict=True))
        tie, rows = rival.clip(min=0), []
        below, above = (np.interp(rival, band.runner_up, side) for side in (band.below, band.above))
        for option, low, high in (sign < 0, tie, tie + above), (2, tie - below, tie):
            low, high = np.maximum(low, rival + leads[0]), np.minimum(high, rival + leads[1])
            some = high > low
            self._charge(some.sum() * 3 * (high - low).max(initial=0) / self.scale)
            leader, weights = self._nodes(low[some], high[some], self.scale)
            behind, area = rival[some, None], 2 * weights * rival_weights[some, None]
            columns = sign * (leader - behind), leader + behind, area, option + 0 * area
            rows.append(np.reshape(columns, (4, -1)))
        return np.hstack(rows)

    def _density(self, steps: list[tuple[Floats, float]], at: tuple[Floats, Floats]) -> Floats:
        """Each walk steps in two halves by way of an even grid, which keeps the tables narrow."""
        if not len(at[0]):
            return at[0]
        scatter, gather = [], []
        for (means, sd), places in zip(steps, at, strict=True):
            half, spacing = sd / math.sqrt(2), 0.55 * sd
            low, high = self._support(means, half)
            low, high = max(low, places.min() - 8 * half), min(high, places.max() + 8 * half)
            self._charge((high - low) / spacing * (len(means) + len(places)))
            even = np.arange(low, high + spacing, spacing)
            scatter.append(spacing * normal_density(even, means[:, None], half))
            gather.append(normal_density(even, places[:, None], half))
        halfway = (scatter[0].T * self.mass) @ scatter[1]
        return np.asarray(((gather[0] @ halfway) * gather[1]).sum(axis=1))
