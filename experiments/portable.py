"""A user's rules and models, sent to other processes and recognised when they come again."""

import contextlib
import copy
import enum
import hashlib
import importlib.metadata
import inspect
import io
import pickle
import sys
import threading
import uuid
import weakref
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import pydantic

from abm.compiler.sources import PACKAGES, Sources, is_users
from abm.engine.parameters import derived
from abm.engine.rulebook import Rulebook
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.catalogue import BUILT_IN, ModelClass, entry, model_class, register_model

_STANDARD = {*PACKAGES, *sys.stdlib_module_names}  # the packages that every sweep runs
_SCALARS = {type(None), bool, int, float, complex, str, bytes}
# What Python, pydantic and the engine keep on a class, some of it only once the class is used.
_CLASS_CACHES = {"__hash__", "_abc_impl", "_newborn"}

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
    """A digest of the user's code and data in a setup; empty if there is none.

    It is the same in every process, unless something cannot be inspected: then it never repeats.
    """
    return Fingerprint(setup).at(setup)


def _own_derived(setup: Setup) -> dict[str, Any]:
    """The values of the user's own `@derived` formulas, less any that fail: a run reports those."""
    values = {}
    for name in _own_formulas(type(setup.world)):
        with contextlib.suppress(Exception):
            values[name] = getattr(setup.world, name)
    return values


def pack_derived(setup: Setup) -> bytes:
    """The user's derived values, pickled. Plain ones skip `pack`, which takes milliseconds."""
    values = _own_derived(setup)
    return pickle.dumps(values) if _is_plain(list(values.values())) else pack(values)


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return type(value) in _SCALARS or type(value).__module__ == "numpy"


def _own_formulas(world: type) -> Iterator[str]:
    for kind in world.__mro__:
        if kind.__module__.partition(".")[0] not in (*PACKAGES, "pydantic", "builtins"):
            yield from (name for name, member in vars(kind).items() if isinstance(member, derived))


