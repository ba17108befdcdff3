"""Checks on what a user declares: a rule's arguments, an animal's fields, a world's parameters."""

import functools
import inspect
from collections.abc import Iterator

from abm.engine.animal import Animal, Column, columns
from abm.engine.bytecode import place
from abm.engine.diagnosis import check_sources
from abm.engine.errors import InputError
from abm.engine.parameters import Parameters, about, derived
from abm.engine.sources import Function, Sources, is_built_in

# Keywords that stand beside the parameters in a call, or columns beside them in a sweep.
KEYWORDS = ("rng", "seed", "threads", "engine", "progress", "debug", "record_every", "replicate")
# What every Mesa agent has, besides the members of its class.
MESA = ("model", "unique_id", "pos")
# Compiled code takes these for the methods of a stream, on any record.
DRAWS = ("normal", "uniform", "exponential", "integer", "bits")


def refusal(function: Function, problem: str) -> InputError:
    """An error that points at a function's definition."""
    code = function.__code__
    return InputError(f"{place(code.co_filename, code.co_firstlineno)}: {problem}")


def check_signature(function: Function, stand_in: Function) -> None:
    """Refuse a rule that cannot be called in place of the stand-in."""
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


@functools.lru_cache(maxsize=256)
def check_animal(kind: type[Animal]) -> None:
    """Refuse fields that would overwrite the engine's or the model's own."""
    for own in _own_classes(kind, Animal):
        taken = {
            name for parent in own.__mro__[1:] if parent not in _own_classes(kind, Animal)
            for name in vars(parent)
        }  # fmt: skip
        for name, annotation in inspect.get_annotations(own).items():
            if name in taken or name in MESA:
                raise InputError(
                    f"{own.__name__} declares the field {name!r}, which every "
                    f"{_built_in_parent(own).__name__} has already; choose another name, or use "
                    "that one without declaring it"
                )
            if name in DRAWS:
                raise _reserved(own, "field", name)
            column = vars(own).get(name)
            if isinstance(column, Column) and column.initial.dtype.kind not in "biuf":
                raise InputError(f"{own.__name__}.{name} must hold numbers, not {annotation}")


def check_fields_are_columns(kind: type[Animal], function: Function, read: set[str]) -> None:
    """Refuse a rule that reads something of `me` that was declared, but not as a field can be."""
    for own in _own_classes(kind, Animal):
        declared = {*inspect.get_annotations(own), *vars(own)} - {*columns(kind)}
        for name in sorted(declared & read):
            raise refusal(
                function,
                f"{own.__name__}.{name} is not a field that a rule can use; declare it as "
                f"`{name}: float`, int or bool, or as `{name}: np.ndarray = np.zeros(10)`",
            )


@functools.lru_cache(maxsize=256)
def check_world(kind: type[Parameters]) -> None:
    """Refuse parameters whose names are taken, and derived values that no seed would repeat."""
    model = _built_in_parent(kind)
    for own in _own_classes(kind, Parameters):
        for name in inspect.get_annotations(own):
            inherited = model.model_fields.get(name)
            if inherited and not about(inherited).strategy:
                raise InputError(
                    f"{own.__name__} declares {name!r}, which is already a parameter of the world "
                    f"({inherited.description}); choose another name, or set it when you run"
                )
            if name in (*KEYWORDS, *DRAWS) or (not inherited and hasattr(model, name)):
                raise _reserved(own, "parameter", name)
        for member in vars(own).values():
            if isinstance(member, derived):
                check_sources(Sources(member.func, {}), "a derived value must not be random")


def _reserved(own: type, what: str, name: str) -> InputError:
    return InputError(
        f"{own.__name__} declares the {what} {name!r}, a name that matechoice uses; choose another"
    )


def _own_classes(kind: type, base: type) -> Iterator[type]:
    return (each for each in kind.__mro__ if issubclass(each, base) and not is_built_in(each))


def _built_in_parent(kind: type) -> type[Parameters]:
    return next(each for each in kind.__mro__ if is_built_in(each))
