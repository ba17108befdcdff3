"""Females whose thresholds have been moved by the males that they heard.

After m males, with the weight a = m / (m + naive_weight), the shift in her threshold is normal,
with mean a (heard_quality - t) and variance a² (σp² + σe²) / m. It then stays as it is, so each
outcome is the mean, over shifts, of that outcome for a fixed threshold.
"""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import count

import numpy as np

from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError
from analysis.search.assessment import Assessment, Meeting
from analysis.search.quadrature import normal_density
from analysis.search.race import Passages, Race
from analysis.search.timeline import Timeline

Females = list[tuple[float, Assessment]]  # each shift's share of the females, and its theory

MOST_SHIFTS = 400
_FURTHEST = 20  # SDs of the shift


class Shifted(Assessment):
    """As `naive`, for a female who marks every male down by `shift`."""

    def __init__(self, naive: Assessment, shift: float) -> None:
        super().__init__(naive.world)
        self.naive, self.shift, self.whole_looks = naive, shift, naive.whole_looks

    def response(self, excess: Floats) -> Floats:
        return self.naive.response(excess - self.shift)

    def time_moments(self, excess: Floats) -> Floats:
        return self.naive.time_moments(excess - self.shift)

    def decided(self, excess: Floats, times: Floats) -> Floats:
        return self.naive.decided(excess - self.shift, times)

    def passages(self, excess: Floats) -> Floats:
        return self.naive.passages(excess - self.shift)

    @cached_property
    def timeline(self) -> Timeline:
        return self.naive.timeline

    def longest_inspection(self) -> float:
        return self.naive.longest_inspection()

    def landmarks(self) -> list[tuple[float, float]]:
        return [(place + self.shift, width) for place, width in self.naive.landmarks()]


class Experience(Assessment):
    """A population of females, each of whom assesses a male as `naive` does but for her shift.

    Responses are over all meetings, so a choosy female, who has more of them, counts for more.
    With `first`, they are over each female's first meeting, as in a trial.
    """

    def __init__(self, naive: Assessment, first: bool = False) -> None:
        super().__init__(world := naive.world)
        self.naive, self.first = naive, first
        self._passages = lru_cache(maxsize=2)(lambda shift: Passages(Shifted(naive, shift)))
        weight = world.males_heard / (world.males_heard + world.naive_weight)
        self.mean = weight * (world.heard_quality - world.threshold)
        self.sd = weight * math.hypot(world.quality_sd, world.noise_sd) / world.males_heard**0.5
        self.typical = self.with_shift(self.mean)
        self.whole_looks = naive.whole_looks

    def with_shift(self, shift: float) -> Assessment:
        """The theory of one female. Races at shifts within two SDs share their passages."""
        one = Shifted(self.naive, shift)
        if self.world.males_at_once == 1:
            return one
        band = 2 * self.world.quality_sd
        middle = self.mean + band * round((shift - self.mean) / band)
        return Race(one, self._passages(middle).moments(shift - middle))

    @cached_property
    def females(self) -> Females:
        """Enough for means over all males, which change with the shift on the scale of their SD."""
        return self._spaced(self.world.quality_sd / math.sqrt(self.world.males_at_once))

    @cached_property
    def _finely(self) -> Females:
        """Enough for the response to one male, which can change much faster."""
        return self._spaced(min(self.world.quality_sd, *(w for _, w in self.typical.landmarks())))

    def _spaced(self, width: float) -> Females:
        """The trapezoid rule, which goes on upward until even the squares of times add nothing."""
        step = 0.8 * width / math.hypot(width, 1.5 * self.sd)
        if step * MOST_SHIFTS < 15:
            raise NoTheoryError("females differ too much in their thresholds to average over them")
        females, total = [], 0.0
        for number in count(-int(7.5 / step)):
            female = self.with_shift(self.mean + self.sd * step * number)
            share = step * float(normal_density(np.array(step * number)))
            females.append((share, female))
            total += (added := share / female.meeting().acceptance / female.meeting().acceptance)
            if added < 1e-12 * total < math.inf:
                return females
            if step * number > _FURTHEST:
                break
        raise NoTheoryError(
            "the mean time rests on rare females whose thresholds hardly any male reaches; "
            "raise males_heard or naive_weight"
        )

    def _pooled(self, females: Females, value: Callable[[Assessment], Floats]) -> Floats:
        weights = [share / (1 if self.first else f.meeting().acceptance) for share, f in females]
        total = sum(w * value(female) for w, (_, female) in zip(weights, females, strict=True))
        return np.asarray(total / sum(weights))

    def response(self, excess: Floats) -> Floats:
        return self._pooled(self._finely, lambda female: female.response(excess))

    def decided(self, excess: Floats, times: Floats) -> Floats:
        return self._pooled(self._finely, lambda female: female.decided(excess, times))

    def decided_overall(self, times: Floats) -> Floats:
        return self._pooled(self.females, lambda female: female.decided_overall(times))

    def meeting(self) -> Meeting:
        def sums(female: Assessment) -> Floats:
            acceptance, inspection, excess = female.meeting()
            return np.array([acceptance, inspection, acceptance * excess])

        acceptance, inspection, gain = self._pooled(self.females, sums).tolist()
        return Meeting(acceptance, inspection, gain / acceptance)

    def sds(self) -> dict[str, float]:
        """The variance within each shift, plus that between them."""
        means = self.outcomes()
        variances: dict[str, float] = {}
        for share, female in self.females:
            own = female.outcomes()
            for name, sd in female.sds().items():
                spread = math.hypot(sd, own[name] - means[name])
                variances[name] = variances.get(name, 0) + share * spread * spread
        return {name: math.sqrt(variance) for name, variance in variances.items()}

    def chance_of_lasting(self, time: float) -> float:
        return sum(share * female.chance_of_lasting(time) for share, female in self.females)

    def longest_inspection(self) -> float:
        return self.typical.longest_inspection()

    def landmarks(self) -> list[tuple[float, float]]:
        return [(place, math.hypot(width, self.sd)) for place, width in self.typical.landmarks()]
