"""Run a model, and hold its outcomes against theory."""

from collections.abc import Callable
from typing import Any, Literal

import pandas as pd

from abm.engine import runner
from abm.engine.errors import InputError, unknown
from abm.engine.model import Model
from abm.engine.outcomes import merge
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from analysis.catalogue import ModelClass, model_class
from analysis.progress import progress_bar
from analysis.result import Result


def simulate(
    model: ModelClass | str,
    /,
    *,
    rng: Any = None,
    threads: int | None = None,
    engine: Literal["compiled", "mesa"] = "compiled",
    progress: bool = True,
    **parameters: Any,
) -> Result:
    """Run a model to its end, at compiled speed or with `engine="mesa"` as Mesa agents.

    The seed `rng` alone fixes the result: the engine and the number of threads do not change it.
    """
    kind, seed = model_class(model), choose_seed(rng)
    with progress_bar(f"Simulating {kind.name}", progress) as report:
        if engine == "compiled":
            setup = Setup(kind, parameters)
            return Result(setup, seed, runner.run(setup, seed, threads, report))
        if engine == "mesa":
            first = kind(rng=seed, **parameters)
            _finish(first, 0, report)
            return _with_replicates(first, report)
    raise unknown("engine", engine, ("compiled", "mesa"))


def result_of(run: Result | Model[Any]) -> Result:
    """A Mesa model's outcomes as a `Result`.

    A finished finite pool is the first of its `replicates`; the others are run now.
    """
    if isinstance(run, Result):
        return run
    if not isinstance(run, Model):
        raise InputError(f"give a model or the result of simulate(), got {type(run).__name__}")
    if run.running:
        return Result(
            run.setup, run.seed, run.outcomes, population=run.population, is_complete=False
        )
    with progress_bar(f"Replicating {run.name}") as report:
        return _with_replicates(run, report)


def compare(run: Result | Model[Any]) -> pd.DataFrame:
    """The outcomes of a result or of a Mesa model beside their theory.

    The columns are outcome, simulated, se, theory, z and basis (exact or mean-field). Where theory
    is missing, `table.attrs["notes"]` says why.
    """
    return result_of(run).table()


def _with_replicates(first: Model[Any], report: Callable[[float], None]) -> Result:
    total = first.population.tally()
    for number in range(1, first.setup.design.pools):
        twin = first.replicate(number)
        _finish(twin, number, report)
        merge(total, twin.population.tally())
    return Result(
        first.setup, first.seed, first.setup.estimates(total), population=first.population
    )


def _finish(model: Model[Any], number: int, report: Callable[[float], None]) -> None:
    while model.running:
        model.step()
        report((number + model.population.animals["done"].mean()) / model.setup.design.pools)
