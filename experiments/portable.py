"""A user's rules and models, sent to other processes and recognised when they come again."""

import copy
import hashlib
import io
import pickle
import sys
import threading
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from abm.compiler.sources import Function, Sources, is_built_in, is_users
from abm.engine.animal import newborn
from abm.engine.parameters import derived
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.catalogue import BUILT_IN, ModelClass, entry, model_class, register_model

_packing = threading.Lock()


class Portable:
    """A model with its rules and its theory as they are now, whatever is registered later."""

    def __init__(self, model: ModelClass | str) -> None:
        self.model = model_class(model)
        book = self.model.rulebook
        self._rules = book.own if book else []
        self._entry = None if self.model.name in BUILT_IN else entry(self.model)

    def setup(self, values: Mapping[str, Any]) -> Setup:
        """The model at these parameter values."""
        if self._entry:
            register_model(**vars(self._entry))
        if not (book := copy.copy(self.model.rulebook)):
            return Setup(self.model, values)
        book.rules = dict(book.rules)
        for rule in self._rules:
            book.add(rule)
        return Setup(self.model, values, book.choose(values))


def pack(thing: object) -> bytes:
    """A pickle that holds the user's own code, so that whoever loads it needs none of the files."""
    file = io.BytesIO()
    with _packing:
        already = cloudpickle.list_registry_pickle_by_value()
        modules = [each for each in _users_modules() if each.__name__ not in already]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Pickler(file).dump(thing)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"your rule or model cannot be sent to workers: {error}") from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def _users_modules() -> Iterator[ModuleType]:
    for name, module in list(sys.modules.items()):
        about = vars(module) if type(module) is ModuleType else {}
        file = about.get("__file__") or ""
        if file.endswith(".py") and about.get("__name__") == name and is_users(name, file):
            yield module


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, derived):  # before Python 3.12 it holds a lock
            return derived, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def fingerprint(setup: Setup) -> str:
    """A digest of the user's code in a setup, the same in every process; empty if there is none."""
    design, partners = setup.design, setup.design.partners
    classes = (setup.model, type(setup.world), setup.kind, partners.kind)
    own = [each for kind in classes for each in kind.__mro__ if _is_own(each)]
    functions = [
        *setup.stand_ins.values(),
        *(design.act, design.born, partners.born, partners.catch_up),
        *(getattr(outcome, "compute", None) for outcome in design.outcomes),
        *(method for each in own for method in _methods(each)),
    ]
    if setup.model.name not in BUILT_IN:
        functions.append(entry(setup.model).theory)
    parts: list[object] = [
        Sources(function, {}).fingerprint()
        for function in functions
        if isinstance(function, FunctionType) and _is_own(function)
    ]
    animals: tuple[Any, ...] = setup.kind, partners.kind
    for kind in animals:
        if any(map(_is_own, kind.__mro__)):
            parts += [newborn(kind).dtype.names, newborn(kind).tobytes()]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20] if parts else ""


def _is_own(thing: Any) -> bool:
    package = thing.__module__.partition(".")[0]
    return not is_built_in(thing) and package not in ("mesa", "pydantic", *sys.stdlib_module_names)


def _methods(kind: type) -> Iterator[Function]:
    """The functions behind a class's methods, properties and derived values."""
    for member in vars(kind).values():
        for holder in ("func", "fget", "__func__"):
            member = getattr(member, holder, member)
        yield member
