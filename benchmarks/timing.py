"""What the benchmarks share: jobs timed side by side, and the rows that they report."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple


class Row(NamedTuple):
    """One measured figure, with the floor (or with `at_most`, the ceiling) that it should meet."""

    what: str
    value: float
    unit: str
    target: float | None = None
    at_most: bool = False

    def __str__(self) -> str:
        line = f"{self.what:72} {self.value:12,.4g} {self.unit}"
        if self.target is None:
            return line
        met = self.value <= self.target if self.at_most else self.value >= self.target
        sign = "<=" if self.at_most else ">="
        return f"{line}  (target {sign} {self.target:g}: {'met' if met else 'MISSED'})"


def rates(
    jobs: Mapping[str, Callable[[int], float]],
    repeats: int = 5,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """The median work per second of each job, which takes a seed and gives the work that it did.

    The jobs take turns, so that a drifting machine slows all alike. A first round warms them up.
    """
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for seed in range(repeats + 1):
        for name, job in jobs.items():
            start = clock()
            work = job(seed)
            samples[name].append(work / (clock() - start))
    return {name: statistics.median(rate[1:]) for name, rate in samples.items()}
