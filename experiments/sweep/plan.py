"""A sweep checked against its model: every point valid, and each one known by its key."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.engine.parameters import about
from abm.engine.population import Population
from abm.engine.setup import Setup
from abm.errors import InputError, unknown
from analysis.results.catalogue import model_class
from analysis.results.description import as_typed
from experiments.portable import Portable, fingerprint
from experiments.sweep import columns
from experiments.sweep.design import Design
from experiments.sweep.file import Range, SweepFile
from experiments.sweep.job import Job, Point, point_key

MOST_OUTCOMES = 500

Labels = dict[str, tuple[str, str]]  # the meaning and unit of each outcome


class Plan:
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
        self._types = {name: columns.storage_type(f.annotation) for name, f in fields.items()}
        self.labels = {name: (about(f).meaning, about(f).unit) for name, f in fields.items()}
        self._check_names()
        counts = [name for name, kind in self._types.items() if kind == "int64"]
        self.design = Design(file, seed, counts)
        self.varied = [name for name, axis in self.design.axes.items() if len(axis) > 1]
        self.varied += self.design.sampled
        self._measured: Labels = {}
        self._used: set[str] = set()
        self._applicable: dict[int, list[str]] = {}
        self._kinds: dict[Any, int] = {}
        self._digests: list[str | None] = []
        self._visit(progress)
        self.parameters = {k: kind for k, kind in self._types.items() if k in self._used}
        self._measured["unfinished"] = self._measured.pop("unfinished")
        self._columns = {name: columns.outcome_column(name, self._types) for name in self._measured}
        self.outcomes = {self._columns[name]: label for name, label in self._measured.items()}
        self.schema = columns.schema(self.parameters, self.outcomes)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def runs(self) -> int:
        return len(self) * self.file.replicates

    def job(self, threads: int = 1) -> Job:
        return Job(Portable(self.model), self.seed, self.parameters, self._columns, threads)

    def values(self, row: int) -> dict[str, Any]:
        """A row of the design, less what its rule ignores."""
        values, book = self.design[row], self.model.rulebook
        rule = id(book and book.choose(values))
        if rule not in self._applicable:  # slow to work out, and the same for all of a rule's rows
            self._applicable[rule] = list(self.model.applicable(values))
        return {name: values[name] for name in self._applicable[rule]}

    def point(self, number: int, replicates: range | list[int]) -> Point:
        """The point whose key is `keys[number]`."""
        row = int(self._rows[number])
        values, kind = self.values(row), int(self._kind_of_row[row])
        return Point(int(self.keys[number]), values, self._digests[kind], replicates)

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
        return np.array(self._digests, object)[self._kind_of_row[self._rows[numbers]]]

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
        ranged = [name for name, axis in file.grid.items() if isinstance(axis, Range)]
        for name in (*ranged, *(file.sample.ranges if file.sample else ())):
            if self._types[name] not in ("int64", "double"):
                raise InputError(f"{name} is not a number, so it takes a list under [grid]")

    def _visit(self, progress: Callable[[float], None]) -> None:
        """Check every setting, and learn what its rows will hold."""
        size, any_pool = len(self.design), False
        self.key_of_row, animals = np.empty(size, np.int64), np.empty(size)
        self._kind_of_row = np.empty(size, np.int32)
        for row in range(size):
            setup = self._setup(row)
            self.key_of_row[row] = point_key(parameters := setup.parameters)
            self._kind_of_row[row] = self._kind(setup)
            animals[row] = setup.design.count * setup.design.pools
            self._used.update(parameters)
            self._measured = _merged(self._measured, setup.labels)
            any_pool |= setup.design.coupled
            if len(self._measured) > MOST_OUTCOMES:
                raise InputError(
                    f"a sweep takes at most {MOST_OUTCOMES} outcomes, got {len(self._measured):,}"
                )
            progress(row / size)
        self.keys, self._rows = np.unique(self.key_of_row, return_index=True)
        self.animals = animals[self._rows]
        if idle := [name for name in self.file.names if name not in self._used]:
            raise InputError(
                f"no rule in this sweep uses {idle[0]}; remove it or add one that does"
            )
        if "replicates" in self.file.names and self.file.replicates == 1 and not any_pool:
            raise InputError(
                "replicates under a [table] counts copies of a finite pool, and this sweep has "
                "none; to repeat each point, set replicates above the first [table]"
            )

    def _setup(self, row: int) -> Setup:
        try:
            return Setup(self.model, self.values(row))
        except InputError as error:
            values = self.design[row]
            place = " ".join(f"{name}={as_typed(values[name])}" for name in self.varied)
            raise InputError(f"{error} (at {place})" if place else str(error)) from None

    def _kind(self, setup: Setup) -> int:
        """A number for the code that a setup runs. New code is checked here, before any run."""
        design = setup.design
        behaviours = (design.act, design.born, design.partners.born, design.partners.catch_up)
        kind = (id(setup.rule), *(getattr(f, "__code__", f) for f in behaviours))
        if kind not in self._kinds:
            if step := self.model.own_python(setup):
                raise InputError(
                    f"a sweep runs compiled rules and cannot see the plain Python in {step}; "
                    "write it as a rule, or use mesa.batch_run"
                )
            self._kinds[kind] = len(self._digests)
            self._digests.append(fingerprint(setup) or None)
            if self._digests[-1]:
                _ = Population(setup, seed=0, members=range(1)).advance  # does it compile?
        return self._kinds[kind]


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
