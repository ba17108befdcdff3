"""The page for mate search.

A step can hold several looks and even several males, so encounters are read from a replay of the
same seed, which gives the same bits, up to the action that each female has reached.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from abm.search.agents import search_rule
from abm.search.model import MateSearch
from abm.search.parameters import MOST_AT_ONCE
from abm.search.race import LEFT
from analysis import style
from analysis.search import plots, tables
from analysis.search.theory import ACCUMULATORS
from experiments.server.views.common import (
    Page,
    View,
    as_finished,
    cached_per_model,
    final_theory,
    plot_running,
    running_mean,
)

FEMALES_DRAWN = 2000
PATHS_DRAWN = 30
_ACTIONS_REPLAYED = 100_000


def draw_females(model: MateSearch, ax: Axes) -> None:
    """Each female as a dot: on her way to a male, or by the quality of the male she is with."""
    everyone = model.population.animals
    middle, sd, journey = (
        model.parameters[k] for k in ("mean_quality", "quality_sd", "search_time")
    )
    low, high = middle - 3.5 * sd, middle + 4 * sd
    over = everyone["search_over"]
    assessing, searching = everyone["assessing"] & ~over, ~everyone["assessing"] & ~over
    # Multiples of two irrationals spread the dots evenly, and keep each in her own place.
    height, lag = (everyone["index"] * ratio % 1 for ratio in (0.7548776662, 0.5698402910))
    still_to_go = np.clip((everyone["clock"] - model.clock + lag) / (journey + 1), 0, 1)
    # With a group before her, she is drawn at the male for whom she has most evidence.
    quality = (
        _leaders(everyone) if model.parameters["males_at_once"] > 1 else everyone["male_quality"]
    )
    lanes = {
        "searching": (searching, high - (high - low) * (0.02 + 0.96 * still_to_go), style.GREY),
        "assessing": (assessing, quality, plots.ASSESSING),
        "mated": (everyone["mated"], everyone["mate_quality"], _colour(model)),
    }
    drawn = np.arange(len(everyone)) < FEMALES_DRAWN
    size = np.clip(90 / math.sqrt(drawn.sum()), 2, 6)
    for floor, (name, (inside, x, colour)) in zip((2.1, 1, 0), lanes.items(), strict=True):
        shown = inside & drawn
        ax.plot(x[shown], floor + 0.06 + 0.62 * height[shown], "o", color=colour, ms=size, mew=0,
                alpha=0.7)  # fmt: skip
        way = ", on the way to a male →" if name == "searching" else ""
        ax.text(low, floor + 0.78, f" {inside.sum():,} {name}{way}", fontsize=9, color=style.INK)
    if unmated := (over & ~everyone["mated"]).sum():
        ax.text(high, 0.78, f"{unmated:,} unmated ", ha="right", fontsize=9, color=style.INK)
    ax.axhline(2.03, color=style.GREY, lw=0.5)
    if "threshold" in model.parameters:
        threshold = model.parameters["threshold"] + everyone["threshold_shift"].mean()
        ax.plot([threshold] * 2, [0, 2.03], color=style.INK, lw=0.8, ls="--")
    ax.set(xlim=(low, high), ylim=(0, 3.1), yticks=[], xlabel="Quality of the male she is with")
    ax.spines["left"].set_visible(False)


def _leaders(females: np.ndarray) -> np.ndarray:
    """The quality of the male who leads each female's race."""
    racing = females["group_verdict"] != LEFT
    racing &= np.arange(MOST_AT_ONCE) < females["group_size"][:, None]
    place = np.where(racing, females["group_evidence"], -np.inf).argmax(axis=1)
    return np.asarray(females["group_quality"][np.arange(len(females)), place])


