"""What theory expects of a courtship run, and the best fixed threshold."""

import math
from dataclasses import replace

import numpy as np

from abm.courtship import policy
from abm.courtship.parameters import CourtshipWorld
from analysis.courtship.changing import ChangingEncounters, best_fixed_threshold
from analysis.courtship.competition import equilibrium_threshold, mean_field
from analysis.courtship.cues import Pool, best_threshold, undisturbed_pool
from analysis.courtship.lifetime import Encounters
from analysis.results.theory import NoTheoryError, Theory


def competing(world: CourtshipWorld) -> bool:
    """Whether one male's matings take females from the others."""
    return world.females > 0 and world.mating_resets


def theory(world: CourtshipWorld) -> Theory:
    """The expected outcomes of a fixed threshold, and the best one as a yardstick for any male."""
    best = optimal_threshold(world)
    yardstick, _ = fixed_outcomes(world, best)
    name = "equilibrium fixed threshold" if competing(world) else "best fixed threshold"
    values: dict[str, float] = {}
    if world.strategy != "fixed":
        note = "A learner's outcomes have no formula."
    elif not (note := unsettled(world)):
        values, note = fixed_outcomes(world, world.initial_threshold)
    note += f" The {name} is {best:.4g}."
    if world.environment_rate:
        note += (
            " A male who always knew the state of his environment would mate "
            f"{informed_matings(world):.4g} times."
        )
    return Theory(
        values,
        basis="mean-field" if world.females else "exact",
        note=note,
        yardstick=yardstick,
        yardstick_name=name,
    )


def theory_with_sds(world: CourtshipWorld) -> Theory:
    """The same, with the SDs between males where these are independent and keep one threshold."""
    expected = theory(world)
    if world.females or not expected.values:
        return expected
    encounters, sds = encounters_at(world, world.initial_threshold), {}
    try:
        chances = encounters.mating_distribution(world.last_start)
        if isinstance(encounters, Encounters):
            met = encounters.sd(world.last_start)
            sds = {"encounters": met, "expected_matings": met * encounters.chances[2]}
    except NoTheoryError:  # so long a life has outcomes that are all but normal
        return expected
    variance = chances @ (np.arange(len(chances)) - expected.values["matings"]) ** 2
    return replace(expected, sds=sds | {"matings": math.sqrt(variance)})


def unsettled(world: CourtshipWorld) -> str:
    """Why `burn_in` is too short for the mean field; empty if it is not."""
    settling = min(world.accepting_pace, world.cycle_time)
    if competing(world) and world.burn_in < settling:
        return f"Theory is for a settled pool, which needs a burn_in of at least {settling:.4g}."
    return ""


def optimal_threshold(world: CourtshipWorld) -> float:
    """z*, or where males compete the threshold that is the best reply to itself."""
    if competing(world):
        return equilibrium_threshold(world)
    if world.environment_rate:
        return best_fixed_threshold(world)
    if world.limit_population:
        return policy.optimal_threshold(world.waste)
    return best_threshold(undisturbed_pool(world), world.cost_ratio)


def steady(world: CourtshipWorld) -> CourtshipWorld:
    """This world, were its environment always in the usual state."""
    return world.replace(environment_rate=0)


def informed_matings(world: CourtshipWorld) -> float:
    """The matings of a male who always keeps the best threshold for the present state.

    Parameters
    ----------
    world
        The parameters of courtship. A change of scale costs this male nothing, so he does as well
        as the best fixed threshold does in a steady environment.

    Examples
    --------
    >>> round(courtship.informed_matings(courtship.world(environment_rate=0.01)), 3)
    2.956
    """
    return fixed_outcomes(steady(world), optimal_threshold(steady(world)))[0]["matings"]


def encounters_at(world: CourtshipWorld, threshold: float) -> Encounters | ChangingEncounters:
    """The encounters of each male when all of them keep `threshold`."""
    if world.environment_rate:
        return ChangingEncounters.at(threshold, world)
    return Encounters.at(threshold, world, pool_met(world, threshold))


def pool_met(world: CourtshipWorld, threshold: float) -> Pool:
    """The females that males meet when all of them keep `threshold`."""
    if competing(world):
        return mean_field(world, threshold).pool
    return undisturbed_pool(world)


def fixed_outcomes(world: CourtshipWorld, threshold: float) -> tuple[dict[str, float], str]:
    """The expected outcomes when all males keep `threshold`, and a note on how they arise."""
    encounters = encounters_at(world, threshold)
    if isinstance(encounters, ChangingEncounters):
        by_state, is_exact = encounters.expected(world.last_start)
        met, matings = float(by_state.sum()), float(by_state @ encounters.chances[:, 2])
        remark = "" if is_exact else " The end of a life this long is computed from that rate."
    else:
        met, remark = _females_met(world, encounters)
        matings = met * encounters.chances[2]
    note = f"The long-run rate is {encounters.mating_rate:.6g} matings a minute.{remark}"
    outcomes = {
        "matings": matings,
        "encounters": met,
        "mean_threshold": threshold,
        "final_threshold": threshold,
        "flexibility": 0.0,
        "absolute_flexibility": 0.0,
    }
    if world.females:
        return outcomes | {"prevalence": pool_met(world, threshold).prevalence}, note
    return outcomes | {"expected_matings": matings}, note


def _females_met(world: CourtshipWorld, encounters: Encounters) -> tuple[float, str]:
    if competing(world):
        # Males are already searching when the count begins, so the long-run rate holds throughout.
        early = " With a burn_in of less than a cycle the pool may not have quite settled."
        return world.lifetime / encounters.mean_duration, early * (world.burn_in < world.cycle_time)
    uncounted = world.last_start - world.lifetime
    try:
        return encounters.expected(world.last_start) - encounters.expected(uncounted), ""
    except NoTheoryError:
        before = encounters.expected_in_long_life(uncounted) if uncounted >= 0 else 0
        met = encounters.expected_in_long_life(world.last_start) - before
        return met, " A life this long is computed by the renewal theorem."
