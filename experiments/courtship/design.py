"""The grid of the paper's simulations: its cells, and how they are run."""

from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from abm.engine.outcomes import Estimate, merge
from abm.engine.population import Population
from abm.engine.runner import in_order, thread_count
from abm.engine.season import Pause
from abm.engine.setup import Setup
from matechoice import Courtship, optimize, simulate, theory

LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)  # of memory and of knowledge
STARTS = (0.02, 0.10, 0.18, 0.26, 0.34)  # the paper does not give its initial thresholds
WIDE_STARTS = tuple(round(0.02 + 0.08 * step, 2) for step in range(13))  # up to 0.98
LEARNERS = ("bayes", "linear", "quadratic", "cubic")
PAPER_MALES = 10_000
TRUE_MEANS = (1 / 3, 1 / 2)  # of refusing and of accepting females
APPROXIMATIONS = ("fixed", "linear", "quadratic", "cubic")  # the approximations, from order 0
VISIBLE_PREVALENCE = 0.2  # at the paper's 0.01 the accepting stage is too brief to draw
NO_CHANGE = 1e-6  # changes a minute: each male stays in the state in which he was born
RAPID = 0.01  # changes a minute, or six in a life: the rate at which robustness is judged
SHIFT = 0.5  # the share of attractiveness that is then lost
REPLICATES = 30  # of a finite pool: enough to trust an interval of two standard errors

READINGS = {  # each value of the parameter `reading`, and its name in the report
    "printed": "as printed",
    "default": "our default",
    "reexpanded": "as printed, re-expanded",
    "half_knowledge": "exact innate ratio",
    "ignore_uncourted": "courted females only",
    "step_memory": "memory as step size",
}
MAIN_READINGS = ("printed", "default")  # shown side by side

FEMALES = ["beta", "gamma", "environment_rate", "environment_shift"]  # what sets their cues
CELL = ["strategy", "memory", "knowledge"]
# The gain in each tenth of a run's males. Runs are paired, so only these give a difference's error.
BATCHES = [f"batch_{number}" for number in range(10)]
MEASURES = [
    "matings",
    "expected_matings",
    "gain",
    "mean_threshold",
    "flexibility",
    "absolute_flexibility",
]


def run_each(settings: Iterable[Mapping[str, Any]], rng: np.random.Generator) -> pd.DataFrame:
    """Simulate these settings side by side, each at a new seed unless it has one: a row a run."""

    def run(setting: Mapping[str, Any], pause: Pause) -> dict[str, Any]:
        result = simulate(Courtship, threads=1, progress=False, **setting)
        return {**setting, **_columns(result.outcomes)}

    seeded = [{"rng": int(rng.integers(10**9)), **setting} for setting in settings]
    return pd.DataFrame(in_order((partial(run, each) for each in seeded), thread_count(None)))


def _run_in_batches(setting: Mapping[str, Any], seed: int, pause: Pause) -> dict[str, Any]:
    """What `simulate` gives, and the mean matings of each batch of the males."""
    setup = Setup(Courtship, dict(setting))
    total, matings = setup.empty_tally(), []
    for replicate in range(setup.design.replicates):
        population = Population(setup, seed, replicate)
        population.live(pause)
        merge(total, population.tally())
        matings.append(population.animals["expected_matings"])
    batches = np.array_split(np.concatenate(matings), len(BATCHES))
    means = dict(zip(BATCHES, map(np.mean, batches), strict=True))
    return {**setting, "rng": seed, **_columns(setup.final_estimates(total)), **means}


def _columns(outcomes: Mapping[str, Estimate]) -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, outcome in outcomes.items():
        columns |= {name: outcome.value, f"{name}_se": outcome.se}
    return columns


def run_grid(rng: np.random.Generator, males: int, **levels: Iterable[Any]) -> pd.DataFrame:
    """Run every combination of these `levels`, and of the paper's where none are given.

    Gain is per cent above the exact matings of the fixed strategy, among the same females and at
    the same initial thresholds.
    """
    paper = {"reading": ["default"], "strategy": LEARNERS, "memory": LEVELS, "knowledge": LEVELS}
    axes: dict[str, Any] = {**paper, "initial_threshold": STARTS, **levels, "males": [males]}
    settings = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    # The fixed strategy has neither memory nor knowledge, so its cells are all one.
    distinct = {tuple(Courtship.applicable(setting).items()): None for setting in settings}
    # Runs from one start meet the same females, which takes much of the noise out of a comparison.
    starts = tuple(axes["initial_threshold"])
    seeds = {start: int(rng.integers(10**9)) for start in starts}
    tasks = (
        partial(_run_in_batches, each, seeds[each["initial_threshold"]])
        for each in map(dict, distinct)
    )
    runs = pd.DataFrame(in_order(tasks, thread_count(None)))
    worlds = runs.filter(FEMALES).to_dict("index").values()
    fixed = [fixed_matings(starts, **females) for females in worlds]
    runs[BATCHES] = 100 * (runs[BATCHES].div(fixed, axis=0) - 1)
    return runs.assign(
        gain=100 * (runs["expected_matings"] / fixed - 1),
        gain_se=100 * runs["expected_matings_se"] / fixed,
    )


@lru_cache(maxsize=256)
def fixed_matings(starts: tuple[float, ...], **world: Any) -> float:
    """The exact matings of the fixed strategy, averaged over these initial thresholds."""
    expected = (theory(Courtship, strategy="fixed", initial_threshold=z, **world) for z in starts)
    return float(np.mean([each.values["matings"] for each in expected]))


def best_matings(**world: Any) -> float:
    """The exact matings of a male who is born with the best fixed threshold."""
    return optimize(Courtship, **world).outcomes["matings"]
