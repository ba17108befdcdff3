"""What simulated females did, in classes, beside the theory of the same classes.

Each table has the columns NAME, NAME_se and NAME_theory; the last is NaN where there is no theory.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.errors import InputError
from abm.search.parameters import SearchWorld
from abm.search.race import LEFT
from analysis.arrays import Floats
from analysis.results.result import Result, first_agents, pooled_agents
from analysis.results.theory import NoTheoryError
from analysis.search import curves
from analysis.search.theory import assess

_ACTIONS_AT_ONCE = 500_000  # about 250 MB while they are replayed
FEWEST = 10  # males in a class, below which its standard error means little


def encounters(result: Result, actions: int = 500_000) -> pd.DataFrame:
    """One row a male decided on: his `quality`, the `inspection` time and whether `accepted`.

    The first females of the run are replayed, as many as take about this many `actions`. The index
    numbers them, counting on through any further replicates. Of males assessed together, only the
    winner is accepted, and none is inspected beyond the end of the race.
    """
    world = result.world
    if world.males or world.rule == "best-of-n":
        raise InputError("encounters need an endless pool and a rule that decides male by male")
    each = max(pooled_agents(result, 100)["actions"].mean(), 1) * world.males_at_once
    names = {"male_quality": "quality", "male_looks": "inspection", "accepted": "accepted"}
    at_once = _ACTIONS_AT_ONCE / (5 if world.males_at_once > 1 else 1)  # her row is longer then
    parts, batch = [], math.ceil(at_once / each)
    for replicate, females in first_agents(result, math.ceil(actions / each)):
        for first in females[::batch]:
            history = result.history(females[first : first + batch], replicate)
            met = history[history["accepted"] | ~history["assessing"]]
            met = male_by_male(met)[list(names)]
            parts.append(met.set_axis(met.index.droplevel("action") + replicate * world.females))
    return pd.concat(parts).rename(columns=names)


def male_by_male(history: pd.DataFrame) -> pd.DataFrame:
    """A history with a row for each male of a group, as if he were the only one before her.

    `males_met` numbers him. He has rows until his group's race is over, even once he is left.
    """
    if "group_size" not in history or not history["group_size"].any():
        return history
    names = ("quality", "looks", "evidence", "verdict")
    group = {name: np.stack(history[f"group_{name}"].tolist()) for name in names}
    row, place = np.nonzero(np.arange(group["looks"].shape[1]) < history[["group_size"]].to_numpy())
    hers = history.drop(columns=history.filter(regex="^group_(?!size)").columns).iloc[row]
    quality, looks, evidence, verdict = (group[name][row, place] for name in names)
    return hers.assign(
        males_met=hers["males_met"] - hers["group_size"] + place + 1,
        male_quality=quality,
        male_looks=np.minimum(looks, hers["male_looks"]),
        # A diffusion is known only where it ends, which a beaten male does not reach.
        evidence=np.where(looks > hers["male_looks"], np.nan, evidence),
        assessing=(verdict != LEFT) & ~(hers["accepted"] & (place != hers["focus"])),
        accepted=hers["accepted"] & (place == hers["focus"]),
    )


def response_table(world: SearchWorld, met: pd.DataFrame, classes: int = 30) -> pd.DataFrame:
    """`acceptance` and `inspection` against male `quality`, from a table of encounters."""
    classes = int(np.clip(len(met) // (5 * FEWEST), min(12, classes), classes))
    edges = _quality_classes(world, classes)
    groups = met.groupby(pd.cut(met["quality"], edges), observed=False)
    males = groups.size().to_numpy()
    table = pd.DataFrame({"quality": _middles(edges), "males": males})
    for name, column in ("acceptance", "accepted"), ("inspection", "inspection"):
        table[name] = np.where(males >= FEWEST, groups[column].mean(), np.nan)
        table[f"{name}_se"] = np.where(males >= FEWEST, groups[column].sem(), np.nan)
        table[f"{name}_theory"] = np.nan
        with suppress(NoTheoryError):
            table[f"{name}_theory"] = curves.mean_response(world, edges)[name]
    return table


def decision_time_table(world: SearchWorld, met: pd.DataFrame, classes: int = 25) -> pd.DataFrame:
    """The share of males `accepted`, and `rejected`, per unit of inspection `time`."""
    longest = met["inspection"].quantile(0.99) if len(met) else 0
    if world.process == "walk" or longest == 0:
        width = max(1, math.ceil(longest / classes))
        edges = width * np.arange(max(math.ceil(longest / width), 4) + 1) + 0.5
        edges = np.insert(edges, 0, -0.5) if (met["inspection"] == 0).any() else edges
    else:
        edges = np.linspace(0, longest, classes + 1)
    table = pd.DataFrame({"time": _middles(edges)})
    expected = pd.DataFrame(np.nan, index=range(len(edges)), columns=["accepted", "rejected"])
    with suppress(NoTheoryError):
        expected = curves.decision_times(world, edges.clip(0)).mul(edges >= 0, axis=0)
    for name, these in ("accepted", met["accepted"]), ("rejected", ~met["accepted"]):
        table[name], table[f"{name}_se"] = _density(met["inspection"][these], edges, len(met))
        table[f"{name}_theory"] = np.diff(expected[name]) / np.diff(edges)
    return table


def mate_quality_table(world: SearchWorld, mates: ArrayLike, classes: int = 36) -> pd.DataFrame:
    """The density of the `quality` of these `mates`, and of all `males` for comparison."""
    quality = np.asarray(mates, dtype=float)
    quality = quality[np.isfinite(quality)]
    low, high = world.mean_quality + world.quality_sd * np.array([-3.5, 3.5])
    if len(quality):
        high = max(high, quality.mean() + 3.5 * quality.std())
    edges = np.linspace(low, high, classes + 1)
    table = pd.DataFrame({"quality": _middles(edges)})
    table["mates"], table["mates_se"] = _density(quality, edges, len(quality))
    anyone = SearchWorld(
        rule="random", mean_quality=world.mean_quality, quality_sd=world.quality_sd
    )
    for name, chooser in ("mates_theory", world), ("males", anyone):
        table[name] = np.nan
        if not chooser.males:
            with suppress(NoTheoryError):
                below = curves.mate_quality_distribution(chooser, edges)["cumulative"]
                table[name] = np.diff(below) / np.diff(edges)
    return table


def mating_order_table(
    world: SearchWorld, pools: Sequence[pd.DataFrame], classes: int = 25
) -> pd.DataFrame:
    """`mate_quality` against the `order` of mating, from the females of each replicate pool."""
    mates = [pool[pool["mated"]].sort_values("clock")["mate_quality"].to_numpy() for pool in pools]
    width = max(1, math.ceil(max(map(len, mates)) / classes))
    means = pd.DataFrame([pd.Series(m).groupby(np.arange(len(m)) // width).mean() for m in mates])
    first = means.columns.to_numpy(dtype=int) * width + 1
    last = np.minimum(first + width - 1, max(map(len, mates)))
    table = pd.DataFrame({"order": (first + last) / 2})
    table["mate_quality"], table["mate_quality_se"] = means.mean(), means.sem()
    table["replicates"] = means.count()
    table["endless_pool"], table["pool_mean"] = np.nan, world.mean_quality
    with suppress(NoTheoryError):
        table["endless_pool"] = assess(world).outcomes()["mate_quality"]
    return table


def unmated_table(
    world: SearchWorld, pools: Sequence[pd.DataFrame], classes: int = 25
) -> pd.DataFrame:
    """The share of females still `unmated` against `time`, and the `least` that males allow."""
    clocks = [np.sort(pool["clock"][pool["mated"]]) for pool in pools]
    every = np.concatenate(clocks)
    first, last = (every.min(), every.max()) if len(every) else (0, world.max_time)
    times = np.unique((np.geomspace if first > 0 else np.linspace)(first, last, classes))
    mated = pd.DataFrame([np.searchsorted(clock, times, side="right") for clock in clocks])
    unmated = 1 - mated / world.females
    least = max(0.0, 1 - world.males / world.females)
    table = pd.DataFrame({"time": times, "unmated": unmated.mean(), "unmated_se": unmated.sem()})
    return table.assign(replicates=len(pools), least=least)


def _quality_classes(world: SearchWorld, classes: int) -> Floats:
    """Edges at equal distances along the response curves, so narrow where those are steep."""
    mean, sd = world.mean_quality, world.quality_sd
    qualities = np.linspace(mean - 3 * sd, mean + 3 * sd, 121)
    shape = np.linspace(0, 1, len(qualities))[:, None]
    with suppress(NoTheoryError):
        mates = mean + assess(world).meeting().mate_excess  # a choosy female's lie further out
        qualities = np.linspace(qualities[0], max(qualities[-1], mates + sd / 2), len(qualities))
        _, acceptance, inspection = curves.response_curve(world, qualities).to_numpy().T
        shape = np.column_stack([shape, acceptance / 2, inspection / (2 * inspection.max() or 1)])
    moves = np.diff(shape, axis=0)
    along = np.append(0, np.cumsum(np.linalg.norm(moves, axis=1)))
    return np.asarray(np.interp(np.linspace(0, along[-1], classes + 1), along, qualities))


def _density(values: Floats, edges: Floats, total: int) -> tuple[Floats, Floats]:
    """The share of `total` per unit in each class, and its standard error."""
    count = total or math.nan
    share = np.histogram(values, edges)[0] / count
    return share / np.diff(edges), np.sqrt(share * (1 - share) / count) / np.diff(edges)


def _middles(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2
