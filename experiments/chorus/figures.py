"""Figures 1 to 3 and 5 of Phelps, Rand & Ryan (2006), and our stand-ins for 6 and 7."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from scipy.stats import fisher_exact, norm

from analysis.preferences.plots import DESIGN_COLOURS
from analysis.style import BLUE, GREEN, ORANGE, VERMILION
from experiments.chorus import printed
from matechoice import chorus, style

SURFACE_COLOURS = LinearSegmentedColormap.from_list("shades", ["#FFFFFF", "#B9B3D6", "#4B3F8F"])
OUTCOME_TITLES = {
    "recognition": "A  Approaches a, heard alone",
    "traditional": "B  Chooses a, if she responds",
    "unforced": "C  Chooses a",
    "no_response": "D  Chooses neither",
}
FITTED = {
    "plain": ("the basic model", "o", style.INK),
    "shift": ("raised threshold (the authors')", "^", ORANGE),
    "shared": ("shared noise (ours)", "s", VERMILION),
}
DESIGN_LABELS = {
    "one-choice": "each alone",
    "referent": "against a referent",
    "two-choice": "directly",
}
PREFERENCE_A, PREFERENCE_B = "Preference for a (SD)", "Preference for b (SD)"
APART, TOGETHER = "Difference in one-choice tests (SD)", "Difference in two-choice test (SD)"


def plot_responses(heard: pd.DataFrame) -> Figure:
    """Figure 1: the densities of two responses, and the three regions of choice."""
    figure, (alone, both) = style.panels(1, 2, figsize=(9.6, 4.1), width_ratios=(1.3, 1))
    x = np.linspace(-3, 4.5, 301)
    for name, mean, colour in zip("ab", printed.EXAMPLE, (BLUE, ORANGE), strict=True):
        responses = heard[f"response_{name}"]
        label = f"call {name}: {(responses > 0).mean():.1%} respond\n(exactly {norm.cdf(mean):.1%})"
        alone.plot(x, norm.pdf(x, mean), color=colour, label=label)
        alone.fill_between(x, norm.pdf(x, mean), where=x >= 0, color=colour, alpha=0.15, lw=0)
        alone.hist(responses, x[::20], density=True, histtype="step", color=colour, lw=0.7)
    alone.axvline(0, color=style.INK, lw=1)
    alone.text(-0.08, 0.47, "threshold", ha="right", fontsize=9)
    alone.set(xlabel="Response (SD)", ylabel="Density", ylim=(0, 0.5))
    alone.legend(loc="upper right", handlelength=1)
    alone.set_title("A  Each call alone", loc="left")

    regions = [
        (1, "chooses a", BLUE, 4.4, -2.9),
        (2, "chooses b", ORANGE, -2.9, 3.8),
        (0, "neither", style.GREY, -2.9, -2.9),
    ]
    chances = chorus.choice_probabilities(printed.EXAMPLE)
    for (choice, words, colour, *place), exact in zip(regions, chances, strict=True):
        hers = heard.head(1500).query(f"choice == {choice}")
        both.plot(hers["response_a"], hers["response_b"], ".", ms=2.5, color=colour)
        label = f"{words}: {(heard['choice'] == choice).mean():.1%}\n(exactly {exact:.1%})"
        both.text(*place, label, fontsize=9, ha="right" if choice == 1 else "left", va="bottom",
                  bbox={"fc": "white", "ec": "none", "pad": 1})  # fmt: skip
    both.plot([-3, 0, 0, 0, 4.5], [0, 0, -3, 0, 4.5], color=style.INK, lw=1)
    both.set(xlabel="Response to a (SD)", ylabel="Response to b (SD)", aspect="equal")
    both.set(xlim=(-3, 4.5), ylim=(-3, 4.5))
    both.set_title("B  Both together", loc="left")
    return figure


def plot_surfaces(agents: pd.DataFrame, exact: pd.DataFrame) -> Figure:
    """Figure 2: the chance of each outcome, and agents along two slices."""
    figure, (maps, slices) = style.panels(2, 4, sharex=True, sharey="row", figsize=(10.8, 5.6))
    rivals = dict(zip(agents["b"].dropna().unique(), (GREEN, VERMILION), strict=True))
    for (outcome, title), above, below in zip(OUTCOME_TITLES.items(), maps, slices, strict=True):
        shown = _surface(above, exact.pivot_table(outcome, "b", "a"), np.linspace(0, 1, 11))
        above.set_title(title, loc="left")
        for b, colour in rivals.items():
            above.axhline(b, color=colour, ls="--", lw=1.3)
            line = exact[exact["b"] == b]
            dots = agents[(agents["outcome"] == outcome) & (agents["b"].fillna(b) == b)]
            ink = style.INK if outcome == "recognition" else colour  # b plays no part there
            below.plot(
                line["a"], line[outcome], color=ink, lw=1.2, label=f"{b:g}".replace("-", "−")
            )
            style.points(below, dots["a"], dots["simulated"], dots["se"], color=ink, ms=3.5)
        below.set_xlabel(PREFERENCE_A)
    maps[0].set_ylabel(PREFERENCE_B)
    slices[0].set_ylabel("Share of females")
    slices[-1].legend(title=PREFERENCE_B, loc="upper right")
    figure.colorbar(shown, ax=maps, label="Exact probability", pad=0.01)
    return figure


def plot_powers(found: pd.DataFrame, powers: pd.DataFrame) -> Figure:
    """Figure 3: two designs' power, their difference, and all three at a difference of one SD."""
    figure, ((alone, referent), (gap, line)) = style.panels(2, 2, figsize=(9.4, 7.6))
    figure.set_layout_engine("constrained", wspace=0.08, hspace=0.04)
    # The test is of whichever call is stronger, so each surface is symmetric.
    both = pd.concat([powers, powers.rename(columns={"a": "b", "b": "a"})])
    first, second = (
        both.pivot_table(d, "b", "a").interpolate() for d in ("one-choice", "referent")
    )
    levels = np.linspace(0, 1, 11)
    for ax, table, title, steps, colours, label in (
        (alone, first, "A  Each call alone", levels, SURFACE_COLOURS, "Power"),
        (referent, second, "B  Each against a referent", levels, SURFACE_COLOURS, "Power"),
        (
            gap,
            first - second,
            "C  Alone less referent",
            np.linspace(-0.9, 0.9, 10),
            "RdBu_r",
            "Difference",
        ),
    ):
        figure.colorbar(_surface(ax, table, steps, colours), ax=ax, label=label)
        ax.set(xlabel=PREFERENCE_A, ylabel=PREFERENCE_B)
        ax.set_title(title, loc="left")
    # The paper marks its zones with arrows, and gives the marginal one no boundary.
    edge = (powers["one-choice"] - powers["referent"]).set_axis(
        pd.MultiIndex.from_frame(powers[["a", "b"]])
    )
    for words, place, (a, b) in (
        ("marginal", -1.9, edge.idxmax()),
        ("effective", 2.2, edge.idxmin()),
    ):
        label = gap.text(place, place, f"{words}\nstimuli", ha="center", va="center", fontsize=9,
                         bbox={"fc": "white", "ec": "none", "alpha": 0.85, "pad": 1.5})  # fmt: skip
        for tip in np.clip([(a, b), (b, a)], -2.8, 2.8):
            arrow = {"arrowstyle": "->", "color": style.INK, "patchA": label.get_bbox_patch()}
            gap.annotate("", tip, (place, place), arrowprops=arrow)
    one_apart = powers[np.isclose(powers["a"] - powers["b"], 1)]
    for design, dots in found.groupby("design", sort=False):
        colour = DESIGN_COLOURS[design]
        line.plot(one_apart["b"], one_apart[design], color=colour, label=DESIGN_LABELS[design])
        style.points(line, dots["b"], dots["simulated"], dots["se"], color=colour)
    line.set(xlabel="Preference for the weaker call (SD)", ylabel="Power", ylim=(0, 1.2))
    line.set_yticks(levels[::2])
    line.legend(loc="upper right", ncols=3, columnspacing=0.7, handlelength=1, fontsize=8)
    line.set_title("D  Calls that differ by 1 SD", loc="left")
    return figure


