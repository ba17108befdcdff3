"""What a tournament was asked for, checked before any work: its worlds and its rules."""

from collections.abc import Iterable, Mapping
from typing import Any

from abm.engine.setup import Setup
from abm.errors import InputError
from abm.search.agents import search_rule
from abm.search.model import MateSearch
from experiments.strategies.tournament.arena import WORLD, Arena, Strategy

FACTORS = (0.25, 0.5, 2, 4)
MOST_VALUES = 50  # of cost, and of noise

_NOT_HERE = {
    "rule": "name the rules as rules=[...], or with --rules A,B",
    "males": "the optimal policy is known only for an endless pool of males",
    "replicates": "the optimal policy is known only for an endless pool of males",
    "process": "the optimal policy takes whole looks, so every rule must walk",
    "max_time": "it sets its own deadline, and charges females who miss it",
}


def home_arena(parameters: Mapping[str, Any]) -> Arena:
    """The world that the rules are tuned for."""
    for name, reason in _NOT_HERE.items():
        if name in parameters and str(parameters[name]) not in _allowed(name):
            raise InputError(f"a tournament cannot take {name}={parameters[name]}: {reason}")
    return Arena({name: value for name, value in parameters.items() if name in WORLD})


def _allowed(name: str) -> tuple[str, ...]:
    return {"males": ("0",), "process": ("walk",)}.get(name, ())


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
    given = {k: v for k, v in parameters.items() if k not in (*WORLD, *_NOT_HERE)}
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
