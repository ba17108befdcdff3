"""The costs at which the best strategy changes in kind."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import pandas as pd
from scipy.optimize import bisect, brentq

from experiments.search.figures import (
    ABC,
    ABC_WALK,
    MIXED,
    NAMES,
    OBC,
    OBC_WALK,
    PLUGIN,
    Model,
    rows_of,
)
from matechoice import MateSearch, Optimum, optimize

ENDS, TURNS = "choice ends at cost", "biases change sign at cost"


def landmarks(world: Mapping[str, float], best: pd.DataFrame, tolerance: float) -> pd.DataFrame:
    """The cost at which each model stops choosing, and at which its threshold passes the mean.

    The table of `best` strategies only says where to start looking.
    """

    def find(model: Model) -> dict[str, Any]:
        def tuned(cost: float) -> Optimum:
            return optimize(MateSearch, **world, rule=model[0], process=model[1], cost=cost)

        def bias(cost: float) -> float:
            return float(tuned(cost).strategy["threshold"] - world["mean_quality"])

        def chooses(cost: float) -> float:
            return 1 if tuned(cost).outcomes["looks"] else -1

        rows = rows_of(best, model)
        last = rows["cost"][rows["chooses"]].max()
        ends = _root(bisect, chooses, last, 1.12 * last, tolerance)
        turns = _root(brentq, bias, ends / 4.5, ends / 2.5, tolerance)
        return {"rule": NAMES[model], ENDS: round(ends, 3), TURNS: round(turns, 3)}

    return pd.DataFrame(map(find, [ABC, OBC, PLUGIN, MIXED, ABC_WALK, OBC_WALK]))


def _root(
    method: Any, function: Callable[[float], float], low: float, high: float, tolerance: float
) -> float:
    """Where a falling function crosses zero. The bracket is widened until it holds the root."""
    function = cache(function)
    while function(low) < 0:
        low, high = low / 1.2, low
    while function(high) > 0:
        low, high = high, high * 1.2
    return float(method(function, low, high, xtol=tolerance))
