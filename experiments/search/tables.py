"""The tables behind the study's figures and claims, made from its experiments and from theory."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import newton
from scipy.stats import norm

from experiments.search.design import (
    ABC_WALK,
    ALL_READINGS,
    BEST,
    NAMES,
    NO_CHOICE,
    OBC_READINGS,
    OBC_WALK,
    Model,
    abc_counterpart,
)
from matechoice import MateSearch, optimize, search

FEWEST_IN_A_CLASS = 5  # of good and of poor males; with fewer, the log-odds are mostly noise
ENDS, TURNS = "choice ends at cost", "biases change sign at cost"


def rows_of(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The rows that belong to one model."""
    return table[(table["rule"] == model.rule) & (table["process"] == model.process)]


def rows_with_choice(best: pd.DataFrame, model: Model) -> pd.DataFrame:
    """One model's best strategies by cost, as far as choosing pays."""
    return rows_of(best, model).query("chooses").set_index("cost")


def difference(best: pd.DataFrame, model: Model, other: Model) -> pd.DataFrame:
    """One model's payoff less another's at each cost, from theory."""
    first, second = (rows_of(best, each).set_index("cost") for each in (model, other))
    return (first[["payoff_theory"]] - second[["payoff_theory"]]).reset_index()


def impression_table(
    world: Mapping[str, float], quality: pd.Series, seen: pd.Series
) -> pd.DataFrame:
    """Densities of quality and of impressions, and the log-odds of a good male given each."""
    mean, spread, noise = world["mean_quality"], world["quality_sd"], world["noise_sd"]
    value, width = np.linspace(mean - 4 * spread, mean + 4 * spread, 97, retstep=True)
    edges = np.append(value, value[-1] + width) - width / 2
    table = pd.DataFrame({"value": value})
    good = mean + 1.5 * spread
    for name, values, centre, sd in [
        ("quality", quality, mean, spread),
        ("impression", seen, mean, np.hypot(spread, noise)),
        ("one_male", seen - quality + good, good, noise),
    ]:
        counts = np.histogram(values, edges)[0]
        table[name] = counts / (len(values) * width)
        table[f"{name}_se"] = np.sqrt(counts) / (len(values) * width)
        table[f"{name}_theory"] = norm.pdf(value, centre, sd)

    sides = np.array([np.histogram(seen[(quality > mean) == up], edges)[0] for up in (True, False)])
    above, below = np.where(sides.min(axis=0) >= FEWEST_IN_A_CLASS, sides, np.nan)
    table["log_odds"], table["log_odds_se"] = np.log(above / below), np.sqrt(1 / above + 1 / below)
    for name, rule in ("log_odds_theory", "obc"), ("linear_theory", "abc"):
        table[name] = search.evidence_curve(search.world(rule=rule, **world), value)["evidence"]
    return table


def by_panel(parts: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The tables of one figure as one, with a column that names the panels of each."""
    return pd.concat([part.assign(panel=name) for name, part in parts.items()], ignore_index=True)


def accumulation_table(paths: pd.DataFrame, times: pd.DataFrame) -> pd.DataFrame:
    """Figure 3: the numbers of both panels."""
    paths = paths.drop(columns=["accepted", "assessing"])  # the evidence says as much
    return by_panel({"a": paths, "b": times})


def payoff_table(best: pd.DataFrame) -> pd.DataFrame:
    """Figure 5: each model's payoff (panel a), and each reading's lead over ABC (panel b)."""
    parts = [best[["rule", "process", "cost", "chooses", "payoff", "payoff_se", "payoff_theory"]]]
    for model in OBC_READINGS:
        lead = difference(best, model, abc_counterpart(model))
        lead = lead.rename(columns={"payoff_theory": "lead_theory"})
        parts.append(lead.assign(**model._asdict(), panel="b"))
    return pd.concat(parts, ignore_index=True).fillna({"panel": "a"})


def shortfall_table(
    best: pd.DataFrame, world: Mapping[str, float], cost: float = 0.04
) -> pd.DataFrame:
    """Our Figure 7: the walks against the best policy (a, b), and bounds at one `cost` (c)."""
    parts, no_choice = [], rows_of(best, NO_CHOICE)["payoff_theory"].to_numpy()
    for model in BEST, ABC_WALK, OBC_WALK:
        rows = rows_of(best, model).reset_index()
        gain = rows[["rule", "cost"]].assign(
            gain=rows["payoff"] - no_choice,
            gain_se=rows["payoff_se"],
            gain_theory=rows["payoff_theory"] - no_choice,
            shortfall_theory=difference(best, BEST, model)["payoff_theory"],
        )
        parts.append(gain.assign(panel="a, b"))

    abc = rows_of(best, ABC_WALK).sort_values("cost", key=lambda k: abs(k - cost)).iloc[0]
    bounds = search.best_policy(search.world(**world, cost=abc["cost"])).bounds
    looks = np.arange(len(bounds))
    # In ABC's terms: the summed evidence that puts her estimate this far from her threshold.
    closing = abc["gain"] * bounds * (looks + (world["noise_sd"] / world["quality_sd"]) ** 2)
    for model, bound in (BEST, closing), (ABC_WALK, abc["bound"]):
        limits = {"rule": model.rule, "cost": abc["cost"], "looks": looks, "bound": bound}
        parts.append(pd.DataFrame(limits).assign(panel="c"))
    return pd.concat(parts, ignore_index=True)


def landmarks(world: Mapping[str, float], models: Iterable[Model] = ALL_READINGS) -> pd.DataFrame:
    """The cost at which each model stops choosing, and at which its threshold passes the mean."""

    def find(model: Model) -> dict[str, Any]:
        setting = {**world, **model._asdict()}

        def bias(log_cost: float) -> float:
            best = optimize(MateSearch, **setting, cost=math.exp(log_cost))
            return float(best.strategy["threshold"] - world["mean_quality"])

        ends = search.highest_cost(search.world(**setting))
        turns = math.exp(newton(bias, math.log(ends / 4), x1=math.log(ends / 3), tol=0.002))
        row = {"rule": NAMES[model], "search_time": world["search_time"]}
        return row | {ENDS: round(ends, 4), TURNS: round(turns, 4)}

    return pd.DataFrame(map(find, models))
