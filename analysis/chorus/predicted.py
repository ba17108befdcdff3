"""The plot of a chorus that was predicted from a fit."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import style
from analysis.results.scores import widened

_SHOWN = 24  # callers, beyond which their names would collide


def plot_prediction(table: pd.DataFrame, observations: int, ax: Axes | None = None) -> Figure:
    """Each choice's predicted share in its interval, with the agents' share on it.

    Among many callers, only the likeliest are shown.
    """
    callers, title = table[table["outcome"].str.fullmatch(r"chose_\d+")], "Caller chosen"
    names = callers["stimulus"]
    numbered = names + " (caller " + callers["outcome"].str.removeprefix("chose_") + ")"
    callers = callers.assign(stimulus=names.mask(names.duplicated(keep=False), numbered))
    if len(callers) > _SHOWN:
        title += f" (the likeliest {_SHOWN} of {len(callers):,})"
        callers = callers.nlargest(_SHOWN, "predicted")
    rows = pd.concat([callers, table[table["outcome"] == "no_response"]])
    if ax is None:
        ax = style.panels(figsize=(6, 1.5 + 0.3 * len(rows)))[1][0]
    figure, ax = style.axes(ax)
    y = np.arange(len(rows))
    ax.barh(
        y, rows["high"] - rows["low"], 0.6, rows["low"], color=style.SKY, alpha=0.4,
        label="95% interval from the fit",
    )  # fmt: skip
    ax.vlines(rows["predicted"], y - 0.3, y + 0.3, color=style.INK, label="predicted")
    reach = 1.96 * widened(rows["se"], observations)
    ax.errorbar(
        rows["simulated"], y, xerr=reach, fmt="o", ms=4, elinewidth=1, color=style.BLUE,
        label="agents",
    )  # fmt: skip
    ax.set_yticks(y, [*map(style.text, callers["stimulus"]), "no response"])
    ax.set(xlabel="Share of females", ylabel=title, ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlim(0, min(ax.get_xlim()[1], 1))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return figure
