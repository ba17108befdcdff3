"""Outcomes, each declared once and measured the same way on both paths.

A tally has a row for each outcome: how many animals it counts, their sum, and their sum of
squares about the mean. Tallies of blocks merge, so memory does not grow with the population.
"""

import functools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abm.compiler.machine_code import compiled
from abm.compiler.primitives import usually
from abm.compiler.records import GENES, Rows, unwritable
from abm.errors import InputError, unknown

Tally = NDArray[np.float64]

SHARE = "share"
ROWS_AT_ONCE = 192  # as many as stay in the fastest cache


class Estimate(NamedTuple):
    """A simulated outcome, its standard error, and the animals or replicates behind it."""

    value: float
    se: float
    count: int  # type: ignore[assignment]  # hides a method of tuples that has no use here


@dataclass(frozen=True)
class Mean:
    """The mean of a `field`, by default the one called `name`, `among` those with this flag set.

    With `among=None` it counts everyone, and with `negated` it is the share with the field unset.
    """

    name: str
    meaning: str
    unit: str = ""
    field: str | None = None
    among: str | None = "done"
    negated: bool = False

    @property
    def labels(self) -> list[tuple[str, str, str]]:
        return [(self.name, self.meaning, self.unit)]


@dataclass(frozen=True)
class Shares:
    """The shares of finished animals by an integer `field`; `options` gives each share's name,
    its meaning and the field's value, which lies between 0 and the number of options."""

    field: str
    options: Sequence[tuple[str, str, int]]

    @property
    def labels(self) -> list[tuple[str, str, str]]:
        return [(name, meaning, SHARE) for name, meaning, _ in self.options]

    @cached_property
    def _values(self) -> Rows:
        values = np.array([value for *_, value in self.options], np.int64)
        if ((values < 0) | (values > len(values))).any():
            raise InputError(f"the options of {self.field} must be from 0 to {len(values)}")
        return values

    def measure(self, animals: Rows, acts: bool, tally: Tally) -> None:
        whole = [name for name in animals.dtype.names or () if animals.dtype[name].kind == "i"]
        if self.field not in whole:
            raise unknown("field for these shares", self.field, whole)
        counted = animals["done"] if acts else np.ones(len(animals), bool)
        _count_up(animals[self.field], counted, self._values, tally)


@dataclass(frozen=True)
class Statistic:
    """One number for a whole replicate, `compute(animals, partners, world)`, or NaN.

    It is plain Python, on read-only arrays such as `animals["clock"]`. Any further groups come
    before `world`. A replicate that gives NaN is left out of the mean, with a note.
    """

    name: str
    meaning: str
    compute: Callable[..., float]
    unit: str = ""

    @property
    def labels(self) -> list[tuple[str, str, str]]:
        return [(self.name, self.meaning, self.unit)]

    def measure(self, groups: Sequence[Rows], world: Any, tally: Tally) -> None:
        value = self.compute(*map(unwritable, groups), world)
        tally[0] = (0, 0, 0) if math.isnan(value) else (1, value, 0)


Outcome = Mean | Shares | Statistic

UNFINISHED = Mean(
    "unfinished", "cut off before they were done", SHARE, field="done", among=None, negated=True
)


EXTINCT = {"extinct": ("replicates that died out, and give their last generation", SHARE)}


class Ledger:
    """Measures each group's outcomes, given with the type of its rows and whether it acts."""

    def __init__(
        self, groups: Sequence[tuple[Sequence[Outcome], np.dtype[Any], bool]], can_die_out: bool
    ) -> None:
        listed = [*(outcome for outcomes, _, _ in groups for outcome in outcomes), UNFINISHED]
        labels = [(name, tuple(rest)) for outcome in listed for name, *rest in outcome.labels]
        self._unfinished, self._can_die_out = len(labels) - 1, can_die_out
        labels += EXTINCT.items() if can_die_out else ()
        self.labels: dict[str, Any] = dict(labels)
        if len(self.labels) < len(labels):
            twice = Counter(name for name, _ in labels).most_common(1)[0][0]
            raise InputError(f"two outcomes are named {twice!r}; rename one")
        self._means: list[Rows] = []
        self._others: list[list[tuple[int, Shares | Statistic]]] = []
        self._acts, line = [acts for *_, acts in groups], 0
        for outcomes, rows, acts in groups:
            lines = []
            for outcome in outcomes:
                lines.append((line, outcome))
                line += len(outcome.labels)
            lines += [(self._unfinished, UNFINISHED)] * acts
            means = [(n, *_places(o, rows, acts)) for n, o in lines if isinstance(o, Mean)]
            self._means.append(np.array(means, np.int64).reshape(-1, 5))
            self._others.append([(n, o) for n, o in lines if not isinstance(o, Mean)])

    def tally(self, groups: Sequence[Rows], world: Any = None, died_out: bool = False) -> Tally:
        """Measure these groups, which may be only the first."""
        total = np.zeros((len(self.labels), 3))
        for number, animals in enumerate(groups):
            tally = np.zeros_like(total) if number else total
            if len(means := self._means[number]):  # in one pass, which is far quicker
                raw = animals.view(np.uint8).reshape(len(animals), animals.itemsize)
                _sum_up(raw.view(np.float64), raw.view(np.int64), raw, means, tally)
            for line, outcome in self._others[number]:
                if isinstance(outcome, Shares):
                    outcome.measure(animals, self._acts[number], tally[line:])
                else:
                    outcome.measure(groups, world, tally[line:])
            if number:
                merge(total, tally)
        if self._can_die_out:
            total[-1] = 1, died_out, 0
        return total


