"""The chorus in the catalogue of models."""

from typing import TYPE_CHECKING

from abm.chorus.model import Chorus
from analysis.catalogue import register_model
from analysis.chorus.theory import theory, theory_of_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analysis.result import Result


def plot(result: "Result") -> "Figure":
    """Who was chosen: with the pond if there is one, or else with latencies if they vary."""
    from analysis import style
    from analysis.chorus import plots, tables

    world = result.world
    if world.pond_size:
        figure, (left, right) = style.panels(1, 2, figsize=(9.4, 4.1))
        plots.plot_pond(result.partners(), result.agents(1000), left, pond_size=world.pond_size)
        plots.plot_matings(tables.caller_table(result), right)
    elif result.outcomes["latency"].se > 0:
        figure, (left, right) = style.panels(1, 2)
        plots.plot_choices(result.table(), left)
        plots.plot_latency(tables.latency_table(result), right)
    else:
        figure = plots.plot_choices(result.table())
    return figure


register_model(Chorus, theory=theory, theory_of_run=theory_of_run, plot=plot)
