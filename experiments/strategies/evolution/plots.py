"""Trajectories of evolving traits against their optimum."""

import math
from collections.abc import Iterable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from abm.engine.parameters import about
from abm.engine.setup import Setup
from analysis import style
from analysis.results.theory import Selection


def plot_trajectory(
    history: pd.DataFrame, name: str, ax: Axes | None = None, colour: str = style.BLUE
) -> Figure:
    """The population's mean of one column of a history, and for a trait its middle 80%."""
    figure, ax = style.axes(ax)
    ax.plot(history.index, history[name], color=colour, linewidth=1.1, label="population mean")
    if f"{name}_low" in history:
        band = history.index, history[f"{name}_low"], history[f"{name}_high"]
        ax.fill_between(*band, color=colour, alpha=0.2, linewidth=0, label="middle 80%")
    ax.set(xlabel="generation", xscale="log")  # most of the change comes early
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return figure


def plot_evolution(
    history: pd.DataFrame, traits: Iterable[str], setup: Setup, selection: Selection
) -> Figure:
    """A panel for each trait, and one for the payoff of established strategies."""
    fields = type(setup.world).model_fields
    units = {name: about(fields[name]).unit for name in traits}
    units[selection.payoff] = setup.labels[selection.payoff][1]
    best = {**selection.optimum, selection.payoff: selection.best}
    columns = 2 if len(units) == 4 else min(len(units), 3)
    figure, grid = style.panels(math.ceil(len(units) / columns), columns)
    colour = style.colour(setup.rule.name if setup.rule else "")
    # One ruinous mutant can lower the mean of all by more than the whole climb.
    history = history.assign(**{selection.payoff: history[f"{selection.payoff}_established"]})
    for ax, (name, unit) in zip(grid.flat, units.items(), strict=False):
        plot_trajectory(history, name, ax, colour)
        ax.set_ylabel(style.text(f"{name} ({unit})" if unit and unit != name else name))
        if (level := best.get(name)) is not None:
            ax.axhline(
                level, color=style.INK, linewidth=1, linestyle="--", label=selection.best_name
            )
            ax.autoscale(axis="y")  # lest a line just inside the limits lie on the axis
        if name == selection.payoff and selection.unchoosy is not None:
            ax.axhline(selection.unchoosy, color=style.GREY, linestyle=":", label="no choice")
    for ax in grid.flat[len(units) :]:
        ax.remove()
    drawn = (zip(*ax.get_legend_handles_labels(), strict=True) for ax in figure.axes)
    legend = {label: handle for pairs in drawn for handle, label in pairs}
    figure.legend(
        legend.values(), legend, loc="outside upper center", ncols=4, frameon=False, fontsize=9
    )
    return figure
