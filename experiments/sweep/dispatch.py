"""Hands out a sweep's tasks in batches, and takes each result exactly once."""

import contextlib
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import Empty

from analysis.results.theory import Theory
from experiments.sweep.batch import News, Pool
from experiments.sweep.columns import Row
from experiments.sweep.job import Job, Point, Task

BATCH_SECONDS = 0.35  # long beside the few milliseconds that dask takes over a batch
LARGEST_BATCH = 1000
MOST_DEATHS = 3  # of workers, before the task that they were all given is said to have failed
SAVE_EVERY = 0.7  # seconds


@dataclass
class _Batch:
    tasks: list[Task]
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
        self._theories: Iterator[Task] = ((point, None) for point in points)
        self._theories_back: deque[Task] = deque()
        self._runs: deque[Iterator[Task]] = deque()
        self._suspects: deque[Task] = deque()
        self._deaths: Counter[tuple[int, int | None]] = Counter()
        self._batches: dict[int, _Batch] = {}
        self._tickets = itertools.count()
        self._sizes = {"theory": 1, "run": 1}

    def run(self, pool: Pool, save: Callable[[], None]) -> None:
        """Keep the workers busy until every run is in, calling `save` often."""
        due, workers = time.monotonic() + SAVE_EVERY, max(pool.size, 1)
        while self.left:
            # Two batches a worker, so that none waits for its next.
            while len(self._batches) < 2 * workers and (tasks := self._next_batch(workers)):
                self._batches[ticket := next(self._tickets)] = _Batch(tasks)
                pool.submit(ticket, tasks)
            with contextlib.suppress(Empty):
                self._hear(pool.news.get(timeout=max(due - time.monotonic(), 0)))
            if time.monotonic() >= due:
                save()
                due, workers = time.monotonic() + SAVE_EVERY, max(pool.size, 1)

    def _next_batch(self, workers: int) -> list[Task]:
        if self._suspects:
            return [self._suspects.popleft()]  # alone, to find the one that kills workers
        # Batches shrink towards the end, so that the workers finish together.
        tasks: list[Task] = []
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

    def _hear(self, news: News | BaseException) -> None:
        if isinstance(news, BaseException):
            raise news
        batch = self._batches.get(news.ticket)
        if batch is None:  # on a cluster, an early copy can come after the whole
            return
        tasks = batch.tasks
        if news.start <= batch.received:
            fresh = news.results[batch.received - news.start :]
            for task, result in zip(tasks[batch.received :], fresh, strict=False):
                self._take(task, result)
                batch.received += 1
        if news.keeps is not None:
            kept = max(news.keeps, batch.received)
            self._put_back(tasks[kept:])
            del tasks[kept:]
        if news.state == "running":
            return
        del self._batches[news.ticket]
        if news.state == "died":
            self._suspect(tasks[batch.received :])
            return
        self._put_back(tasks[batch.received :])
        kind = "theory" if tasks[0][1] is None else "run"
        fitting = BATCH_SECONDS * len(news.results) / max(news.seconds, 1e-6)
        self._sizes[kind] = int(max(1, min(fitting, 8 * self._sizes[kind], LARGEST_BATCH)))

    def _take(self, task: Task, result: Theory | Row) -> None:
        if isinstance(result, Theory):
            point = task[0]._replace(theory=result, replicates=[])
            self._runs.append(zip(itertools.repeat(point), task[0].replicates))
        else:
            self._keep(result)
            self.left -= 1

    def _put_back(self, tasks: list[Task]) -> None:
        if tasks and tasks[0][1] is None:
            self._theories_back.extend(tasks)
        elif tasks:
            self._runs.appendleft(iter(tasks))

    def _suspect(self, tasks: list[Task]) -> None:
        for task in tasks:
            self._deaths[name := (task[0].key, task[1])] += 1
            if self._deaths[name] < MOST_DEATHS:
                self._suspects.append(task)
            else:
                reason = f"its worker died {MOST_DEATHS} times; it may need more memory"
                self._take(task, self._job.failure(task, reason))
