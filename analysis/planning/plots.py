"""Power curves."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import style
from analysis.style import BLUE, GREEN, VERMILION

DESIGN_COLOURS = {"two-choice": BLUE, "one-choice": VERMILION, "referent": GREEN}


def plot_power(
    table: pd.DataFrame, ax: Axes | None = None, *, target: float | None = None
) -> Figure:
    """Power against the animals used, from `power_curves`."""
    figure, ax = style.axes(ax)
    for design, rows in table.groupby("design", sort=False):
        ax.plot(rows["animals"], rows["power"], color=DESIGN_COLOURS[design], lw=1.3, label=design)
    if target is not None:
        ax.axhline(target, color=style.GREY, lw=0.8, ls="--", label=f"target {target:g}")
    ax.set(xlabel="Animals in all tests", ylabel="Exact power", ylim=(0, 1.01), xlim=(0, None))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=1.2)
    return figure
