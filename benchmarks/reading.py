"""Reading a million trials, beside pandas loading the same file without making sense of it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Row, rates
from experiments.trials.flags import ReadOptions
from experiments.trials.read import read_trials

TRIALS = 1_000_000
STIMULI = 50
FLAGS = {
    "stimuli": "left,right",
    "choice": "choice",
    "no_response": "none",
    "id": "female",
    "latency": "seconds",
}


def write_trials(path: Path, rows: int = TRIALS) -> None:
    """Ten trials a female, each between two stimuli, a third of them without a choice."""
    rng = np.random.default_rng(1)
    names = np.array([*(f"call {i}" for i in range(STIMULI)), "none"], dtype=object)
    left = rng.integers(STIMULI, size=rows)
    right = (left + rng.integers(1, STIMULI, size=rows)) % STIMULI
    choice = np.choose(rng.integers(3, size=rows), [left, right, np.full(rows, STIMULI)])
    columns = {"left": names[left], "right": names[right], "choice": names[choice]}
    seconds = rng.exponential(60, rows).round(1)
    table = pd.DataFrame({"female": np.arange(rows) // 10, **columns, "seconds": seconds})
    table.to_csv(path, index=False, encoding="utf-8")


def measure() -> Iterator[Row]:
    options = ReadOptions(**FLAGS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trials.csv"
        write_trials(path)
        jobs = {
            "read and tally": lambda _: len(read_trials(path, options).table),
            "pandas.read_csv alone": lambda _: len(pd.read_csv(path, encoding="utf-8")),
        }
        for name, rate in rates(jobs, repeats=3).items():
            yield Row(f"A million trials from CSV: {name}", TRIALS / rate, "s")
