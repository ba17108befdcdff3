"""The tables behind the study's figures and claims, made from its experiments and from theory."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.courtship.design import APPROXIMATIONS, CELL, MEASURES, PAPER_MALES, TRUE_MEANS
from matechoice import courtship

CYCLE_PANELS = ("ACE", "BDF")  # Figure 2 has a column for each population


class Cycle(NamedTuple):
    """One population of females, as Figure 2 shows it."""

    name: str
    stages: pd.DataFrame  # the densities of the distances that a cycle covers
    her: pd.DataFrame  # one female through a week
    densities: pd.DataFrame  # of attractiveness, by theory
    pool: pd.DataFrame  # a row for each simulated female


def stage_lengths(beta: float, gamma: float) -> pd.DataFrame:
    """The densities of the three distances (eqs 29, 30). One that is always 0 has none."""
    x, rest = np.linspace(0, 1, 401), 1 - beta - gamma
    stages = {
        "jump": 2 * np.maximum(beta - x, 0) / beta**2 if beta else np.nan,
        "refusing": ((beta <= x) & (x <= gamma)) / (gamma - beta),
        "accepting": (x <= rest) / rest if rest else np.nan,
    }
    return pd.DataFrame({"distance": x} | stages)


def cycle_table(cycles: Iterable[Cycle]) -> pd.DataFrame:
    """Figure 2: the numbers in each of its panels."""
    parts = []
    for cycle, letters in zip(cycles, CYCLE_PANELS, strict=True):
        stages = cycle.stages.melt("distance", var_name="stage", value_name="theory").dropna()
        exact = cycle.densities.melt("attractiveness", var_name="stage", value_name="theory")
        drawn = (stages, cycle.her, pd.concat([courtship.cross_section_of(cycle.pool), exact]))
        parts += [part.assign(panel=letter) for part, letter in zip(drawn, letters, strict=True)]
    columns = ["panel", "stage", "distance", "day", "attractiveness", "theory", "simulated", "se"]
    return pd.concat(parts, ignore_index=True)[columns].sort_values("panel", kind="stable")


def surfaces() -> pd.DataFrame:
    """Figure 3: the best threshold for each belief, its approximations, and the belief's cost."""
    world = courtship.world()
    u, v = (axis.ravel() for axis in np.mgrid[0.1:0.6:51j, 0.2:0.8:61j])
    table = pd.DataFrame({"u": u, "v": v})
    table["bayes"] = [
        courtship.bayes_threshold(*pair, world.waste) for pair in zip(u, v, strict=True)
    ]
    expansion = courtship.Expansion(TRUE_MEANS, courtship.taylor_coefficients(world.waste))
    for order, name in enumerate(APPROXIMATIONS):
        table[name] = expansion(u, v, order)
    table["relative_cost"] = courtship.limit_pool().relative_cost(table["bayes"], world.cost_ratio)
    return table


def costs() -> pd.DataFrame:
    """Figure 4's curves: over the threshold for three prevalences, and over a change of belief."""
    world = courtship.world()
    best = courtship.bayes_threshold(*TRUE_MEANS, world.waste)
    z, du = np.linspace(0, 0.95, 96), np.linspace(-0.15, 0.15, 31)
    parts = []
    for prevalence in (0.001, 0.01, 0.1):
        pool = courtship.limit_pool(prevalence)
        curves = {
            "prevalence": prevalence,
            "threshold": z,
            "acceptance_over_prevalence": pool.acceptance(z) / prevalence,
            "relative_cost": pool.relative_cost(z, world.cost_ratio),
            "best_threshold": courtship.optimal_threshold(world.replace(prevalence=prevalence)),
        }
        parts.append(pd.DataFrame(curves))
    for ratio in (0, ridge_slope(), 1, 1.5, 2):
        moved = [courtship.bayes_threshold(1 / 3 + d, 1 / 2 + ratio * d, world.waste) for d in du]
        parts.append(pd.DataFrame({"ratio": ratio, "du": du, "correction": np.array(moved) - best}))
    return pd.concat(parts, ignore_index=True)


def ridge_slope() -> float:
    """Δv/Δu, the direction in which beliefs can move and leave the best threshold unchanged."""
    b = courtship.taylor_coefficients(courtship.world().waste)
    return float(-b[1, 0] / b[0, 1])


def over_starts(runs: pd.DataFrame) -> pd.DataFrame:
    """Average independent runs over their initial thresholds, with standard errors."""
    settings = [name for name in ("reading", "slope_scale", "beta", "gamma") if name in runs]
    keys = [runs[name] for name in settings + CELL]
    means = runs[MEASURES].groupby(keys, sort=False, dropna=False).mean()
    variances = runs[[f"{name}_se" for name in MEASURES]] ** 2
    cells = variances.groupby(keys, sort=False, dropna=False)
    return pd.concat([means, cells.sum() ** 0.5 / cells.count()], axis=1).reset_index()


def sampling_errors(runs: pd.DataFrame) -> pd.DataFrame:
    """The standard error of each run's matings, in per cent, at the paper's number of males."""
    scale = 100 * np.sqrt(runs["males"] / PAPER_MALES) / runs["expected_matings"]
    return runs[[*CELL, "initial_threshold"]].assign(
        counted_error=scale * runs["matings_se"], expected_error=scale * runs["expected_matings_se"]
    )


def slope_changes(scaled: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """The linear strategy's gain with scaled slopes, less its gain in the unscaled `runs`."""
    usual = over_starts(runs)[[*CELL, "gain", "gain_se"]]
    both = over_starts(scaled).merge(usual, on=CELL, suffixes=("", "_unscaled"))
    return both[["slope_scale", *CELL, "expected_matings", "expected_matings_se"]].assign(
        change=both["gain"] - both["gain_unscaled"],
        change_se=np.hypot(both["gain_se"], both["gain_se_unscaled"]),
    )
