"""A sweep's tasks: handed out in batches, run by workers, and each result taken exactly once."""

import contextlib
import functools
import itertools
import pickle
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, Literal, NamedTuple, Protocol

from abm.errors import InputError
from analysis.results.theory import Theory
from experiments import processes
from experiments.sweep.job import Job, Point, Row, SweepTask

BATCH_SECONDS = 0.35  # long beside the few milliseconds that dask takes over a batch
LARGEST_BATCH = 1000
MOST_DEATHS = 3  # of workers, before the task that they were all given is said to have failed
SAVE_EVERY = 0.7  # seconds
REPORT_EVERY = 0.4  # seconds, so that finished runs never wait for a slow one after them
HAND_BACK_AFTER = 1.0  # seconds, after which a batch's unstarted tasks go to other workers


class Update(NamedTuple):
    """Results of the batch with this `number`, from the task at index `start` on.

    If the worker `keeps` only so many of its tasks, the rest are for others to do.
    """

    number: int
    state: Literal["running", "finished", "died"]
    start: int = 0
    results: Sequence[Any] = ()
    keeps: int | None = None
    seconds: float = 0.0


class Workers(Protocol):
    """They answer through `updates`, where an exception means that they cannot go on."""

    updates: SimpleQueue[Update | BaseException]

    @property
    def size(self) -> int:
        """How many batches can run at once."""

    def submit(self, number: int, tasks: Sequence[Any]) -> None:
        """Queue a batch."""

    def close(self) -> None:
        """Stop at once, finished or not."""


def run_batch(
    work: Callable[[Any], Any], number: int, tasks: Sequence[Any], send: Callable[[Update], None]
) -> Update:
    """Do the tasks in order, sending early copies of results, and return all that were done."""
    results: list[Any] = []
    over, began, keeps = threading.Event(), time.perf_counter(), len(tasks)

    def report() -> None:
        nonlocal keeps
        sent = 0
        while not over.wait(REPORT_EVERY):
            fresh, kept = results[sent:], keeps
            if time.perf_counter() - began > HAND_BACK_AFTER:
                keeps = min(keeps, sent + len(fresh) + 1)
            if fresh or keeps < kept:
                send(Update(number, "running", sent, fresh, keeps))
                sent += len(fresh)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        while len(results) < keeps:
            results.append(work(tasks[len(results)]))
    finally:
        over.set()
        reporter.join()
    return Update(number, "finished", 0, results[:keeps], keeps, time.perf_counter() - began)


def load_job(packed: bytes) -> Job:
    """The job that `pack` made, in a worker."""
    try:
        job: Job = pickle.loads(packed)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(f"a worker cannot load this sweep's model or rule: {reason}") from None
    return job


class LocalWorkers:
    """`size` processes on this machine, each with the packed `job`."""

    _job: Job  # in a worker

    def __init__(self, job: bytes, size: int) -> None:
        self.size = size
        self.updates: SimpleQueue[Update | BaseException] = SimpleQueue()
        prepare = functools.partial(self._load, job)
        self._pool = processes.ProcessPool(size, prepare, self.updates.put)

    def submit(self, number: int, tasks: Sequence[Any]) -> None:
        future = self._pool.submit(self._run, number, tasks)
        future.add_done_callback(functools.partial(self._report_failure, number))

    def close(self) -> None:
        self._pool.close()

    def _report_failure(self, number: int, future: Future[None]) -> None:
        if error := future.exception():
            died = isinstance(error, processes.WorkerDiedError)
            self.updates.put(Update(number, "died") if died else error)

    @classmethod
    def _load(cls, job: bytes) -> None:
        cls._job = load_job(job)

    @classmethod
    def _run(cls, number: int, tasks: Sequence[Any]) -> None:
        # Sent and not returned: loky waits for ever if a worker dies within a long answer.
        processes.send(run_batch(cls._job, number, tasks, processes.send))


@dataclass
class _Batch:
    tasks: list[SweepTask]
    received: int = 0


