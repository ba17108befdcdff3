"""A sweep's statistics: means over replicates with intervals and theory, and Sobol indices."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import special

from abm.engine.outcomes import SHARE
from abm.engine.setup import Setup
from analysis.arrays import Floats
from experiments.sweep import store
from experiments.sweep.job import cell
from experiments.sweep.plan import SweepPlan

CELLS_AT_ONCE = 400_000
RESAMPLES, RESAMPLED_AT_ONCE = 999, 500_000
ORDERS = ("first_order", "total")
_ENDS = ("_observations", "", "_se", "_theory", "_yardstick")


def summarize(runs: Path, varied: Sequence[str], units: Mapping[str, str]) -> pd.DataFrame:
    """A row for each outcome at each point, indexed by the point's key. `units` names the outcomes.

    With replicates, the interval comes from their spread; a lone run gives its own standard error.
    """
    (points, replicates), outcomes = _points(runs, varied), list(units)
    found = {
        name: _over_replicates(*cells)
        for name, cells in _matrices(runs, points.index, replicates, outcomes)
    }
    for name in (name for name in outcomes if units[name] == SHARE):
        for end in ("low", "high"):  # nobody or everybody says nothing of the spread
            found[name][end] = np.where(found[name]["se"] > 0, found[name][end].clip(0, 1), np.nan)
    names = [name for name in outcomes if name != "unfinished" or np.any(found[name]["mean"] > 0)]
    rows, kinds = np.nonzero(np.column_stack([found[name]["runs"] for name in names]))
    table = points.iloc[rows].assign(outcome=pd.Series(names).array.take(kinds))
    for column in list(found[names[0]]):
        table[column] = np.column_stack([found[name].pop(column) for name in names])[rows, kinds]
    return table if table["yardstick"].notna().any() else table.drop(columns="yardstick")


def _points(runs: Path, varied: Sequence[str]) -> tuple[pd.DataFrame, int]:
    """The varied values of each saved point, in their order, and the most replicates of any."""
    firsts, replicates = [], 0
    for table in store.scan(runs, ["point", "replicate", *varied]):
        firsts.append(table.take(np.unique(table["point"].to_numpy(), return_index=True)[1]))
        replicates = max(replicates, table["replicate"].to_numpy().max() + 1)
    if not firsts:
        return pd.DataFrame(columns=list(varied)), 1
    points = pa.concat_tables(firsts).to_pandas().drop_duplicates("point")
    return points.sort_values([*varied, "point"]).set_index("point")[list(varied)], replicates


def _matrices(
    runs: Path, keys: pd.Index, replicates: int, outcomes: Sequence[str]
) -> Iterator[tuple[str, list[Floats]]]:
    """Each outcome's columns as points by replicates, so that no sum depends on the rows' order."""
    step = max(CELLS_AT_ONCE // (len(_ENDS) * max(len(keys), 1) * replicates), 1)
    for first in range(0, len(outcomes), step):
        some = outcomes[first : first + step]
        names = [name + end for name in some for end in _ENDS]
        cells = {name: np.full((len(keys), replicates), np.nan) for name in names}
        for table in store.scan(runs, ["point", "replicate", "observations", *names]):
            rows, columns = (
                keys.get_indexer(table["point"].to_numpy()),
                table["replicate"].to_numpy(),
            )
            known = (rows >= 0) & (columns < replicates)  # the sweep may still be adding rows
            for name in names:
                # Version 0.1 kept one count for all the outcomes of a run.
                shared = name.endswith("_observations") and name not in table.column_names
                column = table["observations" if shared else name].to_numpy()
                cells[name][rows[known], columns[known]] = column[known]
        for name in some:
            yield name, [cells[name + end] for end in _ENDS]


def _over_replicates(
    observations: Floats, values: Floats, errors: Floats, theory: Floats, yardstick: Floats
) -> dict[str, Any]:
    counted = ~np.isnan(values)
    runs, first = counted.sum(axis=1), counted.argmax(axis=1)[:, None]

    def mean_of(cells: Floats) -> Floats:
        """Missing if any run lacks it, and exact if all agree."""
        origin = np.take_along_axis(cells, first, axis=1)
        mean: Floats = origin[:, 0] + np.where(counted, cells - origin, 0).sum(axis=1) / runs
        return mean

    with np.errstate(invalid="ignore", divide="ignore"):
        mean = mean_of(values)
        squares = np.where(counted, (values - mean[:, None]) ** 2, 0).sum(axis=1)
        se = np.where(runs > 1, np.sqrt(squares / (runs - 1) / runs), mean_of(errors))
        reach = se * special.stdtrit(np.where(runs > 1, runs, mean_of(observations)) - 1, 0.975)
        table = {"runs": runs, "mean": mean, "se": se, "low": mean - reach, "high": mean + reach}
        return table | {"theory": mean_of(theory), "yardstick": mean_of(yardstick)}


def sensitivity(plan: SweepPlan, summary: pd.DataFrame) -> pd.DataFrame:
    """The indices of each outcome in each cell of the grid, beside those of its theory.

    `noise` is the share of the variance that is only the simulation's own error.
    """
    names = sorted(plan.combinations.sampled)  # the order of the sample's dimensions
    grid = [name for name in plan.varied if name not in names]
    size, seen, parts = plan.combinations.shape[-1], set(), []
    outcomes = dict(iter(summary.groupby("outcome", sort=False, observed=True)))
    for start in range(0, len(plan.combinations), size):
        keys = plan.key_of_row[start : start + size]
        if keys[0] in seen:  # this cell differs from an earlier one only in what its rule ignores
            continue
        seen.add(keys[0])
        values = Setup(plan.model, plan.values(start)).parameters
        for outcome, rows in outcomes.items():
            found = rows.reindex(keys)
            if found["mean"].isna().all():
                continue
            part = sobol_indices(found["mean"].to_numpy(float), names, plan.seed)
            exact = _indices(found["theory"].to_numpy(float).reshape(len(names) + 2, 1, -1))
            part[[f"{order}_theory" for order in ORDERS]] = exact[..., 0].T
            spread = found["mean"].var(skipna=False)
            part["noise"] = (found["se"] ** 2).mean() / spread if spread else np.nan
            where = {name: cell(values.get(name), plan.parameters[name]) for name in grid}
            where["outcome"] = outcome
            parts.append(pd.concat([pd.DataFrame(where, index=part.index), part], axis=1))
    return pd.concat(parts, ignore_index=True)


def sobol_indices(values: Floats, names: Sequence[str], seed: int) -> pd.DataFrame:
    """First-order and total indices with 95% bootstrap intervals, one row a parameter.

    `values` is the outcome over a Saltelli sample: A, B, then A with each of `names` in turn taken
    from B. The indices are missing if a value is, or if the outcome never varies.
    """
    from scipy import stats

    blocks = values.reshape(len(names) + 2, -1)
    estimate = low = high = _indices(blocks[:, None])[..., 0]
    if np.isfinite(estimate).all():
        # SciPy's own SobolResult.bootstrap takes no seed. Here each resample is one output.
        def resampled(rows: NDArray[np.int64], axis: int) -> Any:
            return _indices(blocks[:, np.atleast_2d(rows)]).reshape(2, len(names), *rows.shape[:-1])

        low, high = stats.bootstrap(
            (np.arange(blocks.shape[1]),), resampled, n_resamples=RESAMPLES, method="percentile",
            batch=max(RESAMPLED_AT_ONCE // len(values), 1), rng=np.random.default_rng(seed),
        ).confidence_interval  # fmt: skip
    table = {"parameter": list(names)}
    for row, order in enumerate(ORDERS):
        table |= {order: estimate[row], f"{order}_low": low[row], f"{order}_high": high[row]}
    return pd.DataFrame(table)


def _indices(blocks: Floats) -> Floats:
    """From blocks by outputs by points, to orders by parameters by outputs."""
    from scipy import stats

    count, outputs, n = blocks.shape
    if not (np.isfinite(blocks).all() and np.ptp(blocks[:2]) > 1e-12 * np.abs(blocks).max()):
        return np.full((2, count - 2, outputs), np.nan)
    a, b, *mixed = blocks.copy()  # SciPy centres them in place
    found = stats.sobol_indices(func={"f_A": a, "f_B": b, "f_AB": np.array(mixed)}, n=n)
    both = np.reshape([found.first_order, found.total_order], (2, outputs, count - 2))
    return both.swapaxes(1, 2)