@functools.lru_cache(maxsize=1024)
def _places(mean: Mean, rows: np.dtype[Any], acts: bool) -> tuple[int, int, int, bool]:
    """The kind of a mean's field, where it and its flag lie in a row, and whether it is negated."""

    fields = _fields(rows)

    def find(name: str, *kinds: Any) -> tuple[int, int]:
        if name not in fields or fields[name][0] not in kinds:
            fitting = (other for other in fields if fields[other][0] in kinds)
            raise unknown("field for this mean", name, fitting)
        return kinds.index(fields[name][0]), fields[name][1]

    kind, place = find(mean.field or mean.name, np.float64, np.int64, np.bool_)
    is_all = not mean.among or (mean.among == "done" and not acts)  # who are never done
    return kind, place, -1 if is_all else find(str(mean.among), np.bool_)[1], mean.negated


def _fields(rows: np.dtype[Any]) -> Mapping[str, Any]:
    """The type and place of each field, and of each gene as "genes.NAME"."""
    fields = dict(rows.fields or {})
    genes, start = fields.get(GENES, (np.dtype(float), 0))[:2]
    inner = (genes.fields or {}).items()
    return fields | {f"{GENES}.{name}": (kind, start + at) for name, (kind, at, *_) in inner}


@compiled
def _sum_up(floats: Rows, ints: Rows, raw: Rows, means: Rows, tally: Tally) -> None:
    """The first three are the same rows, read as each kind of field."""
    sums = np.zeros((len(means), 4))
    for first in range(0, len(raw), ROWS_AT_ONCE):
        stop = min(first + ROWS_AT_ONCE, len(raw))
        for mean in range(len(means)):
            kind, place, flag = means[mean, 1], means[mean, 2], means[mean, 3]
            if kind == 0:
                _add(floats, place >> 3, raw, flag, first, stop, sums, mean)
            elif kind == 1:
                _add(ints, place >> 3, raw, flag, first, stop, sums, mean)
            else:
                _add(raw, place, raw, flag, first, stop, sums, mean)
    for mean in range(len(means)):
        line, _, _, _, negated = means[mean]
        count, origin, total, squares = sums[mean]
        whole = total + count * origin
        tally[line, 0], tally[line, 1] = count, count - whole if negated else whole
        tally[line, 2] = max(squares - total * total / max(count, 1.0), 0.0)


def _add(
    values: Rows, column: int, raw: Rows, flag: int, first: int, stop: int, sums: Rows, mean: int
) -> None:
    """Add the flagged rows to a count, an origin, and a sum and a sum of squares about it."""
    count, origin, total, squares = int(sums[mean, 0]), sums[mean, 1], 0.0, 0.0
    at, flag_at = np.uint64(column), np.uint64(max(flag, 0))  # unsigned indexes are quicker
    for row in range(np.uint64(first), np.uint64(stop)):
        if flag < 0 or raw[row, flag_at]:
            value = float(values[row, at])
            if not usually(count > 0):
                origin = value  # keeps the squares accurate far from zero
            offset = value - origin
            count, total, squares = count + 1, total + offset, squares + offset * offset
    sums[mean, 0], sums[mean, 1] = count, origin
    sums[mean, 2] += total
    sums[mean, 3] += squares


@compiled
def _count_up(values: Rows, done: Rows, options: Rows, tally: Tally) -> None:
    counts, finished = np.zeros(len(options) + 1), 0
    for row in range(len(values)):
        if done[row]:
            if not 0 <= values[row] < len(counts):
                raise InputError("a rule chose an option that does not exist")
            counts[values[row]] += 1
            finished += 1
    for option in range(len(options)):
        count = counts[options[option]]
        tally[option, 0], tally[option, 1] = finished, count
        tally[option, 2] = count * (1 - count / max(finished, 1))


@compiled
def merge(total: Tally, part: Tally) -> None:
    """Add one tally to another (Chan, Golub & LeVeque's update)."""
    for row in range(len(total)):
        old, new = total[row, 0], part[row, 0]
        if old and new:
            gap = part[row, 1] / new - total[row, 1] / old
            total[row, 2] += gap * gap * old * new / (old + new)
        for column in range(3):
            total[row, column] += part[row, column]


@compiled
def as_one_observation(tally: Tally) -> Tally:
    """A whole pool as a single value of each outcome, since its animals are not independent."""
    one = np.zeros((len(tally), 3))
    for line in range(len(tally)):
        if tally[line, 0]:
            one[line, 0], one[line, 1] = 1, tally[line, 1] / tally[line, 0]
    return one


def estimate(count: float, total: float, squares: float) -> Estimate:
    """The mean and its standard error, from one row of a tally."""
    se = math.sqrt(squares / (count - 1) / count) if count > 1 else math.nan
    return Estimate(total / count if count else math.nan, se, int(count))
