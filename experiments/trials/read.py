"""From a file or a data frame to a tidy table of trials."""

from dataclasses import replace
from string import ascii_lowercase

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.traits import Trait
from experiments.trials import flags, limits
from experiments.trials.account import ALL, Account, ChoiceTrials
from experiments.trials.advice import check_not_means, unfamiliar
from experiments.trials.cells import ABSENT, TextColumn, categories
from experiments.trials.files import TrialSource, open_sheet
from experiments.trials.flags import ReadOptions
from experiments.trials.layouts import (
    has_own_layout,
    read_choices,
    read_counts,
    read_own_layout,
    read_responses_from_latency,
    read_times,
)
from experiments.trials.matrix import read_matrix
from experiments.trials.numbers import latencies
from experiments.trials.predictors import read_predictors
from experiments.trials.sheet import Sheet
from experiments.trials.sifting import sift
from experiments.trials.stimuli import (
    ALONE,
    NO_TIME,
    Choices,
    constant,
    gathered,
    joined,
    packed,
    paired,
    read_traits,
    rows_of_trials,
    side_names,
    trial_numbers,
)


def read_trials(source: TrialSource, options: ReadOptions | None = None) -> ChoiceTrials:
    """Read choice trials from a CSV, text, Excel or R file, or from a DataFrame.

    Raises InputError, naming the flag that settles it, wherever a value could mean two things.
    """
    options = options or ReadOptions()
    flags.check(options)
    sheet = open_sheet(source, options)
    try:
        sift(sheet)
        if options.matrix:
            return from_matrix(sheet)
        return from_rows(sheet, None if isinstance(source, pd.DataFrame) else str(source))
    except InputError:
        check_not_means(sheet)  # no flag would help, so this comes before any other complaint
        raise


def from_matrix(sheet: Sheet) -> ChoiceTrials:
    who = {"group": groups(sheet), "individual": individuals(sheet)}
    choices, places = read_matrix(sheet, *who.values())
    if not len(places):
        raise InputError(f"no pair of stimuli in {sheet.source} has a choice")
    table = tabulate(sheet, who, choices, places)
    return finish(sheet, table, choices.layout, 0, {})


def from_rows(sheet: Sheet, path: str | None) -> ChoiceTrials:
    options = sheet.options
    trial = trial_numbers(sheet) if flags.items(options.trial) else None
    who = {"group": groups(sheet)}
    choices = read_layout(sheet, path)
    who["individual"] = individuals(sheet)
    traits = read_traits(sheet, choices.offered)
    predictors = read_predictors(sheet)
    chosen = np.nan_to_num(choices.chosen)
    nameless = np.asarray(((choices.offered < 0) & (chosen > 0)).any(axis=1))
    if sheet.any(nameless):
        raise InputError(f"a stimulus without a name is chosen in {sheet.where(nameless)}; name it")
    responded = chosen.any(axis=1)
    alone = (choices.offered >= 0).sum(axis=1) == 1
    if options.times is None:
        sheet.leave_out(~responded & ~(choices.no_response > 0), "a count of zero")
        sheet.leave_out(
            alone & np.isnan(choices.no_response),
            "a one-choice test says nothing without its non-responses (--no-response or --total)",
        )
    elif trial is None:
        sheet.leave_out(alone, ALONE)
        sheet.leave_out(~responded, NO_TIME)
    sheet.check_not_empty()
    times = None
    if options.latency is not None:
        times = latencies(sheet, sheet.column(options.latency), np.asarray(responded))

    if trial is None:
        members = np.flatnonzero(sheet.kept)[:, None]
        choices = choices.of_rows(sheet.kept)
        traits = {trait: values[sheet.kept] for trait, values in traits.items()}
    else:
        members = rows_of_trials(sheet, choices, trial)
        choices = joined(choices, members)
        traits = dict(paired(trait, values, members) for trait, values in traits.items())
    table = tabulate(sheet, who, choices, members[:, 0])
    if times is not None:
        table["latency"] = np.fmax.reduce(gathered(times, members, np.nan), axis=1)
    silent_rows = int((members[~choices.chosen.any(axis=1)] >= 0).sum())
    trials = finish(sheet, table, choices.layout, silent_rows, traits)
    if predictors:
        values = predictors.of_trials(sheet, members)
        trials = replace(trials, predictors=values, formula=predictors.formula)
    # With a gap among three places, the stimuli of a row are no longer where they stood.
    filled = choices.offered >= 0
    moved = (~filled[:, :-1] & filled[:, 1:]).any(axis=1) & (filled.sum(axis=1) > 1)
    if (names := side_names(sheet)) and not moved.any() and filled[:, :2].all(axis=1).any():
        trials = replace(trials, sides=names[: len(table.filter(regex="^stimulus_.$").columns)])
    return trials


