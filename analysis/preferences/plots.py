"""Figures of fits and of power. Each takes a table and returns the figure."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from abm.errors import InputError
from analysis import style
from analysis.preferences.counts import shortened
from analysis.preferences.scale import FEWEST_TRIALS
from analysis.style import BLUE, GREEN, VERMILION

NAMED_ROWS = 60  # beyond this many, names would overlap
BARRED_TESTS = 24
_MARKERS = "osD^v"
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_LOWEST_SHOWN = -4.0  # no response is seen this far down, however far a parabola falls
DESIGN_COLOURS = {"two-choice": BLUE, "one-choice": VERMILION, "referent": GREEN}


def plot_preferences(
    table: pd.DataFrame, ax: Axes | None = None, zero: str = "the threshold"
) -> Figure:
    """Each stimulus's preference and interval, the most preferred on top."""
    order = table.groupby("stimulus", sort=False)["estimate"].mean().sort_values().index
    styles, named = _group_styles(table), len(order) <= NAMED_ROWS
    if ax is None:
        height = 1.3 + len(order) * (0.12 + 0.14 * len(styles)) if named else 6
        ax = style.panels(figsize=(5.6 + 1.6 * (len(styles) > 1), np.clip(height, 2.2, 11)))[1][0]
    figure, ax = style.axes(ax)
    _intervals(ax, table.assign(**table[["low", "high"]].clip(-30, 30)), order, "stimulus", styles)
    ax.set_ylabel("" if named else f"{len(order):,} stimuli, by rank")
    ax.set_xlabel(f"Preference (noise SDs above {_label(zero)})")
    _legend(ax, ax)
    return figure


def _intervals(
    ax: Axes, table: pd.DataFrame, order: pd.Index, key: str, styles: dict[str, dict[str, Any]]
) -> None:
    """Estimates with their intervals: a row for each name in `order`, from the bottom up."""
    ax.axvline(0, color=style.GREY, linewidth=0.8, linestyle=":")
    flags = table.get("one_sided", pd.Series(False, table.index)).astype(bool)
    for group, rows in table.groupby("group", sort=False):
        offset = (list(styles).index(group) - (len(styles) - 1) / 2) / len(styles)
        y, marks, flagged = (
            order.get_indexer(rows[key]) - 0.7 * offset,
            styles[group],
            flags[rows.index],
        )
        ax.hlines(y, rows["low"], rows["high"], color=marks["color"], linewidth=1.2)
        ax.plot(rows["estimate"], y, linestyle="", markersize=5, **marks)
        hollow: dict[str, Any] = marks | {"markerfacecolor": "white", "label": None}
        ax.plot(rows["estimate"][flagged], y[flagged], linestyle="", markersize=5, **hollow)
    if flags.any():
        ax.plot([], [], "o", markersize=5, color=style.INK, mfc="white", label="one-sided result")
    names = [_label(name, 50) for name in order] if len(order) <= NAMED_ROWS else []
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(-0.6, len(order) - 0.4)


