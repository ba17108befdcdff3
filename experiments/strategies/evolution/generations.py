"""Generations of life, selection and mutation in a population of constant size."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abm.engine.animal import MOST_ACTIONS
from abm.engine.outcomes import Mean
from abm.engine.population import Population
from abm.engine.runner import Pause, Task, in_order
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.arrays import Floats
from experiments.strategies.evolution.genes import Genes

PATIENCE = 50  # times the usual number of actions, after which a mutant is given up on
REACH = 5.0  # SDs below the median; a ruinous mutant must not flatten selection among the rest


@dataclass(frozen=True)
class Generation:
    """Each trait's mean and its 10th and 90th percentiles in the parents, and the mean payoff."""

    means: Floats
    lows: Floats
    highs: Floats
    payoff: float


def viable(payoffs: Floats) -> NDArray[np.bool_]:
    """Who finished, with a payoff that is not hopelessly far below the usual."""
    low, middle, high = np.nanpercentile(payoffs, [16, 50, 84])
    return np.asarray(payoffs >= middle - REACH * ((high - low) / 2 or np.inf))


def fitness(payoffs: Floats, breeds: NDArray[np.bool_]) -> Floats:
    """Expected offspring: linear in payoff, from none for the poorest of those who breed.

    A curve, such as rank, would favour or punish risk, and settle away from what pays best.
    """
    weights = np.where(breeds, payoffs - payoffs[breeds].min(), 0)
    weights = weights if weights.any() else breeds
    return np.asarray(weights * len(weights) / weights.sum())


def choose_parents(expected: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """Give each animal her expected offspring, rounded up or down at random (Baker 1987)."""
    marks = (rng.random() + np.arange(len(expected))) * (1 - 1e-12)
    return rng.permutation(np.searchsorted(np.cumsum(expected), marks, side="right"))


def generations(
    setup: Setup, genes: Genes, payoff: Mean, lives: int, rate: float, seed: int, threads: int
) -> Iterator[Generation]:
    """Evolve `genes` without end. Each life is a replicate of the model, with fresh streams."""
    rng, most_actions = np.random.default_rng(seed), MOST_ACTIONS

    def life(replicate: int) -> Task[tuple[Floats, float]]:
        def live(pause: Pause) -> tuple[Floats, float]:
            population = Population(setup, seed, replicate, worlds=genes.worlds.copy())
            population.live(pause, most_actions)
            rows = population.animals
            finished = rows[payoff.among or "done"]
            payoffs = np.where(finished, rows[payoff.field or payoff.name], np.nan)
            return payoffs, (rows["actions"] * finished).sum() / len(rows)

        return live

    for first in itertools.count(0, lives):
        tasks = map(life, range(first, first + lives))
        each, actions = zip(*in_order(tasks, min(threads, lives)), strict=True)
        payoffs = np.mean(each, axis=0)
        if np.isnan(payoffs).all():
            raise InputError("the population died out: nobody finished all her lives by max_time")
        most_actions = int(PATIENCE * (20 + max(actions)))
        breeds = viable(payoffs)
        genes.inherit(choose_parents(fitness(payoffs, breeds), rng))
        lows, highs = np.percentile(genes.values, [10, 90], axis=0)
        yield Generation(genes.values.mean(axis=0), lows, highs, payoffs[breeds].mean())
        genes.mutate(rate, rng)
