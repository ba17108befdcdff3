"""The outcome of each row of a table: a choice that it names, or an amount for each stimulus."""

import re
from collections.abc import Callable
from dataclasses import replace
from string import ascii_lowercase

import numpy as np

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from experiments.trials import flags, limits
from experiments.trials.cells import ABSENT, NOTHING, Mask, TextColumn, key, name_key
from experiments.trials.listing import listing
from experiments.trials.matrix import read_matrix
from experiments.trials.numbers import counts, durations, seconds_or_never
from experiments.trials.sheet import AS_WRITTEN, MISSING, NO_RESPONSE, Sheet
from experiments.trials.stimuli import Outcomes, read_stimuli, sides
from experiments.trials.wording import flag, listed, question, shown

Reader = Callable[[Sheet, TextColumn, Mask], Floats]

TESTED = re.compile(r"(n|num|number|no)?(n|total|tested|trials|tests|samplesize)")
SILENT = re.compile(r"(n|num)?(no|not|non|didnot)-?(choice|cho+se|resp\w*|mat(ed|ing|e))?|n[cr]")


def layout_of(sheet: Sheet) -> Callable[[Sheet], Outcomes]:
    """The function that reads the layout which the flags describe."""
    o = sheet.options
    stimuli_given = flags.items(o.stimuli) + flags.items(o.offered)
    timed_only = o.latency is not None and o.choice in (None, o.latency) and not flags.items(o.yes)
    if o.matrix:
        return read_matrix
    if o.times is not None:
        return read_times
    if flags.items(o.counts):
        return read_counts
    if timed_only and stimuli_given and flags.items(o.never) + flags.items(o.no_response):
        return read_responses_from_latency
    if o.choice is not None:
        return read_choices
    if sheet.find("stimulus_a") and sheet.find("chose_a") and not stimuli_given:
        return read_own_layout
    raise listing(sheet)


def read_choices(sheet: Sheet) -> Outcomes:
    """Match each row's choice to one of its stimuli, or to what a flag says that it means."""
    options, columns = sheet.options, sides(sheet)
    written = sheet.column(str(options.choice))
    choice = written.recoded(sheet.recode)
    meanings = meanings_of(sheet, written)
    sheet.leave_out_missing(written, digits=True)
    sheet.leave_out_missing(choice, digits=True)
    said = {name: written.among(values) | choice.among(values) for name, values in meanings.items()}
    silent, yes = said["no-response"], said["yes"]
    if not columns:
        raise InputError(
            f"{choice.name!r} has {listed(choice.found(sheet.kept), 5)}; say what was offered, by "
            "--stimuli COLUMN[,COLUMN], or by --offered NAME,NAME if it was the same in every trial"
        )
    if winners := written in columns:
        if len(columns) == 1:
            raise InputError(f"--stimuli needs the loser's column as well as {choice.name!r}")
        sheet.leave_out(silent, "no response, in a row that does not name both stimuli")
        nobody = sheet.lacking(choice, ABSENT | NOTHING)
        sheet.ask(choice, nobody, "names no winner", AS_WRITTEN, MISSING)
    # A code that becomes a side or an answer, as in 1=left, must not rename a stimulus called 1.
    answers = {key(title(side)) for side in columns}.union(*meanings.values())
    renames = {old: new for old, new in sheet.recode.items() if written.key(new) not in answers}
    names, offered = read_stimuli(sheet, columns, renames)

    by_name = (choice.places_in(names)[:, None] == offered) & (offered >= 0)
    picked = picks(sheet, choice, columns, by_name, ~silent & ~yes)
    picked[yes | silent] = False
    picked[:, 0] |= yes & ~silent
    picked &= offered >= 0
    if sheet.any(unexplained := ~picked.any(axis=1) & ~silent):
        there = [names[i] for i in offered[(unexplained & sheet.kept).argmax()] if i >= 0]
        ask_about_choice(sheet, written, unexplained & sheet.kept, columns, there)

    weight: Floats = np.ones(len(picked))
    layout = "one row a trial" + ", winner and loser" * winners
    if options.count is not None:
        weight = counts(sheet, sheet.column(options.count))
        layout = f"totals, counted in {sheet.column(options.count).name!r}"
    recorded = bool(meanings["no-response"]) and not winners
    if recorded and not sheet.any(silent):
        sheet.notes.append("No row has a --no-response value, so every animal counts as choosing.")
    no_response = np.where(recorded, np.where(silent, weight, 0), np.nan)
    return Outcomes(layout, names, offered, np.where(picked, weight[:, None], 0), no_response)


