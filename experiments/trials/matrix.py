"""A matrix of wins: a row and a column for each stimulus."""

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.formatting import counted
from experiments.trials import flags, limits
from experiments.trials.cells import Mask, TextColumn, categories, key, name_key
from experiments.trials.numbers import counts
from experiments.trials.sheet import Sheet
from experiments.trials.sifting import TOTAL
from experiments.trials.stimuli import Choices
from experiments.trials.wording import flag, listed


def stimulus_columns(sheet: Sheet) -> tuple[int | None, list[int]]:
    """The place of the column that names the rows, if one does, and those of the stimuli."""
    others = [c.name for c in sheet.columns(sheet.options.by) + sheet.columns(sheet.options.id)]
    places = [i for i, name in enumerate(sheet.names) if name not in others]
    named = [i for i in places if sheet.header[i] and not TOTAL.fullmatch(key(sheet.header[i]))]
    header = {label_key(sheet.header[i]) for i in named}
    for place in places[:3] + places[-1:]:
        labels = {label_key(value) for value in sheet.column_at(place).common(sheet.kept, 2000)}
        if 2 * len(labels & header) > len(labels) > 1 and len(named) - len(labels) <= 3:
            return place, [i for i in named if i != place]
    return None, named


def label_key(name: str) -> str:
    """R puts an X before a column name that starts with a digit, and leaves row names alone."""
    folded = name_key(name)
    return folded[1:] if folded[:1] == "x" and folded[1:2].isdigit() else folded


def read_matrix(
    sheet: Sheet, groups: pd.Categorical, individuals: pd.Categorical
) -> tuple[Choices, Integers]:
    """The pairs that met, and the place of a row for each. Matrices may be stacked."""
    label_place, places = stimulus_columns(sheet)
    limits.check(len(places), limits.STIMULI, "stimuli")
    if label_place is not None:
        places = with_rows(sheet, sheet.column_at(label_place), places)
    names = [sheet.header[place] for place in places]
    own = own_columns(sheet, label_place, names)
    if len(names) < 2:
        raise InputError(f"{sheet.source} is not a matrix of wins: it names under two stimuli")
    blocks = pd.factorize(groups.codes.astype(int) * (len(own) + 1) + individuals.codes)[0]
    limits.check(len(pd.unique(blocks[sheet.kept])), limits.GROUPS, "matrices")
    repeated = pd.Series(np.where(sheet.kept, blocks * len(names) + own, -1)).duplicated()
    if sheet.any(repeated.to_numpy()):
        raise InputError(
            f"a stimulus has a second row in {sheet.where(repeated.to_numpy())}; "
            "if these are several matrices, name the column that parts them with --by or --id"
        )
    wins = np.column_stack([wins_in(sheet, place, own == i) for i, place in enumerate(places)])

    sheet.check_not_empty()

    recode = flags.recodes(sheet.options)
    written = TextColumn("", names, np.arange(len(names)))
    stimuli = categories([written.recoded(recode)], np.ones(len(names), dtype=bool))[0]
    if len(stimuli.categories) < len(names):
        sheet.notes.append("Choices between stimuli that now share a name are left out.")
    pairs, chosen, source = [], [], []
    for block in pd.unique(blocks[sheet.kept]):
        rows = np.flatnonzero(sheet.kept & (blocks == block))
        row_of = np.full(len(names), -1)
        row_of[own[rows]] = rows
        square = np.where(row_of[:, None] >= 0, wins[row_of], np.nan)
        i, j = pairs_that_met(sheet, square, names, row_of)
        different = stimuli.codes[i] != stimuli.codes[j]
        i, j = i[different], j[different]
        square = square if sheet.options.matrix == "rows-win" else square.T
        pairs.append(stimuli.codes[np.column_stack([i, j])])
        chosen.append(np.column_stack([square[i, j], square[j, i]]))
        source.append(row_of[i])
    winner, loser = ("row", "column") if sheet.options.matrix == "rows-win" else ("column", "row")
    layout = f"a matrix of how often the {winner}'s stimulus was chosen over the {loser}'s"
    offered = np.concatenate(pairs).astype(np.int64)
    unrecorded = np.full(len(offered), np.nan)
    choices = Choices(layout, list(stimuli.categories), offered, np.concatenate(chosen), unrecorded)
    return choices, np.concatenate(source)


