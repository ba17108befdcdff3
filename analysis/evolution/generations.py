"""Generations of life, selection and mutation in a population of constant size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abm.engine.animal import MOST_ACTIONS
from abm.engine.errors import InputError
from abm.engine.outcomes import Mean
from abm.engine.population import Population
from abm.engine.runner import Pause, Task, in_order
from abm.engine.setup import Setup
from analysis.evolution.genes import Genes

Array = NDArray[np.float64]

PATIENCE = 50  # times the usual number of actions, after which a mutant is given up on
REACH = 4.0  # SDs below the median payoff at which fitness reaches zero


@dataclass(frozen=True)
class Generation:
    """The mean and SD of each trait among the parents, and the mean payoff of all who finished."""

    means: Array
    sds: Array
    payoff: float


def fitness(payoffs: Array) -> Array:
    """Expected offspring, linear in payoff, and none for an animal who never finished.

    A payoff can be negative, so the line starts well below the usual payoffs. A curved one, such as
    rank, would favour or punish risk, and so settle away from the strategy that pays best.
    """
    low, middle, high = np.nanpercentile(payoffs, [16, 50, 84])
    spread = (high - low) / 2 or np.nanstd(payoffs) or 1.0
    weights = np.nan_to_num(np.maximum(payoffs - (middle - REACH * spread), 0))
    return np.asarray(weights * len(weights) / weights.sum())


def choose_parents(expected: Array, rng: np.random.Generator) -> NDArray[np.intp]:
    """Give each animal her expected offspring, rounded up or down at random (Baker 1987)."""
    marks = (rng.random() + np.arange(len(expected))) * (1 - 1e-12)
    return rng.permutation(np.searchsorted(np.cumsum(expected), marks, side="right"))


def generations(
    setup: Setup, genes: Genes, payoff: Mean, lives: int, rate: float, seed: int, threads: int
) -> Iterator[Generation]:
    """Evolve `genes` without end. Each life is a replicate of the model, with fresh streams."""
    rng, most_actions, lived = np.random.default_rng(seed), MOST_ACTIONS, 0

    def life(replicate: int) -> Task[tuple[Array, float]]:
        def live(pause: Pause) -> tuple[Array, float]:
            population = Population(setup, seed, replicate, worlds=genes.worlds.copy())
            population.live(pause, most_actions)
            rows = population.animals
            finished = rows[payoff.among or "done"]
            payoffs = np.where(finished, rows[payoff.field or payoff.name], np.nan)
            return payoffs, rows["actions"].mean(where=finished) if finished.any() else 0.0

        return live

    while True:
        tasks = map(life, range(lived, lived := lived + lives))
        each, actions = zip(*in_order(tasks, min(threads, lives)), strict=True)
        payoffs = np.mean(each, axis=0)
        if np.isnan(payoffs).all():
            raise InputError("the population died out: nobody finished all her lives by max_time")
        most_actions = int(PATIENCE * (20 + max(actions)))
        genes.inherit(choose_parents(fitness(payoffs), rng))
        yield Generation(genes.values.mean(0), genes.values.std(0), float(np.nanmean(payoffs)))
        genes.mutate(rate, rng)
