"""The tables behind the study's figures and claims, made from its experiments and from theory."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from abm.courtship.full_model import populations
from experiments.courtship.design import (
    APPROXIMATIONS,
    BATCHES,
    CELL,
    FEMALES,
    MEASURES,
    NO_CHANGE,
    PAPER_MALES,
    STARTS,
    TRUE_MEANS,
    VISIBLE_PREVALENCE,
    best_matings,
    fixed_matings,
)
from matechoice import courtship

CYCLE_PANELS = ("ACEG", "BDFH")  # Figure 2 has a column for each population
STAGES = ["jump", "refusing", "accepting"]


class Cycle(NamedTuple):
    """One population of females, as Figure 2 shows it."""

    name: str
    stages: pd.DataFrame  # beta, gamma and the densities of the distances that a cycle covers
    her: pd.DataFrame | None  # one simulated female through a week
    densities: pd.DataFrame  # of attractiveness, by theory
    pool: pd.DataFrame | None  # a row for each simulated female


def stage_lengths(beta: float, gamma: float) -> pd.DataFrame:
    """The densities of the three distances (eqs 29, 30). One that is always 0 has none."""
    x, rest = np.linspace(0, 1, 401), 1 - beta - gamma
    stages = {
        "jump": 2 * np.maximum(beta - x, 0) / beta**2 if beta else np.nan,
        "refusing": ((beta <= x) & (x <= gamma)) / (gamma - beta),
        "accepting": (x <= rest) / rest if rest else np.nan,
    }
    return pd.DataFrame({"beta": beta, "gamma": gamma, "distance": x} | stages)


def trajectories(cycle: Cycle) -> pd.DataFrame:
    """Where and when each stage ends, if all three distances are at their mean or their maximum."""
    beta, gamma = cycle.stages[["beta", "gamma"]].iloc[0]
    world = courtship.world(beta=beta, gamma=gamma, prevalence=VISIBLE_PREVALENCE)
    rest, paces = 1 - beta - gamma, [0, world.refusing_pace, world.accepting_pace]
    distances = {"mean": [beta / 3, (beta + gamma) / 2, rest / 2], "maximal": [beta, gamma, rest]}
    return pd.concat(
        pd.DataFrame({
            "trajectory": name, "stage": STAGES, "attractiveness": np.cumsum(rises),
            "day": np.cumsum(np.multiply(rises, paces)) / 1440,
        })
        for name, rises in distances.items()
    )  # fmt: skip


def cycle_table(cycles: Iterable[Cycle]) -> pd.DataFrame:
    """Figure 2: the numbers in each of its panels."""
    parts = []
    for cycle, letters in zip(cycles, CYCLE_PANELS, strict=True):
        stages = cycle.stages.melt("distance", STAGES, "stage", "theory").dropna()
        section = cycle.densities.melt("attractiveness", var_name="stage", value_name="theory")
        if cycle.pool is not None:
            section = pd.concat([courtship.cross_section_of(cycle.pool), section])
        drawn = zip((stages, trajectories(cycle), section, cycle.her), letters, strict=True)
        parts += [part.assign(panel=letter) for part, letter in drawn if part is not None]
    columns = ["panel", "stage", "trajectory", "distance", "day", "attractiveness", "theory"]
    table = pd.concat(parts, ignore_index=True).reindex(columns=[*columns, "simulated", "se"])
    return table.sort_values("panel", kind="stable")


def full_model() -> pd.DataFrame:
    """Figure 9: the two means and the best threshold of each population."""
    every = populations()
    (u, v), best = every.means.T, every.best_thresholds(courtship.world().waste)
    return pd.DataFrame(
        {"beta": every.beta, "gamma": every.gamma, "u": u, "v": v, "best_threshold": best}
    )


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


def optima() -> pd.DataFrame:
    """The threshold with the highest mating rate, found by search, for sets of four durations."""
    rows = []
    for ratio, search, mate, refusal in product((0.5, 1, 8), (1, 4), (5, 60), (0, 0.5)):
        wasted = ratio * search
        times = {"search_time": search, "court_time": (1 - refusal) * wasted}
        times |= {"mate_time": mate, "refusal_time": refusal * wasted}
        world = courtship.world(**times)
        best = minimize_scalar(
            lambda z, world: -courtship.Encounters.at(z, world).mating_rate, bounds=(0, 1),
            args=(world,), options={"xatol": 1e-8},
        ).x  # fmt: skip
        acceptance = float(courtship.limit_pool().acceptance(best))
        rows.append(times | {"cost_ratio": ratio, "best_threshold": best, "acceptance": acceptance})
    return pd.DataFrame(rows)


def ridge_slope() -> float:
    """Δv/Δu, the direction in which beliefs can move and leave the best threshold unchanged."""
    b = courtship.taylor_coefficients(courtship.world().waste)
    return float(-b[1, 0] / b[0, 1])


def over_starts(runs: pd.DataFrame) -> pd.DataFrame:
    """Average independent runs over their initial thresholds, with standard errors."""
    settings = ["reading", "slope_scale", "population_model", "initial_count", *FEMALES, *CELL]
    settings += ["reward_step", "refusal_step"]
    keys = [runs[name] for name in settings if name in runs]
    means = runs[MEASURES].groupby(keys, sort=False, dropna=False).mean()
    variances = runs[[f"{name}_se" for name in MEASURES]] ** 2
    cells = variances.groupby(keys, sort=False, dropna=False)
    return pd.concat([means, cells.sum() ** 0.5 / cells.count()], axis=1).reset_index()


def sampling_errors(runs: pd.DataFrame) -> pd.DataFrame:
    """The standard error of each run's matings, in per cent, at the paper's number of males."""
    scale = 100 * np.sqrt(runs["males"] / PAPER_MALES) / runs["expected_matings"]
    return runs[["reading", *CELL, "initial_threshold", "matings"]].assign(
        counted_error=scale * runs["matings_se"], expected_error=scale * runs["expected_matings_se"]
    )


def slope_changes(scaled: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """The linear strategy's gain with scaled slopes, less its gain in the unscaled `runs`."""
    cell = ["reading", *CELL]
    usual = runs.groupby(cell)[BATCHES].mean()
    batches = scaled.groupby(["slope_scale", *cell])[BATCHES].mean()
    changes = batches - usual.loc[batches.index.droplevel("slope_scale")].to_numpy()
    change = pd.DataFrame({"change": changes.mean(axis=1), "change_se": changes.sem(axis=1)})
    shown = ["slope_scale", *cell, "expected_matings", "expected_matings_se"]
    return over_starts(scaled)[shown].merge(change.reset_index())


