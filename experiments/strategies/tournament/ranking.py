"""From the payoffs of batches of females to shares, intervals, ranks and ties."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.arrays import Floats

CONFIDENCE = 0.95


def standard_error(batches: Floats) -> float:
    return float(batches.std(ddof=1) / math.sqrt(len(batches)))


def margin(batches: Floats, comparisons: int = 1) -> float:
    """Half the width of an interval for their mean, widened to hold for so many at once."""
    t = stdtrit(len(batches) - 1, 1 - (1 - CONFIDENCE) / 2 / comparisons)
    return float(t * standard_error(batches))


def rank(
    payoffs: Mapping[str, Floats], tuning_error: Mapping[str, float], floor: float, gain: float
) -> pd.DataFrame:
    """One row a rule, best first. Its rank is one more than the number of rules that beat it.

    One rule beats another only if the interval of their paired difference, corrected for the
    number of pairs (Bonferroni), lies above the other's `tuning_error`: the payoff that better
    tuning might still have found for it. Otherwise the two are tied.
    """
    names = sorted(payoffs, key=lambda name: -payoffs[name].mean())
    pairs = max(math.comb(len(names), 2), 1)

    def beats(one: str, other: str) -> bool:
        lead = payoffs[one] - payoffs[other]
        return bool(lead.mean() > margin(lead, pairs) + tuning_error[other])

    rows = []
    for name in names:
        mean, half = payoffs[name].mean(), margin(payoffs[name])
        others = [other for other in names if other != name]
        tied = (other for other in others if not (beats(name, other) or beats(other, name)))
        share, low, high = (mean + half * np.array([0, -1, 1]) - floor) / gain
        rows.append(
            {
                "rank": 1 + sum(beats(other, name) for other in others),
                "rule": name,
                "share": share,
                "share_low": low,
                "share_high": high,
                "payoff": mean,
                "payoff_low": mean - half,
                "payoff_high": mean + half,
                "tied_with": ", ".join(tied),
            }
        )
    return pd.DataFrame(rows).sort_values("rank", kind="stable", ignore_index=True)
