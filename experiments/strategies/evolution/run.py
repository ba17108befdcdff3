"""`evolve`: let a rule's parameters evolve, and compare the result with the optimum."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from abm.engine import runner
from abm.engine.outcomes import Mean
from abm.engine.population import check_that_it_ends
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from abm.errors import InputError, unknown, whole_number
from analysis.formatting import in_a_row
from analysis.results.catalogue import ModelClass, entry, model_class
from analysis.results.prediction import theory_of
from analysis.results.progress import progress_bar
from analysis.results.theory import Selection
from experiments.strategies.evolution.generations import Generation, as_strategy, breed
from experiments.strategies.evolution.result import Evolution
from experiments.strategies.tunable import HOW_TO_DECLARE, Range, held_values, tunable

MOST_ANIMALS = 100_000  # all their lives of a generation are held at once
MOST_GENERATIONS = 1_000_000
MOST_LIVES = 1000
AVERAGED = 0.25  # the last share of the generations, over which the evolved strategy is averaged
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
    """Let a rule's parameters evolve by selection on payoff, and compare them with the optimum.

    The population has the model's own size. In each generation every animal lives several times,
    and leaves offspring in proportion to her mean payoff above a common baseline.

    Parameters
    ----------
    model
        A model's class or name, such as ``"search"`` or ``"courtship"``.
    traits
        The parameters that evolve; the rule's others are held. By default, those of its numbers
        that have a `usual` range or are declared to be strategy, less any that the model holds.
    generations
        By default, as many as the model needs to settle, and more with fewer `lives`.
    lives
        Lives over which each animal's payoff is averaged. More make selection stronger against
        drift and mutation, and do not change what it favours. The default suits the model.
    mutation_rate
        The share of offspring who mutate.
    rng
        A seed, which alone fixes the result. Without one, a fresh seed is drawn and reported.
    threads
        By default, one for each core.
    progress
        Whether to show a progress bar.
    **parameters
        The model's parameters. A trait's value is that of the ancestors, and any other is held.

    Returns
    -------
    Evolution
        The `evolved` strategy, what was `held`, its `outcomes` and the population's `history`.

    Examples
    --------
    >>> result = evolve("search", rule="threshold", threshold=2, generations=60, rng=1)
    >>> 8 < result.evolved["threshold"] < 13
    True
    """
    setup, seed = Setup(model_class(model), parameters), choose_seed(rng)
    threads = runner.thread_count(threads)
    selection = entry(setup.model).selection(setup.world)
    payoff, ranges = _payoff(setup, selection), _traits(setup, selection, traits)
    selection = _allow_for_held(selection, setup.parameters, ranges)
    lives = whole_number("lives", selection.lives if lives is None else lives, 1, MOST_LIVES)
    if generations is None:  # selection is weaker with fewer lives, and so needs longer
        generations = round(selection.generations * math.sqrt(max(selection.lives / lives, 1)))
    generations = whole_number("generations", generations, 1, MOST_GENERATIONS)
    whole_number("the population", setup.design.count, 2, MOST_ANIMALS)
    if not 0 <= mutation_rate <= 1:
        raise InputError(f"mutation_rate must be from 0 to 1, got {mutation_rate}")
    if setup.design.generations:
        raise InputError(f"model {setup.model.name} has generations of its own; use simulate")
    runner.check_that_it_compiles(setup)
    check_that_it_ends(setup)

    rows = []
    with progress_bar(f"Evolving {setup.model.name}", progress) as report:
        lineage = breed(setup, ranges, payoff, generations, lives, mutation_rate, seed, threads)
        for generation in lineage:
            rows.append(_summarise(generation))
            report(len(rows) / generations)
    columns = [name + end for end in ("", "_low", "_median", "_high") for name in ranges]
    columns += [payoff.name, f"{payoff.name}_established"]
    history = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="generation"), columns)
    # Not the mean, which mutants drag toward the side where they lose least, more at fewer lives.
    last = history[[f"{name}_median" for name in ranges]].tail(math.ceil(AVERAGED * generations))
    evolved = as_strategy(np.asarray(last.mean()), ranges)
    pools = math.ceil(SCORING_LIVES * generations * lives)
    outcomes, errors = _score(setup, parameters | evolved, payoff.name, pools, seed, threads)
    method = {"generations": generations, "lives": lives, "mutation_rate": mutation_rate}
    held = held_values(setup, ranges)
    return Evolution(setup, seed, selection, method, history, evolved, held, outcomes, errors)


def _summarise(generation: Generation) -> list[float]:
    traits = np.sort(generation.values.T.copy())  # np.percentile would add 5% to a run
    percentiles = traits[:, [round(share * (traits.shape[1] - 1)) for share in (0.1, 0.5, 0.9)]].T
    return [
        *traits.mean(axis=1),
        *percentiles.flat,
        generation.payoff,
        generation.established_payoff,
    ]


def _payoff(setup: Setup, selection: Selection) -> Mean:
    for outcome in setup.design.outcomes:
        if isinstance(outcome, Mean) and outcome.name == selection.payoff:
            return outcome
    raise InputError(f"model {setup.model.name} has no {selection.payoff} for selection to act on")


def _traits(setup: Setup, selection: Selection, names: Sequence[str] | None) -> dict[str, Range]:
    if not setup.rule:
        raise InputError(f"model {setup.model.name} has no rulebook, and so no trait to evolve")
    ranges = tunable(setup)
    if names is None:
        names = [name for name in ranges if name not in selection.held]
    elif isinstance(names, str):
        names = [names]
    for name in names:
        if name in held_values(setup, ranges):
            raise InputError(f"{name} cannot evolve; for a number to do so, {HOW_TO_DECLARE}")
        if ranges and name not in ranges:
            raise unknown("trait", name, ranges)
    if not ranges or not names:
        raise InputError(
            f"rule {setup.rule.name} has no trait to evolve; to make one, {HOW_TO_DECLARE}"
        )
    return {name: ranges[name] for name in names}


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
    if not design.shares_luck:
        setup.design = replace(design, count=design.count * math.ceil(pools / design.replicates))
    elif "replicates" not in values:
        setup.design = replace(design, replicates=max(pools, design.replicates))
    simulated = runner.run(setup, seed + 1, threads)
    if not simulated["unfinished"].value:
        del simulated["unfinished"]
    return {k: v.value for k, v in simulated.items()}, {k: v.se for k, v in simulated.items()}
