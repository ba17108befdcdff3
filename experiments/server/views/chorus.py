"""The page for the chorus."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from abm.chorus.model import Chorus
from abm.engine.animal import Rows
from analysis import style
from analysis.chorus import plots
from experiments.server.views.common import (
    Page,
    View,
    final_theory,
    plot_running,
    running_mean,
    running_share,
    share_errors,
)

RECENT = 40  # females drawn on the pond
FORCED_RULES = ("strongest", "feature-weighting", "deferred-decision")  # then no threshold counts
_NUMBERED = 12  # callers
_JOURNEY = 8  # steps for which she is drawn on her way; in the model she mates at once


def _arrived(model: Chorus) -> Rows:
    """The females who have listened, in the order that they did."""
    frogs = model.population.animals
    done = np.flatnonzero(frogs["done"])
    return frogs[done[np.argsort(frogs["clock"][done], kind="stable")]]


def _table(rows: Rows, *names: str) -> pd.DataFrame:
    return pd.DataFrame({name: rows[name] for name in names})


def draw_pond(model: Chorus, ax: Axes) -> None:
    """The callers, and the latest females going to them."""
    callers, frogs = model.population.partners, _arrived(model)[-RECENT:]
    plots.plot_pond(
        _table(callers, "x", "y", "preference", "matings", "silent_until"),
        _table(frogs, "x", "y", "choice", "done"),
        ax,
        pond_size=model.parameters["pond_size"],
        time=model.clock if model.parameters["mate_time"] else None,
    )
    way = (model.clock - frogs["clock"]) / (_JOURNEY * model.setup.design.tick)
    going = (way < 1) & (frogs["choice"] > 0)
    frogs, way, mates = frogs[going], way[going], callers[frogs["choice"][going] - 1]
    x, y = (frogs[axis] + way * (mates[axis] - frogs[axis]) for axis in "xy")
    ax.plot(x, y, "o", color=style.PALETTE[3], mec=style.INK, mew=0.4, ms=4, zorder=5)
    for him in callers if len(callers) <= _NUMBERED else ():
        ax.annotate(str(him["index"] + 1), (him["x"], him["y"]), (7, 5), zorder=6, fontsize=9,
                    textcoords="offset points", weight="bold", in_layout=False)  # fmt: skip


def choice_table(model: Chorus) -> pd.DataFrame:
    """The share of the females so far who took each caller, and last nobody, beside theory."""
    frogs, callers = model.population.animals, len(model.partners)
    choices = frogs["choice"][frogs["done"]]
    count = len(choices) or math.nan
    shares = np.roll(np.bincount(choices, minlength=callers + 1), -1) / count
    names = [*(f"chose_{n + 1}" for n in range(callers)), "no_response"]
    expected = final_theory(model)
    table = {"outcome": names, "simulated": shares, "se": share_errors(shares, count)}
    for column, values in ("theory", expected.values), ("never_silent", expected.yardstick):
        table[column] = [values.get(name, math.nan) for name in names]
    return pd.DataFrame(table)


def draw_choices(model: Chorus, ax: Axes) -> None:
    """Who has been chosen so far."""
    plots.plot_choices(choice_table(model), ax)


def draw_matings(model: Chorus, ax: Axes) -> None:
    """Each caller's matings so far, under those expected by the end of the night."""
    table, females = choice_table(model).iloc[:-1], model.parameters["females"]
    so_far = model.population.animals["done"].sum()
    table = table.assign(
        preference=model.population.partners["preference"],
        matings=model.population.partners["matings"],
        se=so_far * table["se"],
        theory=females * table["theory"],
        never_silent=females * table["never_silent"],
    )
    plots.plot_matings(table, ax)
    ax.set_ylim(0, max(1, 1.2 * ax.get_ylim()[1]))  # room for the legend
    ax.legend(loc="upper left")


def draw_favourite(model: Chorus, ax: Axes) -> None:
    """The share of females who took the caller with the highest preference, as they come."""
    number = int(model.population.partners["preference"].argmax()) + 1
    chose = _arrived(model)["choice"] == number
    plot_running(running_share(chose), final_theory(model), f"chose_{number}", ax)
    ax.locator_params("x", integer=True)
    ax.set(xlabel="Females so far", ylabel=f"Share who chose caller {number}")
    ax.set(xlim=(0, 1.02 * model.parameters["females"]), ylim=(0, 1.15))


