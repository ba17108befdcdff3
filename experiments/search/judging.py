"""What the study's claims share: a verdict and a measurement under each reading of OBC."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from experiments.report.study import Verdict, by_readings
from experiments.search.design import EXACT, READINGS, Model


def under_each_reading(verdict: Callable[[Model], Verdict]) -> dict[str, Any]:
    """The `verdict` and `readings` of a claim, from its verdict for each OBC diffusion."""
    readings = {name: verdict(model) for model, name in READINGS.items()}
    return {"verdict": by_readings(readings), "readings": readings}


def each_reading(shown: Callable[[Model], str]) -> str:
    """A measurement for each OBC diffusion, in words."""
    texts = {name.removesuffix(" diffusion"): shown(model) for model, name in READINGS.items()}
    if len(set(texts.values())) == 1:
        return f"{texts.popitem()[1]} under every reading"
    return "; ".join(f"{name}, {text}" for name, text in texts.items())


def is_monotonic(values: pd.Series, sign: int) -> bool:
    """Whether each value lies beyond the last in this direction."""
    return bool((sign * np.diff(values) > EXACT).all())
