"""The figure that a courtship result draws of itself."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from abm.engine.setup import Setup
from analysis import style
from analysis.courtship import plots, tables
from analysis.courtship.theory import optimal_threshold
from analysis.results.result import Result

MOST_ENCOUNTERS = 30_000_000  # simulated again for the figure


def plot_result(result: Result) -> Figure:
    """Thresholds and matings beside theory and, in a finite pool, the females too."""
    world, setup = result.world, result.setup
    best, strategy = optimal_threshold(world), world.strategy
    kept = result.outcomes["final_threshold"].value
    figure, grid = style.panels(2, 2, figsize=(9, 6.8)) if world.females else style.panels(1, 3)
    thresholds, matings, *others = grid.flat

    youth = min(world.lifetime, tables.LONG_LIFE * world.search_time)
    given = world.model_dump(exclude_unset=True)
    young = Setup(setup.model, given | {"lifetime": youth}, setup.rule)
    lives = tables.lives(replace(result, setup=young))
    plots.plot_thresholds(lives, best, thresholds, strategy)

    males = result.agents(int(MOST_ENCOUNTERS / (1 + result.outcomes["encounters"].value)))
    fixed = strategy == "fixed"
    shares = tables.mating_shares(males, world, world.initial_threshold if fixed else best)
    label = "theory" if fixed else result.theory.yardstick_name or "best fixed threshold"
    plots.plot_matings(shares, matings, strategy, label)

    if world.females:
        females = result.partners()
        plots.plot_attractiveness(tables.densities(world, kept), females, others[0])
        plots.plot_cycle(females, others[1])
    else:
        top = min(1, max(2.2 * best, 1.2 * kept, 0.1))
        curve = tables.success_curve(world, np.linspace(0, top, 41))
        plots.plot_success(curve, result.table(), others[0], strategy)
    return figure
