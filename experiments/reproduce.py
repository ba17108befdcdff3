"""Run the papers' studies, side by side, and write one report."""

import contextlib
import gc
import importlib
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abm.errors import unknown
from experiments.output import Output

if TYPE_CHECKING:
    from experiments.report.study import Report, Study

# Each script has a `study(seed, quick)` that returns a `Study` of this name.
SCRIPTS = {
    "castellano": "experiments.search.castellano",
    "lange-dukas": "experiments.courtship.lange_dukas",
    "phelps": "experiments.chorus.phelps",
}

PROGRESS_EVERY = 15  # seconds

Drawn = tuple["Study", dict[str, bytes]]


def reproduce(
    *papers: str,
    out: str | Path | None = None,
    quick: bool = False,
    rng: Any = None,
    overwrite: bool = False,
    progress: bool = True,
) -> "Report":
    """Redraw the papers' figures with simulated animals, test their claims, and write a report.

    Parameters
    ----------
    *papers
        Any of "castellano", "lange-dukas" and "phelps"; by default all three.
    out
        The folder for ``report.html``, ``claims.csv``, ``corrections.csv``, and each paper's
        figures with their tables. By default it is the first free one of ``matechoice-report``,
        ``matechoice-report-2``, ...
    quick
        Use fewer animals and write no PDF files. A close verdict can then fall either way.
    rng
        The seed. A paper gets the same results alone as with the others. By default a fresh seed
        is drawn and reported.
    overwrite
        Replace an earlier report in ``out``.
    progress
        Show progress on standard error.

    Returns
    -------
    Report
        The ``path`` of the page, the ``seed``, the ``studies``, and the table of ``claims``.

    Examples
    --------
    >>> from matechoice import reproduce
    >>> report = reproduce("phelps", quick=True, rng=1)  # doctest: +SKIP
    >>> report.claims[["claim", "verdict"]]  # doctest: +SKIP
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
    from experiments.processes import ProcessPool

    with contextlib.closing(ProcessPool(len(names))) as pool:
        jobs = {name: pool.submit(_draw, SCRIPTS[name], seed, quick) for name in names}
        began, running = time.monotonic(), set(jobs.values())
        while running:
            finished, running = wait(running, PROGRESS_EVERY, FIRST_COMPLETED)
            for job in finished:
                job.result()  # a failure need not wait for the others
            states = (f"{name} {'running' if jobs[name] in running else 'done'}" for name in names)
            say(f"{time.monotonic() - began:4.0f} s  {', '.join(states)}")
        return [job.result() for job in jobs.values()]


def _draw(script: str, seed: int, quick: bool) -> Drawn:
    gc.set_threshold(100_000)  # compiling and drawing make millions of small objects
    study: Study = importlib.import_module(script).study(seed, quick)
    return study, study.folder_files(pdf=not quick)
