"""What happens when a female meets one male, and how meetings add up to a search."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from abm.search.parameters import SearchWorld
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError
from analysis.search.quadrature import FULL_REACH, ROUGHNESS, USUAL_REACH, Integral, integrate
from analysis.search.timeline import Timeline, WholeLooks

RAREST = 1e-270  # an acceptance chance below this is lost to underflow


class Meeting(NamedTuple):
    """Means over all males or, where she assesses several at once, over all groups."""

    acceptance: float  # E[Φ]
    inspection: float  # E[Ψ]
    mate_excess: float  # B - θ


class Assessment(ABC):
    """The theory of one rule in one world.

    Quality is passed as `excess`, q - θ, so that a large mean costs no digits.
    """

    whole_looks = True

    def __init__(self, world: SearchWorld) -> None:
        self.world = world

    @abstractmethod
    def response(self, excess: Floats) -> Floats:
        """Two rows: Φ, the chance that each male is accepted, and Ψ, his mean inspection time."""

    @abstractmethod
    def decided(self, excess: Floats, times: Floats) -> Floats:
        """The chance of a decision by each time, indexed (accepted or rejected, time, male)."""

    @abstractmethod
    def longest_inspection(self) -> float:
        """At least the mean time still to be spent on any male, whatever the evidence so far."""

    def passages(self, excess: Floats) -> Floats:
        """The chance of a decision at each time of the `timeline`, indexed as in `decided`."""
        return np.diff(self.decided(excess, self.timeline.times), axis=1, prepend=0)

    @cached_property
    def timeline(self) -> Timeline:
        """Times that cover every decision."""
        return WholeLooks(self.longest_inspection())

    def landmarks(self) -> list[tuple[float, float]]:
        """Each excess near which the response changes quickly, and over what width."""
        return []

    @cached_property
    def responses(self) -> Integral:
        """Φ and Ψ over the population."""
        return self._over_males(self.response, ROUGHNESS)

    def _over_males(self, rows: Callable[[Floats], Floats], roughness: ArrayLike) -> Integral:
        """The integral of functions of the excess, of which the first is Φ."""
        sd = self.world.quality_sd
        for reach, rarest in (USUAL_REACH, 1e-5), (FULL_REACH, RAREST):
            integral = integrate(
                lambda u: rows(sd * u), self.landmarks_in_sds(), reach, roughness=roughness
            )
            if integral.total()[0] > rarest:  # or her mates may come from further out
                return integral
        raise never_accepts()

    def meeting(self) -> Meeting:
        acceptance, inspection = self.responses.total()
        excess = self.world.quality_sd * self.responses.total(power=1)[0] / acceptance
        return Meeting(float(acceptance), float(inspection), float(excess))

    def time_moments(self, excess: Floats) -> Floats:
        """Each male's means of A, τ, τ² and τA, for acceptance A (0 or 1) and inspection time τ.

        The first two rows are the `response`. This is for a τ that does not vary.
        """
        acceptance, inspection = self.response(excess)
        return np.array([acceptance, inspection, inspection**2, inspection * acceptance])

    def second_moments(self) -> Floats:
        """The means of τ², τA, τqA and q²A over all males, where q is the excess.

        The same pass gives `responses`, which then need no integral of their own.
        """
        sd = self.world.quality_sd
        both = self._over_males(self.time_moments, [ROUGHNESS, ROUGHNESS, 1e-3, 1e-3])
        self.responses = replace(both, values=both.values[:2])
        return np.array([*both.total()[2:], sd * both.total(1)[3], sd**2 * both.total(2)[0]])

    def decided_overall(self, times: Floats) -> Floats:
        """As `decided`, for a male drawn from the population."""

        def rows(u: Floats) -> Floats:
            return self.decided(self.world.quality_sd * u, times).reshape(-1, len(u))

        return integrate(rows, self.landmarks_in_sds(), floor=1.0).total().reshape(2, -1)

    def outcomes(self) -> dict[str, float]:
        """Means for a whole search: her meetings are a geometric number of trials."""
        world = self.world
        acceptance, inspection, excess = self.meeting()
        time = (world.search_time + inspection) / acceptance
        return {
            "mate_quality": world.mean_quality + excess,
            "time": time,
            "payoff": world.mean_quality + excess - world.cost * time,
            "males_met": world.males_at_once / acceptance,
            "looks": inspection / acceptance,
            "unmated": 0.0,
        }

    def sds(self) -> dict[str, float]:
        """The SD of each outcome between females.

        An outcome with mean m sums some Y over her meetings, up to the first acceptance A. By
        Wald's second identity its variance is E[(Y - mA)²] / E[A], over single meetings.
        """
        cost, finding = self.world.cost, self.world.search_time
        tt, ta, tqa, qqa = self.second_moments()
        a, t, excess = self.meeting()
        qa = excess * a
        # The means of products of 1, τ, qA and A. Each Y is a weighted sum of the first three.
        products = np.array([[1, t, qa, a], [t, tt, tqa, ta], [qa, tqa, qqa, qa], [a, ta, qa, a]])
        weights: dict[str, list[float]] = {
            "mate_quality": [0, 0, 1],
            "time": [finding, 1, 0],
            "payoff": [-cost * finding, -cost, 1],
            "males_met": [self.world.males_at_once, 0, 0],
            "looks": [0, 1, 0],
        }
        terms = {name: np.append(y, -products[0, :3] @ y / a) for name, y in weights.items()}
        return {name: math.sqrt(max(y @ products @ y, 0)) / a**0.5 for name, y in terms.items()}

    def chance_of_lasting(self, time: float) -> float:
        """An upper bound on the chance that a search lasts as long as `time`.

        If the mean time left never exceeds M, no moment of a search's length exceeds that of an
        exponential with mean M (Kac's formula), and Chernoff's bound for the latter applies.
        """
        mean, inspection = self.outcomes()["time"], self.longest_inspection()
        if self.world.rule == "best-of-n" or not inspection:  # every search takes equally long
            return float(mean >= time)
        spans = max(time / (mean + inspection), 1)
        return spans * math.exp(1 - spans)

    def landmarks_in_sds(self) -> list[tuple[float, float]]:
        sd = self.world.quality_sd
        return [(place / sd, width / sd) for place, width in self.landmarks()]


def never_accepts() -> NoTheoryError:
    return NoTheoryError(f"the search cannot end: she accepts under {RAREST:g} of males")


def by_time(decisions: Floats, times: Floats) -> Floats:
    """Accumulate the chances of deciding at look 1, 2, ... (axis 1) up to each time."""
    running = np.cumsum(np.insert(decisions, 0, 0.0, axis=1), axis=1)
    return running[:, np.minimum(times, decisions.shape[1]).astype(int)]
