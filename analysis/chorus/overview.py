"""The figure that a chorus result draws of itself."""

from matplotlib.figure import Figure

from analysis import style
from analysis.chorus import plots, tables
from analysis.results.result import Result


def plot_result(result: Result) -> Figure:
    """Who was chosen: with the pond if there is one, or else with latencies if they vary."""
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
