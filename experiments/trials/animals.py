"""Who chose in each row, and in which group."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.arrays import Integers
from experiments.trials import flags, limits
from experiments.trials.account import ALL
from experiments.trials.cells import LACKING, combinations, key, name_key
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag, question

IDENTITY = re.compile(
    "(focal|test(ed)?|experimental|choosing|pit|leg)?(-?(male|fem|female|ind|indiv|individual|subj|"
    "subject|animal|chooser|focal|participant|who|fish|guppy|frog|toad|bird|hen|fly|cricket|beetle|"
    "moth|butterfly|bee|snail|spider|lizard|mouse|vole|weibchen|männchen|tier|femelle|hembra|macho|"
    "individu(o|um)?|id|identity|ring|band|tag|chip|transponder)){1,2}"
    "-?(no|nr|num|number|nummer|name|code|#)?"
)
ANY_ID = re.compile(r".*([ _.-](?i:id)|[a-z]I[Dd])|(?i:name)")
NO_ANIMAL = re.compile(  # how the words begin that name a part of the design
    "trial|test|row|run|rep|round|session|block|batch|day|date|week|month|year|time|site|pond|pop|"
    "plot|loc|plate|tank|cage|arena|vial|room|chamber|speaker|stim|left|right|song|call|video|file|"
    "treat|group|exp|cond|gen|line|strain|cross|fam|clutch|brood|cohort|stage|obs"
)
CODE = re.compile(r"[^\W\d_]+[ _.#-]?\d[\w-]*|\d{3}-\d{3,}")  # F12, AX-1023, 231-40117


def groups(sheet: Sheet) -> pd.Categorical:
    """Each row's group, named for its values in the `--by` columns."""
    parts = [sheet.labels(column) for column in sheet.columns(sheet.options.by)]
    if not parts:
        return pd.Categorical.from_codes(np.zeros(len(sheet.rows), dtype=np.int8), [ALL])
    codes = combinations(*(np.where(sheet.kept, part.codes, -1) for part in parts))
    first = np.unique(codes, return_index=True)[1]
    limits.check(int(sheet.kept[first].sum()), limits.GROUPS, "groups")
    names = [" / ".join(str(part[row]) for part in parts) for row in first]
    return pd.Categorical(names, categories=pd.unique(np.array(names, dtype=object)))[codes]


def individuals(sheet: Sheet) -> pd.Categorical:
    """Who chose in each row, as `--id` gives it. A missing identity is an animal of its own."""
    if sheet.options.id is None:
        return pd.Categorical.from_codes(np.full(len(sheet.rows), -1, dtype=np.int8), [])
    column = sheet.column(sheet.options.id)
    if sheet.any(nameless := column.among(sheet.missing(column)) & sheet.kept):
        where = sheet.where(nameless)
        sheet.notes.append(f"No {column.name!r} in {where}; each counts as an animal of its own.")
        codes = np.where(nameless, len(column.values) + np.cumsum(nameless) - 1, column.codes)
        values = column.values + row_names(sheet.rows[nameless])
        column = replace(column, values=values, codes=codes)
    return sheet.labels(column, ("missing", "{}", "if each is an unknown animal of its own"))


def row_names(rows: Integers) -> list[str]:
    return [f"(row {row})" for row in rows.tolist()]


def check_not_repeated(sheet: Sheet, rows: Integers, predictors: list[str]) -> None:
    """Ask about a column that may show animals tested again. `rows` has a row for each test."""
    o = sheet.options
    if o.id is not None or o.independent or o.animal_per_row or o.matrix:
        return
    traits = [part for name in flags.names(o.traits) for part in name.split(":")]
    used = sheet.find(o.choice, o.stimuli, o.counts, o.count, o.times, o.by, traits, predictors)
    linked = sheet.find([on.partition("=")[0] for on in flags.items(o.on)])
    causes, answers = [], []
    samples = zip(*sheet.rows_at(rows[:: len(rows) // 100 + 1]), strict=True)
    for place, (name, sample) in enumerate(zip(sheet.names, samples, strict=True)):
        surely = IDENTITY.fullmatch(name_key(name))
        if place in used or not (surely or may_name_animals(name, sample, place in linked)):
            continue
        column = sheet.column_at(place)
        named = rows[~column.among(LACKING)[rows]]
        again = named[pd.Series(column.alike()[named]).duplicated().to_numpy()]
        numbers_rows = name_key(name) == "id" and column.values[:3] == ["1", "2", "3"]
        if len(again):
            causes.append(sheet.culprit(column, sheet.numbered([sheet.rows[again[0]]]))[1])
            answers.append(f"{flag('id', name)} if it is the animal that chose")
        elif surely and len(named) == len(rows) and not numbers_rows:
            return  # each test has an animal of its own
    if causes:
        answers += ["--animal-per-row if each row is a different animal"] if o.counts else []
        answers += ["--independent if every choice was a different animal's"]
        raise question(f"{causes[0]} may be an animal that was tested again", *answers)


def may_name_animals(name: str, sample: tuple[str, ...], linked: bool) -> bool:
    """Whether a column is called an ID, holds codes such as F12, or links to a second table."""
    codes = {value for value in sample if key(value) not in LACKING}
    coded = len(codes) > 3 and all(map(CODE.fullmatch, codes))
    other = any(map(NO_ANIMAL.match, re.split(r"[\W_]+", key(name))))
    return bool(coded or linked or ANY_ID.fullmatch(name)) and not other


def animals_of_rows(sheet: Sheet, table: pd.DataFrame) -> pd.Categorical:
    """The individuals, taking rows of counts for one test as different animals."""
    o = sheet.options
    tests = table.filter(regex="^(group|stimulus_.)$")
    unnamed = o.counts and o.id is None and not o.independent
    by_row = o.animal_per_row or (unnamed and tests.duplicated().any())
    if not by_row or table.filter(regex="^(chose_.|no_response)$").sum(axis=1).max() <= 1:
        return table["individual"].array
    instead = "if every choice was a different animal's, give --independent"
    sheet.notes.append(f"Each row is taken as one animal; {instead}.")
    return pd.Categorical.from_codes(np.arange(len(table)), row_names(table["row"].to_numpy()))
