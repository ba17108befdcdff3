"""Figures of a courtship run. Each panel takes tables and, optionally, the axes to draw on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from abm.engine.setup import Setup
from analysis import style
from analysis.courtship import tables
from analysis.courtship.theory import optimal_threshold
from analysis.results.result import Result, pooled_agents
from analysis.results.scores import widened

STAGE_COLOURS = {"refusing": style.VERMILION, "accepting": style.GREEN}
LABELS = {"bayes_stages": "stage-inferring", "bush_mosteller": "Bush–Mosteller"}
ACCEPTING_ARC = 1 / 6  # of the circle; to scale it would be too thin to see
MOST_ENCOUNTERS = 30_000_000  # simulated again for a result's figure


def plot_result(result: Result) -> Figure:
    """Thresholds and matings beside theory and, in a finite pool, the females too."""
    world, setup = result.world, result.setup
    best, strategy = optimal_threshold(world), world.strategy
    kept = result.outcomes["final_threshold"].value
    figure, grid = style.panels(2, 2, figsize=(9, 6.8)) if world.females else style.panels(1, 3)
    thresholds, matings, *others = grid.flat

    youth = min(world.lifetime, tables.LONG_LIFE * world.search_time)
    given = world.model_dump(exclude_unset=True)
    young = Setup(setup.model, given | {"lifetime": youth}, setup.rule)
    lives = tables.lives(replace(result, setup=young))
    plot_thresholds(lives, best, thresholds, strategy, tables.best_in_each_state(world))

    males = pooled_agents(result, int(MOST_ENCOUNTERS / (1 + result.outcomes["encounters"].value)))
    fixed = strategy == "fixed"
    shares = tables.mating_shares(males, world, world.initial_threshold if fixed else best)
    label = "theory" if fixed else result.theory.yardstick_name or "best fixed threshold"
    plot_matings(shares, matings, strategy, label)

    if world.females:
        females = result.partners()
        plot_attractiveness(tables.densities(world, kept), females, others[0])
        plot_cycle(females, others[1])
    else:
        top = min(1, max(2.2 * best, 1.2 * kept, 0.1))
        curve = tables.success_curve(world, np.linspace(0, top, 41))
        outcomes = result.table()
        outcomes["se"] = widened(outcomes["se"], result.outcomes["matings"].count)
        plot_success(curve, outcomes, others[0], strategy)
    return figure


def plot_cycle(females: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Females round their cycle: clockwise through each stage, farther out as they grow attractive.

    `females` is a result's `partners()`: attractiveness, accepting, stage_low and stage_high.
    """
    figure, ax = style.axes(ax)

    def place(turn: np.ndarray, attractiveness: np.ndarray | float) -> list[np.ndarray]:
        angle = 2 * np.pi * turn
        return [(0.4 + attractiveness) * np.sin(angle), (0.4 + attractiveness) * np.cos(angle)]

    arcs = {"refusing": (0, 1 - ACCEPTING_ARC), "accepting": (1 - ACCEPTING_ARC, 1)}
    for stage, (start, end) in arcs.items():
        colour, arc = STAGE_COLOURS[stage], np.linspace(start, end, 90)
        ax.fill(*np.hstack([place(arc, 1), place(arc[::-1], 0)]), color=colour, alpha=0.1, lw=0)
        inside = females[females["accepting"] == (stage == "accepting")]
        risen, rise = (
            inside[name] - inside["stage_low"] for name in ("attractiveness", "stage_high")
        )
        turn = start + (end - start) * (risen / rise).to_numpy()
        size = np.clip(60 / np.sqrt(len(inside) + 1), 1, 4.5)
        label = f"{stage} ({len(inside) / max(len(females), 1):.1%})"
        ax.plot(*place(turn, inside["attractiveness"].to_numpy()), "o", color=colour,
                markersize=size, markeredgewidth=0, label=label)  # fmt: skip
    for level in (0, 0.5, 1):
        ax.plot(*place(np.linspace(0, 1, 120), level), color=style.GREY, lw=0.4)
        ax.text(0.03, 0.42 + level, f"{level:g}", fontsize=8, color=style.INK)
    ax.text(0, 0, "radius:\nattractive-\nness", ha="center", va="center", fontsize=7)
    ax.annotate("", (0.75, 1.35), (0.25, 1.52), arrowprops={
        "arrowstyle": "->", "color": style.INK, "connectionstyle": "arc3,rad=-0.1",
    })  # fmt: skip
    ax.set(aspect="equal", xlim=(-1.45, 1.45), ylim=(-1.45, 1.6))
    ax.set_axis_off()
    legend = ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0.02), ncols=2, handletextpad=0)
    for marker in legend.get_lines():
        marker.set_markersize(5)
    return figure


