"""Outcomes beside their theory, for a model that has no plot of its own."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from abm.engine.outcomes import Estimate
from analysis import style
from analysis.results.scores import widened


def plot_outcomes(table: pd.DataFrame, outcomes: Mapping[str, Estimate]) -> Figure:
    """One panel an outcome, from the table that `compare` gives."""
    figure, axes = style.panels(1, len(table), figsize=(min(11, 1 + 1.8 * len(table)), 3))
    for ax, row in zip(axes, table.itertuples(), strict=True):
        if pd.notna(row.theory):
            ax.axhline(row.theory, color=style.GREY, label="theory")
        style.points(
            ax, [0], [row.simulated], widened([row.se], outcomes[row.outcome].count), label="agents"
        )
        ax.set(xticks=[], ylabel=style.text(row.outcome.replace("_", " ")))
    axes[0].legend()
    return figure
