"""Our figures of what Phelps, Rand & Ryan (2006) describe in words and do not draw."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from analysis.style import BLUE, GREEN, ORANGE, PURPLE, VERMILION
from experiments.chorus.wording import RULE_NAMES
from matechoice import chorus, style

LOOKS_DRAWN = {1: "#C6DBEF", 5: "#6BAED6", 10: "#08519C"}


def plot_rivals(tests: pd.DataFrame) -> Figure:
    """Each rule's fit to the twelve printed tests."""
    figure, axes = style.panels(1, 4, sharex=True, sharey=True, figsize=(11, 5.3))
    for ax, letter, (rule, rows) in zip(
        axes, "ABCD", tests.groupby("rule", sort=False), strict=True
    ):
        y, took = np.arange(len(rows)), rows["chose_a"]
        females = rows[["chose_a", "chose_b", "no_response"]].sum(axis=1).astype(int)
        low, high = np.transpose(
            [binomtest(k, n).proportion_ci() for k, n in zip(took, females, strict=True)]
        )
        ax.barh(y, high - low, 0.55, low, color="#DDDDDD", label="real females, 95% interval")
        ax.plot(took / females, y, "|", color=style.INK, ms=12, clip_on=False)
        ax.plot(rows["theory"], y, "o", mfc="none", color=BLUE, ms=8, label="the rule, exact")
        ax.errorbar(rows["simulated"], y, xerr=1.96 * rows["se"], fmt="o", ms=2.5, lw=1,
                    color=VERMILION, label="simulated females")  # fmt: skip
        fit = rows.iloc[0]
        form = "the authors' account" if fit["form"] == "shift" else "with every allowance"
        misfit = f"deviance {fit['deviance']:.1f} on {fit['df']} df"
        ax.set_title(f"{letter}  {RULE_NAMES[rule].capitalize()}\n{form}\n{misfit}", loc="left")
        ax.set(xlabel="Share who took the first call", xlim=(-0.04, 1.04))
    pairs = zip(rows["stimulus_a"], rows["stimulus_b"], strict=True)
    axes[0].set_yticks(y, [f"{a} against {b}" if b else f"{a} alone" for a, b in pairs])
    axes[0].invert_yaxis()
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return figure


def plot_deferral(policy: pd.DataFrame, latency: pd.DataFrame, looks: pd.DataFrame) -> Figure:
    """Where a Bayesian listens again, and how long she takes."""
    figure, (beliefs, means, spread) = style.panels(1, 3, figsize=(11, 3.9))
    reach = 1.5
    rival = np.linspace(-reach, reach, 601)
    for look, colour in LOOKS_DRAWN.items():
        band = policy[policy["look"] == look]
        tie = band["runner_up"].clip(0)
        low, high = (
            rival.clip(0) + np.interp(rival, band["runner_up"], band[edge] - tie)
            for edge in ("low", "high")
        )
        beliefs.fill_between(rival, low, high, color=colour, lw=0.4, label=f"look {look}")
        beliefs.fill_betweenx(rival, low, high, color=colour, lw=0)
    for words, x, y in ("takes a", 1.4, -1.3), ("takes b", -0.8, 1.3), ("leaves", -0.8, -1.3):
        beliefs.text(x, y, words, ha="right", va="center", fontsize=9)
    beliefs.set(xlabel="Expected preference for a (SD)", ylabel="Expected preference for b (SD)")
    beliefs.set(xlim=(-reach, reach), ylim=(-reach, reach))
    beliefs.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=3, handlelength=1, columnspacing=1
    )
    beliefs.set_title("A  Where she listens again", loc="left")
    costs = latency.groupby("look_cost")
    for (cost, rows), colour in zip(costs, (PURPLE, BLUE, GREEN, ORANGE), strict=False):
        means.plot(rows["difference"], rows["choice_latency"], color=colour, label=f"{cost:g}")
        style.points(means, rows["difference"], rows["simulated"], rows["se"], color=colour)
    means.set(
        xlabel="Difference in preference (SD)",
        ylabel="Mean latency of choosers (looks)",
        ylim=(0, None),
    )
    means.legend(title="Cost of a look (SD)")
    means.set_title("B  Hard choices take longer", loc="left")
    chorus.plot_latency(looks, spread)
    spread.set_title("C  Latencies", loc="left")
    return figure


def plot_individuals(differing: pd.DataFrame) -> Figure:
    """What lasting differences do to a single trial, and to repeated ones."""
    figure, (single, repeated) = style.panels(1, 2, sharex=True)
    for (trait, rows), colour in zip(differing.groupby("differ_in"), (BLUE, ORANGE), strict=True):
        for ax, prefix in (single, "nobody_"), (repeated, ""):
            ax.plot(rows["sd"], rows[f"{prefix}theory"], color=colour, label=f"in {trait}")
            style.points(
                ax, rows["sd"], rows[f"{prefix}simulated"], rows[f"{prefix}se"], color=colour
            )
            ax.set_xlabel("SD between females (SD of the noise)")
    single.set(ylabel="Share with no response", ylim=(0, None))
    single.set_title("A  One trial", loc="left")
    single.legend(title="Females differ")
    repeated.set_ylabel("Repeatability of choice")
    repeated.set_title("B  Repeated trials", loc="left")
    return figure