def plot_counts(fitted: pd.DataFrame) -> Figure:
    """Figure 5: the printed counts as bars, with three models' expectations."""
    figure, grid = style.panels(3, 4, sharey=True, figsize=(10.2, 6.6))
    splits = ((k, printed.FEMALES - k) for k in range(printed.FEMALES))
    criterion = next(
        s[0] for s in splits if fisher_exact([s, printed.SILENCE], "greater").pvalue < 0.05
    )
    places = [f"  ({letter})" for letter in printed.PANELS] + ["", ""]
    for ax, place, (_, test) in zip(grid.flat, places, fitted.iterrows(), strict=True):
        a, b = test["stimulus_a"], test["stimulus_b"]
        cells = {"chose_a": a, "chose_b": b, "no_response": "no response"}
        cells = {cell: name for cell, name in cells.items() if name and pd.notna(test[cell])}
        x = np.arange(len(cells))
        colours = ["#DDDDDD" if cell == "no_response" else "#B5D3E8" for cell in cells]
        ax.bar(x, test[list(cells)], width=0.75, color=colours)
        for shift, (model, (label, marker, colour)) in enumerate(FITTED.items(), -1):
            expected = test[[f"{cell}_{model}" for cell in cells]]
            ax.plot(x + 0.22 * shift, expected, marker, color=colour, ms=4.5, label=label,
                    clip_on=False)  # fmt: skip
        ax.set_xticks(x, list(cells.values()))
        ax.set(xlim=(x.mean() - 1.5, x.mean() + 1.5), ylim=(0, 20), yticks=range(0, 21, 5))
        if not b:
            ax.hlines(
                criterion, -0.6, 0.5, style.INK, "--", lw=1, label="criterion for recognition"
            )
        ax.set_title((f"{a} against {b}" if b else f"{a} alone") + place, loc="left")
    for ax in grid[:, 0]:
        ax.set_ylabel("Females")
    marks, labels = grid[0, 0].get_legend_handles_labels()
    figure.legend(marks, labels, loc="outside upper center", ncols=4, frameon=False)
    return figure


