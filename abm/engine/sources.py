"""The code that a function reaches: found, fingerprinted and copied.

Compiling copies, never the originals, lets one behaviour call whichever rule was chosen, and
means that an edit anywhere in that code gives a new fingerprint and so new machine code.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

LIBRARIES = {"numpy", "scipy", "numba", *sys.stdlib_module_names}


def rule(function: F) -> F:
    """Mark a plain function as a behaviour, which rules in other files may then call.

    It stays an ordinary function; the engine compiles a copy.
    """
    function.__dict__["is_rule"] = True
    return function


def is_built_in(thing: Any) -> bool:
    """Whether a function or a class is part of this package, and so cannot change in a run."""
    return str(thing.__module__).startswith(("abm.", "analysis."))


class Sources:
    """`root` and every function that it calls, with `stand_ins` replaced by what they stand for."""

    def __init__(self, root: Function, stand_ins: Mapping[Function, Function]) -> None:
        self.root = root
        self.stand_ins = stand_ins
        self.reads: dict[Function, dict[str, Any]] = {}
        self._visit(root)

    def _visit(self, function: Function) -> None:
        if function not in self.reads:
            self.reads[function] = {}
            cells = (cell.cell_contents for cell in function.__closure__ or ())
            scope = function.__globals__ | dict(
                zip(function.__code__.co_freevars, cells, strict=True)
            )
            for name in names_in(function.__code__):
                if name in scope:
                    self.reads[function][name] = self._follow(scope[name], function)

    def _follow(self, value: Any, caller: Function, depth: int = 0) -> Any:
        if isinstance(value, FunctionType):
            own = value.__module__ == caller.__module__ or is_built_in(value)
            if own or value in self.stand_ins or hasattr(value, "is_rule"):
                value = self.stand_ins.get(value, value)
                self._visit(value)
        elif isinstance(value, ModuleType) and value.__name__.split(".")[0] not in LIBRARIES:
            names = names_in(caller.__code__) if depth < 3 else []
            used = {name: getattr(value, name) for name in names if hasattr(value, name)}
            return _Members({k: self._follow(v, caller, depth + 1) for k, v in used.items()})
        return value

    def fingerprint(self, *context: object) -> str:
        """A digest of the code, of every constant that it reads, and of `context`."""
        parts: list[object] = [*context]
        for function, reads in self.reads.items():
            parts += [*_instructions(function.__code__), function.__defaults__]
            parts += [(name, self._describe(value)) for name, value in reads.items()]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]

    def _describe(self, value: Any) -> object:
        if isinstance(value, _Members):
            return {name: self._describe(member) for name, member in value.items()}
        if isinstance(value, tuple):
            return [self._describe(item) for item in value]
        if isinstance(value, np.ndarray):
            return value.shape, value.dtype, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, FunctionType) and value in self.reads:
            return list(self.reads).index(value)
        if isinstance(value, type):
            return value.__name__, {k: v for k, v in vars(value).items() if type(v) in (int, float)}
        return getattr(value, "__name__", value)

    def copy(self, finish: Callable[[Function, bool], Any], suffix: str = "") -> Any:
        """Copy every function, passing each through `finish(copy, is_root)`; give the root's."""
        plain: dict[Function, FunctionType] = {}
        for number, function in enumerate(self.reads):
            code = function.__code__
            cells = tuple(CellType(None) for _ in code.co_freevars)
            scope = dict(function.__globals__)
            plain[function] = FunctionType(code, scope, None, function.__defaults__, cells)
            plain[function].__qualname__ = f"{function.__name__}{number or ''}{suffix}"
        finished = {old: finish(new, old is self.root) for old, new in plain.items()}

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


def names_in(code: CodeType) -> list[str]:
    """The global, enclosed and attribute names in some code, inner functions included."""
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in names_in(c))
    return list(dict.fromkeys([*code.co_names, *code.co_freevars, *inner]))


def _instructions(code: CodeType) -> Iterator[object]:
    yield code.co_code, code.co_names, code.co_varnames
    for constant in code.co_consts:
        yield from _instructions(constant) if isinstance(constant, CodeType) else [constant]
