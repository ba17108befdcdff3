"""Plots of the chorus. Each takes tables and an optional `ax`, and returns the figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import style
from analysis.chorus import tables
from analysis.results.result import Result
from analysis.results.scores import widened
from analysis.style import BLUE, ORANGE, VERMILION

_BAR = "#D3E3EF"
_LABELLED = 15  # callers, beyond which their numbers would collide
_FROGS_DRAWN = 400


def plot_choices(table: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Who was chosen: agents as points over exact probabilities as bars. `table` is `compare`'s."""
    figure, ax = style.axes(ax)
    rows = table[table["outcome"].str.fullmatch(r"chose_\d+|no_response")]
    count = len(rows) - 1
    x = np.append(np.arange(1, count + 1), count + max(1, count // 8))
    _beside_theory(ax, x, rows, markersize=4 if count <= 60 else 1.5)
    ticks = x[:-1] if count <= _LABELLED else MaxNLocator(5, integer=True).tick_values(1, count)
    numbers = [int(tick) for tick in ticks if 1 <= tick <= count]
    ax.set_xticks([*numbers, x[-1]], [*map(str, numbers), "none"])
    ax.set(xlabel="Caller chosen", ylabel="Share of females")
    return figure


def plot_latency(table: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """How many looks the females took, from `latency_table`."""
    figure, ax = style.axes(ax)
    _beside_theory(ax, table["looks"].to_numpy(), table)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Latency (looks)", ylabel="Share of females")
    return figure


def plot_pond(
    callers: pd.DataFrame,
    frogs: pd.DataFrame | None = None,
    ax: Axes | None = None,
    *,
    pond_size: float | None = None,
    time: float | None = None,
) -> Figure:
    """The pond from above, from `result.partners()` and `result.agents()`.

    Callers are coloured by preference and sized by matings, and those silent at `time` are ringed.
    A line joins each female who has chosen to her mate.
    """
    figure, ax = style.axes(ax)
    places = callers[["x", "y"]].to_numpy()
    x, y = places.T
    if frogs is not None:
        seen = frogs[frogs["done"]].head(_FROGS_DRAWN)
        mated, alone = seen[seen["choice"] > 0], seen[seen["choice"] == 0]
        paths = np.stack([mated[["x", "y"]], places[mated["choice"].to_numpy() - 1]], axis=1)
        ax.add_collection(LineCollection(list(paths), colors=style.GREY, lw=0.5, alpha=0.5))
        ax.plot(mated["x"], mated["y"], ".", color=style.INK, ms=3, label="female who chose")
        ax.plot(alone["x"], alone["y"], "x", color=VERMILION, ms=3.5, mew=0.8, label="did not")
    largest = 260 / max(1, len(callers) / 30)
    area = largest * (0.12 + callers["matings"].to_numpy() / max(callers["matings"].max(), 1))
    dots = ax.scatter(
        x, y, s=area, c=callers["preference"], cmap="viridis", ec="white", lw=0.7, zorder=3,
        clip_on=False,
    )  # fmt: skip
    if time is not None:
        quiet = (callers["silent_until"] > time).to_numpy()
        rings = {"fc": "none", "ec": VERMILION, "lw": 1.5, "zorder": 4, "clip_on": False}
        ax.scatter(x[quiet], y[quiet], s=area[quiet] + 30, label="silent", **rings)  # type: ignore[arg-type]
    if not ax.child_axes:  # a live page draws on the same axes again, and keeps its bar
        bar = figure.colorbar(dots, cax=ax.inset_axes((1.04, 0, 0.04, 1)))
        bar.set_label("Caller's preference (area: matings)")
        bar.ax.tick_params(labelsize=9)
    side = pond_size or max(places.max(), 1)
    ax.set(xlim=(0, side), ylim=(0, side), xlabel="x (m)", ylabel="y (m)", aspect="equal")
    ax.spines[:].set_visible(True)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, handletextpad=0.1,
                  columnspacing=0.8, borderaxespad=0.1)  # fmt: skip
    return figure


def plot_matings(table: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Each caller's matings against his preference, from `caller_table`."""
    figure, ax = style.axes(ax)
    for column, label in (("theory", "exact"), ("never_silent", "exact, if never silent")):
        if column in table and table[column].notna().any():
            ax.plot(table["preference"], table[column], "_", color=style.INK, ms=11, label=label)
    style.points(ax, table["preference"], table["matings"], table["se"], color=BLUE, label="agents")
    ax.set(xlabel="Caller's preference", ylabel="Matings a night")
    ax.legend(loc="upper left")
    return figure


def plot_features(table: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Each caller by his two features, with the `share` of females who took him."""
    figure, ax = style.axes(ax)
    x, y = table["preference"] - table["attraction"], table["attraction"]
    shares = table["share"].fillna(0)
    ax.scatter(x, y, s=12 + 500 * shares, color=BLUE, alpha=0.6, lw=0)
    for number, place in enumerate(zip(x, y, strict=True) if len(x) <= _LABELLED else ()):
        ax.annotate(f"{number + 1}: {shares.iloc[number]:.0%}", place, (0, 11), fontsize=9,
                    textcoords="offset points", ha="center")  # fmt: skip
    ax.margins(0.2)
    ax.set(xlabel="Species feature (response)", ylabel="Attraction feature (response)")
    return figure


def plot_repeats(row: pd.Series, ax: Axes | None = None) -> Figure:
    """How often two trials end alike, from the row `same_choice` of `compare`."""
    figure, ax = style.axes(ax)
    exact = [row["theory"], row.get("two_females", np.nan)]
    agents = {"simulated": [row["simulated"], np.nan], "se": [row["se"], np.nan]}
    _beside_theory(ax, np.arange(2), pd.DataFrame({"theory": exact, **agents}))
    ax.set_xticks([0, 1], ["one female", "two females"])
    ax.set(xlabel="Two trials of", ylabel="Share that end alike", xlim=(-0.7, 1.7))
    return figure


def _beside_theory(ax: Axes, x: np.ndarray, rows: pd.DataFrame, markersize: float = 4) -> None:
    if rows["theory"].notna().any():
        ax.bar(x, rows["theory"], width=0.7, color=_BAR if len(x) <= 60 else ORANGE, label="exact")
    style.points(ax, x, rows["simulated"], rows["se"], color=BLUE, ms=markersize, label="agents")
    ax.set_ylim(0, 1.15 * ax.get_ylim()[1])
    ax.legend(ncols=2, loc="upper right")


def plot_result(result: Result) -> Figure:
    """Who was chosen: with the pond if there is one, or else with any repeats and latencies."""
    world = result.world
    if world.pond_size:
        figure, (left, right) = style.panels(1, 2, figsize=(9.4, 4.1))
        plot_pond(result.partners(), result.agents(1000), left, pond_size=world.pond_size)
        callers = tables.caller_table(result)
        callers["se"] = widened(callers["se"], result.outcomes["matings_1"].count)
        plot_matings(callers, right)
        return figure
    table, waits, repeats = result.table(), result.outcomes["latency"].se > 0, world.trials > 1
    figure, axes = style.panels(1, 1 + int(waits) + int(repeats))
    plot_choices(table, axes[0])
    if waits:
        plot_latency(tables.latency_table(result), axes[1])
    if repeats:
        plot_repeats(table.set_index("outcome").loc["same_choice"], axes[-1])
    return figure
