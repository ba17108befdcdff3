"""The values that a sweep visits: every cell of its grid, crossed with its sample."""

import itertools
import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.errors import InputError
from experiments.sweep.file import Range, Sample, SweepFile

DIGITS = 9  # of a value taken from a range: few enough to pass through a spreadsheet unchanged


class Design:
    """A sequence of settings, each made when asked for. `counts` names the whole-number ones.

    Rows run through the sample fastest, then through the grid from its last axis to its first.
    """

    def __init__(self, file: SweepFile, seed: int, counts: Collection[str]) -> None:
        self.fixed = dict(file.fixed)
        self.axes = {
            name: _steps(axis, name, name in counts) if isinstance(axis, Range) else axis
            for name, axis in file.grid.items()
        }
        self.sample = file.sample
        self.sampled = _draw(file.sample, seed, counts) if file.sample else {}
        self.shape = (*map(len, self.axes.values()), file.sample.rows if file.sample else 1)

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, row: int) -> dict[str, Any]:
        cell, draw = divmod(row, self.shape[-1])
        values = self.fixed | {name: column[draw].item() for name, column in self.sampled.items()}
        for name, axis in reversed(self.axes.items()):
            cell, place = divmod(cell, len(axis))
            values[name] = axis[place]
        return values


def _rounded(values: NDArray[np.float64], span: Range, name: str) -> NDArray[np.float64]:
    size = max(abs(span.low), abs(span.high))
    if span.high - span.low < size * 10.0 ** (3 - DIGITS):
        raise InputError(f"the range of {name} is too narrow for values of {DIGITS} digits")
    if not span.log:
        values = np.where(abs(values) < 1e-14 * size, 0.0, values)  # zero, but for rounding
    return np.clip([float(f"{value:.{DIGITS}g}") for value in values], span.low, span.high)


def _between(low: float, high: float, log: bool, shares: NDArray[np.float64]) -> Any:
    return low * (high / low) ** shares if log else low + (high - low) * shares


def _check_whole(span: Range, name: str) -> None:
    if not (span.low.is_integer() and span.high.is_integer()) or abs(span.high) > 1e15:
        raise InputError(
            f"{name} is a count, so its range needs whole ends, got {span.low:g} to {span.high:g}"
        )


def _steps(span: Range, name: str, whole: bool) -> list[Any]:
    values = _between(span.low, span.high, span.log, np.linspace(0, 1, span.steps))
    if whole:
        _check_whole(span, name)
        return list(dict.fromkeys(round(value) for value in values))
    return list(dict.fromkeys(_rounded(values, span, name).tolist()))


def _draw(sample: Sample, seed: int, counts: Collection[str]) -> Mapping[str, NDArray[Any]]:
    # Dimensions go to names in alphabetical order, so the order in the file changes nothing.
    shares = dict(zip(sorted(sample.ranges), _unit_cube(sample, seed).T, strict=True))
    columns = {}
    for name, span in sample.ranges.items():
        if name in counts:
            _check_whole(span, name)
            values = _between(span.low, span.high + 1, span.log, shares[name])
            columns[name] = np.minimum(np.floor(values), span.high).astype(np.int64)
        else:
            values = _between(span.low, span.high, span.log, shares[name])
            columns[name] = _rounded(values, span, name)
    return columns


def _unit_cube(sample: Sample, seed: int) -> Any:
    from scipy.stats import qmc

    d, rng = len(sample.ranges), np.random.default_rng(seed)
    if sample.method == "latin-hypercube":
        return qmc.LatinHypercube(d, rng=rng).random(sample.points)
    # Twice the dimensions even without sensitivity, so that it can be turned on later.
    a, b = np.hsplit(qmc.Sobol(2 * d, rng=rng).random(sample.points), 2)
    if not sample.sensitivity:
        return a
    # Saltelli's scheme: A, B, then A with each column in turn taken from B.
    mixed = (np.where(np.arange(d) == column, b, a) for column in range(d))
    return np.vstack(list(itertools.chain([a, b], mixed)))
