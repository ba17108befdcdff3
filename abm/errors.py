"""What stops a run: the one error that users' input raises, with its words, and Ctrl-C."""

import difflib
from collections.abc import Iterable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from numbers import Real
from threading import Event
from typing import Any


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""


stop_asked: ContextVar[Event | None] = ContextVar("stop_asked", default=None)  # of a worker thread


def heed_interrupts() -> None:
    """Stop a worker thread that was asked to. In the main thread, any Python notices Ctrl-C."""
    if (asked := stop_asked.get()) and asked.is_set():
        raise CancelledError


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a mistyped name: it offers the nearest match, or else lists them all."""
    names = list(known)
    typed = str(name).lower()
    spelt = {candidate.lower(): candidate for candidate in reversed(names)}
    nearest = difflib.get_close_matches(typed, spelt, n=1) or [
        candidate.lower() for candidate in names if typed and typed in candidate.lower()
    ]
    hint = f"did you mean {spelt[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """An option's value as an int, if it is one within these limits."""
    if not (isinstance(value, Real) and least <= float(value) <= most and value % 1 == 0):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, got {value}")
    return int(float(value))
