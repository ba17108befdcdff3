"""A sweep's folder: what it records, who may write to it, and which sweeps may continue it."""

import contextlib
import errno
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from numpy.typing import NDArray

from abm.engine.runner import thread_count
from abm.errors import InputError
from abm.version import __version__
from analysis.results.catalogue import as_typed
from experiments.output import json_text
from experiments.sweep import store
from experiments.sweep.job import THEORY_FAILED, Row, cell
from experiments.sweep.plan import SweepPlan

FORMAT = 1
RECORD, RUNS = "sweep.json", "runs"
OUTPUTS = (
    "summary.csv", "runs.csv", "report.html", "summary.png", "summary.pdf",
    "sensitivity.csv", "sensitivity.png", "sensitivity.pdf",
)  # fmt: skip
LEASE_SECONDS = 30.0
_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP}
_ELSEWHERE = "choose another --out"
_RECORDED = {"version", "model", "seed", "grid", "sampled", "varied", "parameters", "outcomes"}

SweepRecord = dict[str, Any]  # the content of sweep.json


def read_record(folder: Path) -> SweepRecord | None:
    """What the sweep in a folder says of itself, or None if the folder has no record."""
    path = folder / RECORD
    try:
        record: SweepRecord = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise InputError(
                f"{folder} has format {record['format']}, and matechoice {__version__} reads up to "
                f"{FORMAT}; upgrade matechoice"
            )
        if record.keys() >= _RECORDED:
            return record
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise store.unreadable(path, error) from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is not the record of a sweep; {_ELSEWHERE}")


def write_record(folder: Path, plan: SweepPlan) -> None:
    file = plan.file
    record = {
        "format": FORMAT,
        "version": __version__,
        "model": plan.model.name,
        "seed": plan.seed,
        "replicates": file.replicates,
        "runs": plan.runs,
        "fixed": file.fixed,
        "grid": file.grid,
        "sample": file.sample,
        "sampled": list(plan.combinations.sampled),
        "varied": plan.varied,
        "parameters": {name: plan.labels[name] for name in plan.parameters},
        "outcomes": plan.outcomes,
    }
    store.replace(folder / RECORD, [json_text(record).encode()])


def check_folder(folder: Path, source: Path | None) -> None:
    """Refuse a folder in which a sweep would replace its `source` file, or another program's."""
    written = {folder.resolve() / name for name in (RECORD, *OUTPUTS)}
    if source and {source.resolve(), source.parent.resolve() / source.name} & written:
        raise InputError(f"the sweep would replace its own file, {source}; {_ELSEWHERE}")
    if read_record(folder) is None:
        for name in (RUNS, *OUTPUTS):
            if os.path.lexists(folder / name):
                raise InputError(f"{folder} holds {name} but no {RECORD}; {_ELSEWHERE}")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[Callable[[], None]]:
    """Be the folder's only writer. Gives a function that raises if that is no longer so."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = _acquire(folder)
    except filelock.Timeout:
        raise InputError(f"another sweep is writing to {folder}; wait, or {_ELSEWHERE}") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None

    def check() -> None:
        if isinstance(lock, filelock.SoftFileLease) and not lock.is_lock_held_by_us:
            raise InputError(f"another sweep took over {folder} while this one was suspended")

    try:
        yield check
    finally:
        lock.release()


def _acquire(folder: Path) -> filelock.BaseFileLock:
    """A lock that ends with this process, however that ends.

    Some cluster file systems have no `flock`. There filelock would leave a marker that stays if a
    job is killed, so the sweep takes a lease, which lapses unless it is renewed.
    """
    lock: filelock.BaseFileLock = filelock.FileLock(folder / ".lock", fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        if (marker := folder / ".lease").exists():
            print(f"note: waiting to see whether a sweep still runs in {folder}", file=sys.stderr)
        lock = filelock.SoftFileLease(marker, lease_duration=LEASE_SECONDS)
        lock.acquire(timeout=1.5 * LEASE_SECONDS)
    return lock


def finished_runs(folder: Path | None, plan: SweepPlan) -> NDArray[np.bool_]:
    """Which replicates of which points are saved. Refuses a plan unlike the folder's runs."""
    done = np.zeros((len(plan), plan.file.replicates), bool)
    if folder is None or (record := read_record(folder)) is None:
        return done
    for table in store.scan(folder / RUNS, ["point", "replicate", "code_digest"]):
        _check_record(folder, record, plan)
        keys, replicates = table["point"].to_numpy(), table["replicate"].to_numpy()
        numbers = plan.find(keys)
        if (numbers < 0).any():
            raise _unlike(folder, record, plan, keys[numbers < 0][0])
        if (table["code_digest"].to_numpy() != plan.digests(numbers)).any():
            reason = "from before its code, the data that it reads, a library or Python changed"
            if plan.opaque:
                reason = f"and {plan.opaque} in it cannot be checked for changes"
            raise InputError(f"{folder} holds runs of your rule or model {reason}; {_ELSEWHERE}")
        wanted = replicates < plan.file.replicates
        done[numbers[wanted], replicates[wanted]] = True
    return done


