"""Short errors, pointing at the user's line, for rules that cannot be compiled or repeated."""

import difflib
import graphlib
import random
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from abm.compiler.bytecode import Mention, mentions, place
from abm.compiler.records import visible
from abm.compiler.sources import Function, Sources
from abm.errors import InputError

# The methods of a stream.
DRAWS = ("normal", "uniform", "exponential", "integer", "bits", "start_stream")
USE_THE_STREAM = "draw from me.stream, which has normal(), uniform(), exponential() and integer(n)"
UNSET = "has no value here; set it before this line, or keep it between actions in a field of `me`"
READ_ONLY_ARRAY = (
    "a rule cannot change an array that belongs to `world`, to a global or to a partner whom all "
    "share; work on a copy of it, or keep it in a field of `me`"
)
REFUSED = "matechoice refuses: "  # marks our own words among numba's

_RANDOM_MODULES = ("random", "_random", "secrets", "numpy.random")
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_PLACE = re.compile(r'File "(.+)", line (\d+)|(?: at|Raised from) (.+?) \((\d+)\)')
_WHAT_COMPILES = "a rule can use numbers, arrays, `math`, most of NumPy and plain functions"
# What numba says, and what to say for it.
_PHRASES = {
    REFUSED + r"(.*)": r"\1",
    r"(?i)(setitem|i[a-z]+|fill|sort)\(readonly|readonly array.*(out|fill|sort)": READ_ONLY_ARRAY,
    r"NameError: (name '\w+' is not defined)": r"\1",
    r"failed to analyze the bytecode. Variable '(\w+)' is not defined": rf"\1 {UNSET}",
    r"Untyped global name '(\w+)'": rf"\1 cannot be compiled; {_WHAT_COMPILES}",
    r"Unknown attribute '(\w+)' of type Module": rf"\1 cannot be compiled; {_WHAT_COMPILES}",
    r"opcode \(STORE_GLOBAL\)": "a rule cannot change a global; keep the value in a field of `me`",
    r"opcode \(IMPORT_NAME\)": "a rule cannot import; move this to the top of the file",
    r"(?s)too many positional.*BoundFunction": f"a draw takes no mean or SD; {USE_THE_STREAM}",
    r"missing a required argument: '(\w+)'": r"this call lacks its argument `\1`",
    r"too many positional arguments": "this call has too many arguments",
    r"Cannot unify .* for '(\w+)": r"\1 must hold one kind of value throughout",
    r"Cannot cast|Cannot resolve setattr": "this field cannot hold that kind of value",
    r"(?s)No implementation of function Function\(<.*?function (\w+).*signature": (
        rf"\1 cannot take these kinds of value; {_WHAT_COMPILES}"
    ),
}


def check_sources(sources: Sources) -> None:
    """Refuse a rule that no seed would repeat, or that could call itself without end."""
    check_draws(sources, USE_THE_STREAM)
    calls = {
        function: [value for value in reads.values() if isinstance(value, FunctionType)]
        for function, reads in sources.reads.items()
    }
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        culprit = next(function for function in error.args[1] if function in sources.own)
        raise refusal(culprit, f"{culprit.__name__} calls itself; write a loop instead") from None


def check_draws(sources: Sources, advice: str) -> None:
    """Refuse any use of a generator other than an animal's own."""
    for function in sources.own:
        for mention in mentions(function.__code__):
            if _is_a_draw(mention, sources.reads[function]):
                where = place(function.__code__.co_filename, mention.line)
                raise InputError(f"{where}: the seed does not fix this generator; {advice}")


def _is_a_draw(mention: Mention, reads: dict[str, Any]) -> bool:
    if mention.variable == "import":
        return _is_random(".".join(mention.attributes))
    chain = [reads.get(mention.variable)] if mention.is_outside else []
    for name in mention.attributes if chain else ():
        last = chain[-1]
        chain.append(last.get(name) if isinstance(last, dict) else getattr(last, name, None))
    return "rvs" in mention.attributes or any(
        isinstance(getattr(value, "__self__", value), _GENERATORS)
        or _is_random(value.__name__ if isinstance(value, ModuleType) else _module_of(value))
        for value in chain
    )


def _module_of(value: object) -> str:
    return str(getattr(value, "__module__", ""))


def _is_random(module: str) -> bool:
    return module in _RANDOM_MODULES or module.startswith("numpy.random.")


def refusal(function: Function, problem: str) -> InputError:
    """An error that points at a function's definition."""
    code = function.__code__
    return InputError(f"{place(code.co_filename, code.co_firstlineno)}: {problem}")