def plot_choices(table: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Observed shares beside fitted chances: bars for a few tests, a scatter for many."""
    names = table["test"]
    if table["group"].nunique() > 1:
        names = table["group"] + ": " + names
    test = (names != names.shift()).cumsum()
    places = (table["outcome"] != "no response").groupby(test).sum().max()
    if test.max() > BARRED_TESTS or places > len(_ORDINALS):
        return _scatter_choices(table, ax)
    if ax is None:
        ax = style.panels(figsize=(7.4, 1.4 + 0.36 * test.max()))[1][0]
    figure, ax = style.axes(ax)
    for y, rows in table.groupby(test):
        silent = (rows["outcome"] == "no response").to_numpy()
        colours = np.where(silent, "#D9D9D9", np.resize(style.PALETTE, len(rows)))
        left = rows["observed"].cumsum() - rows["observed"]
        ax.barh(y, rows["observed"], 0.62, left, color=colours, alpha=0.6, linewidth=0)
        ax.vlines(rows["fitted"].cumsum().iloc[:-1], y - 0.42, y + 0.42, color=style.INK)
    ax.set_yticks(range(1, test.max() + 1), [_label(n, 60) for n in names.groupby(test).first()])
    ax.set(xlim=(0, 1), ylim=(test.max() + 0.6, 0.4), xlabel="Share of trials")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    keys = {f"chose {nth}": style.PALETTE[i] for i, nth in enumerate(_ORDINALS[:places])}
    if (table["outcome"] == "no response").any():
        keys["no response"] = "#D9D9D9"
    for name, colour in keys.items():
        ax.fill([], [], color=colour, alpha=0.6, linewidth=0, label=name)
    ax.plot([], [], "|", color=style.INK, markersize=10, markeredgewidth=1.5, label="fitted")
    _legend(ax, ax)
    return figure


def _scatter_choices(table: pd.DataFrame, ax: Axes | None) -> Figure:
    figure, ax = style.axes(ax)
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.8)
    styles = _group_styles(table)
    sparse = table["trials"].median() < FEWEST_TRIALS
    for group, rows in table.groupby("group", sort=False):
        marks = styles[group]
        if sparse:  # a share of one or two trials shows nothing, so like outcomes are pooled
            rows = rows.assign(expected=rows["fitted"] * rows["trials"])
            bands = rows.groupby((rows["fitted"] * 10).round())
            sums = bands[["expected", "count", "trials"]].sum()
            shares = sums[["expected", "count"]].div(sums["trials"], axis=0)
            rows = shares.set_axis(["fitted", "observed"], axis=1)
        dots: dict[str, Any] = {"linestyle": "", "markersize": 5, "alpha": 0.7, "mew": 0}
        ax.plot(rows["fitted"], rows["observed"], rasterized=len(rows) > 5000, **dots, **marks)
    ylabel = "Observed share" + ", pooled by chance" * bool(sparse)
    ax.set(xlabel="Fitted chance of an outcome", ylabel=ylabel, aspect="equal")
    _legend(ax, ax)
    return figure


def plot_traits(table: pd.DataFrame, ax: Axes | None = None, zero: str = "the threshold") -> Figure:
    """The preference function of each trait with its 95% band, and the trials in bins."""
    figure, grid = _grid(table["trait"].nunique(), ax, sharey=True)
    styles = _group_styles(table)
    for panel, (trait, curves) in zip(grid, table.groupby("trait", sort=False), strict=True):
        panel.axhline(0, color=style.GREY, linewidth=0.8, linestyle=":")
        for (group, kind), rows in curves.groupby(["group", "kind"], sort=False):
            x, y, colour = rows["value"], rows["preference"], styles[group]["color"]
            if kind == "fitted":
                panel.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.15, lw=0)
                panel.plot(x, y, color=colour)
            else:
                style.points(panel, x, y, (rows["high"] - y) / 1.96, **styles[group])
        panel.set_xlabel(_label(trait))
        panel.locator_params("x", nbins=6)
    lowest = min(_LOWEST_SHOWN, table["low"][table["kind"] == "observed"].min())
    if grid[0].get_ylim()[0] < lowest - 0.5 < table["preference"].max() - 2:
        grid[0].set_ylim(lowest - 0.5, table["high"].max() + 0.3)
    for panel in grid[::3]:
        panel.set_ylabel(f"Preference\n(noise SDs above {_label(zero)})")
    _legend(grid[0], grid[:3][-1])
    return figure


def plot_latency(table: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Median latency, with its quartiles, against the ease of the test."""
    figure, grid = _grid(table["tests"].nunique(), ax, sharey=True)
    styles = _group_styles(table)
    for panel, (kind, bands) in zip(grid, table.groupby("tests"), strict=True):
        for group, rows in bands.groupby("group", sort=False):
            reach = [rows["median"] - rows["lower"], rows["upper"] - rows["median"]]
            panel.errorbar(rows["ease"], rows["median"], reach, markersize=4, lw=1, **styles[group])
        what = "Difference in preference" if kind == "choice" else "Preference, offered alone"
        panel.set_xlabel(f"{what} (noise SDs)")
    grid[0].set_ylabel("Latency (median and quartiles)")
    grid[0].set_ylim(bottom=min(0, table["lower"].min()))
    _legend(grid[0], grid[-1])
    return figure


def plot_effects(table: pd.DataFrame, ax: Axes | None = None, quantity: str = "") -> Figure:
    """Each effect with its interval. Terms have different units, so each has its own axis."""
    terms, styles = table.groupby("of", sort=False), _group_styles(table)
    heights = 0.4 + terms["effect"].nunique().to_numpy() * (0.12 + 0.14 * len(styles))
    if ax is None:
        size = 6.4 + 1.6 * (len(styles) > 1), min(0.7 + heights.sum() + 0.25 * len(heights), 30)
        figure, grid = style.panels(len(heights), figsize=size, height_ratios=heights)
    else:
        figure, grid = _grid(len(heights), ax)  # type: ignore[assignment]
    for panel, (_, effects) in zip(grid, terms, strict=True):
        _intervals(panel, effects, pd.Index(effects["effect"].unique()[::-1]), "effect", styles)
    grid[-1].set_xlabel(style.text(fill(quantity, 60)))
    _legend(grid[0], grid[0])
    return figure


def plot_individuals(
    animals: pd.DataFrame,
    ax: Axes | None = None,
    quantity: str = "",
    estimates: pd.DataFrame | None = None,
) -> Figure:
    """Each animal's share in each group, as a dot whose area grows with her trials.

    `estimates` has each group's `estimate`, `low` and `high`, and the share that would be `even`.
    """
    groups = pd.Index(animals["group"].unique())
    if ax is None:
        ax = style.panels(figsize=(6, np.clip(1.3 + 0.6 * len(groups), 2.3, 11)))[1][0]
    figure, ax = style.axes(ax)
    # Ranked by share and spread in turn, so that like animals do not hide each other.
    rank = animals.groupby("group")["share"].rank(method="first")
    y = groups.get_indexer(animals["group"]) + 0.5 * ((rank * 0.618) % 1 - 0.5)
    largest = np.clip(2500 / len(animals), 8, 110 if animals["trials"].nunique() > 1 else 30)
    area = np.maximum(largest * animals["trials"] / animals["trials"].max(), 4)
    dots: dict[str, Any] = {"alpha": 0.5, "linewidths": 0, "rasterized": len(animals) > 5000}
    ax.scatter(animals["share"], y, area, BLUE, **dots)
    for row in estimates.itertuples() if estimates is not None else ():
        place = groups.get_loc(row.group)
        ax.vlines(row.even, place - 0.5, place + 0.5, style.GREY, ":", linewidth=0.8)
        ax.hlines(place, row.low, row.high, style.INK, linewidth=1.6)
        ax.plot(row.estimate, place, "D", color=style.INK, markersize=6)
    named = 1 < len(groups) <= NAMED_ROWS
    ax.set_yticks(range(len(groups) * named), [_label(name) for name in groups if named])
    ax.set_ylabel("" if named else "Animals" if len(groups) == 1 else f"{len(groups):,} groups")
    ax.set(xlim=(-0.03, 1.03), ylim=(len(groups) - 0.5, -0.5), xlabel=_label(quantity, 70))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _grid(count: int, ax: Axes | None, **options: Any) -> tuple[Figure, list[Axes]]:
    if count == 1:
        figure, ax = style.axes(ax)
        return figure, [ax]
    if ax is not None:
        raise InputError(f"this figure has {count} panels, so it cannot be drawn on one ax")
    figure, grid = style.panels(-(-count // 3), min(count, 3), **options)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def _group_styles(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each group, and a name if a legend can hold them all."""
    groups = table["group"].unique()
    return {
        group: {
            "color": style.PALETTE[index % len(style.PALETTE)],
            "marker": _MARKERS[index % len(_MARKERS)],
            "label": _label(group) if 1 < len(groups) <= 20 else None,
        }
        for index, group in enumerate(groups)
    }


def _legend(source: Axes, beside: Axes) -> None:
    handles, labels = source.get_legend_handles_labels()
    if handles:
        beside.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1))


def _label(name: str, width: int = 40) -> str:
    return style.text(shortened(name, width))


def plot_power(
    table: pd.DataFrame, ax: Axes | None = None, *, target: float | None = None
) -> Figure:
    """Power against the animals used, from `power_curves`."""
    figure, ax = style.axes(ax)
    for design, rows in table.groupby("design", sort=False):
        ax.plot(rows["animals"], rows["power"], color=DESIGN_COLOURS[design], lw=1.3, label=design)
    if target is not None:
        ax.axhline(target, color=style.GREY, lw=0.8, ls="--", label=f"target {target:g}")
    ax.set(xlabel="Animals in all tests", ylabel="Exact power", ylim=(0, 1.01), xlim=(0, None))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=1.2)
    return figure
