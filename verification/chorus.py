"""Choruses, and their distributions against theory."""

from typing import Any

import numpy as np

from matechoice import Chorus, Result, chorus, simulate
from verification.scores import Scores, of_counts


def draw(number: int, rng: np.random.Generator) -> Result:
    """In turn: two trials of up to twelve callers, a female who listens again, a pond."""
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
    return simulate(Chorus, rng=rng, threads=1, progress=False, **world)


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
