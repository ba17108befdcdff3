"""The columns of a sweep's rows."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, get_args

from abm.engine.errors import InputError
from analysis.description import as_typed
from analysis.theory import Theory

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]

_BEFORE = {"replicate": "int64", "seed": "int64"}
_AFTER = {
    "observations": "int64",
    **dict.fromkeys(["basis", "yardstick", "note", "error", "code_digest"], "string"),
    "point": "int64",
}
_TYPES = {bool: "bool", int: "int64", float: "double"}


def storage_type(annotation: Any) -> str:
    """How a parameter of this type is stored. Whatever is not one number is stored as text."""
    kinds = [annotation]
    if type(None) in get_args(annotation):
        kinds = [kind for kind in get_args(annotation) if kind is not type(None)]
    plain = getattr(kinds[0], "__origin__", kinds[0])  # less any Annotated
    return _TYPES.get(plain, "string") if len(kinds) == 1 else "string"


def cell(value: Any) -> Any:
    """A parameter's value in a row. Brackets keep a spreadsheet from reading 1,500 as a number."""
    return f"[{as_typed(value)}]" if isinstance(value, tuple | list) else value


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
        *_AFTER.items(),
    ]
    seen = set()
    for name, _ in columns:
        if name in seen:
            raise InputError(f"a sweep has its own column {name!r}; rename it in your model")
        seen.add(name)
    return pa.schema(columns)
