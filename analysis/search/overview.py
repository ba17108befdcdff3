"""The figure that a search result draws of itself."""

import pandas as pd
from matplotlib.figure import Figure

from analysis import style
from analysis.results.result import Result
from analysis.search import plots, tables

MOST_FEMALES, MOST_POOLS = 200_000, 100  # simulated again for the figure


def plot_result(result: Result) -> Figure:
    """Choices and mates beside theory. A large run is shown by its first females or replicates."""
    world = result.world
    figure, shown = _finite_pool(result) if world.males else _endless_pool(result)
    figure.suptitle(f"{style.text(world.rule)} ({world.process}): {shown}", fontsize=10.5)
    return figure


def _finite_pool(result: Result) -> tuple[Figure, str]:
    world = result.world
    count = min(world.replicates, MOST_POOLS, max(2, MOST_FEMALES // world.females))
    pools = [result.agents(replicate=n) for n in range(count if result.is_complete else 1)]
    figure, (left, right) = style.panels(1, 2)
    plots.plot_mating_order(tables.mating_order_table(world, pools), left, world.rule)
    plots.plot_unmated(tables.unmated_table(world, pools), right, world.rule)
    return figure, f"females {world.females:,}, males {world.males:,}, replicates {len(pools)}"


def _endless_pool(result: Result) -> tuple[Figure, str]:
    world, rule = result.world, result.world.rule
    cut_off = result.is_complete and result.outcomes["unfinished"].value

    def fair(table: pd.DataFrame) -> pd.DataFrame:
        """Theory describes females who are never cut off, so it is left out if any were."""
        return table.drop(columns=table.filter(like="_theory").columns) if cut_off else table

    quality = result.agents(first=MOST_FEMALES)["mate_quality"]
    mates = fair(tables.mate_quality_table(world, quality))
    shown = f"matings {quality.count():,}" + (f", cut off {cut_off:.1%}" if cut_off else "")
    if rule == "best-of-n" or not result.is_complete:
        return plots.plot_mate_quality(mates, rule=rule), shown

    met = tables.encounters(result)
    responses = fair(tables.response_table(world, met))
    figure, grid = style.panels(2, 2)
    plots.plot_acceptance(responses, grid[0, 0], rule)
    plots.plot_inspection(responses, grid[0, 1], rule)
    plots.plot_decision_times(fair(tables.decision_time_table(world, met)), grid[1, 0], rule)
    plots.plot_mate_quality(mates, grid[1, 1], rule)
    return figure, f"encounters {len(met):,}, {shown}"
