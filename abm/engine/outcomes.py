"""Outcomes, each declared once and measured the same way on both paths.

A tally has a row for each outcome: how many animals it counts, their sum, and their sum of
squares about the mean. Tallies of blocks merge, so memory does not grow with the population.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abm.compiler.machine_code import compiled
from abm.engine.animal import Rows
from abm.errors import unknown

Tally = NDArray[np.float64]

SHARE = "share"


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
        return np.array([value for *_, value in self.options])

    def measure(self, animals: Rows, partners: Rows, worlds: Rows, tally: Tally) -> None:
        _count_up(animals[self.field], animals["done"], self._values, tally)


@dataclass(frozen=True)
class Statistic:
    """One number for a whole finite pool, `compute(animals, partners, world)`, or NaN."""

    name: str
    meaning: str
    compute: Callable[[Rows, Rows, Any], float]
    unit: str = ""

    @property
    def labels(self) -> list[tuple[str, str, str]]:
        return [(self.name, self.meaning, self.unit)]

    def measure(self, animals: Rows, partners: Rows, worlds: Rows, tally: Tally) -> None:
        value = self.compute(animals, partners, worlds.view(np.recarray)[0])
        tally[0] = (0, 0, 0) if math.isnan(value) else (1, value, 0)


Outcome = Mean | Shares | Statistic

UNFINISHED = Mean(
    "unfinished", "cut off before they were done", SHARE, field="done", among=None, negated=True
)


class Ledger:
    """Measures outcomes on rows of this type. The means share one pass, which is far quicker."""

    def __init__(self, outcomes: Sequence[Outcome], rows: np.dtype[Any]) -> None:
        fields: Mapping[str, Any] = rows.fields or {}
        means, line = [], 0
        self._others: list[tuple[int, Shares | Statistic]] = []

        def find(name: str, *kinds: Any) -> tuple[int, int]:
            if name not in fields or fields[name][0] not in kinds:
                fitting = (other for other in fields if fields[other][0] in kinds)
                raise unknown("field for this mean", name, fitting)
            return kinds.index(fields[name][0]), fields[name][1]

        for outcome in outcomes:
            if isinstance(outcome, Mean):
                kind, place = find(outcome.field or outcome.name, np.float64, np.int64, np.bool_)
                flag = find(outcome.among, np.bool_)[1] if outcome.among else -1
                means.append((line, kind, place, flag, outcome.negated))
            else:
                self._others.append((line, outcome))
            line += len(outcome.labels)
        self._means, self._lines = np.array(means, np.int64), line

    def tally(self, animals: Rows, partners: Rows, worlds: Rows) -> Tally:
        tally = np.zeros((self._lines, 3))
        raw = animals.view(np.uint8).reshape(len(animals), animals.itemsize)
        _sum_up(raw.view(np.float64), raw.view(np.int64), raw, self._means, tally)
        for line, outcome in self._others:
            outcome.measure(animals, partners, worlds, tally[line:])
        return tally


@compiled
def _sum_up(floats: Rows, ints: Rows, raw: Rows, means: Rows, tally: Tally) -> None:
    """The first three are the same rows, read as each kind of field."""
    sums = np.zeros((len(means), 4))
    for first in range(0, len(raw), 96):  # as many as stay in the fastest cache
        for mean in range(len(means)):
            _, kind, place, flag, _ = means[mean]
            count, origin, total, squares = sums[mean]
            for row in range(first, min(first + 96, len(raw))):
                if flag < 0 or raw[row, flag]:
                    if kind == 0:
                        value = floats[row, place >> 3]
                    else:
                        value = float(ints[row, place >> 3] if kind == 1 else raw[row, place])
                    if count == 0:
                        origin = value  # keeps the squares accurate far from zero
                    offset = value - origin
                    count, total, squares = count + 1, total + offset, squares + offset * offset
            sums[mean, 0], sums[mean, 1] = count, origin
            sums[mean, 2], sums[mean, 3] = total, squares
    for mean in range(len(means)):
        line, _, _, _, negated = means[mean]
        count, origin, total, squares = sums[mean]
        whole = total + count * origin
        tally[line, 0], tally[line, 1] = count, count - whole if negated else whole
        tally[line, 2] = max(squares - total * total / max(count, 1.0), 0.0)


@compiled
def _count_up(values: Rows, done: Rows, options: Rows, tally: Tally) -> None:
    counts, finished = np.zeros(len(options) + 1), 0
    for row in range(len(values)):
        if done[row]:
            if not 0 <= values[row] < len(counts):
                raise ValueError("a rule chose an option that does not exist")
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


def as_one_observation(tally: Tally) -> Tally:
    """A whole pool as a single value of each outcome, since its animals are not independent."""
    count, total, _ = tally.T
    return np.column_stack([count > 0, total / np.maximum(count, 1), np.zeros(len(tally))])


def estimate(count: float, total: float, squares: float) -> Estimate:
    """The mean and its standard error, from one row of a tally."""
    se = math.sqrt(squares / (count - 1) / count) if count > 1 else math.nan
    return Estimate(total / count if count else math.nan, se, int(count))