def read_layout(sheet: Sheet, path: str | None) -> Choices:
    o = sheet.options
    stimuli_given = flags.items(o.stimuli) + flags.items(o.offered)
    timed_only = o.latency is not None and o.choice in (None, o.latency) and not flags.items(o.yes)
    if o.times is not None:
        return read_times(sheet)
    if flags.items(o.counts):
        return read_counts(sheet)
    if timed_only and stimuli_given and flags.items(o.never) + flags.items(o.no_response):
        return read_responses_from_latency(sheet)
    if o.choice is not None:
        return read_choices(sheet)
    if has_own_layout(sheet) and not stimuli_given:
        return read_own_layout(sheet)
    raise unfamiliar(sheet, path)


def groups(sheet: Sheet) -> pd.Categorical:
    """Each row's group, named for its values in the `--by` columns."""
    columns = sheet.columns(sheet.options.by) or [constant(sheet, ALL)]
    for column in columns:
        sheet.leave_out_missing(column)
        sheet.leave_out_unnamed(column, column.among([""]), f"no value in {column.name!r}")
    group, *others = (categories([column], sheet.kept)[0] for column in columns)
    for other in others:
        size = max(len(other.categories), 1)
        codes, found = pd.factorize(group.codes.astype(int) * size + other.codes)
        limits.check(int((found >= 0).sum()), limits.GROUPS, "groups")
        names = [
            f"{group.categories[i // size]} / {other.categories[i % size]}" if i >= 0 else ""
            for i in found
        ]
        group = categories([TextColumn("", names, codes)], sheet.kept)[0]
    limits.check(len(group.categories), limits.GROUPS, "groups")
    return group


def individuals(sheet: Sheet) -> pd.Categorical:
    """Who chose in each row. A row without an identity is an animal of its own."""
    if sheet.options.id is None:
        return categories([constant(sheet, "")], sheet.kept)[0]
    column = sheet.column(sheet.options.id)
    if sheet.any(nameless := column.among(ABSENT) & sheet.kept):
        sheet.notes.append(
            f"No {column.name!r} in {sheet.where(nameless)}; each counts as an animal of its own."
        )
        codes = np.where(nameless, len(column.values) + np.cumsum(nameless) - 1, column.codes)
        names = [f"(row {row})" for row in sheet.rows[nameless].tolist()]
        column = TextColumn(column.name, column.values + names, codes)
    return categories([column], sheet.kept)[0]


def tabulate(
    sheet: Sheet, who: dict[str, pd.Categorical], choices: Choices, places: Integers
) -> pd.DataFrame:
    """The tidy table of tests, each of which comes from the row at one of `places`."""
    sides = max(int((choices.offered >= 0).sum(axis=1).max()), 2)
    limits.check(sides, limits.OFFERED, "stimuli in a trial")
    spare = ((0, 0), (0, 1))  # a one-choice test has an empty second side
    offered = np.pad(packed(choices.offered, choices.offered), spare, constant_values=-1)[:, :sides]
    chosen = np.pad(packed(choices.offered, choices.chosen), spare)
    every = pd.Categorical.from_codes(offered.ravel(), choices.names).remove_unused_categories()
    letters = list(enumerate(ascii_lowercase[:sides]))
    if sheet.options.times is None:
        outcomes = {f"chose_{letter}": chosen[:, side].astype(np.int64) for side, letter in letters}
        outcomes["no_response"] = choices.no_response
    else:
        outcomes = {f"time_{letter}": chosen[:, side] for side, letter in letters}
    return pd.DataFrame(
        {name: column[places].remove_unused_categories() for name, column in who.items()}
        | {f"stimulus_{letter}": every[side::sides].copy() for side, letter in letters}
        | outcomes
        | {"row": sheet.rows[places]}
    )


def finish(
    sheet: Sheet, table: pd.DataFrame, layout: str, silent_rows: int, traits: dict[Trait, Floats]
) -> ChoiceTrials:
    """The table with its traits, and the account of it."""
    sides = len(table.filter(like="stimulus_").columns)  # a side that is always empty has gone
    traits = {Trait(trait.name, trait.columns[:sides]): values for trait, values in traits.items()}
    for trait, values in traits.items():
        for name, column in zip(trait.columns, values.T, strict=False):
            table[name] = column
    left_out = tuple(sorted(sheet.left_out, key=lambda left: left.rows[0]))
    if "no_response" in table and table["no_response"].isna().all():
        sheet.notes.append("Non-responses were not recorded, which is not to say there were none.")
    if sheet.grid.header is not None and left_out:
        sheet.notes.append("Rows are counted from 1, without the column names.")
    anonymous_counts = flags.items(sheet.options.counts) and sheet.options.id is None
    repeated = anonymous_counts and table.filter(regex="^(group|stimulus_.)$").duplicated().any()
    if repeated and not sheet.options.independent:
        names = [f"(row {row})" for row in table["row"].tolist()]
        table["individual"] = pd.Categorical.from_codes(np.arange(len(table)), names)
        sheet.notes.append(
            "Each row is taken as one animal. If every choice was a different animal's, "
            "add --independent."
        )
    used = int(sheet.kept.sum()) - silent_rows
    notes = tuple(sheet.notes)
    account = Account(sheet.source, layout, used, silent_rows, left_out, notes, table)
    return ChoiceTrials(table, account, tuple(traits))
