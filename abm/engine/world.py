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
    values = {name: getattr(parameters, name) for name in _names(type(parameters))}
    arrays = {k: np.asarray(v) for k, v in values.items() if not isinstance(v, str | None)}
    fields = tuple((k, v.dtype, _padded(v.shape)) for k, v in arrays.items())
    record = np.zeros(1, _layout(fields))
    for name, value in arrays.items():
        record[name][(0, slice(len(value))) if value.ndim else 0] = value
    return record


@functools.lru_cache(maxsize=256)
def _names(kind: type[Parameters]) -> list[str]:
    members = (vars(ancestor).items() for ancestor in reversed(kind.__mro__))
    formulas = [name for items in members for name, value in items if isinstance(value, derived)]
    return list(dict.fromkeys([*kind.model_fields, *formulas]))


@functools.lru_cache(maxsize=256)
def _layout(fields: tuple[Any, ...]) -> np.dtype[Any]:
    return np.dtype(list(fields), align=True)


def _padded(shape: tuple[int, ...]) -> tuple[int, ...]:
    if not shape:
        return shape
    length = 1024
    while length < shape[0]:
        length *= 16
    return (length, *shape[1:])
