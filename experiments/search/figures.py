"""Figures 2 to 6 of Castellano (2015), and three of our own. Each draws the tables it is given."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.search.design import (
    ABC,
    ABC_WALK,
    BEST,
    MIXED,
    NAMES,
    NO_CHOICE,
    OBC_READINGS,
    OBC_WALK,
    Model,
)
from experiments.search.tables import rows_of
from matechoice import search, style

COST = "Cost of time (quality per look)"


def plot_impressions(table: pd.DataFrame) -> Figure:
    """Figure 2: impressions against quality, and the evidence in one."""
    figure, (left, right) = style.panels(1, 2, figsize=(9.5, 3.6))
    for name, label, colour in [
        ("quality", "Quality of all males", style.INK),
        ("impression", "Impressions of all males", style.GREEN),
        ("one_male", "Impressions of a good male", style.ORANGE),
    ]:
        _series(left, table, "value", name, label, colour, every=4)
    _series(right, table, "value", "log_odds", "OBC: the true log-odds", style.colour("obc"), 4)
    line = {"color": style.colour("abc"), "label": "ABC: a straight line"}
    right.plot(table["value"], table["linear_theory"], "--", **line)
    left.set(xlabel="Quality or impression", ylabel="Density", ylim=(0, 1.3 * left.get_ylim()[1]))
    right.set(xlabel="Impression (quality)", ylabel="Log-odds that he is above average")
    titles = ["One look is noisy", "The evidence in one look"]
    return _add_titles(figure, titles, [left, right])


def plot_accumulation(paths: pd.DataFrame, times: pd.DataFrame) -> Figure:
    """Figure 3: evidence look by look, and when decisions fall."""
    figure, (left, right) = style.panels(1, 2, figsize=(9.5, 3.6))
    search.plot_evidence(paths, left, "obc")
    left.get_legend().remove()  # the bounds are named instead
    bound = paths["bound"].iloc[0]
    for level, word in (bound, " accept"), (-bound, " reject"):
        left.axhline(level, color=style.INK, lw=1)
        left.text(1, level, word, transform=left.get_yaxis_transform(), va="center", size=9)
    left.axhline(paths["evidence"].iloc[0], color=style.INK, lw=0.8, ls="--")
    search.plot_decision_times(times, right, "obc")
    return _add_titles(figure, ["Twelve encounters", "When decisions fall"])


def plot_discrimination(table: pd.DataFrame, world: Mapping[str, float]) -> Figure:
    """Figure 4: acceptance and decision time against male quality."""
    figure, grid = style.panels(2, 2, figsize=(9.5, 6.6), sharex="col")
    near = world["quality_sd"] * np.array([-1, 1])
    titles = []
    for (left, right), ((noise, bound), rows) in zip(
        grid, table.groupby(["noise_sd", "bound"]), strict=True
    ):
        for model in (model for model in NAMES if len(rows_of(rows, model))):
            _model(left, rows_of(rows, model), model, "quality", "acceptance", every=2)
            _model(right, rows_of(rows, model), model, "quality", "inspection", every=2)
        left.set(ylabel="Chance of acceptance", xlim=world["mean_quality"] + 0.4 * near)
        right.set(ylabel="Mean decision time (looks)", xlim=world["mean_quality"] + near)
        right.set_ylim(0, None)
        titles += [f"Noise SD {noise:g}, bound {bound:g}"] * 2
    for ax in grid[-1]:
        ax.set_xlabel("Male quality")
    return _add_titles(figure, titles, [grid[0, 0]])


def plot_payoffs(table: pd.DataFrame) -> Figure:
    """Figure 5: the payoff of each rule's best strategy, and OBC's lead."""
    figure, (left, right) = style.panels(1, 2, figsize=(10, 4))
    payoffs, leads = (table[table["panel"] == letter] for letter in "ab")
    for model in NO_CHOICE, ABC, MIXED:
        _model(left, rows_of(payoffs, model), model, "cost", "payoff")
    right.axhline(0, color=style.INK, lw=0.8)
    for model in OBC_READINGS:
        line = {"color": style.colour(model.rule), "ls": _dash(model), "label": NAMES[model]}
        right.plot("cost", "lead_theory", data=rows_of(leads, model), **line)
    left.set(xlabel=COST, ylabel="Payoff (quality)")
    right.set(xlabel=COST, ylabel="OBC's payoff less ABC's (quality)")
    return _add_titles(figure, ["The best strategy of each rule", "OBC's lead"], [left, right])


def plot_strategies(best: pd.DataFrame, world: Mapping[str, float]) -> Figure:
    """Figure 6: the best strategies against the cost of time, and their outcomes."""
    figure, (top, bottom) = style.panels(2, 3, figsize=(10.5, 6.4), sharex=True)
    for model in (model for model in NAMES if len(rows_of(best, model))):
        rows = rows_of(best, model)
        for ax, name in zip(top, ["threshold", "start", "bound"], strict=True):
            ax.plot(rows["cost"], rows[name], color=style.colour(model.rule), ls=_dash(model))
        for ax, name in zip(bottom, ["mate_quality", "males_met", "looks"], strict=True):
            _model(ax, rows, model, "cost", name)
    for ax, level in zip(top, [world["mean_quality"], 0], strict=False):
        ax.axhline(level, color=style.GREY, lw=0.8, ls=":")
    units = ["Quality", "Evidence", "Evidence", "Quality", "Males", "Looks"]
    for ax, unit in zip(figure.axes, units, strict=True):
        ax.set_ylabel(unit)
    top[2].set_ylim(0, None)
    bottom[1].set_xlabel(COST)
    titles = ["Threshold", "Start", "Bound", "Her mate", "Males met", "Time spent assessing"]
    return _add_titles(figure, titles, [bottom[1]])


def plot_shortfalls(table: pd.DataFrame) -> Figure:
    """Our Figure 7: both rules against the best possible policy."""
    figure, (left, middle, right) = style.panels(1, 3, figsize=(10.8, 3.6))
    gains, bounds = (table[table["panel"] == letters] for letters in ("a, b", "c"))
    for model in BEST, ABC_WALK, OBC_WALK:
        rows = gains[gains["rule"] == model.rule]
        _model(left, rows, model, "cost", "gain")
        if model != BEST:
            middle.plot("cost", "shortfall_theory", "--", data=rows, c=style.colour(model.rule))
    for model in BEST, ABC_WALK:
        looks, bound = bounds.loc[bounds["rule"] == model.rule, ["looks", "bound"]].to_numpy().T
        right.plot(looks, bound, looks, -bound, color=style.colour(model.rule), ls=_dash(model))
    left.set(xlabel=COST, ylabel="Payoff above no choice (quality)")
    middle.set(xlabel=COST, ylabel="Payoff below the best (quality)")
    right.set(xlabel="Looks at one male", ylabel="Evidence")
    cost = bounds["cost"].iloc[0]
    titles = ["The gain from choosing", "What each rule loses", f"Bounds at cost {cost:g}"]
    return _add_titles(figure, titles, [left])


def plot_races(responses: pd.DataFrame, races: pd.DataFrame) -> Figure:
    """Our Figure 8: a male's chance among rivals, and what the size of a group does for her."""
    figure, (left, middle, right) = style.panels(1, 3, figsize=(10.8, 3.6))
    shades = style.GREY, style.SKY, style.colour("abc")
    for (size, rows), shade in zip(responses.groupby("males_at_once"), cycle(shades), strict=False):
        label = "Alone" if size == 1 else f"One of {size}"
        _series(left, rows, "quality", "acceptance", label, shade)
    for model in ABC, MIXED, ABC_WALK, OBC_WALK:
        _model(middle, rows_of(races, model), model, "males_at_once", "mate_quality")
        _model(right, rows_of(races, model), model, "males_at_once", "time")
    left.set(xlabel="Male quality", ylabel="Chance that he is chosen")
    middle.set(xlabel="Males at once", ylabel="Quality of her mate")
    right.set(xlabel="Males at once", ylabel="Time to choose (looks)", ylim=(0, None))
    for ax in middle, right:
        ax.locator_params(axis="x", integer=True)
    return _add_titles(figure, ["Who wins", "Her mate", "Her time"], [left, right])


