"""The outcome of each row of a table: a choice that it names, or a count for each stimulus."""

import re
from string import ascii_lowercase

import numpy as np

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from experiments.trials import flags, limits
from experiments.trials.cells import ABSENT, NOTHING, Mask, TextColumn, key, name_key
from experiments.trials.numbers import counts, durations, never_rows, split_unit
from experiments.trials.sheet import Sheet
from experiments.trials.stimuli import Choices, constant, read_stimuli, sides
from experiments.trials.wording import flag, listed, shown

TESTED = re.compile(r"(n|num|number|no)?(n|total|tested|trials|tests|samplesize)")
SILENT = re.compile(r"(n|num)?(no|not|non|didnot)-?(choice|cho+se|resp\w*|mat(ed|ing|e))?")


def read_choices(sheet: Sheet) -> Choices:
    """Match each row's choice to one of its stimuli, or to what a flag says that it means."""
    options, recode = sheet.options, flags.recodes(sheet.options)
    written = sheet.column(str(options.choice))
    choice = written.recoded(recode)
    meanings = meanings_of(sheet, written)
    sheet.leave_out_missing(written, digits=True)
    sheet.leave_out_missing(choice, digits=True)
    silent = written.among(meanings["no-response"]) | choice.among(meanings["no-response"])
    yes = written.among(meanings["yes"]) | choice.among(meanings["yes"])

    columns = sides(sheet)
    if not columns:
        raise no_stimuli(sheet, choice, silent)
    winners = any(side is written for side in columns)
    if winners:
        check_winners(sheet, choice, silent, len(columns))
    # A code that becomes a side or an answer, as in 1=left, must not rename a stimulus called 1.
    answers = {key(side.name) for side in columns}.union(*meanings.values())
    renames = {old: new for old, new in recode.items() if key(new) not in answers}
    names, offered = read_stimuli(sheet, columns, renames)

    picked = picks(sheet, choice, columns, names, offered, ~silent & ~yes)
    picked[yes | silent] = False
    picked[:, 0] |= yes & ~silent & (offered[:, 0] >= 0)
    if sheet.any(unexplained := ~picked.any(axis=1) & ~silent):
        there = [names[i] for i in offered[(unexplained & sheet.kept).argmax()] if i >= 0]
        raise unexplained_choice(sheet, written, unexplained, columns, there)

    weight: Floats = np.ones(len(picked))
    layout = "one row a trial" + (", winner and loser" if winners else "")
    if options.count is not None:
        weight = counts(sheet, sheet.column(options.count))
        layout = f"totals, counted in {sheet.column(options.count).name!r}"
    recorded = bool(meanings["no-response"]) and not winners
    if recorded and not sheet.any(silent):
        sheet.notes.append("No row has a --no-response value, so every animal counts as choosing.")
    no_response = np.where(recorded, np.where(silent, weight, 0), np.nan)
    return Choices(layout, names, offered, np.where(picked, weight[:, None], 0), no_response)


def read_responses_from_latency(sheet: Sheet) -> Choices:
    """One-choice tests that record only a latency: an animal with a time responded."""
    column = sheet.column(str(sheet.options.latency))
    sheet.leave_out_missing(column)
    silent = never_rows(sheet, column) | column.among(
        flags.values(sheet.options.no_response, column)
    )
    columns = sides(sheet)
    if len(columns) != 1:
        raise InputError("a latency does not say which stimulus was chosen; add --choice")
    names, offered = read_stimuli(sheet, columns, flags.recodes(sheet.options))
    if sheet.any(rows := ~silent & column.test(lambda value: not any(map(str.isdigit, value)))):
        raise InputError(no_response_or_missing(*sheet.culprit(column, rows)))
    layout = f"one row a trial, with a time in {column.name!r} for each response"
    no_response = silent.astype(float)
    return Choices(layout, names, offered, 1 - no_response[:, None], no_response)


def meanings_of(sheet: Sheet, column: TextColumn) -> dict[str, set[str]]:
    """The values that each flag claims, no two flags the same one."""
    o = sheet.options
    given = {"no-response": o.no_response, "missing": o.missing, "yes": o.yes}
    meanings = {name: flags.values(values, column) for name, values in given.items()}
    for one, other in (("no-response", "missing"), ("yes", "no-response"), ("yes", "missing")):
        if both := meanings[one] & meanings[other]:
            raise InputError(f"{shown(min(both))} is given to both --{one} and --{other}")
    return meanings


def check_winners(sheet: Sheet, winner: TextColumn, silent: Mask, number_of_sides: int) -> None:
    """A row without a winner names one stimulus at most, so it fits no pair."""
    if number_of_sides == 1:
        raise InputError(
            f"{winner.name!r} holds the choice; --stimuli needs the loser's column too"
        )
    sheet.leave_out(silent, "no response, in a row that does not name both stimuli")
    if sheet.any(rows := winner.among((ABSENT | NOTHING) - {"nc", "nr"})):
        value, place = sheet.culprit(winner, rows)
        raise InputError(f"{place} names no winner; {flag('missing', value)} leaves it out")


