"""The work that a sweep hands out, each point's theory and each run, and the rows that it gives."""

import hashlib
import pickle
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    NamedTuple,
    Union,
    cast,
    get_args,
    get_origin,
)

from abm.engine import runner
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.catalogue import as_typed, entry
from analysis.results.prediction import theory_of
from analysis.results.result import Result
from analysis.results.theory import Theory
from experiments.portable import Portable

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]
Labels = dict[str, tuple[str, str]]  # the meaning and unit of each parameter or outcome

THEORY_FAILED = "theory failed"
SEEDS = 10**11  # a spreadsheet shows, and saves, longer numbers in scientific notation

_BEFORE = {"replicate": "int64", "seed": "int64"}
_AFTER = {
    "observations": "int64",
    **dict.fromkeys(["basis", "yardstick", "note", "error", "code_digest"], "string"),
    "point": "int64",
}
_TYPES: dict[str, set[type]] = {"bool": {bool}, "int64": {int}, "double": {int, float}}


class Point(NamedTuple):
    """One setting of the parameters, with a `digest` of the user's code that it runs.

    `derived` holds the user's own derived values, pickled, as the digest saw them.
    """

    key: int
    values: Mapping[str, Any]
    digest: str | None
    replicates: range | list[int]  # those still to run
    derived: bytes = pickle.dumps({})
    theory: Theory | None = None


SweepTask = tuple[Point, int | None]  # one replicate of a point, or with None its theory


def point_key(parameters: Mapping[str, Any]) -> int:
    """A number for these parameter values, however they were typed and in whatever order."""
    plain = {k: v + 0.0 if isinstance(v, float) else v for k, v in parameters.items()}  # no -0.0
    return _hash(" ".join(f"{name}={as_typed(plain[name])}" for name in sorted(plain)))


def run_seed(seed: int, key: int, replicate: int) -> int:
    """The seed of one run. Replicates of a point never share one."""
    return (_hash(f"{seed} {key}") + replicate) % SEEDS


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


@dataclass
class Job:
    """Does any task of a sweep. `parameters` gives their stored types, `outcomes` their columns."""

    model: Portable
    seed: int
    parameters: Mapping[str, str]
    outcomes: Mapping[str, str]
    threads: int = 1
    _last: tuple[int, Setup, Row] | None = field(default=None, init=False)

    def __call__(self, task: SweepTask) -> Theory | Row:
        point, replicate = task
        try:
            if replicate is None:
                return theory_of(self.setup(point))
            return self._run(point, replicate)
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            return self.failure(task, kind + str(error).strip().partition("\n")[0])

    def whole_row(self, point: Point, replicate: int) -> Row:
        """A run with its theory, both computed here and now."""
        theory, self._last = self((point, None)), None
        return cast(Row, self((point._replace(theory=cast(Theory, theory)), replicate)))

    def failure(self, task: SweepTask, reason: str) -> Theory | Row:
        """What is kept of a task that could not be done."""
        point, replicate = task
        if replicate is None:
            return Theory(note=f"{THEORY_FAILED}: {reason}")
        _, shared = self._prepare(point)
        seed = run_seed(self.seed, point.key, replicate)
        return shared | {"replicate": replicate, "seed": seed, "error": reason}

    def setup(self, point: Point) -> Setup:
        setup = self.model.setup(point.values)
        # Not computed again, since a formula may read a file that has changed or is not here.
        vars(setup.world).update(pickle.loads(point.derived))
        return setup

    def _prepare(self, point: Point) -> tuple[Setup, Row]:
        """A point's setup and the cells that its rows share, kept while its replicates run."""
        last = self._last
        if last is None or last[0] != point.key:
            setup = self.setup(point)
            shared = {k: cell(v, self.parameters[k]) for k, v in setup.parameters.items()}
            shared |= {"point": point.key, "code_digest": point.digest}
            shared |= theory_cells(point.theory or Theory(), self.outcomes)
            self._last = last = point.key, setup, shared
        return last[1:]

    def _run(self, point: Point, replicate: int) -> Row:
        setup, shared = self._prepare(point)
        seed = run_seed(self.seed, point.key, replicate)
        found = runner.run(setup, seed, self.threads)
        row = shared | {"replicate": replicate, "seed": seed}
        row["observations"] = found["unfinished"].count
        for name, estimate in found.items():
            column = self.outcomes[name]
            row[column], row[f"{column}_se"], row[f"{column}_observations"] = estimate
        theory = point.theory or Theory()
        if not (theory.values or theory.yardstick) and entry(setup.model).theory_of_run:
            theory = Result(setup, seed, found).theory  # it depends on what this seed drew
        elif found["unfinished"].value and theory.values:
            theory = theory.after_cut_off()
        else:
            return row
        return row | theory_cells(theory, self.outcomes)


def storage_type(annotation: Any) -> str:
    """How a parameter of this type is stored. Whatever is not one number is stored as text."""
    kinds = _kinds(annotation) - {type(None)}
    numbers = (name for name, allowed in _TYPES.items() if kinds and kinds <= allowed)
    return next(numbers, "string")


def _kinds(annotation: Any) -> set[Any]:
    """The types of the values that an annotation allows."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return set(map(type, parts))
    if origin is Annotated:
        return _kinds(parts[0])
    return (
        set().union(*map(_kinds, parts)) if origin in (Union, UnionType) else {origin or annotation}
    )


def cell(value: Any, stored_as: str) -> Any:
    """A parameter's value in a row. Brackets keep a spreadsheet from reading 1,500 as a number."""
    if value is None or stored_as != "string":
        return value
    if isinstance(value, tuple | list):
        return f"[{as_typed(value)}]"
    return value if type(value) is str else as_typed(value)


def outcome_column(outcome: str, parameters: Collection[str]) -> str:
    """An outcome's own name, unless a parameter or a sweep's own column has it."""
    taken = outcome in parameters or outcome in _BEFORE or outcome in _AFTER
    return f"simulated_{outcome}" if taken else outcome


def theory_cells(theory: Theory, outcomes: Mapping[str, str]) -> Row:
    """The cells of a row that hold its theory. `outcomes` gives each outcome's column."""
    cells: Row = {
        "basis": theory.basis if theory.values else None,
        "yardstick": theory.yardstick_name if theory.yardstick else None,
        "note": theory.note or None,
    }
    for kind, values in (("theory", theory.values), ("yardstick", theory.yardstick)):
        for name, column in outcomes.items():
            cells[f"{column}_{kind}"] = float(values[name]) if name in values else None
    return cells


def schema(parameters: Mapping[str, str], outcomes: Collection[str]) -> "pa.Schema":
    """Every column with its type, given the parameters' types and the outcomes' columns."""
    import pyarrow as pa

    measured = [name + end for name in outcomes for end in ("", "_se", "_theory")]
    columns = [
        *parameters.items(),
        *_BEFORE.items(),
        *((name, "double") for name in (*measured, *(f"{name}_yardstick" for name in outcomes))),
        *((f"{name}_observations", "int64") for name in outcomes),
        *_AFTER.items(),
    ]
    seen = set()
    for name, _ in columns:
        if name in seen:
            raise InputError(f"a sweep has its own column {name!r}; rename it in your model")
        seen.add(name)
    return pa.schema(columns)