def draw_latency(model: Chorus, ax: Axes) -> None:
    """The mean number of looks, as the females come."""
    looks = _arrived(model)["looks"]
    plot_running(running_mean(np.arange(len(looks)) + 1, looks), final_theory(model), "latency", ax)
    ax.locator_params("x", integer=True)
    ax.set(xlabel="Females so far", ylabel="Mean latency (looks)")
    ax.set_xlim(0, 1.02 * model.parameters["females"])


def draw_repeats(model: Chorus, ax: Axes) -> None:
    """How often a female's trial ends as her last did, as the females come."""
    same, expected = _arrived(model)["same_choice"], final_theory(model)
    if expected.yardstick_name == "two_females" and "same_choice" in expected.values:
        ax.axhline(
            expected.yardstick["same_choice"], color=style.INK, lw=1, ls="--", label="two females"
        )
    plot_running(running_mean(np.arange(len(same)) + 1, same), expected, "same_choice", ax)
    ax.locator_params("x", integer=True)
    ax.set(xlabel="Females so far", ylabel="Share of trials that end alike")
    ax.set(xlim=(0, 1.02 * model.parameters["females"]), ylim=(0, 1.25))


def draw_features(model: Chorus, ax: Axes) -> None:
    """The callers' two features, and who has been chosen so far."""
    callers = _table(model.population.partners, "preference", "attraction")
    plots.plot_features(callers.assign(share=choice_table(model)["simulated"]), ax)


def views(model: Chorus) -> list[View]:
    """The plots that suit a trial, or a night at a pond."""
    given = model.parameters
    choices = View("Choices", draw_choices, "Shares of the females so far.")
    favourite = View("The strongest caller", draw_favourite, "His share, with its 95% interval.")
    latency = View("Latency", draw_latency, "Looks until she chooses or leaves.")
    waits = given.get("looks", 1) > 1
    more = []
    if given["trials"] > 1:
        more.append(View("Repeated trials", draw_repeats, "How often she chooses as she just did."))
    if given["attraction"] or given["attraction_sd"]:
        more.append(View("Two features", draw_features, "Area is the share who took him."))
    if not given["pond_size"]:
        return [choices, favourite, *([latency] if waits else []), *more]
    matings = View("Matings", draw_matings, "So far; dashes are for the whole night.")
    pond = View("The pond", draw_pond, "Orange females are going to the callers they chose.")
    return [pond, choices, latency if waits else matings, *(more or [favourite])]


POND = {"females": 600, "callers": 8, "pond_size": 20, "distance_cost": 0.5, "replicates": 5}
# Where distance costs nothing, each visit to a pond is one of the paper's trials.
ARENA = {"females": 600, "pond_size": 3, "replicates": 5}
# A foreign whine with a chuck, against her own species' whine without one.
CONFLICT = ARENA | {"preferences": (-1.0, 0.7), "attraction": (1.6, 0.0)}


def idle(values: Mapping[str, Any]) -> set[str]:
    has_threshold = not values.get("forced") or values["rule"] not in FORCED_RULES
    return {
        *(() if has_threshold else ("threshold", "threshold_sd", "prior_mean")),
        *(("attraction",) if values.get("preferences") is None else ()),
        *(("margin",) if values.get("looks") == 1 and values.get("deadline") == "settle" else ()),
    }


PAGE = Page(
    title="Chorus",
    summary=(
        "Each female frog hears every caller through noise, and goes to the one who sounds best "
        "if he passes her threshold (Phelps, Rand & Ryan 2006). As more females come, the share "
        "who take each caller settles on its exact probability."
    ),
    presets={
        "A night at the pond": POND,
        "Two-choice test": ARENA | {"preferences": (1.0, 0.5)},
        "One-choice test": ARENA | {"preferences": (0.5,)},
        "Forced choice": ARENA | {"preferences": (1.0, 0.5), "forced": True},
        "She waits for a clear lead": ARENA | {"preferences": (1.0, 0.5), "looks": 5},
        "Females differ lastingly": ARENA | {"individual_sd": 1, "threshold_sd": 0.5, "trials": 4},
        "Whine and chuck on one scale": CONFLICT,
        "Species first, then attraction": CONFLICT | {"rule": "species-first"},
        "A chuck counts only on her own whine": CONFLICT | {"rule": "species-gated"},
        "A chuck counts double among rivals": CONFLICT | {"rule": "feature-weighting"},
        "A Bayesian defers her decision": ARENA | {"rule": "deferred-decision"},
        "Mated males fall silent": POND | {"females": 150, "mate_time": 10},
    },
    views=views,
    time_unit="minutes",
    idle=idle,
    excludes={"callers": "preferences", "preferences": "callers"},
)
