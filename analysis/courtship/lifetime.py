"""The exact matings and encounters in the life of a male who keeps one threshold.

An encounter is passed over, refused or accepted, and each takes a fixed time. Given n courtships
with k matings among them, the next courtship begins in time if few enough females are passed over,
which is a negative binomial probability. Summing over n and k needs no grid of times, so it holds
for durations that are not whole numbers.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
from scipy.special import betainc, gammaln, xlog1py, xlogy

from abm.courtship.parameters import CourtshipWorld
from analysis.arrays import Floats
from analysis.courtship.cues import Pool, undisturbed_pool
from analysis.results.theory import NoTheoryError

MOST_TERMS = 2_000_000


@dataclass(frozen=True)
class Encounters:
    """The chance and the duration of each kind of encounter: passed over, refused, accepted."""

    chances: tuple[float, float, float]
    durations: tuple[float, float, float]

    @classmethod
    def at(cls, threshold: float, world: CourtshipWorld, pool: Pool | None = None) -> "Encounters":
        """Those of a male with this threshold, among undisturbed females unless `pool` is given."""
        pool = pool or undisturbed_pool(world)
        refused, accepted = float(pool.refusals(threshold)), float(pool.matings(threshold))
        courted = world.search_time + world.court_time
        return cls(
            (max(0.0, 1 - refused - accepted), refused, accepted),
            (world.search_time, courted + world.refusal_time, courted + world.mate_time),
        )

    @property
    def mean_duration(self) -> float:
        """C_tot, the mean minutes that an encounter takes."""
        return float(np.dot(self.chances, self.durations))

    @property
    def mating_rate(self) -> float:
        """R, the matings a minute in the long run."""
        return self.chances[2] / self.mean_duration

    def expected(self, last_start: float) -> float:
        """The mean number that begin by `last_start`. Times G_V, it is the mean of matings."""
        courted = self.chances[1] + self.chances[2]
        if last_start < 0 or courted == 0:
            return max(0.0, last_start // self.durations[0] + 1)
        return float(self._courtships(last_start).sum()) / courted

    def sd(self, last_start: float) -> float:
        """The SD of that number N. Its square sums 2j + 1 over encounters with j before them."""
        courted = self.chances[1] + self.chances[2]
        if last_start < 0 or courted == 0:
            return 0.0
        begun = self._courtships(last_start).sum(axis=1)
        one_more = self._courtships(last_start, more=1).sum(axis=1)
        n = np.arange(len(begun))
        passes = (n + 1) @ one_more * (1 - courted) / courted  # a negative binomial's partial mean
        square = ((2 * n + 1) @ begun + 2 * passes) / courted
        return math.sqrt(max(square - (begun.sum() / courted) ** 2, 0))

    def expected_in_long_life(self, last_start: float) -> float:
        """The limit of `expected` for a life of very many encounters, by the renewal theorem."""
        possible = (d for p, d in zip(self.chances, self.durations, strict=True) if p > 1e-15)
        steps = [Fraction(str(round(duration, 12))) for duration in possible]
        unit = math.lcm(*(step.denominator for step in steps))
        grid = math.gcd(*(int(step * unit) for step in steps)) / unit
        mean, square = self.mean_duration, float(np.dot(self.chances, np.square(self.durations)))
        return (last_start // grid + 0.5) * grid / mean + square / (2 * mean**2)

    def mating_distribution(self, last_start: float) -> Floats:
        """The chances of 0, 1, 2, ... matings from the encounters that begin by `last_start`."""
        _, refused, accepted = self.chances
        if last_start < 0 or accepted == 0:
            return np.ones(1)
        more_than = self._courtships(last_start).sum(axis=0) * accepted / (refused + accepted)
        return np.asarray(np.maximum(-np.diff(more_than, prepend=1, append=0), 0))

    @lru_cache(maxsize=2)  # noqa: B019  # a mean and its SDs all sum this table
    def _courtships(self, last_start: float, more: int = 0) -> Floats:
        """[n, k]: the chance that courtship n + 1 begins in time, after exactly k matings.

        With `more`, that many more courtships must come among the same number of encounters.
        """
        passing, refusal, mating = self.durations
        courted = min(1.0, self.chances[1] + self.chances[2])
        success = min(1.0, self.chances[2] / courted)
        most = min(last_start / min(refusal, mating), upper_limit(courted * last_start / passing))
        most_matings = min(last_start / mating, upper_limit(success * most))
        if (most + 1) * (most_matings + 1) > MOST_TERMS:
            raise NoTheoryError("the life is too long to sum over all its courtships")
        n, k = np.mgrid[: int(most) + 1, : int(most_matings) + 1]
        passes = (last_start - (n - k) * refusal - k * mating) // passing
        fits = (k <= n) & (passes >= more)
        n, k, passes = n[fits], k[fits], passes[fits]
        orders = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
        binomial = np.exp(orders + xlogy(k, success) + xlog1py(n - k, -success))
        chances = np.zeros(fits.shape)
        chances[fits] = binomial * betainc(n + 1 + more, passes + 1 - more, courted)
        return chances


def upper_limit(mean: float) -> float:
    """A count that a binomial with this mean exceeds with a chance below 1e-17."""
    return mean + 9 * math.sqrt(mean) + 30
