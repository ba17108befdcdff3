"""The figures of the Castellano study, each drawn from its table."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.search.models import (
    ABC,
    ABC_WALK,
    BEST,
    MAIN,
    MIXED,
    NAMES,
    NO_CHOICE,
    OBC,
    OBC_WALK,
    PLUGIN,
    Model,
    difference,
    rival,
    rows_of,
)
from experiments.search.words import CAPTIONS
from matechoice import Panel, search, style

COST = "Cost of time (quality per look)"


def impressions(table: pd.DataFrame) -> Panel:
    figure, (left, right) = style.panels(1, 2, figsize=(9.5, 3.6))
    for name, label, colour in [
        ("quality", "Quality of all males", style.INK),
        ("impression", "Impressions of all males", style.PALETTE[2]),
        ("one_male", "Impressions of a good male", style.PALETTE[3]),
    ]:
        _series(left, table, "value", name, label, colour, every=4)
    _series(right, table, "value", "log_odds", "OBC: the true log-odds", style.colour("obc"), 4)
    line = {"color": style.colour("abc"), "label": "ABC: a straight line"}
    right.plot(table["value"], table["linear_theory"], "--", **line)
    left.set(xlabel="Quality or impression", ylabel="Density", ylim=(0, 1.3 * left.get_ylim()[1]))
    right.set(xlabel="Impression (quality)", ylabel="Evidence that he is above average")
    titles = ["One look is noisy", "The evidence in one look"]
    return _panel("figure-2", figure, table, titles, [left, right])


def accumulation(paths: pd.DataFrame, times: pd.DataFrame) -> Panel:
    figure, (left, right) = style.panels(1, 2, figsize=(9.5, 3.6))
    search.plot_evidence(paths, left, "obc")
    left.get_legend().remove()  # the bounds are named instead
    bound = paths["bound"].iloc[0]
    for level, word in (bound, " accept"), (-bound, " reject"):
        left.axhline(level, color=style.INK, lw=1)
        left.text(1, level, word, transform=left.get_yaxis_transform(), va="center", size=9)
    left.axhline(paths["evidence"].iloc[0], color=style.INK, lw=0.8, ls="--")
    search.plot_decision_times(times, right, "obc")
    paths = paths.drop(columns=["accepted", "assessing"])  # the evidence says as much
    table = pd.concat([paths.assign(panel="a"), times.assign(panel="b")], ignore_index=True)
    return _panel("figure-3", figure, table, ["Twelve encounters", "When decisions fall"])


def discrimination(table: pd.DataFrame, world: Mapping[str, float]) -> Panel:
    figure, grid = style.panels(2, 2, figsize=(9.5, 6.6), sharex="col")
    near = world["quality_sd"] * np.array([-1, 1])
    titles = []
    for (left, right), ((noise, bound), rows) in zip(
        grid, table.groupby(["noise_sd", "bound"]), strict=True
    ):
        for model in MAIN:
            _model(left, rows_of(rows, model), model, "quality", "acceptance", every=2)
            _model(right, rows_of(rows, model), model, "quality", "inspection", every=2)
        left.set(ylabel="Chance of acceptance", xlim=world["mean_quality"] + 0.4 * near)
        right.set(ylabel="Mean decision time (looks)", xlim=world["mean_quality"] + near)
        right.set_ylim(0, None)
        titles += [f"Noise SD {noise:g}, bound {bound:g}"] * 2
    for ax in grid[-1]:
        ax.set_xlabel("Male quality")
    return _panel("figure-4", figure, table, titles, [grid[0, 0]])


def payoffs(best: pd.DataFrame) -> Panel:
    figure, (left, right) = style.panels(1, 2, figsize=(10, 4))
    for model in NO_CHOICE, ABC, OBC:
        _model(left, rows_of(best, model), model, "cost", "payoff")
    tables = [best[["rule", "process", "cost", "chooses", "payoff", "payoff_se", "payoff_theory"]]]
    right.axhline(0, color=style.INK, lw=0.8)
    for place, model in enumerate([MIXED, PLUGIN, OBC, OBC_WALK]):
        lead = difference(best, model, rival(model))
        lead = lead.rename(columns=lambda name: name.replace("payoff", "lead"))
        clear = lead.assign(lead=lead["lead"].where(lead["lead_se"] < 0.01))
        _model(right, clear, model, "cost", "lead", nudge=0.0016 * (place - 1.5))
        tables.append(lead.assign(**model._asdict(), panel="b"))
    left.set(xlabel=COST, ylabel="Payoff (quality)")
    right.set(xlabel=COST, ylabel="OBC's payoff less ABC's (quality)")
    table = pd.concat(tables, ignore_index=True).fillna({"panel": "a"})
    titles = ["The best strategy of each rule", "OBC's lead"]
    return _panel("figure-5", figure, table, titles, [left, right])


def strategies(best: pd.DataFrame, world: Mapping[str, float]) -> Panel:
    figure, (top, bottom) = style.panels(2, 3, figsize=(10.5, 6.4), sharex=True)
    for model in MAIN:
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
    return _panel("figure-6", figure, best[best["rule"].isin(["abc", "obc"])], titles, [bottom[1]])


def against_the_best(best: pd.DataFrame, world: Mapping[str, float], cost: float = 0.04) -> Panel:
    figure, (left, middle, right) = style.panels(1, 3, figsize=(10.8, 3.6))
    tables, unseen = [], rows_of(best, NO_CHOICE)["payoff_theory"].to_numpy()
    for model in BEST, ABC_WALK, OBC_WALK:
        rows = rows_of(best, model).reset_index()
        gain = rows[["rule", "cost"]].assign(
            gain=rows["payoff"] - unseen,
            gain_se=rows["payoff_se"],
            gain_theory=rows["payoff_theory"] - unseen,
            shortfall_theory=difference(best, BEST, model)["payoff_theory"],
        )
        _model(left, gain, model, "cost", "gain")
        if model != BEST:
            middle.plot("cost", "shortfall_theory", "--", data=gain, c=style.colour(model.rule))
        tables.append(gain.assign(panel="a, b"))

    abc = rows_of(best, ABC_WALK).sort_values("cost", key=lambda k: abs(k - cost)).iloc[0]
    bounds = search.best_policy(search.world(**world, cost=abc["cost"])).bounds
    looks = np.arange(len(bounds))
    # In ABC's terms: the summed evidence that puts her estimate this far from her threshold.
    closing = abc["gain"] * bounds * (looks + (world["noise_sd"] / world["quality_sd"]) ** 2)
    for model, bound in (BEST, closing), (ABC_WALK, np.full(len(looks), abc["bound"])):
        right.plot(looks, bound, looks, -bound, color=style.colour(model.rule), ls=_dash(model))
        limits = {"rule": model.rule, "cost": abc["cost"], "looks": looks, "bound": bound}
        tables.append(pd.DataFrame(limits).assign(panel="c"))

    left.set(xlabel=COST, ylabel="Payoff above no choice (quality)")
    middle.set(xlabel=COST, ylabel="Payoff below the best (quality)")
    right.set(xlabel="Looks at one male", ylabel="Evidence")
    titles = ["The gain from choosing", "What each rule loses", f"Bounds at cost {abc['cost']:g}"]
    return _panel("figure-7", figure, pd.concat(tables, ignore_index=True), titles, [left])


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
    every: int = 1, nudge: float = 0, dash: str = "-", **look: Any,
) -> None:  # fmt: skip
    ax.plot(table[x], table[f"{y}_theory"], color=colour, ls=dash, lw=1.3)
    shown = table.iloc[::every].dropna(subset=y)
    style.points(ax, shown[x] + nudge, shown[y], shown[f"{y}_se"], color=colour, **look)
    key: dict[str, Any] = {"marker": "o", "ms": 4} | look if len(shown) else {}
    ax.add_line(Line2D([], [], color=colour, ls=dash, lw=1.3, label=label, **key))


def _panel(
    name: str, figure: Figure, table: pd.DataFrame, titles: list[str], legends: Iterable[Axes] = ()
) -> Panel:
    for letter, ax, title in zip("abcdef", figure.axes, titles, strict=False):
        ax.set_title(f"({letter}) {title}", loc="left")
    for ax in legends:
        ax.legend()
    return Panel(name, *CAPTIONS[name], figure, table)
