"""A user's machine code, held against the same functions in plain Python on a sample of calls.

numba departs from Python in more corners than could be listed, and this finds those that a rule
meets. The sample is dense at first and thins as the work grows; rare faults are left to `checks`.
"""

import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from abm.compiler.bytecode import place
from abm.compiler.diagnosis import refusal
from abm.compiler.interpreter import innermost_line, interpreted, on_write
from abm.compiler.records import Rows, visible
from abm.compiler.sources import Function, Sources
from abm.errors import InputError

FIRST_CALLS = 400  # are all compared
GROWTH = 1.1  # one more is compared each time that the work done has grown by this factor
FIRST_SECONDS, LATER_SECONDS = 0.4, 0.3  # that comparing may take
SHARE_OF_TIME = 0.01  # of the machine code's, which it may take besides
SLOWEST = 0.003  # seconds of machine code in one call, beyond which Python would take too long


class Comparison:
    """Calls machine code and, while one `is_due`, repeats the call in Python on copies."""

    def __init__(self, code: Function, sources: Sources) -> None:
        self._code, self._sources = code, sources
        self._python = interpreted(sources, prints=False)
        self._own = {function.__code__ for function in sources.own}
        self._due, self._seconds_left = FIRST_CALLS, FIRST_SECONDS
        self.work_to_next = self._work = FIRST_CALLS // 10
        self._is_early = True
        self._failure: InputError | None = None
        self._lock = threading.Lock()

    @property
    def is_due(self) -> bool:
        return bool(self._failure) or (self._due > 0 and self._seconds_left > 0)

    def count(self, work: int, seconds: float) -> None:
        """Take note of rows or actions that were not compared."""
        if self._is_early:
            if self.is_due:
                return
            self._is_early, self._due, self._seconds_left = False, 0, LATER_SECONDS
        self._seconds_left += SHARE_OF_TIME * seconds
        self._work += work
        if work < self.work_to_next:
            self.work_to_next -= work
        else:
            self._due = 1
            self.work_to_next = int((GROWTH - 1) * self._work) + 1

    def __call__(self, *arguments: Any) -> Any:
        if not self.is_due:
            return self._code(*arguments)
        with self._lock:
            if self._failure:  # the same code must not pass at a second try
                raise self._failure
            start = time.thread_time()
            copies = _copied(arguments, {})
            copied = time.thread_time()
            result = self._code(*arguments)
            if time.thread_time() - copied < SLOWEST:
                try:
                    self._repeat(copies, arguments)
                except InputError as error:
                    if not isinstance(error.__cause__, NumbaError):  # a library that needs numba
                        self._failure = error
                        raise
            self._due -= 1
            self._seconds_left -= time.thread_time() - start
            return result

    def _repeat(self, copies: Any, arguments: Any) -> None:
        lines: dict[str, tuple[str, int] | None] = {}
        token = on_write.set(lambda name: lines.update({name: innermost_line(self._own)}))
        try:
            self._python(*copies)
        finally:
            on_write.reset(token)
        found = dict(_differences(copies, arguments))
        if not found:
            return
        name = next((name for name in lines if name in found and lines[name]), next(iter(found)))
        problem = (
            f"compiled, this code {found[name]}; write it another way, so that it does not turn on "
            "sums of NumPy's booleans, the order of ties, float32 or the last digit of a sum"
        )
        if line := lines.get(name):
            raise InputError(f"{place(*line)}: {problem}")
        raise refusal(self._sources.own[0], problem)


def _copied(value: Any, known: dict[int, Rows]) -> Any:
    """Arguments with each array copied once, so that those which shared memory still do."""
    if isinstance(value, tuple):
        return tuple(_copied(item, known) for item in value)
    if not isinstance(value, np.ndarray) or not value.size:
        return value
    memory = known.setdefault(value.ctypes.data, value.view(np.uint8).copy())
    return memory.view(value.dtype)


def _differences(python: Any, compiled: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each field in which two sets of arguments differ by more than rounding, and how."""
    if isinstance(python, tuple):
        for pair in zip(python, compiled, strict=True):
            yield from _differences(*pair)
    elif isinstance(python, np.ndarray) and python.tobytes() != compiled.tobytes():
        if python.dtype.names:
            for field in sorted(visible(python.dtype.names), key="stream".__eq__):
                inner = "stream" if name == "stream" else field
                yield from _differences(python[field], compiled[field], inner)
        elif not (same := _close(python, compiled)).all():
            ours, theirs = compiled[~same][0], python[~same][0]
            gives = f"gives {name}={ours} where Python gives {theirs}"
            yield name, "draws other random numbers than Python does" if name == "stream" else gives


def _close(python: Rows, compiled: Rows) -> Rows:
    if python.dtype.kind != "f":
        return np.asarray(python == compiled)
    # Sums in another order differ in their last digits, and a difference of two keeps that error.
    tolerance = np.finfo(python.dtype).eps ** 0.4
    return np.isclose(python, compiled, rtol=tolerance, atol=tolerance, equal_nan=True)
