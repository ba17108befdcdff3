"""Rules as plain Python, in which a debugger can stop, held to the same checks as compiled ones."""

import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from abm.compiler.bytecode import place
from abm.compiler.diagnosis import check_sources, no_such_field
from abm.compiler.guards import WRITES_TO_WORLD, loses_fraction
from abm.compiler.sources import Function, Sources
from abm.errors import InputError


def debuggable(act: Function, stand_ins: Mapping[Function, Function]) -> Function:
    """`act(me, world, partners)` for a Mesa agent and a world record."""
    sources = Sources(act, stand_ins)
    check_sources(sources)
    plain = sources.copy(lambda copy, _: copy)

    def call(me: Any, world: Any, partners: Any) -> None:
        plain(_Fields(me._rows[me._row], me.stream), _Fields(world), partners)

    return call


class _Fields:
    """One record as a rule sees it. At the debugger's prompt, `p me` shows every field."""

    def __init__(self, record: Any, stream: object = None) -> None:
        vars(self).update(_record=record, _names=record.dtype.names)
        if stream:
            vars(self)["stream"] = stream

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # debuggers probe for special members
            raise AttributeError(name)
        if name not in self._names:
            _refuse(no_such_field(name, self._names))
        value = self._record[name]
        return value.item() if isinstance(value, np.number | np.bool_) else value

    def __setattr__(self, name: str, value: Any) -> None:
        scope = sys._getframe(1).f_globals
        if name not in self._names:
            _refuse(no_such_field(name, self._names))
        if not str(scope.get("__name__")).startswith("abm."):
            if "stream" not in self._names:
                _refuse(WRITES_TO_WORLD)
            if isinstance(value, float) and self._record.dtype[name].kind in "biu":
                _refuse(loses_fraction(name))
        self._record[name] = value

    def __dir__(self) -> list[str]:
        return list(self._names)

    def __repr__(self) -> str:
        with np.printoptions(threshold=12):
            return " ".join(f"{k}={getattr(self, k)}" for k in self._names if k != "stream")


def _refuse(problem: str) -> NoReturn:
    caller = sys._getframe(2)
    raise InputError(f"{place(caller.f_code.co_filename, caller.f_lineno)}: {problem}")
