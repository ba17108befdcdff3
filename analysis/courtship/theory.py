"""What theory expects of a courtship run, and the best fixed threshold.

The theory of competition is imported only where males compete, as SciPy is slow to load.
"""

from abm.courtship.parameters import CourtshipWorld
from analysis.courtship.cues import Pool, undisturbed_pool
from analysis.courtship.lifetime import Encounters
from analysis.courtship.threshold import undisturbed_optimum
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


def unsettled(world: CourtshipWorld) -> str:
    """Why `burn_in` is too short for the mean field; empty if it is not."""
    settling = min(world.accepting_pace, world.cycle_time)
    if competing(world) and world.burn_in < settling:
        return f"Theory is for a settled pool, which needs a burn_in of at least {settling:.4g}."
    return ""


def optimal_threshold(world: CourtshipWorld) -> float:
    """z*, or where males compete the threshold that is the best reply to itself."""
    if competing(world):
        from analysis.courtship.competition import equilibrium_threshold

        return equilibrium_threshold(world)
    return undisturbed_optimum(world)


def pool_met(world: CourtshipWorld, threshold: float) -> Pool:
    """The females that males meet when all of them keep `threshold`."""
    if competing(world):
        from analysis.courtship.competition import mean_field

        return mean_field(world, threshold).pool
    return undisturbed_pool(world)


def fixed_outcomes(world: CourtshipWorld, threshold: float) -> tuple[dict[str, float], str]:
    """The expected outcomes when all males keep `threshold`, and a note on how they arise."""
    pool = pool_met(world, threshold)
    encounters = Encounters.at(threshold, world, pool)
    note = f"The long-run rate is {encounters.mating_rate:.6g} matings a minute."
    if competing(world):
        # Males are in full stride when the count begins, so the long-run rate holds throughout.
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
            note += " A life this long is reckoned by the renewal theorem."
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