def draw_evidence(model: MateSearch, ax: Axes) -> None:
    """The latest encounters of the first few females."""
    paths, longest, reach = _paths(model)
    taken = model.population.animals["actions"][paths["agent"].to_numpy()]
    reached = np.flatnonzero(paths["action"].to_numpy() <= taken)
    encounters = paths["encounter"].to_numpy()[reached]
    latest = np.isin(encounters, np.unique(encounters)[-PATHS_DRAWN:])
    plots.plot_evidence(paths.iloc[reached[latest]], ax, model.parameters["rule"])
    if len(bounds := _bounds(model, longest)):
        looks = np.linspace(0, longest, len(bounds))
        ax.plot(looks, bounds, looks, -bounds, color=style.INK, lw=1.5)
        reach = max(reach, 1.25 * bounds.max())
    ax.set(xlim=(0, longest), ylim=(-reach, reach))


def _bounds(model: MateSearch, longest: int) -> np.ndarray:
    if model.parameters["rule"] == "optimal":
        closing = model.setup.record["bounds"][0]
        return np.asarray(closing[np.minimum(np.arange(longest + 1), len(closing) - 1)])
    # A user's rule may do anything with `bound`, so only a built-in one has it drawn.
    is_constant = model.parameters["rule"] in ACCUMULATORS
    return np.repeat([model.parameters["bound"]] if is_constant else [], 2)


@cached_per_model
def _paths(model: MateSearch) -> tuple[pd.DataFrame, int, float]:
    """Encounters in the order that they begin, and how many looks and how much evidence to show."""
    run = as_finished(model)
    each = run.agents(first=PATHS_DRAWN)["actions"]
    females = max(1, int((each.cumsum() <= _ACTIONS_REPLAYED).sum()))
    looks = tables.male_by_male(run.history(range(females)).reset_index().query("males_met > 0"))
    starts = looks.drop_duplicates(["agent", "males_met"]).sort_values("time", kind="stable")
    starts = starts.assign(encounter=range(len(starts)))
    if model.parameters["process"] == "diffusion":  # only its end is simulated
        looks = looks[looks["accepted"] | ~looks["assessing"]]
    looks = looks.dropna(subset="evidence").merge(starts[["agent", "males_met", "encounter"]])
    first = float(model.setup.record["initial_evidence"][0])
    paths = pd.concat([starts.assign(male_looks=0.0, evidence=first), looks])
    shown = ["encounter", "agent", "action", "male_looks", "evidence", "accepted", "assessing"]
    paths = paths.sort_values("encounter", kind="stable")[shown]
    if paths.empty:
        return paths, 4, 1.0
    ends = paths.drop_duplicates("encounter", keep="last")
    longest = max(4, math.ceil(1.2 * ends["male_looks"].quantile(0.95)))
    return paths, longest, 1.1 * float(ends["evidence"].abs().quantile(0.98)) or 1.0


def draw_acceptance(model: MateSearch, ax: Axes) -> None:
    """The males decided on so far."""
    table = tables.response_table(as_finished(model).world, encounters_so_far(model))
    plots.plot_acceptance(table, ax, model.parameters["rule"])
    middle, sd = model.parameters["mean_quality"], model.parameters["quality_sd"]
    ax.set_xlim(middle - 3 * sd, middle + 3 * sd)


def encounters_so_far(model: MateSearch) -> pd.DataFrame:
    """`tables.encounters`, as far as each female has come."""
    (met, number), females = _encounters(model), model.population.animals
    undecided = (females["assessing"] & ~females["accepted"]) * model.parameters["males_at_once"]
    decided = females["males_met"] - undecided
    return met[number < decided[met.index.to_numpy()]]


@cached_per_model
def _encounters(model: MateSearch) -> tuple[pd.DataFrame, np.ndarray]:
    """Every encounter, and how many its female had before it."""
    met = tables.encounters(as_finished(model), actions=3 * _ACTIONS_REPLAYED)
    return met, met.groupby(level=0).cumcount().to_numpy()


