"""Run a model, and hold its outcomes against theory."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd

from abm.engine import runner
from abm.engine.model import Model
from abm.engine.outcomes import Tally, merge
from abm.engine.population import Population, check_that_it_ends
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from abm.errors import InputError, unknown
from analysis.results.catalogue import ModelClass, model_class
from analysis.results.progress import progress_bar
from analysis.results.result import Result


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

    A finished finite pool is the first of its `replicates`; the others are run now. A model that
    was changed by hand stands alone, and without theory.
    """
    if isinstance(run, Result):
        return run
    if not isinstance(run, Model):
        raise InputError(f"give a model or the result of simulate(), got {type(run).__name__}")
    if run.running:
        own = run.own_python(run.setup) or ""
        return Result(
            run.setup, run.seed, run.outcomes, population=run.population, is_complete=False,
            changes=own,
        )  # fmt: skip
    with progress_bar(f"Replicating {run.name}") as report:
        return _with_replicates(run, report, was_in_users_hands=True)


def compare(run: Result | Model[Any]) -> pd.DataFrame:
    """The outcomes of a result or of a Mesa model beside their theory.

    The columns are outcome, simulated, se, theory, z and basis (exact or mean-field). Where theory
    is missing, `table.attrs["notes"]` says why.
    """
    return result_of(run).table()


def _with_replicates(
    first: Model[Any], report: Callable[[float], None], was_in_users_hands: bool = False
) -> Result:
    """Add the other replicates, unless the first was changed in a way that they would not be."""
    setup, total, changes = first.setup, first.population.tally(), ""
    own, pools = first.own_python(setup), setup.design.pools
    if (own or was_in_users_hands) and not _same(total, _as_designed(first)):
        changes = own or "changes made by hand"
        if was_in_users_hands and pools > 1:
            pools = pools if own and _same(total, _again(first, 0, report)) else 1
    for number in range(1, pools):
        merge(total, _again(first, number, report))
    outcomes = setup.final_estimates(total)
    return Result(setup, first.seed, outcomes, population=first.population, changes=changes)


def _same(tally: Tally, other: Tally) -> bool:
    return bool(np.allclose(tally, other, rtol=1e-9, atol=0, equal_nan=True))


def _as_designed(model: Model[Any]) -> Tally:
    """What the model's parameters and seed give with nothing but its rules."""
    try:
        check_that_it_ends(model.setup)
    except InputError:
        return model.setup.empty_tally()
    population = Population(model.setup, model.seed, model.population.replicate)
    population.live()
    return population.tally()


def _again(model: Model[Any], number: int, report: Callable[[float], None]) -> Tally:
    twin = model.replicate(number)
    _finish(twin, number, report)
    return twin.population.tally()


def _finish(model: Model[Any], number: int, report: Callable[[float], None]) -> None:
    while model.running:
        model.step()
        report((number + model.population.animals["done"].mean()) / model.setup.design.pools)
