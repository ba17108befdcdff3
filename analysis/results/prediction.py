"""Theory and the best strategy for any model, without simulating it."""

import inspect
from dataclasses import replace
from typing import Any

from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.catalogue import ModelClass, as_typed, entry, model_class
from analysis.results.progress import still_working
from analysis.results.theory import NoTheoryError, Optimum, Theory


def theory(model: ModelClass | str, /, **parameters: Any) -> Theory:
    """The expected outcomes of a model, from formulas.

    Parameters
    ----------
    model
        A model's class, such as `MateSearch`, or its name.
    **parameters
        The model's parameters, which `describe(model)` lists.

    Returns
    -------
    Theory
        Its `values` hold each outcome that has a formula here, and its `note` says why any other
        has none.

    Examples
    --------
    >>> round(theory("search", rule="threshold", threshold=12).values["mate_quality"], 3)
    12.376
    """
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
    """The best strategy for the chosen rule in this world, from theory.

    Parameters
    ----------
    model
        A model's class, such as `MateSearch`, or its name.
    **parameters
        The model's parameters, which `describe(model)` lists. A strategy parameter that is given
        is held at that value, and the others are tuned.

    Returns
    -------
    Optimum
        Its `strategy` can be passed on to `simulate`, and its `outcomes` are what to expect.

    Raises
    ------
    InputError
        If theory cannot find the optimum with every given value in force.

    Examples
    --------
    >>> best = optimize("search", cost=0.02, bound=2)
    >>> best.strategy["bound"], round(best.strategy["threshold"], 1)
    (2.0, 11.8)
    """
    kind = model_class(model)
    known = entry(kind)
    try:
        setup = Setup(kind, parameters)
    except InputError:  # perhaps only for a clash with a default that is about to be tuned
        setup = Setup(kind, kind.applicable({**known.before_tuning, **parameters}) | parameters)
    if known.optimize is None:
        raise InputError(f"model {kind.name} has no strategy that theory can optimise")
    can_hold = "held" in inspect.signature(known.optimize).parameters
    try:
        with still_working(f"Optimising {kind.name}"):
            best = known.optimize(setup.world, **{"held": tuple(parameters)} if can_hold else {})
    except NoTheoryError as error:
        raise InputError(f"theory cannot find the best strategy here: {error}") from None

    values, held = setup.parameters, tuple(name for name in best.strategy if name in parameters)
    for name in held:
        if best.strategy[name] != values[name]:
            raise InputError(
                f"the optimiser of model {kind.name} cannot hold {name} at "
                f"{as_typed(values[name])}; leave {name} out to have it tuned"
            )
    others = {name: value for name, value in values.items() if name not in best.strategy}
    return replace(best, model=kind.name, parameters=others, held=held)
