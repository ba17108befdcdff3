"""Theory and the best strategy for any model, without simulating it."""

from dataclasses import replace
from typing import Any

from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.catalogue import ModelClass, entry, model_class
from analysis.results.theory import NoTheoryError, Optimum, Theory


def theory(model: ModelClass | str, /, **parameters: Any) -> Theory:
    """The expected outcomes of a model, in `values`, with the reason for any that it lacks."""
    return theory_of(Setup(model_class(model), parameters))


def theory_of(setup: Setup) -> Theory:
    formulas = entry(setup.model).theory
    if formulas is None:
        return Theory(note=f"model {setup.model.name} has no theory")
    try:
        return formulas(setup.world)
    except NoTheoryError as error:
        return Theory(note=str(error))


def optimize(model: ModelClass | str, /, **parameters: Any) -> Optimum:
    """The best strategy for the chosen rule in this world, from theory, and its outcomes."""
    setup = Setup(model_class(model), parameters)
    optimiser = entry(setup.model).optimize
    if optimiser is None:
        raise InputError(f"model {setup.model.name} has no strategy that theory can optimise")
    try:
        best = optimiser(setup.world)
    except NoTheoryError as error:
        raise InputError(f"theory cannot find the best strategy here: {error}") from None
    given = setup.parameters
    replaced = [n for n in parameters if n in given and best.strategy.get(n, given[n]) != given[n]]
    notes = [best.note, *(f"{name}={parameters[name]} was not held" for name in replaced)]
    world = {name: value for name, value in given.items() if name not in best.strategy}
    note = "; ".join(filter(None, notes))
    return replace(best, note=note, model=setup.model.name, parameters=world)
