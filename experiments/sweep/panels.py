"""The figures that suit a sweep, with their captions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from analysis.formatting import in_a_row
from experiments.report.page import Panel
from experiments.sweep import plots
from experiments.sweep.folder import SweepRecord
from experiments.sweep.job import Labels

OUTCOMES_DRAWN, MOST_FACETS, MOST_NAMES, MOST_SAMPLED = 7, 4, 24, 8
MOST_COLOURS = len(plots.MARKERS)
MOST_DOTS = 4000  # in one cloud or line
MOST_MAP_ROWS = 12
_RULES = ("rule", "strategy")


def outcome_panel(
    record: SweepRecord, table: pd.DataFrame, yardstick: str, outcomes: Sequence[str] = ()
) -> Panel:
    """The figure that suits this summary, with a caption that says what it leaves out."""
    left_out: list[str] = []
    known = list(table["outcome"].unique())
    if not (record["varied"] and known):
        raise InputError("there is nothing to draw: this sweep varies nothing, or has no runs yet")
    for name in set(outcomes) - set(known):
        raise unknown("outcome", name, known)
    ends = table.groupby("outcome", sort=False)["mean"].agg(["min", "max"])
    steady = ends["min"][ends["min"] == ends["max"]]
    if outcomes or len(steady) == len(known):
        steady = steady[:0]
    known = [name for name in known if name not in steady]
    if not outcomes and len(known) > OUTCOMES_DRAWN:
        left_out.append(f"the first {OUTCOMES_DRAWN} of {len(known)} outcomes")
    table = table[table["outcome"].isin(outcomes or known[:OUTCOMES_DRAWN])].reset_index(drop=True)
    if record["sampled"]:
        figure, caption = _of_sample(record, table, left_out)
    else:
        figure, caption = _of_grid(record, table, yardstick, left_out)
    if len(steady):
        always = [f"{name} is {value:g}" for name, value in steady[:OUTCOMES_DRAWN].items()]
        caption += f" At every point, {in_a_row(always)}."
    if left_out:
        caption += f" It shows {in_a_row(left_out)}; summary.csv has them all."
    return Panel("summary", "Outcomes beside their theory", caption, figure, table)


def _of_sample(record: SweepRecord, table: pd.DataFrame, left_out: list[str]) -> tuple[Any, str]:
    sampled, ranges = record["sampled"], record["sample"]["ranges"]
    hue = [name for name in record["varied"] if name not in sampled]
    if len(found := plots.levels(table, hue)) > MOST_COLOURS:
        left_out.append(f"{MOST_COLOURS} of the grid's {len(found)} cells")
        table = pd.concat(plots.select(table, level) for level in found[:MOST_COLOURS])
    if len(sampled) > MOST_SAMPLED:
        left_out.append(f"{MOST_SAMPLED} of {len(sampled)} sampled parameters")
    scales = {name: ranges[name]["log"] for name in sampled[:MOST_SAMPLED]}
    figure = plots.plot_clouds(_thinned(table, left_out), scales, hue, _labels(record))
    caption = (
        "Each dot is the mean at one point of the sample, in which all parameters vary at once."
    )
    if table["theory"].notna().any():
        caption += " In the last column, a dot on the line agrees with theory."
    return figure, caption


def _of_grid(
    record: SweepRecord, table: pd.DataFrame, yardstick: str, left_out: list[str]
) -> tuple[Any, str]:
    counts = {name: table[name].nunique() for name in record["varied"]}
    numeric = [name for name in counts if table[name].dtype.kind in "fiu"]
    # The longest numeric axis goes along x, and rules take the colours.
    x = max(numeric or counts, key=lambda name: counts[name])
    rest = sorted(
        (name for name in counts if name != x),
        key=lambda name: (name not in _RULES, name in numeric, -counts[name]),
    )
    y = max((n for n in rest if n in numeric), key=lambda name: counts[name], default=None)
    if y and counts[y] > 5 and table[[x, y]].notna().all(axis=None):
        most = min(MOST_FACETS, max(MOST_MAP_ROWS // table["outcome"].nunique(), 1))
        facets = _facets(table, [name for name in rest if name != y], most, left_out)
        caption = "Each cell is a mean over replicates."
        if table["theory"].notna().any():
            caption += " Where agents follow theory, their difference is noise, without a pattern."
        return plots.plot_maps(table, x, y, facets, _labels(record)), caption
    for name, most in (
        (x, MOST_NAMES * (x not in numeric)),
        *((n, MOST_COLOURS) for n in rest[:1]),
    ):
        if 0 < most < counts[name]:
            kept = table[name].dropna().unique()[np.linspace(0, counts[name] - 1, most, dtype=int)]
            table = table[table[name].isin(kept) | table[name].isna()]
            left_out.append(f"{most} of the {counts[name]:,} values of {name}")
    facets = _facets(table, rest[1:], MOST_FACETS, left_out)
    table = pd.concat(plots.select(table, facet) for facet in facets)
    table = _thinned(table[~table.index.duplicated()].sort_index(), left_out)
    figure = plots.plot_lines(table, x, rest[:1], facets, _labels(record), yardstick)
    caption = "Dots are means over replicates, with 95% intervals that may be hidden behind them."
    if table[x].isna().any():
        caption += f" A rule that does not use {x} is a level line."
    return figure, caption


def sensitivity_panel(record: SweepRecord, indices: pd.DataFrame) -> Panel:
    left_out: list[str] = []
    outcomes = indices["outcome"].unique()
    if len(outcomes) > OUTCOMES_DRAWN:
        left_out.append(f"the first {OUTCOMES_DRAWN} of {len(outcomes)} outcomes")
    table = indices[indices["outcome"].isin(outcomes[:OUTCOMES_DRAWN])]
    grid = [name for name in record["varied"] if name not in record["sampled"]]
    figure = plots.plot_indices(table, _facets(table, grid, MOST_FACETS, left_out))
    caption = (
        "Sobol indices with 95% bootstrap intervals: the share of each outcome's variance over "
        "these ranges that a parameter explains alone, and in all with its interactions. There "
        "are none for an outcome that never varies, or that is missing at any point."
    )
    if indices["total_theory"].notna().any():
        caption += " Ticks are the indices of theory at the same points."
    if indices["noise"].max() > 0.01:
        caption += (
            f" Simulation noise is up to {indices['noise'].max():.0%} of the variance, and adds as "
            "much to the total indices; more animals or replicates reduce it."
        )
    if left_out:
        caption += f" It shows {in_a_row(left_out)}; sensitivity.csv has them all."
    return Panel("sensitivity", "Which parameters matter", caption, figure, indices)


def _facets(
    table: pd.DataFrame, names: Sequence[str], most: int, left_out: list[str]
) -> list[dict[str, Any]]:
    found = plots.levels(table, names)
    # A rule that ignores one of these parameters appears in every panel, and needs none of its own.
    partial = [level for level in found if len(level) < len(names)]
    within = [a for a in partial if any(a.items() < b.items() for b in found)]
    found = [level for level in found if level not in within]
    if len(found) > most:
        left_out.append(f"{most} of {len(found):,} settings of {in_a_row(names)}")
    return [found[n] for n in np.linspace(0, len(found) - 1, min(most, len(found)), dtype=int)]


def _thinned(table: pd.DataFrame, left_out: list[str]) -> pd.DataFrame:
    step = -(-len(table) // (MOST_DOTS * table["outcome"].nunique()))
    if step > 1:
        left_out.append(f"one point in {step}")
    return table[table.groupby("outcome", observed=True).cumcount() % step == 0]


def _labels(record: SweepRecord) -> Labels:
    return {**record["parameters"], **record["outcomes"]}
