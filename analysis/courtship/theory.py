"""What theory expects of a courtship run, and the best fixed threshold."""

import math
from dataclasses import replace

import numpy as np

from abm.courtship import policy
from abm.courtship.parameters import CourtshipWorld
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
    return Theory(
        values,
        basis="mean-field" if world.females else "exact",
        note=f"{note} The {name} is {best:.4g}.",
        yardstick=yardstick,
        yardstick_name=name,
    )


def theory_with_sds(world: CourtshipWorld) -> Theory:
    """The same, with the SDs between males where these are independent and keep one threshold."""
    expected = theory(world)
    if world.females or not expected.values:
        return expected
    encounters = Encounters.at(world.initial_threshold, world)
    try:
        chances = encounters.mating_distribution(world.last_start)
        met = encounters.sd(world.last_start)
    except NoTheoryError:  # so long a life has outcomes that are all but normal
        return expected
    variance = chances @ (np.arange(len(chances)) - expected.values["matings"]) ** 2
    sds = {"encounters": met, "expected_matings": met * encounters.chances[2]}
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
    if world.limit_population:
        return policy.optimal_threshold(world.waste)
    return best_threshold(undisturbed_pool(world), world.cost_ratio)


def pool_met(world: CourtshipWorld, threshold: float) -> Pool:
    """The females that males meet when all of them keep `threshold`."""
    if competing(world):
        return mean_field(world, threshold).pool
    return undisturbed_pool(world)


def fixed_outcomes(world: CourtshipWorld, threshold: float) -> tuple[dict[str, float], str]:
    """The expected outcomes when all males keep `threshold`, and a note on how they arise."""
    pool = pool_met(world, threshold)
    encounters = Encounters.at(threshold, world, pool)
    note = f"The long-run rate is {encounters.mating_rate:.6g} matings a minute."
    if competing(world):
        # Males are already searching when the count begins, so the long-run rate holds throughout.
        met = world.lifetime / encounters.mean_duration
        if world.burn_in < world.cycle_time:
            note += " With a burn_in of less than a cycle the pool may not have quite settled."
    else:
        uncounted = world.last_start - world.lifetime
        try:
            met = encounters.expected(world.last_start) - encounters.expected(uncounted)
        except NoTheoryError:
            before = encounters.expected_in_long_life(uncounted) if uncounted >= 0 else 0
            met = encounters.expected_in_long_life(world.last_start) - before
            note += " A life this long is computed by the renewal theorem."
    matings = met * encounters.chances[2]
    outcomes = {
        "matings": matings,
        "encounters": met,
        "mean_threshold": threshold,
        "final_threshold": threshold,
        "flexibility": 0.0,
    }
    if world.females:
        return outcomes | {"prevalence": pool.prevalence}, note
    return outcomes | {"expected_matings": matings}, note
