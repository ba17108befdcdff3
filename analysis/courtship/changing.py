"""The exact life of a male who keeps one threshold while his environment changes.

The state of the environment sets the chance of each kind of encounter, and the encounter's duration
sets the chance that the state has changed by the next. Following both forward through every time
at which an encounter can begin needs no grid, so it holds for durations that are not whole numbers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import exprel

from abm.compiler.machine_code import compiled
from abm.courtship.parameters import CourtshipWorld
from analysis.arrays import Floats
from analysis.courtship.cues import undisturbed_pool
from analysis.courtship.lifetime import MOST_TERMS, Encounters, upper_limit
from analysis.results.theory import NoTheoryError


def scales(world: CourtshipWorld) -> Floats:
    """The greatest attractiveness in each state: the usual one and, if it changes, the poor one."""
    return np.array([1, 1 - world.environment_shift] if world.environment_rate else [1.0])


@dataclass(frozen=True)
class ChangingEncounters:
    """The encounters at a fixed threshold in an environment that switches between two states.

    Attributes
    ----------
    chances
        For each state, the chance that a female is passed over, refuses and accepts.
    durations
        The minutes that each of those three takes.
    rate
        The changes of state a minute.

    Examples
    --------
    >>> world = courtship.world(environment_rate=0.01)
    >>> encounters = courtship.ChangingEncounters.at(0.15, world)
    >>> round(float(encounters.mating_rate) * 600, 1)
    2.9
    """

    chances: Floats
    durations: Floats
    rate: float

    @classmethod
    def at(cls, threshold: ArrayLike, world: CourtshipWorld) -> "ChangingEncounters":
        """Those of a male with this threshold. Several thresholds give several long-run rates."""
        if not world.environment_rate:
            raise NoTheoryError("the environment changes only with environment_rate above 0")
        pool, relative = undisturbed_pool(world), np.divide.outer(threshold, scales(world))
        refused, accepted = pool.refusals(relative), pool.matings(relative)
        chances = np.stack([np.maximum(1 - refused - accepted, 0), refused, accepted], axis=-1)
        return cls(chances, np.array(Encounters.at(0, world).durations), world.environment_rate)

    @property
    def encounter_rates(self) -> Floats:
        """The encounters a minute that begin in each state, in the long run."""
        leaving = self.chances @ (self.durations * exprel(-2 * self.rate * self.durations))
        visits = leaving[..., ::-1]  # he leaves each state as often as the other
        return np.asarray(visits / (visits * (self.chances @ self.durations)).sum(-1)[..., None])

    @property
    def mating_rate(self) -> Floats:
        """The matings a minute in the long run."""
        return np.asarray((self.encounter_rates * self.chances[..., 2]).sum(-1))

    def expected(self, last_start: float) -> tuple[Floats, bool]:
        """The mean number that begin in each state by `last_start`, and whether that is exact.

        Where the times at which one can begin are too many, the long-run rate finishes the life.
        """
        begun, reached, _ = self._begun(last_start, 1)
        return begun.real + (last_start - reached) * self.encounter_rates, reached == last_start

    def mating_distribution(self, last_start: float) -> Floats:
        """The chances of 0, 1, 2, ... matings from the encounters that begin by `last_start`."""
        most = upper_limit(self.chances[:, 2].max() * max(last_start, 0) / self.durations[0])
        size = int(min(most, max(last_start, 0) / self.durations[2])) + 1
        _, reached, times = self._begun(last_start, 1)
        if reached < last_start or size * times > 10 * MOST_TERMS:
            raise NoTheoryError("the life is too long to sum over all its courtships")
        # Weighting each mating by w gives a polynomial in w, whose terms count earlier matings.
        weights = np.exp(2j * np.pi * np.arange(size // 2 + 1) / size)
        matings = [self._begun(last_start, w)[0] @ self.chances[:, 2] for w in weights]
        more_than = np.fft.hfft(matings, size) / size
        return np.asarray(np.maximum(-np.diff(more_than, prepend=1, append=0), 0))

    def _begun(self, last_start: float, weight: complex) -> tuple[Any, float, int]:
        switched = -np.expm1(-2 * self.rate * self.durations) / 2
        moves = np.array([[1 - switched, switched], [switched, 1 - switched]])
        steps = moves * (self.chances * [1, 1, complex(weight)])[:, None]
        times, chances = np.zeros(MOST_TERMS), np.zeros((MOST_TERMS, 2), complex)
        used = _follow(steps, self.durations, float(last_start), times, chances)
        return chances[:used].sum(axis=0), times[-1] if used == MOST_TERMS else last_start, used


@compiled
def _follow(steps: Any, durations: Floats, last_start: float, times: Floats, chances: Any) -> int:
    """List the `times` at which an encounter can begin, with its `chances` in each state."""
    if last_start < 0:
        return 0
    chances[0, 0] = chances[0, 1] = 0.5
    sources = np.zeros(3, np.int64)  # the earliest time that each kind has not yet led on from
    for now in range(1, len(times)):
        time = np.inf
        for kind in range(3):
            time = min(time, times[sources[kind]] + durations[kind])
        if time > last_start:
            return now
        times[now] = time
        for kind in range(3):
            source = sources[kind]
            if times[source] + durations[kind] <= time * (1 + 1e-11):  # the same, but for rounding
                for state in range(2):
                    for before in range(2):
                        chances[now, state] += chances[source, before] * steps[before, state, kind]
                sources[kind] += 1
    return len(times)


def best_fixed_threshold(world: CourtshipWorld) -> float:
    """The fixed threshold with the highest long-run mating rate, which may suit only one state."""

    def cost(threshold: ArrayLike) -> Floats:
        return -ChangingEncounters.at(threshold, world).mating_rate

    grid = np.unique(np.outer(scales(world), np.linspace(0, 1, 513)).round(15))
    nearest = int(np.argmin(cost(grid)))
    around = grid[max(nearest - 1, 0)], grid[min(nearest + 1, len(grid) - 1)]
    found = minimize_scalar(cost, bounds=around, options={"xatol": 1e-12})
    return float(found.x if found.fun < cost(grid[nearest]) else grid[nearest])
