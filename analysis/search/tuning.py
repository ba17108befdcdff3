"""The best threshold, start and bound of a female who adds up evidence."""

import math
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy.optimize import minimize

from abm.search.parameters import HUGE, SearchWorld
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError
from analysis.search.classic import reservation_score
from analysis.search.diffusion import Diffusion
from analysis.search.evidence import evidence, from_log_odds, log_odds
from analysis.search.walk import Walk

Strategy = dict[str, Any]
Objective = Callable[[Floats], float]

_GAP = 1e-9  # the nearest that a start comes to a bound, or a bound to zero, relatively
_TINY = 1e-10  # a gain in payoff, in SDs of quality, that is within the error of the theory
_OVERSHOOT = 0.5826  # of a normal walk past a bound, in SDs of a step (Siegmund 1979)
_WIDE = 20  # SDs of a step to the bound, beyond which a walk is slow to solve and near a diffusion
_DIFFERENCE = 1e-3  # the step of the finite differences
_NEWTON = {"gtol": 1e-6, "initial_trust_radius": 0.5, "max_trust_radius": 2, "maxiter": 60}


class Tuner:
    """Optimises the parameters that are not `held`, in coordinates free of scale and of limits.

    The coordinates stand for the bound, the start and, for ABC, the threshold in SDs; OBC's start
    fixes its threshold. A walk's best bound can be zero and its best start next to the bound, so
    those edges are folded into smooth maxima.
    """

    def __init__(self, world: SearchWorld, held: Collection[str] = ()) -> None:
        self.given, self.held = world, held
        # Around a mean of zero, small steps in the threshold are not lost to rounding.
        centred = {"mean_quality": 0.0, "threshold": world.threshold - world.mean_quality}
        self.world = world.model_copy(update=centred)
        self.is_abc, self.is_walk = world.rule == "abc", world.process == "walk"
        self.any_start = world.first_look and self.is_walk
        self.gap = max(_GAP, 1e-13 * abs(world.mean_quality) / world.quality_sd)
        source = evidence(self.world)
        self.step, self.given_start = source.spread, source.start

        sets = {"bound": "bound", "start": "start", "threshold": "threshold"}
        sets = sets if self.is_abc else {"bound": "bound", "start": "threshold"}
        self.free = [coordinate for coordinate, name in sets.items() if name not in held]
        is_confined = "start" not in self.free and not self.any_start
        self.least_bound = abs(source.start) / (1 - self.gap) if is_confined else 0.0
        self.unseen = self._accepting_unseen()

    def best(self) -> Strategy:
        """The best strategy, or one that accepts unseen if choosing does not pay."""
        strategy = self._best_around_zero()
        strategy["threshold"] += self.given.mean_quality
        return strategy | {name: getattr(self.given, name) for name in self.held}

    def highest_cost(self) -> float:
        """The cost of time at which the best strategy only just repays it."""
        start = max(self._guesses(), key=self._benefit_per_cost)
        best = self._checked(maximise(self._benefit_per_cost, start))
        return self.world.cost * self._benefit_per_cost(best)

    def _best_around_zero(self) -> Strategy:
        world, unseen = self.world, self.unseen
        can_look = bool({"bound", "start"} & set(self.free)) or self.any_start
        can_look |= self.given_start < world.bound
        # At this cost hardly any male is poor enough to be worth leaving, even if she knew.
        if unseen and (world.cost * world.search_time > 6 * world.quality_sd or not can_look):
            return unseen
        if not self.free:
            return self._at(np.zeros(0))

        guesses = list(self._guesses())
        if self.is_walk and max(self._at(guess)["bound"] for guess in guesses) > _WIDE * self.step:
            guesses = self._from_diffusion() or guesses
        point = max(guesses, key=self._net_gain)
        if self._net_gain(point) <= _TINY:
            # Accepting everyone is a plateau of payoff, but benefit per cost still slopes there.
            start = max(guesses, key=self._benefit_per_cost)
            repaying = self._checked(maximise(self._benefit_per_cost, start, enough=1.01))
            point = max(point, repaying, key=self._net_gain)
        if self._net_gain(point) > 0 or not unseen:
            starts = [point, *self._beyond_the_bounds()]
            maxima = [maximise(self._net_gain, start) for start in starts]
            point = self._checked(max(maxima, key=self._net_gain))
        if unseen and self._net_gain(point) <= _TINY:
            return unseen
        return self._at(point) | ({"first_look": True} if self.any_start else {})

    def _accepting_unseen(self) -> Strategy | None:
        """A strategy that accepts every male at once, if the held values allow one."""
        start, bound = self.given_start, self.world.bound
        if "start" in self.free:
            bound = 1.0 if "bound" in self.free else bound
            start = max(float(log_odds(2.0)), bound if self.is_abc else 2 * bound)
        elif "bound" in self.free:
            bound = start / 2
        if not self.is_walk and "threshold" in self.free and not 0 < bound <= start:
            # So low a threshold carries the evidence to the bound in next to no time.
            lowest = -(HUGE + self.given.mean_quality) / (2 * self.world.quality_sd)
            bound = 1 - start if "bound" in self.free else bound
            return self._strategy(lowest, start, bound)
        if not 0 < bound <= start or (self.any_start and "first_look" in self.held):
            return None
        threshold = -2.0 if self.is_abc else -float(from_log_odds(start))
        never_looks = {"first_look": False} if self.any_start else {}
        return self._strategy(threshold, start, bound) | never_looks

    def _checked(self, point: Floats) -> Floats:
        """Raise NoTheoryError if it was a limit of the theory that stopped the optimiser here."""
        self._assessment(point)
        if self.is_walk and "bound" in self.free:
            Walk(self.world.model_copy(update={"bound": 1.05 * self._at(point)["bound"]}))
        return point

    def _guesses(self) -> Iterator[Floats]:
        """Starting points, around the bound at which errors and looks cost about the same."""
        world, step = self.world, self.step
        noise, cost = world.noise_sd / world.quality_sd, world.cost / world.quality_sd
        blur = (cost * noise**2) ** 0.25  # the least difference worth resolving, in SDs
        bound = 0.65 * step * noise / blur
        if self.is_walk:
            bound = max(bound - _OVERSHOOT * step, step / 4)
        looks = self.is_walk + 0.1 * noise**2 / blur
        reservation = max(reservation_score(cost * (world.search_time + looks)), -2)
        if len(self.free) == 2 + self.is_abc:
            for threshold in reservation, reservation - blur / 2:
                start = -step * noise * threshold if self.is_abc else float(log_odds(-threshold))
                for room in bound / 4, bound, 2 * bound:
                    yield self._point(threshold, start, 1.001 * math.hypot(room, start))
            return
        # A held value moves the optimum far from there, so the rest are tried on a grid.
        grid = {
            "bound": [self.least_bound + bound * times for times in (0.03, 0.3, 1, 3)],
            "start": [-0.95, -0.6, 0.05, 0.6, 0.95],  # as shares of the bound
            "threshold": reservation + math.hypot(1, noise) * np.array([-3, -1, 0, 1]),
        }
        for values in product(*(grid[name] for name in self.free)):
            guess = {"bound": world.bound, "start": 0.0, "threshold": 0.0}
            guess |= dict(zip(self.free, values, strict=True))
            yield self._point(guess["threshold"], guess["start"] * guess["bound"], guess["bound"])

    def _beyond_the_bounds(self) -> Iterator[Floats]:
        """Guesses for a first look under a held bound, where the payoff has two more maxima.

        A start far beyond either bound, offset by the threshold, makes a second look decisive.
        """
        if self.any_start and self.free == ["start", "threshold"]:
            world = self.world
            for way in -1, 1:
                start = way * (world.bound + 3 * self.step)
                offset = start / (world.gain * world.quality_sd)
                points = (self._point(offset + t, start, world.bound) for t in (-2, -1, 0, 1, 2))
                yield max(points, key=self._net_gain)

    def _from_diffusion(self) -> list[Floats]:
        """The diffusion's optimum as the only guess, if it is wide enough to be near the walk's.

        One beyond the limit of the walk's theory is thus refused before any walk is solved.
        """
        diffusion = self.world.model_copy(update={"process": "diffusion"})
        best = diffusion.model_copy(update=Tuner(diffusion, self.held).best())
        start, threshold = evidence(best).start, best.threshold / best.quality_sd
        if best.bound < _WIDE * self.step or start >= best.bound:
            return []
        bound = best.bound
        if "bound" in self.free:
            bound = max(bound - _OVERSHOOT * self.step, 1.001 * abs(start))
        return [self._checked(self._point(threshold, start, bound))]

    def _point(self, threshold: float, start: float, bound: float) -> Floats:
        """The inverse of `_at`."""
        point = {"threshold": threshold}
        if "bound" in self.free:
            room = bound - self.least_bound
            point["bound"] = (
                math.asinh((room / self.step) ** 0.5) if self.is_walk else math.log(room)
            )
        if self.any_start:
            point["start"] = math.asinh(start / self.step)
        elif "start" in self.free:
            point["start"] = (math.asin if self.is_walk else math.atanh)(start / bound)
        return np.array([point[name] for name in self.free])

    def _at(self, point: Floats) -> Strategy:
        """The strategy at these coordinates."""
        free = dict(zip(self.free, point.tolist(), strict=True))
        bound, start = self.world.bound, self.given_start
        if "bound" in free:
            size = free["bound"]
            room = self.step * (_GAP + math.sinh(size) ** 2) if self.is_walk else math.exp(size)
            bound = self.least_bound + room
        if "start" in free and self.any_start:
            start = self.step * math.sinh(free["start"])
        elif "start" in free:
            share = (math.sin if self.is_walk else math.tanh)(free["start"])
            start = bound * (1 - self.gap) * share
        given = self.world.threshold / self.world.quality_sd
        threshold = free.get("threshold", given) if self.is_abc else -float(from_log_odds(start))
        return self._strategy(threshold, start, bound)

    def _strategy(self, threshold: float, start: float, bound: float) -> Strategy:
        quality = self.world.quality_sd * threshold
        return {"threshold": quality} | ({"start": start} if self.is_abc else {}) | {"bound": bound}

    def _assessment(self, point: Floats) -> Walk | Diffusion:
        strategy = self._at(point)
        if max(map(abs, strategy.values())) > HUGE:
            raise NoTheoryError("the best strategy lies beyond the limits of its parameters")
        trial = self.world.model_copy(update=strategy)
        if abs(evidence(trial).start) >= trial.bound and not self.any_start:
            raise NoTheoryError("the best start cannot be told from the bound, for rounding")
        return (Walk if self.is_walk else Diffusion)(trial)

    def _benefit_and_cost(self, point: Floats) -> tuple[float, float]:
        """What choosing adds to her mate's quality, and the cost of the time it adds, in SDs."""
        world = self.world
        try:
            acceptance, inspection, excess = self._assessment(point).meeting()
        except (NoTheoryError, OverflowError):
            return 0.0, math.inf
        delay = (world.search_time * (1 - acceptance) + inspection) / acceptance
        if acceptance > 1 - 1e-9:  # the few males that she leaves are lost to rounding
            excess, delay = 0.0, inspection
        if self.is_walk and not self.unseen:  # she cannot save the first look, so it adds no cost
            delay -= 1
        return excess / world.quality_sd, world.cost * max(delay, 1e-200) / world.quality_sd

    def _net_gain(self, point: Floats) -> float:
        benefit, cost = self._benefit_and_cost(point)
        return benefit - cost

    def _benefit_per_cost(self, point: Floats) -> float:
        benefit, cost = self._benefit_and_cost(point)
        return benefit / cost