def picks(
    sheet: Sheet,
    choice: TextColumn,
    columns: list[TextColumn],
    names: list[str],
    offered: Integers,
    open_rows: Mask,
) -> Mask:
    """Which side each row chose: by the stimulus's name, or else by its column's name."""
    code_of = {key(name): code for code, name in enumerate(names)}
    named = np.array([code_of.get(k, -2) for k in choice.keys])[choice.codes]
    by_name: Mask = named[:, None] == offered
    if not sheet.any(open_rows & ~by_name.any(axis=1)):
        return by_name
    side_of = {name_key(column.name): side for side, column in enumerate(columns)}
    side = np.array([side_of.get(name_key(k), -1) for k in choice.keys])[choice.codes, None]
    return np.where(side >= 0, (side == np.arange(len(columns))) & (offered >= 0), by_name)


def no_response_or_missing(value: str, place: str) -> str:
    return (
        f"{place} can mean no response or missing data: add {flag('no-response', value)} "
        f"to count it as a trial without a choice, or {flag('missing', value)} to leave it out"
    )


def check_not_scores(sheet: Sheet, choice: TextColumn, rows: Mask) -> None:
    """Refuse a choice column of measurements: fractions, or more numbers than there are codes."""
    values = choice.common(rows & sheet.kept, 50)
    numbers = [key(value) for value in values if value and split_unit(value)[0] == value]
    whole = all(number.lstrip("-").isdecimal() for number in numbers)
    if 2 * len(numbers) > len(values) > (9 if whole else 2):
        raise InputError(
            f"column {choice.name!r} holds {listed(values, 3)}: if these are mean scores or "
            f"shares, the fit needs choices; if times to respond, give "
            f"{flag('latency', choice.name)} and --never VALUE in place of --choice"
        )


def no_stimuli(sheet: Sheet, choice: TextColumn, silent: Mask) -> InputError:
    check_not_scores(sheet, choice, ~silent)
    values = choice.common(sheet.kept & ~silent & ~choice.among(ABSENT | NOTHING), 3)
    names = ",".join(values) if len(values) == 2 and sheet.options.yes is None else "NAME,NAME"
    return InputError(
        f"say what was offered: {flag('offered', names)} if it was the same in every trial, "
        "or --stimuli COLUMN[,COLUMN] for the columns that name it"
    )


def unexplained_choice(
    sheet: Sheet, choice: TextColumn, rows: Mask, columns: list[TextColumn], names: list[str]
) -> InputError:
    """The question about a value that no flag explains, with each flag that would settle it."""
    check_not_scores(sheet, choice, rows)
    value, place = sheet.culprit(choice, rows)
    others = [v for v in choice.common(rows & sheet.kept, 7) if key(v) != key(value)]
    also = f" (also unexplained: {listed(others, 5)})" if others else ""
    if key(value) in ABSENT | NOTHING:
        return InputError(no_response_or_missing(value, place) + also)

    if len(columns) == 1:
        problem, as_choice = "is not explained", f"{flag('yes', value)} if it is a response"
    else:
        problem = f"is not {' or '.join(map(repr, names))}"
        # 2.50 is the stimulus 2.5 on whichever side it was, and so must not become a side.
        same = [name for name in names if same_number(name, value)]
        recodes = [flag("recode", f"{value}={new}") for new in same or [c.name for c in columns]]
        as_choice = f"{' or '.join(recodes)} if it is that choice"
    return InputError(
        f"{place} {problem}: add {as_choice}, {flag('no-response', value)} if it is a trial "
        f"without a choice, or {flag('missing', value)} to leave it out{also}"
    )


def same_number(one: str, other: str) -> bool:
    try:
        return float(one.replace(",", ".")) == float(other.replace(",", "."))
    except ValueError:
        return False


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


def read_times(sheet: Sheet) -> Choices:
    """`--times`: the columns stand for the stimuli in order, and may themselves name them."""
    columns, stimuli = sheet.columns(sheet.options.times), sides(sheet)
    if len(columns) != len(stimuli or columns) or (len(columns) == 1) != bool(sheet.options.trial):
        raise InputError("--times takes a column for each stimulus, or one column with --trial")
    namesakes = {key(column.name): column for column in columns}
    if set(namesakes) == {key(side.name) for side in stimuli}:  # names come before order
        columns = [namesakes[key(side.name)] for side in stimuli]
    stimuli = stimuli or [constant(sheet, column.name) for column in columns]
    names, offered = read_stimuli(sheet, stimuli, flags.recodes(sheet.options))
    seconds = [durations(sheet, column, offered[:, i] < 0) for i, column in enumerate(columns)]
    layout = f"times in {listed([column.name for column in columns])}"
    return Choices(layout, names, offered, np.column_stack(seconds), np.full(len(offered), np.nan))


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
