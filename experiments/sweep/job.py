"""The work that a sweep hands out: the theory of each point, and each run as a finished row."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from abm.engine import runner
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.catalogue import entry
from analysis.results.description import as_typed
from analysis.results.prediction import theory_of
from analysis.results.result import Result
from analysis.results.theory import Theory
from experiments.portable import Portable
from experiments.sweep.columns import Row, cell, theory_cells

SEEDS = 10**11  # a spreadsheet shows, and saves, longer numbers in scientific notation


class Point(NamedTuple):
    """One setting of the parameters, with a `digest` of the user's code that it runs."""

    key: int
    values: Mapping[str, Any]
    digest: str | None
    replicates: range | list[int]  # those still to run
    theory: Theory | None = None


Task = tuple[Point, int | None]  # one replicate of a point, or with None its theory


def point_key(parameters: Mapping[str, Any]) -> int:
    """A number for these parameter values, however they were typed and in whatever order."""
    plain = {k: v + 0.0 if isinstance(v, float) else v for k, v in parameters.items()}  # no -0.0
    return _hash(" ".join(f"{name}={as_typed(plain[name])}" for name in sorted(plain)))


def run_seed(seed: int, key: int, replicate: int) -> int:
    """The seed of one run. Replicates of a point never share one."""
    return (_hash(f"{seed} {key}") + replicate) % SEEDS


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


@dataclass
class Job:
    """Does any task of one sweep. It knows how `parameters` are stored, and `outcomes`' columns."""

    model: Portable
    seed: int
    parameters: Mapping[str, str]
    outcomes: Mapping[str, str]
    threads: int = 1
    _last: tuple[int, Setup, Row] | None = field(default=None, init=False)

    def __call__(self, task: Task) -> Theory | Row:
        point, replicate = task
        try:
            if replicate is None:
                return theory_of(self.setup(point))
            return self._run(point, replicate)
        except Exception as error:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            return self.failure(task, kind + str(error).strip().partition("\n")[0])

    def failure(self, task: Task, reason: str) -> Theory | Row:
        """What is kept of a task that could not be done."""
        point, replicate = task
        if replicate is None:
            return Theory(note=f"theory failed: {reason}")
        _, shared = self._prepare(point)
        seed = run_seed(self.seed, point.key, replicate)
        return shared | {"replicate": replicate, "seed": seed, "error": reason}

    def setup(self, point: Point) -> Setup:
        return self.model.setup(point.values)

    def _prepare(self, point: Point) -> tuple[Setup, Row]:
        """A point's setup and the cells that its rows share, kept while its replicates run."""
        last = self._last
        if last is None or last[0] != point.key:
            setup = self.setup(point)
            shared = {k: cell(v, self.parameters[k]) for k, v in setup.parameters.items()}
            shared |= {"point": point.key, "code_digest": point.digest}
            shared |= theory_cells(point.theory or Theory(), self.outcomes)
            self._last = last = point.key, setup, shared
        return last[1:]

    def _run(self, point: Point, replicate: int) -> Row:
        setup, shared = self._prepare(point)
        seed = run_seed(self.seed, point.key, replicate)
        found = runner.run(setup, seed, self.threads)
        row = shared | {"replicate": replicate, "seed": seed}
        row["observations"] = found["unfinished"].count
        for name, estimate in found.items():
            column = self.outcomes[name]
            row[column], row[f"{column}_se"] = estimate.value, estimate.se
        theory = point.theory or Theory()
        if not (theory.values or theory.yardstick) and entry(setup.model).theory_of_run:
            theory = Result(setup, seed, found).theory  # it depends on what this seed drew
        elif found["unfinished"].value and theory.values:
            theory = theory.after_cut_off()
        else:
            return row
        return row | theory_cells(theory, self.outcomes)
