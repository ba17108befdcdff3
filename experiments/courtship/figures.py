"""Figures 5 to 8 of Lange & Dukas (2009), and two that it lacks. Each draws one table."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure

from experiments.courtship.design import LEARNERS, LEVELS
from matechoice import style

COLOURS = {name: style.colour(name) for name in LEARNERS}
TICKS = ["0", ".25", ".5", ".75", "1"]
KNOWLEDGE, MEMORY = "Innate knowledge κ", "Memory m"
SLOPE_COLOURS = {0.9: "#B2182B", 0.95: "#EF8A62", 1.05: "#67A9CF", 1.1: "#2166AC"}


def plot_success(cells: pd.DataFrame) -> Figure:
    """Figure 5: matings over memory and knowledge, whole and magnified."""
    figure, (whole, near) = style.panels(2, 5, sharex=True, sharey="row", figsize=(10.5, 5.8))
    fixed = cells.loc[cells["strategy"] == "fixed", "expected_matings"].iloc[0]
    best = cells["best_fixed_matings"].iloc[0]
    for row in (whole, near):
        _over_knowledge(row, cells, "expected_matings")
        _level(row, fixed, "fixed", color=style.colour("fixed"), lw=1.5)
        _level(row, best, "best fixed threshold", color=style.INK, ls="--", lw=1)
    near[0].set(ylabel="The same, magnified", ylim=(fixed - 0.01, best + 0.005))
    whole[0].set_ylabel("Matings in a life")
    return _finish(figure, whole)


def plot_errors(errors: pd.DataFrame) -> Figure:
    """Figure 6: the sampling error of the mean matings of 10,000 males."""
    figure, (surface, boxes) = style.panels(1, 2, figsize=(9.5, 3.8))
    linear = errors[errors["strategy"] == "linear"]
    mean = linear.pivot_table("counted_error", "memory", "knowledge")
    _tiles(surface, mean, "{:.2f}", cmap="Blues", vmin=0.48, vmax=0.62)
    surface.set(xlabel=KNOWLEDGE, ylabel=MEMORY)
    surface.set_title("A  Error of the linear strategy (%)", loc="left")
    names = list(errors["strategy"].unique())
    for column, label in (
        ("counted_error", "matings counted"),
        ("expected_error", "chances summed"),
    ):
        values = [errors.loc[errors["strategy"] == name, column] for name in names]
        drawn = boxes.boxplot(values, tick_labels=names, whis=(0, 100), patch_artist=True,
                              medianprops={"color": style.INK},
                              manage_ticks=column == "counted_error")  # fmt: skip
        for box, name in zip(drawn["boxes"], names, strict=True):
            box.set_facecolor(style.colour(name))
        boxes.text(0.6, errors[column].max() + 0.03, label, fontsize=9)
    boxes.axhline(1, color=style.INK, ls="--", lw=1)
    boxes.text(0.6, 1.02, "the paper's bound", fontsize=9)
    boxes.set(ylabel="Standard error (% of the mean)", ylim=(0, 1.1))
    boxes.set_title("B  Over all cells and initial thresholds", loc="left")
    return figure


def plot_thresholds(cells: pd.DataFrame) -> Figure:
    """Figure 7: the mean threshold, and how far the last one lies below it."""
    figure, (mean, flexible) = style.panels(2, 5, sharex=True, sharey="row", figsize=(10.5, 5.8))
    _over_knowledge(mean, cells, "mean_threshold")
    _over_knowledge(flexible, cells, "flexibility")
    best = cells["best_threshold"].iloc[0]
    _level(mean, best, "best fixed threshold", color=style.INK, ls="--", lw=1)
    _level(flexible, 0, "", color=style.GREY, lw=0.6)
    mean[0].set_ylabel("A  Mean threshold")
    flexible[0].set_ylabel("B  Flexibility (mean − last)")
    return _finish(figure, mean)


def plot_slopes(changes: pd.DataFrame) -> Figure:
    """Figure 8: what scaling both slopes does to the linear strategy."""
    figure, row = style.panels(1, 5, sharey=True, figsize=(10.5, 3.5))
    scaled = changes[changes["slope_scale"] != 1]
    names = {scale: f"slopes {scale - 1:+.0%}".replace("-", "−") for scale in SLOPE_COLOURS}
    colours = {names[scale]: colour for scale, colour in SLOPE_COLOURS.items()}
    _over_knowledge(
        row, scaled.assign(strategy=scaled["slope_scale"].map(names)), "change", colours
    )
    _level(row, 0, "slopes as derived", color=style.INK, lw=1)
    row[0].set_ylabel("Change in gain (points)")
    return _finish(figure, row)


def plot_gains(cells: pd.DataFrame, by: list[str]) -> Figure:
    """Each learner's gain in every cell, with a row of tiles for each value of `by`."""
    variants = cells.groupby(by, sort=False)
    size = (10.5, 0.7 + 2.1 * len(variants))
    figure, grid = style.panels(len(variants), 4, sharex=True, sharey=True, figsize=size)
    scale = SymLogNorm(4, vmin=-12, vmax=12)
    for row, (values, variant) in zip(grid, variants, strict=True):
        for ax, name in zip(row, LEARNERS, strict=True):
            own = variant[variant["strategy"] == name]
            gains = own.pivot(index="memory", columns="knowledge", values="gain")
            _tiles(ax, gains, "{:z.1f}", cmap="RdBu", norm=scale)
        label = values[0] if by == ["reading"] else "β = {:g}, γ = {:g}".format(*values)
        row[0].set_ylabel(f"{label}\n{MEMORY}")
    for ax, name in zip(grid[0], LEARNERS, strict=True):
        ax.set_title(name)
    figure.supxlabel(KNOWLEDGE, fontsize=10)
    return figure


