"""What the benchmarks share: jobs timed side by side, and the rows that they report."""

import contextlib
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import psutil
from threadpoolctl import threadpool_limits

COMMAND = Path(sys.executable).with_name("matechoice")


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
    with threadpool_limits(1):  # idle BLAS threads spin, which would count as CPU time
        for seed in range(repeats + 1):
            for name, job in jobs.items():
                gc.collect()  # or one job would pay for the garbage of another
                start = clock()
                work = job(seed)
                samples[name].append(work / (clock() - start))
    return {name: statistics.median(rate[1:]) for name, rate in samples.items()}


def in_a_new_process(*words: str, **environment: str) -> tuple[float, float]:
    """The seconds that `matechoice` takes in an empty folder, and its peak MB, workers included."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [COMMAND, *words], cwd=folder, env=os.environ | environment, stdout=log, stderr=log
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, subprocess.TimeoutExpired):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(member.memory_info().rss for member in family))
                process.wait(0.05)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"matechoice {' '.join(words)} failed: {log.read()[-500:]!r}")
    return seconds, peak / 1e6