def meanings_of(sheet: Sheet, column: TextColumn) -> dict[str, set[str]]:
    """The values that each flag claims, no two flags the same one."""
    o = sheet.options
    given = {"no-response": o.no_response, "missing": o.missing, "yes": o.yes}
    meanings = {name: set(map(column.key, flags.values(v, column))) for name, v in given.items()}
    for one, other in (("no-response", "missing"), ("yes", "no-response"), ("yes", "missing")):
        if both := meanings[one] & meanings[other]:
            raise InputError(f"{shown(min(both))} is given to both --{one} and --{other}")
    return meanings


def title(side: TextColumn) -> str:
    """The name of a column of `--stimuli`, or of a stimulus of `--offered`."""
    return side.name or side.values[0]


def picks(
    sheet: Sheet, choice: TextColumn, columns: list[TextColumn], by_name: Mask, open_rows: Mask
) -> Mask:
    """Which side each row chose: by the stimulus's name, or else by its column's name."""
    side_of = {name_key(title(c)): i for i, c in enumerate(columns) if c.name or not sheet.cased}
    side = np.array([side_of.get(name_key(k), -1) for k in choice.keys])[choice.codes, None]
    by_side = np.where(side >= 0, side == np.arange(len(columns)), by_name)
    if sheet.any(open_rows & ~by_name.any(axis=1)):
        return by_side
    differing = open_rows & (by_side & ~by_name).any(axis=1) & ~choice.among(sheet.as_written)
    problem = "names both a stimulus and a column; rename the stimuli if it is the column, or else"
    sheet.ask(choice, differing, problem, AS_WRITTEN)
    return by_name


def ask_about_choice(
    sheet: Sheet, choice: TextColumn, rows: Mask, columns: list[TextColumn], names: list[str]
) -> None:
    """Stop at a value that no flag explains, with each flag that would settle it."""
    value, *others = choice.found(rows)
    if key(value) in ABSENT | NOTHING:
        problem, answers = "can mean no response or missing data", []
    elif len(columns) == 1:
        problem, answers = "is not explained", [("yes", "{}", "if it is a response")]
    else:
        # 2.50 is the stimulus 2.5 on whichever side it was, and so must not become a side.
        same = [name for name in names if key(name).strip("0.") == key(value).strip("0.")]
        targets = same or list(map(title, columns))
        problem = f"is not {' or '.join(map(repr, names))}"
        answers = [("recode", f"{{}}={target}", "if it is that choice") for target in targets]
    problem += f" (also unexplained: {listed(others, 5)})" if others else ""
    if len(others) > 1 and re.search(r"\d[.,:]\d", " ".join(others)):
        problem += "; the fit takes no mean scores or shares, and times need --times or --latency"
    sheet.ask(choice, rows, problem, *answers, NO_RESPONSE, MISSING)


def read_responses_from_latency(sheet: Sheet) -> Outcomes:
    """One-choice tests that record only a latency: an animal with a time responded."""
    column = sheet.column(str(sheet.options.latency))
    sheet.leave_out_missing(column)
    seconds, silent = seconds_or_never(sheet, column)
    silent |= column.among(flags.values(sheet.options.no_response, column))
    if len(columns := sides(sheet)) != 1:
        raise InputError("a latency does not say which stimulus was chosen; add --choice")
    names, offered = read_stimuli(sheet, columns, sheet.recode)
    sheet.ask(column, ~silent & np.isnan(seconds), "is not a time", NO_RESPONSE, MISSING)
    layout = f"one row a trial, with a time in {column.name!r} for each response"
    return Outcomes(layout, names, offered, (~silent[:, None]).astype(float), silent.astype(float))


def read_own_layout(sheet: Sheet) -> Outcomes:
    """stimulus_a, stimulus_b, chose_a, chose_b, no_response. Here an absent value has a meaning."""
    letters = [x for x in ascii_lowercase if sheet.find(f"stimulus_{x}", f"chose_{x}")]
    limits.check(len(letters), limits.OFFERED, "stimuli in a trial")
    stimuli = [sheet.column(f"stimulus_{x}") for x in letters]
    names, offered = read_stimuli(sheet, stimuli, dict.fromkeys(ABSENT, "") | sheet.recode)
    chosen = amounts_in(sheet, [sheet.column(f"chose_{x}") for x in letters], offered, counts)
    no_response = np.full(len(chosen), np.nan)
    if sheet.find("no_response"):
        no_response = counts(sheet, sheet.column("no_response"), optional=True)
    if sheet.options.by is None and sheet.find("group"):
        sheet.notes.append("The groups are pooled; --by group keeps them apart.")
    return Outcomes("counts for each test", names, offered, chosen, no_response)


