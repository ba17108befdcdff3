"""Generations in a population of constant size: lives, the choice of parents, and mutation.

A population's strategies are an array of `values`, with a row an animal and a column a trait.
A strategy is *established* once it has passed unchanged through many rounds of selection.
"""

import copy
import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from abm.compiler.sources import Sources, attributes_in
from abm.engine.animal import MOST_ACTIONS, Rows
from abm.engine.design import Generations
from abm.engine.outcomes import Mean
from abm.engine.population import Population
from abm.engine.runner import in_order
from abm.engine.season import Pause, no_pause
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.arrays import Floats
from experiments.strategies.tunable import Range

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

# The baseline of fitness is the lowest payoff of this many generations. Were it the lowest of the
# present one, the worst luck would cost the same however bad it was, and rare ruin would be cheap.
BASELINE_GENERATIONS = 10
ESTABLISHED_AGE = 20  # generations, by which a poor mutant, who would weaken selection, is gone
ACTION_ALLOWANCE = 50  # times the median number of actions, after which a life is interrupted
# Short lives run several at once, as one larger population, or calls would cost more than living.
BATCH_ACTIONS, BIRTH_ACTIONS = 60_000, 4  # the work of a batch, and of one animal's birth
# A mutation's size, as a share of the trait's range, is even on a log scale between the smallest
# and the largest step. The largest shrinks to the last over the second half of a run.
SMALLEST_STEP, LARGEST_STEP, LAST_STEP = 0.003, 0.5, 0.01
REDRAWN = 0.2  # the share of mutants in the first half who are drawn anew from the whole range


@dataclass(frozen=True)
class Generation:
    """The trait `values` of the parents, and the mean payoff of all and of the established."""

    values: Floats
    payoff: float
    established_payoff: float


