"""The main job: run the papers' studies, side by side, and write one report."""

import contextlib
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abm.errors import unknown
from experiments.output import Output

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from experiments.report.study import Report, Study

# Each script has a `study(seed, quick)` that returns a `Study` of this name.
SCRIPTS = {
    "castellano": "experiments.search.castellano",
    "lange-dukas": "experiments.courtship.lange_dukas",
    "phelps": "experiments.chorus.phelps",
}

PATIENCE = 15  # seconds between lines of progress
# The studies fill the cores themselves, and no file in the user's folder may pass for a library.
_WORKERS = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}

Drawn = tuple["Study", dict[str, bytes]]


def reproduce(
    *papers: str,
    out: str | Path | None = None,
    quick: bool = False,
    rng: Any = None,
    overwrite: bool = False,
    progress: bool = True,
) -> "Report":
    """Redraw the figures of these papers, or of all three, and put their claims to the test.

    The folder `out` gets report.html, claims.csv, corrections.csv, and for each paper a folder of
    figures with their tables. Without `out` it is the first free one of matechoice-report,
    matechoice-report-2, ... With `quick` there are fewer animals and no PDF files. The seed
    `rng` gives a paper the same results alone as with the others.
    """
    for paper in papers:
        if paper not in SCRIPTS:
            raise unknown("paper", paper, SCRIPTS)
    names = [name for name in SCRIPTS if name in papers or not papers]
    output = Output.for_report(out, names, overwrite)

    from abm.engine.seed import choose_seed
    from experiments.report.study import Report

    def say(message: str) -> None:
        if progress:
            print(message, file=sys.stderr)

    seed = choose_seed(rng)
    say(f"Reproducing {', '.join(names)} with seed {seed}")
    return Report.write(_run(names, seed, quick, say), output, seed, quick)


def _run(names: Sequence[str], seed: int, quick: bool, say: Callable[[str], None]) -> list[Drawn]:
    """Run and draw the studies. Compiling and drawing hold the GIL, so each gets a process."""
    # Unlike multiprocessing, loky neither forks nor runs the user's script again.
    from loky import ProcessPoolExecutor

    lifeline, held = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(len(names), initializer=_prepare, initargs=(lifeline,), env=_WORKERS)
    try:
        jobs = {name: pool.submit(_draw, SCRIPTS[name], seed, quick) for name in names}
        began, running = time.monotonic(), set(jobs.values())
        while running:
            finished, running = wait(running, PATIENCE, FIRST_COMPLETED)
            for job in finished:
                job.result()  # a failure need not wait for the others
            states = (f"{name} {'running' if jobs[name] in running else 'done'}" for name in names)
            say(f"{time.monotonic() - began:4.0f} s  {', '.join(states)}")
        return [job.result() for job in jobs.values()]
    finally:
        pool.shutdown(kill_workers=True)
        held.close()


def _prepare(lifeline: "Connection[Any, Any]") -> None:
    """Ready a worker. However its parent ends, the `lifeline` closes and the worker ends too."""

    def follow_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    gc.set_threshold(100_000)  # compiling and drawing make millions of small objects


def _draw(script: str, seed: int, quick: bool) -> Drawn:
    study: Study = importlib.import_module(script).study(seed, quick)
    return study, study.files(pdf=not quick)
