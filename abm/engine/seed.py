"""The seed that fixes a run."""

import secrets
from typing import Any

import numpy as np

from abm.errors import InputError


def choose_seed(rng: Any) -> int:
    """The seed that `rng` means. A fresh one is short enough to survive a spreadsheet."""
    if rng is None:
        return secrets.randbelow(10**9)
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(10**15))
    text = str(rng).strip().removesuffix(".0")
    if not text.isdecimal():
        raise InputError(f"the seed must be a whole number, at least 0, got {rng}")
    return int(text)
