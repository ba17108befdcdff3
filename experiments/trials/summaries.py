"""Totals, statistics, notes and units among the rows of a table.

Its looks only make a row a suspect. It is left out if it cannot be a trial under the user's flags,
or if it holds the sums or means that its label promises. Any other suspect is a question.
"""

import re

import numpy as np
import pandas as pd

from experiments.trials import flags
from experiments.trials.cells import ABSENT, DIGITS, LACKING, NOTHING, Mask, TextColumn, key
from experiments.trials.sheet import Sheet
from experiments.trials.wording import spans

TOTAL = re.compile(r"((grand|sub)-?|\S+ (?=total|sum))?(totals?|totale|sum|summe|suma|gesamt):?")
MEAN = re.compile(r"(grand |overall )?(totals?|sum|mean|average|avg|median)([ :=(].*)?")
STATISTIC = re.compile(
    r"(s\.?[de]|sem|st\.? ?dev|std|ave|variance|n|count|min|max|percent(age)?|proportion|%)"
    r"([ :=(].*)?"
)
UNIT = re.compile(r"[(\[].*[)\]]|[^\W\d]{1,8}|[%°#-].?|\w+/\w+")
NUMBER = re.compile(r"[-+]?[.,]?\d")
COUNT = re.compile(r"\d+([ ,.']\d{3})*")
FOOT_ROWS = 30

Filled = list[tuple[int, str]]
"""The cells of a row that are not empty: the place and the key of each."""


def leave_out_summaries(sheet: Sheet, keep: Mask) -> Mask:
    """Leave out the rows that are surely no trials, and return those that are in doubt."""
    amounts = amount_columns(sheet)
    possible, certain = could_be_trials(sheet, amounts)
    unsettled = sheet.kept & ~keep
    last = last_rows(sheet)
    totals, means, statistics = labelled(sheet, last, certain, counted=bool(amounts)) & unsettled
    notes = sheet.numbered([sheet.rows[i] for i in last if is_note(sheet, last[i])]) & unsettled
    looks = totals | ((means | statistics | notes) & ~certain) | ~sheet.kept
    foot = np.logical_and.accumulate(looks[::-1])[::-1]
    units = first_row_of_units(sheet) & unsettled & ~certain
    suspects = totals | units | (foot & sheet.kept)

    sure = suspects & ~possible & (totals | means | notes | units)
    if amounts:
        numbers = pd.DataFrame({i: as_numbers(column) for i, column in enumerate(amounts)})
        trials = sheet.kept & ~suspects
        sure |= as_labelled(numbers, trials, totals, means & foot)
        if not sheet.options.matrix:
            suspects |= (sum_of_the_rest(numbers, trials) | unnumbered(sheet, amounts)) & unsettled
    sure |= (means | statistics) & np.logical_or.accumulate(sure & foot & ~notes)  # SD under Mean

    for rows, reason in ((units, "units under the column names"), (~units, "a summary or a note")):
        which = ",".join(spans(sheet.rows[sure & rows], 20))
        ways = f"to leave it out yourself: --skip-rows {which}; to count it: --keep-rows {which}"
        sheet.leave_out(sure & rows, f"{reason}, never counted ({ways})")
    return np.asarray(suspects & ~sure)


def last_rows(sheet: Sheet) -> dict[int, Filled]:
    places = np.flatnonzero(sheet.kept)[1:][-FOOT_ROWS:]
    rows = zip(places.tolist(), sheet.rows_at(places), strict=True)
    return {row: [(i, key(cell)) for i, cell in enumerate(cells) if cell] for row, cells in rows}


def amount_columns(sheet: Sheet) -> list[TextColumn]:
    """The columns of counts or times, in which a total would pass for a trial."""
    o = sheet.options
    places = sheet.find(o.counts, o.times, o.count, o.total, o.no_response if o.counts else None)
    if not (places or o.choice or o.latency):
        places = list(range(len(sheet.names))) if o.matrix else sheet.find(flags.OWN_LAYOUT[2:])
    return list(map(sheet.column_at, places))


def could_be_trials(sheet: Sheet, amounts: list[TextColumn]) -> tuple[Mask, Mask]:
    """The rows with an outcome that the flags explain, and those that name it in a word."""
    o = sheet.options
    possible, certain = np.ones_like(sheet.kept), np.zeros_like(sheet.kept)
    stimuli = list(map(sheet.column_at, sheet.find(o.stimuli or flags.OWN_LAYOUT[:2])))
    named = [~side.among(ABSENT) for side in stimuli]
    if named:
        possible = np.any(named, axis=0)
    if amounts:
        filled = np.array([c.test(NUMBER.match if o.times else COUNT.fullmatch) for c in amounts])
        complete = (filled | [column.among(ABSENT) for column in amounts]).all(axis=0)
        possible &= filled.any(axis=0) & (complete | bool(o.matrix))
    for choice in map(sheet.column_at, sheet.find(o.choice or (not amounts and o.latency) or None)):
        words = [*flags.offered(o), *sheet.recode, *NOTHING, *(side.name for side in stimuli)]
        words += [value for side in stimuli if side is not choice for value in side.values if value]
        known = choice.among(
            words + flags.values(o.yes, choice) + flags.values(o.no_response, choice)
        )
        if choice in stimuli:  # any winner and loser make a trial
            known = np.all(named, axis=0)
        possible &= known | (choice.test(NUMBER.match) & (o.choice in (None, o.latency)))
        wordless = choice.test(lambda k: k in ABSENT or NUMBER.match(k) or MEAN.fullmatch(k))
        certain = known & ~wordless & (not amounts)
    return possible, certain


