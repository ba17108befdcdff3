"""Simultaneous choice among n males, from the first passages of their independent accumulators.

Let A(t) and R(t) be the chances that a random male, alone, has been accepted and left by time t.
A male who reaches the upper bound at t wins if no rival has, which has the chance (1 - A(t))^(n-1),
and the whole group has been left by t with the chance R(t)^n. In a walk several can arrive at one
look. A lot among them is the same as a random order within the look, so those powers are averaged
over the values that A and R pass through in it.
"""

import numpy as np

from abm.search.policy import unit_legendre
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError
from analysis.search.assessment import Assessment, Meeting
from analysis.search.quadrature import FULL_REACH, USUAL_REACH, integrate

_MOST_ENTRIES = 3e7  # times by males, in one call: 240 MB for each way of deciding


class Passages:
    """When males are decided on, over the population. This is the costly part of a race."""

    def __init__(self, one: Assessment) -> None:
        self._sd, acceptance = one.world.quality_sd, one.meeting().acceptance
        self._scale = np.array([acceptance, 1])[:, None]  # so that rare acceptances keep digits

        def rows(u: Floats) -> Floats:
            return np.reshape(_passages(one, self._sd * u) / self._scale[..., None], (-1, len(u)))

        reach = USUAL_REACH if acceptance > 1e-5 else FULL_REACH
        self._integral = integrate(rows, one.landmarks_in_sds(), reach, floor=1.0, roughness=1e-7)

    def moments(self, shift: float = 0.0) -> Floats:
        """The means over males of `passages` times 1, q and q², indexed (power, way, time).

        They are for a threshold that is higher by `shift`, which may be up to an SD of quality.
        """
        moments = self._integral.moments(shift / self._sd).reshape(3, 2, -1)
        return np.asarray(self._sd ** np.arange(3.0)[:, None, None] * moments * self._scale)


class Race(Assessment):
    """A race among `males_at_once` random males, each assessed as `one` is.

    A `meeting` is with the whole group. A `response` is that of one male among random rivals: he
    is accepted if he wins, and inspected until he wins, is left or is beaten. `over_time`
    is `Passages.moments` for `one`.
    """

    def __init__(self, one: Assessment, over_time: Floats) -> None:
        super().__init__(one.world)
        self.one, self.whole_looks = one, one.whole_looks
        self.size, self.line = one.world.males_at_once, one.timeline
        self._over_time = over_time
        self._accepted, left = over_time[0]
        before, by = self.line.around(self._accepted)
        self._unbeaten = _mean_power(1 - before, 1 - by, self.size - 1)  # if he arrives at t
        self._rival_wins = (
            (self.size - 1) * self._accepted * _mean_power(1 - before, 1 - by, self.size - 2)
        )
        self._no_winner = (1 - by) ** (self.size - 1)  # among his rivals, by t
        self._wins = self.size * self._accepted * self._unbeaten
        self._ends = self._wins + self.size * left * _mean_power(
            *self.line.around(left), self.size - 1
        )
        _check_that_all_end(self._ends.sum())

    def meeting(self) -> Meeting:
        acceptance = self._wins.sum() / self._ends.sum()  # so that it cannot round to above 1
        excess = self.size * self._over_time[1, 0] @ self._unbeaten / self._wins.sum()
        return Meeting(float(acceptance), float(self._ends @ self.line.times), float(excess))

    def second_moments(self) -> Floats:
        times = self.line.times
        quality, square = self.size * self._over_time[1:, 0] * self._unbeaten
        return np.array([self._ends @ times**2, self._wins @ times, quality @ times, square.sum()])

    def response(self, excess: Floats) -> Floats:
        accepted, left = _passages(self.one, excess)
        times = self.line.times
        # The mean time for which he is inspected, if alone he would be decided on at each time.
        inspected = times * self._no_winner + self.line.up_to(self._rival_wins * times, times)
        return np.array([self._unbeaten @ accepted, inspected @ (accepted + left)])

    def decided(self, excess: Floats, times: Floats) -> Floats:
        accepted, left = _passages(self.one, excess)
        won = self.line.up_to(self._unbeaten[:, None] * accepted, times)
        no_winner = 1 - self.line.up_to(self._rival_wins, times)
        racing = no_winner[:, None] * (1 - self.line.up_to(accepted + left, times))
        return np.array([won, 1 - racing - won])

    def longest_inspection(self) -> float:
        # If no mean time left exceeds M, exp(T / 2M) has a mean of 2 at most, which bounds the
        # mean of the last of n such times.
        return 2 * float(np.log(2 * self.size)) * self.one.longest_inspection()

    def landmarks(self) -> list[tuple[float, float]]:
        return self.one.landmarks()


def among(one: Assessment, excess: Floats) -> Floats:
    """Two rows: each of these males' chance of winning, and the mean time of his wins."""
    line = one.timeline
    accepted, left = one.passages(excess)
    _check_that_all_end(np.sum(accepted + left, axis=0))
    before, by = line.around(accepted)
    places, weights = unit_legendre(len(excess))
    waiting = 1 - before - places[:, None, None] * (by - before)
    rivals = [np.delete(waiting, him, axis=2).prod(axis=2) for him in range(len(excess))]
    wins = accepted.T * (weights @ np.array(rivals))
    chance = wins.sum(axis=1)
    return np.array([chance, wins @ line.times / np.where(chance > 0, chance, np.nan)])


def _passages(one: Assessment, excess: Floats) -> Floats:
    if len(excess) * len(one.timeline.times) > _MOST_ENTRIES:
        raise NoTheoryError("a race among males is too long to follow in this world")
    return one.passages(excess)


def _check_that_all_end(totals: Floats) -> None:
    if not np.abs(totals - 1).max() < 1e-7:
        raise NoTheoryError("a race among males cannot be followed accurately in this world")


def _mean_power(low: Floats, high: Floats, power: int) -> Floats:
    """The mean of x to this power, for x between `low` and `high`."""
    return np.asarray(np.mean([low**n * high ** (power - n) for n in range(power + 1)], axis=0))
