"""What the columns and values of a file mean: the reading flags of `fit`, parsed and checked."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from abm.errors import InputError
from experiments.trials.cells import TextColumn, as_text, case_variants, key, spelling

TrialSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Value = str | int | float | bool
Names = str | Sequence[Any]
"""Several names: a list, or one string with commas between them."""
Values = Value | Sequence[Value | None]
"""One value or several. In a list, None and NaN stand for a data frame's missing cells."""
Rows = int | str | Sequence[int | str]

OWN_LAYOUT = ("stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response")
EXCLUDES = {
    "matrix": "choice counts count total times trial stimuli offered side yes no_response latency",
    "times": "choice counts count total yes no_response traits latency",
    "counts": "choice count trial yes",
    "trial": "count offered",
    "total": "choice no_response",
    "id": "independent animal_per_row",
    "animal_per_row": "independent matrix",
}
NEEDS = {
    "count": "choice",
    "yes": "choice",
    "trial": "yes times",
    "total": "counts",
    "never": "latency",
    "clock": "latency times",
    "on": "join",
}
WORDS = {
    "matrix": ("rows-win", "columns-win"),
    "decimal": ("point", "comma"),
    "case": ("distinguish", "ignore"),
    "clock": ("m:ss", "h:mm"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table of trials. The docstring of `fit` explains each field."""

    choice: str | None = None
    offered: Names | None = None
    stimuli: Names | None = None
    side: str | None = None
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
    animal_per_row: bool | None = None
    independent: bool | None = None
    by: Names | None = None
    where: str | Sequence[str] | Mapping[str, Any] | None = None
    table: str | None = None
    matrix: str | None = None
    traits: Names | None = None
    predictors: str | Sequence[str] | None = None
    join: TrialSource | Sequence[TrialSource] | None = None
    on: str | Sequence[str] | None = None
    latency: str | None = None
    never: Values | None = None
    skip_rows: Rows | None = None
    keep_rows: Rows | None = None
    header_row: int | None = None
    decimal: str | None = None
    case: str | None = None
    clock: str | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, pd.Index | pd.Series | np.ndarray):  # they have no truth value
                object.__setattr__(self, name, value.tolist())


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


def values(given: Any, column: TextColumn) -> list[str]:
    """The values that a flag names in a column."""
    return names(given, column.values if any("," in item for item in items(given)) else ())


def offered(options: ReadOptions) -> list[str]:
    """The stimuli of `--offered`. In a list of several, a name may hold a comma."""
    given = items(options.offered)
    return names(given) if len(given) == 1 else given


def recodes(options: ReadOptions) -> dict[str, str]:
    """The new value for each old one."""
    if isinstance(options.recode, Mapping):
        return {as_text(old): as_text(new) for old, new in options.recode.items()}
    found: dict[str, str] = {}
    for item in items(options.recode):
        if "=" not in item:
            raise InputError(f"--recode takes OLD=NEW, got {item!r}")
        several = re.fullmatch(r"[^=,]*=[^=,]*(,[^=,]*=[^=,]*)+", item)
        for pair in item.split(",") if several else [item]:
            old, new = (part.strip() for part in pair.rsplit("=", 1))
            if key(found.setdefault(old, new)) != key(new):
                raise InputError(f"--recode turns {old!r} into both {found[old]!r} and {new!r}")
    return found


def cased_by_flags(options: ReadOptions) -> frozenset[str]:
    """The keys whose spellings the flags themselves tell apart, as `--offered A,a` does."""
    stimuli = offered(options) or names(options.counts) + names(options.times)
    meaning = {spelling(name): name for name in stimuli}
    for flag in ("yes", "no_response", "missing"):
        meaning |= dict.fromkeys(map(spelling, names(getattr(options, flag))), flag)
    meaning |= {spelling(old): new for old, new in recodes(options).items()}
    variants = case_variants(meaning).items()
    return frozenset(k for k, written in variants if len({meaning[w] for w in written}) > 1)


def conditions(options: ReadOptions) -> dict[tuple[str, str], list[str]]:
    """The values that `--where` gives for each column and operator."""
    if isinstance(options.where, Mapping):
        return {(as_text(name), "="): items(wanted) for name, wanted in options.where.items()}
    found: dict[tuple[str, str], list[str]] = {}
    for item in items(options.where):
        parts = re.fullmatch(r"(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.*)", item)
        if not parts:
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, got {item!r}")
        name = next((name for name, _ in found if key(name) == key(parts[1])), parts[1])
        found.setdefault((name, parts[2].replace("==", "=")), []).append(parts[3])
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
    given = {name for name, value in vars(options).items() if items(value)}
    given -= {name for name in ("independent", "animal_per_row") if not getattr(options, name)}
    for name in sorted(given):
        for other in sorted(given.intersection(EXCLUDES.get(name, "").split())):
            both = f"--{name} and --{other}".replace("_", "-")
            raise InputError(f"{both} do not go together; give one of them")
        if name in NEEDS and given.isdisjoint(NEEDS[name].split()):
            raise InputError(f"--{name} needs --{NEEDS[name].replace(' ', ' or --')} as well")
        if name == "trial" and "stimuli" not in given:
            raise InputError("--trial needs --stimuli as well")
        if name in WORDS and (word := getattr(options, name)) not in WORDS[name]:
            raise InputError(f"--{name} is {' or '.join(WORDS[name])}, got {word!r}")
