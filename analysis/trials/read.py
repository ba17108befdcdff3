"""From a file or a data frame to a tidy table of trials."""

import numpy as np
import pandas as pd

from abm.engine.errors import InputError
from analysis.trials import flags, limits
from analysis.trials.advice import check_not_means, unfamiliar
from analysis.trials.cells import ABSENT, Column, categories
from analysis.trials.choices import read_choices, read_responses_from_latency
from analysis.trials.counts import has_own_layout, read_counts, read_own_layout
from analysis.trials.files import Source, open_sheet
from analysis.trials.latency import latencies
from analysis.trials.matrix import read_matrix
from analysis.trials.numbers import measurements
from analysis.trials.options import ReadOptions
from analysis.trials.pairing import pair_rows, trial_numbers
from analysis.trials.sheet import Sheet
from analysis.trials.sifting import sift
from analysis.trials.stimuli import Choices, constant
from analysis.trials.tallies import tally
from analysis.trials.trials import ALL, Account, Trait, Trials

NAMES = ("group", "individual", "stimulus_a", "stimulus_b")
RESERVED = (*NAMES, "chose_a", "chose_b", "no_response", "latency", "row", "repeat")


def read_trials(source: Source, options: ReadOptions | None = None) -> Trials:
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


def from_matrix(sheet: Sheet) -> Trials:
    table = read_matrix(sheet, groups(sheet), individuals(sheet))
    winner, loser = ("row", "column") if sheet.options.matrix == "rows-win" else ("column", "row")
    layout = f"a matrix of how often the {winner}'s stimulus was chosen over the {loser}'s"
    return finish(sheet, table, layout, 0, [])


def from_rows(sheet: Sheet, path: str | None) -> Trials:
    options = sheet.options
    trial = trial_numbers(sheet) if options.trial else None
    group = groups(sheet)
    traits, measured = read_traits(sheet)
    choices = read_layout(sheet, path)
    table = pd.DataFrame(
        {"group": group, "individual": individuals(sheet)} | one_choice_first(sheet, choices)
    )
    responded = (table["chose_a"] + table["chose_b"] > 0).to_numpy()
    if options.latency is not None:
        table["latency"] = latencies(sheet, sheet.column(options.latency), responded)
    table["row"] = sheet.rows
    for name, values in measured.items():
        table[name] = values
    for trait in traits:
        if trait.of_b:
            lone = choices.a.codes < 0
            table.loc[lone, trait.of_a] = table.loc[lone, trait.of_b]
        absent = table[trait.of_a].isna()
        if trait.of_b:
            absent |= table[trait.of_b].isna() & table["stimulus_b"].notna()
        sheet.leave_out(absent.to_numpy(), f"no value for the trait {trait.name!r}")

    layout = choices.layout
    if trial is not None:
        table, traits = pair_rows(sheet, table, trial, traits)
        layout = "one row for each stimulus of a trial"
    chosen = (table["chose_a"] + table["chose_b"]).to_numpy()
    sheet.leave_out(chosen + table["no_response"].fillna(0).to_numpy() == 0, "a count of zero")
    sheet.leave_out(
        (table["stimulus_b"].isna() & table["no_response"].isna()).to_numpy(),
        "a one-choice test says nothing without its non-responses (--no-response or --total)",
    )
    wanted = sheet.kept & ~table.pop("repeat").to_numpy() if trial is not None else sheet.kept
    silent = int((sheet.kept & (chosen == 0)).sum())
    return finish(sheet, table[wanted], layout, silent, traits)


def read_layout(sheet: Sheet, path: str | None) -> Choices:
    o = sheet.options
    if o.choice is not None:
        return read_choices(sheet)
    if o.counts:
        return read_counts(sheet)
    if (o.stimuli or o.offered) and o.latency and flags.items(o.never) + flags.items(o.no_response):
        return read_responses_from_latency(sheet)
    if has_own_layout(sheet) and not (o.stimuli or o.offered):
        return read_own_layout(sheet)
    raise unfamiliar(sheet, path)


