"""A sweep's report: which figure suits its design, and the page that holds it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from analysis.results.description import as_typed
from analysis.wording import in_a_row
from experiments.output import figure_files
from experiments.report.page import Block, Notice, Panel, Table, page
from experiments.sweep import plots
from experiments.sweep.results import SweepResult

MOST_OUTCOMES, MOST_FACETS, MOST_NAMES, MOST_SAMPLED = 7, 4, 24, 8
MOST_COLOURS = len(plots.MARKERS)
MOST_DOTS = 4000  # in one cloud or line
MOST_MAP_ROWS = 12
_RULES = ("rule", "strategy")


def panels_of(result: SweepResult) -> list[Panel]:
    """The figures that a sweep has: its Sobol indices, and its outcomes if anything varies."""
    panels = []
    if result.sensitivity is not None:
        panels.append(_sensitivity_panel(result, result.sensitivity))
    if result.varied and len(result.summary):
        panels.append(outcome_panel(result))
    return panels


def report_files(result: SweepResult) -> dict[str, bytes]:
    """The report and its figures, as the contents of files by name."""
    summary, panels = result.summary, panels_of(result)
    files: dict[str, bytes] = {}
    for panel in panels:
        files |= figure_files(panel.name, panel.figure)
    blocks: list[Block] = [Notice(_sentence(note)) for note in result.notes]
    blocks += [_agreement(result), *panels]
    if not panels:
        blocks.append(Table("Outcomes", summary))
    named = {name: result.record["parameters"][name] for name in result.varied}
    named |= {name: result.record["outcomes"][name] for name in summary["outcome"].unique()}
    meanings = pd.DataFrame(
        [(k, *v) for k, v in named.items()], columns=["name", "meaning", "unit"]
    )
    blocks.append(Table("What the names mean", meanings))
    fixed = {name: as_typed(value) for name, value in result.record["fixed"].items()}
    html = page(
        f"A sweep of {result.model}"
        + (f" over {in_a_row(result.varied)}" if result.varied else ""),
        blocks,
        subtitle=f"{result.finished:,} runs at {result.by_point.index.nunique():,} points"
        + (f", with {in_a_row([f'{k} = {v}' for k, v in fixed.items()])}." if fixed else "."),
        seed=result.seed,
        files=files,
    )
    return files | {"report.html": html.encode()}


def outcome_panel(result: SweepResult, outcomes: Sequence[str] = ()) -> Panel:
    """The figure that suits this design, with a caption that says what it leaves out."""
    table, left_out = result.summary, []
    known = list(table["outcome"].unique())
    for name in set(outcomes) - set(known):
        raise unknown("outcome", name, known)
    if not (result.varied and known):
        raise InputError("there is nothing to draw: this sweep varies nothing, or has no runs yet")
    ends = table.groupby("outcome", sort=False)["mean"].agg(["min", "max"])
    steady = ends["min"][ends["min"] == ends["max"]]
    if outcomes or len(steady) == len(known):
        steady = steady[:0]
    known = [name for name in known if name not in steady]
    if not outcomes and len(known) > MOST_OUTCOMES:
        left_out.append(f"the first {MOST_OUTCOMES} of {len(known)} outcomes")
    table = table[table["outcome"].isin(outcomes or known[:MOST_OUTCOMES])].reset_index(drop=True)
    draw = _clouds if result.record["sampled"] else _grid
    figure, caption = draw(result, table, left_out)
    if len(steady):
        always = [f"{name} is {value:g}" for name, value in steady[:MOST_OUTCOMES].items()]
        caption += f" At every point, {in_a_row(always)}."
    if left_out:
        caption += f" It shows {in_a_row(left_out)}; summary.csv has them all."
    return Panel("summary", "Outcomes beside their theory", caption, figure, table)


def _clouds(result: SweepResult, table: pd.DataFrame, left_out: list[str]) -> tuple[Any, str]:
    sampled, ranges = result.record["sampled"], result.record["sample"]["ranges"]
    hue = [name for name in result.varied if name not in sampled]
    if len(found := plots.levels(table, hue)) > MOST_COLOURS:
        left_out.append(f"{MOST_COLOURS} of the grid's {len(found)} cells")
        table = pd.concat(plots.select(table, level) for level in found[:MOST_COLOURS])
    if len(sampled) > MOST_SAMPLED:
        left_out.append(f"{MOST_SAMPLED} of {len(sampled)} sampled parameters")
    scales = {name: ranges[name]["log"] for name in sampled[:MOST_SAMPLED]}
    figure = plots.plot_clouds(_thinned(table, left_out), scales, hue, _labels(result))
    caption = (
        "Each dot is the mean at one point of the sample, in which all parameters vary at once."
    )
    if table["theory"].notna().any():
        caption += " In the last column, a dot on the line agrees with theory."
    return figure, caption


def _grid(result: SweepResult, table: pd.DataFrame, left_out: list[str]) -> tuple[Any, str]:
    counts = {name: table[name].nunique() for name in result.varied}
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
        return plots.plot_maps(table, x, y, facets, _labels(result)), caption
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
    yardstick = " or ".join(result.mentioned("yardstick"))
    figure = plots.plot_lines(table, x, rest[:1], facets, _labels(result), yardstick)
    caption = "Dots are means over replicates, with 95% intervals that may be hidden behind them."
    if table[x].isna().any():
        caption += f" A rule that does not use {x} is a level line."
    return figure, caption


def _sensitivity_panel(result: SweepResult, indices: pd.DataFrame) -> Panel:
    left_out: list[str] = []
    outcomes = indices["outcome"].unique()
    if len(outcomes) > MOST_OUTCOMES:
        left_out.append(f"the first {MOST_OUTCOMES} of {len(outcomes)} outcomes")
    table = indices[indices["outcome"].isin(outcomes[:MOST_OUTCOMES])]
    grid = [name for name in result.varied if name not in result.record["sampled"]]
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


def _agreement(result: SweepResult) -> str:
    """How often theory lies within the interval, and why it is missing where it is."""
    summary, said = result.summary, []
    tested = summary[summary["theory"].notna() & (summary["se"] > 0)]
    if len(tested):
        inside = tested["theory"].between(tested["low"], tested["high"]).sum()
        said.append(
            f"Theory ({in_a_row(result.mentioned('basis'))}) lies within the 95% interval for "
            f"{inside:,} of {len(tested):,} means ({inside / len(tested):.0%})."
        )
    if summary["theory"].isna().any():
        # A note's later sentences give figures for its own point.
        reasons = dict.fromkeys(note.partition(". ")[0] for note in result.mentioned("note"))
        said += [_sentence(reason) for reason in list(reasons)[:1]]
    return " ".join(said)


def _labels(result: SweepResult) -> Mapping[str, Sequence[str]]:
    return {**result.record["parameters"], **result.record["outcomes"]}


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:].rstrip('.')}."
