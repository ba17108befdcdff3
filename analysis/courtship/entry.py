"""Courtship in the catalogue of models, with what `evolve` needs to know of it."""

from typing import Any

from abm.courtship.model import Courtship
from abm.courtship.parameters import CourtshipWorld
from analysis.courtship.optimum import optimize, optimize_as_given
from analysis.courtship.theory import competing, fixed_outcomes, theory, theory_with_sds
from analysis.results.catalogue import register_model
from analysis.results.result import Result
from analysis.results.theory import Selection


def selection(world: CourtshipWorld) -> Selection:
    """Theory has an optimum for a fixed threshold, and none for memory and knowledge."""
    best, fixed = optimize(world), world.strategy == "fixed"
    # With an evolved first threshold a male would have nothing left to learn.
    held = () if fixed else ("initial_threshold", "slope_scale", "initial_count")
    optimum = {"initial_threshold": best.strategy["initial_threshold"]}
    if competing(world):
        return Selection(
            "matings", held, lives=2, generations=300, optimum=optimum if fixed else {},
            best=best.outcomes["matings"], best_name="best reply to itself",
            note="males compete, so selection does not maximise the population's matings",
        )  # fmt: skip
    return Selection(
        "matings", held, lives=2, generations=3000, optimum=optimum if fixed else {},
        best=best.outcomes["matings"], best_name="best fixed threshold",
        unchoosy=fixed_outcomes(world, 0.0)[0]["matings"],
    )  # fmt: skip


def plot(result: Result) -> Any:
    from analysis.courtship.plots import plot_result  # matplotlib is slow to import

    return plot_result(result)


register_model(
    Courtship,
    theory=theory,
    optimize=optimize_as_given,
    plot=plot,
    theory_of_run=lambda result: theory_with_sds(result.world),
    selection=selection,
)