class Dispatcher:
    """Runs `points`, which have `runs` runs to do, and passes each finished row to `keep`.

    A point's theory is one task. Its runs follow, and carry that theory with them.
    """

    def __init__(
        self, job: Job, points: Iterator[Point], runs: int, keep: Callable[[Row], None]
    ) -> None:
        self.left = runs
        self._job, self._keep = job, keep
        self._theories: Iterator[SweepTask] = ((point, None) for point in points)
        self._theories_back: deque[SweepTask] = deque()
        self._runs: deque[Iterator[SweepTask]] = deque()
        self._retries: deque[SweepTask] = deque()
        self._last_tries: deque[SweepTask] = deque()
        self._deaths: Counter[tuple[int, int | None]] = Counter()
        self._batches: dict[int, _Batch] = {}
        self._batch_numbers = itertools.count()
        self._sizes = {"theory": 1, "run": 1}
        self._pool_size = 1

    def run(self, pool: Workers, save: Callable[[], None]) -> None:
        """Keep the workers busy until every run is in, calling `save` often."""
        due, workers = time.monotonic() + SAVE_EVERY, self._count(pool)
        while self.left:
            # Two batches a worker, so that none waits for its next.
            while len(self._batches) < 2 * workers and (tasks := self._next_batch(workers)):
                self._batches[number := next(self._batch_numbers)] = _Batch(tasks)
                pool.submit(number, tasks)
            with contextlib.suppress(Empty):
                self._apply(pool.updates.get(timeout=max(due - time.monotonic(), 0)))
            if time.monotonic() >= due:
                save()
                due, workers = time.monotonic() + SAVE_EVERY, self._count(pool)

    def _count(self, pool: Workers) -> int:
        """The number of workers to plan for. Says so whenever there come to be none."""
        size, before = pool.size, self._pool_size
        self._pool_size = size
        if before and not size:
            print("note: the cluster has no workers; waiting for some", file=sys.stderr)
        return max(size, 1)

    def _next_batch(self, workers: int) -> list[SweepTask]:
        if self._retries:
            return [self._retries.popleft()]  # alone, to find the one that kills workers
        # One at a time, since on a worker with several threads one task can kill another.
        if self._last_tries and not any(map(self._is_last_try, self._batches.values())):
            return [self._last_tries.popleft()]
        # Batches shrink towards the end, so that the workers finish together.
        tasks: list[SweepTask] = []
        share = -(-self.left // (4 * workers))
        size = min(self._sizes["run"], share)
        while self._runs and len(tasks) < size:
            tasks += itertools.islice(self._runs[0], size - len(tasks))
            if len(tasks) < size:
                self._runs.popleft()
        if tasks:
            return tasks
        size, back = min(self._sizes["theory"], share), self._theories_back
        tasks = [back.popleft() for _ in range(min(size, len(back)))]
        return tasks or list(itertools.islice(self._theories, size))

    def _apply(self, update: Update | BaseException) -> None:
        if isinstance(update, BaseException):
            raise update
        batch = self._batches.get(update.number)
        if batch is None:  # on a cluster, an early copy can come after the whole
            return
        tasks = batch.tasks
        if update.start <= batch.received:
            fresh = update.results[batch.received - update.start :]
            for task, result in zip(tasks[batch.received :], fresh, strict=False):
                self._take(task, result)
                batch.received += 1
        if update.keeps is not None:
            kept = max(update.keeps, batch.received)
            self._put_back(tasks[kept:])
            del tasks[kept:]
        if update.state == "running":
            return
        del self._batches[update.number]
        if update.state == "died":
            self._count_death(tasks[batch.received :])
            return
        self._put_back(tasks[batch.received :])
        kind = "theory" if tasks[0][1] is None else "run"
        fitting = BATCH_SECONDS * len(update.results) / max(update.seconds, 1e-6)
        self._sizes[kind] = int(max(1, min(fitting, 8 * self._sizes[kind], LARGEST_BATCH)))

    def _take(self, task: SweepTask, result: Theory | Row) -> None:
        if isinstance(result, Theory):
            point = task[0]._replace(theory=result, replicates=[])
            self._runs.append(zip(itertools.repeat(point), task[0].replicates))
        else:
            self._keep(result)
            self.left -= 1

    def _put_back(self, tasks: list[SweepTask]) -> None:
        if tasks and tasks[0][1] is None:
            self._theories_back.extend(tasks)
        elif tasks:
            self._runs.appendleft(iter(tasks))

    def _is_last_try(self, batch: _Batch) -> bool:
        point, replicate = batch.tasks[0]
        return self._deaths[point.key, replicate] == MOST_DEATHS - 1

    def _count_death(self, tasks: list[SweepTask]) -> None:
        for task in tasks:
            self._deaths[name := (task[0].key, task[1])] += 1
            if self._deaths[name] < MOST_DEATHS - 1:
                self._retries.append(task)
            elif self._deaths[name] < MOST_DEATHS:
                self._last_tries.append(task)
            else:
                reason = f"its worker died {MOST_DEATHS} times; it may need more memory"
                self._take(task, self._job.failure(task, reason))
