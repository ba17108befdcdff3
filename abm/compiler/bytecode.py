"""The names in a function, read from its bytecode, since a prompt or a worker has no source."""

import dis
import functools
import linecache
import platform
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from abm.errors import InputError

_NAMING = {*dis.hasname, *dis.haslocal, *dis.hasfree}
_ATTRIBUTE = {"LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR"}
_OUTSIDE = {"LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME", "LOAD_CLASSDEREF"}
_LOCAL = {
    "LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_AND_CLEAR", "LOAD_FAST_BORROW",
    "LOAD_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW", "STORE_FAST_LOAD_FAST",
}  # fmt: skip
_READS_NOTHING = {
    "STORE_FAST", "STORE_FAST_STORE_FAST", "STORE_DEREF", "STORE_GLOBAL", "STORE_NAME",
    "DELETE_FAST", "DELETE_DEREF", "DELETE_GLOBAL", "DELETE_NAME", "DELETE_ATTR",
    "LOAD_CLOSURE", "MAKE_CELL", "IMPORT_FROM", "LOAD_SUPER_ATTR",
}  # fmt: skip


class Mention(NamedTuple):
    """A variable and the attributes taken from it, such as `np`, `("random", "normal")`."""

    variable: str  # empty for the result of an expression
    attributes: tuple[str, ...]
    is_outside: bool  # a global or enclosed name, rather than a local one
    line: int


@functools.lru_cache(maxsize=4096)
def mentions(code: CodeType) -> tuple[Mention, ...]:
    """Every variable and attribute that some code names, inner functions included."""
    found: list[Mention] = []
    chained, kind = False, ""
    for step in dis.get_instructions(code):
        previous, kind, name = kind, step.opname, step.argval
        line = (step.positions and step.positions.lineno) or code.co_firstlineno
        before = len(found)
        if kind in ("COPY", "EXTENDED_ARG"):
            continue
        if (previous, kind) == ("SWAP", "STORE_ATTR"):  # the end of `me.looks += 1`, already found
            continue
        if kind in _ATTRIBUTE:
            last = found.pop() if chained else Mention("", (), False, line)
            found.append(last._replace(attributes=(*last.attributes, name)))
        elif kind in _OUTSIDE:
            found.append(Mention(name, (), name not in code.co_cellvars, line))
        elif kind in _LOCAL:  # newer Pythons load two variables at once
            found.append(Mention(name if isinstance(name, str) else name[-1], (), False, line))
        elif kind == "IMPORT_NAME":
            found.append(Mention("import", tuple(name.split(".")), False, line))
        elif step.opcode in _NAMING and kind not in _READS_NOTHING:
            # Skipping it could hide a name that the code reads, and so an edit to that value.
            raise InputError(
                f"{place(code.co_filename, line)}: matechoice does not know the instruction "
                f"{kind} of Python {platform.python_version()}; use an earlier Python"
            )
        chained = kind in _ATTRIBUTE or len(found) > before
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return (*found, *(mention for each in inner for mention in mentions(each)))


def place(file: str, line: int) -> str:
    """Where a line is, and what it says if that can still be read."""
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()
    return f"{Path(file).name}, line {line}" + (f" (`{text}`)" if 0 < len(text) <= 100 else "")
