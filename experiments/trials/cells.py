"""Cells as text, and the rule for when two spellings are one value."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.arrays import Integers

Mask = NDArray[np.bool_]

ABSENT = frozenset({"", "na", "n/a", "n.a", "nan", "<na>", "null", "#n/a", "-", "–", "—", ".", "?"})
"""Ways to write that a cell has no value."""
NOTHING = frozenset({"none", "neither", "no choice", "no response", "nc", "nr", "draw", "tie"})
"""Ways to write that nothing was chosen. They prompt a question, and never decide it."""

INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\ufeff]")
PLAIN = re.compile("[!-~]*")  # nothing to tidy: a million identifiers are checked at once
NEEDLESS_END = re.compile(r"(?<=\w)\.$|(?<=\d)[.,]00?$")


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet would show it, without stray spaces. R's and pandas' nulls are NA."""
    if isinstance(cell, str):
        if not (cell.isascii() and cell.isprintable()):
            cell = unicodedata.normalize("NFC", INVISIBLE.sub("", cell))
        return " ".join(cell.split())
    if isinstance(cell, float | np.floating):
        return "NA" if cell != cell else str(cell).removesuffix(".0")
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return "NA"
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
    return as_text(str(cell))


def key(text: str) -> str:
    """What a value is compared by: `Red` is `red`, and `1.0` is `1`."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return NEEDLESS_END.sub("", folded) if "." in folded or "," in folded else folded


@lru_cache(maxsize=4096)
def name_key(text: str) -> str:
    """What a column's name is compared by: `Male line` is `male_line`, and R's `Male.line`."""
    return re.sub(r"[\s_.()\[\]/]+", "", key(text)) or text


@dataclass(frozen=True)
class TextColumn:
    """A column as its distinct values and a code for each row, so that a value is read once."""

    name: str
    values: list[str]
    codes: Integers

    @classmethod
    def of(cls, name: str, cells: pd.Series) -> "TextColumn":
        """The column that holds these cells."""
        try:
            codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        except TypeError:  # cells that are lists
            codes, distinct = pd.factorize(cells.map(str))
        values = distinct.tolist()
        if distinct.dtype.kind in "iu" and not distinct.hasnans:
            return cls(name, list(map(str, values)), codes)
        clean = set(map(type, values)) == {str} and PLAIN.fullmatch("".join(values))
        return cls(name, values if clean else list(map(as_text, values)), codes)

    @cached_property
    def keys(self) -> list[str]:
        """The `key` of each distinct value."""
        return [key(value) for value in self.values]

    def test(self, holds: Callable[[str], object]) -> Mask:
        """The rows whose value's key passes a test."""
        return np.fromiter(map(holds, self.keys), dtype=bool)[self.codes]

    def among(self, keys: Iterable[str]) -> Mask:
        """The rows whose value has one of these keys."""
        wanted = frozenset(keys)
        return self.test(wanted.__contains__) if wanted else np.zeros(len(self.codes), dtype=bool)

    def first(self, rows: Mask) -> str:
        """The value in the first of these rows."""
        return self.values[int(self.codes[rows.argmax()])]

    def common(self, rows: Mask, most: int) -> list[str]:
        """The most frequent values in these rows, one spelling of each."""
        uses = np.bincount(self.codes[rows], minlength=len(self.values))
        found: dict[str, str] = {}
        for code in np.argsort(-uses, kind="stable"):
            if len(found) == most or not uses[code]:
                break
            found.setdefault(key(self.values[code]), self.values[code])
        return list(found.values())

    def recoded(self, recode: dict[str, str]) -> "TextColumn":
        """The column with the values whose keys are in `recode` replaced."""
        if not recode:
            return self
        values = [recode.get(k, value) for k, value in zip(self.keys, self.values, strict=True)]
        return TextColumn(self.name, values, self.codes)


def categories(columns: list[TextColumn], rows: Mask) -> list[pd.Categorical]:
    """The columns with one shared set of names, each in its most frequent spelling.

    Names are in order of appearance. Empty cells, and those outside `rows`, are missing.
    """
    values = np.array([value for column in columns for value in column.values], dtype=object)
    keys = np.array([k for column in columns for k in column.keys], dtype=object)
    starts = np.cumsum([0] + [len(column.values) for column in columns])
    cells = np.column_stack([c.codes + start for c, start in zip(columns, starts, strict=False)])
    wanted = rows[:, None] & (keys != "")[cells]
    used = cells[wanted]

    name_of_cell = pd.factorize(pd.factorize(keys)[0][used])[0]
    spelling, spellings = pd.factorize(values)
    uses = np.bincount(spelling[used], minlength=len(spellings))
    name_of_spelling = np.full(len(spellings), -1)
    name_of_spelling[spelling[used]] = name_of_cell
    frequent_first = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
    _, best = np.unique(name_of_spelling[frequent_first], return_index=True)
    names = pd.CategoricalDtype(pd.Index(spellings[frequent_first[best]], dtype=object))

    codes = np.full(cells.shape, -1)
    codes[wanted] = name_of_cell
    return [pd.Categorical.from_codes(column, dtype=names) for column in codes.T]
