"""The tables behind the figures of a chorus run."""

import math
from typing import Any

import numpy as np
import pandas as pd

from abm.engine.model import Model
from abm.errors import InputError
from analysis.chorus.trial import Calls, beyond_chance, is_static, listening
from analysis.results.result import Result, pooled_agents
from analysis.results.simulation import result_of

MOST_FEMALES = 200_000  # simulated again for a table: enough for a smooth distribution


def caller_table(run: Result | Model[Any]) -> pd.DataFrame:
    """One row a caller: his number, preference and place, his matings a night and their theory."""
    result = result_of(run)
    features = ["attraction"] if result.world.attraction or result.world.attraction_sd else []
    table = result.partners()[["preference", *features, "x", "y"]].reset_index(drop=True)
    table.insert(0, "caller", table.index + 1)
    shares = result.table().set_index("outcome").loc[[f"chose_{n}" for n in table["caller"]]]
    counts = result.world.females * shares.drop(
        columns=["z", "basis", "two_females"], errors="ignore"
    ).reset_index(drop=True)
    return table.join(counts.rename(columns={"simulated": "matings"}))


def repeatability(result: Result) -> pd.Series:
    """How far a female's trials agree beyond those of two females: 0 not at all, and 1 fully.

    This is Cohen's κ, which for two outcomes is their correlation within females.

    Parameters
    ----------
    result
        A run with `trials` above 1. At most 200,000 of its females are used.

    Returns
    -------
    Series
        `simulated`, its `se` for independent females, and `theory`, which is NaN if there is none.

    Examples
    --------
    >>> result = simulate("chorus", individual_sd=1, trials=4, females=1000, rng=1)
    >>> round(float(chorus.repeatability(result)["theory"]), 1)
    0.3
    """
    if "same_choice" not in result.outcomes:
        raise InputError("repeatability needs repeated trials; run the chorus with trials above 1")
    frogs = pooled_agents(result, MOST_FEMALES)
    if len(frogs) < 2:
        raise InputError("repeatability compares females, so needs at least 2")
    same, choices = frogs["same_choice"].to_numpy(), frogs["choice"].to_numpy()
    like_her = (np.bincount(choices)[choices] - 1) / (len(frogs) - 1)
    chance = like_her.mean()
    value = beyond_chance(same.mean(), chance)
    influence = same - 2 * (1 - value) * like_her  # the delta method
    se = influence.std(ddof=1) / math.sqrt(len(frogs)) / max(1 - chance, 1e-6)
    expected = (
        each.get("same_choice", math.nan)
        for each in (result.theory.values, result.theory.yardstick)
    )
    return pd.Series({"simulated": value, "se": se, "theory": beyond_chance(*expected)})


def latency_table(result: Result) -> pd.DataFrame:
    """The share of females who took each number of looks, beside theory where there is any."""
    world, looks = result.world, pooled_agents(result, MOST_FEMALES)["looks"]
    shares = np.bincount(looks, minlength=2) / len(looks)
    exact = pd.Series(dtype=float)
    if "latency" in result.theory.values and not is_static(world) and world.chorus_size <= 2:
        callers = result.partners()
        chances = listening(world, Calls(*callers[["preference", "attraction"]].to_numpy().T))
        exact = pd.Series(chances.sum(axis=1), index=np.arange(1, len(chances) + 1))
    se = np.sqrt(shares * (1 - shares) / len(looks))
    table = pd.DataFrame({"simulated": shares, "se": se}).assign(theory=exact)
    return table.rename_axis("looks").reset_index().iloc[0 if shares[0] else 1 :]
