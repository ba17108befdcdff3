"""Functions as plain Python on the same arrays as their machine code, with the same refusals.

A debugger can stop in them, and they are what a user's machine code is checked against.
"""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from abm.compiler.bytecode import place
from abm.compiler.diagnosis import READ_ONLY_ARRAY, cannot_write, does_not_fit, no_such_field
from abm.compiler.records import Rows, shape_field, unwritable, visible, writable_fields
from abm.compiler.sources import Function, Sources
from abm.errors import InputError

CLASSES: dict[np.dtype[Any], type] = {}  # for fields that have methods
on_write: ContextVar[Callable[[str], None] | None] = ContextVar("on_write", default=None)


class FieldError(InputError):
    """A field that does not exist, or cannot take a value. The line is added by the caller."""


class MissingFieldError(FieldError, AttributeError):
    """A field that does not exist."""


def interpreted(sources: Sources, prints: bool = True) -> Function:
    """The root of these sources as plain Python. An error in users' code names its line."""

    def finish(copy: Function, _: Function) -> Function:
        if not prints:
            copy.__globals__["print"] = lambda *_, **__: None
        return copy

    plain = np.errstate(invalid="raise")(sources.copy(finish))  # where NumPy would make a NaN
    own = {function.__code__ for function in sources.own}

    def call(*arguments: Any) -> Any:
        try:
            return plain(*map(_wrapped, arguments))
        except Exception as error:
            frames = [
                each for each in traceback.walk_tb(error.__traceback__) if each[0].f_code in own
            ]
            if not frames or type(error) is InputError or type(error).__name__ == "BdbQuit":
                raise
            frame, line = frames[-1]
            raise InputError(f"{place(frame.f_code.co_filename, line)}: {_words(error)}") from error

    return call


def _words(error: Exception) -> str:
    said = str(error).strip().partition("\n")[0]
    if isinstance(error, FieldError):
        return said
    return READ_ONLY_ARRAY if "read-only" in said else f"{type(error).__name__}: {said}"


def _wrapped(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_wrapped, value))
    return Records(value) if isinstance(value, np.ndarray) and value.dtype.names else value


class Records:
    """An array of records as a rule sees it."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._writable = rows, writable_fields(rows.dtype)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator["Fields"]:
        return (Fields(self._rows, row, self._writable) for row in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            return Fields(self._rows, range(len(self))[key], self._writable)
        return _wrapped(_guarded(self._rows[key], self._writable is None or key != str(key)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in (self._rows.dtype.names or ()):
            return self[name]
        member = getattr(self._rows, name)
        return (lambda *given: _wrapped(member(*given))) if callable(member) else member


class Fields:
    """One record as a rule sees it. At the debugger's prompt, `p me` shows every field.

    If `writable` is given, only those fields can be changed.
    """

    _rows: Rows
    _row: int
    _names: Any
    _writable: tuple[str, ...] | None

    def __init__(self, rows: Rows, row: int, writable: tuple[str, ...] | None = None) -> None:
        vars(self).update(_rows=rows, _row=row, _names=rows.dtype.fields, _writable=writable)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name not in vars(self).get("_names", ()):  # debuggers probe
            raise AttributeError(name)
        column = self._column(name)
        if column.ndim > 1:
            table = column[self._row]
            if shape_field(name) in self._names:
                shape = self._rows[shape_field(name)][self._row]
                table = table[: shape.prod()].reshape(shape)
            return _guarded(table, self._can_write(name))
        if column.dtype.names is None:  # unsigned numbers wrap round, so they stay NumPy's
            return column[self._row] if column.dtype.kind == "u" else column.item(self._row)
        if column.dtype not in CLASSES:
            return Fields(column, self._row, None if self._can_write(name) else ())
        if not self._can_write(name):
            raise FieldError(cannot_write(name, self._names))
        return CLASSES[column.dtype](column, self._row)

    def __setattr__(self, name: str, value: Any) -> None:
        column = self._column(name)
        if not self._can_write(name):
            raise FieldError(cannot_write(name, self._names))
        if column.ndim > 1:
            getattr(self, name)[...] = value
        elif column.dtype.kind in "biu" and isinstance(value, float | np.floating):
            raise FieldError(does_not_fit(name))
        else:
            store(column, self._row, name, value)
        if report := on_write.get():
            report(name)

    __getitem__, __setitem__ = __getattr__, __setattr__

    def _column(self, name: str) -> Rows:
        if name not in self._names:
            raise MissingFieldError(no_such_field(name, visible(self._names)))
        return self._rows[name]

    def _can_write(self, name: str) -> bool:
        return self._writable is None or name in self._writable

    def __repr__(self) -> str:
        shown = (name for name in visible(self._names) if name != "stream")
        return ", ".join(f"{name}={getattr(self, name)}" for name in shown)


class OwnFields:
    """The world with one animal's genes in place of the fields of their names."""

    _world: Fields
    _genes: Fields

    def __init__(self, world: Fields, genes: Fields) -> None:
        vars(self).update(_world=world, _genes=genes)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._genes if name in self._genes._names else self._world, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._world, name, value)


def store(column: Rows, row: int, name: str, value: Any) -> None:
    """Write one number to a field, unless the field would hold another number in its place."""
    kind = column.dtype.kind
    if kind != "f" and column.ndim == 1 and (value not in (0, 1) if kind == "b" else value % 1):
        raise FieldError(does_not_fit(name))
    column[row] = value


def _guarded(array: Rows, can_write: bool) -> Rows:
    return array if can_write else unwritable(array)


def innermost_line(codes: set[Any]) -> tuple[str, int] | None:
    """The file and line at which the innermost of these functions is now running."""
    running = (each for each in traceback.walk_stack(sys._getframe()) if each[0].f_code in codes)
    return next(((frame.f_code.co_filename, line) for frame, line in running), None)
