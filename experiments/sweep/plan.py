"""The points of a sweep: its grid crossed with its sample, each checked and known by its key."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.compiler.sources import is_built_in
from abm.engine.design import Design
from abm.engine.parameters import about, idle
from abm.engine.population import Population
from abm.engine.runner import check_that_it_compiles
from abm.engine.setup import Setup
from abm.errors import InputError, unknown
from analysis.results.catalogue import as_typed, entry, model_class
from experiments.portable import Fingerprint, Portable, pack_derived
from experiments.sweep.file import Sample, SweepFile, ValueRange
from experiments.sweep.job import (
    Job,
    Labels,
    Point,
    outcome_column,
    point_key,
    schema,
    storage_type,
)

DIGITS = 9  # of a value taken from a range: few enough to pass through a spreadsheet unchanged
DERIVED_BYTES = 100_000_000  # of derived values kept in memory; any more are computed again
MOST_OUTCOMES = 500


class SweepPlan:
    """The points of a sweep. Settings that differ only in what their rule ignores are one point.

    It keeps a few numbers for each point, and makes its values again when they are wanted.
    """

    def __init__(
        self, file: SweepFile, seed: int, progress: Callable[[float], None] = lambda share: None
    ) -> None:
        self.file, self.seed, self.model = file, seed, model_class(file.model)
        book = self.model.rulebook
        rules = [rule for variants in book.rules.values() for rule in variants] if book else []
        worlds = [self.model.world_class, *(rule.world for rule in rules)]
        fields = {name: field for world in worlds for name, field in world.model_fields.items()}
        self._types = {name: storage_type(f.annotation) for name, f in fields.items()}
        self.labels = {name: (about(f).meaning, about(f).unit) for name, f in fields.items()}
        self._check_names()
        counts = [name for name, kind in self._types.items() if kind == "int64"]
        self.combinations = Combinations(file, seed, counts)
        self.varied = [name for name, axis in self.combinations.axes.items() if len(axis) > 1]
        self.varied += self.combinations.sampled
        self._measured: Labels = {}
        self._used: set[str] = set()
        self._applicable: dict[Any, list[str]] = {}
        self._fingerprints: dict[int, Fingerprint] = {}
        self._checked: set[tuple[Any, ...]] = set()
        self._derived: dict[str | None, bytes] = {}
        self.has_own_measures = False
        self._check_points(progress)
        self.parameters = {k: kind for k, kind in self._types.items() if k in self._used}
        self._measured["unfinished"] = self._measured.pop("unfinished")
        self._columns = {name: outcome_column(name, self._types) for name in self._measured}
        self.outcomes = {self._columns[name]: label for name, label in self._measured.items()}
        self.schema = schema(self.parameters, self.outcomes)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def runs(self) -> int:
        return len(self) * self.file.replicates

    @property
    def opaque(self) -> str | None:
        """Something in the user's code that no digest can follow, if there is any."""
        return next((each.opaque for each in self._fingerprints.values() if each.opaque), None)

    def job(self, threads: int = 1) -> Job:
        return Job(Portable(self.model), self.seed, self.parameters, self._columns, threads)

    def values(self, row: int) -> dict[str, Any]:
        """One of the combinations, less what its rule ignores and what has no effect in it."""
        values, book = self.combinations[row], self.model.rulebook
        rule = book and book.choose(values)
        kind = id(rule), *idle(rule.world if rule else self.model.world_class, values)
        if kind not in self._applicable:  # slow to work out, and the same for all rows of a kind
            self._applicable[kind] = list(self.model.applicable(values))
        return {name: values[name] for name in self._applicable[kind]}

    def point(self, number: int, replicates: range | list[int]) -> Point:
        """The point whose key is `keys[number]`."""
        row = int(self._rows[number])
        values, digest = self.values(row), self._digests[row]
        if digest in self._derived:
            derived = self._derived[digest]
        else:
            derived = pack_derived(setup := self._setup(row))
            if self._digest(setup) != digest and not self.opaque:
                raise InputError("your rule's derived values changed while the sweep ran")
        return Point(int(self.keys[number]), values, digest, replicates, derived)

    def points(self, done: NDArray[np.bool_]) -> Iterator[Point]:
        """Each point that still has runs to do, in the order of the file."""
        for number in np.argsort(self._rows):
            if len(left := np.flatnonzero(~done[number])):
                unbroken = range(left[0], left[-1] + 1)
                yield self.point(number, unbroken if len(unbroken) == len(left) else left.tolist())

    def find(self, keys: NDArray[np.int64]) -> NDArray[np.int64]:
        """The number of the point with each of these keys, or -1."""
        numbers = np.minimum(np.searchsorted(self.keys, keys), len(self) - 1)
        return np.where(self.keys[numbers] == keys, numbers, -1)

    def digests(self, numbers: NDArray[np.int64]) -> NDArray[Any]:
        """The digest of the user's code at each of these points."""
        return self._digests[self._rows[numbers]]

    def _check_names(self) -> None:
        file = self.file
        for name in file.names:
            if name in ("model", "seed", "rng") and name not in self._types:
                key = name.replace("rng", "seed")
                raise InputError(f"{name} is not a parameter; set {key} above the first [table]")
            if name not in self._types:
                raise unknown("parameter", name, self._types)
        for name, value in file.fixed.items():
            if isinstance(value, list | Mapping) and self._types[name] != "string":
                raise InputError(f"{name} has several values, so it belongs under [grid]")
        ranged = [name for name, axis in file.grid.items() if isinstance(axis, ValueRange)]
        for name in (*ranged, *(file.sample.ranges if file.sample else ())):
            if self._types[name] not in ("int64", "double"):
                raise InputError(f"{name} is not a number, so it takes a list under [grid]")

    def _check_points(self, progress: Callable[[float], None]) -> None:
        """Check every setting, and learn what its rows will hold."""
        size, needs_replicates = len(self.combinations), False
        self.key_of_row, animals = np.empty(size, np.int64), np.empty(size)
        self._digests, room = np.empty(size, object), DERIVED_BYTES
        for row in range(size):
            setup = self._setup(row)
            self.key_of_row[row] = point_key(parameters := setup.parameters)
            self._digests[row] = digest = self._digest(setup)
            self._check_code(setup, is_users=bool(digest))
            if room > 0 and digest not in self._derived:
                self._derived[digest] = pack_derived(setup)
                room -= len(self._derived[digest])
            animals[row] = animals_in(setup.design) * setup.design.replicates
            self._used.update(parameters)
            self._measured = _merged(self._measured, setup.labels)
            needs_replicates |= setup.design.shares_luck or setup.design.is_held_whole
            if len(self._measured) > MOST_OUTCOMES:
                raise InputError(
                    f"a sweep takes at most {MOST_OUTCOMES} outcomes, got {len(self._measured):,}"
                )
            progress(row / size)
        self.keys, self._rows = np.unique(self.key_of_row, return_index=True)
        self.animals = animals[self._rows]
        self._check_all_are_used()
        if "replicates" in self.file.names and self.file.replicates == 1 and not needs_replicates:
            raise InputError(
                "replicates under a [table] would only add animals to each run, since these are "
                "independent; to repeat each point, set replicates above the first [table]"
            )

    def _check_all_are_used(self) -> None:
        """Refuse a value that every point leaves out."""
        given = {name for names in self._applicable.values() for name in names}
        for name in (name for name in self.file.names if name not in given):
            if name not in self._used:
                raise InputError(
                    f"no rule or world in this sweep uses {name}; remove it or add one that does"
                )
            # It has no effect anywhere. The model says why, unless the value is its default.
            for row in (0, len(self.combinations) - 1):
                Setup(self.model, self.values(row) | {name: self.combinations[row][name]})

    def _setup(self, row: int) -> Setup:
        try:
            return Setup(self.model, self.values(row))
        except InputError as error:
            values = self.combinations[row]
            place = " ".join(f"{name}={as_typed(values[name])}" for name in self.varied)
            raise InputError(f"{error} (at {place})" if place else str(error)) from None

    def _digest(self, setup: Setup) -> str | None:
        if id(setup.rule) not in self._fingerprints:
            self._fingerprints[id(setup.rule)] = Fingerprint(setup)
        return self._fingerprints[id(setup.rule)].at(setup) or None

    def _check_code(self, setup: Setup, is_users: bool) -> None:
        """Refuse code that cannot be compiled, before any run. Each behaviour is tried once."""
        design = setup.design
        code = (id(setup.rule), *(getattr(f, "__code__", f) for f in design.behaviours))
        if code not in self._checked:
            self._checked.add(code)
            check_that_it_compiles(setup)
            if is_users:
                Population(setup, seed=0, members=range(1)).season.compile_advance()
                self.has_own_measures |= _has_own_measures(setup)


