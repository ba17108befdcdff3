"""Courtship in the catalogue of models."""

from typing import Any

from abm.courtship.model import Courtship
from analysis.courtship.optimum import optimize_as_given
from analysis.courtship.selection import selection
from analysis.courtship.theory import theory, theory_with_sds
from analysis.results.catalogue import register_model
from analysis.results.result import Result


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
