"""Generations in a population of constant size: lives, the choice of parents, and mutation.

A population's strategies are an array of `values`, with a row an animal and a column a trait.
A strategy is *established* once it has passed unchanged through many rounds of selection.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from abm.engine.animal import MOST_ACTIONS, Rows
from abm.engine.design import Generations
from abm.engine.outcomes import Mean
from abm.engine.population import Population
from abm.engine.runner import Pause, in_order
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.arrays import Floats
from experiments.strategies.tunable import Range

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# The baseline of fitness is the lowest payoff of this many generations. Were it the lowest of the
# present one, the worst luck would cost the same however bad it was, and rare ruin would be cheap.
BASELINE_GENERATIONS = 10
ESTABLISHED_AGE = 20  # generations, by which a poor mutant, who would weaken selection, is gone
ACTION_ALLOWANCE = 50  # times the median number of actions, after which a life is interrupted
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
    """Evolve the strategy of `setup`. Each life is a replicate with fresh streams."""
    rng, count = np.random.default_rng(seed), setup.design.count
    values = np.tile([float(getattr(setup.world, name)) for name in traits], (count, 1))
    plan = Generations(generations, _each_herself, heritable=tuple(traits), clonal=True)
    inheriting = partial(replace, generations=plan)
    lineage = Population(Setup(setup.model, setup.parameters, setup.rule, inheriting), seed)
    live = partial(run_life, lineage, payoff)
    ages = np.full(count, ESTABLISHED_AGE)  # generations since the last mutation
    lowest: deque[float] = deque(maxlen=BASELINE_GENERATIONS)
    allowance = MOST_ACTIONS
    # The ancestors first live unselected, so that the baseline has its full past from the start.
    for number, generation in enumerate(range(1 - BASELINE_GENERATIONS, generations)):
        replicates = range(number * lives, (number + 1) * lives)
        tasks = (partial(live, replicate, range(count), allowance) for replicate in replicates)
        done = in_order(tasks, min(threads, lives))
        payoffs, interrupted, actions = map(np.array, zip(*done, strict=True))
        allowance = min(int(ACTION_ALLOWANCE * (20 + np.median(actions[0]))), MOST_ACTIONS)

        # In a sweep, or at a high mutation rate, few are so old, and the oldest quarter stand in.
        established = ages >= min(ESTABLISHED_AGE, np.sort(ages)[3 * count // 4])
        finish_lives(live, replicates, payoffs, interrupted, established, -np.inf)
        lowest.append(payoffs.mean(axis=0)[established].min())
        if generation < 0:
            lineage.breed()
            continue
        finish_lives(live, replicates, payoffs, interrupted, ~established, min(lowest))
        means = payoffs.mean(axis=0)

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


def run_life(
    lineage: Population,
    payoff: Mean,
    replicate: int,
    members: range,
    allowance: int,
    pause: Pause = lambda: None,
) -> tuple[Floats, Flags, Rows]:
    """One life of each member: her payoff, whether `allowance` interrupted it, and her actions."""
    population = lineage.another_life(replicate, members)
    population.live_season(pause, allowance)
    rows, design = population.animals, population.design
    interrupted = ~rows["done"] & (rows["actions"] == allowance)
    interrupted &= allowance < MOST_ACTIONS and not design.coupled
    payoffs = rows[payoff.field or payoff.name].astype(float)
    if payoff.among:
        payoffs[~rows[payoff.among]] = np.nan
    if not (np.isfinite(payoffs) | interrupted).all():
        raise InputError(
            f"selection needs a finite {payoff.name} for every animal, and some ended without one"
            + (f"; it counts only the {payoff.among}, so use among=None" if payoff.among else "")
        )
    return payoffs, interrupted, rows["actions"].copy()


def finish_lives(
    live: Callable[[int, range, int], tuple[Floats, Flags, Rows]],
    replicates: range,
    payoffs: Floats,
    interrupted: Flags,
    animals: Flags,
    baseline: float,
) -> None:
    """Run the interrupted lives of these `animals` in full, and correct `payoffs`, a row a life.

    Interruption only saves time, and must decide nobody's offspring. So it stands only for an
    animal whose payoff is already below `baseline`.
    """
    for row in np.flatnonzero(animals & interrupted.any(axis=0)).tolist():
        for life in np.flatnonzero(interrupted[:, row]):
            if payoffs[:, row].mean() > baseline or baseline == -np.inf:
                payoffs[life, row] = live(replicates[life], range(row, row + 1), MOST_ACTIONS)[0][0]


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