def animals_in(design: Design) -> int:
    """How many take turns in one replicate, over all its generations."""
    seasons = design.generations.count if design.generations else 1
    return seasons * sum(design.groups[number].count for number in design.acting)


def _has_own_measures(setup: Setup) -> bool:
    """Whether a row holds what the user's plain Python computes: a theory or a `Statistic`."""
    known = entry(setup.model)
    statistics = (getattr(outcome, "compute", None) for outcome in setup.design.outcomes)
    functions = filter(None, [known.theory, known.theory_of_run, *statistics])
    return not all(map(is_built_in, functions))


def _merged(known: Labels, labels: Labels) -> Labels:
    """Both sets of outcomes. A new one goes after the one that it follows in its own run."""
    if labels.keys() <= known.keys():
        return known
    names, place = list(known), 0
    for name in labels:
        if name in known:
            place = names.index(name) + 1
        else:
            names.insert(place, name)
            place += 1
    both = labels | known
    return {name: both[name] for name in names}


class Combinations:
    """A sequence of settings, each made when asked for. `counts` names the whole-number ones.

    Rows run through the sample fastest, then through the grid from its last axis to its first.
    """

    def __init__(self, file: SweepFile, seed: int, counts: Collection[str]) -> None:
        self.fixed = dict(file.fixed)
        self.axes = {
            name: _steps(axis, name, name in counts) if isinstance(axis, ValueRange) else axis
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


def _rounded(values: NDArray[np.float64], span: ValueRange, name: str) -> NDArray[np.float64]:
    size = max(abs(span.low), abs(span.high))
    if span.high - span.low < size * 10.0 ** (3 - DIGITS):
        raise InputError(f"the range of {name} is too narrow for values of {DIGITS} digits")
    if not span.log:
        values = np.where(abs(values) < 1e-14 * size, 0.0, values)  # zero, but for rounding
    return np.clip([float(f"{value:.{DIGITS}g}") for value in values], span.low, span.high)


def _between(low: float, high: float, log: bool, shares: NDArray[np.float64]) -> Any:
    return low * (high / low) ** shares if log else low + (high - low) * shares


def _check_whole(span: ValueRange, name: str) -> None:
    if not (span.low.is_integer() and span.high.is_integer()) or abs(span.high) > 1e15:
        raise InputError(
            f"{name} is a count, so its range needs whole ends, got {span.low:g} to {span.high:g}"
        )


def _steps(span: ValueRange, name: str, whole: bool) -> list[Any]:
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
    return np.vstack([a, b, *mixed])
