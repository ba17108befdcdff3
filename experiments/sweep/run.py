"""Run a sweep, or whatever is left of it."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

import loky
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from abm.engine.seed import choose_seed
from abm.errors import InputError, whole_number
from analysis.results.progress import progress_bar
from experiments.output import check_writable
from experiments.portable import pack
from experiments.sweep import store
from experiments.sweep.batch import Pool
from experiments.sweep.cluster import ClusterPool
from experiments.sweep.dispatch import Dispatcher
from experiments.sweep.file import Source, SweepFile, read
from experiments.sweep.folder import (
    DERIVED,
    RUNS,
    finished_runs,
    locked,
    read_record,
    write_record,
)
from experiments.sweep.local import LocalPool
from experiments.sweep.plan import Plan
from experiments.sweep.results import SweepResult, open_sweep, write_csv
from experiments.sweep.sensitivity import sensitivity


def sweep(
    source: Source,
    /,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: Any = None,
    csv: bool = False,
    report: bool = True,
    progress: bool = True,
) -> SweepResult:
    """Run the sweep in a TOML file, or in a dictionary of that shape, into the folder `out`.

    Runs already there are kept, so the same call finishes a sweep that was stopped or extended.
    It uses `workers` processes, by default one a core, or a dask `scheduler`: an address, a Client
    or a cluster. `csv` also writes the runs as CSV. Runs that fail are counted in `failed`.
    """
    file, folder = read(source), Path(out).expanduser()
    count = worker_count(workers, scheduler)
    check_writable(folder)
    plan = make_plan(file, folder, progress)
    with locked(folder):
        done = finished_runs(folder, plan)
        csv = csv or (folder / "runs.csv").exists()
        if left := int(done.size - done.sum()):
            with contextlib.closing(_start(plan, left, count, scheduler)) as pool:
                _fill(_reopen(folder, plan, stale=True), plan, done, pool, progress)
        else:
            _reopen(folder, plan, stale=False)
        result = open_sweep(folder)
        result.new = left
        _conclude(result, plan, csv, report)
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    return result


def worker_count(workers: int | None, scheduler: Any) -> int:
    """The number of processes to use on this machine."""
    cores = int(loky.cpu_count())  # it heeds the share that SLURM or a container allows
    if workers is None:
        return cores
    if scheduler is not None:
        raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
    return whole_number("workers", workers, 1, max(4 * cores, 16))


def make_plan(file: SweepFile, folder: Path | None, progress: bool) -> Plan:
    """Check every point. A sweep without a seed takes its folder's, or else a fresh one."""
    record = read_record(folder) if folder else None
    seed = choose_seed(record["seed"] if record and file.seed is None else file.seed)
    with progress_bar("Checking every point", progress) as report:
        return Plan(file, seed, report)


def _start(plan: Plan, runs: int, workers: int, scheduler: Any) -> Pool:
    if scheduler is not None:
        return ClusterPool(pack(plan.job()), scheduler)
    # With fewer runs than workers, the spare cores become threads.
    return LocalPool(pack(plan.job(threads=max(workers // runs, 1))), min(workers, runs))


def _reopen(folder: Path, plan: Plan, stale: bool) -> store.Store:
    """Make the folder this plan's. If `stale`, its tables and figures are about to be wrong."""
    for name in DERIVED if stale else ():
        try:
            (folder / name).unlink(missing_ok=True)
        except OSError as error:  # on Windows, while a spreadsheet has it open
            raise InputError(f"cannot replace {folder / name}: {error.strerror}") from None
    write_record(folder, plan)
    saved = store.Store(folder / RUNS, plan.schema, [*plan.varied, "replicate"])
    saved.reopen()
    return saved


def _fill(
    saved: store.Store, plan: Plan, done: NDArray[np.bool_], pool: Pool, progress: bool
) -> None:
    work = Dispatcher(plan.job(), plan.points(done), int(done.size - done.sum()), saved.add)
    if not pool.size:
        print("note: the cluster has no workers yet; waiting for some", file=sys.stderr)
    try:
        with progress_bar(f"Sweeping {plan.runs:,} runs", progress) as report:

            def save() -> None:
                saved.save()
                report(1 - work.left / plan.runs)

            try:
                work.run(pool, save)
            finally:
                saved.save()
    except InputError as error:
        raise InputError(f"{error}; finished runs are kept, and the same command resumes") from None


def _conclude(result: SweepResult, plan: Plan, csv: bool, report: bool) -> None:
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
        from experiments.sweep.report import report_files

        for name, content in report_files(result).items():
            store.replace(folder / name, [content])
