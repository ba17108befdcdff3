"""Agreement with theory as scores that are standard normal when the two agree."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from matechoice import Result

Scores = dict[str, float]

COMMON = 30  # expected animals, below which a count is too skewed to pass for normal


def of_means(result: Result) -> Scores:
    """The z of each outcome that has theory and varies. A constant that is wrong has NaN."""
    table = result.table().dropna(subset="theory")
    # A caller's matings are its share over again, times the females.
    table = table[~table["outcome"].str.startswith("matings_") & (table["z"] != 0)]
    return dict(zip(table["outcome"], table["z"], strict=True))


def of_counts(seen: ArrayLike, chances: ArrayLike) -> float:
    """Pearson's chi-square as a normal score, with rare classes pooled; 0 if one class has all."""
    seen = np.asarray(seen)
    expected = np.asarray(chances) * seen.sum()
    if not math.isclose(expected.sum(), seen.sum(), rel_tol=1e-6):
        return math.inf
    rare = expected < COMMON
    if stats.poisson.sf(seen[rare].sum() - 1, expected[rare].sum() + 1e-9) < 1e-7:
        return math.inf
    if expected[rare].sum() < COMMON:
        rare[np.where(rare, np.inf, expected).argmin()] = True
    seen, expected = (np.append(counts[~rare], counts[rare].sum()) for counts in (seen, expected))
    if len(seen) == 1:
        return 0.0
    return float(
        stats.norm.isf(stats.chi2.sf(((seen - expected) ** 2 / expected).sum(), len(seen) - 1))
    )
