"""Progress on standard error, shown only once a job has taken long enough to wonder about."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

QUIET_SECONDS = 1.5


@contextmanager
def progress_bar(label: str, show: bool = True) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done: a bar on a terminal, or else a few lines."""
    began, wait = time.monotonic(), QUIET_SECONDS
    bar: Any = None

    def report(share: float) -> None:
        nonlocal bar, wait
        elapsed = time.monotonic() - began
        if not show or elapsed < wait:
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bar.add_task(label, total=1)
            if bar.console.is_terminal or bar.console.is_jupyter:
                stack.enter_context(bar)
        bar.update(bar.task_ids[0], completed=share)
        if not bar.live.is_started:
            bar.console.print(f"{label}: {share:.0%} after {elapsed:.0f} s", markup=False)
            wait = elapsed + min(elapsed, 30)

    with ExitStack() as stack:
        yield report


@contextmanager
def still_working(label: str) -> Iterator[None]:
    """A line now and then, for a job that cannot tell what share of it is done."""
    began, finished = time.monotonic(), threading.Event()

    def remind() -> None:
        wait = 2 * QUIET_SECONDS
        while not finished.wait(wait):
            elapsed = time.monotonic() - began
            print(f"{label}: still working after {elapsed:.0f} s", file=sys.stderr, flush=True)
            wait = min(elapsed, 20)

    threading.Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
