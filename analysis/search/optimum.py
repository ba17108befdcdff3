"""The best strategy for each rule in an endless pool, from theory."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize

from abm.search.parameters import SearchWorld
from abm.search.policy import Array
from analysis.search.assessment import Meeting
from analysis.search.classic import BestOfN, NoChoice, Threshold, reservation_score
from analysis.search.diffusion import Diffusion
from analysis.search.evidence import evidence, from_log_odds, log_odds
from analysis.search.theory import ACCUMULATORS, assess
from analysis.search.walk import Walk
from analysis.theory import NoTheoryError, Optimum

Strategy = dict[str, Any]

_EDGE = 1 - 1e-9  # the nearest that a start may come to a bound and still be looked from
_TINY = 1e-10  # a gain in payoff, in SDs of quality, that is within the error of the theory
_OVERSHOOT = 0.5826  # of a normal walk past a bound, in SDs of a step (Siegmund 1979)


def optimize(world: SearchWorld) -> Optimum:
    """The strategy with the highest expected payoff. `gain` only sets the scale, so is held."""
    strategy = _best_strategy(world)
    best = assess(world.replace(**strategy))
    outcomes = best.outcomes()
    unseen = NoChoice(world).outcomes()["payoff"]
    notes = []
    no_choice = isinstance(best, NoChoice) and world.rule != "random"
    if no_choice:
        notes.append("no choice: she does best to accept the first male unseen")
    elif outcomes["payoff"] < unseen:
        notes.append(f"no choice (rule=random) pays more, {unseen:.6g}, but this rule must look")
    elif isinstance(best, Walk) and 1 - 1e-5 < abs(best.evidence.start) / best.world.bound < 1:
        notes.append("the start lies just inside a bound; if you round it, add first_look=true")
    elif isinstance(best, Diffusion) and not world.search_time:
        notes.append("males cost nothing to find, so ever shorter glances at ever more of them pay")
    if world.males:
        notes.append("this is the best strategy for an endless pool, without competition")
    return Optimum(strategy, outcomes, "; ".join(notes))


def _best_strategy(world: SearchWorld) -> Strategy:
    if world.rule in ACCUMULATORS:
        held: Strategy = {"gain": world.gain} if world.rule == "abc" else {}
        return _Tuner(world).best() | held
    if world.rule == "threshold":
        return {"threshold": Threshold(world).best_threshold()}
    if world.rule == "best-of-n":
        return {"sample_size": BestOfN(world).best_size()}
    return {}


class _Tuner:
    """Tunes an accumulator by the simplex method.

    It moves in coordinates that are free of scale and of limits: the log of the bound, the start
    as a tanh of the way to a bound, and for ABC the threshold in SDs. OBC's start fixes its
    threshold.
    """

    def __init__(self, world: SearchWorld) -> None:
        self.world, self.linear = world, world.rule == "abc"
        self.walks = world.process == "walk"
        self.any_start = world.first_look and self.walks

    def best(self) -> Strategy:
        """The best strategy, or one that accepts unseen if choosing does not pay."""
        world = self.world
        unseen = self._strategy(threshold=-2.0, start=float(log_odds(2.0)), bound=1.0)
        unseen |= {"first_look": False} if self.any_start else {}
        if world.cost * world.search_time > 6 * world.quality_sd:
            return unseen  # hardly any male is poor enough to be worth leaving, even if she knew

        point = max(self._guesses(), key=self._margin)
        if self._gain(point) <= _TINY:
            # Accepting everyone is a plateau of payoff. The gain per male left still slopes there.
            point = _climb(self._margin, point, 1e-5, enough=1e-3)
        if self._margin(point) <= 0:
            return unseen
        point = _climb(self._gain, _climb(self._gain, point, 1e-7), _TINY / 10, step=0.05)
        if self._gain(point) <= _TINY:
            return unseen
        if self.walks:  # this raises if it was the limit of the theory that stopped the climb
            Walk(world.model_copy(update=self._at(point + 0.05)))
        return self._at(point) | ({"first_look": True} if self.any_start else {})

    def _guesses(self) -> Iterator[Array]:
        """Starts for the climb, around the bound at which errors and looks cost about the same."""
        world = self.world
        noise, cost = world.noise_sd / world.quality_sd, world.cost / world.quality_sd
        blur = (cost * noise**2) ** 0.25  # the least difference worth resolving, in SDs
        step = evidence(world).spread
        bound = 0.65 * step * noise / blur
        if self.walks:
            bound = max(bound - _OVERSHOOT * step, step / 4)
        looks = self.walks + 0.1 * noise**2 / blur
        reservation = max(reservation_score(cost * (world.search_time + looks)), -2)
        for threshold in reservation, reservation - blur / 2:
            start = -step * noise * threshold if self.linear else float(log_odds(-threshold))
            for room in bound / 4, bound, 2 * bound:
                reach = 1.001 * math.hypot(room, start)
                lean = (math.asinh if self.any_start else math.atanh)(start / reach)
                yield np.array([math.log(reach), lean, threshold][: 2 + self.linear])

    def _at(self, point: Array) -> Strategy:
        bound, lean = math.exp(max(point[0], -40)), float(np.clip(point[1], -20, 20))
        start = bound * (math.sinh(lean) if self.any_start else _EDGE * math.tanh(lean))
        threshold = float(point[2] if self.linear else -from_log_odds(start))
        return self._strategy(threshold, start, bound)

    def _strategy(self, threshold: float, start: float, bound: float) -> Strategy:
        quality = self.world.mean_quality + self.world.quality_sd * threshold
        return {"threshold": quality} | ({"start": start} if self.linear else {}) | {"bound": bound}

    def _meeting(self, point: Array) -> Meeting:
        trial = self.world.model_copy(update=self._at(point))
        if abs(evidence(trial).start) >= trial.bound and not self.any_start:
            raise NoTheoryError("the best start cannot be told from the bound, for rounding")
        return (Walk if self.walks else Diffusion)(trial).meeting()

    def _scores(self, point: Array) -> tuple[float, float]:
        """The payoff above no choice, in SDs, and the share of males left."""
        world = self.world
        try:
            acceptance, inspection, excess = self._meeting(point)
        except NoTheoryError:
            return -math.inf, 1.0
        delay = (world.search_time * (1 - acceptance) + inspection) / acceptance
        return (excess - world.cost * delay) / world.quality_sd, 1 - acceptance

    def _gain(self, point: Array) -> float:
        return self._scores(point)[0]

    def _margin(self, point: Array) -> float:
        gain, left = self._scores(point)
        return gain / left if left > 1e-7 else -math.inf


def _climb(
    height: Callable[[Array], float],
    start: Array,
    tolerance: float,
    step: float = 0.3,
    enough: float = math.inf,
) -> Array:
    def stop_if_enough(intermediate_result: Any) -> None:
        if -intermediate_result.fun > enough:
            raise StopIteration

    simplex = start + step * np.eye(len(start) + 1, len(start), -1)
    options = {"initial_simplex": simplex, "fatol": tolerance, "xatol": math.inf, "maxfev": 1500}
    found = minimize(
        lambda x: -height(x), start, method="Nelder-Mead", callback=stop_if_enough, options=options
    )
    return np.asarray(found.x)
