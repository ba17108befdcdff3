"""Parameters as one NumPy record, which rules read as `world`.

A record with its tables inside costs no reference counts; a tuple of arrays would slow rules by
half.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.engine.parameters import Parameters, derived


def world_record(parameters: Parameters) -> NDArray[Any]:
    """An array of one record: every number, every list of numbers and everything derived.

    Tables are padded with zeros, since each length is a new type to compile.
    """
    fields: list[tuple[Any, ...]] = []
    values: list[Any] = []
    for name in _names(type(parameters)):
        value = getattr(parameters, name)
        if type(value) in (float, int, bool):  # as most are, and NumPy is slow to see it
            fields.append((name, type(value)))
            values.append(value)
        elif not isinstance(value, str | None):
            values.append(table := _padded(np.asarray(value)))
            fields.append((name, table.dtype, table.shape))
    record = np.zeros(1, _layout(tuple(fields)))  # zeros, so that its padding is always the same
    record[0] = tuple(values)
    return record


@functools.lru_cache(maxsize=256)
def _names(kind: type[Parameters]) -> list[str]:
    members = (vars(ancestor).items() for ancestor in reversed(kind.__mro__))
    formulas = [name for items in members for name, value in items if isinstance(value, derived)]
    return list(dict.fromkeys([*kind.model_fields, *formulas]))


@functools.lru_cache(maxsize=256)
def _layout(fields: tuple[Any, ...]) -> np.dtype[Any]:
    return np.dtype(list(fields), align=True)


def _padded(table: NDArray[Any]) -> NDArray[Any]:
    if not table.ndim:
        return table
    length = 1024
    while length < len(table):
        length *= 16
    padded = np.zeros((length, *table.shape[1:]), table.dtype)
    padded[: len(table)] = table
    return padded
