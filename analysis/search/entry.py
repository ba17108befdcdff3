"""Mate search in the catalogue of models."""

from typing import TYPE_CHECKING

from abm.search.model import MateSearch
from analysis.results.catalogue import register_model
from analysis.search.optimum import optimize
from analysis.search.selection import selection
from analysis.search.theory import theory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.results.result import Result


def plot(result: "Result") -> "Figure":
    from analysis.search.overview import plot_result  # matplotlib is slow to import

    return plot_result(result)


register_model(MateSearch, theory=theory, optimize=optimize, plot=plot, selection=selection)
