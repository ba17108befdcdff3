"""The best fixed threshold and its outcomes, from theory."""

from abm.courtship.parameters import CourtshipWorld
from analysis.courtship.theory import competing, fixed_outcomes, optimal_threshold
from analysis.results.theory import Optimum


def optimize(world: CourtshipWorld) -> Optimum:
    """The fixed threshold with the highest long-run mating rate.

    Where males compete, it is the threshold that is the best reply to itself.
    """
    best = optimal_threshold(world)
    outcomes, note = fixed_outcomes(world, best)
    if competing(world):
        from analysis.courtship.competition import best_reply

        reply = best_reply(world, best)
        if abs(reply - best) < 1e-4:
            note += " Males compete, so this is the best reply to rivals who keep it too."
        else:
            note += (
                f" Selection leads here, but a lone male at {reply:.4g} then does better still, "
                "so no single threshold is stable."
            )
    return Optimum({"strategy": "fixed", "initial_threshold": best}, outcomes, note)
