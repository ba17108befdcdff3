"""The costs at which the best strategy changes in kind."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from scipy.optimize import newton

from experiments.search.models import ACCUMULATORS, NAMES, Model
from matechoice import MateSearch, optimize, search

ENDS, TURNS = "choice ends at cost", "biases change sign at cost"


def landmarks(world: Mapping[str, float]) -> pd.DataFrame:
    """The cost at which each model stops choosing, and at which its threshold passes the mean."""

    def find(model: Model) -> dict[str, Any]:
        setting = {**world, **model._asdict()}

        def bias(log_cost: float) -> float:
            best = optimize(MateSearch, **setting, cost=math.exp(log_cost))
            return float(best.strategy["threshold"] - world["mean_quality"])

        ends = search.highest_cost(search.world(**setting))
        turns = math.exp(newton(bias, math.log(ends / 4), x1=math.log(ends / 3), tol=0.01))
        row = {"rule": NAMES[model], "search_time": world["search_time"]}
        return row | {ENDS: round(ends, 3), TURNS: round(turns, 3)}

    return pd.DataFrame(map(find, ACCUMULATORS))
