"""The models that the commands know, each with its theory, its optimiser and its plot."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from abm.errors import InputError, unknown
from analysis.results.selection import Selection
from analysis.results.theory import Optimum, Theory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from abm.engine.model import Model
    from analysis.results.result import Result

ModelClass = type["Model[Any]"]

BUILT_IN = ("search", "courtship", "chorus")  # each registers itself in analysis/NAME/entry.py


@dataclass(frozen=True)
class Entry:
    """A model and what is known about it.

    `theory` and `optimize` take its parameters, and may raise `NoTheoryError`. `theory_of_run`
    is for theory that depends on what a seed drew, such as where callers sit; where it gives None,
    `theory` applies. `selection` tells `evolve` what pays; by default, the outcome `payoff`.
    """

    model: ModelClass
    theory: Callable[[Any], Theory] | None = None
    optimize: Callable[[Any], Optimum] | None = None
    plot: Callable[["Result"], "Figure"] | None = None
    theory_of_run: Callable[["Result"], Theory | None] | None = None
    selection: Callable[[Any], Selection] = lambda world: Selection()


_entries: dict[str, Entry] = {}


def register_model(model: ModelClass, **known: Any) -> ModelClass:
    """Make a model known to every command by its `name`. `known` fills its `Entry`."""
    if model.name in BUILT_IN and not model.__module__.startswith("abm."):
        raise InputError(f"{model.name!r} is a built-in model; choose another name")
    _entries[model.name] = Entry(model, **known)
    return model


def model_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *_entries]))


def model_class(model: ModelClass | str) -> ModelClass:
    """A model's class, given the class or its name."""
    if isinstance(model, str):
        return entry(model).model
    if not (isinstance(model, type) and hasattr(model, "world_class")):
        raise InputError(f"give a model's class, such as MateSearch, or its name; got {model!r}")
    return model


def entry(model: ModelClass | str) -> Entry:
    """What is known about a model. A subclass shares the entry of the model that it extends."""
    name = model if isinstance(model, str) else model.name
    if name in BUILT_IN and name not in _entries:
        importlib.import_module(f"analysis.{name}.entry")
    if name in _entries:
        return _entries[name]
    if isinstance(model, str):
        raise unknown("model", name, model_names())
    return Entry(model)
