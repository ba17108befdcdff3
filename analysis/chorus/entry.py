"""The chorus in the catalogue of models."""

from typing import TYPE_CHECKING

from abm.chorus.model import Chorus
from analysis.chorus.theory import theory, theory_of_run
from analysis.results.catalogue import register_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.results.result import Result


def plot(result: "Result") -> "Figure":
    from analysis.chorus.plots import plot_result  # matplotlib is slow to import

    return plot_result(result)


register_model(Chorus, theory=theory, theory_of_run=theory_of_run, plot=plot)
