"""The best strategy of a rule in a world: by theory where there is one, or else by simulation."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from abm.engine.rulebook import Span
from abm.engine.setup import Setup
from abm.errors import InputError
from abm.search.parameters import SearchWorld
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError
from analysis.search.optimum import optimize
from experiments.strategies.tournament.arena import Strategy, Trials

_UNDECLARED = 1e300  # a limit beyond this is none at all


@dataclass(frozen=True)
class Tuned:
    """A rule's `strategy`, how it was found, and anything that the reader should know of it."""

    strategy: Strategy
    method: str
    notes: tuple[str, ...] = ()


def tune(trials: Trials, held: Strategy, guess: Strategy | None, seed: int, females: int) -> Tuned:
    """Tune all but the `held` parameters, trying each strategy on up to so many `females`."""
    setup = trials.arena.setup(trials.rule, held)
    rule = setup.rule
    assert rule
    spans = {key: _in_world(key, span, setup) for key, span in rule.free.items() if key not in held}
    numbers = {
        key: value for key in rule.uses if type(value := getattr(setup.world, key)) is not bool
    }
    start = numbers | held
    notes = [
        f"{key} is held at {value:g}, as it has no range; declare one with usual=(low, high)"
        for key, value in numbers.items()
        if key not in (*spans, *held) and isinstance(value, int | float)
    ]
    if not spans:
        return Tuned(start, "", tuple(notes))
    with contextlib.suppress(NoTheoryError):
        best = optimize(cast(SearchWorld, setup.world))
        if all(best.strategy.get(key, value) == value for key, value in held.items()):
            return Tuned(start | dict(best.strategy), "theory", (best.note,) if best.note else ())
    space = _Space(spans)
    found = _search(
        trials, space, start | {k: v for k, v in (guess or {}).items() if k in spans}, seed, females
    )
    notes += [
        f"the best {key} lies at the end of its range, {found[key]:g}; widen `usual`"
        for key in space.at_open_ends(found)
    ]
    return Tuned(found, "simulation", tuple(notes))


def _in_world(name: str, span: Span, setup: Setup) -> Span:
    """A range that holds the default. The model's threshold follows the quality of the males."""
    world: Any = setup.world
    if name == "threshold":
        reach = 3 * math.hypot(world.quality_sd, world.noise_sd)
        return span._replace(low=world.threshold - reach, high=world.threshold + reach)
    default = getattr(world, name)
    return span._replace(low=min(span.low, default), high=max(span.high, default))


class _Space:
    """Strategies as points, with each parameter's usual range running from 0 to 1.

    A point may leave that range as far as a declared limit, and not at all where there is none.
    """

    def __init__(self, spans: Mapping[str, Span]) -> None:
        self.spans = spans
        self.low, self.high, least, most, whole = np.array(list(spans.values()), float).T
        self.least = np.asarray(np.where(least < -_UNDECLARED, self.low, least), np.float64)
        self.most = np.asarray(np.where(most > _UNDECLARED, self.high, most), np.float64)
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
        pairs = zip(self.spans.items(), values.clip(self.least, self.most).tolist(), strict=True)
        return {name: round(value) if span.whole else value for (name, span), value in pairs}

    def near_the_limits(self, points: Floats) -> Floats:
        """Points a little past a limit stand for the limit itself, so that it can be reached."""
        return points.clip(self.point(self.least) - 0.1, self.point(self.most) + 0.1)

    def at_open_ends(self, strategy: Strategy) -> list[str]:
        """The parameters that were stopped by their usual range, and not by a limit."""
        return [
            name
            for name, span in self.spans.items()
            if (strategy[name] <= span.low and span.least < -_UNDECLARED)
            or (strategy[name] >= span.high and span.most > _UNDECLARED)
        ]


def _search(trials: Trials, space: _Space, start: Strategy, seed: int, females: int) -> Strategy:
    """An evolution strategy: try a cloud of points, then move and reshape it towards the best.

    Each cloud shares one seed, and has more females than the last. The answer is a mean of many
    points, so unlike a simplex, which follows single comparisons, it is not led astray by noise.
    """
    rng, size = np.random.default_rng(seed), len(space.spans)

    def best_first(strategies: list[Strategy], count: float) -> list[int]:
        common, payoffs = int(rng.integers(10**15)), {}
        for each in strategies:
            if (key := tuple(each.values())) not in payoffs:
                payoffs[key] = _payoff(trials, each, common, int(count))
        return sorted(range(len(strategies)), key=lambda i: -payoffs[tuple(strategies[i].values())])

    def ranked(points: Floats, count: float) -> Floats:
        return points[best_first([start | space.strategy(point) for point in points], count)]

    counts = np.geomspace(females / 50, females, 10 + 8 * size)
    default = space.point(np.array([start[name] for name in space.spans], float))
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
        for name, span in space.spans.items()
        for step in (-1, 1)
        if span.whole and span.low <= found[name] + step <= span.high
    ]
    return rivals[best_first(rivals, 4 * females)[0]]


def _payoff(trials: Trials, strategy: Strategy, seed: int, females: int) -> float:
    try:
        setup = trials.arena.setup(trials.rule, strategy)
    except InputError:  # such as a start beyond the bound; errors in the rule's code must show
        return -math.inf
    return trials.payoff(setup, seed, females)