def with_rows(sheet: Sheet, labels: TextColumn, places: list[int]) -> list[int]:
    """The columns that have a row. One of counts without a row is a question; remarks are not."""
    rows = {label_key(label) for label in labels.values}
    missing = {key(name) for name in flags.names(sheet.options.missing, sheet.header)}
    for place in places:
        name = sheet.header[place]
        if label_key(name) in rows:
            continue
        if key(name) not in missing and sheet.any(sheet.column_at(place).test(str.isdecimal)):
            raise InputError(
                f"column {name!r} has no row of its own: add one, with zeros where it has no "
                f"counts, or {flag('missing', name)} to leave the column out"
            )
        sheet.notes.append(f"Column {name!r} is not part of the matrix, and was not read.")
    return [place for place in places if label_key(sheet.header[place]) in rows]


def own_columns(sheet: Sheet, label_place: int | None, names: list[str]) -> Integers:
    """For each row, which of the columns is the same stimulus."""
    if label_place is None:
        if sheet.kept.sum() != len(names):
            raise InputError(
                f"{sheet.source} is not a matrix of wins: no column repeats the names "
                f"{listed(names, 4)} down the rows; if each row holds the counts of one pair, "
                f"use {flag('counts', ','.join(names))}"
            )
        sheet.notes.append("The rows have no names, and were taken in the order of the columns.")
        return np.cumsum(sheet.kept) - 1
    labels = sheet.column_at(label_place)
    sheet.leave_out_missing(labels)
    exact = {key(name): i for i, name in enumerate(names)}
    loose = {label_key(name): i for i, name in enumerate(names)}
    own = np.array([exact.get(k, loose.get(label_key(k), -1)) for k in labels.keys])[labels.codes]
    if sheet.any(own < 0):
        value, place = sheet.culprit(labels, own < 0)
        raise InputError(
            f"{place} has no column of its own: add one, with zeros where it has no counts, "
            f"or {flag('missing', value)} to leave the row out"
        )
    return np.asarray(own)


def wins_in(sheet: Sheet, place: int, diagonal: Mask) -> Floats:
    """One column of the matrix, NaN on the diagonal and wherever a count is absent."""
    column = sheet.column_at(place)
    if sheet.any(filled := diagonal & column.test(lambda k: k.isdecimal() and int(k))):
        sheet.notes.append(f"The count on the diagonal in {sheet.where(filled)} was not used.")
    missing = flags.values(sheet.options.missing, column) - set("0123456789")
    codes = np.where(diagonal | column.among(missing), len(column.values), column.codes)
    return counts(sheet, TextColumn(column.name, [*column.values, "<NA>"], codes), optional=True)


def pairs_that_met(
    sheet: Sheet, square: Floats, names: list[str], row_of: Integers
) -> tuple[Integers, Integers]:
    """The pairs with both counts. One count alone is a question: is the other zero or unknown?"""
    if without_row := [name for name, row in zip(names, row_of, strict=True) if row < 0]:
        sheet.notes.append(f"Left out of the columns as well as the rows: {listed(without_row)}.")
    halves = np.isnan(square) & (square.T > 0) & (row_of >= 0)[:, None]
    for j in np.flatnonzero(halves.any(axis=0)):
        column = sheet.column(names[j])
        rows = np.isin(np.arange(len(sheet.rows)), row_of[halves[:, j]])
        if sheet.any(rows := rows & ~column.among(flags.values(sheet.options.missing, column))):
            value, place = sheet.culprit(column, rows)
            raise InputError(
                f"{place} faces a count for the same pair: add {flag('recode', value + '=0')} "
                f"if it means zero, or {flag('missing', value)} to leave the pair out"
            )
    if halves.any():
        pairs = [f"{names[i]} vs {names[j]}" for i, j in np.argwhere(halves)[:9]]
        number = counted(int(halves.sum()), "pair")
        sheet.notes.append(f"Left out for a missing count, {number}: {listed(pairs)}.")
    first, second = np.nonzero(np.triu(square + square.T > 0, k=1))
    return first, second