def cannot_write(name: str, fields: Container[str]) -> str:
    """What to say when a rule changes a read-only field of a record with these fields."""
    if "stream" not in fields:
        return (
            "a rule cannot change `world`, which all animals share; keep the value in a field of "
            "`me` or, where animals are coupled, in a value marked @shared"
        )
    change = "draws from a partner's stream" if name == "stream" else f"changes a partner's {name}"
    return (
        f"this {change}, which later animals would meet, but here each animal lives alone; "
        "couple them (a finite pool, a pond, or coupled=True in a Design)"
        + ("" if name == "stream" else ", or declare the field as scratch()")
    )


def does_not_fit(name: str) -> str:
    """What to say when a field of whole numbers, or of true and false, would alter a value."""
    return (
        f"{name} holds whole numbers, or true and false, and this value would not be kept as it "
        "is; declare it as float, or write int(...) or bool(...)"
    )


def no_such_field(name: str, fields: Sequence[str], elsewhere: Iterable[str] = ()) -> str:
    """What to say when a rule asks a record for a field that only other records, or none, have."""
    if "counter" in fields and "a" in fields:
        return f"a stream has no {name!r}; {USE_THE_STREAM}"
    is_animal = "stream" in fields
    who, what = ("this animal", "field") if is_animal else ("`world`", "number")
    if is_animal and name in ("random", "rng", "model"):
        hint = f"rules cannot reach Mesa's model; read `world`, and {USE_THE_STREAM}"
    elif name in elsewhere:
        hint = f"did you mean {'world' if is_animal else 'me'}.{name}?"
    elif nearest := difflib.get_close_matches(name, fields, n=1, cutoff=0.75):
        hint = f"did you mean {nearest[0]!r}?"
    else:
        hint = (
            f"declare it in a subclass as `{name}: float` (or int, bool or an array), "
            f"and annotate that argument of the rule with the class"
        )
    return f"{who} has no {what} {name!r}; {hint}"


def explain(error: Exception, sources: Sources, arguments: tuple[Any, ...]) -> InputError:
    """numba's error, cut down to one line about the place in the user's code."""
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    if (name := re.match(r"'(\w+)'", text)) and (found := _misspelt(name[1], sources, arguments)):
        return found
    files = {Path(f.__code__.co_filename).name: f.__code__.co_filename for f in sources.own}
    for match in _PLACE.finditer(text):  # the innermost comes first
        shown, line = filter(None, match.groups())
        if file := files.get(Path(shown).name):
            return InputError(f"{place(file, int(line))}: {_problem(text)}")
    for function in sources.own:
        for mention in mentions(function.__code__):
            if f"name {mention.variable!r}" in text:
                where = place(function.__code__.co_filename, mention.line)
                return InputError(f"{where}: {_problem(text)}")
    return refusal(sources.own[0], _problem(text))


def _misspelt(name: str, sources: Sources, arguments: tuple[Any, ...]) -> InputError | None:
    """Of a missing field numba gives the name alone, so look for the line that asks for it."""
    records = list(_records(arguments))
    animals = [record for record in records if "stream" in record.names]
    worlds = [record for record in records if "stream" not in record.names]
    for function in sources.own if animals else ():
        code = function.__code__
        owners = dict(zip(code.co_varnames, (animals[0], worlds[-1]), strict=False))
        for variable, attributes, is_outside, line in mentions(code):
            owner = worlds[-1] if variable == "world" else owners.get(variable, animals[-1])
            if attributes[:2] == ("stream", name):
                owner = owner["stream"]
            if name in attributes[:2] and not is_outside and name not in owner.names:
                other = animals[0] if owner is worlds[-1] else worlds[-1]
                problem = no_such_field(name, visible(owner.names), other.names)
                return InputError(f"{place(code.co_filename, line)}: {problem}")
    return None


def _records(arguments: tuple[Any, ...]) -> Iterable[Any]:
    for each in arguments:
        if isinstance(each, tuple):
            yield from _records(each)
        elif isinstance(each, np.ndarray) and each.dtype.names:
            yield each.dtype


def _problem(text: str) -> str:
    for phrase, words in _PHRASES.items():
        if match := re.search(phrase, text):
            return match.expand(words)
    said = (line.strip() for line in text.splitlines())
    first = next((line for line in said if line and not line.startswith("Failed in")), "")
    plain = re.sub(r"Record\(.*;\d+;True\)", "record", first).partition(". Raised from")[0]
    return f"this cannot be compiled ({plain[:160].rstrip(':')}); {_WHAT_COMPILES}"
