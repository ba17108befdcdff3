"""The seed that fixes a run."""

import secrets
from typing import Any

import numpy as np

from abm.errors import InputError

_SOURCES = np.random.Generator | np.random.BitGenerator | np.random.SeedSequence


def choose_seed(rng: Any) -> int:
    """The seed that `rng` means. A fresh one is short enough to survive a spreadsheet."""
    if rng is None:
        return secrets.randbelow(10**9)
    if isinstance(rng, np.random.SeedSequence) and not rng.spawn_key and type(rng.entropy) is int:
        rng = rng.entropy  # as in NumPy, the same as that number
    is_list = isinstance(rng, list | tuple | np.ndarray) and np.ndim(rng) == 1 and len(rng)
    if isinstance(rng, _SOURCES) or (is_list and all(str(word).isdecimal() for word in rng)):
        return int(np.random.default_rng(rng).integers(10**15))
    text = str(rng).strip().removesuffix(".0")
    if not text.isdecimal():
        raise InputError(f"the seed must be a whole number, at least 0, got {rng}")
    return int(text)