def labelled(sheet: Sheet, last: dict[int, Filled], certain: Mask, counted: bool) -> Mask:
    """The rows that are called totals, and the `last` ones that are called means or statistics."""
    o = sheet.options
    stimuli = sheet.find(o.stimuli or flags.OWN_LAYOUT[:2])
    places = {0, *stimuli, *sheet.find(o.choice, o.by, o.id)}
    found = np.zeros((3, len(certain)), dtype=bool)
    for column in map(sheet.column_at, places.union(range(len(sheet.names))[: 6 * counted])):
        if re.search(
            "total|sum|gesamt", " ".join(column.values).lower()
        ):  # spares long lists of IDs
            rows = column.test(lambda word: TOTAL.fullmatch(word.lower()))
            treatments = column.found(certain) if (rows & certain).sum() > 1 else []
            found[0] |= rows & ~column.among([*sheet.recode, *flags.offered(o), *treatments])
    for row, filled in last.items():
        for place, word in filled:
            first = place == filled[0][0]
            mean = MEAN.fullmatch(word) and (first or " " not in word)
            statistic = first and STATISTIC.fullmatch(word) and [place] != sheet.find(o.choice)
            kin = map(sheet.column_at, {place, *stimuli} if place in stimuli else {place})
            if (mean or statistic) and sum(column.among([word]).sum() for column in kin) == 1:
                found[1 if mean else 2, row] = True
    return found


def is_note(sheet: Sheet, filled: Filled) -> bool:
    """Whether a row is a comment or a lone phrase, and not just `Female 12` with nothing after."""
    place, text = filled[0] if filled else (0, "")
    phrase = len(filled) == 1 < len(sheet.names) and (" " in text or text.endswith(":"))
    if text in LACKING or not (phrase or text.startswith(("#", "```"))):
        return False
    start = text[: 1 if text.startswith("#") else 3]
    trials = sheet.column_at(place).found(sheet.kept & (sheet.rows <= np.median(sheet.rows)))
    return not any(key(value).startswith(start) for value in trials)


def first_row_of_units(sheet: Sheet) -> Mask:
    """The first row, if it has units where the rows below have numbers, and nothing else."""

    def is_unit(cell: str, *below: str) -> bool:
        present = [other for other in below if key(other) not in ABSENT]
        marked = cell[0] in "([" or cell == "-" or (present and all(map(NUMBER.match, present)))
        return bool(marked and UNIT.fullmatch(cell) and cell not in below)

    places = np.flatnonzero(sheet.kept)[:20]
    filled = [cells for cells in zip(*sheet.rows_at(places), strict=True) if cells[0]]
    named = any(cells[0] == "-" or key(cells[0]) not in ABSENT for cells in filled)
    framed = len(places) > 2 and len(sheet.names) > 1 and sheet.grid.header is None
    units = framed and named and all(is_unit(*cells) for cells in filled)
    return sheet.numbered([sheet.rows[places[0]]] if units else None)


def as_numbers(column: TextColumn) -> np.ndarray:
    digits = [re.sub(r"[ ,'](?=\d{3}$)", "", value).replace(",", ".") for value in column.values]
    return np.asarray(pd.to_numeric(digits, errors="coerce")[column.codes])


def as_labelled(numbers: pd.DataFrame, trials: Mask, totals: Mask, means: Mask) -> Mask:
    """The rows that hold the sums or the means that their labels promise."""
    true = np.zeros_like(totals)
    if (rows := totals | means).any():
        data, stated = numbers.where(pd.Series(trials), axis=0), numbers[rows]
        subtotals = data.groupby(np.cumsum(totals) - totals).transform("sum")[rows]
        for summary in (subtotals, data.sum(), data.mean(), data.median()):
            near = (stated - summary).abs() <= 0.5
            true[rows] |= (near | stated.isna()).all(axis=1) & near.any(axis=1)
    # A treatment called "total" may repeat the counts above it by chance, but not every time.
    return true if true[totals].all() else true & ~totals


def sum_of_the_rest(numbers: pd.DataFrame, trials: Mask) -> Mask:
    """A first or last row that adds up the others, in numbers that seldom do so by chance."""
    rows, found = numbers[trials].fillna(0).to_numpy(float), np.zeros_like(trials)
    for end in (0, -1) if len(rows) > 2 else ():
        large = rows[end].sum() >= 10 and np.count_nonzero(rows[end]) > 1
        found[np.flatnonzero(trials)[end]] = large and np.allclose(rows.sum(axis=0), 2 * rows[end])
    return found


def unnumbered(sheet: Sheet, amounts: list[TextColumn]) -> Mask:
    """The rows with a word among labels such as F1 and F2, or with no label under the last one."""
    o = sheet.options
    names = sheet.find(o.stimuli or flags.OWN_LAYOUT[:2], o.by, o.choice, o.latency)
    for place in sheet.find(o.id) or sorted(set(range(len(sheet.names))[:2]) - set(names)):
        labels = sheet.column_at(place)
        numbered = ~labels.test(DIGITS.isdisjoint) & sheet.kept
        distinct = numbered.sum() if o.id else len(pd.unique(labels.codes[numbered]))
        if labels not in amounts and 2 * distinct > sheet.kept.sum():
            if not sheet.any(~numbered):
                break
            others = sheet.rows < sheet.rows[numbered][-1]
            foot = labels.among([""]) & ~others & (not sheet.any(labels.among([""]) & others))
            return np.asarray(foot | ~(numbered | labels.among([*LACKING, *sheet.recode])))
    return np.zeros_like(sheet.kept)
