"""Figures of a tournament, each from one of its tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from abm.errors import InputError
from analysis import style

AXIS_LABELS = {
    "cost": "Cost of time (quality per look)",
    "noise_sd": "Noise in one look (SD, quality)",
}
SHARE_LABEL = "Share of the optimal gain"
LOWEST_SHARE = -0.6  # a worse share would squeeze the others together, so is drawn at the edge
_CLEAR = {"facecolor": "white", "linewidth": 0, "pad": 1}
_MARKERS = "osDPX^h*p"


def plot_ranking(ranking: pd.DataFrame, optimum: float, ax: Axes | None = None) -> Figure:
    """Shares with their intervals, best at the top; payoffs, where there is no gain to share."""
    if ax is None:
        ax = style.panels(figsize=(6.4, 1.3 + 0.36 * len(ranking)))[1][0]
    figure, ax = style.axes(ax)
    of = "share" if ranking["share"].notna().all() else "payoff"
    lowest, words = (LOWEST_SHARE, "{:z.1%}") if of == "share" else (-np.inf, "{:.5g}")
    for place, row in enumerate(ranking.to_dict("records")):
        value, high = max(row[of], lowest), max(row[f"{of}_high"], lowest)
        colour, marker = style.colour(row["rule"]), "o" if value > lowest else "<"
        ax.errorbar(value, place, xerr=high - value, fmt=marker, color=colour, ms=5, zorder=3)
        label = words.format(row[of])
        ax.annotate(
            label, (high, place), (7, -3), textcoords="offset points", size=8.5, bbox=_CLEAR
        )
    exact = ranking[f"{of}_theory"].where(lambda value: value > lowest)
    ax.plot(exact, range(len(exact)), "|", color=style.INK, markersize=14, label="theory")
    names = zip(ranking["rank"], ranking["tied_with"], ranking["rule"], strict=True)
    labels = [f"{style.text(rule)}  {rank}{'=' * bool(tied)}" for rank, tied, rule in names]
    ax.set_yticks(range(len(ranking)), labels)
    ax.set_ylim(len(ranking) - 0.4, -0.6)
    for line in (0, 1) if of == "share" else (optimum,):
        ax.axvline(line, color=style.GREY, linewidth=0.8, linestyle=":")
    left, right = ax.get_xlim()
    ax.set_xlim(left, right + 0.12 * (right - left))
    if of == "share":
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set_xlabel(f"{SHARE_LABEL} over no choice, with 95% interval")
    else:
        ax.set_title("No choice is best here")
        ax.set_xlabel("Payoff (quality), with 95% interval")
    if exact.notna().any():
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, handletextpad=0)
    return figure


def plot_ranks(worlds: pd.DataFrame, home: Mapping[str, Any]) -> Figure:
    """Ranks above and shares below, along each parameter that was varied."""
    rules = list(dict.fromkeys(worlds["rule"]))
    slices = list(_slices(worlds, home))
    size = (2 + 3.7 * len(slices), 6)
    figure, grid = style.panels(2, len(slices), sharey="row", squeeze=False, figsize=size)
    for (name, table), (above, below) in zip(slices, grid.T, strict=True):
        for number, rule in enumerate(rules):
            rows, look = table[table["rule"] == rule], _look(rule, rules)
            apart = 0.5 * ((number + 0.5) / len(rules) - 0.5)  # so that tied rules all show
            above.plot(rows["place"], rows["rank"] + apart, label=style.text(rule), **look)
            half = (rows["share_high"] - rows["share"]).where(rows["share"] > LOWEST_SHARE, 0)
            share = rows["share"].clip(lower=LOWEST_SHARE)
            below.errorbar(rows["place"], share, half, **look, markevery=list(share > LOWEST_SHARE))
            off = rows["place"][share == LOWEST_SHARE]
            below.plot(off, [LOWEST_SHARE] * len(off), "v", color=look["color"], markersize=5)
        for ax in above, below:
            _label(ax, name, table, home)
            for place in set(table["place"][table["no_choice"]]):
                ax.axvspan(place - 0.4, place + 0.4, color="#EEEEEE", zorder=0)
        for place in set(table["place"][table["no_choice"]]):
            upright: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "center", "size": 9}
            at = below.get_xaxis_transform()
            below.text(place, 0.5, "no choice is best", transform=at, **upright)
    grid[0, 0].set(ylabel="Rank (ties share one)", ylim=(len(rules) + 0.5, 0.5))
    grid[0, 0].yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    bottom, top = (0, 1) if worlds["no_choice"].all() else grid[1, 0].get_ylim()
    grid[1, 0].set_ylim(max(bottom, LOWEST_SHARE - 0.1), min(top, 1.25))
    is_clipped = (worlds["share"] < LOWEST_SHARE).any()
    grid[1, 0].set_ylabel(SHARE_LABEL + ("\n(▼ lower still)" if is_clipped else ""))
    grid[1, 0].yaxis.set_major_formatter(PercentFormatter(1))
    figure.suptitle("Each rule tuned anew for each world", fontsize=10.5)
    _legend(figure, grid[0, 0])
    return figure


def plot_losses(losses: pd.DataFrame, home: Mapping[str, Any], rules: Sequence[str]) -> Figure:
    """The payoff lost by keeping the parameters that were best at home."""
    tuned = [rule for rule in rules if rule in set(losses["rule"])]
    nothing = {"cost": home["cost"], "noise_sd": home["noise_sd"], "loss": 0.0, "loss_high": 0.0}
    at_home = pd.DataFrame([nothing | {"rule": rule} for rule in tuned])
    slices = list(_slices(pd.concat([losses, at_home], ignore_index=True), home))
    figure, grid = style.panels(1, len(slices), figsize=(2 + 3.7 * len(slices), 3.5))
    for (name, table), ax in zip(slices, grid, strict=True):
        for rule in tuned:
            rows = table[table["rule"] == rule]
            half, label = rows["loss_high"] - rows["loss"], style.text(rule)
            ax.errorbar(rows["place"], rows["loss"], half, label=label, **_look(rule, rules))
        _label(ax, name, table, home)
        ax.set_ylabel("Payoff lost (quality)")
    figure.suptitle("Tuned for the world in bold, and living in another", fontsize=10.5)
    _legend(figure, grid[0])
    return figure


def _slices(table: pd.DataFrame, home: Mapping[str, Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The worlds along each varied parameter, with the `place` of each on its axis."""
    if len(table[list(AXIS_LABELS)].drop_duplicates()) < 2:
        raise InputError(
            "there is nothing to draw without other worlds and a rule to tune for them"
        )
    for name, other in zip(AXIS_LABELS, reversed(AXIS_LABELS), strict=True):
        rows = table[table[other] == home[other]].sort_values(name, kind="stable")
        if rows[name].nunique() > 1:
            yield name, rows.assign(place=rows[name].rank(method="dense"))


def _label(ax: Axes, name: str, table: pd.DataFrame, home: Mapping[str, Any]) -> None:
    values = sorted(set(table[name]))
    slant = 60 if len(values) > 7 else 0
    ax.set_xticks(range(1, len(values) + 1), [f"{value:.4g}" for value in values], rotation=slant)
    ax.get_xticklabels()[values.index(home[name])].set_fontweight("bold")
    ax.set(xlabel=AXIS_LABELS[name], xlim=(0.55, len(values) + 0.45))


def _look(rule: str, rules: Sequence[str]) -> dict[str, Any]:
    marker = _MARKERS[sorted(rules).index(rule) % len(_MARKERS)]
    look = {"color": style.colour(rule), "marker": marker, "markersize": 4.5, "linewidth": 1.1}
    is_built_in = look["color"] in (*style.PALETTE, style.INK, style.GREY)
    return look if is_built_in else look | {"linestyle": "--", "markerfacecolor": "white"}


def _legend(figure: Figure, ax: Axes) -> None:
    handles, labels = ax.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside right center", frameon=False, fontsize=9)
