"""The page for courtship. Thresholds are read from a replay of the seed, up to the present."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from abm.courtship.model import Courtship
from abm.engine.setup import Setup
from analysis import style
from analysis.courtship import plots, tables
from analysis.courtship.theory import optimal_threshold
from experiments.server.views.common import (
    Page,
    View,
    as_finished,
    cached_per_model,
    final_theory,
    share_errors,
)

_FEMALE = ("accepting", "attractiveness", "stage_low", "stage_high")
FEMALES_DRAWN = 5000


def _females(model: Courtship, first: int | None = None) -> pd.DataFrame:
    return pd.DataFrame({name: model.population.partners[name][:first] for name in _FEMALE})


@cached_per_model
def _best_threshold(model: Courtship) -> float:
    return optimal_threshold(as_finished(model).world)


@cached_per_model
def _best_in_each_state(model: Courtship) -> list[float]:
    return tables.best_in_each_state(as_finished(model).world)


def _reference_threshold(model: Courtship) -> float:
    """The fixed threshold whose theory these males are compared with."""
    world = as_finished(model).world
    return float(world.initial_threshold) if world.strategy == "fixed" else _best_threshold(model)


def draw_cycle(model: Courtship, ax: Axes) -> None:
    """Where the females are in their cycle."""
    plots.plot_cycle(_females(model, FEMALES_DRAWN), ax)


@cached_per_model
def _densities(model: Courtship) -> pd.DataFrame:
    return tables.densities(as_finished(model).world, _reference_threshold(model))


def draw_attractiveness(model: Courtship, ax: Axes) -> None:
    """The attractiveness of the pool's females over its densities; in an endless pool, these."""
    densities = _densities(model)
    plots.plot_attractiveness(densities, _females(model) if model.partners else None, ax=ax)
    ax.set_ylim(0, 1.6 * densities[["refusing", "accepting"]].to_numpy().max())


@cached_per_model
def _replayed_lives(model: Courtship) -> pd.DataFrame:
    run = as_finished(model)
    shown_age = min(run.world.lifetime, tables.LONG_LIFE * run.world.search_time)
    shortened = Setup(run.setup.model, run.parameters | {"lifetime": shown_age}, run.setup.rule)
    return tables.lives(replace(run, setup=shortened))[["male", "age", "threshold"]]


def draw_thresholds(model: Courtship, ax: Axes) -> None:
    """The thresholds of the first few males so far."""
    lives, world = _replayed_lives(model), as_finished(model).world
    past = lives[lives["age"] <= max(model.clock - world.birth, 0)]
    best, states = _best_threshold(model), _best_in_each_state(model)
    plots.plot_thresholds(past, best, ax, world.strategy, states)
    top = max(best, *states, lives["threshold"].quantile(0.998), 0.01)
    ax.set(xlim=(0, max(lives["age"].max(), world.search_time)), ylim=(0, 1.35 * top))


@cached_per_model
def _matings_theory(model: Courtship) -> pd.DataFrame:
    """Theory for every number of matings that a life is likely to hold."""
    expected = final_theory(model)
    mean = {**expected.yardstick, **expected.values}["matings"]
    ends = np.ceil(mean + math.sqrt(mean) * np.array([-3.5, 3.5])).clip(0).astype(int)
    table = tables.mating_shares(
        pd.DataFrame({"matings": ends}), as_finished(model).world, _reference_threshold(model)
    )
    return table.set_index("matings")[["theory"]]


def draw_matings(model: Courtship, ax: Axes) -> None:
    """The males' matings so far, under the distribution for whole lives."""
    strategy, matings = model.parameters["strategy"], model.population.animals["matings"]
    shares = pd.DataFrame({"simulated": np.bincount(matings) / len(matings)}).iloc[matings.min() :]
    shares["se"] = share_errors(shares["simulated"], len(matings))
    table = _matings_theory(model).join(shares, how="outer")
    label = "theory" if strategy == "fixed" else final_theory(model).yardstick_name
    plots.plot_matings(table.assign(matings=table.index), ax=ax, strategy=strategy, label=label)


@cached_per_model
def _success_curve(model: Courtship) -> pd.DataFrame:
    top = min(
        1, max(2.2 * _best_threshold(model), 1.2 * model.parameters["initial_threshold"], 0.1)
    )
    return tables.success_curve(as_finished(model).world, np.linspace(0, top, 41))


def draw_success(model: Courtship, ax: Axes) -> None:
    """What each fixed threshold would earn, and where the males' thresholds now lie."""
    curve, strategy = _success_curve(model), model.parameters["strategy"]
    plots.plot_success(curve, strategy=strategy, ax=ax)
    now = model.population.animals["threshold"][:200]
    earned = np.interp(now, curve["threshold"], curve["matings"], right=np.nan)
    ax.plot(now, earned, "o", color=style.colour(strategy), ms=5, alpha=0.3, mew=0)
    ax.set_xlabel("Threshold")


def views(model: Courtship) -> list[View]:
    """The plots that suit this model's pool."""
    if model.partners:
        first = View(
            "Females", draw_cycle, "Clockwise round the cycle; farther out, more attractive."
        )
        females_caption = "The pool's females now, over their densities."
    else:
        first = View(
            "Success", draw_success, "Dots are males now, on the curve of fixed thresholds."
        )
        females_caption = "An endless pool has no individuals; set females to see them."
    world = as_finished(model).world
    when = f"after a burn-in of {world.birth:g} minutes" if world.birth else "against the optimum"
    if world.environment_rate:
        when = "each with his own changes of environment"
        females_caption = "The mean over the environment's usual and poor states."
    learning = View("Thresholds", draw_thresholds, f"The first few males, {when}.")
    return [
        first,
        *([] if model.own_python(model.setup) else [learning]),
        View("Attractiveness", draw_attractiveness, females_caption),
        View("Matings", draw_matings, "Males so far; the line is for whole lives."),
    ]


# The paper's females, as individuals who can be watched: as there, mating does not change them.
POOL = {"males": 300, "females": 5000, "mating_resets": False, "replicates": 5}
FULL_MODEL = {"strategy": "bayes", "population_model": "full", "beta": 0.2, "gamma": 0.6}
DEPLETED_POOL = {"females": 2000, "prevalence": 0.1, "mating_resets": True, "cycle_time": 120}


PAGE = Page(
    title="Courtship",
    summary=(
        "Female flies grow more attractive through a cycle in which they only briefly accept, and "
        "each male courts those above his threshold (Lange & Dukas 2009). From his refusals and "
        "matings he learns a threshold, which is compared here with the best fixed one."
    ),
    presets={
        "Linear learners": POOL,
        "Bayesian learners": POOL | {"strategy": "bayes"},
        "No innate knowledge": POOL | {"knowledge": 0},
        "No memory": POOL | {"memory": 0},
        "A fixed threshold": POOL | {"strategy": "fixed"},
        "The paper's endless pool": {},
        "The rule as printed": POOL | {"reading": "printed", "memory": 0.75, "knowledge": 0},
        "A changing environment": {"environment_rate": 0.005, "memory": 0.9},
        "Males who know the full model": POOL | FULL_MODEL,
        "The Bush-Mosteller operator": POOL | {"strategy": "bush_mosteller"},
        "Rivals deplete the pool": POOL | DEPLETED_POOL,
    },
    views=views,
    time_unit="minutes",
)
