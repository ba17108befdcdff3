"""The page of any model: a built-in one's own, or else plots of its progress and outcomes."""

import functools
import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from abm.engine.model import Model
from analysis import style
from analysis.results.catalogue import ModelClass
from analysis.results.scores import widened
from experiments.server.views import chorus, courtship, search
from experiments.server.views.common import POINTS_DRAWN, Page, View, final_theory, plot_running

PAGES = {"search": search.PAGE, "courtship": courtship.PAGE, "chorus": chorus.PAGE}


def page_of(model: ModelClass) -> Page:
    """A built-in model's own page, or else the one that suits any model."""
    if model.name in PAGES:
        return PAGES[model.name]
    about = " ".join((model.__doc__ or "").strip().partition("\n\n")[0].split())
    shown = "Each plot follows one outcome as the run goes on, beside its theory if it has any."
    title = model.name.capitalize()
    return Page(title, f"{about} {shown}".strip(), {"Defaults": {}}, general_views)


def draw_outcome(outcome: str, model: Model[Any], ax: Axes) -> None:
    """Any outcome step by step, as the model's DataCollector recorded it."""
    plot_running(_recorded(model, outcome), final_theory(model), outcome, ax)
    now, unit = model.outcomes[outcome], model.setup.labels[outcome][1]
    se = float(widened(now.se, now.count))
    style.points(ax, [_elapsed(model)], [now.value], [se], color=style.PALETTE[0])
    if math.isfinite(se):
        low, high = ax.get_ylim()
        ax.set_ylim(min(low, now.value - 2.2 * se), max(high, now.value + 2.2 * se))
    ax.set_ylabel(style.text(_in_words(outcome) + (f" ({unit})" if unit else "")))
    _up_to_now(model, ax)


def draw_progress(model: Model[Any], ax: Axes) -> None:
    """The share of animals who are done, against time."""
    unfinished = _recorded(model, "unfinished")
    time, done = [0, *unfinished["x"]], [0, *(1 - unfinished["mean"])]
    ax.fill_between(time, done, color=style.PALETTE[0], alpha=0.2, lw=0)
    ax.plot(time, done, color=style.PALETTE[0])
    ax.set(ylabel="Share done", ylim=(0, 1.02))
    _up_to_now(model, ax)


def _recorded(model: Model[Any], outcome: str) -> pd.DataFrame:
    recorded = model.datacollector.model_vars[model.datacollector.column(outcome)]
    steps = np.unique(np.linspace(1, len(recorded), min(len(recorded), POINTS_DRAWN)).astype(int))
    means = np.array([recorded[step - 1] for step in steps], dtype=float)
    return pd.DataFrame({"x": steps * model.setup.design.tick, "mean": means})


def _elapsed(model: Model[Any]) -> float:
    """The time since the run began. `model.clock` starts again with each generation."""
    return model.ticks * model.setup.design.tick


def _up_to_now(model: Model[Any], ax: Axes) -> None:
    ax.set(xlabel="Time", xlim=(0, max(10 * model.setup.design.tick, 1.05 * _elapsed(model))))


def _in_words(outcome: str) -> str:
    return outcome.replace("_", " ").capitalize()


def general_views(model: Model[Any]) -> list[View]:
    """What can be shown of any model: its progress, and its first few outcomes."""
    labels = model.setup.labels
    return [
        View("Progress", draw_progress, "The animals who have finished."),
        *(
            View(_in_words(name), functools.partial(draw_outcome, name), labels[name][0])
            for name in [name for name in labels if name != "unfinished"][:5]
        ),
    ]
