"""The chorus model: choice trials, or a night at a pond."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import abm.chorus.rules  # noqa: F401  (registers the built-in rules)
from abm.chorus.agents import (
    Caller,
    Frog,
    IndividualFrog,
    arrive,
    call_as_drawn,
    call_as_listed,
    call_with_two_features,
    choice_rule,
    take_trial,
    take_trials,
    visit_pond,
    visit_pond_as_individual,
)
from abm.chorus.parameters import ChorusWorld
from abm.engine.animal import Rows
from abm.engine.design import Design, Partners
from abm.engine.model import Model
from abm.engine.outcomes import SHARE, Mean, Outcome, Shares, Statistic

STEPS_A_NIGHT = 300
TWO_FEATURE_RULES = ("species-first", "species-gated", "feature-weighting")
ONE_FEATURE = "no caller has an attraction feature, so this rule is strongest; give attraction"

LATENCY = Mean("latency", "looks until she chooses or leaves", "looks", field="looks")
CHOICE_LATENCY = Mean("choice_latency", "looks of those who choose", "looks", "looks", "responded")
SAME_CHOICE = Mean("same_choice", "her trials that end as the one before did", "share of trials")
TRADITIONAL = Mean(
    "traditional_1", "chose caller 1, of those who responded", SHARE, "chose_first", "responded"
)


def matings(index: int, frogs: Rows, callers: Rows, world: Any) -> float:
    """The matings of one caller."""
    return float(callers["matings"][index])


def opportunity(frogs: Rows, callers: Rows, world: Any) -> float:
    """The variance of callers' matings over their squared mean. It divides by n: all are known."""
    counts = callers["matings"]
    return float(counts.var() / counts.mean() ** 2) if counts.any() else math.nan


def advantages(preferences: Rows) -> Rows:
    """Each preference less their mean: exactly 0 if all are equal, however the mean rounds."""
    return preferences - float(preferences.mean().clip(preferences.min(), preferences.max()))


def differential(frogs: Rows, callers: Rows, world: Any) -> float:
    """The mean preference of mates, less that of callers."""
    counts = callers["matings"]
    gains = counts * advantages(callers["preference"])
    return float(gains.sum() / counts.sum()) if counts.any() else math.nan


SELECTION = (
    Statistic("opportunity_for_selection", "variance over squared mean of matings", opportunity),
    Statistic("selection_differential", "preference, mates less callers", differential, "response"),
)  # fmt: skip


class Chorus(Model[ChorusWorld]):
    """Female frogs who take the strongest caller above a threshold (Phelps, Rand & Ryan 2006).

    Examples
    --------
    >>> from matechoice import Chorus
    >>> model = Chorus(females=50, callers=6, pond_size=20, rng=1)
    >>> model.run_model()
    >>> len(model.space.agents)
    56
    """

    name = "chorus"
    world_class = ChorusWorld
    rulebook = choice_rule

    @staticmethod
    def design(world: ChorusWorld) -> Design:
        numbers = range(1, world.chorus_size + 1)
        options = [(f"chose_{n}", f"chose caller {n}", n) for n in numbers]
        outcomes: list[Outcome] = [Shares("choice", [*options, ("no_response", "chose nobody", 0)])]
        if world.chorus_size == 2:
            outcomes.append(TRADITIONAL)
        outcomes += [LATENCY, CHOICE_LATENCY] if world.looks > 1 else [LATENCY]
        outcomes += [SAME_CHOICE] if world.trials > 1 else []
        listed = call_as_listed if world.attraction is None else call_with_two_features
        born = call_as_drawn if world.preferences is None else listed
        is_idle = world.rule in TWO_FEATURE_RULES and not (world.attraction or world.attraction_sd)
        callers = Partners(Caller, world.chorus_size, born, the_same_in_replicates=True)
        trial = Design(
            Frog, world.females, take_trial, outcomes, born=arrive, partners=callers,
            replicates=world.replicates, note=ONE_FEATURE if is_idle else "",
            space=(world.pond_size, world.pond_size),  # in a trial, a single point
        )  # fmt: skip
        as_individuals = world.individual_sd or world.threshold_sd or world.trials > 1
        if as_individuals:  # whose fields and loop would slow other runs by a tenth
            trial = replace(trial, kind=IndividualFrog, act=take_trials)
        if not world.pond_size:
            return trial
        each = [
            Statistic(f"matings_{n}", f"matings of caller {n}", partial(matings, n - 1), "a night")
            for n in numbers
        ]
        return replace(
            trial,
            act=visit_pond_as_individual if as_individuals else visit_pond,
            outcomes=(*outcomes, *each, *SELECTION),
            coupled=True,
            tick=world.night_length / STEPS_A_NIGHT,
        )
