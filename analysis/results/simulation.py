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

Report = Callable[[float], None]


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
    """Run a model to its end.

    Parameters
    ----------
    model
        A model's class, such as `MateSearch`, or its name.
    rng
        The seed: a whole number, or a NumPy generator to draw one from. It alone fixes the result.
        Without one, a fresh seed is drawn and kept in the result.
    threads
        How many threads the compiled engine uses. By default, one for each core.
    engine
        "compiled" runs the rules with no agent objects. "mesa" steps Mesa agents, which is slower
        and gives the same outcomes.
    progress
        Show progress on standard error if the run takes more than a moment.
    **parameters
        The model's parameters, which `describe(model)` lists.

    Returns
    -------
    Result
        The outcomes, with their theory and what repeats them.

    Examples
    --------
    >>> result = simulate("search", females=1000, bound=3, rng=1)
    >>> result.outcomes["mate_quality"].count
    1000
    """
    kind, seed = model_class(model), choose_seed(rng)
    with progress_bar(f"Simulating {kind.name}", progress) as report:
        if engine == "compiled":
            setup = Setup(kind, parameters)
            return Result(setup, seed, runner.run(setup, seed, threads, report))
        if engine == "mesa":
            first = kind(rng=seed, **parameters)
            _finish(first, 0, report)
            changes = _changes(first) if first.own_python(first.setup) else ""
            return _with_replicates(first, first.setup.design.replicates, changes, report)
    raise unknown("engine", engine, ("compiled", "mesa"))


def result_of(run: Result | Model[Any]) -> Result:
    """A Mesa model's outcomes as a `Result`.

    A finished model is the first of its `replicates`; the others are run now. A model that
    was changed by hand stands alone, and without theory.

    Parameters
    ----------
    run
        A Mesa model, running or finished. A `Result` is returned as it is.

    Returns
    -------
    Result
        As from `simulate`, with this model's own animals.

    Examples
    --------
    >>> model = MateSearch(females=20, rng=1)
    >>> model.run_model()
    >>> len(result_of(model).agents())
    20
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
        changes, count = _changes(run), run.setup.design.replicates
        if changes and count > 1 and not _class_repeats(run, report):
            count = 1
        return _with_replicates(run, count, changes, report)


def compare(run: Result | Model[Any]) -> pd.DataFrame:
    """The outcomes of a simulation beside their theory.

    Parameters
    ----------
    run
        The result of `simulate`, or a Mesa model.

    Returns
    -------
    DataFrame
        The columns are outcome, simulated, se, theory, z and basis (exact or mean-field). If the
        agents follow the theory, z is about standard normal, however few they or the replicates
        are. Where theory or z is missing, `table.attrs["notes"]` says why.

    Examples
    --------
    >>> table = compare(simulate("search", females=1000, rng=1))
    >>> bool(table["z"].abs().max() < 4)
    True
    """
    return result_of(run).table()


def _changes(model: Model[Any]) -> str:
    """What made a finished model differ from what its rules alone give; empty if it does not."""
    if _same(model.population.tally(), _as_designed(model)):
        return ""
    return model.own_python(model.setup) or "changes made by hand"


def _class_repeats(model: Model[Any], report: Report) -> bool:
    """Whether an altered model's own class accounts for it, and so would alter replicates alike."""
    own = model.own_python(model.setup)
    return bool(own) and _same(model.population.tally(), _replicate(model, 0, report))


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


def _with_replicates(first: Model[Any], count: int, changes: str, report: Report) -> Result:
    """The result of a finished model and as many more replicates as make up `count`."""
    total = first.population.tally()
    for number in range(1, count):
        merge(total, _replicate(first, number, report))
    outcomes = first.setup.final_estimates(total)
    return Result(first.setup, first.seed, outcomes, population=first.population, changes=changes)


def _replicate(model: Model[Any], number: int, report: Report) -> Tally:
    twin = model.replicate(number)
    _finish(twin, number, report)
    return twin.population.tally()


def _finish(model: Model[Any], number: int, report: Report) -> None:
    while model.running:
        model.step()
        report((number + model.population.animals["done"].mean()) / model.setup.design.replicates)
