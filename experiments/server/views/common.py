"""What a page is made of, and the plots and caches that the models' pages share.

A view draws a model as it is now, on axes that it is given. Whatever holds for a whole run, such
as its theory, is cached, so that a frame costs the same however long the run has been.
Nothing here needs Solara.
"""

import functools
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
from analysis.results.result import Result
from analysis.results.scores import widened
from analysis.results.theory import Theory

T = TypeVar("T")

POINTS_DRAWN = 200  # along one line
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

    It is given at up to `POINTS_DRAWN` of the rising `x`.
    """
    at, seen = np.asarray(x, dtype=float), np.asarray(values, dtype=float)
    stops = np.unique(np.linspace(min(FEWEST_VALUES, len(seen)), len(seen), POINTS_DRAWN).round())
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
