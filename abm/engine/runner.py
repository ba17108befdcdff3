"""The compiled path: blocks of independent animals, or replicates of a pool, on threads."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

import loky

from abm.engine.outcomes import Estimate, Tally, as_one_observation, merge
from abm.engine.population import BLOCK, Population, check_that_it_ends
from abm.engine.season import Pause as Pause
from abm.engine.season import no_pause
from abm.engine.setup import Setup
from abm.errors import InputError, heed_interrupts, stop_asked, whole_number

T = TypeVar("T")
Task = Callable[[Pause], T]

MOST_THREADS = 1024
BLOCKS_A_TASK = 32


def run(
    setup: Setup,
    seed: int,
    threads: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Estimate]:
    """Simulate a setup with no agent objects. The outcomes do not depend on `threads`."""
    threads = thread_count(threads)
    check_that_it_compiles(setup)
    check_that_it_ends(setup)
    count, tasks = _divide(setup, seed, threads)
    total, finished = setup.empty_tally(), 0
    tasks_a_replicate, replicate = count // setup.design.replicates, setup.empty_tally()

    def report() -> None:
        progress(finished / count)

    for tallies in in_order(tasks, min(threads, count), report):
        for tally in tallies:
            merge(replicate, tally)
        finished += 1
        if finished % tasks_a_replicate == 0:
            merge(total, as_one_observation(replicate) if setup.design.shares_luck else replicate)
            replicate = setup.empty_tally()
    return setup.final_estimates(total)


def thread_count(threads: int | None) -> int:
    """The number of threads to use: as given, or one for each core."""
    if threads is None:
        return _cores()
    return whole_number("threads", threads, 1, MOST_THREADS)


@functools.cache
def _cores() -> int:
    """Those that a container or a batch job allows. SLURM may set a number, but no affinity."""
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "").strip()
    most = max(int(granted), 1) if granted.isdecimal() else MOST_THREADS
    return min(int(loky.cpu_count()), most)


def check_that_it_compiles(setup: Setup) -> None:
    """Refuse a model whose own `step` or `__init__` the compiled path would silently ignore."""
    if overridden := setup.model.own_python(setup):
        raise InputError(
            f"simulate() runs compiled rules and cannot see the plain Python in {overridden}; "
            "run it as a Mesa model, with run_model() or engine='mesa'"
        )


def _divide(setup: Setup, seed: int, threads: int) -> tuple[int, Iterator[Task[list[Tally]]]]:
    """The number of tasks, and the tasks: one a replicate, or one for every few blocks."""
    design = setup.design
    size = design.count
    if not design.is_held_whole:
        size = BLOCK * max(1, min(BLOCKS_A_TASK, design.count // (16 * threads * BLOCK)))

    kept = threading.local()

    def born(replicate: int, members: range) -> Population:
        """Each thread reuses one block's memory: under dask, fresh pages are slow."""
        population: Population | None = getattr(kept, "population", None)
        if population is None or population.replicate != replicate:
            population = Population(setup, seed, replicate, members)
            kept.population = None if design.is_held_whole else population
        else:
            population.renew(members)
        return population

    def task(replicate: int, members: range) -> Task[list[Tally]]:
        def work(pause: Pause) -> list[Tally]:
            step, tallies = size if design.is_held_whole else BLOCK, []
            for first in range(0, len(members), step):
                population = born(replicate, members[first : first + step])
                population.live(pause)
                tallies.append(population.measure())
            return tallies

        return work

    everyone, firsts = range(design.count), range(0, design.count, size)
    replicates = range(design.replicates)
    tasks = (task(r, everyone[first : first + size]) for r in replicates for first in firsts)
    return len(replicates) * len(firsts), tasks


def in_order(tasks: Iterator[Task[T]], threads: int, report: Pause = no_pause) -> Iterator[T]:
    """Run tasks on threads, a few ahead, and give their results in order."""
    if threads == 1:
        yield from (task(report) for task in tasks)
        return
    stopped = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=stop_asked.set, initargs=(stopped,))
    ahead: deque[Future[T]] = deque()
    try:
        while True:
            room = 4 * threads - len(ahead)
            ahead.extend(pool.submit(task, heed_interrupts) for task in islice(tasks, room))
            if not ahead:
                return
            if wait([ahead[0]], timeout=0.1).done:
                yield ahead.popleft().result()
            report()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
