"""Courtship while it runs. Thresholds are read from a replay of the seed, up to the present."""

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
from experiments.server.views.live import View, goal, once, whole_run

_FEMALE = ("accepting", "attractiveness", "stage_low", "stage_high")
FEMALES_DRAWN = 5000


def _females(model: Courtship, first: int | None = None) -> pd.DataFrame:
    return pd.DataFrame({name: model.population.partners[name][:first] for name in _FEMALE})


@once
def _best(model: Courtship) -> float:
    return optimal_threshold(whole_run(model).world)


def _kept(model: Courtship) -> float:
    """The fixed threshold whose theory these males are held against."""
    world = whole_run(model).world
    return float(world.initial_threshold) if world.strategy == "fixed" else _best(model)


def draw_cycle(model: Courtship, ax: Axes) -> None:
    """Where the females are in their cycle."""
    plots.plot_cycle(_females(model, FEMALES_DRAWN), ax)


@once
def _densities(model: Courtship) -> pd.DataFrame:
    return tables.densities(whole_run(model).world, _kept(model))


def draw_attractiveness(model: Courtship, ax: Axes) -> None:
    """The attractiveness of the pool's females over its densities; in an endless pool, these."""
    densities = _densities(model)
    plots.plot_attractiveness(densities, _females(model) if model.partners else None, ax=ax)
    ax.set_ylim(0, 1.6 * densities[["refusing", "accepting"]].to_numpy().max())


@once
def _lives(model: Courtship) -> pd.DataFrame:
    run = whole_run(model)
    youth = min(run.world.lifetime, tables.LONG_LIFE * run.world.search_time)
    young = Setup(run.setup.model, run.parameters | {"lifetime": youth}, run.setup.rule)
    return tables.lives(replace(run, setup=young))[["male", "age", "threshold"]]


def draw_thresholds(model: Courtship, ax: Axes) -> None:
    """The thresholds of the first few males so far."""
    lives, world = _lives(model), whole_run(model).world
    past = lives[lives["age"] <= max(model.clock - world.birth, 0)]
    plots.plot_thresholds(past, _best(model), ax=ax, strategy=world.strategy)
    top = max(_best(model), lives["threshold"].quantile(0.998), 0.01)
    ax.set(xlim=(0, max(lives["age"].max(), world.search_time)), ylim=(0, 1.35 * top))


@once
def _whole_lives(model: Courtship) -> pd.DataFrame:
    """Theory for every number of matings that a life is likely to hold."""
    expected = goal(model)
    mean = {**expected.yardstick, **expected.values}["matings"]
    ends = np.ceil(mean + math.sqrt(mean) * np.array([-3.5, 3.5])).clip(0).astype(int)
    table = tables.mating_shares(
        pd.DataFrame({"matings": ends}), whole_run(model).world, _kept(model)
    )
    return table.set_index("matings")[["theory"]]


def draw_matings(model: Courtship, ax: Axes) -> None:
    """The males' matings so far, under the distribution for whole lives."""
    strategy, matings = model.parameters["strategy"], model.population.animals["matings"]
    shares = pd.DataFrame({"simulated": np.bincount(matings) / len(matings)}).iloc[matings.min() :]
    shares["se"] = np.sqrt(shares["simulated"] * (1 - shares["simulated"]) / len(matings))
    table = _whole_lives(model).join(shares, how="outer")
    label = "theory" if strategy == "fixed" else goal(model).yardstick_name
    plots.plot_matings(table.assign(matings=table.index), ax=ax, strategy=strategy, label=label)


@once
def _success(model: Courtship) -> pd.DataFrame:
    top = min(1, max(2.2 * _best(model), 1.2 * model.parameters["initial_threshold"], 0.1))
    return tables.success_curve(whole_run(model).world, np.linspace(0, top, 41))


def draw_success(model: Courtship, ax: Axes) -> None:
    """What each fixed threshold would earn, and where the males' thresholds now lie."""
    curve, strategy = _success(model), model.parameters["strategy"]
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
        whom = "The pool's females now, over their densities."
    else:
        first = View(
            "Success", draw_success, "Dots are males now, on the curve of fixed thresholds."
        )
        whom = "An endless pool has no individuals; set females to see them."
    birth = whole_run(model).world.birth
    when = f"after a burn-in of {birth:g} minutes" if birth else "against the optimum"
    learning = View("Thresholds", draw_thresholds, f"The first few males, {when}.")
    return [
        first,
        *([] if model.own_python(model.setup) else [learning]),
        View("Attractiveness", draw_attractiveness, whom),
        View("Matings", draw_matings, "Males so far; the line is for whole lives."),
    ]
