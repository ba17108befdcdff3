"""Figures 2 to 4 and 9 of Lange & Dukas (2009): the females, and the best threshold among them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.courtship.design import APPROXIMATIONS, TRUE_MEANS
from experiments.courtship.tables import CYCLE_PANELS, Cycle, ridge_slope, trajectories
from matechoice import courtship, style

CONTOUR_COLOURS = ("#5B9BD0", "#7FB4DC", "#A0C8E6", "#BCD9EE", "#D5E7F5", "#EAF3FA", "#FFFFFF")
STAGE_COLOURS = {"jump": style.BLUE, **courtship.STAGE_COLOURS}
TRAJECTORY = ["stage", "attractiveness", "day"]
U_LABEL, V_LABEL = "Believed mean of refusing females, u", "Believed mean of accepting females, v"


def plot_cycles(cycles: Sequence[Cycle]) -> Figure:
    """Figure 2: for each population, its stages, their trajectories and its cross-section."""
    rows = 3 if cycles[0].her is None else 4
    figure, grid = style.panels(rows, 2, sharey="row", figsize=(9.5, 2.7 * rows))
    for column, letters, cycle in zip(grid.T, CYCLE_PANELS, cycles, strict=True):
        lengths, paths, section, *week = column
        for stage, colour in STAGE_COLOURS.items():
            if cycle.stages[stage].notna().any():
                lengths.fill_between(
                    "distance", stage, data=cycle.stages, color=colour, alpha=0.5, lw=0, label=stage
                )
            else:
                lengths.axvline(
                    0.004 if stage == "jump" else 0.009, color=colour, label=f"{stage}: always 0"
                )
        lengths.set(
            xlabel="Distance along the scale of attractiveness", xlim=(0, 1), ylim=(0, 10.5)
        )
        lengths.legend()
        _draw_trajectories(trajectories(cycle), paths)
        courtship.plot_attractiveness(cycle.densities, cycle.pool, section)
        section.set(ylim=(0, 3.3), ylabel="")
        for stage, days in () if cycle.her is None else cycle.her.groupby("stage"):
            week[0].plot(days["day"], days["attractiveness"], ".", color=STAGE_COLOURS[stage])
            week[0].set(xlabel="Day", xlim=(0, 7), ylim=(0, 1))
        titles = (cycle.name, "Mean and maximal stages", "The population", "One simulated female")
        for ax, letter, title in zip(column, letters, titles, strict=False):
            ax.set_title(f"{letter}  {title}", loc="left")
    labels = ("Density", "Time in her cycle (days)", "Density", "Attractiveness")
    for ax, label in zip(grid[:, 0], labels, strict=False):
        ax.set_ylabel(label)
    return figure


def _draw_trajectories(table: pd.DataFrame, ax: Axes) -> None:
    """An arrow for each stage that covers any distance."""
    looks = {"mean": 2.4, "maximal": 1.0}
    for name, width in looks.items():
        start = (0.0, 0.0)
        for stage, *end in table.loc[table["trajectory"] == name, TRAJECTORY].to_numpy():
            if end[0] > start[0]:
                arrow = {"arrowstyle": "-|>", "color": STAGE_COLOURS[stage], "lw": width}
                ax.annotate("", tuple(end), start, arrowprops=arrow | {"shrinkA": 0, "shrinkB": 0})
            start = (end[0], end[1])
    lines = [Line2D([], [], color=style.GREY, lw=width) for width in looks.values()]
    ax.legend(lines, list(looks), loc="upper left")
    top = max(1.1 * table["day"].max(), ax.get_ylim()[1])
    ax.set(xlabel="Attractiveness", xlim=(0, 1.01), ylim=(-0.08, top))


def plot_surfaces(table: pd.DataFrame) -> Figure:
    """Figure 3: contours of each approximation over those of the exact threshold."""
    figure, grid = style.panels(2, 2, sharex=True, sharey=True, figsize=(9.5, 7.6))
    levels = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35]
    wide = table.pivot(index="v", columns="u")
    u, v = wide["bayes"].columns, wide.index
    for ax, name in zip(grid.flat, APPROXIMATIONS, strict=True):
        colour = style.INK if name == "fixed" else style.colour(name)
        error = (wide[name] - wide["bayes"]).abs()
        ax.contourf(u, v, error, [0, 0.01], colors=[style.colour(name)], alpha=0.18)
        exact = ax.contour(u, v, wide["bayes"], levels, colors=style.INK, linewidths=0.7)
        _label_contours(exact, 0.6)
        if name == "fixed":
            ax.set_title(f"Constant: {table[name].iloc[0]:.2f} everywhere")
        else:
            own = ax.contour(u, v, wide[name], levels, colors=colour, linestyles="--")
            _label_contours(own, 0.12)
            ax.set_title(name.capitalize())
        ax.plot(*TRUE_MEANS, "o", color=style.INK, markersize=4)
    lines = [Line2D([], [], color=style.INK, lw=0.7), Line2D([], [], color=style.GREY, ls="--")]
    figure.legend(lines, ["Best threshold", "Its approximation"], loc="outside upper center",
                  ncols=2, frameon=False, fontsize=9)  # fmt: skip
    figure.supylabel(V_LABEL, fontsize=10)
    figure.supxlabel(U_LABEL, fontsize=10)
    return figure


def _label_contours(contours: ContourSet, along: float) -> None:
    """Write each level this far along each of its pieces, clear of whatever line lies beneath."""
    for level, pieces in zip(contours.levels, contours.allsegs, strict=True):
        for piece in (each for each in pieces if len(each) > 5):
            u, v = piece[int(along * len(piece))]
            contours.axes.text(
                u, v, f"{level:.2f}", fontsize=8, ha="center",
                va="center", color=contours.get_edgecolor()[0],
                bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
            )  # fmt: skip


def _draw_crossing(table: pd.DataFrame, odds: Axes) -> None:
    """Figure 4A. The cost's units are arbitrary, and set so that the two families cross."""
    cost = odds.twinx()
    families = list(table.groupby("prevalence"))
    _, middle = families[len(families) // 2]
    meeting = np.interp(
        middle["best_threshold"].iloc[0], middle["threshold"], middle["acceptance_over_prevalence"]
    )
    for (prevalence, curve), colour in zip(families, style.PALETTE, strict=False):
        best = curve["best_threshold"].iloc[0]
        odds.plot("threshold", "acceptance_over_prevalence", data=curve, color=colour,
                  label=f"λ = {prevalence:g}: best at {best:.3f}")  # fmt: skip
        relative = curve["relative_cost"] / curve["relative_cost"].min()
        cost.semilogy(curve["threshold"], relative, color=colour, ls="--")
        cost.plot(best, 1, "o", color=colour, markersize=4, mec="white", mew=0.5, zorder=3)
    share = (meeting - 0.9) / (3 - 0.9)  # of the height, at which the least cost is drawn
    odds.set(xlabel="Threshold", ylabel="Chance of acceptance ÷ λ (solid)", ylim=(0.9, 3))
    cost.set(
        ylabel="Cost of a mating ÷ its least (dashed)", ylim=(20 ** (-share / (1 - share)), 20)
    )
    cost.set_yticks([0.5, 1, 2, 5, 10, 20], ["0.5", "1", "2", "5", "10", "20"])
    cost.yaxis.set_minor_formatter("")
    cost.tick_params(labelsize=9)
    cost.spines[["top", "left", "bottom"]].set_visible(False)
    odds.legend(loc="upper left")
    odds.set_title("A  Acceptance and cost", loc="left")


def plot_costs(table: pd.DataFrame, beliefs: pd.DataFrame) -> Figure:
    """Figure 4: what a threshold achieves and costs, and how beliefs move it."""
    figure, (odds, ridge, moves) = style.panels(1, 3, figsize=(12, 4))
    _draw_crossing(table, odds)

    wide = beliefs.pivot(index="v", columns="u", values="relative_cost")
    extra = 100 * (wide / wide.min().min() - 1)
    shades = ridge.contourf(wide.columns, wide.index, extra, [0, 0.1, 0.5, 1, 2, 4, 8],
                            colors=CONTOUR_COLOURS, extend="max")  # fmt: skip
    figure.colorbar(shades, ax=ridge, label="Extra cost of a mating (%)", format="%g")
    arrows = {ridge_slope(): style.INK, 1.5: style.VERMILION}
    for slope, colour in arrows.items():
        du = 0.17 / np.hypot(1, slope)
        ridge.annotate("", (1 / 3 + du, 1 / 2 + slope * du), TRUE_MEANS,
                       arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 2})  # fmt: skip
    ridge.set(xlabel=U_LABEL, ylabel=V_LABEL)
    ridge.set_title("B  The cost of acting on a belief", loc="left")

    for ratio, curve in table.groupby("ratio"):
        colour, marked = arrows.get(ratio, style.GREY), ratio in arrows
        moves.plot(curve["du"], curve["correction"], color=colour, lw=2 if marked else 1)
        end = (curve["du"].iloc[-1], curve["correction"].iloc[-1])
        moves.annotate(f"{ratio:.2g}", end, (4, 0), textcoords="offset points", va="center")
    names = ("along the ridge", "by innate knowledge")
    lines = [Line2D([], [], color=colour, lw=2) for colour in arrows.values()]
    moves.legend(lines, names, loc="upper center")
    moves.set(xlabel="Change in u", ylabel="Change in the best threshold", xlim=(-0.16, 0.18))
    moves.set_xticks([-0.1, 0, 0.1])
    moves.set_title("C  Corrections for several ratios Δv/Δu", loc="left")
    return figure


def plot_full_model(table: pd.DataFrame) -> Figure:
    """Figure 9: the two means and the best threshold over all populations of the full model."""
    figure, row = style.panels(1, 3, sharex=True, sharey=True, figsize=(10.5, 3.8))
    titles = {
        "u": "A  Mean of refusing females, u",
        "v": "B  Mean of accepting females, v",
        "best_threshold": "C  Best threshold",
    }
    for ax, (name, title) in zip(row, titles.items(), strict=True):
        shades = ax.tricontourf(table["beta"], table["gamma"], table[name], 8, cmap="Blues")
        figure.colorbar(shades, ax=ax, label="Attractiveness")
        ax.set(xlabel="Least rise while refusing, β", xlim=(0, 0.5), ylim=(0, 1))
        ax.set_title(title, loc="left")
    row[0].set_ylabel("Greatest rise while refusing, γ")
    return figure
