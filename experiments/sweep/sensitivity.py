"""Sobol indices: the share of an outcome's variance that each parameter accounts for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

RESAMPLES = 499


def sobol_indices(values: NDArray[np.float64], names: Sequence[str], seed: int) -> pd.DataFrame:
    """First-order and total indices with 95% bootstrap intervals, one row a parameter.

    `values` is the outcome over a Saltelli sample: A, B, then A with each of `names` in turn taken
    from B. The indices are missing if a value is, or if the outcome never varies.
    """
    from scipy import stats

    blocks = values.reshape(len(names) + 2, 1, -1)
    n = blocks.shape[-1]

    def indices(rows: NDArray[np.int64]) -> Any:
        drawn = blocks[..., rows]
        found = stats.sobol_indices(func={"f_A": drawn[0], "f_B": drawn[1], "f_AB": drawn[2:]}, n=n)
        return np.array([found.first_order, found.total_order])

    estimate = low = high = np.full((2, len(names)), np.nan)
    if np.isfinite(values).all() and np.ptp(blocks[:2]) > 1e-12 * np.abs(values).max():
        estimate = indices(np.arange(n))
        # SciPy's own SobolResult.bootstrap takes no seed.
        low, high = stats.bootstrap(
            (np.arange(n),), indices, n_resamples=RESAMPLES, vectorized=False,
            method="percentile", rng=np.random.default_rng(seed),
        ).confidence_interval  # fmt: skip
    table = {"parameter": list(names)}
    for row, order in enumerate(["first_order", "total"]):
        table |= {order: estimate[row], f"{order}_low": low[row], f"{order}_high": high[row]}
    return pd.DataFrame(table)
