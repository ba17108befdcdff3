"""The tables behind the figures of a courtship run."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.courtship.parameters import CourtshipWorld
from analysis.courtship.changing import scales
from analysis.courtship.cues import undisturbed_pool
from analysis.courtship.theory import (
    encounters_at,
    fixed_outcomes,
    optimal_threshold,
    pool_met,
    steady,
)
from analysis.results.result import Result
from analysis.results.theory import NoTheoryError

LONG_LIFE = 3000  # search times; beyond it, the end of life is too small a part to see


def densities(world: CourtshipWorld, threshold: float | None = None) -> pd.DataFrame:
    """The density of attractiveness among refusing and among accepting females.

    Given the `threshold` that males keep, it allows for the females whom their matings reset.
    In a changing environment it is the mean over the two states.
    """
    pool = undisturbed_pool(world) if threshold is None else pool_met(world, threshold)
    x = np.linspace(0, 1, 401)
    curves = {
        stage: np.mean([cue.density(x / top) / top * (x <= top) for top in scales(world)], axis=0)
        for stage, cue in (("refusing", pool.refusing), ("accepting", pool.accepting))
    }
    return pd.DataFrame({"attractiveness": x, **curves})


def cross_section_of(females: pd.DataFrame) -> pd.DataFrame:
    """The density of attractiveness within each stage, as found among these `females`."""
    rows: list[tuple[str, float, float, float]] = []
    for accepting, values in females.groupby("accepting")["attractiveness"]:
        bins = int(np.clip(np.sqrt(len(values)), 4, 25))
        for place, count in enumerate(np.histogram(values, bins, range=(0, 1))[0]):
            stage, share = "accepting" if accepting else "refusing", count / len(values)
            se = np.sqrt(share * (1 - share) / len(values))
            rows.append((stage, (place + 0.5) / bins, share * bins, se * bins))
    return pd.DataFrame(rows, columns=["stage", "attractiveness", "simulated", "se"])


def success_curve(world: CourtshipWorld, thresholds: ArrayLike) -> pd.DataFrame:
    """The matings in a life when all males keep each of these thresholds."""

    def matings(z: float) -> float:
        if world.lifetime > LONG_LIFE * world.search_time:
            return world.lifetime * float(encounters_at(world, z).mating_rate)
        return fixed_outcomes(world, z)[0]["matings"]

    values = np.atleast_1d(np.asarray(thresholds, float))
    return pd.DataFrame({"threshold": values, "matings": [matings(z) for z in values]})


def best_in_each_state(world: CourtshipWorld) -> list[float]:
    """The best threshold in each state of a changing environment; none in a steady one."""
    return list(scales(world) * optimal_threshold(steady(world))) if world.environment_rate else []


def lives(result: Result, males: int = 10) -> pd.DataFrame:
    """The first few males after each encounter: male, age, threshold and the rest of their state.

    Each starts with a row at age 0, which holds only his initial threshold.
    """
    world = result.world
    males = min(males, world.males)
    table = result.history(range(males)).reset_index().rename(columns={"agent": "male"})
    table = table.assign(age=table["clock"] - world.birth).query("encounters > 0")
    born = pd.DataFrame({"male": range(males), "age": 0.0, "threshold": world.initial_threshold})
    joined = pd.concat([born, table]) if len(table) else born
    return joined.sort_values(["male", "age"], ignore_index=True)


def mating_shares(males: pd.DataFrame, world: CourtshipWorld, threshold: float) -> pd.DataFrame:
    """The share of `males` with each number of matings, beside that at a fixed `threshold`."""
    encounters = encounters_at(world, threshold)
    shares = males["matings"].value_counts(normalize=True)
    counts = np.arange(max(shares.index.min() - 1, 0), shares.index.max() + 2)
    try:
        chances = pd.Series(encounters.mating_distribution(world.last_start - world.birth))
        expected = chances.reindex(counts, fill_value=0).to_numpy()
    except NoTheoryError:
        expected = np.nan
    simulated = shares.reindex(counts, fill_value=0).to_numpy()
    se = np.sqrt(simulated * (1 - simulated) / len(males))
    return pd.DataFrame({"matings": counts, "simulated": simulated, "se": se, "theory": expected})
