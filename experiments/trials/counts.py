"""Tables with a column of counts for each outcome, this product's own layout among them."""

import re
from string import ascii_lowercase

import numpy as np

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from experiments.trials import flags, limits
from experiments.trials.cells import ABSENT, NOTHING, TextColumn, key, name_key
from experiments.trials.numbers import counts
from experiments.trials.sheet import Sheet
from experiments.trials.stimuli import Choices, read_stimuli, sides
from experiments.trials.wording import flag, listed

TESTED = re.compile(r"(n|num|number|no)?(n|total|tested|trials|tests|samplesize)")
SILENT = re.compile(r"(n|num)?(no|not|non|didnot)-?(choice|cho+se|resp\w*|mat(ed|ing|e))?")


def has_own_layout(sheet: Sheet) -> bool:
    return bool(sheet.find("stimulus_a") and sheet.find("chose_a"))


def read_own_layout(sheet: Sheet) -> Choices:
    """stimulus_a, stimulus_b, chose_a, chose_b, no_response. Here an absent value has a meaning."""
    letters = [
        x for x in ascii_lowercase if sheet.find(f"stimulus_{x}") or sheet.find(f"chose_{x}")
    ]
    limits.check(len(letters), limits.OFFERED, "stimuli in a trial")
    recode = dict.fromkeys(ABSENT, "") | flags.recodes(sheet.options)
    names, offered = read_stimuli(sheet, [sheet.column(f"stimulus_{x}") for x in letters], recode)
    chosen = chosen_in(sheet, [sheet.column(f"chose_{x}") for x in letters], offered)
    no_response = np.full(len(chosen), np.nan)
    if sheet.find("no_response"):
        no_response = counts(sheet, sheet.column("no_response"), optional=True)
    if sheet.options.by is None and sheet.find("group"):
        sheet.notes.append("The groups are pooled; --by group keeps them apart.")
    return Choices("counts for each test", names, offered, chosen, no_response)


def read_counts(sheet: Sheet) -> Choices:
    """`--counts`: the columns stand for the stimuli in order, and may themselves name them."""
    options, stimuli = sheet.options, sides(sheet)
    silent = no_response_columns(sheet)
    apart = {column.name for column in silent + sheet.columns(options.total)}
    columns = [c for c in sheet.columns(options.counts) if c.name not in apart]
    if stimuli and len(columns) == len(stimuli) + 1 and not silent and options.total is None:
        silent = [columns.pop()]
        if TESTED.fullmatch(name_key(silent[0].name)):
            raise what_is_counted(silent[0].name)
        sheet.notes.append(
            f"Column {silent[0].name!r} was read as the number that did not respond."
        )
    if not columns or len(columns) != len(stimuli or columns):
        raise InputError(
            f"--counts needs one column for each stimulus, got {len(columns)} for {len(stimuli)}"
        )
    namesakes = {key(column.name): column for column in columns}
    if set(namesakes) == {key(side.name) for side in stimuli}:  # names come before order
        columns = [namesakes[key(side.name)] for side in stimuli]
    names, offered = read_stimuli(
        sheet, stimuli or named_by_columns(sheet, columns), flags.recodes(options)
    )
    chosen = chosen_in(sheet, columns, offered)
    no_response = non_responses(sheet, silent, np.nansum(chosen, axis=1))
    layout = f"counts in {listed([column.name for column in columns + silent])}"
    return Choices(layout, names, offered, chosen, no_response)


def chosen_in(sheet: Sheet, columns: list[TextColumn], offered: Integers) -> Floats:
    """The counts for each side. An empty side needs none."""
    return np.column_stack([counts(sheet, c, offered[:, i] < 0) for i, c in enumerate(columns)])


def named_by_columns(sheet: Sheet, columns: list[TextColumn]) -> list[TextColumn]:
    """The stimuli that the columns are named for.

    Where every row fills the same number of them, say two of nine, the others were not offered.
    """
    limits.check(len(columns), limits.STIMULI, "stimuli")
    for column in columns:
        if counts_nothing(column.name) or TESTED.fullmatch(name_key(column.name)):
            raise what_is_counted(column.name)
    recode = flags.recodes(sheet.options)
    names = [recode.get(key(column.name), column.name) for column in columns]
    absent = np.column_stack([column.among(ABSENT - set(recode)) for column in columns])
    filled = np.unique((~absent[sheet.kept]).sum(axis=1))
    if len(filled) != 1 or filled[0] < 2:
        absent[:] = False
    return [
        TextColumn("", [name, ""], absent[:, i].astype(np.int64)) for i, name in enumerate(names)
    ]


def no_response_columns(sheet: Sheet) -> list[TextColumn]:
    try:
        return sheet.columns(sheet.options.no_response)
    except InputError as error:
        raise InputError(f"with --counts, --no-response names a column: {error}") from None


def counts_nothing(name: str) -> bool:
    """Whether a column is named like one of non-responses."""
    return key(name) in ABSENT | NOTHING or bool(SILENT.fullmatch(name_key(name)))


def what_is_counted(name: str) -> InputError:
    return InputError(
        f"say what column {name!r} counts: {flag('no-response', name)} for those that did not "
        f"respond, {flag('total', name)} for the number tested, or --offered with a name for each "
        "column if it is a stimulus"
    )


def non_responses(sheet: Sheet, silent: list[TextColumn], chosen: Floats) -> Floats:
    """Those who chose nothing: counted in columns of their own, or the rest of a total."""
    if sheet.options.total is not None:
        total = sheet.column(sheet.options.total)
        rest = counts(sheet, total, optional=True) - chosen
        if sheet.any(rest < 0):
            raise InputError(f"{sheet.culprit(total, rest < 0)[1]} is less than the choices made")
        return rest
    if not silent:
        return np.full_like(chosen, np.nan)
    return np.asarray(np.sum([counts(sheet, column) for column in silent], axis=0))