def gain_by_starts(wide: pd.DataFrame) -> pd.Series:
    """The best learner's gain when initial thresholds are spread evenly, by the highest of them."""
    matings = wide.pivot_table("expected_matings", "initial_threshold", CELL).cumsum().max(axis=1)
    fixed = np.cumsum([fixed_matings((start,)) for start in matings.index])
    return 100 * (matings / fixed - 1)


def with_yardsticks(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs over their starts, beside exact theory for males who do not learn."""
    cells = over_starts(runs)
    females = [name for name in FEMALES if name in cells]
    worlds = cells[females].drop_duplicates().to_dict("records")
    exact = [
        world | {"best_fixed_matings": best_matings(**world),
                 "fixed_matings": fixed_matings(STARTS, **world)}
        for world in worlds
    ]  # fmt: skip
    return cells.merge(pd.DataFrame(exact), on=females)


def best_of(cells: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each value of `by`, the row with the most matings."""
    return cells.loc[cells.groupby(by, sort=False)["expected_matings"].idxmax()]


def cost_of_change(cells: pd.DataFrame) -> pd.DataFrame:
    """The best learner of poor memory in each changing environment, and his `loss` to the change.

    The loss is in per cent of the best one's matings where each male stays in one of the states.
    """
    pairs = ["reading", "environment_shift"]
    best = best_of(cells[cells["memory"] <= 0.25], [*pairs, "environment_rate"])
    is_steady = best["environment_rate"] == NO_CHANGE
    both = best[~is_steady].merge(best[is_steady], on=pairs, suffixes=("", "_steady"))
    kept = both["expected_matings"] / both["expected_matings_steady"]
    error = np.hypot(both["expected_matings_se"], kept * both["expected_matings_se_steady"])
    return both[best.columns].assign(
        loss=100 * (1 - kept), loss_se=100 * error / both["expected_matings_steady"]
    )