def plot_attractiveness(
    densities: pd.DataFrame, females: pd.DataFrame | None = None, ax: Axes | None = None
) -> Figure:
    """The attractiveness of refusing and accepting `females` as points, over theory as lines.

    `densities` has the columns attractiveness, refusing and accepting.
    """
    figure, ax = style.axes(ax)
    for stage, colour in STAGE_COLOURS.items():
        ax.plot(densities["attractiveness"], densities[stage], color=colour, label=stage)
    if females is not None:
        for stage, found in tables.cross_section_of(females).groupby("stage"):
            x, y, se = (found[name] for name in ("attractiveness", "simulated", "se"))
            style.points(ax, x, y, se, color=STAGE_COLOURS[stage])
    ax.set(xlabel="Attractiveness", ylabel="Density within the stage", xlim=(0, 1), ylim=(0, None))
    ax.legend(loc="upper right")
    return figure


def plot_thresholds(
    lives: pd.DataFrame,
    optimum: float,
    ax: Axes | None = None,
    strategy: str = "linear",
    states: Sequence[float] = (),
) -> Figure:
    """Males' thresholds through their lives, against the best fixed one.

    `lives` has the columns male, age and threshold. In a changing environment, `states` are the
    best thresholds in each of its states.
    """
    figure, ax = style.axes(ax)
    colour = style.colour(strategy)
    paths = [life[["age", "threshold"]].to_numpy() for _, life in lives.groupby("male")]
    ax.add_collection(LineCollection(paths, color=colour, lw=0.7, alpha=0.65, label="one male"))
    ax.axhline(optimum, color=style.INK, ls="--", lw=1.2, label=f"best fixed ({optimum:.3g})")
    for number, best in enumerate(states):
        ax.axhline(
            best, color=style.INK, ls=":", lw=1, label="" if number else "best in each state"
        )
    ax.autoscale_view()
    top = max(optimum, *states, lives["threshold"].max() if len(lives) else 0, 0.01)
    ax.set(xlabel="Age (minutes)", ylabel="Threshold", xlim=(0, None), ylim=(0, 1.3 * top))
    ax.legend(loc="upper right", ncols=2)
    return figure


def plot_matings(
    shares: pd.DataFrame, ax: Axes | None = None, strategy: str = "linear", label: str = "theory"
) -> Figure:
    """The share of males with each number of matings.

    `shares` has the columns matings, simulated, se and theory; `label` names the last.
    """
    figure, ax = style.axes(ax)
    if shares["theory"].notna().any():
        ax.plot(shares["matings"], shares["theory"], color=style.INK, lw=1, label=label)
    style.points(ax, shares["matings"], shares["simulated"], shares["se"],
                 color=style.colour(strategy), label=_label(strategy))  # fmt: skip
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Matings in a life", ylabel="Share of males", ylim=(0, 1.25 * ax.get_ylim()[1]))
    ax.legend(loc="upper right")
    return figure


def plot_success(
    curve: pd.DataFrame,
    outcomes: pd.DataFrame | None = None,
    ax: Axes | None = None,
    strategy: str = "linear",
) -> Figure:
    """Matings at each fixed threshold, with a run's males at their mean threshold.

    `curve` has the columns threshold and matings; `outcomes` is the table that `compare` gives.
    """
    figure, ax = style.axes(ax)
    ax.plot(curve["threshold"], curve["matings"], color=style.INK, lw=1, label="fixed threshold")
    if outcomes is not None:
        rows = outcomes.set_index("outcome")
        matings = rows.loc["expected_matings" if "expected_matings" in rows.index else "matings"]
        style.points(ax, rows.loc["mean_threshold", "simulated"], matings["simulated"],
                     matings["se"], color=style.colour(strategy),
                     label=f"{_label(strategy)} males")  # fmt: skip
    ax.set(xlabel="Mean threshold", ylabel="Matings in a life")
    ax.legend()
    return figure


def _label(strategy: str) -> str:
    return LABELS.get(strategy) or style.text(strategy)
