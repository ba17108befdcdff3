"""The times at which a decision can fall, so that one formula serves for walks and diffusions.

A distribution over time is an array of chances, one for each time, along the first axis.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.interpolate import make_interp_spline

from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError

# With these a race's theory takes a few seconds and a few hundred MB.
MOST_LOOKS, MOST_LOG_TIMES = 20_000, 2000


class Timeline(ABC):
    times: Floats

    @abstractmethod
    def up_to(self, chances: Floats, times: Floats) -> Floats:
        """The chance of a decision by each of these times."""

    @abstractmethod
    def around(self, chances: Floats) -> tuple[Floats, Floats]:
        """The chances of a decision before each of its own times, and by that time."""


class WholeLooks(Timeline):
    """Looks from 0 to the `last`, at which several decisions can fall together."""

    def __init__(self, last: float) -> None:
        if last > MOST_LOOKS:
            raise NoTheoryError("decisions take too many looks to follow a race among males")
        self.times = np.arange(math.ceil(last) + 1.0)

    def up_to(self, chances: Floats, times: Floats) -> Floats:
        looks = np.minimum(times, self.times[-1]).astype(int)
        return np.asarray(np.cumsum(chances, axis=0)[looks])

    def around(self, chances: Floats) -> tuple[Floats, Floats]:
        by = np.cumsum(chances, axis=0)
        return by - chances, by


class LogTime(Timeline):
    """Even steps in log time. A chance is the density there times the `step`.

    Densities of first passage vanish at both ends, so such sums converge geometrically.
    """

    def __init__(self, first: float, last: float, step: float) -> None:
        if not math.log(last / first) <= MOST_LOG_TIMES * step:
            raise NoTheoryError("evidence has too little noise to follow a race among males")
        self.step = step
        self._logs = np.arange(math.log(first), math.log(last) + step, step, dtype=float)
        self.times = np.exp(self._logs)

    def up_to(self, chances: Floats, times: Floats) -> Floats:
        running = make_interp_spline(self._logs, chances / self.step, k=7).antiderivative()
        return np.asarray(running(np.log(times.clip(self.times[0], self.times[-1]))))

    def around(self, chances: Floats) -> tuple[Floats, Floats]:
        by = self.up_to(chances, self.times)
        return by, by
