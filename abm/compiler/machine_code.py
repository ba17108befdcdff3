"""Plain functions to machine code, with a disk cache that cannot give stale or mixed-up code.

numba's own cache misses edits to a callee in another file, and entries that share a name race
when processes compile at once. Here each entry is named by a digest of all the code it reaches
and holds one signature.
"""

import contextlib
import functools
import hashlib
import threading
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

from abm.compiler.diagnosis import check_sources, explain
from abm.compiler.guards import guards, watched
from abm.compiler.sources import F, Function, Sources, is_built_in
from abm.errors import InputError

# Division by zero gives inf, as in NumPy: checking each division would slow every rule.
INLINE = {"forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}
LAYOUT = 0x403  # NumPy's flags for C order, Fortran order and writeable

_machine_code: dict[Hashable, Function] = {}
_lock = threading.RLock()


def compile_for(
    function: Function, arguments: tuple[Any, ...], stand_ins: Mapping[Function, Function] = {}
) -> Function:
    """Machine code for arguments of just these types. It does not check them again."""
    kinds = tuple(map(_kind, arguments))
    built_in = all(map(is_built_in, (function, *stand_ins.values())))
    key: Hashable = (function, *stand_ins.values(), kinds)
    if built_in and key in _machine_code:
        return _machine_code[key]
    sources = Sources(function, stand_ins)
    digest = sources.fingerprint(kinds, _extensions())
    if not built_in:
        check_sources(sources)
        key = digest
    with _lock:
        if key not in _machine_code:
            _machine_code[key] = _compile(sources, digest, arguments, built_in)
    return _machine_code[key]


def compiled(function: F) -> F:
    """Run a function, and the plain functions that it calls, as machine code without the GIL.

    It takes numbers and arrays, by position, and is compiled on first use.
    """
    known: dict[Hashable, Function] = {}  # spares short calls the work of compile_for

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        kinds = tuple(map(_kind, arguments))
        if kinds not in known:
            known[kinds] = compile_for(function, arguments)
        return known[kinds](*arguments)

    return cast(F, call)


def _compile(
    sources: Sources, digest: str, arguments: tuple[Any, ...], built_in: bool
) -> Callable[..., Any]:
    def finish(copy: Function, is_root: bool) -> Any:
        if is_root:
            return numba.njit(copy, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        return numba.njit(copy, **INLINE, no_cpython_wrapper=True, **guards(copy, sources))

    kernel = sources.copy(finish, f"_{digest}")
    signature = tuple(map(numba.typeof, arguments))
    if built_in:  # a user's rule can read things that no digest sees, so it is never stored
        with contextlib.suppress(RuntimeError):  # no folder can be written to
            kernel.enable_caching()
        return cast(Function, kernel.compile(signature))
    try:
        return watched(kernel.compile(signature), sources)
    except InputError:
        raise
    except Exception as error:
        raise explain(error, sources, arguments) from None


def _kind(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num & LAYOUT
    return tuple(map(_kind, value)) if isinstance(value, tuple) else type(value)


@functools.cache
def _extensions() -> str:
    """A digest of the code that rules reach through numba's registry and not by name."""
    here = Path(__file__).parent
    files = (here.parent / "engine/stream.py", here / "registers.py", Path(__file__))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
