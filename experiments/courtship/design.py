"""The grid of the paper's simulations: its cells, and how they are run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from abm.engine.runner import in_order, thread_count
from matechoice import Courtship, simulate, theory

LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)  # of memory and of knowledge
STARTS = (0.02, 0.10, 0.18, 0.26, 0.34)  # the paper does not give its initial thresholds
WIDE_STARTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # another set that fits its description as well
LEARNERS = ("bayes", "linear", "quadratic", "cubic")
PAPER_MALES = 10_000
TRUE_MEANS = (1 / 3, 1 / 2)  # of refusing and of accepting females
APPROXIMATIONS = ("fixed", "linear", "quadratic", "cubic")  # the approximations, from order 0
VISIBLE_PREVALENCE = 0.2  # at the paper's 0.01 the accepting stage is too brief to draw
REPLICATES = 30  # of a finite pool: enough to trust an interval of two standard errors

CELL = ["strategy", "memory", "knowledge"]
MEASURES = ["matings", "expected_matings", "gain", "mean_threshold", "flexibility"]


def run_each(settings: Iterable[Mapping[str, Any]], rng: np.random.Generator) -> pd.DataFrame:
    """Simulate these settings side by side, each at a seed of its own: one row a run."""

    def run(setting: Mapping[str, Any], pause: Callable[[], None]) -> dict[str, Any]:
        row = dict(setting)
        for name, outcome in simulate(Courtship, threads=1, progress=False, **row).outcomes.items():
            row |= {name: outcome.value, f"{name}_se": outcome.se}
        return row

    seeded = [{**setting, "rng": int(rng.integers(10**9))} for setting in settings]
    return pd.DataFrame(in_order((partial(run, each) for each in seeded), thread_count(None)))


def run_grid(rng: np.random.Generator, males: int, **levels: Sequence[Any]) -> pd.DataFrame:
    """Run every combination of these `levels`, and of the paper's where none are given.

    Gain is per cent above the exact matings of the fixed strategy, at the same initial thresholds.
    """
    paper = {"strategy": LEARNERS, "memory": LEVELS, "knowledge": LEVELS}
    axes = {**paper, "initial_threshold": STARTS, **levels, "males": [males]}
    settings = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    # The fixed strategy has neither memory nor knowledge, so its cells are all one.
    distinct = {tuple(Courtship.applicable(setting).items()): None for setting in settings}
    runs = run_each(map(dict, distinct), rng)
    population = {name: axes[name][0] for name in ("beta", "gamma") if name in axes}
    fixed = fixed_matings(axes["initial_threshold"], **population)
    return runs.assign(
        gain=100 * (runs["expected_matings"] / fixed - 1),
        gain_se=100 * runs["expected_matings_se"] / fixed,
    )


def fixed_matings(starts: Sequence[float], **world: Any) -> float:
    """The exact matings of the fixed strategy, averaged over these initial thresholds."""
    expected = (theory(Courtship, strategy="fixed", initial_threshold=z, **world) for z in starts)
    return float(np.mean([each.values["matings"] for each in expected]))
