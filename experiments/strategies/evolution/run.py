"""`evolve`: let a rule's parameters evolve, and hold the result against the optimum."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from abm.engine import runner
from abm.engine.outcomes import Mean
from abm.engine.population import check_that_it_ends
from abm.engine.rulebook import Span
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from abm.errors import InputError, unknown, whole_number
from analysis.results.catalogue import ModelClass, entry, model_class
from analysis.results.prediction import theory_of
from analysis.results.progress import progress_bar
from analysis.results.selection import Selection
from analysis.wording import in_a_row
from experiments.strategies.evolution.generations import generations as breed
from experiments.strategies.evolution.genes import Genes
from experiments.strategies.evolution.result import Evolution

MOST_ANIMALS = 100_000  # each carries her own copy of the world
MOST_GENERATIONS = 1_000_000
MOST_LIVES = 1000
SETTLED = 0.25  # the last share of the generations, over which the evolved strategy is averaged
SCORING_LIVES = 0.05  # of those that selection saw, to score a strategy that has no theory


def evolve(
    model: ModelClass | str,
    /,
    *,
    traits: Sequence[str] | None = None,
    generations: int | None = None,
    lives: int | None = None,
    mutation_rate: float = 0.015,
    rng: Any = None,
    threads: int | None = None,
    progress: bool = True,
    **parameters: Any,
) -> Evolution:
    """Evolve the strategy that `parameters` give, in a population of the model's own size.

    Each generation, every animal lives `lives` times and leaves offspring in line with her mean
    payoff. A share `mutation_rate` of them mutate in `traits`, by default the rule's free
    parameters. `generations` and `lives` default to what the model needs to settle.
    """
    setup, seed = Setup(model_class(model), parameters), choose_seed(rng)
    threads = runner.thread_count(threads)
    selection = entry(setup.model).selection(setup.world)
    payoff, spans = _payoff(setup, selection), _traits(setup, selection, traits)
    selection = _allow_for_held(selection, setup.parameters, spans)
    generations = selection.generations if generations is None else generations
    lives = selection.lives if lives is None else lives
    generations = whole_number("generations", generations, 1, MOST_GENERATIONS)
    lives = whole_number("lives", lives, 1, MOST_LIVES)
    whole_number("the population", setup.design.count, 2, MOST_ANIMALS)
    if not 0 <= mutation_rate <= 1:
        raise InputError(f"mutation_rate must be from 0 to 1, got {mutation_rate}")
    runner.check_that_it_compiles(setup)
    check_that_it_ends(setup)

    genes, rows = Genes(setup, spans, selection.scales), []
    with progress_bar(f"Evolving {setup.model.name}", progress) as report:
        lineage = breed(setup, genes, payoff, lives, mutation_rate, seed, threads)
        for generation in islice(lineage, generations):
            rows.append([*generation.means, *generation.lows, *generation.highs, generation.payoff])
            report(len(rows) / generations)
    columns = [*(name + end for end in ("", "_low", "_high") for name in spans), payoff.name]
    history = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="generation"), columns)
    settled = history[list(spans)].tail(math.ceil(SETTLED * generations))
    evolved = genes.strategy(np.asarray(settled.mean()))
    pools = math.ceil(SCORING_LIVES * generations * lives)
    outcomes, errors = _score(setup, parameters | evolved, payoff.name, pools, seed, threads)
    method = {"generations": generations, "lives": lives, "mutation_rate": mutation_rate}
    return Evolution(setup, seed, selection, method, history, evolved, outcomes, errors)


def _payoff(setup: Setup, selection: Selection) -> Mean:
    for outcome in setup.design.outcomes:
        if isinstance(outcome, Mean) and outcome.name == selection.payoff:
            return outcome
    raise InputError(f"model {setup.model.name} has no {selection.payoff} for selection to act on")


def _traits(setup: Setup, selection: Selection, names: Sequence[str] | None) -> dict[str, Span]:
    free = setup.rule.free if setup.rule else {}
    if names is None:
        names = [name for name in free if name not in selection.held]
    elif isinstance(names, str):
        names = [names]
    if not free or not names:
        who = f"rule {setup.rule.name}" if setup.rule else f"model {setup.model.name}"
        raise InputError(f"{who} has no trait to evolve: a numeric parameter with a usual range")
    for name in names:
        if name not in free:
            raise unknown("trait", name, free)
    return {name: free[name] for name in names}


def _allow_for_held(
    selection: Selection, given: Mapping[str, Any], traits: Collection[str]
) -> Selection:
    """A trait's optimum applies only if the others are at theirs, or free to get there."""
    held = [
        f"{name} is held at {given[name]:.4g} (best: {best:.4g})"
        for name, best in selection.optimum.items()
        if name not in traits and not math.isclose(given[name], best, rel_tol=1e-3, abs_tol=1e-6)
    ]
    if not held:
        return selection
    note = f"{in_a_row(held)}, so the {selection.best_name} is out of reach of what evolves"
    return replace(selection, optimum={}, note="; ".join(filter(None, [note, selection.note])))


def _score(
    ancestor: Setup, values: Mapping[str, Any], payoff: str, pools: int, seed: int, threads: int
) -> tuple[dict[str, float], dict[str, float]]:
    """A strategy's outcomes from theory, or else from fresh lives with their standard errors."""
    setup = Setup(ancestor.model, values, ancestor.rule)
    if payoff in (expected := theory_of(setup).values):
        return dict(expected), {}
    design = setup.design
    setup.design = replace(
        design,
        count=design.count if design.coupled else design.count * pools,
        replicates=max(pools, design.replicates),
    )
    simulated = runner.run(setup, seed + 1, threads)
    if not simulated["unfinished"].value:
        del simulated["unfinished"]
    return {k: v.value for k, v in simulated.items()}, {k: v.se for k, v in simulated.items()}
