"""Mate search in the catalogue of models."""

from typing import Any

from abm.search.model import MateSearch
from abm.search.parameters import HUGE
from analysis.results.catalogue import register_model
from analysis.results.result import Result
from analysis.search.optimum import optimize_as_given
from analysis.search.selection import selection
from analysis.search.theory import theory_as_given, theory_with_sds


def plot(result: Result) -> Any:
    from analysis.search.plots import plot_result  # matplotlib is slow to import

    return plot_result(result)


register_model(
    MateSearch,
    theory=theory_as_given,
    optimize=optimize_as_given,
    plot=plot,
    theory_of_run=lambda result: theory_with_sds(result.world),
    selection=selection,
    before_tuning={"bound": HUGE},  # which has room for any start
)
