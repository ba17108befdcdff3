"""The best threshold, start and bound of a female who adds up evidence."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from abm.search.parameters import SearchWorld
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError
from analysis.search.classic import reservation_score
from analysis.search.climb import climb
from analysis.search.diffusion import Diffusion
from analysis.search.evidence import evidence, from_log_odds, log_odds
from analysis.search.walk import Walk

Strategy = dict[str, Any]

_GAP = 1e-9  # the nearest that a start comes to a bound, or a bound to zero, relatively
_TINY = 1e-10  # a gain in payoff, in SDs of quality, that is within the error of the theory
_OVERSHOOT = 0.5826  # of a normal walk past a bound, in SDs of a step (Siegmund 1979)


class Tuner:
    """Climbs in coordinates that are free of scale and of limits.

    They stand for the bound, the start and, for ABC, the threshold in SDs; OBC's start fixes its
    threshold. A walk's best bound can be nil and its best start next to the bound, so those edges
    are folded into smooth summits.
    """

    def __init__(self, world: SearchWorld) -> None:
        # Around a mean of zero, small steps in the threshold are not lost to rounding.
        self.world = world.model_copy(update={"mean_quality": 0.0, "threshold": 0.0})
        self.mean, self.linear = world.mean_quality, world.rule == "abc"
        self.gap = max(_GAP, 1e-13 * abs(self.mean) / world.quality_sd)
        self.walks = world.process == "walk"
        self.any_start = world.first_look and self.walks
        self.step = evidence(self.world).spread

    def best(self) -> Strategy:
        """The best strategy, or one that accepts unseen if choosing does not pay."""
        strategy = self._best_around_zero()
        return strategy | {"threshold": self.mean + strategy["threshold"]}

    def highest_cost(self) -> float:
        """The cost of time at which the best strategy only just repays it."""
        return self.world.cost * self._return(self._thriftiest())

    def _best_around_zero(self) -> Strategy:
        world = self.world
        unseen = self._strategy(threshold=-2.0, start=float(log_odds(2.0)), bound=1.0)
        unseen |= {"first_look": False} if self.any_start else {}
        if world.cost * world.search_time > 6 * world.quality_sd:
            return unseen  # hardly any male is poor enough to be worth leaving, even if she knew

        point = max(self._guesses(), key=self._gain)
        if self._gain(point) <= _TINY:
            point = self._thriftiest(enough=1.01)
        if self._gain(point) > 0:
            point = self._checked(climb(self._gain, point))
        if self._gain(point) <= _TINY:
            return unseen
        return self._at(point) | ({"first_look": True} if self.any_start else {})

    def _thriftiest(self, enough: float = math.inf) -> Floats:
        """Accepting everyone is a plateau of payoff, but the return on time still slopes there."""
        start = max(self._guesses(), key=self._return)
        return self._checked(climb(self._return, start, flat=3e-5, enough=enough))

    def _checked(self, point: Floats) -> Floats:
        """Raise NoTheoryError if it was a limit of the theory that stopped the climb here."""
        self._assessment(point)
        if self.walks:
            Walk(self.world.model_copy(update={"bound": 1.05 * self._at(point)["bound"]}))
        return point

    def _guesses(self) -> Iterator[Floats]:
        """Starts for the climb, around the bound at which errors and looks cost about the same."""
        world, step = self.world, self.step
        noise, cost = world.noise_sd / world.quality_sd, world.cost / world.quality_sd
        blur = (cost * noise**2) ** 0.25  # the least difference worth resolving, in SDs
        bound = 0.65 * step * noise / blur
        if self.walks:
            bound = max(bound - _OVERSHOOT * step, step / 4)
        looks = self.walks + 0.1 * noise**2 / blur
        reservation = max(reservation_score(cost * (world.search_time + looks)), -2)
        for threshold in reservation, reservation - blur / 2:
            start = -step * noise * threshold if self.linear else float(log_odds(-threshold))
            for room in bound / 4, bound, 2 * bound:
                yield self._point(threshold, start, 1.001 * math.hypot(room, start))

    def _point(self, threshold: float, start: float, bound: float) -> Floats:
        """The inverse of `_at`."""
        if not self.walks:
            size, lean = math.log(bound), math.atanh(start / bound)
        else:
            size = math.asinh(math.sqrt(bound / self.step))
            lean = math.asinh(start / self.step) if self.any_start else math.asin(start / bound)
        return np.array([size, lean, threshold][: 2 + self.linear])

    def _at(self, point: Floats) -> Strategy:
        size, lean = map(float, point[:2])
        bound = self.step * (_GAP + math.sinh(size) ** 2) if self.walks else math.exp(size)
        if self.any_start:
            start = self.step * math.sinh(lean)
        else:
            start = bound * (1 - self.gap) * (math.sin if self.walks else math.tanh)(lean)
        threshold = float(point[2] if self.linear else -from_log_odds(start))
        return self._strategy(threshold, start, bound)

    def _strategy(self, threshold: float, start: float, bound: float) -> Strategy:
        quality = self.world.quality_sd * threshold
        return {"threshold": quality} | ({"start": start} if self.linear else {}) | {"bound": bound}

    def _assessment(self, point: Floats) -> Walk | Diffusion:
        trial = self.world.model_copy(update=self._at(point))
        if abs(evidence(trial).start) >= trial.bound and not self.any_start:
            raise NoTheoryError("the best start cannot be told from the bound, for rounding")
        return (Walk if self.walks else Diffusion)(trial)

    def _trade(self, point: Floats) -> tuple[float, float]:
        """What choosing adds to her mate's quality, and the cost of the time it adds, in SDs."""
        world = self.world
        try:
            acceptance, inspection, excess = self._assessment(point).meeting()
        except NoTheoryError:
            return 0.0, math.inf
        if acceptance > 1 - 1e-9:  # the few males that she leaves are lost to rounding
            return 0.0, math.inf
        delay = (world.search_time * (1 - acceptance) + inspection) / acceptance
        return excess / world.quality_sd, world.cost * delay / world.quality_sd

    def _gain(self, point: Floats) -> float:
        benefit, cost = self._trade(point)
        return benefit - cost

    def _return(self, point: Floats) -> float:
        benefit, cost = self._trade(point)
        return benefit / cost