def breed(
    setup: Setup,
    traits: Mapping[str, Range],
    payoff: Mean,
    generations: int,
    lives: int,
    mutation_rate: float,
    seed: int,
    threads: int,
) -> Iterator[Generation]:
    """Evolve the strategy of `setup`. Each life has fresh streams."""
    rng, count = np.random.default_rng(seed), setup.design.count
    values = np.tile([float(getattr(setup.world, name)) for name in traits], (count, 1))
    plan = Generations(generations, _each_herself, heritable=tuple(traits), clonal=True)
    inheriting = partial(replace, generations=plan)
    lineage = Population(Setup(setup.model, setup.parameters, setup.rule, inheriting), seed)
    can_batch, at_once = _can_batch(setup), 1
    ages = np.full(count, ESTABLISHED_AGE)  # generations since the last mutation
    lowest: deque[float] = deque(maxlen=BASELINE_GENERATIONS)
    allowance = MOST_ACTIONS
    # The ancestors first live unselected, so that the baseline has its full past from the start.
    for generation in range(1 - BASELINE_GENERATIONS, generations):
        lived = Lives(lineage, payoff, lives, at_once, allowance, threads)
        allowance = min(ACTION_ALLOWANCE * (20 + lived.median_actions), MOST_ACTIONS)
        if can_batch:
            work = lives * count * (BIRTH_ACTIONS + lived.median_actions)
            at_once = math.ceil(lives / math.ceil(work / BATCH_ACTIONS))

        # While a mutant spreads, or at a high mutation rate, the oldest quarter stand in.
        established = ages >= min(ESTABLISHED_AGE, np.sort(ages)[3 * count // 4])
        lowest.append(lived.mean_payoffs(established, -np.inf)[established].min())
        if generation < 0:
            lineage.breed()
            continue
        means = lived.mean_payoffs(~established, min(lowest))

        parents = choose_parents(expected_offspring(means, min(lowest)), values, rng)
        lineage.breed(parents)
        values, ages = values[parents], ages[parents] + 1
        yield Generation(values.copy(), float(np.nanmean(means)), means[established].mean())

        for row, strategy in mutations(
            values, traits, mutation_rate, generation / generations, rng
        ):
            try:
                lineage.set_genes(row, strategy)
            except InputError:  # an impossible strategy, such as a start beyond the lower bound
                continue
            values[row], ages[row] = list(strategy.values()), 0


def _each_herself(animals: Rows, *_: object) -> Indices:
    """Parents without selection. Selection here needs several lives, so `breed` picks its own."""
    return np.arange(len(animals))


def _can_batch(setup: Setup) -> bool:
    """Whether the animals would live just the same in a larger population."""
    design = setup.design
    behaviours = filter(None, [design.born, design.act, design.at_end])
    code = (function for each in behaviours for function in Sources(each, setup.stand_ins).reads)
    return not design.shares_luck and not any("index" in attributes_in(each) for each in code)


class Lives:
    """The lives of one generation, each interrupted after an `allowance` of actions."""

    def __init__(
        self, lineage: Population, payoff: Mean, lives: int, at_once: int, allowance: int,
        threads: int,
    ) -> None:  # fmt: skip
        self._payoff, self._at_once, self._count = payoff, at_once, len(lineage.animals)
        own, *others = lineage.embryos
        self._batch = copy.copy(lineage)
        self._batch.embryos = [own.take(np.arange(at_once * self._count) % len(own)), *others]
        sizes = [min(at_once, lives - first) * self._count for first in range(0, lives, at_once)]
        tasks = (partial(self._live, n, range(size), allowance) for n, size in enumerate(sizes))
        done = in_order(tasks, min(threads, len(sizes)))
        payoffs, interrupted, actions = zip(*done, strict=True)
        self._payoffs = np.concatenate(payoffs).reshape(lives, -1)
        self._interrupted = np.concatenate(interrupted).reshape(lives, -1)
        self.median_actions = int(np.sort(actions[0])[self._count // 2])

    def mean_payoffs(self, animals: Mask, baseline: float) -> Floats:
        """Everyone's mean payoff, once the interrupted lives of these `animals` are run in full.

        Interruption only saves time, and must decide nobody's offspring. So it stands only for an
        animal whose payoff is already below `baseline`.
        """
        for row in np.flatnonzero(animals & self._interrupted.any(axis=0)).tolist():
            for life in np.flatnonzero(self._interrupted[:, row]).tolist():
                if baseline > -np.inf and not self._payoffs[:, row].mean() > baseline:
                    break
                batch, member = divmod(life * self._count + row, self._at_once * self._count)
                in_full = self._live(batch, range(member, member + 1), MOST_ACTIONS)
                self._payoffs[life, row] = in_full[0][0]
        return np.asarray(self._payoffs.mean(axis=0))

    def _live(
        self, batch: int, members: range, allowance: int, pause: Pause = no_pause
    ) -> tuple[Floats, Mask, Rows]:
        """Each member's payoff and whether she was interrupted, and the first life's actions."""
        population, payoff = self._batch.another_life(batch, members), self._payoff
        population.live_season(pause, allowance)
        rows = population.animals
        interrupted = ~rows["done"]
        if interrupted.any():
            can_be = allowance < MOST_ACTIONS and not population.design.coupled
            interrupted &= (rows["actions"] == allowance) & can_be
        payoffs = rows[payoff.field or payoff.name].astype(float)
        if payoff.among:
            payoffs[~rows[payoff.among]] = np.nan
        if not (np.isfinite(payoffs) | interrupted).all():
            hint = f"; it counts only the {payoff.among}, so use among=None" if payoff.among else ""
            raise InputError(
                f"selection needs a finite {payoff.name} for every animal, and some ended "
                f"without one{hint}"
            )
        return payoffs, interrupted, rows["actions"][: self._count].copy()


def expected_offspring(payoffs: Floats, baseline: float) -> Floats:
    """Offspring in proportion to payoff above `baseline`, below which only a new mutant falls.

    Any curve, such as rank or a cut at some number of SDs, would favour or punish risk, and by an
    amount that depends on how many lives are averaged.
    """
    weights = np.where(payoffs > baseline, payoffs - baseline, 0)
    weights = weights if weights.any() else payoffs == baseline
    return np.asarray(weights * len(weights) / weights.sum())


def choose_parents(expected: Floats, values: Floats, rng: np.random.Generator) -> Indices:
    """A parent for each child, by stochastic universal sampling (Baker 1987).

    Each animal has her `expected` offspring, rounded up or down at random. Sorting by strategy
    makes that true of each clone as a whole, which lessens drift.
    """
    order = np.lexsort(values.T)
    marks = (rng.random() + np.arange(len(expected))) * (1 - 1e-12)
    return rng.permutation(order[np.searchsorted(np.cumsum(expected[order]), marks, side="right")])


def mutations(
    values: Floats,
    traits: Mapping[str, Range],
    rate: float,
    elapsed: float,
    rng: np.random.Generator,
) -> Iterator[tuple[int, dict[str, float]]]:
    """The row and the new strategy of each mutant, once a share of the run has `elapsed`.

    Early mutations reach far, which finds the way off a plateau of payoff. Later ones do not,
    since a stream of distant mutants holds the population away from the optimum, and the further
    the weaker selection is.
    """
    low, high = np.array([(each.low, each.high) for each in traits.values()]).T
    mutants = np.flatnonzero(rng.random(len(values)) < rate)
    shape = len(mutants), len(traits)
    largest = LARGEST_STEP * (LAST_STEP / LARGEST_STEP) ** max(2 * elapsed - 1, 0)
    sizes = np.exp(rng.uniform(np.log(SMALLEST_STEP), np.log(largest), (len(mutants), 1)))
    stepped = values[mutants] + sizes * (high - low) * rng.standard_normal(shape)
    redrawn = rng.random((len(mutants), 1)) < REDRAWN * (elapsed < 0.5)
    changed = np.where(redrawn, rng.uniform(low, high, shape), stepped)
    for row, new in zip(mutants.tolist(), changed, strict=True):
        yield row, as_strategy(new, traits)


def as_strategy(values: Floats, traits: Mapping[str, Range]) -> dict[str, float]:
    """One row of trait values as parameters, kept within their limits."""
    pairs = zip(traits.items(), values.tolist(), strict=True)
    return {name: allowed.nearest(value) for (name, allowed), value in pairs}
