"""How many runs a sweep has left, and about how long they will take."""

import contextlib
import os
import statistics
import time
import timeit
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abm.engine.design import Design
from abm.engine.population import BLOCK, Population
from abm.engine.runner import thread_count
from abm.engine.setup import Setup
from analysis.formatting import counted
from analysis.results.prediction import theory_of
from experiments.output import expand_home
from experiments.portable import pack
from experiments.sweep.cluster import ClusterWorkers
from experiments.sweep.file import SweepSource, read
from experiments.sweep.folder import finished_runs
from experiments.sweep.plan import SweepPlan, animals_in
from experiments.sweep.run import make_plan, worker_count

TIMED_POINTS = 24
SECONDS_IN_ALL, SECONDS_EACH = 5.0, 2.0  # to spend on timing
SHORT = 0.01  # seconds: long enough to time


class SweepEstimate(NamedTuple):
    """The size of a sweep, and the `seconds` for its `remaining` runs on so many `workers`.

    That leaves out a few seconds to start and to report. It is `at_least` that long if a timed run
    had to be cut short.
    """

    model: str
    points: int
    runs: int
    remaining: int
    workers: int
    seconds: float
    at_least: bool

    def to_dict(self) -> dict[str, Any]:
        """The object that `--dry-run --json` prints."""
        return self._asdict()

    def __str__(self) -> str:
        size = f"{self.model}: {counted(self.runs, 'run')} at {counted(self.points, 'point')}"
        if not self.remaining:
            return f"{size}, all done"
        left = f", {self.remaining:,} still to do" if self.remaining < self.runs else ""
        units = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
        unit = next((unit for unit in units if self.seconds >= 2 * units[unit]), "seconds")
        amount = float(f"{self.seconds / units[unit]:.2g}")
        return (
            f"{size}{left}\n{'at least' if self.at_least else 'about'} {amount:,g} {unit} on "
            f"{counted(self.workers, 'worker')}, besides starting and drawing"
        )


def estimate_sweep(
    source: SweepSource,
    /,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> SweepEstimate:
    """Check every point of a sweep and time a few of them, writing nothing.

    Parameters
    ----------
    source
        A TOML file or a dictionary, as for `sweep`.
    out
        The sweep's folder, if it has one. Runs already there are left out of the time.
    workers
        How many processes would run it; by default one for each core.
    scheduler
        A dask cluster, as for `sweep`. Its workers are counted, and taken to be as fast as this
        machine.
    progress
        Show progress on standard error.

    Returns
    -------
    SweepEstimate
        The numbers of ``points``, ``runs`` and ``remaining`` runs, and the ``seconds`` that those
        would take.

    Examples
    --------
    >>> from matechoice import estimate_sweep
    >>> estimate = estimate_sweep({"model": "search", "replicates": 3, "grid": {"bound": [2, 4]}})
    >>> estimate.points, estimate.runs
    (2, 6)
    """
    file, folder = read(source), None if out is None else expand_home(os.fspath(out))
    count = worker_count(workers, scheduler)
    plan = make_plan(file, folder, progress)
    left = (~finished_runs(folder, plan)).sum(axis=1)
    at_once = min(count, thread_count(None))
    if scheduler is not None:
        with contextlib.closing(ClusterWorkers(pack(plan.job()), scheduler)) as pool:
            count = at_once = max(pool.size, 1)
    seconds, cut_short = _seconds(plan, left) if left.any() else (0.0, False)
    return SweepEstimate(
        plan.model.name, len(plan), plan.runs, int(left.sum()), count, seconds / at_once, cut_short
    )


class _Timing(NamedTuple):
    """The seconds that one point takes for each animal, for each run and once."""

    animal: float
    run: float
    point: float
    cut_short: bool


def _seconds(plan: SweepPlan, left: NDArray[np.int64]) -> tuple[float, bool]:
    """The time on one core, from points drawn in proportion to the animals that they have left."""
    animals = plan.animals * left
    rng, job = np.random.default_rng(0), plan.job()
    size = min(TIMED_POINTS, int(np.count_nonzero(animals)))
    timed: dict[int, _Timing] = {}
    spent = 0.0
    for number in rng.choice(len(plan), size, replace=False, p=animals / animals.sum()):
        with contextlib.suppress(Exception):  # the sweep itself will record this point's error
            setup = job.setup(plan.point(number, []))
            _live(setup, _fewest(setup.design), limit=0)  # most of the compiling
            began = time.perf_counter()
            timed[number] = _time(setup)
            spent += time.perf_counter() - began
        if spent > SECONDS_IN_ALL:
            break
    if not timed:
        return 0.0, True
    # A point that was not timed takes the mean of those that were.
    costs = np.array(list(timed.values()))[:, :2]
    each = np.tile(costs.mean(axis=0), (len(plan), 1))
    each[list(timed)] = costs
    once = statistics.median_low(t.point for t in timed.values())  # the first also imports
    total = each[:, 0] @ animals + each[:, 1] @ left + once * np.count_nonzero(left)
    return float(total), any(timing.cut_short for timing in timed.values())


def _fewest(design: Design) -> int:
    """The fewest of the first group who can be run."""
    return design.count if design.is_held_whole else 1


def _time(setup: Setup) -> _Timing:
    design, began = setup.design, time.perf_counter()
    theory_of(setup)
    once = time.perf_counter() - began
    count = _fewest(design)
    seconds = _fastest(setup, count)
    if design.is_held_whole:
        return _Timing(seconds / animals_in(design), 0.0, once, seconds >= SECONDS_EACH)
    # Any replicate costs this much, however few its animals: its partners must be born.
    births = timeit.repeat(lambda: Population(setup, 0, 0, range(1)).tally(), repeat=3, number=1)
    fixed = min(births)
    while seconds < SHORT + 2 * fixed and count < min(design.count, 16 * BLOCK):
        count = min(16 * count, design.count)
        seconds = _fastest(setup, count)
    each = max(seconds - fixed, 0) / count
    return _Timing(each, fixed * design.replicates, once, seconds >= SECONDS_EACH)


def _fastest(setup: Setup, count: int) -> float:
    """The least of three times. Some loops are compiled only once a run gets as far as them."""
    return min(_live(setup, count, SECONDS_EACH) for _ in range(3))


def _live(setup: Setup, count: int, limit: float) -> float:
    """The seconds that so many animals take, if that is within `limit`."""
    began = time.perf_counter()

    def pause() -> None:
        if time.perf_counter() - began > limit:
            raise TimeoutError

    population = Population(setup, 0, members=range(count))
    with contextlib.suppress(TimeoutError):
        population.live(pause)
    population.tally()
    return time.perf_counter() - began