def one_choice_first(sheet: Sheet, choices: Choices) -> dict[str, object]:
    """The stimuli and their counts, with the lone stimulus of a one-choice test always as `a`."""
    a, b = choices.a.codes, choices.b.codes
    chose_a, chose_b = np.nan_to_num(choices.chose_a), np.nan_to_num(choices.chose_b)
    if sheet.any(nameless := ((a < 0) & (chose_a > 0)) | ((b < 0) & (chose_b > 0))):
        raise InputError(f"a stimulus without a name is chosen in {sheet.where(nameless)}; name it")
    swap = a < 0
    return {
        "stimulus_a": pd.Categorical.from_codes(np.where(swap, b, a), dtype=choices.a.dtype),
        "stimulus_b": pd.Categorical.from_codes(np.where(swap, a, b), dtype=choices.a.dtype),
        "chose_a": np.where(swap, chose_b, chose_a),
        "chose_b": np.where(swap, chose_a, chose_b),
        "no_response": choices.no_response,
    }


def groups(sheet: Sheet) -> pd.Categorical:
    """Each row's group, named for its values in the `--by` columns."""
    columns = sheet.columns(sheet.options.by) or [constant(sheet, ALL)]
    for column in columns:
        sheet.leave_out_missing(column)
        sheet.leave_out(column.among([""]), f"no value in {column.name!r}")
    group, *others = (categories([column], sheet.kept)[0] for column in columns)
    for other in others:
        size = max(len(other.categories), 1)
        codes, found = pd.factorize(group.codes.astype(int) * size + other.codes)
        limits.check(int((found >= 0).sum()), limits.GROUPS, "groups")
        names = [
            f"{group.categories[i // size]} / {other.categories[i % size]}" if i >= 0 else ""
            for i in found
        ]
        group = categories([Column("", names, codes)], sheet.kept)[0]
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
        column = Column(column.name, column.values + names, codes)
    return categories([column], sheet.kept)[0]


def read_traits(sheet: Sheet) -> tuple[list[Trait], dict[str, object]]:
    """The traits, and the numbers in each of their columns."""
    traits, measured = [], dict[str, object]()
    for name in flags.names(sheet.options.traits, sheet.names):
        parts = [name] if sheet.find(name) else name.split(":", 1)
        columns = [sheet.column(part) for part in parts]
        labels = [f"{c.name} (trait)" if c.name in RESERVED else c.name for c in columns]
        for label, column in zip(labels, columns, strict=True):
            if label in measured:
                raise InputError(f"--traits names column {column.name!r} twice")
            measured[label] = measurements(sheet, column)
        traits.append(Trait(":".join(column.name for column in columns), *labels))
    return traits, measured


def finish(
    sheet: Sheet, table: pd.DataFrame, layout: str, silent: int, traits: list[Trait]
) -> Trials:
    """The table in its final types, with the account of it."""
    left_out = tuple(sorted(sheet.left_out, key=lambda left: left.rows[0]))
    if table.empty:
        reasons = "; ".join(map(str, left_out))
        raise InputError(f"no trial is left in {sheet.source} ({reasons or 'no pair met'})")
    table = table.astype({"chose_a": "int64", "chose_b": "int64"}).reset_index(drop=True)
    for columns in (["group"], ["individual"], ["stimulus_a", "stimulus_b"]):
        names = table[columns[0]].cat.categories
        codes = table[columns].apply(lambda column: column.cat.codes).to_numpy().ravel()
        used = np.bincount(codes.astype(int) + 1, minlength=len(names) + 1)[1:] > 0
        for column in columns if not used.all() else ():
            table[column] = table[column].cat.set_categories(names[used])
    if table["no_response"].isna().all():
        sheet.notes.append("Non-responses were not recorded, which is not to say there were none.")
    if sheet.grid.header is not None and left_out:
        sheet.notes.append("Rows are counted from 1, without the column names.")
    used_rows = int(sheet.kept.sum()) - silent
    notes = tuple(sheet.notes)
    account = Account(sheet.source, layout, used_rows, silent, left_out, tally(table), notes)
    return Trials(table, account, tuple(traits))