def maximise(objective: Objective, start: Floats, enough: float = math.inf) -> Floats:
    """A local maximum of a smooth function, or the first point at which it is `enough`.

    It is SciPy's Newton method in a trust region, with derivatives by finite differences. BFGS took
    up to three times the evaluations, and COBYQA's own overhead about doubled a usual optimisation.
    """
    value = cache(lambda *point: max(objective(np.array(point)), -1e200))
    steps, best, scale = _DIFFERENCE * np.eye(len(start)), start, math.inf

    def loss(point: Floats) -> float:
        return -math.asinh(value(*point) / scale)

    def gradient(point: Floats) -> Floats:
        return np.array([(loss(point + s) - loss(point - s)) / (2 * _DIFFERENCE) for s in steps])

    def hessian(point: Floats) -> Floats:
        here = loss(point)
        if here > loss(best):  # SciPy asks even at a point that it is about to reject
            return np.eye(len(point))
        second = np.diag([loss(point + s) - 2 * here + loss(point - s) for s in steps])
        for i, j in combinations(range(len(point)), 2):
            one, other = point + steps[i], point + steps[j]
            second[i, j] = second[j, i] = loss(one + steps[j]) - loss(one) - loss(other) + here
        return second / _DIFFERENCE**2

    def after_step(point: Floats) -> None:
        nonlocal best
        best = point
        if value(*point) > enough:
            raise StopIteration

    # Values of any size and sign are measured against the start's, and again if they shrink.
    while (size := max(abs(value(*best)), _TINY)) < scale / 10:
        scale = size
        minimize(
            loss, best, (), "trust-exact", gradient, hessian, callback=after_step, options=_NEWTON
        )
    return best
