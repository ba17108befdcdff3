"""Checks on what a user declares: a rule's arguments, an animal's fields, a world's parameters."""

import functools
import inspect
from collections.abc import Iterator
from typing import Any

from abm.compiler.diagnosis import DRAWS, check_draws, refusal
from abm.compiler.sources import Function, Sources, is_built_in
from abm.engine.animal import Animal, Column
from abm.engine.parameters import Parameters, about, derived
from abm.errors import InputError

# Keywords that stand beside the parameters in a call, or columns beside them in a sweep.
KEYWORDS = ("rng", "seed", "threads", "engine", "progress", "debug", "record_every", "replicate")
# What every Mesa agent has, besides the members of its class.
MESA = ("model", "unique_id", "pos")


def check_signature(function: Function, stand_in: Function) -> None:
    """Refuse a rule that cannot be called in place of the stand-in."""
    if not inspect.isfunction(function):
        raise InputError("a rule must be a plain function, with no other decorator beneath its own")
    wanted, signature = list(inspect.signature(stand_in).parameters), inspect.signature(function)
    given = list(signature.parameters)
    moved = any(name in wanted and wanted.index(name) != at for at, name in enumerate(given))
    try:
        signature.bind(*wanted)
    except TypeError:
        moved = True
    if moved or function.__code__.co_argcount != len(given):
        own = "; parameters of its own belong to `world`" if len(given) > len(wanted) else ""
        takes = f"must take ({', '.join(wanted)}), not ({', '.join(given)})"
        raise refusal(function, f"{function.__name__} {takes}{own}")
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise refusal(function, "a rule is called anew for each action, so cannot yield or await")


def check_declarations(*kinds: Any) -> None:
    """Refuse parameters and fields whose names are taken, or which no rule could read."""
    for kind in kinds:
        _check_class(kind)


@functools.lru_cache(maxsize=256)
def _check_class(kind: type) -> None:
    for own in _own_classes(kind, Parameters):
        _check_parameters(own)
    for own in _own_classes(kind, Animal):
        _check_fields(own)


def _check_fields(own: type) -> None:
    parent = _built_in_parent(own)
    for name, annotation in inspect.get_annotations(own).items():
        if hasattr(parent, name) or name in MESA:
            raise InputError(
                f"{own.__name__} declares the field {name!r}, which every {parent.__name__} has "
                "already; choose another name, or use that one without declaring it"
            )
        if name in DRAWS:
            raise _reserved(own, "field", name)
        column = vars(own).get(name)
        if isinstance(column, Column) and column.initial.dtype.kind not in "biuf":
            raise InputError(f"{own.__name__}.{name} must hold numbers, not {annotation}")


def _check_parameters(own: Any) -> None:
    parent = _built_in_parent(own)
    for name in inspect.get_annotations(own).keys() & own.model_fields.keys():
        taken = parent.model_fields.get(name)
        if taken and not (about(taken).strategy and about(own.model_fields[name]).strategy):
            anew = ", or give it a new default or range with parameter(..., strategy=True)"
            raise InputError(
                f"{own.__name__} declares the parameter {name!r}, which the model has already "
                f"({taken.description}); choose another name, or use that one without declaring it"
                + (anew if about(taken).strategy else "")
            )
        if name in (*KEYWORDS, *DRAWS) or (not taken and hasattr(parent, name)):
            raise _reserved(own, "parameter", name)
    for name, member in vars(own).items():
        if isinstance(member, derived):
            if name in (*DRAWS, *parent.model_fields):
                raise _reserved(own, "derived value", name)
            check_draws(Sources(member.func, {}), "a derived value must not be random")


def _reserved(own: type, what: str, name: str) -> InputError:
    return InputError(
        f"{own.__name__} declares the {what} {name!r}, a name that matechoice uses; choose another"
    )


def _own_classes(kind: type, base: type) -> Iterator[type]:
    return (each for each in kind.__mro__ if issubclass(each, base) and not is_built_in(each))


def _built_in_parent(kind: type) -> Any:
    return next(each for each in kind.__mro__ if is_built_in(each))