def check_a_run_repeats(folder: Path, plan: SweepPlan, done: NDArray[np.bool_]) -> None:
    """Refuse to go on if the smallest saved run now gives another row.

    A user's theory or `Statistic` may read a file when it is called, which no fingerprint sees.
    """
    if not (plan.has_own_measures and done.any()):
        return
    number = int(np.where(done.any(axis=1), plan.animals, np.inf).argmin())
    saved = _first_row(folder, plan.keys[number])
    if str(saved["note"]).startswith(THEORY_FAILED):  # it may have killed its workers
        return
    job, point = plan.job(thread_count(None)), plan.point(number, [])
    first = job.whole_row(point, saved["replicate"])
    if changed := _differences(saved, first):
        # What differs at every call, as a Monte Carlo integral does, is no sign of an edit.
        changed -= _differences(first, job.whole_row(point, saved["replicate"]))
    if changed:
        raise InputError(
            f"{folder} holds a run whose {min(changed)} your model no longer gives, as when a "
            f"file that it reads has changed; {_ELSEWHERE}"
        )


def _differences(one: Row, other: Row) -> set[str]:
    """The columns whose numbers differ, by more than two kinds of machine would."""
    numbers = (name for name, value in one.items() if isinstance(value, float))
    pairs = {name: np.array([one[name], other.get(name)], float) for name in numbers}
    return {name for name, (a, b) in pairs.items() if not np.isclose(a, b, 1e-9, 1e-12, True)}


def _first_row(folder: Path, key: int) -> Row:
    """A saved run of the point with this key."""
    tables = store.scan(folder / RUNS)
    rows = (table.filter(table["point"].to_numpy() == key)[:1].to_pylist() for table in tables)
    row: Row = next(found for found in rows if found)[0]
    return row


def _check_record(folder: Path, record: SweepRecord, plan: SweepPlan) -> None:
    now = {"version": __version__, "model": plan.model.name, "seed": plan.seed}
    for key, value in now.items():
        if record[key] != value:
            raise InputError(
                f"{folder} holds runs of {key} {record[key]}, and this is {key} {value}; "
                + _ELSEWHERE
            )


def _unlike(folder: Path, record: SweepRecord, plan: SweepPlan, key: int) -> InputError:
    """Name what sets a saved point apart from every point of the plan."""
    saved = _first_row(folder, key)
    apart = {name: saved[name] for name in record["parameters"] if saved.get(name) is not None}
    job = plan.job()
    for number in range(min(len(plan), 2000)):
        given = job.setup(plan.point(number, [])).parameters
        values = {name: cell(value, plan.parameters[name]) for name, value in given.items()}
        apart = {k: v for k, v in apart.items() if values.get(k) != v}
    apart = apart or {name: saved[name] for name in record["varied"] if saved[name] is not None}
    words = " ".join(f"{name}={as_typed(value)}" for name, value in list(apart.items())[:4])
    return InputError(
        f"{folder} holds runs with {words or 'other parameters'}, which this sweep lacks; "
        f"a sweep can only gain values, so keep them or {_ELSEWHERE}"
    )
