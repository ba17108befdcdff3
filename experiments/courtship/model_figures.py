"""Figures 2 to 4 of Lange & Dukas (2009): the females, and the best threshold among them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.courtship.design import APPROXIMATIONS, TRUE_MEANS
from experiments.courtship.tables import CYCLE_PANELS, Cycle, ridge_slope
from matechoice import courtship, style

CONTOUR_COLOURS = ("#5B9BD0", "#7FB4DC", "#A0C8E6", "#BCD9EE", "#D5E7F5", "#EAF3FA", "#FFFFFF")
U_LABEL, V_LABEL = "Believed mean of refusing females, u", "Believed mean of accepting females, v"


def plot_cycles(cycles: Iterable[Cycle]) -> Figure:
    """Figure 2: for each population, its stages, one female's week and its cross-section."""
    figure, grid = style.panels(3, 2, sharey="row", figsize=(9.5, 8.2))
    colours = {"jump": style.BLUE, **courtship.STAGE_COLOURS}
    for column, letters, cycle in zip(grid.T, CYCLE_PANELS, cycles, strict=True):
        lengths, path, section = column
        for stage, colour in colours.items():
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
        for stage, days in cycle.her.groupby("stage"):
            path.plot(days["day"], days["attractiveness"], ".", color=colours[stage])
        path.set(xlabel="Day", xlim=(0, 7), ylim=(0, 1))
        courtship.plot_attractiveness(cycle.densities, cycle.pool, section)
        section.set(ylim=(0, 3.3), ylabel="")
        titles = (cycle.name, "One female", "The population")
        for ax, letter, title in zip(column, letters, titles, strict=True):
            ax.set_title(f"{letter}  {title}", loc="left")
    for ax, label in zip(grid[:, 0], ("Density", "Attractiveness", "Density"), strict=True):
        ax.set_ylabel(label)
    return figure


def plot_surfaces(table: pd.DataFrame) -> Figure:
    """Figure 3: contours of each approximation over those of the exact threshold."""
    figure, axes = style.panels(1, 4, sharex=True, sharey=True, figsize=(10.5, 3.5))
    levels = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
    wide = table.pivot(index="v", columns="u")
    u, v = wide["bayes"].columns, wide.index
    for ax, name in zip(axes, APPROXIMATIONS, strict=True):
        colour = style.colour(name)
        error = (wide[name] - wide["bayes"]).abs()
        ax.contourf(u, v, error, [0, 0.01], colors=[colour], alpha=0.18)
        exact = ax.contour(u, v, wide["bayes"], levels, colors=style.INK, linewidths=0.7)
        if name == "fixed":
            ax.clabel(exact, fontsize=8)
        else:
            ax.contour(u, v, wide[name], levels, colors=colour, linewidths=1.3, linestyles="--")
        ax.plot(*TRUE_MEANS, "o", color=style.INK, markersize=4)
        ax.set_title("Constant" if name == "fixed" else name.capitalize())
    axes[0].set_ylabel(V_LABEL)
    figure.supxlabel(U_LABEL, fontsize=10)
    return figure


def plot_costs(table: pd.DataFrame, beliefs: pd.DataFrame) -> Figure:
    """Figure 4: what a threshold achieves and costs, and how beliefs move it."""
    figure, ((odds, cost), (ridge, moves)) = style.panels(2, 2, figsize=(9.5, 7))
    for (prevalence, curve), colour in zip(
        table.groupby("prevalence"), style.PALETTE, strict=False
    ):
        odds.plot("threshold", "acceptance_over_prevalence", data=curve, color=colour,
                  label=f"{prevalence:g}")  # fmt: skip
        cost.semilogy(curve["threshold"], curve["relative_cost"], color=colour)
        best = curve["best_threshold"].iloc[0]
        least = np.interp(best, curve["threshold"], curve["relative_cost"])
        cost.plot(best, least, "o", color=colour, markersize=5)
        cost.annotate(f"{best:.3f}", (best, least), (0, 6), textcoords="offset points", ha="center")
    odds.legend(title="Prevalence λ")
    odds.set(xlabel="Threshold", ylabel="Chance of acceptance ÷ prevalence")
    odds.set_title("A1  Choosier males are refused less", loc="left")
    cost.set(xlabel="Threshold", ylabel="Cost of a mating (searches)")
    cost.set_title("A2  The cheapest threshold", loc="left")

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
    moves.set_title("C  Corrections for several ratios Δv/Δu", loc="left")
    return figure
