"""Figures 3 and 4 of Lange & Dukas (2009): the best threshold and its approximations."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from matechoice import Panel, courtship, style

ORDERS = ("fixed", "linear", "quadratic", "cubic")
SHADES = ("#5B9BD0", "#7FB4DC", "#A0C8E6", "#BCD9EE", "#D5E7F5", "#EAF3FA", "#FFFFFF")
TRUE_MEANS = (1 / 3, 1 / 2)
U_LABEL, V_LABEL = "Believed mean of refusing females, u", "Believed mean of accepting females, v"


def surfaces() -> pd.DataFrame:
    """The best threshold for each belief, its four approximations, and what the belief costs."""
    world = courtship.CourtshipWorld()
    u, v = (axis.ravel() for axis in np.mgrid[0.1:0.6:51j, 0.2:0.8:61j])
    table = pd.DataFrame({"u": u, "v": v})
    table["bayes"] = [courtship.bayes_threshold(*pair, world.waste) for pair in table.to_numpy()]
    expansion = courtship.Expansion(TRUE_MEANS, courtship.taylor_coefficients(world.waste))
    for order, name in enumerate(ORDERS):
        table[name] = expansion(u, v, order)
    table["relative_cost"] = courtship.limit_pool().relative_cost(table["bayes"], world.cost_ratio)
    return table


def costs() -> pd.DataFrame:
    """Figure 4's curves: over the threshold for three prevalences, and over a change of belief."""
    world = courtship.CourtshipWorld()
    best = courtship.bayes_threshold(*TRUE_MEANS, world.waste)
    z, du = np.linspace(0, 0.95, 96), np.linspace(-0.15, 0.15, 31)
    parts = []
    for prevalence in (0.001, 0.01, 0.1):
        pool = courtship.limit_pool(prevalence)
        curves = {
            "prevalence": prevalence,
            "threshold": z,
            "acceptance_over_prevalence": pool.acceptance(z) / prevalence,
            "relative_cost": pool.relative_cost(z, world.cost_ratio),
            "best_threshold": courtship.optimal_threshold(world.replace(prevalence=prevalence)),
        }
        parts.append(pd.DataFrame(curves))
    for ratio in (0, ridge_slope(), 1, 1.5, 2):
        moved = [courtship.bayes_threshold(1 / 3 + d, 1 / 2 + ratio * d, world.waste) for d in du]
        parts.append(pd.DataFrame({"ratio": ratio, "du": du, "correction": np.array(moved) - best}))
    return pd.concat(parts, ignore_index=True)


def ridge_slope() -> float:
    """Δv/Δu, the direction in which beliefs can move and leave the best threshold unchanged."""
    b = courtship.taylor_coefficients(courtship.CourtshipWorld().waste)
    return float(-b[1, 0] / b[0, 1])


def plot_surfaces(table: pd.DataFrame) -> Figure:
    """Contours of each approximation over those of the exact threshold."""
    figure, axes = style.panels(1, 4, sharex=True, sharey=True, figsize=(10.5, 3.5))
    levels = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
    wide = table.pivot(index="v", columns="u")
    u, v = wide["bayes"].columns, wide.index
    for ax, name in zip(axes, ORDERS, strict=True):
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
    """What a threshold achieves and costs, and how beliefs move it."""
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
                            colors=SHADES, extend="max")  # fmt: skip
    figure.colorbar(shades, ax=ridge, label="Extra cost of a mating (%)", format="%g")
    arrows = {ridge_slope(): style.INK, 1.5: style.PALETTE[1]}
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


def threshold_panels() -> list[Panel]:
    """Figures 3 and 4."""
    beliefs, curves = surfaces(), costs()
    return [
        Panel(
            "figure-3",
            "Figure 3. The best threshold and its approximations",
            "A male's beliefs are two numbers: the mean attractiveness of females who refuse (u) "
            "and of those who accept (v). Solid contours give the threshold that would be best if "
            "he were right, which is what the Bayes strategy uses. Dashed contours are the "
            "polynomials that the simpler strategies use, expanded about the truth (dot). Shading "
            "marks where each is within 0.01 of the exact threshold.",
            plot_surfaces(beliefs),
            beliefs,
        ),
        Panel(
            "figure-4",
            "Figure 4. What a threshold costs",
            "A higher threshold makes acceptance likelier (A1) but means more searching. The time "
            "spent on each mating, the mating itself aside, is least at the dots (A2), and the "
            "minimum is shallow: that is why learning can gain only a few per cent.\n\n"
            "Many wrong beliefs give the right threshold; they form the dark ridge in B, whose "
            f"slope is {ridge_slope():.2f} (black arrow). Innate knowledge ties v to 1.5 u (orange "
            "arrow), so it moves beliefs across the ridge and changes the threshold (C).",
            plot_costs(curves, beliefs),
            pd.concat([curves, beliefs[["u", "v", "relative_cost"]]], ignore_index=True),
        ),
    ]
