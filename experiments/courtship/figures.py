"""Figures 5 to 8 of Lange & Dukas (2009), and two that it lacks. Each draws one table."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from experiments.courtship.design import LEARNERS, LEVELS, MAIN_READINGS, READINGS
from matechoice import style

COLOURS = {name: style.colour(name) for name in LEARNERS}
# The quadratic learner often lies under the cubic.
MARKERS: dict[str, dict[str, Any]] = {"quadratic": {"marker": "s", "markersize": 7, "mfc": "none"}}
TICKS = ["0", ".25", ".5", ".75", "1"]
KNOWLEDGE, MEMORY = "Innate knowledge κ", "Memory m"
SLOPE_COLOURS = {0.9: "#B2182B", 0.95: "#EF8A62", 1.05: "#67A9CF", 1.1: "#2166AC"}
LINEAR_GAINS = 4  # per cent: axes and colours are linear up to here, and logarithmic beyond


def main_readings(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each main reading in the table, by its name in a figure."""
    rows = {READINGS[name].capitalize(): table[table["reading"] == name] for name in MAIN_READINGS}
    return {name: own for name, own in rows.items() if len(own)}


def gain_axis(ax: Axes, which: str) -> None:
    """Scale the axis "x" or "y" to keep small gains apart, and still show the great losses."""
    getattr(ax, f"set_{which}scale")("symlog", linthresh=LINEAR_GAINS, linscale=1.5)
    ticks = [-100, -30, -10, -4, -2, 0, 2, 4, 10, 30]
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_ticks(ticks, [f"{tick}".replace("-", "−") for tick in ticks])
    axis.set_minor_locator(NullLocator())


def plot_success(cells: pd.DataFrame) -> Figure:
    """Figure 5: success over memory and knowledge, with a row for each main reading."""
    readings, fixed = main_readings(cells), cells[cells["strategy"] == "fixed"].iloc[0]
    figure, grid = _rows_over_memory(len(readings), sharey=True, height=3.3)
    exact = fixed["expected_matings"] / (1 + fixed["gain"] / 100)
    for row, (name, own) in zip(grid, readings.items(), strict=True):
        _over_knowledge(row, own, "gain")
        _level(row, 0, f"Fixed ({exact:.2f} matings)", color=style.colour("fixed"), lw=1.5)
        best = fixed["best_fixed_matings"]
        _level(row, 100 * (best / exact - 1), f"Best fixed threshold ({best:.2f})",
               color=style.INK, ls="--", lw=1)  # fmt: skip
        gain_axis(row[0], "y")
        row[0].set_ylabel(f"{name}\nMatings above the fixed strategy's (%)")
    grid[0, 0].set_ylim(min(1.25 * cells["gain"].min(), -5), max(cells["gain"].max(), 4))
    return _finish(figure, grid[0])


def plot_errors(errors: pd.DataFrame) -> Figure:
    """Figure 6: the sampling error of the mean matings of 10,000 males."""
    figure, (surface, boxes) = style.panels(1, 2, figsize=(10.5, 4), width_ratios=(2, 3))
    readings = main_readings(errors)
    name, first = next(iter(readings.items()))
    mean = first[first["strategy"] == "linear"].pivot_table("counted_error", "memory", "knowledge")
    _tiles(surface, mean, "{:.2f}", cmap="Blues", vmin=0, vmax=1)
    _tile_ticks(surface)
    figure.colorbar(surface.images[0], ax=surface, label="Standard error (% of the mean)")
    surface.set(xlabel=KNOWLEDGE, ylabel=MEMORY)
    surface.set_title(f"A  The linear strategy, {name.lower()}", loc="left")
    groups = [
        (f"{learner.capitalize()}, {name.lower()}", learner, own[own["strategy"] == learner])
        for name, own in readings.items()
        for learner in LEARNERS
    ]
    drawn = boxes.boxplot(
        [runs["counted_error"] for *_, runs in groups], tick_labels=[label for label, *_ in groups],
        whis=(0, 100), orientation="horizontal", patch_artist=True,
        medianprops={"color": style.INK},
    )  # fmt: skip
    for box, (_, learner, _) in zip(drawn["boxes"], groups, strict=True):
        box.set_facecolor(COLOURS[learner])
    boxes.axvline(1, color=style.INK, ls="--", lw=1)
    # Most errors lie within a few hundredths of each other, and a few are several times as large.
    shown = pd.concat(readings.values())["counted_error"]
    knots, places = [0, 0.6, 1, 100], [0, 0.6, 0.63, 2]
    scale = partial(np.interp, xp=knots, fp=places), partial(np.interp, xp=places, fp=knots)
    boxes.set_xscale("function", functions=scale)
    ticks = [0.45, 0.5, 0.52, 0.54, 0.56, 0.58, 0.6, 1, 2, 3, 4, 6]
    boxes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    boxes.set(xlabel="Standard error (% of the mean), compressed above 0.6",
              xlim=(shown.min() - 0.005, max(1.1 * shown.max(), 1.5)))  # fmt: skip
    boxes.invert_yaxis()
    boxes.set_title("B  All runs, and the paper's bound (dashed)", loc="left")
    return figure


