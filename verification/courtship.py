"""Worlds of courtship, and their distributions against theory."""

from typing import Any, get_args

import numpy as np

from abm.courtship.parameters import Reading
from analysis.courtship.theory import encounters_at
from matechoice import Courtship, Result, courtship, simulate
from verification.scores import Scores, of_counts

LEARNERS = ("linear", "quadratic", "cubic", "bayes", "bayes_stages", "bush_mosteller")


def draw(number: int, rng: np.random.Generator) -> Result:
    """In turn: two fixed thresholds, one among cycling females whom mating spares, a learner.

    In a third of the endless pools the environment changes.
    """
    world: dict[str, Any] = {"prevalence": 10 ** rng.uniform(-2.5, -0.3), "males": 40_000}
    times = {"search_time": (0.5, 4), "court_time": (0, 6), "mate_time": (0, 40)}
    for name, limits in (times | {"refusal_time": (0, 3), "lifetime": (30, 900)}).items():
        world[name] = np.ceil(rng.uniform(*limits)) if number % 4 == 0 else rng.uniform(*limits)
    if rng.random() < 0.5:
        beta = rng.uniform(0, 0.3)
        world |= {"beta": beta, "gamma": rng.uniform(beta + 0.05, 0.95 - beta)}
    world |= {"strategy": "fixed", "initial_threshold": rng.uniform(0, 0.6)}
    if number % 4 == 2:
        world |= {"males": 50, "females": 5000, "mating_resets": False, "replicates": 60}
        world["cycle_time"] = rng.uniform(50, 2000)
    elif rng.random() < 1 / 3:
        world |= {"environment_rate": 10 ** rng.uniform(-3, 0)}
        world |= {"environment_shift": rng.uniform(0, 0.9)}
        # Tenths of a minute keep the times at which he can meet a female few enough to follow.
        world |= {name: round(world[name], 1) for name in (*times, "refusal_time")}
    if number % 4 == 3:
        world |= learner(LEARNERS[number // 4 % len(LEARNERS)], rng)
    return simulate(Courtship, rng=rng, threads=1, progress=False, **world)


def learner(strategy: str, rng: np.random.Generator) -> dict[str, Any]:
    """The parameters of one strategy, under any reading and with any memory that is allowed."""
    if strategy == "bush_mosteller":
        steps = {"reward_step": rng.random(), "refusal_step": rng.uniform(0, 0.02)}
        return {"strategy": strategy, **steps}
    reading, count = str(rng.choice(get_args(Reading))), float(rng.choice([1, 1, 3]))
    knows = strategy == "bayes_stages" or (reading != "reexpanded" and rng.random() < 0.5)
    return {
        "strategy": strategy, "reading": reading, "memory": count * rng.random(),
        "initial_count": count, "knowledge": rng.random(),
        "population_model": "full" if knows else "limit",
    }  # fmt: skip


def distributions(result: Result) -> Scores:
    """Matings a male, or the females' cross-section.

    A learner has no formula, but his matings must average his exact chances, summed.
    """
    world = result.world
    if world.females:
        females, pool = result.partners(), courtship.undisturbed_pool(world)
        edges, seen, chances = np.linspace(0, 1, 21), [], []
        stages = (pool.refusing, 1 - pool.prevalence), (pool.accepting, pool.prevalence)
        for accepting, (cue, share) in enumerate(stages):
            stage = females[females["accepting"] == accepting]
            seen += list(np.histogram(stage["attractiveness"], edges)[0])
            chances += list(-share * np.diff(cue.tail(edges)))
        return {"cross-section": of_counts(seen, chances)}
    males = result.agents()
    if world.strategy != "fixed":
        luck = males["matings"] - males["expected_matings"]
        return {"matings less chances": luck.mean() / luck.sem()}
    encounters = encounters_at(world, world.initial_threshold)
    chances = encounters.mating_distribution(world.last_start)
    return {"matings": of_counts(np.bincount(males["matings"], minlength=len(chances)), chances)}
