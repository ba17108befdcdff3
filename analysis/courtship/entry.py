"""Courtship in the catalogue of models."""

from typing import TYPE_CHECKING

from abm.courtship.model import Courtship
from analysis.courtship.optimum import optimize
from analysis.courtship.selection import selection
from analysis.courtship.theory import theory
from analysis.results.catalogue import register_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.results.result import Result


def plot(result: "Result") -> "Figure":
    from analysis.courtship.overview import plot_result  # matplotlib is slow to import

    return plot_result(result)


register_model(Courtship, theory=theory, optimize=optimize, plot=plot, selection=selection)