def draw_payoff(model: MateSearch, ax: Axes) -> None:
    """The mean payoff of the females whose search is over, mated or not, in that order."""
    females = model.population.animals
    over = np.flatnonzero(females["search_over"])
    over = over[np.argsort(females["clock"][over], kind="stable")]
    table = running_mean(np.arange(len(over)) + 1, females["payoff"][over])
    if model.setup.design.shares_luck:
        table = table[["x", "mean"]]  # rivals are not independent
    plot_running(table, final_theory(model), "payoff", ax, _colour(model))
    ax.set(xlabel="Females finished", ylabel="Mean payoff (quality)", xlim=(0, 1.02 * len(females)))


def draw_mates(model: MateSearch, ax: Axes) -> None:
    """The quality of the mates so far."""
    mates = model.population.animals["mate_quality"]
    table = tables.mate_quality_table(as_finished(model).world, mates)
    plots.plot_mate_quality(table, ax, model.parameters["rule"])


def draw_mating_order(model: MateSearch, ax: Axes) -> None:
    """The quality of the mates so far, in a finite pool."""
    females = model.population.animals
    pool = pd.DataFrame({name: females[name] for name in ("mated", "clock", "mate_quality")})
    table = tables.mating_order_table(as_finished(model).world, [pool])
    plots.plot_mating_order(table, ax, model.parameters["rule"])
    ax.set_xlim(0, 1.02 * min(len(females), model.parameters["males"]))


def _colour(model: MateSearch) -> str:
    return style.colour(model.parameters["rule"])


def views(model: MateSearch) -> list[View]:
    """The plots that suit this model's rule and pool."""
    given = model.parameters
    in_groups, mean = given["males_at_once"] > 1, "mean " if given["males_heard"] else ""
    threshold = f"; dashes mark their {mean}threshold" if "threshold" in given else ""
    some = f"first {FEMALES_DRAWN:,} females" if given["females"] > FEMALES_DRAWN else "females"
    some += ", each at the male who leads her race" if in_groups else ""
    shown = [View("Females", draw_females, f"Dots are the {some}{threshold}.")]
    replayed = not model.own_python(model.setup)
    if replayed and _paths(model)[0]["evidence"].nunique() > 1:
        how = ", drawn start to end" if given["process"] == "diffusion" else ""
        how += "; a male who is beaten counts as rejected" if in_groups else ""
        shown.append(View("Evidence", draw_evidence, f"Each line is one encounter{how}."))
    if given["males"]:
        shown.append(View("Mating order", draw_mating_order, "Late females take what is left."))
    elif replayed and given["rule"] != "best-of-n":
        shown.append(View("Acceptance", draw_acceptance, "All males decided on so far."))
    if len(shown) < 3:
        shown.append(View("Mates", draw_mates, "The quality of the males chosen so far."))
    return [*shown, View("Payoff", draw_payoff, "The mean so far, with any left unmated.")]


def idle(given: Mapping[str, Any]) -> set[str]:
    """The parameters that this rule refuses."""
    refused = {
        "males_heard": not search_rule.choose(given).reads("threshold_shift"),
        "males_at_once": given["rule"] == "best-of-n",
    }
    return {name for name, is_refused in refused.items() if is_refused}


PAGE = Page(
    title="Mate search",
    summary=(
        "Each female meets males, alone or in groups, and takes noisy looks at each, until her "
        "rule accepts one or sends her on (Castellano 2015). Better males are accepted more often, "
        "but every look costs time, and the mean payoff reaches its theory as the last females "
        "mate."
    ),
    presets={
        "The simple rule (ABC)": {},
        "Bayes' rule (OBC), Figure 3": {"rule": "obc", "threshold": 9},
        "Accurate looks, Figure 4a": {"process": "diffusion", "noise_sd": 1},
        "Noisy looks, Figure 4c": {"process": "diffusion", "bound": 8},
        "The best possible rule": {"rule": "optimal"},
        "Three males at once": {"males_at_once": 3},
        "After hearing good males": {"males_heard": 10, "heard_quality": 13},
        "Too few males": {"females": 300, "males": 200, "max_time": 600},
    },
    views=views,
    time_unit="looks",
    idle=idle,
)