def plot_competition(table: pd.DataFrame) -> Figure:
    """Matings and the best threshold against the sex ratio."""
    figure, (matings, thresholds) = style.panels(1, 2, sharex=True, figsize=(9.5, 3.9))
    looks = {
        "best without rivals": style.colour("fixed"),
        "best reply": style.VERMILION,
        "linear learners": style.colour("linear"),
    }
    for (name, colour), marker, nudge in zip(looks.items(), "os^", (0.9, 1, 1.11), strict=True):
        own = table[table["threshold_kept"] == name]
        if own.empty:
            continue
        run = own.dropna(subset="matings")
        matings.loglog(own["sex_ratio"], own["matings_theory"], color=colour)
        style.points(matings, nudge * run["sex_ratio"], run["matings"], run["matings_se"],
                     color=colour, marker=marker, label=name)  # fmt: skip
        if own["threshold"].notna().any():
            thresholds.plot(own["sex_ratio"], own["threshold"], color=colour, label=name)
        else:
            style.points(thresholds, run["sex_ratio"], run["final_threshold"],
                         run["final_threshold_se"], color=colour, marker=marker,
                         label=f"{name}, at death")  # fmt: skip
    matings.set(xlabel="Males for each female", ylabel="Matings in a life")
    matings.set_yticks([0.2, 0.5, 1, 2, 3], ["0.2", "0.5", "1", "2", "3"])
    matings.set_xticks([0.001, 0.01, 0.1, 1], ["0.001", "0.01", "0.1", "1"])
    matings.yaxis.set_minor_formatter("")
    thresholds.set(xlabel="Males for each female", ylabel="Threshold", ylim=(0, None))
    matings.set_title("A  Rivals use up the accepting females", loc="left")
    thresholds.set_title("B  Competition favours courting everyone", loc="left")
    matings.legend(title="Threshold of all males", alignment="left")
    thresholds.legend(loc="lower left")
    return figure


def _over_knowledge(
    row: Iterable[Axes], cells: pd.DataFrame, outcome: str, colours: Mapping[str, str] = COLOURS
) -> None:
    """A panel for each level of memory, and in it a line for each strategy."""
    for ax, memory in zip(row, LEVELS, strict=True):
        for name, colour in colours.items():
            own = cells[(cells["memory"] == memory) & (cells["strategy"] == name)]
            style.points(ax, own["knowledge"], own[outcome], own[f"{outcome}_se"], color=colour,
                         ls="-", lw=1, markersize=3, label=name)  # fmt: skip
        ax.set_xticks(LEVELS, TICKS)


def _level(row: Iterable[Axes], height: float, label: str, **look: Any) -> None:
    for ax in row:
        ax.axhline(height, label=label, **look)


def _finish(figure: Figure, top: Iterable[Axes]) -> Figure:
    for ax, memory in zip(top, LEVELS, strict=True):
        ax.set_title(f"{MEMORY} = {memory:g}")
    figure.supxlabel(KNOWLEDGE, fontsize=10)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    return figure


def _tiles(ax: Axes, values: pd.DataFrame, form: str, **shading: Any) -> None:
    """A tile for each memory (rows) and knowledge (columns), with its value written on it."""
    image = ax.imshow(values, origin="lower", aspect="auto", **shading)
    for (row, column), value in np.ndenumerate(values.to_numpy()):
        dark = np.mean(image.to_rgba(value)[:3]) < 0.45
        ax.text(column, row, form.format(value).replace("-", "−"), ha="center", va="center",
                fontsize=8.5, color="white" if dark else style.INK, in_layout=False)  # fmt: skip
    ax.set_xticks(range(len(LEVELS)), TICKS)
    ax.set_yticks(range(len(LEVELS)), TICKS)
