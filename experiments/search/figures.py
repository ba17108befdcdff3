"""The figures of the Castellano study, each drawn from its table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from matechoice import Panel, search, style

NAMES = {
    ("abc", "diffusion"): "ABC, diffusion",
    ("obc", "diffusion"): "OBC, diffusion",
    ("obc_plugin", "diffusion"): "OBC, plug-in diffusion",
    ("obc_mixed", "diffusion"): "OBC, mixed diffusion",
    ("abc", "walk"): "ABC, walk",
    ("obc", "walk"): "OBC, walk",
    ("optimal", "walk"): "Best policy",
    ("random", "walk"): "No choice",
}
ABC, OBC, PLUGIN, MIXED, ABC_WALK, OBC_WALK, BEST, NO_CHOICE = NAMES
COST = "Cost of time (quality per look)"
KEY = "Points are simulated females with 95% intervals, and lines are theory."

Model = tuple[str, str]


def rows_of(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    return table[(table["rule"] == model[0]) & (table["process"] == model[1])]


def impressions(table: pd.DataFrame) -> Panel:
    figure, (left, right) = style.panels(1, 2, figsize=(9.5, 3.6))
    for name, label, colour in [
        ("quality", "Quality of all males", style.INK),
        ("impression", "Impressions of all males", style.PALETTE[2]),
        ("one_male", "Impressions of a good male", style.PALETTE[3]),
    ]:
        _series(left, table, "value", name, label, colour, every=4)
    _series(right, table, "value", "log_odds", "OBC: the true log-odds", style.colour("obc"), 4)
    right.plot(table["value"], table["linear_theory"], "--", color=style.colour("abc"))
    right.lines[-1].set_label("ABC: a straight line")
    left.set(xlabel="Quality or impression", ylabel="Density", ylim=(None, 0.18))
    right.set(xlabel="Impression", ylabel="Evidence that he is above average")
    _finish([left, right], ["One look is noisy", "The evidence in one look"], [left, right])
    caption = (
        "(a) Impressions vary more than males do, because every look is noisy. (b) The log-odds "
        "that a male is above average, given one impression. The points count how often he really "
        f"was, among the males that simulated females met. ABC uses a straight line instead. {KEY}"
    )
    return Panel("figure-2", "Figure 2. From an impression to evidence", caption, figure, table)


def accumulation(paths: pd.DataFrame, times: pd.DataFrame) -> Panel:
    figure, (left, right) = style.panels(1, 2, figsize=(9.5, 3.6))
    bound = paths["bound"].iloc[0]
    for _, path in paths.groupby("agent"):
        colour = style.colour("obc") if path["evidence"].iloc[-1] > 0 else style.GREY
        left.plot(path["male_looks"], path["evidence"], ".-", color=colour, lw=1)
    for level, word, side in (bound, "accept", "bottom"), (-bound, "reject", "top"):
        left.axhline(level, color=style.INK, lw=1)
        left.text(1, level, word, transform=left.get_yaxis_transform(), ha="right", va=side)
    left.axhline(paths["evidence"].iloc[0], color=style.INK, lw=0.8, ls="--")
    left.locator_params(axis="x", integer=True)
    left.set(xlabel="Looks at one male", ylabel="Evidence")
    search.plot_decision_times(times, right, "obc")
    _finish([left, right], ["Females meet their first male", "When decisions fall"])
    caption = (
        "OBC females whose threshold is a little below the mean, so that evidence starts above "
        "zero (dashed). (a) Each line is one female, replayed look by look. The last look carries "
        "her past the bound, which the paper's diffusion leaves out. (b) The distribution of "
        f"decision times, which the paper does not give. {KEY}"
    )
    table = pd.concat([paths.assign(panel="a"), times.assign(panel="b")], ignore_index=True)
    return Panel("figure-3", "Figure 3. Evidence adds up to a decision", caption, figure, table)


def discrimination(table: pd.DataFrame) -> Panel:
    figure, grid = style.panels(2, 2, figsize=(9.5, 6.6), sharex=True)
    titles = []
    for (left, right), ((noise, bound), rows) in zip(
        grid, table.groupby(["noise_sd", "bound"]), strict=True
    ):
        for model in ABC, OBC, ABC_WALK, OBC_WALK:
            _model(left, rows_of(rows, model), model, "quality", "acceptance")
            _model(right, rows_of(rows, model), model, "quality", "inspection")
        left.set(ylabel="Chance of acceptance", xlim=(6, 14))
        right.set(ylabel="Mean decision time (looks)", ylim=(0, None))
        titles += [f"Noise SD {noise:g}, bound {bound:g}"] * 2
    for ax in grid[-1]:
        ax.set_xlabel("Male quality")
    _finish(grid.flat, titles, [grid[0, 0]])
    caption = (
        "Unbiased rules when looks are accurate (a, b) and noisy (c, d). Males near the threshold "
        "take longest. The paper computes the diffusions; females who take whole looks (the walks) "
        f"overshoot the bound, so they are slower and more accurate. {KEY} Both are means over "
        "narrow classes of quality."
    )
    return Panel("figure-4", "Figure 4. Accuracy and speed", caption, figure, table)


def payoffs(best: pd.DataFrame) -> Panel:
    figure, (left, right) = style.panels(1, 2, figsize=(10, 4))
    for model in NO_CHOICE, ABC, OBC:
        _model(left, rows_of(best, model), model, "cost", "payoff")
    right.axhline(0, color=style.INK, lw=0.8)
    for place, model in enumerate([MIXED, PLUGIN, OBC, OBC_WALK]):
        lead = difference(best, model, ("abc", model[1]))
        _model(right, lead, model, "cost", "payoff", nudge=0.0014 * (place - 1.5))
    left.set(xlabel=COST, ylabel="Payoff (quality)")
    right.set(xlabel=COST, ylabel="OBC's payoff less ABC's (quality)")
    _finish([left, right], ["The best strategy of each rule", "OBC's lead"], [left, right])
    caption = (
        "(a) Payoff is mate quality less the cost of the whole search. On this scale the two rules "
        "coincide, and both meet the line of no choice. (b) Their difference, for each reading of "
        f"OBC against ABC with the same process. {KEY} Points are set slightly apart."
    )
    table = best[["rule", "process", "cost", "chooses", "payoff", "payoff_se", "payoff_theory"]]
    return Panel("figure-5", "Figure 5. What choosing is worth", caption, figure, table)


def strategies(best: pd.DataFrame, world: Mapping[str, float]) -> Panel:
    figure, (top, bottom) = style.panels(2, 3, figsize=(10.5, 6.4), sharex=True)
    chosen = {"threshold": "Threshold (quality)", "start": "Start (evidence)"}
    chosen["bound"] = "Bound (evidence)"
    results = {"mate_quality": "Mate quality", "males_met": "Males met", "looks": "Looks in all"}
    for model in ABC, OBC, ABC_WALK, OBC_WALK:
        rows = rows_of(best, model)
        for ax, name in zip(top, chosen, strict=True):
            ax.plot(rows["cost"], rows[name], color=style.colour(model[0]), ls=_dash(model))
        for ax, name in zip(bottom, results, strict=True):
            _model(ax, rows, model, "cost", name)
    for ax, level in zip(top, [world["mean_quality"], 0], strict=False):
        ax.axhline(level, color=style.GREY, lw=0.8, ls=":")
    for ax, label in zip([*top, *bottom], [*chosen.values(), *results.values()], strict=True):
        ax.set_ylabel(label)
    top[2].set_ylim(0, None)
    bottom[1].set_xlabel(COST)
    _finish([*top, *bottom], [""] * 6, [bottom[1]])
    caption = (
        "(a to c) The best strategy, from theory; each line ends where no choice becomes best. "
        "Dotted lines mark no bias. When time is cheap she aims above the average male and starts "
        "out against each one; when it is dear she does the opposite. (d to f) What females who "
        f"use these strategies get and do. {KEY}"
    )
    table = best[best["rule"].isin(["abc", "obc"])]
    return Panel("figure-6", "Figure 6. The biases that pay", caption, figure, table)


def against_the_best(best: pd.DataFrame, world: Mapping[str, float], cost: float = 0.04) -> Panel:
    figure, (left, middle, right) = style.panels(1, 3, figsize=(10.8, 3.6))
    tables = []
    for model in BEST, ABC_WALK, OBC_WALK:
        gain = difference(best, model, NO_CHOICE)
        shortfall = difference(best, BEST, model)["payoff_theory"]
        _model(left, gain, model, "cost", "payoff")
        if model != BEST:
            middle.plot(gain["cost"], shortfall, color=style.colour(model[0]), ls=_dash(model))
        gain = gain.rename(columns=lambda name: name.replace("payoff", "gain"))
        tables.append(gain.assign(panel="a, b", rule=model[0], shortfall_theory=shortfall))

    abc = rows_of(best, ABC_WALK).sort_values("cost", key=lambda k: abs(k - cost)).iloc[0]
    bounds = search.best_policy(search.world(**world, cost=abc["cost"])).bounds
    looks = np.arange(len(bounds))
    # In ABC's terms: the summed evidence that puts her estimate this far from her threshold.
    limit = abc["gain"] * bounds * (looks + (world["noise_sd"] / world["quality_sd"]) ** 2)
    for way in 1, -1:
        right.plot(looks, way * limit, color=style.colour("optimal"))
        right.axhline(way * abc["bound"], color=style.colour("abc"), ls="--")
    tables.append(pd.DataFrame({"panel": "c", "rule": "optimal", "looks": looks, "bound": limit}))

    left.set(xlabel=COST, ylabel="Payoff above no choice (quality)")
    middle.set(xlabel=COST, ylabel="Payoff below the best (quality)")
    right.set(xlabel="Looks at one male", ylabel="Evidence")
    titles = ["The gain from choosing", "What each rule loses", f"Bounds at cost {abc['cost']:g}"]
    _finish([left, middle, right], titles, [left])
    caption = (
        "Not in the paper. No rule that takes whole looks can beat the best policy, which is found "
        "by dynamic programming. (a) Both rules come close to it. (b) Their shortfalls, from "
        "theory, are too small to see in simulations of this size. (c) The best policy is itself "
        "an ABC rule, with bounds that close in as looks add less. Its threshold is what a fresh "
        f"search is worth and its start is the prior, which explains ABC's best “biases”. {KEY}"
    )
    title = "Figure 7. Both rules against the best possible policy"
    return Panel("best-policy", title, caption, figure, pd.concat(tables, ignore_index=True))


def difference(best: pd.DataFrame, model: Model, other: Model) -> pd.DataFrame:
    """One model's payoff less another's at each cost. Their runs are independent."""
    first, second = (rows_of(best, each).set_index("cost") for each in (model, other))
    table = first[["payoff", "payoff_theory"]] - second[["payoff", "payoff_theory"]]
    return table.assign(payoff_se=np.hypot(first["payoff_se"], second["payoff_se"])).reset_index()


def _dash(model: Model) -> str:
    return {ABC_WALK: "--", OBC_WALK: "--", NO_CHOICE: ":"}.get(model, "-")


def _model(ax: Axes, rows: pd.DataFrame, model: Model, x: str, y: str, nudge: float = 0) -> None:
    """A model's series: walks are dashed and hollow, and ABC's squares show from behind OBC."""
    colour = style.colour(model[0])
    look = {"marker": "s", "ms": 5} if model[0] == "abc" else {"marker": "o", "ms": 3.5}
    look["mfc"] = "white" if _dash(model) == "--" else colour
    _series(ax, rows, x, y, NAMES[model], colour, nudge=nudge, dash=_dash(model), **look)


def _series(
    ax: Axes, table: pd.DataFrame, x: str, y: str, label: str, colour: str,
    every: int = 1, nudge: float = 0, dash: str = "-", **look: Any,
) -> None:  # fmt: skip
    ax.plot(table[x], table[f"{y}_theory"], color=colour, ls=dash, lw=1.3)
    shown = table.iloc[::every]
    style.points(ax, shown[x] + nudge, shown[y], shown[f"{y}_se"], color=colour, **look)
    key: dict[str, Any] = {"marker": "o", "ms": 4} | look
    ax.add_line(Line2D([], [], color=colour, ls=dash, lw=1.3, label=label, **key))


def _finish(axes: Any, titles: list[str], legends: Any = ()) -> None:
    for letter, ax, title in zip("abcdef", axes, titles, strict=False):
        ax.set_title(f"({letter}) {title}", loc="left")
    for ax in legends:
        ax.legend()
