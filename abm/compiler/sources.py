"""The code that a function reaches: found, fingerprinted and copied.

Compiling copies, never the originals, lets one behaviour call whichever rule was chosen, and
means that an edit anywhere in that code gives a new fingerprint and so new machine code.
"""

import dataclasses
import enum
import functools
import hashlib
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from abm.compiler.bytecode import mentions

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

PACKAGES = ("abm", "analysis", "experiments", "matechoice")


def rule(function: F) -> F:
    """Mark a plain function as a behaviour. It stays ordinary; the engine compiles a copy.

    Only functions in an installed package need the mark before rules elsewhere can call them.
    """
    function.__dict__["is_rule"] = True
    return function


def is_built_in(thing: Any) -> bool:
    """Whether a function or a class is part of this package, and so cannot change in a run."""
    return str(thing.__module__).startswith(("abm.", "analysis."))


def is_users(module: str, file: str | None) -> bool:
    """Whether a module is the user's script, notebook or file, and not something installed."""
    if module == "__main__":
        return True
    installed = module.partition(".")[0] in (*PACKAGES, *sys.stdlib_module_names)
    return not installed and not {"site-packages", "dist-packages"} & set(Path(file or "").parts)


class Sources:
    """`root` and every function that it calls, with `stand_ins` replaced by what they stand for."""

    def __init__(self, root: Function, stand_ins: Mapping[Function, Function]) -> None:
        self.root = root
        self.stand_ins = stand_ins
        self.reads: dict[Function, dict[str, Any]] = {}
        self._visit(root)

    @functools.cached_property
    def own(self) -> list[Function]:
        """The functions that a user wrote."""
        return [function for function in self.reads if not is_built_in(function)]

    @functools.cached_property
    def behaviours(self) -> set[Function]:
        """The functions that fill the stand-ins, or are a user's, and all that they call."""
        tops = [*(top for top in self.stand_ins.values() if top in self.reads), *self.own]
        return {called for top in tops for called in Sources(top, self.stand_ins).reads}

    def _visit(self, function: Function) -> None:
        if function not in self.reads:
            self.reads[function] = {}
            code = function.__code__
            cells = (cell.cell_contents for cell in function.__closure__ or ())
            scope = function.__globals__ | dict(zip(code.co_freevars, cells, strict=True))
            outside = (each.variable for each in mentions(code) if each.is_outside)
            for name in dict.fromkeys([*outside, *code.co_freevars]):
                if name in scope:
                    self.reads[function][name] = self._follow(scope[name], function)

    def _follow(self, value: Any, caller: Function, depth: int = 0) -> Any:
        if isinstance(value, ModuleType):
            file = vars(value).get("__file__")
            if value.__name__ != "matechoice" and not is_users(value.__name__, file):
                return value
            names = attributes_in(caller) if depth < 3 else []
            used = {name: getattr(value, name) for name in names if hasattr(value, name)}
            return _Members({k: self._follow(v, caller, depth + 1) for k, v in used.items()})
        # A helper that the user compiled holds its constants as they were then, so compile it anew.
        plain = value.py_func if hasattr(type(value), "nopython_signatures") else value
        is_plain = isinstance(plain, FunctionType) and not hasattr(plain, "is_primitive")
        if is_plain and (
            plain.__module__ == caller.__module__
            or is_built_in(plain)
            or hasattr(plain, "is_rule")
            or is_users(str(plain.__module__), plain.__code__.co_filename)
        ):
            value = self.stand_ins.get(plain, plain)
            self._visit(value)
        return value

    def fingerprint(self, *context: object) -> str:
        """A digest of the code, of the constants that numba can read in it, and of `context`."""
        parts: list[object] = [*context]
        for function, reads in self.reads.items():
            code = function.__code__
            parts += [*_instructions(code), self._describe(function.__defaults__)]
            if not is_built_in(function):  # its messages name its lines
                parts += [code.co_filename, code.co_firstlineno, code.co_linetable]
            parts += [(name, self._describe(value)) for name, value in reads.items()]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]

    def _describe(self, value: Any) -> object:
        """What a value holds, in words that are the same in every process."""
        if isinstance(value, dict):
            return {name: self._describe(member) for name, member in value.items()}
        if isinstance(value, tuple | list):
            return getattr(value, "_fields", ""), [self._describe(item) for item in value]
        if isinstance(value, np.ndarray):
            return value.shape, value.dtype, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, FunctionType) and value in self.reads:
            return list(self.reads).index(value)
        if isinstance(value, enum.EnumType):
            return repr(value.__members__)
        if isinstance(value, type):
            return value.__name__, {k: v for k, v in vars(value).items() if type(v) in (int, float)}
        if isinstance(value, functools.partial):
            return self._describe((value.func, value.args, value.keywords))
        if dataclasses.is_dataclass(value):
            return self._describe([getattr(value, f.name) for f in dataclasses.fields(value)])
        return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", _text(value))

    def copy(self, finish: Callable[[Function, Function], Any], suffix: str = "") -> Any:
        """Copy every function, passing each through `finish(copy, original)`; give the root's."""
        plain: dict[Function, FunctionType] = {}
        for number, function in enumerate(self.reads):
            code = function.__code__
            cells = tuple(CellType(None) for _ in code.co_freevars)
            scope = dict(function.__globals__)
            plain[function] = FunctionType(code, scope, None, function.__defaults__, cells)
            plain[function].__kwdefaults__ = function.__kwdefaults__
            plain[function].__qualname__ = f"{function.__name__}{number or ''}{suffix}"
        finished = {old: finish(new, old) for old, new in plain.items()}

        def swap(value: Any) -> Any:
            if isinstance(value, _Members):
                module = ModuleType("members")
                vars(module).update({name: swap(member) for name, member in value.items()})
                return module
            return finished.get(value, value) if isinstance(value, FunctionType) else value

        for function, new in plain.items():
            new.__globals__.update({k: swap(v) for k, v in self.reads[function].items()})
            for name, cell in zip(new.__code__.co_freevars, new.__closure__ or (), strict=True):
                cell.cell_contents = new.__globals__[name]
        return finished[self.root]


class _Members(dict[str, Any]):
    """What a function reads from one of the user's modules."""


def attributes_in(function: Function, *, other_than: str | None = None) -> list[str]:
    """The attributes that a function reads, of any variable or of all but one."""
    read = (each for each in mentions(function.__code__) if each.variable != other_than)
    return list(dict.fromkeys(name for each in read for name in each.attributes))


def _instructions(code: CodeType) -> Iterator[object]:
    yield code.co_code, code.co_names, code.co_varnames
    for constant in code.co_consts:
        yield from _instructions(constant) if isinstance(constant, CodeType) else [_text(constant)]


def _text(value: object) -> str:
    return repr(sorted(map(repr, value)) if isinstance(value, set | frozenset) else value)
