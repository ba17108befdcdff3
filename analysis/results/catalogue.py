"""The models that the commands know, each with its parameters, theory, optimiser and plot."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pydantic.fields import FieldInfo

from abm.engine.model import Model
from abm.engine.parameters import about, allowed
from abm.errors import InputError, unknown
from analysis.results.theory import Optimum, Selection, Theory

ModelClass = type[Model[Any]]

BUILT_IN = ("search", "courtship", "chorus")  # each registers itself in analysis/NAME/entry.py


@dataclass(frozen=True)
class Entry:
    """A model and what is known about it, as `register_model` describes."""

    model: ModelClass
    theory: Callable[[Any], Theory] | None
    optimize: Callable[..., Optimum] | None
    plot: Callable[[Any], Any] | None
    theory_of_run: Callable[[Any], Theory | None] | None
    selection: Callable[[Any], Selection]
    before_tuning: Mapping[str, Any]


_entries: dict[str, Entry] = {}


def _by_payoff(world: Any) -> Selection:
    return Selection()


def register_model(
    model: ModelClass,
    *,
    theory: Callable[[Any], Theory] | None = None,
    optimize: Callable[..., Optimum] | None = None,
    plot: Callable[[Any], Any] | None = None,
    theory_of_run: Callable[[Any], Theory | None] | None = None,
    selection: Callable[[Any], Selection] = _by_payoff,
    before_tuning: Mapping[str, Any] | None = None,
) -> ModelClass:
    """Make a model known to every command by its `name`.

    Parameters
    ----------
    model
        A subclass of `Model`.
    theory
        `theory(world)` gives the expected outcomes as a `Theory`, or raises `NoTheoryError`.
    optimize
        `optimize(world)` gives the best strategy as an `Optimum`, or raises `NoTheoryError`. If it
        has an argument `held`, that receives the names of the parameters that the user gave,
        whose values it must keep. An optimum that changes a given value is refused.
    plot
        `plot(result)` draws a `Result` and returns the figure. By default each outcome is drawn
        beside its theory.
    theory_of_run
        `theory_of_run(result)` gives the `Theory` for one `Result`, where that depends on what the
        seed drew, such as where callers sit. Where it gives None, `theory` applies.
    selection
        `selection(world)` tells `evolve` what pays. By default it is the outcome `payoff`.
    before_tuning
        Values for tuned parameters that `optimize` starts from if a given value clashes with
        their defaults.

    Returns
    -------
    type
        The model, so that this also serves as a decorator.

    Examples
    --------
    >>> class Browsing(MateSearch):
    ...     name = "browsing"
    >>> _ = register_model(Browsing, theory=lambda world: Theory({"unmated": 0}))
    >>> theory("browsing").values
    {'unmated': 0}
    """
    if model.name in BUILT_IN and not model.__module__.startswith("abm."):
        raise InputError(f"{model.name!r} is a built-in model; choose another name")
    _entries[model.name] = Entry(
        model, theory, optimize, plot, theory_of_run, selection, before_tuning or {}
    )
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
    return Entry(model, None, None, None, None, _by_payoff, {})


def describe(model: ModelClass | str) -> pd.DataFrame:
    """A model's parameters, as `matechoice models MODEL` lists them.

    Parameters
    ----------
    model
        A model's class, such as `MateSearch`, or its name.

    Returns
    -------
    DataFrame
        One row a parameter: its symbol, default, allowed values, unit and meaning, and the rules
        that use it. `rules` is empty for a parameter of the world.

    Examples
    --------
    >>> describe("search").set_index("parameter").loc["cost", "meaning"]
    'cost of time'
    """
    kind = model_class(model)
    book = kind.rulebook
    rules = [rule for variants in book.rules.values() for rule in variants] if book else []
    fields = dict(kind.world_class.model_fields)
    for rule in rules:
        fields = fields | {k: v for k, v in rule.world.model_fields.items() if k not in fields}
    rows = [
        {
            "parameter": name,
            "symbol": about(field).symbol,
            "default": _default(field),
            "allowed": ", ".join(book.rules) if book and name == book.parameter else allowed(field),
            "unit": about(field).unit,
            "meaning": about(field).meaning,
            "rules": ", ".join(dict.fromkeys(rule.name for rule in rules if name in rule.uses)),
        }
        for name, field in fields.items()
    ]
    return pd.DataFrame(rows)


def as_typed(value: object) -> str:
    """A parameter's value as it is typed on the command line, with every digit."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def _default(field: FieldInfo) -> str:
    if field.default is None or field.default_factory:
        return about(field).default_text or "none"
    return about(field).default_text or as_typed(field.default)
