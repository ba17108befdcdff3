"""The columns of a sweep's rows."""

from collections.abc import Collection, Mapping
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

from abm.errors import InputError
from analysis.results.description import as_typed
from analysis.results.theory import Theory

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]

_BEFORE = {"replicate": "int64", "seed": "int64"}
_AFTER = {
    "observations": "int64",
    **dict.fromkeys(["basis", "yardstick", "note", "error", "code_digest"], "string"),
    "point": "int64",
}
_TYPES: dict[str, set[type]] = {"bool": {bool}, "int64": {int}, "double": {int, float}}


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
        *_AFTER.items(),
    ]
    seen = set()
    for name, _ in columns:
        if name in seen:
            raise InputError(f"a sweep has its own column {name!r}; rename it in your model")
        seen.add(name)
    return pa.schema(columns)
