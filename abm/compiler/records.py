"""Records as compiled code receives them: tables inside a record, and fields that are read-only.

Both facts travel in the NumPy type, so machine code and the interpreter read them alike.
"""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[Any]

GENES = "genes"  # the field of an animal whose values take the place of the world's
_READ_ONLY = "read-only but for"
_SHAPE = "shape of "


def as_record(values: Mapping[str, Any]) -> Rows:
    """An array of one record that holds these numbers and tables. Other values are left out.

    Tables lie inside it, since a tuple of arrays would cost reference counts and slow rules by
    half. Each has its shape beside it and room to spare, since each size is a new type to compile.
    """
    fields: list[tuple[Any, ...]] = []
    content: list[Any] = []
    for name, value in values.items():
        if type(value) in (float, int, bool):  # as most are, and NumPy is slow to see it
            fields.append((name, type(value)))
            content.append(value)
        elif (table := _as_table(value)) is not None and not table.ndim:
            fields.append((name, table.dtype))
            content.append(table)
        elif table is not None:
            room = 1024
            while room < table.size:
                room *= 16
            stored = np.zeros(room, table.dtype)
            stored[: table.size] = table.ravel()
            fields += [(shape_field(name), np.int64, (table.ndim,)), (name, table.dtype, (room,))]
            content += [table.shape, stored]
    record = np.zeros(1, _layout(tuple(fields)))  # zeros, so that its padding is always the same
    record[0] = tuple(content)
    return record


def _as_table(value: Any) -> Rows | None:
    try:
        table = np.asarray(value)
    except ValueError:  # rows of unequal length
        return None
    return None if isinstance(value, str) or table.dtype.hasobject else table


@functools.lru_cache(maxsize=256)
def _layout(fields: tuple[Any, ...]) -> np.dtype[Any]:
    return np.dtype(list(fields), align=True)


def shape_field(table: str) -> str:
    """The name of the field that holds a table's shape."""
    return _SHAPE + table


def visible(names: Iterable[str]) -> list[str]:
    """The fields that a rule can name."""
    return [name for name in names if name.isidentifier()]


def unwritable(rows: Rows) -> Rows:
    """A view of the rows that NumPy will not change."""
    view = rows.view()
    view.flags.writeable = False
    return view


def read_only(rows: Rows, but_for: tuple[str, ...] = ()) -> Rows:
    """A view of the rows through which a rule can change only these fields."""
    # By way of bytes, since NumPy takes 40 µs to compare two structured types.
    return rows.view(np.uint8).view(_marked(rows.dtype, but_for))


@functools.lru_cache(maxsize=256)
def _marked(dtype: np.dtype[Any], writable: tuple[str, ...]) -> np.dtype[Any]:
    fields: dict[str, Any] = dict(dtype.fields or {})
    fields[" ".join((_READ_ONLY, *writable))] = np.uint8, 0  # overlaps another, and is never read
    formats, offsets = map(list, zip(*fields.values(), strict=True))
    layout = {"names": list(fields), "formats": formats, "offsets": offsets}
    return np.dtype(layout | {"itemsize": dtype.itemsize}, align=True)  # type: ignore[call-overload, no-any-return]


def writable_fields(dtype: np.dtype[Any]) -> tuple[str, ...] | None:
    """What `read_only` left open in rows of this type; None if they are not read-only."""
    mark = dtype.names[-1] if dtype.names else ""
    return tuple(mark.removeprefix(_READ_ONLY).split()) if mark.startswith(_READ_ONLY) else None
