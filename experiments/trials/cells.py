"""Cells as text, and the rule for when two spellings are one value."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.arrays import Integers

Mask = NDArray[np.bool_]

ABSENT = frozenset({"", "na", "n/a", "n.a", "nan", "<na>", "null", "#n/a", "-", "–", "—", ".", "?"})
"""Ways to write that a cell has no value."""
ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "(blank)"}
UNRECORDED = {"missing", "unknown", "unk", "nd", "n.d", "n/d", "k.a", "no data", "not recorded"}
LACKING = ABSENT | ERRORS | UNRECORDED | {"--", "---", "??", "???", "-999", "-9999"}
"""What may stand where a value is lacking. It prompts a question, and never decides it."""
NOTHING = frozenset({"none", "neither", "no choice", "no response", "draw", "tie"})
"""The same for a trial in which nothing was chosen."""
DIGITS = frozenset("0123456789")

INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\ufeff]")
PLAIN = re.compile("[!-~]*")  # nothing to tidy: a million identifiers are checked at once
NEEDLESS_END = re.compile(r"(?<=\w)\.$|(?<=\d)[.,]00?$")
UNTIDY_NUMBER = re.compile(r"[.,](0?0?$|\d{14})", re.MULTILINE)
LONG_DECIMAL = re.compile(r"-?\d+\.\d{14,}")


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet would show it, without stray spaces. R's and pandas' nulls are NA."""
    if isinstance(cell, str):
        if not (cell.isascii() and cell.isprintable()):
            cell = unicodedata.normalize("NFC", INVISIBLE.sub("", cell))
        return " ".join(cell.split())
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return "NA"
    if isinstance(cell, float | np.floating):
        # Spreadsheets show 15 digits, so that 0.1 + 0.2 is 0.3. Whole numbers may be long tags.
        text = f"{cell:.15g}" if -1e15 < cell < 1e15 else str(cell).removesuffix(".0")
        return text.replace("nan", "NA")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
    return as_text(str(cell))


def spelling(text: str) -> str:
    """What a value is compared by where case matters: `1.0` is `1`."""
    text = unicodedata.normalize("NFKC", text)
    if "." not in text and "," not in text:
        return text
    return as_text(float(text)) if LONG_DECIMAL.fullmatch(text) else NEEDLESS_END.sub("", text)


def key(text: str) -> str:
    """What a value is compared by elsewhere: `Red` is `red`."""
    return spelling(text).casefold()


@lru_cache(maxsize=4096)
def name_key(text: str) -> str:
    """What a column's name is compared by: `Male line` is `male_line`, and R's `Male.line`."""
    return re.sub(r"[\s_.()\[\]/]+", "", key(text)) or text


def places_of(name: str, names: list[str]) -> list[int]:
    """Where a column's name stands among others. An exact spelling comes before a looser one."""
    for form in (str, key, name_key):
        wanted = form(as_text(name))
        if places := [i for i, other in enumerate(names) if form(other) == wanted]:
            return places
    return []


def case_variants(values: Iterable[str]) -> dict[str, list[str]]:
    """The spellings of each key that is written in more than one case."""
    found: dict[str, list[str]] = {}
    for written in dict.fromkeys(map(spelling, values)):
        found.setdefault(written.casefold(), []).append(written)
    return {k: written for k, written in found.items() if len(written) > 1 and k not in ABSENT}


@dataclass(frozen=True)
class CellGrid:
    """A text file, a sheet, an R object or a data frame. Its first row of cells is row 1."""

    name: str  # of the sheet or the R object
    cells: pd.DataFrame
    header: list[str] | None = None  # None where it is one of the rows
    separator: str | None = None  # of a text file
    fields: tuple[int, ...] = ()  # how many each of a text file's first rows has
    hidden: list[int] | None = None  # rows of a workbook
    uncalculated: Mapping[int, list[int]] = field(default_factory=dict)  # its rows, by column


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A column as its distinct values and a code for each row, so that a value is read once."""

    name: str
    values: list[str]
    codes: Integers
    cased: frozenset[str] = frozenset()  # the keys whose spellings are different values
    typed: Mapping[int, Any] = field(default_factory=dict)  # cells that were not text, by code
    separator: str | None = None  # of the text file that it came from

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
        if set(map(type, values)) == {str} and PLAIN.fullmatch("".join(values)):
            return cls(name, values, codes)
        typed = {code: cell for code, cell in enumerate(values) if not isinstance(cell, str)}
        return cls(name, list(map(as_text, values)), codes, typed=typed)

    def key(self, text: str) -> str:
        """What a value is compared by in this column."""
        folded = key(text)
        return spelling(text) if folded in self.cased else folded

    @cached_property
    def keys(self) -> list[str]:
        text = "\n".join(self.values)
        if text and text.isascii() and not (self.cased or UNTIDY_NUMBER.search(text)):
            return text.lower().split("\n")  # the same, for a million identifiers at once
        return list(map(self.key if self.cased else key, self.values))

    def alike(self) -> Integers:
        """A number for each row, shared by the rows that have one value, however it is spelt."""
        return np.asarray(pd.factorize(np.array(self.keys, dtype=object))[0][self.codes])

    def test(self, holds: Callable[[str], object]) -> Mask:
        """The rows whose value's key passes a test."""
        return np.fromiter(map(holds, self.keys), dtype=bool)[self.codes]

    def among(self, values: Iterable[str]) -> Mask:
        """The rows that have one of these values."""
        wanted = frozenset(map(self.key, values))
        return self.test(wanted.__contains__) if wanted else np.zeros(len(self.codes), dtype=bool)

    def places_in(self, names: Iterable[str]) -> Integers:
        """For each row, where its value stands among these names, or -1."""
        place = {self.key(name): i for i, name in enumerate(names)}
        return np.array([place.get(k, -1) for k in self.keys], dtype=np.int64)[self.codes]

    def first(self, rows: Mask) -> str:
        """The value in the first of these rows."""
        return self.values[int(self.codes[rows.argmax()])]

    def found(self, rows: Mask) -> list[str]:
        """The values in these rows, in order of appearance."""
        return [self.values[code] for code in pd.unique(self.codes[rows]).tolist()]

    def recoded(self, recode: Mapping[str, str]) -> "TextColumn":
        """The column with old values replaced by new."""
        if not recode:
            return self
        new = {self.key(old): value for old, value in recode.items()}
        values = [new.get(k, value) for k, value in zip(self.keys, self.values, strict=True)]
        return replace(self, values=values)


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

    name_of_value, written = pd.factorize(keys)[0], pd.factorize(values)[0]
    uses = np.bincount(written[used], minlength=len(values))[written]
    commonest = pd.Series(uses).groupby(name_of_value).idxmax().to_numpy()
    codes = np.full(cells.shape, -1)
    codes[wanted], found = pd.factorize(name_of_value[used])
    names = pd.CategoricalDtype(pd.Index(values[commonest[found]], dtype=object))
    return [pd.Categorical.from_codes(column, dtype=names) for column in codes.T]


def combinations(*codes: NDArray[Any]) -> Integers:
    """A number for each row, shared by the rows that agree in all of these codes."""
    frame = pd.DataFrame(dict(enumerate(codes)))
    return np.asarray(frame.groupby(list(frame), sort=False).ngroup())
