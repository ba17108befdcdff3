"""How results are shown: tables, lists and counts as text, and any value as JSON."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

# A format specification, such as ".3f", is for floats. A function is given whole numbers too.
NumberFormat = str | Callable[[float], str]


def format_cell(value: object, number_format: NumberFormat = ".6g", missing: str = "-") -> str:
    """One cell of a table as text."""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return missing
    if not isinstance(value, Real):
        return str(value)
    if callable(number_format):
        return number_format(float(value))
    return str(value) if isinstance(value, Integral) else format(value, number_format)


def format_rows(
    table: pd.DataFrame,
    formats: Mapping[str, NumberFormat] = {},
    default: NumberFormat = ".6g",
    missing: str = "-",
) -> list[list[str]]:
    """Every row of a table as text. `formats` names the columns that differ from `default`."""
    by_column = [formats.get(name, default) for name in table.columns]
    return [
        [format_cell(value, each, missing) for value, each in zip(row, by_column, strict=True)]
        for row in table.itertuples(index=False)
    ]


def numeric_columns(table: pd.DataFrame) -> list[bool]:
    """Which columns hold numbers, and so are aligned to the right."""
    return [dtype.kind in "fiu" for dtype in table.dtypes]


def format_table(
    table: pd.DataFrame,
    formats: Mapping[str, NumberFormat] = {},
    default: NumberFormat = ".6g",
    missing: str = "-",
) -> str:
    """A table as aligned lines under its column names. The arguments are `format_rows`'s."""
    rows = [[str(name) for name in table.columns], *format_rows(table, formats, default, missing)]
    columns = []
    for cells, numeric in zip(zip(*rows, strict=True), numeric_columns(table), strict=True):
        align, width = str.rjust if numeric else str.ljust, max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def jsonable(value: Any) -> Any:
    """A value in the types of JSON: a table is a list of rows, and what is not finite is None."""
    if value is None or isinstance(value, str | bool | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        return jsonable(value.to_dict("records"))
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        return jsonable(value.tolist())
    if isinstance(value, Mapping | BaseModel):
        return {str(name): jsonable(item) for name, item in dict(value).items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [jsonable(item) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return jsonable(dataclasses.asdict(value))
    return None if value is pd.NA else str(value)


def in_a_row(words: Sequence[str]) -> str:
    """Words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "1 run" and "2,000 runs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
