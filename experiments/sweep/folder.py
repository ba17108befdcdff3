"""A sweep's folder: what it records, who may write to it, and which sweeps may continue it."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from abm.errors import InputError
from abm.version import __version__
from analysis.results.description import as_typed
from experiments.sweep import store
from experiments.sweep.columns import cell
from experiments.sweep.plan import Plan

FORMAT = 1
RECORD, RUNS = "sweep.json", "runs"
DERIVED = (
    "summary.csv", "runs.csv", "report.html", "summary.png", "summary.pdf",
    "sensitivity.csv", "sensitivity.png", "sensitivity.pdf",
)  # fmt: skip
_ELSEWHERE = "choose another --out"
_RECORDED = {"version", "model", "seed", "grid", "sampled", "varied", "parameters", "outcomes"}


def read_record(folder: Path) -> dict[str, Any] | None:
    """What the sweep in a folder says of itself, or None if the folder has no sweep's files."""
    path = folder / RECORD
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise InputError(
                f"{folder} has format {record['format']}, and matechoice {__version__} reads up to "
                f"{FORMAT}; upgrade matechoice"
            )
        if record.keys() >= _RECORDED:
            return record
    except (FileNotFoundError, NotADirectoryError):
        if taken := [name for name in (RUNS, *DERIVED) if (folder / name).exists()]:
            raise InputError(f"{folder} holds {taken[0]} but no {RECORD}; {_ELSEWHERE}") from None
        return None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is not the record of a sweep; {_ELSEWHERE}")


def write_record(folder: Path, plan: Plan) -> None:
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
        "sampled": list(plan.design.sampled),
        "varied": plan.varied,
        "parameters": {name: plan.labels[name] for name in plan.parameters},
        "outcomes": plan.outcomes,
    }
    text = to_json(record, indent=2, fallback=lambda value: np.asarray(value).tolist())
    store.replace(folder / RECORD, [text])


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The system frees the lock however this process ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another sweep is writing to {folder}; wait, or {_ELSEWHERE}") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    with lock:
        yield


def finished_runs(folder: Path | None, plan: Plan) -> NDArray[np.bool_]:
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
            raise InputError(
                f"{folder} holds runs of your rule or model from before its code, or Python, "
                f"changed; {_ELSEWHERE}"
            )
        wanted = replicates < plan.file.replicates
        done[numbers[wanted], replicates[wanted]] = True
    return done


def _check_record(folder: Path, record: dict[str, Any], plan: Plan) -> None:
    now = {"version": __version__, "model": plan.model.name, "seed": plan.seed}
    for key, value in now.items():
        if record[key] != value:
            raise InputError(
                f"{folder} holds runs of {key} {record[key]}, and this is {key} {value}; "
                + _ELSEWHERE
            )


def _unlike(folder: Path, record: dict[str, Any], plan: Plan, key: int) -> InputError:
    """Name what sets a saved point apart from every point of the plan."""
    tables = store.scan(folder / RUNS, ["point", *record["parameters"]])
    rows = (table.filter(table["point"].to_numpy() == key)[:1].to_pylist() for table in tables)
    saved = next(found for found in rows if found)[0]
    apart = {name: saved[name] for name in record["parameters"] if saved[name] is not None}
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
