"""Sweeps of tiny runs, where all the cost is the sweep's own: time, memory and files."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mesa
import psutil

from benchmarks import plain_mesa_search
from benchmarks.timing import COMMAND, Row

GAIN = 0.39015  # the baseline's evidence is unscaled
BOUNDS = [float(bound) for bound in range(10, 20)]
TINY = 5  # females


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the parent's peak
    files: int


def our_sweep(females: int, replicates: int, *words: str, bounds: list[float] = BOUNDS) -> Cost:
    """The whole command, on the baseline's search."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a.toml").write_text(
            f'model = "search"\nseed = 1\nreplicates = {replicates}\n'
            f"[fixed]\nfemales = {females}\nthreshold = 12\n"
            f"[grid]\nbound = {[GAIN * bound for bound in bounds]}\n",
            encoding="utf-8",
        )
        start, peak, quiet = time.perf_counter(), 0, subprocess.DEVNULL
        command = [COMMAND, "sweep", "a.toml", "--out", "out", *words]
        parent = psutil.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
        while parent.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, parent.memory_info().rss)
            time.sleep(0.02)
        if parent.returncode:
            raise subprocess.CalledProcessError(parent.returncode, command)
        files = sum(path.is_file() for path in (folder / "out").rglob("*"))
        return Cost(time.perf_counter() - start, peak / 1e6, files)


def batch_run(females: int, replicates: int) -> float:
    """The seconds that Mesa takes over the same sweep, on two processes."""
    start = time.perf_counter()
    mesa.batch_run(
        plain_mesa_search.MateSearch, {"n": females, "threshold": 12.0, "bound": BOUNDS},
        rng=range(replicates), number_processes=2, max_steps=100_000, display_progress=False,
    )  # fmt: skip
    return time.perf_counter() - start


def measure() -> Iterator[Row]:
    # Start-up is left out by taking a short sweep from a long one.
    words = "--workers", "2", "--no-report"
    our_sweep(TINY, 1, *words)  # fills the cache of compiled code
    small, large = our_sweep(TINY, 1000, *words), our_sweep(TINY, 10_000, *words)
    ours = (large.seconds - small.seconds) / 9
    theirs = batch_run(TINY, 1010) - batch_run(TINY, 10)
    yield Row("10,000 tiny runs at 10 points, two workers, without start-up", ours, "s")
    yield Row("the same against batch_run", theirs / ours, "times", 5)
    yield Row("100,000 tiny runs, with start-up", large.seconds, "s")
    yield Row("parent's peak memory at 10,000 runs", small.megabytes, "MB")
    growth = large.megabytes / small.megabytes
    yield Row("parent's peak memory at 100,000 runs over that", growth, "times", 1.2, at_most=True)
    yield Row("files left by 100,000 runs", large.files, "files", 20, at_most=True)
    apart = our_sweep(TINY, 1, *words, bounds=[10 + step / 1000 for step in range(10_000)])
    yield Row("10,000 tiny runs at 10,000 points, each with its theory", apart.seconds, "s")
