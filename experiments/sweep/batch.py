"""A batch of tasks: what a worker does with one, and what it says back.

Workers of every kind, local or on a cluster, share this. It imports nothing heavy.
"""

import threading
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Literal, NamedTuple, Protocol

REPORT_EVERY = 0.3  # seconds, so that finished runs never wait for a slow one after them
BUDGET = 1.5  # seconds, after which a worker hands back the tasks that it has not begun


class News(NamedTuple):
    """Results of the batch with this `ticket`, from its task number `start` on."""

    ticket: int
    state: Literal["running", "finished", "died"]
    start: int = 0
    results: Sequence[Any] = ()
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
    over = threading.Event()

    def report() -> None:
        sent = 0
        while not over.wait(REPORT_EVERY):
            if fresh := results[sent:]:
                send(News(ticket, "running", sent, fresh))
                sent += len(fresh)

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    began = time.perf_counter()
    try:
        for task in tasks:
            results.append(work(task))
            if time.perf_counter() - began > BUDGET:
                break
    finally:
        over.set()
        reporter.join()
    return News(ticket, "finished", 0, results, time.perf_counter() - began)
