"""The names in a function, read from its bytecode, since a prompt or a worker has no source."""

import dis
import functools
import linecache
from pathlib import Path
from types import CodeType
from typing import NamedTuple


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
    chained = False
    for step in dis.get_instructions(code):
        kind, name = step.opname, step.argval
        line = (step.positions and step.positions.lineno) or code.co_firstlineno
        if kind in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR"):
            last = found.pop() if chained else Mention("", (), False, line)
            found.append(last._replace(attributes=(*last.attributes, name)))
        elif kind in ("LOAD_GLOBAL", "LOAD_DEREF"):
            found.append(Mention(name, (), name not in code.co_cellvars, line))
        elif "LOAD_FAST" in kind:  # newer Pythons load two variables at once
            found.append(Mention(name if isinstance(name, str) else name[-1], (), False, line))
        elif kind == "IMPORT_NAME":
            found.append(Mention("import", tuple(name.split(".")), False, line))
        elif kind not in ("COPY", "EXTENDED_ARG"):
            chained = False
            continue
        chained = chained or kind not in ("COPY", "EXTENDED_ARG")
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return (*found, *(mention for each in inner for mention in mentions(each)))


def place(file: str, line: int) -> str:
    """Where a line is, and what it says if that can still be read."""
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()
    return f"{Path(file).name}, line {line}" + (f" (`{text}`)" if 0 < len(text) <= 100 else "")