def plot_experience(rearing: pd.DataFrame, experience: pd.DataFrame) -> Figure:
    """Our Figure 9: the two results on crickets, and the choosiness that explains them."""
    figure, (left, middle, right) = style.panels(1, 3, figsize=(10.8, 3.6))
    shades = cycle([style.GREY, style.SKY, style.colour("abc"), style.INK])
    for (heard, rows), shade in zip(rearing.groupby("males_heard"), shades, strict=False):
        label = f"Heard {heard} males" if heard else "Heard none"
        _series(left, rows, "threshold", "time", label, shade)
        if heard:
            after = experience[experience["males_heard"] == heard]
            _series(middle, after, "heard_quality", "acceptance", label, shade)
            _series(right, after, "heard_quality", "mate_quality", label, shade)
    left.set(xlabel="Quality expected before hearing any", ylabel="Time to choose (looks)")
    left.set_ylim(0, None)
    middle.set(xlabel="Mean quality heard", ylabel="Chance of accepting the first male")
    right.set(xlabel="Mean quality heard", ylabel="Quality of her mate")
    titles = ["Calls against silence", "Poor calls against good", "Choosiness"]
    return _add_titles(figure, titles, [left])


def _dash(model: Model) -> str:
    return {ABC_WALK: "--", OBC_WALK: "--", NO_CHOICE: ":"}.get(model, "-")


def _model(ax: Axes, rows: pd.DataFrame, model: Model, x: str, y: str, **look: Any) -> None:
    """A model's series: walks are dashed and hollow, and ABC's squares show from behind OBC."""
    colour = style.colour(model.rule)
    look |= {"marker": "s", "ms": 5} if model.rule == "abc" else {"marker": "o", "ms": 3.5}
    look["mfc"] = "white" if _dash(model) == "--" else colour
    _series(ax, rows, x, y, NAMES[model], colour, dash=_dash(model), **look)


def _series(
    ax: Axes, table: pd.DataFrame, x: str, y: str, label: str, colour: str,
    every: int = 1, dash: str = "-", **look: Any,
) -> None:  # fmt: skip
    ax.plot(table[x], table[f"{y}_theory"], color=colour, ls=dash, lw=1.3)
    shown = table.iloc[::every].dropna(subset=y)
    style.points(ax, shown[x], shown[y], shown[f"{y}_se"], color=colour, **look)
    key: dict[str, Any] = {"marker": "o", "ms": 4} | look if len(shown) else {}
    ax.add_line(Line2D([], [], color=colour, ls=dash, lw=1.3, label=label, **key))


def _add_titles(figure: Figure, titles: list[str], legends: Iterable[Axes] = ()) -> Figure:
    for letter, ax, title in zip("abcdef", figure.axes, titles, strict=False):
        ax.set_title(f"({letter}) {title}", loc="left")
    for ax in legends:
        ax.legend()
    return figure
