"""Run a sweep, or whatever is left of it."""

import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from abm.engine.runner import thread_count
from abm.engine.seed import choose_seed
from abm.errors import InputError, whole_number
from analysis.formatting import counted
from analysis.results.progress import progress_bar
from experiments.output import check_writable, expand_home
from experiments.portable import pack
from experiments.sweep import store
from experiments.sweep.cluster import ClusterWorkers
from experiments.sweep.dispatch import Dispatcher, LocalWorkers, Workers
from experiments.sweep.file import SweepFile, SweepSource, read
from experiments.sweep.folder import (
    OUTPUTS,
    RUNS,
    check_a_run_repeats,
    check_folder,
    finished_runs,
    locked,
    read_record,
    write_record,
)
from experiments.sweep.plan import SweepPlan
from experiments.sweep.results import SweepResult, open_sweep, write_csv
from experiments.sweep.summary import sensitivity


def sweep(
    source: SweepSource,
    /,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: Any = None,
    csv: bool = False,
    report: bool = True,
    progress: bool = True,
) -> SweepResult:
    """Run a model at many settings, and store one row a run.

    Runs already in the folder are kept, so the same call finishes a sweep that was stopped or
    extended. A script that calls this needs no ``__main__`` guard.

    Parameters
    ----------
    source
        A TOML file, or a dictionary of the same shape: ``model``, ``seed`` and ``replicates``,
        and the tables ``fixed``, ``grid`` and ``sample``.
    out
        The folder of the results. It is refused if it holds runs of another model, seed or
        version, of values that this sweep lacks, or of your own rule before an edit.
    workers
        How many processes to run on this machine; by default one for each core that it may use.
        The results do not depend on it.
    scheduler
        Run on this dask cluster instead: its scheduler's address, a ``Client`` or a cluster.
    csv
        Also write the runs as ``runs.csv``.
    report
        Draw the figures and write ``report.html``.
    progress
        Show progress on standard error.

    Returns
    -------
    SweepResult
        The ``runs`` and their ``summary``. A run that fails raises nothing: it is counted in
        ``failed``, and tried again by the next call.

    Examples
    --------
    >>> import tempfile
    >>> from matechoice import sweep
    >>> bounds = {"model": "search", "seed": 1, "replicates": 3, "grid": {"bound": [2, 4]}}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = sweep(bounds, folder, workers=1, report=False, progress=False)
    ...     result.runs.groupby("bound").size().to_dict()
    {2.0: 3, 4.0: 3}
    """
    file, folder = read(source), expand_home(os.fspath(out))
    count = worker_count(workers, scheduler)
    check_writable(folder)
    plan = make_plan(file, folder, progress)
    with locked(folder) as check_lock:
        done = finished_runs(folder, plan)
        csv = csv or (folder / "runs.csv").exists()
        if left := int(done.size - done.sum()):
            check_a_run_repeats(folder, plan, done)
            with contextlib.closing(_start_workers(plan, left, count, scheduler)) as pool:
                saved = _reopen(folder, plan, check_lock, stale=True)
                _run_remaining(saved, plan, done, pool, progress)
        else:
            _reopen(folder, plan, check_lock, stale=False)
        result = open_sweep(folder)
        result.new = left
        _write_outputs(result, plan, csv, report)
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    return result


def worker_count(workers: int | None, scheduler: Any) -> int:
    """The number of processes to use on this machine."""
    cores = thread_count(None)
    if workers is None:
        return cores
    if scheduler is not None:
        raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    return whole_number("workers", workers, 1, max(4 * cores, 16))


def make_plan(file: SweepFile, folder: Path | None, progress: bool) -> SweepPlan:
    """Check every point. A sweep without a seed takes its folder's, or else a fresh one."""
    if folder:
        check_folder(folder, file.path)
    record = read_record(folder) if folder else None
    seed = choose_seed(record["seed"] if record and file.seed is None else file.seed)
    with progress_bar("Checking every point", progress) as report:
        return SweepPlan(file, seed, report)


def _start_workers(plan: SweepPlan, runs: int, workers: int, scheduler: Any) -> Workers:
    if scheduler is not None:
        return ClusterWorkers(pack(plan.job()), scheduler)
    # With fewer runs than workers, the spare cores become threads.
    return LocalWorkers(pack(plan.job(threads=max(workers // runs, 1))), min(workers, runs))


def _reopen(
    folder: Path, plan: SweepPlan, check_lock: Callable[[], None], stale: bool
) -> store.Store:
    """Make the folder this plan's. If `stale`, its tables and figures are about to be wrong."""
    for name in OUTPUTS if stale else ():
        try:
            (folder / name).unlink(missing_ok=True)
        except OSError as error:  # on Windows, while a spreadsheet has it open
            raise InputError(f"cannot replace {folder / name}: {error.strerror}") from None
    write_record(folder, plan)
    saved = store.Store(folder / RUNS, plan.schema, [*plan.varied, "replicate"], check_lock)
    saved.reopen()
    return saved


def _run_remaining(
    saved: store.Store, plan: SweepPlan, done: NDArray[np.bool_], pool: Workers, progress: bool
) -> None:
    work = Dispatcher(plan.job(), plan.points(done), int(done.size - done.sum()), saved.add)
    if plan.opaque:
        print(
            f"note: this sweep cannot be resumed, since {plan.opaque} in your code cannot be "
            "checked for changes",
            file=sys.stderr,
        )
    try:
        with progress_bar(f"Sweeping {counted(plan.runs, 'run')}", progress) as report:

            def save() -> None:
                saved.save()
                report(1 - work.left / plan.runs)

            try:
                work.run(pool, save)
            finally:
                saved.save()
    except InputError as error:
        raise InputError(f"{error}; finished runs are kept, and the same command resumes") from None


def _write_outputs(result: SweepResult, plan: SweepPlan, csv: bool, report: bool) -> None:
    """Write everything that follows from the runs."""
    folder, sample = result.folder, plan.file.sample
    write_csv(folder / "summary.csv", [result.summary])
    if sample and sample.sensitivity and len(result.summary):
        write_csv(folder / "sensitivity.csv", [sensitivity(plan, result.by_point)])
    if csv:
        whole = {pa.int64(): pd.Int64Dtype()}.get  # or a count with gaps is written as 5.0
        tables = store.scan(folder / RUNS, failed=None)
        rows = (table.drop_columns("point").to_pandas(types_mapper=whole) for table in tables)
        write_csv(folder / "runs.csv", rows)
    if report:
        for name, content in result.report_files().items():
            store.replace(folder / name, [content])
