"""The tables behind the figures of a chorus run."""

from typing import Any

import numpy as np
import pandas as pd

from abm.engine.model import Model
from analysis.chorus.theory import is_static, listening
from analysis.results.result import Result, pooled_agents
from analysis.results.simulation import result_of

MOST_FEMALES = 200_000  # simulated again for a table: enough for a smooth distribution


def caller_table(run: Result | Model[Any]) -> pd.DataFrame:
    """One row a caller: his number, preference and place, his matings a night and their theory."""
    result = result_of(run)
    table = result.partners()[["preference", "x", "y"]].reset_index(drop=True)
    table.insert(0, "caller", table.index + 1)
    shares = result.table().set_index("outcome").loc[[f"chose_{n}" for n in table["caller"]]]
    counts = result.world.females * shares.drop(columns=["z", "basis"]).reset_index(drop=True)
    return table.join(counts.rename(columns={"simulated": "matings"}))


def latency_table(result: Result) -> pd.DataFrame:
    """The share of females who took each number of looks, beside theory where there is any."""
    world, looks = result.world, pooled_agents(result, MOST_FEMALES)["looks"]
    shares = np.bincount(looks, minlength=2) / len(looks)
    exact = pd.Series(dtype=float)
    if "latency" in result.theory.values and not is_static(world) and world.chorus_size == 2:
        chances = listening(world, result.partners()["preference"].to_numpy())
        exact = pd.Series(chances.sum(axis=1), index=np.arange(1, len(chances) + 1))
    se = np.sqrt(shares * (1 - shares) / len(looks))
    table = pd.DataFrame({"simulated": shares, "se": se}).assign(theory=exact)
    return table.rename_axis("looks").reset_index().iloc[0 if shares[0] else 1 :]