def read_times(sheet: Sheet) -> Outcomes:
    """`--times`: the seconds spent near each stimulus."""
    columns = sheet.columns(sheet.options.times)
    if (len(columns) == 1) != bool(sheet.options.trial):
        raise InputError("--times takes a column for each stimulus, or one with --trial")
    return read_amounts(sheet, "times", columns, durations)


def read_counts(sheet: Sheet) -> Outcomes:
    """`--counts`: the choices of each stimulus, and perhaps those who chose nothing."""
    options, stimuli = sheet.options, sides(sheet)
    try:
        silent = sheet.columns(options.no_response)
    except InputError as error:
        raise InputError(f"with --counts, --no-response names a column: {error}") from None
    tested = sheet.columns(options.total)
    columns = [column for column in sheet.columns(options.counts) if column not in silent + tested]
    if stimuli and len(columns) == len(stimuli) + 1 and not silent + tested:
        silent = [last := columns.pop()]
        if TESTED.fullmatch(name_key(last.name)):
            raise what_is_counted(last.name)
        sheet.notes.append(f"Column {last.name!r} was read as the number that did not respond.")
    for name in [column.name for column in columns if not stimuli]:
        odd = TESTED.fullmatch(name_key(name)) or SILENT.fullmatch(name_key(name))
        if (odd or key(name) in ABSENT | NOTHING) and name not in sheet.recode:
            raise what_is_counted(name, f"{flag('recode', f'{name}={name}')} for a stimulus")
    outcomes = read_amounts(sheet, "counts", columns, counts)
    if silent:
        layout = f"{outcomes.layout}, {listed([column.name for column in silent])}"
        no_response = np.sum([counts(sheet, column) for column in silent], axis=0)
        return replace(outcomes, layout=layout, no_response=no_response)
    if not tested:
        return outcomes
    total = sheet.column(str(options.total))
    unknown = total.among(["", *sheet.missing(total)])
    rest = counts(sheet, total, unknown) - np.nansum(outcomes.amounts, axis=1)
    if sheet.any(rest < 0):
        raise InputError(f"{sheet.culprit(total, rest < 0)[1]} is less than the choices made")
    return replace(outcomes, no_response=rest)


def what_is_counted(name: str, *answers: str) -> InputError:
    return question(
        f"column {name!r} could count several things",
        f"{flag('no-response', name)} for those that did not respond",
        f"{flag('total', name)} for the number tested",
        *answers,
    )


def read_amounts(sheet: Sheet, kind: str, columns: list[TextColumn], read: Reader) -> Outcomes:
    """Columns that stand for the stimuli in order, and may themselves name them."""
    stimuli = sides(sheet)
    if not columns or len(columns) != len(stimuli or columns):
        raise InputError(
            f"--{kind} needs one column for each stimulus, got {len(columns)} for {len(stimuli)}"
        )
    namesakes = {column.key(column.name): column for column in columns}
    offered_names = [side.keys[0] for side in stimuli if not side.name]
    if set(namesakes) == set(offered_names):  # names come before order
        columns = [namesakes[name] for name in offered_names]
    names, offered = read_stimuli(sheet, stimuli or named_by_columns(sheet, columns), sheet.recode)
    layout = f"{kind} in {listed([column.name for column in columns])}"
    amounts = amounts_in(sheet, columns, offered, read)
    return Outcomes(layout, names, offered, amounts, np.full(len(amounts), np.nan))


def amounts_in(sheet: Sheet, columns: list[TextColumn], offered: Integers, read: Reader) -> Floats:
    """The counts or times for each side. An empty side needs none, and can have none."""
    amounts = np.column_stack([read(sheet, c, offered[:, i] < 0) for i, c in enumerate(columns)])
    if not sheet.options.times and sheet.any(rows := np.any((offered < 0) & (amounts > 0), axis=1)):
        raise InputError(f"a stimulus without a name is chosen in {sheet.where(rows)}; name it")
    return amounts


def named_by_columns(sheet: Sheet, columns: list[TextColumn]) -> list[TextColumn]:
    """The stimuli that the columns are named for.

    Where every row fills the same number of them, say two of nine, the others were not offered.
    """
    limits.check(len(columns), limits.STIMULI, "stimuli")
    absent = np.array([c.among(ABSENT) & ~c.among(sheet.recode) for c in columns], dtype=np.int64)
    filled = np.unique(len(columns) - absent.sum(axis=0)[sheet.kept])
    absent *= len(filled) == 1 and filled[0] > 1
    names = [replace(c, values=[c.name]).recoded(sheet.recode).values[0] for c in columns]
    return [TextColumn("", [name, ""], absent[i], sheet.cased) for i, name in enumerate(names)]
