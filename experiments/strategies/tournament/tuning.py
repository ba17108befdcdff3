"""What a strategy earns, and a rule's best one: by theory where there is one, or by simulation."""

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any, cast

import numpy as np

from abm.engine.population import BLOCK, Population
from abm.engine.setup import Setup
from abm.errors import InputError
from abm.search.agents import search_rule
from abm.search.model import MateSearch
from abm.search.parameters import SearchWorld
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError
from analysis.search.optimum import optimize
from experiments.strategies.tournament.arena import Arena, Strategy
from experiments.strategies.tunable import Range, held_values, tunable, undeclared

BATCHES = 50  # of females, whose means give the standard errors


class Simulator:
    """Simulates strategies of one rule in one arena. With the same seed, they share their luck."""

    def __init__(self, arena: Arena, rule: str, pause: Callable[[], None]) -> None:
        self.arena, self.rule, self.pause = arena, rule, pause
        # Reading a user's code takes longer than a trial, so it is not done for each strategy.
        chosen = search_rule.choose({"rule": rule, "process": "walk"})
        self._as_read = replace(chosen, declared=chosen.uses, inferred=False)
        self._compiled: dict[np.dtype[Any], Setup] = {}

    def setup(self, strategy: Strategy) -> Setup:
        return Setup(
            MateSearch, {**self.arena.values, "rule": self.rule, **strategy}, self._as_read
        )

    def payoff(self, setup: Setup, seed: int, females: int) -> float:
        """The mean payoff, from only a few females if they show the strategy to be hopeless."""
        arena = self.arena
        few = float(self._run(setup, seed, 16, 1)[0][0])
        if few < arena.floor - 5 * arena.world.cost * arena.span:
            return few
        return float(self._run(setup, seed, females, 1)[0][0])

    def batches(self, strategy: Strategy, seed: int, females: int) -> tuple[Floats, float, float]:
        """The mean payoff of each batch of females, and the shares unmated and cut off."""
        return self._run(self.setup(strategy), seed, females // BATCHES, BATCHES)

    def _run(self, setup: Setup, seed: int, size: int, batches: int) -> tuple[Floats, float, float]:
        deadline, females = self.arena.deadline, range(size * batches)
        setup.share_code(self._compiled.setdefault(setup.record.dtype, setup))
        group = Population(setup, seed, members=females[:BLOCK])
        payoffs, mated, finished = np.zeros(batches), 0, 0
        for first in females[::BLOCK]:
            if first:
                group.renew(females[first : first + BLOCK])
            rows = group.animals
            group.season.act_alone(deadline, int(10 * deadline) + 1000, self.pause)
            finished += (done := int(np.count_nonzero(rows["done"])))
            if done < len(rows):
                group.season.end_lives()
            mated += int(np.count_nonzero(rows["mated"]))
            starts = [0, *range(size - first % size, len(rows), size)]  # of batches in this block
            payoffs[first // size :][: len(starts)] += np.add.reduceat(rows["payoff"], starts)
        if not np.isfinite(payoffs).all():
            raise InputError(f"rule {self.rule} made payoff {payoffs.sum()}")
        count = len(females)
        return payoffs / size, (count - mated) / count, (count - finished) / count


@dataclass(frozen=True)
class Tuned:
    """A rule's whole `strategy`, the `names` in it that were tuned, and by what `method`."""

    strategy: Strategy
    names: list[str]
    method: str
    notes: list[str]


def tune(
    simulator: Simulator, held: Strategy, guess: Strategy | None, seed: int, females: int
) -> Tuned:
    """Tune all but the `held` parameters, trying each strategy on up to so many `females`."""
    setup = simulator.setup(held)
    ranges = {name: each for name, each in tunable(setup).items() if name not in held}
    start, notes = held_values(setup, ()), undeclared(setup, held)
    if not ranges:
        return Tuned(start, [], "", notes)
    with contextlib.suppress(NoTheoryError):
        best = optimize(cast(SearchWorld, setup.world), held)
        # Theory holds the gain, which only sets the scale of the bound and the start.
        names = [name for name in best.strategy if name not in (*held, "gain")]
        method = "theory" if names else ""
        return Tuned(start | dict(best.strategy), names, method, [best.note] if best.note else [])
    space = _Space(ranges)
    start |= {name: value for name, value in (guess or {}).items() if name in ranges}
    found = _search(simulator, space, start, seed, females)
    notes += [
        f"the best {name} lies at the end of its range, {found[name]:g}; widen `usual`"
        for name in space.at_open_ends(found)
    ]
    return Tuned(found, list(ranges), "simulation", notes)


class _Space:
    """Strategies as points, with each parameter's usual range running from 0 to 1.

    A point may leave that range as far as a declared limit, and not at all where there is none.
    """

    def __init__(self, ranges: Mapping[str, Range]) -> None:
        self.ranges = ranges
        self.low, self.high, least, most, whole = np.array(
            [*map(astuple, ranges.values())], float
        ).T
        self.least = np.asarray(np.where(np.isinf(least), self.low, least), np.float64)
        self.most = np.asarray(np.where(np.isinf(most), self.high, most), np.float64)
        self.in_logs = (self.low > 1e-9 * self.high) & (self.least > 0) & (whole == 0)

    def _scaled(self, values: Floats) -> Floats:
        return np.where(self.in_logs, np.log(np.where(self.in_logs, values, 1)), values)

    def point(self, values: Floats) -> Floats:
        low, high = self._scaled(self.low), self._scaled(self.high)
        return np.asarray((self._scaled(values) - low) / (high - low))

    def strategy(self, point: Floats) -> Strategy:
        low, high = self._scaled(self.low), self._scaled(self.high)
        scaled = low + point * (high - low)
        values = np.where(self.in_logs, np.exp(scaled * self.in_logs), scaled)
        pairs = zip(self.ranges.items(), values.clip(self.least, self.most).tolist(), strict=True)
        return {name: each.nearest(value) for (name, each), value in pairs}

    def near_the_limits(self, points: Floats) -> Floats:
        """Points a little past a limit stand for the limit itself, so that it can be reached."""
        return points.clip(self.point(self.least) - 0.1, self.point(self.most) + 0.1)

    def at_open_ends(self, strategy: Strategy) -> list[str]:
        """The parameters that were stopped by their usual range, and not by a limit."""
        return [
            name
            for name, each in self.ranges.items()
            if (strategy[name] <= each.low and math.isinf(each.least))
            or (strategy[name] >= each.high and math.isinf(each.most))
        ]


def _search(
    simulator: Simulator, space: _Space, start: Strategy, seed: int, females: int
) -> Strategy:
    """An evolution strategy: try a cloud of points, then move and reshape it towards the best.

    Each cloud shares one seed, and has more females than the last.
    """
    # SciPy's optimisers need one fixed sample, and fit its noise. Tuning a copy of abc on as many
    # females in all, in four worlds at three seeds, this missed 0.08% of the gain on average;
    # Nelder-Mead missed 0.20%, differential evolution 0.31% and COBYQA 0.91%.
    rng, size = np.random.default_rng(seed), len(space.ranges)

    def best_first(strategies: list[Strategy], count: float) -> list[int]:
        common, payoffs = int(rng.integers(10**15)), {}
        for strategy in strategies:
            if (key := tuple(strategy.values())) not in payoffs:
                payoffs[key] = _payoff(simulator, strategy, common, int(count))
        return sorted(range(len(strategies)), key=lambda i: -payoffs[tuple(strategies[i].values())])

    def ranked(points: Floats, count: float) -> Floats:
        return points[best_first([start | space.strategy(point) for point in points], count)]

    counts = np.geomspace(females / 50, females, 10 + 8 * size)
    default = space.point(np.array([start[name] for name in space.ranges], float))
    spread_out = ranked(np.vstack([default, rng.random((24 * size, size))]), counts[0])
    centre, covariance = ranked(spread_out[:8], 8 * counts[0])[0], 0.2**2 * np.eye(size)
    weights = np.log((2 * size + 3.5) / np.arange(1, 2 * size + 4))
    weights /= weights.sum()
    for count in counts:
        steps = rng.multivariate_normal(np.zeros(size), covariance, len(weights), method="eigh")
        cloud = space.near_the_limits(centre + np.vstack([steps, -steps]))
        moves = ranked(cloud, count)[: len(weights)] - centre
        centre = centre + weights @ moves
        covariance = 0.75 * covariance + 0.25 * (weights * moves.T) @ moves
    found = start | space.strategy(centre)
    rivals = [found, start] + [
        found | {name: found[name] + step}
        for name, each in space.ranges.items()
        for step in (-1, 1)
        if each.whole and each.low <= found[name] + step <= each.high
    ]
    return rivals[best_first(rivals, 4 * females)[0]]


def _payoff(simulator: Simulator, strategy: Strategy, seed: int, females: int) -> float:
    try:
        setup = simulator.setup(strategy)
    except InputError:  # such as a start beyond the bound; errors in the rule's code must show
        return -math.inf
    return simulator.payoff(setup, seed, females)