class Fingerprint:
    """The user's code behind a setup's model and rule, read once for any number of points.

    `opaque` names the first thing that could not be inspected, if any.
    """

    def __init__(self, setup: Setup) -> None:
        self.opaque: str | None = None
        roots: list[Any] = [setup.model, type(setup.world)]
        if setup.rule:
            roots += [setup.rule.function, setup.rule.animal]
        if setup.model.name not in BUILT_IN:
            roots += [entry(setup.model).theory, entry(setup.model).theory_of_run]
        # Rules and models in a package that the user has installed are still the user's.
        modules = (getattr(root, "__module__", None) or "abm" for root in roots)
        self._packages = {module.partition(".")[0] for module in modules} - _STANDARD
        self._own_model = self._is_own(setup.model)
        self._seen: ChainMap[int, tuple[object, str]] = ChainMap()
        self._depth = 0
        self._code = self._digest(roots) if self._packages else ""

    def at(self, setup: Setup) -> str:
        """The digest at one point. It covers what the code computes there, as from a file."""
        computed = [_own_derived(setup), setup.design if self._own_model else None]
        if not (self._code and any(computed)):
            return self._code
        self._seen = self._seen.new_child()  # so that no point's digest depends on another's
        try:
            return _hash([self._code, self._digest(computed)])
        finally:
            self._seen = self._seen.parents

    def _digest(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if id(value) not in self._seen:
            # The first entry ends any cycle. Holding the value keeps its id from being reused.
            self._seen[id(value)] = value, f"cycle {self._depth}"
            self._depth += 1
            try:
                digest = _hash([self._digest(part) for part in self._parts(value)])
            except Exception:
                self.opaque = self.opaque or f"an object of type {type(value).__name__}"
                digest = _hash([uuid.uuid4().hex])
            self._depth -= 1
            self._seen[id(value)] = value, digest
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        """Everything that sets a value apart from others."""
        kind = type(value)
        if kind in (list, tuple):
            return [repr(value)] if set(map(type, value)) <= _SCALARS else [kind.__name__, *value]
        if kind is dict:
            return ["dict", list(value), list(value.values())]
        if isinstance(value, set | frozenset):  # their order differs between processes
            return [kind, sorted(map(self._digest, value)), getattr(value, "__dict__", None)]
        if kind is np.ndarray:
            return _array_parts(value)
        if isinstance(value, pd.DataFrame):  # its pickle depends on how it was built and used
            return [kind, value.columns, *(column for _, column in value.items())]
        if isinstance(value, pd.Series):
            return [kind, value.name, value.index, value.dtype, value.to_numpy()]
        if isinstance(value, pd.Index):
            return [kind, list(value.names), value.dtype, value.to_numpy()]
        if isinstance(value, CodeType):
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
            return [
                value.co_code,
                value.co_exceptiontable,
                value.co_names,
                value.co_consts,
                arguments,
            ]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, type):
            return self._class_parts(value) if self._is_own(value) else _name(value)
        if isinstance(value, ModuleType):
            if not self._is_own(value):
                return [value.__name__, _version(value.__name__)]
            return [{k: v for k, v in vars(value).items() if not k.startswith("__")}]
        return self._object_parts(value)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        wrapped = inspect.unwrap(function)
        if self._is_own(function):
            reads = dict(Sources(function, {}).reads[function])
        elif "<" in function.__qualname__ or self._is_own(wrapped):
            # A library made it, perhaps from the user's function or values.
            reads = {"closure": [cell.cell_contents for cell in function.__closure__ or ()]}
        else:
            return _name(function)
        defaults = function.__defaults__, function.__kwdefaults__
        return [function.__code__, defaults, reads, vars(function)]

    def _class_parts(self, kind: type) -> list[Any]:
        if isinstance(kind, enum.EnumType):
            members: Any = kind.__members__
            values = {name: member.value for name, member in members.items()}
        elif issubclass(kind, pydantic.BaseModel):  # a parameter's limits and words change no run
            values = {k: (f.default, f.default_factory) for k, f in kind.model_fields.items()}
            values |= {
                k: (f.default, f.default_factory) for k, f in kind.__private_attributes__.items()
            }
        else:
            values = {}
        attributes = {
            name: member
            for name, member in vars(kind).items()
            if name not in _CLASS_CACHES and (callable(member) or not name.startswith("__"))
        }
        return [kind.__bases__, values, dict(sorted(attributes.items()))]

    def _object_parts(self, value: Any) -> list[Any]:
        """What pickle would need to rebuild an object."""
        kind = type(value)
        if isinstance(value, Rulebook):  # of its rules, only the chosen one matters
            return [value.parameter, value.stand_in]
        if isinstance(value, cached_property):
            return [kind, value.func]
        if isinstance(value, weakref.ref):
            return [kind, value()]
        if hasattr(kind, "nopython_signatures"):  # compiled by numba
            return [value.py_func]
        if value is np.random.mtrand._rand:  # every SciPy distribution holds it, freshly seeded
            return ["NumPy's global generator"]
        reducer = cloudpickle.Pickler.dispatch_table.get(kind)
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # known by name, as a ufunc or a cached function is
            module = getattr(value, "__module__", None) or kind.__module__
            return [reduced, _version(module), getattr(value, "__wrapped__", None)]
        build, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        if isinstance(
            state, dict
        ):  # a cached value follows from the rest, and may not be there yet
            state = {k: v for k, v in state.items() if not self._is_cache(kind, str(k))}
        return [build, arguments, state, list(items or ()), list(pairs or ())]

    def _is_cache(self, kind: type, attribute: str) -> bool:
        if attribute.startswith("_") and attribute.endswith("cache"):
            return not self._is_own(kind)
        return isinstance(getattr(kind, attribute, None), cached_property)

    def _is_own(self, thing: Any) -> bool:
        """Whether a function, a class or a module is the user's, and not a library's."""
        file: str | None
        if isinstance(thing, FunctionType):  # a decorator may have copied another's __module__
            module, file = str(thing.__globals__.get("__name__")), thing.__code__.co_filename
        else:
            module = thing.__name__ if isinstance(thing, ModuleType) else str(thing.__module__)
            file = getattr(sys.modules.get(module), "__file__", None)
        return module.partition(".")[0] in self._packages or is_users(module, file)


def _array_parts(array: np.ndarray[Any, Any]) -> list[Any]:
    if array.dtype.names:  # the padding between fields holds anything
        return [{name: array[name] for name in array.dtype.names}]
    if array.dtype.hasobject:
        return [array.shape, array.ravel().tolist()]
    return [array.shape, array.dtype.str, hashlib.sha256(array.tobytes()).hexdigest()]


def _name(thing: Any) -> list[Any]:
    """A library's function or class is known by its name and the library's version."""
    return [thing.__module__, thing.__qualname__, _version(str(thing.__module__))]


@cache
def _version(module: str) -> str:
    package = module.partition(".")[0]
    if package in _STANDARD:
        return ""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(package)
    return str(getattr(sys.modules.get(package), "__version__", ""))


def _hash(parts: list[str]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
