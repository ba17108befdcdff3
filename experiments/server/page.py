"""What a model's page says and shows. The built-in models' pages are in `views`.

A view draws a model as it is now, on axes that it is given. Whatever holds for a whole run, such
as its theory, is cached, so that a frame costs the same however long the run has been.
Nothing here needs Solara.
"""

import functools
import importlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from abm.engine.model import Model
from abm.engine.outcomes import Estimate
from analysis import style
from analysis.arrays import Floats
from analysis.results.catalogue import BUILT_IN, ModelClass
from analysis.results.result import Result
from analysis.results.scores import widened
from analysis.results.theory import Theory

T = TypeVar("T")

MOST_POINTS = 200  # along one line
FEWEST_VALUES = 5  # for an interval to mean much


@dataclass(frozen=True)
class View:
    """A plot of a running model: `draw(model, ax)`, under a title and a line of explanation."""

    title: str
    draw: Callable[[Any, Axes], object]
    caption: str = ""


@dataclass(frozen=True)
class Page:
    """A `title`, a `summary` in two sentences, and named `presets`, of which the first opens it.

    `views` gives the plots of a model. `idle` gives the parameters that have no effect at these
    values, besides those declared with `needs`. Setting a parameter in `excludes` unsets the one
    that it maps to.
    """

    title: str
    summary: str
    presets: Mapping[str, Mapping[str, Any]]
    views: Callable[[Any], list[View]]
    time_unit: str = ""
    idle: Callable[[Mapping[str, Any]], set[str]] = lambda values: set()
    excludes: Mapping[str, str] = field(default_factory=dict)


def page_of(model: ModelClass) -> Page:
    """A built-in model's own page, or else the one that suits any model."""
    if model.name in BUILT_IN:
        page: Page = importlib.import_module(f"experiments.server.views.{model.name}").PAGE
        return page
    about = " ".join((model.__doc__ or "").strip().partition("\n\n")[0].split())
    shown = "Each plot follows one outcome as the run goes on, beside its theory if it has any."
    title = model.name.capitalize()
    return Page(title, f"{about} {shown}".strip(), {"Defaults": {}}, general_views)


def cached_per_model(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Cache a function of a model, without keeping the model alive."""
    cache: WeakKeyDictionary[Model[Any], T] = WeakKeyDictionary()

    @functools.wraps(function)
    def cached(model: Model[Any]) -> T:
        if model not in cache:
            cache[model] = function(model)
        return cache[model]

    return cached


@cached_per_model
def as_finished(model: Model[Any]) -> Result:
    """A result with no outcomes, through which a running model gets its theory and replays."""
    return Result(model.setup, model.seed, {"unfinished": Estimate(0.0, math.nan, 0)})


def final_theory(model: Model[Any]) -> Theory:
    """What the outcomes should be once the run is over."""
    return as_finished(model).theory


def running_mean(x: ArrayLike, values: ArrayLike) -> pd.DataFrame:
    """The `mean` so far with its `se`, between the `low` and `high` of Student's 95% interval.

    It is given at up to `MOST_POINTS` of the rising `x`.
    """
    at, seen = np.asarray(x, dtype=float), np.asarray(values, dtype=float)
    stops = np.unique(np.linspace(min(FEWEST_VALUES, len(seen)), len(seen), MOST_POINTS).round())
    count = stops[stops > 0].astype(int)
    origin = seen[0] if len(seen) else 0.0  # keeps the squares accurate far from zero
    total, squares = (np.cumsum((seen - origin) ** power)[count - 1] for power in (1, 2))
    variance = (squares - total**2 / count).clip(0) / np.where(
        count < FEWEST_VALUES, np.nan, count - 1
    )
    mean, se = origin + total / count, np.sqrt(variance / count)
    reach = se * stdtrit(count - 1, 0.975)
    table = {"x": at[count - 1], "mean": mean, "se": se, "low": mean - reach, "high": mean + reach}
    return pd.DataFrame(table)


def share_errors(shares: ArrayLike, count: float) -> Floats:
    """The errors of shares of so many animals, widened to be drawn as Student's 95% interval."""
    shares, freedom = np.asarray(shares), count - 1 if count > 1 else math.nan
    return widened(np.sqrt(shares * (1 - shares) / freedom), count)


def running_share(flags: ArrayLike) -> pd.DataFrame:
    """The share of true flags so far, between the `low` and `high` of Wilson's 95% interval.

    Unlike Student's, that stays within 0 to 1, and has a width when all flags so far agree.
    """
    seen = np.asarray(flags, dtype=float)
    table = running_mean(np.arange(len(seen)) + 1, seen)
    share, prior = table["mean"].clip(0, 1), 1.96**2 / table["x"]
    centre, half = share + prior / 2, np.sqrt(prior * (share * (1 - share) + prior / 4))
    return table.assign(low=(centre - half) / (1 + prior), high=(centre + half) / (1 + prior))


def plot_running(
    table: pd.DataFrame,
    expected: Theory,
    outcome: str,
    ax: Axes | None = None,
    colour: str = style.PALETTE[0],
) -> Figure:
    """`mean` against `x`, in any band from `low` to `high`, with what theory expects at the end."""
    figure, ax = style.axes(ax)
    x, mean = table["x"].to_numpy(), table["mean"].to_numpy()
    if "low" in table:
        ax.fill_between(x, table["low"], table["high"], color=colour, alpha=0.2, lw=0)
    ax.plot(x, mean, color=colour, marker="o", ms=4, markevery=slice(-1, None), label="agents")
    if outcome in expected.values:
        ax.axhline(expected.values[outcome], color=style.INK, lw=1, label="theory")
    elif outcome in expected.yardstick:
        name = style.text(expected.yardstick_name.replace("_", " "))
        ax.axhline(expected.yardstick[outcome], color=style.INK, lw=1, ls="--", label=name)
    ax.legend(loc="upper right", ncols=2)
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.15 * (high - low))  # room for the legend
    return figure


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
    steps = np.unique(np.linspace(1, len(recorded), min(len(recorded), MOST_POINTS)).astype(int))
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
