"""What the columns and values of a file mean: the reading flags of `fit`, parsed and checked."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from abm.errors import InputError
from experiments.trials.cells import TextColumn, as_text, key

Value = str | int | float | bool
Names = str | Sequence[Any]
"""Several names: a list, or one string with commas between them."""
Values = Value | Sequence[Value | None]
"""One value or several. In a list, None and NaN stand for a data frame's missing cells."""
OWN_LAYOUT = ("stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table of trials. The docstring of `fit` explains each field."""

    choice: str | None = None
    offered: Names | None = None
    stimuli: Names | None = None
    recode: str | Sequence[str] | Mapping[Any, Any] | None = None
    no_response: Values | None = None
    missing: Values | None = None
    yes: Values | None = None
    count: str | None = None
    counts: Names | None = None
    total: str | None = None
    times: Names | None = None
    trial: Names | None = None
    id: str | None = None
    independent: bool | None = None
    by: Names | None = None
    where: str | Sequence[str] | Mapping[str, Any] | None = None
    table: str | None = None
    matrix: str | None = None
    traits: Names | None = None
    predictors: str | Sequence[str] | None = None
    latency: str | None = None
    never: Values | None = None
    skip_rows: int | str | Sequence[int | str] | None = None
    header_row: int | None = None
    decimal: str | None = None


def items(given: Any) -> list[str]:
    """Nothing, one value or several, as a list of texts."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [as_text(item) for item in (given if several else [given])]


def names(given: Any, whole: Iterable[str] = ()) -> list[str]:
    """Names parted by commas. A name in `whole` is kept in one piece, with any comma in it."""
    known = {key(name) for name in whole}
    found = []
    for item in items(given):
        parts = item.split(",")
        while parts:
            fits = (n for n in range(len(parts), 1, -1) if key(",".join(parts[:n])) in known)
            length = next(fits, 1)
            found.append(",".join(parts[:length]).strip())
            del parts[:length]
    return found


def values(given: Any, column: TextColumn) -> set[str]:
    """The keys of the values that a flag names in a column."""
    has_comma = any("," in item for item in items(given))
    return {key(name) for name in names(given, column.values if has_comma else ())}


def recodes(options: ReadOptions) -> dict[str, str]:
    """The new value for the key of each old one."""
    if isinstance(options.recode, Mapping):
        pairs = [[as_text(old), as_text(new)] for old, new in options.recode.items()]
    else:
        pairs = []
        for item in items(options.recode):
            if "=" not in item:
                raise InputError(f"--recode takes OLD=NEW, got {item!r}")
            several = re.fullmatch(r"[^=,]*=[^=,]*(,[^=,]*=[^=,]*)+", item)
            for pair in item.split(",") if several else [item]:
                pairs.append([side.strip() for side in pair.split("=", 1)])
    found: dict[str, str] = {}
    for old, new in pairs:
        if key(found.setdefault(key(old), new)) != key(new):
            raise InputError(f"--recode turns {old!r} into both {found[key(old)]!r} and {new!r}")
    return found


@dataclass(frozen=True)
class Condition:
    """One `--where`."""

    column: str
    operator: str
    values: list[str]


def conditions(options: ReadOptions) -> list[Condition]:
    """The conditions on rows. Several `=` on one column are alternatives."""
    if isinstance(options.where, Mapping):
        return [Condition(as_text(c), "=", items(wanted)) for c, wanted in options.where.items()]
    found: dict[tuple[str, str], Condition] = {}
    for item in items(options.where):
        parts = re.fullmatch(r"(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.*)", item)
        if not parts:
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, got {item!r}")
        column, operator = parts[1], parts[2].replace("==", "=")
        condition = found.setdefault((key(column), operator), Condition(column, operator, []))
        condition.values.append(parts[3])
    return list(found.values())


def row_spans(options: ReadOptions) -> list[tuple[int, int]]:
    """The first and last row of each run that is to be skipped."""
    found = []
    for item in names(options.skip_rows):
        run = re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", item)
        if not run or int(run[1]) > int(run[2] or run[1]):
            raise InputError(f"--skip-rows takes row numbers such as 26,30-32, got {item!r}")
        found.append((int(run[1]), int(run[2] or run[1])))
    return found


def columns_named(options: ReadOptions) -> list[str]:
    """Columns that the table should have: they show which sheet and which header are meant."""
    o = options
    layout = [o.choice, o.stimuli, o.counts, o.times]
    given = [*layout, o.count, o.total, o.trial, o.id, o.by, o.latency]
    found = [name for field in given for name in {*items(field), *names(field)}]
    return found + list(OWN_LAYOUT if all(field is None for field in layout) else ())


def check(options: ReadOptions) -> None:
    """Refuse flags that contradict each other, or that would be ignored."""

    def given(name: str) -> bool:
        value = getattr(options, name.replace("-", "_"))
        return bool(value if name == "independent" else items(value))

    excludes = {
        "matrix": "choice counts count total times trial stimuli offered yes no-response traits "
        "predictors latency",
        "times": "choice counts count total yes no-response traits latency",
        "id": "independent",
        "counts": "choice count trial yes",
        "trial": "count offered",
        "total": "choice no-response",
    }
    for name, others in excludes.items():
        for other in others.split():
            if given(name) and given(other):
                raise InputError(f"--{name} and --{other} do not go together; give one of them")
    needs = {"count": "choice", "yes": "choice", "total": "counts"}
    needs["trial"] = "stimuli" if given("times") else "yes"
    for name, other in (needs | {"never": "latency"}).items():
        if given(name) and not given(other):
            raise InputError(f"--{name} needs --{other} as well")
    allowed = {"matrix": ("rows-win", "columns-win"), "decimal": ("point", "comma")}
    for name, words in allowed.items():
        if getattr(options, name) not in (None, *words):
            raise InputError(f"--{name} is {' or '.join(words)}, got {getattr(options, name)!r}")
