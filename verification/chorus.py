"""Choruses, and their distributions against theory."""

from typing import Any

import numpy as np

from matechoice import Chorus, Result, chorus, simulate
from verification.scores import Scores, of_counts


def draw(number: int, rng: np.random.Generator) -> Result:
    """In turn: two trials of up to twelve callers, a female who listens again, a pond.

    Each takes one of the rules that have theory there, and half have females who differ.
    """
    noise, threshold = 10 ** rng.uniform(-1, 1), rng.uniform(-5, 5)
    callers = 2 if number % 4 == 2 else rng.integers(1, 13)
    preferences = threshold + noise * rng.normal(rng.uniform(-1.5, 1), 0.8, callers)
    world: dict[str, Any] = {"females": 200_000, "preferences": preferences.tolist()}
    world |= {"noise_sd": noise, "threshold": threshold}
    world["shared_noise"] = rng.choice([0, rng.uniform(0, 0.95)])
    world["forced"] = callers > 1 and rng.random() < 0.25
    if number % 4 == 2:
        world |= {"looks": rng.integers(2, 12), "margin": noise * rng.uniform(0.3, 3)}
        world["deadline"] = "settle" if world["forced"] or rng.random() < 0.5 else "abstain"
    if number % 4 == 3:
        world |= {"females": 200, "replicates": 60, "pond_size": rng.uniform(2, 30)}
        world["distance_cost"] = noise * rng.choice([0, rng.uniform(0, 0.5)])
    if rng.random() < 0.5:
        world["individual_sd"] = noise * rng.choice([0, rng.uniform(0, 2)])
        world["threshold_sd"] = 0 if world["forced"] else noise * rng.uniform(0, 1.5)
        world["trials"] = rng.integers(1, 5)
    world = _with_a_rule(world, rng)
    return simulate(Chorus, rng=rng, threads=1, progress=False, **world)


def _with_a_rule(world: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    noise, threshold, waits = world["noise_sd"], world["threshold"], "looks" in world
    chucks = {"attraction": (noise * rng.normal(0, 1, len(world["preferences"]))).tolist()}
    rules: dict[str, dict[str, Any]] = {
        "strongest": {},
        "species-gated": chucks | {"species_criterion": threshold + noise * rng.normal(-0.5)},
        "feature-weighting": chucks | {"attraction_weight": rng.uniform(0, 3)},
    }
    if not world["forced"]:
        rules["raised-threshold"] = {"threshold_rise": noise * rng.uniform(-0.5, 1)}
    if not (world["forced"] or waits):
        rules["species-first"] = chucks
    if waits and rng.random() < 0.5:
        belief = {"look_cost": noise * 10 ** rng.uniform(-2.2, -1.2)}
        belief["prior_sd"] = noise * rng.uniform(0.7, 3)
        belief["prior_mean"] = threshold + (0 if world["forced"] else noise * rng.normal(0, 0.5))
        lone = {"preferences": world["preferences"][:1]} if rng.random() < 0.3 else {}
        rules = {"deferred-decision": belief | ({} if world["forced"] else lone)}
        world = {name: value for name, value in world.items() if name != "margin"}
    rule = str(rng.choice(list(rules)))
    if rule == "species-first":
        world = {name: value for name, value in world.items() if name != "forced"}
        if world.get("distance_cost"):  # where each female needs an integral of her own
            world |= {"shared_noise": 0, "threshold_sd": 0}
    return world | {"rule": rule} | rules[rule]


def distributions(result: Result) -> Scores:
    """Who was chosen, and after how many looks."""
    world, design = result.world, result.setup.design
    names = ["no_response", *(f"chose_{n + 1}" for n in range(world.chorus_size))]
    seen = [round(result.outcomes[name].value * design.count * design.replicates) for name in names]
    scores = {"choices": of_counts(seen, [result.theory.values[name] for name in names])}
    if world.looks > 1:
        looks = chorus.latency_table(result)
        chances = looks["theory"].to_numpy(copy=True)
        chances[-1] += 1 - chances.sum()  # the table ends at the longest latency seen
        scores["latencies"] = of_counts((looks["simulated"] * world.females).round(), chances)
    return scores
