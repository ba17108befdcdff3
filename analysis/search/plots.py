"""Plots of mate search: agents as points with 95% intervals, over theory as lines.

Most take one of the tables of `analysis.search.tables`; `rule` picks the colour.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from analysis import style
from analysis.results.result import Result, pooled_agents
from analysis.results.scores import widened
from analysis.search import tables

ASSESSING = style.ORANGE
MOST_FEMALES, MOST_POOLS = 200_000, 100  # simulated again for a result's figure


def plot_result(result: Result) -> Figure:
    """Choices and mates beside theory. A large run is shown by its first females or replicates."""
    world = result.world
    figure, shown = _finite_pool(result) if world.males else _endless_pool(result)
    how = [world.process]
    how += [f"{world.males_at_once} males at once"] * (world.males_at_once > 1)
    how += [f"{world.males_heard:,} heard"] * (world.males_heard > 0)
    figure.suptitle(f"{style.text(world.rule)} ({', '.join(how)}): {shown}", fontsize=10.5)
    return figure


def _finite_pool(result: Result) -> tuple[Figure, str]:
    world = result.world
    count = min(world.replicates, MOST_POOLS, max(2, MOST_FEMALES // world.females))
    pools = [result.agents(replicate=n) for n in range(count if result.is_complete else 1)]
    figure, (left, right) = style.panels(1, 2)
    plot_mating_order(tables.mating_order_table(world, pools), left, world.rule)
    plot_unmated(tables.unmated_table(world, pools), right, world.rule)
    return figure, f"females {world.females:,}, males {world.males:,}, replicates {len(pools)}"


def _endless_pool(result: Result) -> tuple[Figure, str]:
    world, rule = result.world, result.world.rule
    cut_off = result.is_complete and result.outcomes["unfinished"].value

    def unless_cut_off(table: pd.DataFrame) -> pd.DataFrame:
        """Theory describes females who are never cut off, so it is left out if any were."""
        return table.drop(columns=table.filter(like="_theory").columns) if cut_off else table

    unmated = result.is_complete and result.outcomes["unmated"].value
    quality = pooled_agents(result, MOST_FEMALES)["mate_quality"]
    mates = unless_cut_off(tables.mate_quality_table(world, quality))
    shown = f"matings {quality.count():,}" + (f", unmated {unmated:.1%}" if unmated else "")
    if rule == "best-of-n" or not result.is_complete:
        return plot_mate_quality(mates, rule=rule), shown

    met = tables.encounters(result)
    responses = unless_cut_off(tables.response_table(world, met))
    figure, grid = style.panels(2, 2)
    plot_acceptance(responses, grid[0, 0], rule)
    plot_inspection(responses, grid[0, 1], rule)
    plot_decision_times(unless_cut_off(tables.decision_time_table(world, met)), grid[1, 0], rule)
    plot_mate_quality(mates, grid[1, 1], rule)
    return figure, f"encounters {len(met):,}, {shown}"


def plot_acceptance(table: pd.DataFrame, ax: Axes | None = None, rule: str = "abc") -> Figure:
    """The chance of acceptance against male quality, from `response_table`."""
    figure, ax = style.axes(ax)
    _draw(ax, table, "quality", "acceptance", style.colour(rule))
    ax.set(xlabel="Male quality", ylabel="Chance of acceptance", ylim=(-0.04, 1.04))
    ax.legend()
    return figure


def plot_inspection(table: pd.DataFrame, ax: Axes | None = None, rule: str = "abc") -> Figure:
    """The mean time spent on a male against his quality, from `response_table`."""
    figure, ax = style.axes(ax)
    _draw(ax, table, "quality", "inspection", style.colour(rule))
    ax.set(xlabel="Male quality", ylabel="Mean inspection time (looks)")
    _from_zero(ax)
    return figure


def plot_decision_times(table: pd.DataFrame, ax: Axes | None = None, rule: str = "abc") -> Figure:
    """The distribution of the time spent on one male, from `decision_time_table`."""
    figure, ax = style.axes(ax)
    _draw(ax, table, "time", "rejected", style.GREY, "rejected", marker="s", ms=6.5, mfc="none")
    _draw(ax, table, "time", "accepted", style.colour(rule), "accepted")
    ax.set(xlabel="Time to decide on a male (looks)", ylabel="Share of males per look")
    _from_zero(ax)
    ax.legend()
    return figure


def plot_mate_quality(table: pd.DataFrame, ax: Axes | None = None, rule: str = "abc") -> Figure:
    """The distribution of mate quality, from `mate_quality_table`."""
    figure, ax = style.axes(ax)
    ax.fill_between(table["quality"], table["males"], color="#E4E4E4", label="all males")
    _draw(ax, table, "quality", "mates", style.colour(rule), "mates")
    ax.set(xlabel="Male quality", ylabel="Density")
    _from_zero(ax)
    ax.legend(loc="upper left")
    return figure


def plot_evidence(paths: pd.DataFrame, ax: Axes | None = None, rule: str = "abc") -> Figure:
    """Evidence look by look, one line an encounter, as far as it has got.

    `paths` has the columns encounter, male_looks, evidence, accepted and assessing.
    """
    figure, ax = style.axes(ax)
    starts = np.flatnonzero(np.diff(paths["encounter"].to_numpy())) + 1
    lines = np.split(paths[["male_looks", "evidence"]].to_numpy(), starts)
    ends = paths.iloc[np.append(starts, len(paths))[: len(paths)] - 1]
    accepted, open_ = ends["accepted"].to_numpy(), ends["assessing"].to_numpy()
    for name, colour, these in (
        ("rejected", style.GREY, ~accepted & ~open_),
        ("accepted", style.colour(rule), accepted),
        ("assessing", ASSESSING, ~accepted & open_),
    ):
        chosen = [lines[number] for number in np.flatnonzero(these)]
        label = name if chosen or name != "assessing" else ""
        ax.add_collection(LineCollection(chosen, color=colour, lw=0.9, alpha=0.8, label=label))
        last = ends[["male_looks", "evidence"]].to_numpy()[these]
        ax.plot(*last.T, "o", color=colour, ms=3)
    ax.autoscale_view()
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Looks at one male", ylabel="Evidence")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 0.97), ncols=3, handlelength=1.2)
    return figure


def plot_mating_order(table: pd.DataFrame, ax: Axes | None = None, rule: str = "abc") -> Figure:
    """Mate quality against the order of mating in a finite pool, from `mating_order_table`."""
    figure, ax = style.axes(ax)
    _level(ax, table["endless_pool"], "endless pool", color=style.colour(rule), linestyle="--")
    _level(ax, table["pool_mean"], "mean of all males", color=style.GREY, linestyle=":")
    _draw(ax, table, "order", "mate_quality", style.colour(rule))
    ax.set(xlabel="Order of mating", ylabel="Mate quality")
    ax.legend()
    return figure


def plot_unmated(table: pd.DataFrame, ax: Axes | None = None, rule: str = "abc") -> Figure:
    """The share of females still unmated in a finite pool, from `unmated_table`."""
    figure, ax = style.axes(ax)
    _level(ax, table["least"], "least possible", color=style.GREY, linestyle=":")
    _draw(ax, table, "time", "unmated", style.colour(rule))
    ax.set(xlabel="Time (looks)", ylabel="Share of females unmated", ylim=(-0.04, 1.04))
    if 0 < 10 * table["time"].min() < table["time"].max():
        ax.set_xscale("log")
        ax.tick_params(axis="x", which="minor", labelbottom=False)
        ax.xaxis.set_major_locator(
            LogLocator(subs=(1, 3) if table["time"].max() < 1000 * table["time"].min() else (1,))
        )
        ax.xaxis.set_major_formatter("{x:g}")
    ax.legend()
    return figure


def _draw(
    ax: Axes, table: pd.DataFrame, x: str, y: str, colour: str, label: str = "", **options: Any
) -> None:
    """One series. With a `label` its points and its line share one entry of the legend."""
    if f"{y}_theory" in table and table[f"{y}_theory"].notna().any():
        ax.plot(table[x], table[f"{y}_theory"], color=colour, label="" if label else "theory")
    se = table[f"{y}_se"]
    se = widened(se, table["replicates"]) if "replicates" in table else se
    style.points(ax, table[x], table[y], se, color=colour, label=label or "agents", **options)


def _level(ax: Axes, column: "pd.Series[float]", label: str, color: str, linestyle: str) -> None:
    if column.notna().any():
        ax.axhline(column.iloc[0], label=label, color=color, linestyle=linestyle)


def _from_zero(ax: Axes) -> None:
    top = ax.get_ylim()[1]
    ax.set_ylim(-0.03 * top, 1.05 * top)
