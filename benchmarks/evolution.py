"""Evolution with default settings, from poor starts, in worlds that it was not tuned in."""

import time
from collections.abc import Iterator
from typing import Any

from benchmarks.timing import Row
from matechoice import Courtship, MateSearch, evolve

WORLDS: dict[str, dict[str, Any]] = {
    "the paper's world": {"threshold": 1, "bound": 11},
    "cheap looks": {"cost": 0.01, "search_time": 30, "noise_sd": 6, "threshold": 4, "bound": 0.5},
    "negative quality": {"mean_quality": -5, "quality_sd": 0.7, "noise_sd": 0.4, "cost": 0.015,
                         "search_time": 8, "start": 4},
    "large units": {"mean_quality": 900, "quality_sd": 120, "noise_sd": 200, "cost": 1,
                    "threshold": 1150, "bound": 8},
    "costly choice": {"cost": 0.07, "noise_sd": 2, "search_time": 25, "threshold": 14, "bound": 6},
    "barely worth choosing": {"cost": 0.11, "threshold": 13, "bound": 8},
    "from the plateau of no choice": {"cost": 0.12},
}  # fmt: skip


def measure() -> Iterator[Row]:
    evolve(MateSearch, generations=1)
    for seed, (name, parameters) in enumerate(WORLDS.items()):
        start = time.perf_counter()
        share = evolve(MateSearch, rng=seed, progress=False, **parameters).share_of_gain
        yield Row(f"Evolving abc, {name}", time.perf_counter() - start, "s")
        yield Row("  its share of the optimum's gain", 100 * share, "%", 99)
    start = time.perf_counter()
    evolve(Courtship, memory=0.3, knowledge=0.2, rng=1, progress=False)
    yield Row("Evolving the flies' memory and knowledge", time.perf_counter() - start, "s")
