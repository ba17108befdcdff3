"""The worlds of a tournament and the rules that enter it, checked before any work."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np

from abm.engine.setup import Setup
from abm.errors import InputError
from abm.search.agents import search_rule
from abm.search.model import MateSearch
from abm.search.parameters import SearchWorld
from analysis.search.classic import Threshold
from analysis.search.policy import policy_for

Strategy = dict[str, Any]

WORLD_PARAMETERS = (
    "mean_quality",
    "quality_sd",
    "noise_sd",
    "search_time",
    "cost",
    "unmated_payoff",
)
DEADLINE_SPANS = 30  # after which a female still searching is cut off
FACTORS = (0.25, 0.5, 2, 4)
MOST_VALUES = 50  # of cost, and of noise

_REFUSED = {
    "rule": "name the rules as rules=[...], or with --rules A,B",
    "males": "the optimal policy is known only for an endless pool of males",
    "replicates": "the optimal policy is known only for an endless pool of males",
    "males_at_once": "the optimal policy is known only for one male at a time",
    "males_heard": "the optimal policy knows the males' qualities without hearing any",
    "process": "the optimal policy takes whole looks, so every rule must walk",
    "max_time": "it sets its own deadline, and a female who misses it is unmated",
}
_ALLOWED = {"males": "0", "males_at_once": "1", "males_heard": "0", "process": "walk"}


class Arena:
    """A world, with the exact payoffs of no choice and of the optimal policy."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.world = world = cast(
            SearchWorld, Setup(MateSearch, {**values, "rule": "random"}).world
        )
        self.values = {name: getattr(world, name) for name in WORLD_PARAMETERS}
        self.floor = world.mean_quality - world.cost * world.search_time
        self.ceiling = max(_best_payoff(world), self.floor)
        self.no_choice = self.ceiling == self.floor
        # The time in which she meets one male and spends a standard deviation of quality.
        self.span = world.search_time + 1 + world.quality_sd / world.cost
        # Waiting to be cut off must not pay, even where no mate is better than the average one.
        head_start = max(world.unmated_payoff - world.mean_quality, 0)
        self.deadline = min(DEADLINE_SPANS * self.span + head_start / world.cost, world.max_time)

    @property
    def gain(self) -> float:
        """What the optimal policy gains over no choice; NaN where it gains nothing."""
        return np.nan if self.no_choice else self.ceiling - self.floor

    @property
    def giving_up_pays(self) -> bool:
        """Whether a female who gives up can beat the optimal policy, which always mates."""
        return self.world.unmated_payoff > self.ceiling

    def setup(self, rule: str, strategy: Mapping[str, Any]) -> Setup:
        return Setup(MateSearch, {**self.values, "rule": rule, **strategy})


def _best_payoff(world: SearchWorld) -> float:
    if world.noise_sd:
        policy = policy_for(world)
        return -np.inf if policy.no_choice else policy.reservation
    # One look tells her everything, so no policy that looks can beat a threshold.
    best = world.replace(threshold=Threshold(world).best_threshold())
    return Threshold(best).outcomes()["payoff"]


def home_arena(parameters: Mapping[str, Any]) -> Arena:
    """The world that the rules are tuned for."""
    for name, reason in _REFUSED.items():
        if name in parameters and str(parameters[name]) != _ALLOWED.get(name):
            raise InputError(f"a tournament cannot take {name}={parameters[name]}: {reason}")
    return Arena({name: value for name, value in parameters.items() if name in WORLD_PARAMETERS})


def other_arenas(
    home: Arena, name: str, values: Iterable[Any] | None
) -> tuple[list[Arena], list[str]]:
    """Worlds that differ from home in one parameter, and notes on any that had to be left out."""
    here, notes = home.values[name], []
    if values is None:
        arenas = []
        for factor in FACTORS:
            value = float(f"{factor * (here or home.world.quality_sd / 2):.12g}")
            try:
                arenas.append(Arena(home.values | {name: value}))
            except InputError as error:
                notes.append(f"{name}={value:g} is left out: {error}")
    else:
        listed = as_list(values)
        if len(listed) > MOST_VALUES:
            raise InputError(f"give at most {MOST_VALUES} values of {name}, got {len(listed)}")
        arenas = [Arena(home.values | {name: value}) for value in listed]
    distinct = {arena.values[name]: arena for arena in arenas if arena.values[name] != here}
    return [distinct[value] for value in sorted(distinct)], notes


def as_list(values: Any) -> list[Any]:
    """Several values, given as such, as one alone, or as text with commas."""
    if isinstance(values, str):
        return [word.strip() for word in values.split(",") if word.strip()]
    return list(values) if isinstance(values, Iterable) else [values]


def entrants(
    names: Iterable[str] | None, home: Arena, parameters: Mapping[str, Any]
) -> tuple[dict[str, Strategy], list[str]]:
    """Each rule with the parameters that are held for it, and notes on rules that cannot enter."""
    given = {k: v for k, v in parameters.items() if k not in (*WORLD_PARAMETERS, *_REFUSED)}
    walkers = [
        name
        for name, variants in search_rule.rules.items()
        if any(variant.when["process"] == "walk" for variant in variants)
    ]
    entered, notes = {}, []
    for name in walkers if names is None else as_list(names):
        rule = search_rule.choose({"rule": name, "process": "walk"})
        held = {key: value for key, value in given.items() if key in rule.uses}
        if names is None and (reason := refusal(home, name, {})):
            notes.append(f"{name} is left out: {reason}")
        else:
            world = home.setup(name, held).world
            entered[name] = {key: getattr(world, key) for key in held}
    if not entered:
        raise InputError("a tournament needs at least one rule")
    for key in given.keys() - {key for held in entered.values() for key in held}:
        if key not in search_rule.unused(search_rule.choose({"rule": "random"})):
            Setup(MateSearch, {key: given[key]})  # which offers the nearest name
        raise InputError(f"none of these rules uses {key}: {', '.join(entered)}")
    return entered, notes


def refusal(arena: Arena, rule: str, strategy: Strategy) -> str:
    """Why a strategy is not allowed in a world; empty if it is."""
    try:
        arena.setup(rule, strategy)
    except InputError as error:
        return str(error)
    return ""
