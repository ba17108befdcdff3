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
    scores, animals = {}, result.setup.design.count * result.setup.design.replicates
    for row in result.table().dropna(subset="theory").itertuples():
        is_share = result.setup.labels[row.outcome][1] == "share"
        if is_share and not COMMON < row.theory * animals < animals - COMMON:
            continue  # too discrete for a test of normality
        if row.z and not row.outcome.startswith("matings_"):  # those repeat the callers' shares
            scores[row.outcome] = row.z
    return scores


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
