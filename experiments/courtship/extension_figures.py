"""Figures of what Lange & Dukas (2009) describe or infer, and do not show."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from experiments.courtship import tables
from experiments.courtship.claims import is_robust
from experiments.courtship.design import CELL, NO_CHANGE, READINGS, best_matings
from experiments.courtship.figures import COLOURS, MEMORY, gain_axis, main_readings
from experiments.courtship.findings import PAPER_ERROR
from matechoice import style

GAIN = "Matings above the fixed strategy's (%)"
KNOWING = {
    ("bayes", "limit"): "Assumes the limit",
    ("bayes", "full"): "Knows β and γ",
    ("bayes_stages", "full"): "Infers β and γ",
}


def plot_robustness(change: pd.DataFrame) -> Figure:
    """The two halves of the test of robustness, with a row for each reading."""
    figure, (gain, loss) = style.panels(1, 2, sharey=True, figsize=(10.5, 3.4))
    robust, rows = is_robust(change).to_numpy(), np.arange(len(change))
    colours = np.where(robust, style.BLUE, style.VERMILION)
    for ax, name in (gain, "gain"), (loss, "loss"):
        ax.barh(rows, change[name], 0.6, xerr=1.96 * change[f"{name}_se"], color=colours)
        ax.axvline(0, color=style.INK, lw=0.8)
        ax.axvline(PAPER_ERROR, color=style.INK, ls="--", lw=1)
    names = change["reading"].map(READINGS).str.capitalize()
    gain.set_yticks(rows, names + np.where(robust, ": robust", ": not robust"))
    gain.invert_yaxis()
    gain.set_xlabel(GAIN)
    loss.set_xlabel("Matings lost to the changes (%)")
    gain.set_title("A  Does learning pay? (pass: right of the dashes)", loc="left")
    loss.set_title("B  Is the loss small? (pass: left of the dashes)", loc="left")
    return figure


def plot_change(cells: pd.DataFrame) -> Figure:
    """Matings against the rate of change: a row for each main reading, a column for each shift."""
    readings, shifts = main_readings(cells), sorted(set(cells["environment_shift"]))
    rates = sorted(set(cells["environment_rate"]))
    figure, grid = style.panels(
        len(readings), len(shifts), sharex=True, sharey="col", figsize=(10.5, 6.4)
    )
    for row, (name, runs) in zip(grid.reshape(-1, len(shifts)), readings.items(), strict=True):
        best = tables.best_of(runs, ["environment_shift", "environment_rate", "memory"])
        best = best.assign(place=best["environment_rate"].map(rates.index)).sort_values("place")
        for ax, (shift, own) in zip(row, best.groupby("environment_shift"), strict=True):
            exact = own.drop_duplicates("place")
            ax.axhline(best_matings(), color=style.INK, ls=":", label="Always knows the state")
            ax.plot("place", "best_fixed_matings", "--", data=exact, color=style.INK, lw=1,
                    label="Best fixed threshold")  # fmt: skip
            ax.plot("place", "fixed_matings", data=exact, color=style.colour("fixed"),
                    label="Fixed strategy")  # fmt: skip
            for (memory, line), colour in zip(own.groupby("memory"), style.PALETTE, strict=False):
                style.points(ax, line["place"], line["expected_matings"],
                             line["expected_matings_se"], color=colour, ls="-", lw=1,
                             label=f"{MEMORY} = {memory:g}")  # fmt: skip
            ax.set_title(f"{name}; attractiveness falls by {shift:.0%}")
            ax.set_xticks(
                range(len(rates)), ["none" if r == NO_CHANGE else f"{r:g}" for r in rates]
            )
        row[0].set_ylabel("Matings in a life")
    figure.supxlabel("Changes of the environment a minute", fontsize=10)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False, fontsize=9)
    return figure


def plot_transfer(elsewhere: pd.DataFrame, usual: pd.DataFrame) -> Figure:
    """Gains among females of the full model, against those among the paper's."""
    both = elsewhere.merge(usual, on=["reading", *CELL], suffixes=("", "_limit"))
    populations = both.groupby(["beta", "gamma"])
    figure, row = style.panels(1, len(populations), sharex=True, sharey=True, figsize=(10.5, 4.1))
    band = np.union1d(np.linspace(-12, 12, 97), [-99, -60, -30, -20])
    for ax, (stages, cells) in zip(row, populations, strict=True):
        ax.fill_between(band, band - 1, band + 1, color=style.GREY, alpha=0.25, lw=0)
        for (name, own), marker in zip(main_readings(cells).items(), "xo", strict=False):
            for learner, colour in COLOURS.items():
                runs, label = own[own["strategy"] == learner], f"{learner}, {name}".capitalize()
                ax.plot(runs["gain_limit"], runs["gain"], marker, color=colour, ms=4, label=label)
        ax.set_title("β = {:g}, γ = {:g}".format(*stages))
    gain_axis(row[0], "x")
    gain_axis(row[0], "y")
    ends = 1.3 * min(both["gain"].min(), both["gain_limit"].min(), -4), 1.3 * both["gain"].max()
    row[0].set(ylabel="Gain among these females (%)", ylim=ends, xlim=(ends[0], 4))
    figure.supxlabel("Gain among the paper's females (%)", fontsize=10)
    handles, labels = row[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False, fontsize=9)
    return figure


def plot_learners(knowing: pd.DataFrame, operator: pd.DataFrame, memories: pd.DataFrame) -> Figure:
    """Males who know the full model, Bush and Mosteller's operator, and memory above 1."""
    figure, (model, steps, memory) = style.panels(1, 3, figsize=(11.5, 3.9))
    kinds = knowing.groupby(["strategy", "population_model"], sort=False)
    for (kind, own), colour in zip(kinds, style.PALETTE, strict=False):
        share = 100 / own["best_fixed_matings"]
        style.points(model, range(len(own)), share * own["expected_matings"],
                     share * own["expected_matings_se"], color=colour, ls="-", lw=1,
                     label=KNOWING[kind])  # fmt: skip
    stages = knowing[["beta", "gamma"]].drop_duplicates().to_numpy()
    model.set_xticks(range(len(stages)), [f"{beta:g}, {gamma:g}" for beta, gamma in stages])
    model.axhline(100, color=style.INK, ls="--", lw=1)
    model.set(xlabel="The females' β and γ", ylabel="Matings (% of the best fixed threshold's)")
    model.set_title("A  Knowing the full model", loc="left")
    model.legend()

    for (reward, own), colour in zip(operator.groupby("reward_step"), style.PALETTE, strict=False):
        style.points(steps, own["refusal_step"], own["gain"], own["gain_se"], color=colour, ls="-",
                     lw=1, label=f"{reward:g}")  # fmt: skip
    steps.set(xscale="log", xlabel="Step after a refusal", ylabel=GAIN)
    steps.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    steps.set_xticks(operator["refusal_step"].unique())
    steps.set_title("B  Bush and Mosteller's operator", loc="left")
    steps.legend(title="Step after a mating")

    for (name, own), colour in zip(main_readings(memories).items(), style.PALETTE, strict=False):
        style.points(memory, own["memory"], own["gain"], own["gain_se"], color=colour, ls="-", lw=1,
                     label=name)  # fmt: skip
    memory.set(xlabel=MEMORY, ylabel=GAIN)
    memory.set_title("C  Memory above 1", loc="left")
    memory.legend()
    for ax in steps, memory:
        ax.axhline(0, color=style.colour("fixed"), lw=1.5)
    return figure
