"""One world in which rules compete: what can be gained there, and what a strategy earns."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

from abm.engine.population import BLOCK, Population
from abm.engine.setup import Setup
from abm.search.model import MateSearch
from abm.search.parameters import SearchWorld
from analysis.arrays import Floats
from analysis.search.classic import Threshold
from analysis.search.policy import policy_for

Strategy = dict[str, Any]

WORLD = ("mean_quality", "quality_sd", "noise_sd", "search_time", "cost")
BATCHES = 50  # of females, whose means give the standard errors
PATIENCE = 30  # spans of time, after which a female still searching is cut off


class Arena:
    """A world, with the exact payoffs of no choice and of the optimal policy."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.world = world = cast(
            SearchWorld, Setup(MateSearch, {**values, "rule": "random"}).world
        )
        self.values = {name: getattr(world, name) for name in WORLD}
        self.floor = world.mean_quality - world.cost * world.search_time
        self.ceiling = max(_best_payoff(world), self.floor)
        self.no_choice = self.ceiling == self.floor
        # The time in which she meets one male and spends a standard deviation of quality.
        self.span = world.search_time + 1 + world.quality_sd / world.cost

    @property
    def gain(self) -> float:
        """What the optimal policy gains over no choice; NaN where it gains nothing."""
        return np.nan if self.no_choice else self.ceiling - self.floor

    def setup(self, rule: str, strategy: Mapping[str, Any]) -> Setup:
        return Setup(MateSearch, {**self.values, "rule": rule, **strategy})


def _best_payoff(world: SearchWorld) -> float:
    if world.noise_sd:
        policy = policy_for(world)
        return -np.inf if policy.no_choice else policy.reservation
    # One look tells her everything, so no policy that looks can beat a threshold.
    best = world.replace(threshold=Threshold(world).best_threshold())
    return Threshold(best).outcomes()["payoff"]


class Trials:
    """Simulates strategies of one rule in one arena. With the same seed, they share their luck.

    A female who is cut off pays for all the time that she was allowed, and gets an average male.
    Leaving her out would reward a rule for never accepting.
    """

    def __init__(self, arena: Arena, rule: str, pause: Callable[[], None]) -> None:
        self.arena, self.rule, self.pause = arena, rule, pause
        self._compiled: dict[np.dtype[Any], Setup] = {}  # finding a user's code takes a millisecond

    def payoff(self, setup: Setup, seed: int, females: int) -> float:
        """The mean payoff, from only a few females if they show the strategy to be hopeless."""
        arena = self.arena
        few = float(self._totals(setup, seed, range(16))[0] / 16)
        if few < arena.floor - 5 * arena.world.cost * arena.span:
            return few
        return float(self._totals(setup, seed, range(females))[0] / females)

    def batches(self, strategy: Strategy, seed: int, females: int) -> tuple[Floats, float]:
        """The mean payoff of each batch of females, and the share who were cut off."""
        setup, size = self.arena.setup(self.rule, strategy), females // BATCHES
        parts = (range(size * batch, size * (batch + 1)) for batch in range(BATCHES))
        payoffs, cut_off = np.transpose([self._totals(setup, seed, part) for part in parts]) / size
        return payoffs, float(cut_off.mean())

    def _totals(self, setup: Setup, seed: int, females: range) -> Floats:
        """The sum of these females' payoffs, and how many were cut off."""
        world, deadline = self.arena.world, PATIENCE * self.arena.span
        compiled = self._compiled.setdefault(setup.record.dtype, setup)
        group = Population(compiled, seed, members=females[:BLOCK], worlds=setup.record)
        totals = np.zeros(2)
        for first in range(0, len(females), BLOCK):
            if first:
                group.renew(females[first : first + BLOCK])
            rows = group.animals
            group.act_alone(range(len(rows)), deadline, int(10 * deadline) + 1000, self.pause)
            mated = rows["mated"] & np.isfinite(rows["payoff"])
            payoffs = np.where(mated, rows["payoff"], world.mean_quality - world.cost * deadline)
            totals += payoffs.sum(), len(rows) - mated.sum()
        return totals
