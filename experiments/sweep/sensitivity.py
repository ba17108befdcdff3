"""Sobol indices: the share of an outcome's variance that each parameter accounts for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm.engine.setup import Setup
from experiments.sweep.columns import cell
from experiments.sweep.plan import Plan

RESAMPLES = 999
CELLS_AT_ONCE = 500_000
ORDERS = ("first_order", "total")


def sensitivity(plan: Plan, summary: pd.DataFrame) -> pd.DataFrame:
    """The indices of each outcome in each cell of the grid, beside those of its theory.

    `noise` is the share of the variance that is only the simulation's own error.
    """
    names = sorted(plan.design.sampled)  # the order of the sample's dimensions
    grid = [name for name in plan.varied if name not in names]
    size, seen, parts = plan.design.shape[-1], set(), []
    outcomes = dict(iter(summary.groupby("outcome", sort=False, observed=True)))
    for start in range(0, len(plan.design), size):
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


def sobol_indices(values: NDArray[np.float64], names: Sequence[str], seed: int) -> pd.DataFrame:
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
            batch=max(CELLS_AT_ONCE // len(values), 1), rng=np.random.default_rng(seed),
        ).confidence_interval  # fmt: skip
    table = {"parameter": list(names)}
    for row, order in enumerate(ORDERS):
        table |= {order: estimate[row], f"{order}_low": low[row], f"{order}_high": high[row]}
    return pd.DataFrame(table)


def _indices(blocks: NDArray[np.float64]) -> NDArray[np.float64]:
    """From blocks by outputs by points, to orders by parameters by outputs."""
    from scipy import stats

    count, outputs, n = blocks.shape
    if not (np.isfinite(blocks).all() and np.ptp(blocks[:2]) > 1e-12 * np.abs(blocks).max()):
        return np.full((2, count - 2, outputs), np.nan)
    a, b, *mixed = blocks.copy()  # SciPy centres them in place
    found = stats.sobol_indices(func={"f_A": a, "f_B": b, "f_AB": np.array(mixed)}, n=n)
    both = np.reshape([found.first_order, found.total_order], (2, outputs, count - 2))
    return both.swapaxes(1, 2)
