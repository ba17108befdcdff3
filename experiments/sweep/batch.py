"""A batch of tasks: what a worker does with one, and what it says back.

Workers of every kind, local or on a cluster, share this. It imports nothing heavy.
"""

import threading
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Literal, NamedTuple, Protocol

REPORT_EVERY = 0.4  # seconds, so that finished runs never wait for a slow one after them
BUDGET = 1.0  # seconds, after which a worker hands back the tasks that it has not begun


class News(NamedTuple):
    """Results of the batch with this `ticket`, from its task number `start` on.

    If the worker `keeps` only so many of its tasks, the rest are for others to do.
    """

    ticket: int
    state: Literal["running", "finished", "died"]
    start: int = 0
    results: Sequence[Any] = ()
    keeps: int | None = None
    seconds: float = 0.0


class Pool(Protocol):
    """Workers. They answer through `news`, where an exception means that they cannot go on."""

    news: "SimpleQueue[News | BaseException]"

    @property
    def size(self) -> int:
        """How many batches can run at once."""

    def submit(self, ticket: int, tasks: Sequence[Any]) -> None:
        """Queue a batch."""

    def close(self) -> None:
        """Stop at once, finished or not."""


def run_batch(
    work: Callable[[Any], Any], ticket: int, tasks: Sequence[Any], send: Callable[[News], None]
) -> News:
    """Do the tasks in order, sending early copies of results, and return all that were done."""
    results: list[Any] = []
    over, began, keeps = threading.Event(), time.perf_counter(), len(tasks)

    def report() -> None:
        nonlocal keeps
        sent = 0
        while not over.wait(REPORT_EVERY):
            fresh, kept = results[sent:], keeps
            if time.perf_counter() - began > BUDGET:
                keeps = min(keeps, sent + len(fresh) + 1)
            if fresh or keeps < kept:
                send(News(ticket, "running", sent, fresh, keeps))
                sent += len(fresh)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        while len(results) < keeps:
            results.append(work(tasks[len(results)]))
    finally:
        over.set()
        reporter.join()
    return News(ticket, "finished", 0, results[:keeps], keeps, time.perf_counter() - began)
