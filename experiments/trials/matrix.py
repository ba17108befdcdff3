"""A matrix of wins: a row and a column for each stimulus."""

from dataclasses import replace

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from experiments.trials import flags, limits
from experiments.trials.cells import Mask, TextColumn, categories, combinations, key, name_key
from experiments.trials.numbers import counts
from experiments.trials.sheet import MISSING, ZERO, Sheet
from experiments.trials.stimuli import Outcomes
from experiments.trials.summaries import TOTAL
from experiments.trials.wording import flag, listed, question


def read_matrix(sheet: Sheet) -> Outcomes:
    """The pairs that met. A test is two cells that face each other across the diagonal."""
    places, own = stimulus_columns(sheet)
    size = len(places)
    limits.check(size, limits.STIMULI, "stimuli")
    if size < 2:
        raise InputError(f"{sheet.source} is not a matrix of wins: it names under two stimuli")
    header = TextColumn(
        "the header", [sheet.header[i] for i in places], np.arange(size), sheet.cased
    )
    sheet.check_case([header], np.ones(size, dtype=bool))
    stimuli = categories([header.recoded(sheet.recode)], np.ones(size, dtype=bool))[0]
    if len(stimuli.categories) < size:
        sheet.notes.append("Choices between stimuli that now share a name are left out.")
    wins = np.column_stack([wins_in(sheet, place, own == i) for i, place in enumerate(places)])
    matrix, opposite = rows_of_stimuli(sheet, own, size)
    if rowless := header.found(np.any(opposite[sheet.kept] < 0, axis=0)):
        sheet.notes.append(f"Left out of the columns as well as the rows: {listed(rowless)}.")
    facing = np.where(opposite >= 0, wins[opposite, own[:, None]], np.nan)
    check_halves(sheet, places, np.isnan(wins) & (facing > 0))

    offered = np.broadcast_to(stimuli.codes.astype(np.int64)[own, None], wins.shape)
    met = (wins + facing > 0) & (own[:, None] < header.codes) & (offered != stimuli.codes)
    if not met.any():
        raise InputError(f"no pair of stimuli in {sheet.source} has a choice")
    row, column = np.nonzero(met)
    tests = np.column_stack([row * size + column, opposite[row, column] * size + own[row]])
    tests = tests[np.lexsort([column, own[row], matrix[row]])]
    rows_win = sheet.options.matrix == "rows-win"
    winner, loser, chosen = ("row", "column", wins) if rows_win else ("column", "row", facing)
    layout = f"a matrix of how often the {winner}'s stimulus was chosen over the {loser}'s"
    unrecorded = np.full(len(own), np.nan)
    return Outcomes(layout, list(stimuli.categories), offered, chosen, unrecorded, tests)


def rows_of_stimuli(sheet: Sheet, own: Integers, size: int) -> tuple[Integers, Integers]:
    """For each row, which of the stacked matrices it is in, and each stimulus's row there."""
    parting = sheet.columns(sheet.options.by) + sheet.columns(sheet.options.id)
    matrix = combinations(*(sheet.labels(column).codes for column in parting), sheet.kept)
    sheet.check_not_empty()
    limits.check(len(np.unique(matrix[sheet.kept])), limits.GROUPS, "matrices")
    if sheet.any(second := pd.DataFrame({"matrix": matrix, "own": own}).duplicated().to_numpy()):
        raise InputError(
            f"a stimulus has a second row in {sheet.where(second)}; "
            "if these are several matrices, name the column that parts them with --by or --id"
        )
    row_of = np.full((matrix.max() + 1, size), -1)
    row_of[matrix[sheet.kept], own[sheet.kept]] = np.flatnonzero(sheet.kept)
    return matrix, row_of[matrix]


def label_key(name: str) -> str:
    """R puts an X before a column name that starts with a digit, and leaves row names alone."""
    folded = name_key(name)
    return folded[1:] if folded[:1] == "x" and folded[1:2].isdigit() else folded


def stimulus_columns(sheet: Sheet) -> tuple[list[int], Integers]:
    """The places of the stimuli's columns, and for each row which of them is the same stimulus."""
    others = sheet.find(sheet.options.by, sheet.options.id)
    candidates = [place for place in range(len(sheet.names)) if place not in others]
    places = [place for place in candidates if sheet.header[place]]
    header = {label_key(sheet.header[place]) for place in places}
    for place in candidates[:3] + candidates[-1:]:
        labels = set(map(label_key, sheet.column_at(place).found(sheet.kept)))
        if 2 * len(labels & header) > len(labels) > 1 and len(places) - len(labels) <= 4:
            return matched(sheet, sheet.column_at(place), [i for i in places if i != place])
    places = [place for place in places if not TOTAL.fullmatch(key(sheet.header[place]))]
    if sheet.kept.sum() != len(places):
        names = listed([sheet.header[place] for place in places], 4)
        raise InputError(f"{sheet.source} is not a matrix of wins: no column lists {names}")
    sheet.notes.append("The rows have no names, and were taken in the order of the columns.")
    return places, np.cumsum(sheet.kept) - 1


def matched(sheet: Sheet, labels: TextColumn, places: list[int]) -> tuple[list[int], Integers]:
    """The columns that have a row, and each row's. Counts without their match are a question."""
    left_as_totals = set(filter(TOTAL.fullmatch, labels.keys)) - set(
        map(key, labels.found(sheet.kept))
    )
    rows = set(map(label_key, set(labels.keys) - left_as_totals))
    found = [place for place in places if label_key(sheet.header[place]) in rows]
    missing = set(map(key, flags.names(sheet.options.missing, sheet.header)))
    for column in map(sheet.column_at, sorted(set(places) - set(found))):
        excused = TOTAL.fullmatch(key(column.name)) or key(column.name) in missing
        if not excused and sheet.any(column.test(str.isdecimal)):
            leave = f"{flag('missing', column.name)} to leave the column out"
            raise question(f"column {column.name!r} has no row of its own", "such a row", leave)
        sheet.notes.append(f"Column {column.name!r} is not part of the matrix, and was not read.")
    sheet.leave_out_missing(labels)
    names = [sheet.header[place] for place in found]
    loosely = replace(labels, values=list(map(label_key, labels.values)), cased=frozenset())
    exact = labels.places_in(names)
    own = np.where(exact >= 0, exact, loosely.places_in(map(label_key, names)))
    sheet.ask(labels, own < 0, "has no column of its own", MISSING)
    return found, own


def wins_in(sheet: Sheet, place: int, diagonal: Mask) -> Floats:
    """One column of the matrix, NaN on the diagonal and wherever a count is absent."""
    column = sheet.column(sheet.names[place])
    if sheet.any(filled := diagonal & column.test(lambda k: k.isdecimal() and int(k))):
        sheet.notes.append(f"The count on the diagonal in {sheet.where(filled)} was not used.")
    absent = diagonal | column.among(sheet.missing(column))
    codes = np.where(absent, len(column.values), column.codes)
    return counts(sheet, replace(column, values=[*column.values, "<NA>"], codes=codes), True)


def check_halves(sheet: Sheet, places: list[int], halves: Mask) -> None:
    """Ask about a pair with one count only: is the other zero or unknown?"""
    for i in np.flatnonzero(halves[sheet.kept].any(axis=0)):
        column = sheet.column_at(places[i])
        rows = halves[:, i] & ~column.among(sheet.missing(column))
        sheet.ask(column, rows, "faces a count for the same pair", ZERO, MISSING)
    if sheet.any(rows := np.any(halves, axis=1)):
        sheet.notes.append(f"Pairs with a missing count in {sheet.where(rows)} are left out.")
