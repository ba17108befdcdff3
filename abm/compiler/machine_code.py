"""Plain functions to machine code, with a disk cache that cannot give stale or mixed-up code.

numba's own cache misses edits to a callee in another file, and entries that share a name race
when processes compile at once. Here each entry is named by a digest of all the code it reaches
and holds one signature.
"""

import contextlib
import functools
import hashlib
import threading
import time
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

import numba
import numpy as np

from abm.compiler.agreement import Comparison
from abm.compiler.diagnosis import check_sources, explain
from abm.compiler.interpreter import interpreted
from abm.compiler.primitives import EXTENDING_FILES, INLINE
from abm.compiler.record_types import type_of
from abm.compiler.sources import F, Function, Sources
from abm.errors import InputError

LAYOUT = 0x403  # NumPy's flags for C order, Fortran order and writeable
SECONDS_A_CALL = 0.02  # Ctrl-C is noticed only between calls

_built_in: dict[Hashable, "Kernel"] = {}
_by_digest: dict[str, "Kernel"] = {}
_lock = threading.RLock()


class Kernel(NamedTuple):
    """A function that is ready to run on arguments of fixed types, which it does not check again.

    Some calls of users' code go through a `comparison` with plain Python.
    """

    code: Function
    comparison: Comparison | None = None

    @property
    def call(self) -> Function:
        """What to call now. A loop that is short of time may keep it for a while."""
        return self.comparison if self.comparison and self.comparison.is_due else self.code

    def __call__(self, *arguments: Any) -> Any:
        return self.call(*arguments)


class Loop:
    """A kernel whose last argument is how much work it may do, called so as to return soon.

    The kernel gives a pair: its result, and how much of that allowance is left.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self._allowance = kernel, 64

    def __call__(self, *arguments: Any) -> Any:
        (code, comparison), allowance = self.kernel, self._allowance
        if comparison and comparison.is_due:
            return comparison(*arguments, 1)[0]  # one action, so that a difference has a line
        if comparison:
            allowance = max(min(allowance, comparison.work_to_next), 1)
        start = time.perf_counter()
        result, left = code(*arguments, allowance)
        seconds = time.perf_counter() - start
        if seconds > 4 * SECONDS_A_CALL:
            self._allowance = max(allowance // 8, 1)
        elif not left and seconds < SECONDS_A_CALL / 2:
            self._allowance = max(self._allowance, allowance * 8)
        if comparison:
            comparison.count(allowance - left, seconds)
        return result


def compile_for(
    function: Function,
    arguments: tuple[Any, ...],
    stand_ins: Mapping[Function, Function] = {},
    *,
    debug: bool = False,
) -> Kernel:
    """Machine code for arguments of just these types or, with `debug`, plain Python."""
    kinds = tuple(map(_kind, arguments))
    key = (function, *stand_ins.items(), kinds, debug)
    if kernel := _built_in.get(key):  # which cannot change, unlike a user's code and its values
        return kernel
    sources = Sources(function, stand_ins)
    if debug or numba.config.DISABLE_JIT:
        check_sources(sources)
        kernel = Kernel(interpreted(sources))
    else:
        digest = sources.fingerprint(_in_words(kinds), _extensions(*EXTENDING_FILES))
        with _lock:
            if digest not in _by_digest:
                _by_digest[digest] = _compile(sources, digest, arguments)
        kernel = _by_digest[digest]
    if not sources.own:
        _built_in[key] = kernel
    return kernel


def compiled(function: F) -> F:
    """Run a function, and the plain functions that it calls, as machine code without the GIL.

    It takes numbers and arrays, by position, and is compiled on first use.
    """
    known: dict[Hashable, Function] = {}  # spares short calls the work of compile_for

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        kinds = tuple(map(_kind, arguments))
        if (code := known.get(kinds)) is None:
            code = compile_for(function, arguments).call
            # Random streams wrap round on purpose, of which plain Python would warn.
            code = np.errstate(over="ignore")(code) if numba.config.DISABLE_JIT else code
            known[kinds] = code
        return code(*arguments)

    return cast(F, call)


def _compile(sources: Sources, digest: str, arguments: tuple[Any, ...]) -> Kernel:
    check_sources(sources)

    def finish(copy: Function, original: Function) -> Any:
        if original is sources.root:
            return numba.njit(copy, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        return numba.njit(copy, **INLINE, no_cpython_wrapper=True, **_checks(original, sources))

    root, signature = sources.copy(finish, f"_{digest}"), tuple(map(type_of, arguments))
    if not sources.own:  # a user's rule can read things that no digest sees, so is never stored
        with contextlib.suppress(RuntimeError):  # no folder can be written to
            root.enable_caching()
        return Kernel(root.compile(signature))
    try:
        code = root.compile(signature)
    except InputError:
        raise
    except Exception as error:
        raise explain(error, sources, arguments) from None
    return Kernel(code, Comparison(code, sources))


def _checks(function: Function, sources: Sources) -> dict[str, Any]:
    if not sources.own:
        return {}
    from abm.compiler import checks  # so that a name moved in numba stops no built-in model

    return checks.options(function, sources)


def _kind(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num & LAYOUT
    return tuple(map(_kind, value)) if isinstance(value, tuple) else type(value)


_in_words = functools.lru_cache(maxsize=256)(repr)  # NumPy takes long to describe a record


@functools.cache
def _extensions(*registered: str) -> str:
    """A digest of the code that rules reach through numba's registry and not by name."""
    own = (Path(__file__).with_name(f"{name}.py") for name in ("primitives", "record_types"))
    files = (*own, Path(__file__), *map(Path, registered))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