def plot_tasks(pairs: pd.DataFrame, study: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Figure 6: two-choice against one-choice differences, printed and simulated."""
    figure, (real, simulated, slopes) = style.panels(1, 3, figsize=(10.8, 3.9))
    x, y = pairs["one_choice"], pairs["two_choice"]
    real.vlines(x, pairs["low"], pairs["high"], color=BLUE, lw=1)
    real.scatter(x, y, ec=BLUE, fc=np.where(pairs["n_assumed"], "white", BLUE), zorder=3)
    real.set(xlim=(0, 2.5), ylim=(0, 4.5))
    simulated.plot(study["one_choice"], study["two_choice"], "o", color=style.GREY, ms=4)
    for ax, title in (real, "A  The four printed pairs"), (simulated, "B  One simulated study"):
        ax.axline((0, 0), slope=1, color=style.INK, lw=1, label="equal in both")
        ax.axline(
            (0, 0), slope=printed.SLOPE, color=VERMILION, ls="--", lw=1, label="printed slope"
        )
        ax.set(xlabel=APART, ylabel=TOGETHER)
        ax.set_title(title, loc="left")
    simulated.legend(loc="upper left")
    plain = summary[summary["female"] == study["female"].iloc[0]]
    _ranges(slopes, plain, "estimator", "slope", printed.SLOPE)
    slopes.set(xlabel="Slope", ylabel="Penalty, or limit on estimates (SD)")
    slopes.set_title("C  Many simulated studies", loc="left")
    return figure


def plot_waiting(summary: pd.DataFrame, study: pd.DataFrame) -> Figure:
    """Figure 7: slope, non-response and latency of females who wait or share noise."""
    figure, (slopes, excess, latency) = style.panels(1, 3, figsize=(11, 5))
    penalised, limited = (summary[summary["estimator"] == name] for name in ("Jeffreys", "±3"))
    _ranges(slopes, penalised, "female", "slope", None, -0.13, label="Jeffreys penalty")
    _ranges(
        slopes, limited, "female", "slope", printed.SLOPE, 0.13, color=GREEN, label="within ±3 SD"
    )
    slopes.set_xlabel("Slope between the tasks")
    slopes.legend(loc="upper right", handletextpad=0.1, borderaxespad=0)
    slopes.set_title("A  Simulated slope", loc="left")
    _ranges(excess, penalised, "female", "excess_no_response", printed.EXCESS)
    excess.set(xlabel=f"Tests with an excess, of {printed.PAIRS}", yticklabels=[])
    excess.set_title("B  Simulated non-response", loc="left")
    timed = study.dropna(subset="latency")
    x, y = timed["one_choice"].abs(), timed["latency"]
    latency.plot(x, y, "o", color=style.GREY, ms=4)
    latency.plot(ends := [x.min(), x.max()], np.polyval(np.polyfit(x, y, 1), ends), color=style.INK)
    latency.text(0.97, 0.97, f"R² = {x.corr(y) ** 2:.2f}", transform=latency.transAxes, fontsize=9,
                 ha="right", va="top")  # fmt: skip
    latency.set(xlabel=APART, ylabel="Mean latency of choosers (looks)")
    latency.set_title("C  Simulated latency", loc="left")
    return figure


def _surface(ax: Axes, table: pd.DataFrame, levels: Any, colours: Any = SURFACE_COLOURS) -> Any:
    ax.spines[:].set_visible(True)
    return ax.contourf(table.columns, table.index, table.clip(upper=1), levels, cmap=colours)


def _ranges(
    ax: Axes, rows: pd.DataFrame, by: str, name: str, paper: float | None, shift: float = 0,
    color: str = BLUE, label: str = "",
) -> None:  # fmt: skip
    """Medians with their 95% ranges, one below another, and the paper's value as a line."""
    y = np.arange(len(rows))
    ax.hlines(y + shift, rows[f"{name}_low"], rows[f"{name}_high"], color=color, lw=1.2)
    ax.plot(rows[name], y + shift, "o", color=color, ms=5, label=label)
    ax.set_yticks(y, rows[by].str.replace(", ", ",\n"))
    ax.set_ylim(len(rows) - 0.5, -0.9)
    if paper is not None:
        ax.axvline(paper, color=VERMILION, ls="--", lw=1)
        ax.annotate("printed", (paper, -0.7), (-4, 0), textcoords="offset points", ha="right",
                    va="center", color=VERMILION, fontsize=9)  # fmt: skip
