"""The best fixed threshold and its outcomes, from theory."""

from collections.abc import Collection

from abm.courtship.parameters import CourtshipWorld
from abm.engine.parameters import about
from analysis.courtship.competition import best_reply
from analysis.courtship.theory import competing, fixed_outcomes, optimal_threshold, unsettled
from analysis.results.theory import NoTheoryError, Optimum


def optimize(world: CourtshipWorld, held: Collection[str] = ()) -> Optimum:
    """The fixed threshold with the highest long-run mating rate, unless `held` names it.

    Where males compete, it is the threshold that is the best reply to itself.
    """
    is_held = "initial_threshold" in held
    best = world.initial_threshold if is_held else optimal_threshold(world)
    outcomes, note = fixed_outcomes(world, best)
    if competing(world) and not is_held:
        reply = best_reply(world, best)
        if abs(reply - best) < 1e-4:
            note += " Males compete, so this is the best reply to rivals who keep it too."
        else:
            note += (
                f" Selection leads here, but a lone male at {reply:.4g} then does better still, "
                "so no single threshold is stable."
            )
    return Optimum({"strategy": "fixed", "initial_threshold": best}, outcomes, note)


def optimize_as_given(world: CourtshipWorld, held: Collection[str]) -> Optimum:
    """As `optimize`, but raises NoTheoryError for a given value that it would not honour."""
    for name in held:
        is_for_learners = (
            about(type(world).model_fields[name]).strategy and name != "initial_threshold"
        )
        if world.strategy != "fixed" and (name == "strategy" or is_for_learners):
            raise NoTheoryError(
                f"a learner's outcomes have no formula; leave out {name}={getattr(world, name)} "
                "for the best fixed threshold, or use evolve"
            )
    if reason := unsettled(world):
        raise NoTheoryError(reason)
    return optimize(world, held)