def plot_thresholds(cells: pd.DataFrame) -> Figure:
    """Figure 7: the mean threshold, and how far the last one lies from it."""
    readings = main_readings(cells)
    figure, grid = _rows_over_memory(2 * len(readings), sharey="row", height=2.2)
    best = cells["best_threshold"].iloc[0]
    for mean, flexible, (name, own) in zip(*np.split(grid, 2), readings.items(), strict=True):
        _over_knowledge(mean, own, "mean_threshold")
        _over_knowledge(flexible, own, "absolute_flexibility")
        _level(mean, best, "Best fixed threshold", color=style.INK, ls="--", lw=1)
        mean[0].set(ylabel=f"A  {name}\nMean threshold", ylim=(0, None))
        flexible[0].set(ylabel=f"B  {name}\nFlexibility, |mean − last|", ylim=(0, None))
    return _finish(figure, grid[0])


def plot_slopes(changes: pd.DataFrame) -> Figure:
    """Figure 8: what scaling both slopes does to the linear strategy."""
    readings = main_readings(changes)
    memories = sorted(set(pd.concat(readings.values())["memory"]))
    figure, grid = _rows_over_memory(len(readings), sharey=True, height=2.6, memories=memories)
    for row, (name, own) in zip(grid, readings.items(), strict=True):
        names = {
            scale: f"slopes {scale - 1:+.0%}".replace("-", "−") for scale in own["slope_scale"]
        }
        colours = {label: SLOPE_COLOURS.get(scale, style.GREY) for scale, label in names.items()}
        own = own.assign(strategy=own["slope_scale"].map(names))
        _over_knowledge(row, own, "change", colours, memories)
        _level(row, 0, "Slopes as derived", color=style.INK, lw=1)
        for ax in row:
            ax.axhspan(-1, 1, color=style.GREY, alpha=0.15, lw=0, label="The paper's error")
        row[0].set_ylabel(f"{name}\nChange in gain (points)")
    return _finish(figure, grid[0], memories)


def plot_gains(cells: pd.DataFrame, by: list[str]) -> Figure:
    """Each learner's gain in every cell, with a row of tiles for each value of `by`."""
    variants = cells.groupby(by, sort=False)
    size = (10.5, 0.7 + 1.9 * len(variants))
    figure, grid = style.panels(len(variants), 4, sharex=True, sharey=True, figsize=size)
    grid, scale = grid.reshape(-1, 4), SymLogNorm(LINEAR_GAINS, vmin=-12, vmax=12)
    for row, (values, variant) in zip(grid, variants, strict=True):
        for ax, name in zip(row, LEARNERS, strict=True):
            own = variant[variant["strategy"] == name]
            gains = own.pivot(index="memory", columns="knowledge", values="gain")
            _tiles(ax, gains, "{:z.1f}", cmap="RdBu", norm=scale)
        if by == ["reading"]:
            label = READINGS[str(values[0])].capitalize()
        else:
            label = "β = {:g}, γ = {:g}".format(*values)
        row[0].set_ylabel(f"{label}\n{MEMORY}")
    for ax, name in zip(grid[0], LEARNERS, strict=True):
        ax.set_title(name.capitalize())
    _tile_ticks(grid[0, 0])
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
        matings.loglog(own["sex_ratio"], own["matings_theory"], color=colour,
                       label="" if "matings" in own else name)  # fmt: skip
        if "matings" in own:
            run = own.dropna(subset="matings")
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


def _rows_over_memory(
    rows: int, sharey: bool | str, height: float, memories: Sequence[float] = LEVELS
) -> tuple[Figure, Any]:
    size = (10.5, 0.8 + height * rows)
    figure, grid = style.panels(rows, len(memories), sharex=True, sharey=sharey, figsize=size)
    return figure, grid.reshape(rows, -1)


def _over_knowledge(
    row: Iterable[Axes],
    cells: pd.DataFrame,
    outcome: str,
    colours: Mapping[str, str] = COLOURS,
    memories: Sequence[float] = LEVELS,
) -> None:
    """A panel for each level of memory, and in it a line for each strategy."""
    for ax, memory in zip(row, memories, strict=True):
        for name, colour in colours.items():
            own = cells[(cells["memory"] == memory) & (cells["strategy"] == name)]
            style.points(ax, own["knowledge"], own[outcome], own[f"{outcome}_se"], color=colour,
                         ls="-", lw=1, label=name.capitalize(),
                         **MARKERS.get(name, {}))  # fmt: skip


def _level(row: Iterable[Axes], height: float, label: str, **look: Any) -> None:
    for ax in row:
        ax.axhline(height, label=label, **look)


def _finish(figure: Figure, top: Iterable[Axes], memories: Sequence[float] = LEVELS) -> Figure:
    for ax, memory in zip(top, memories, strict=True):
        ax.set_title(f"{MEMORY} = {memory:g}")
    figure.axes[0].set_xticks(LEVELS, TICKS)  # for all, since they share the axis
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


def _tile_ticks(ax: Axes) -> None:
    ax.set_xticks(range(len(LEVELS)), TICKS)
    ax.set_yticks(range(len(LEVELS)), TICKS)
