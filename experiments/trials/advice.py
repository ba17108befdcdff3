"""What to say about a file that comes without flags: its columns, and the likely command."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from abm.errors import InputError
from analysis.formatting import counted
from analysis.preferences.counts import shortened
from experiments.trials.cells import ABSENT, NOTHING, TextColumn, key, name_key
from experiments.trials.layouts import TESTED, counts_nothing
from experiments.trials.matrix import stimulus_columns
from experiments.trials.numbers import split_unit
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag, quoted, shown

SAMPLED_ROWS = 2000
LISTED_COLUMNS = 60
YES = {"y", "yes", "1", "true", "t"}
NO = {"n", "no", "0", "false", "f"}
CHOICE = re.compile("choice|chose|pick|prefer|winner|select|respon|cop|mated|mating|accept|outcome")
STIMULUS = re.compile("stim|(?<!fe)male|call|song|signal|treat|line|colou?r|type")
ANIMAL = re.compile(r"(.*[ _.])?(id|female|male|individual|subject|trial|test)([ _.]?id)?")
SIDES = {"l": "left", "r": "right"}
SPREAD = re.compile(r"(.*[ _.(])?(sd|se|sem|stdev|std|stderr|s\.[de])\)?([ _.].*)?")


@dataclass(frozen=True)
class Profile:
    """A column in a sample of the rows."""

    name: str
    cells: np.ndarray  # each row's key
    values: list[str]  # distinct, the most frequent first

    @property
    def present(self) -> list[str]:
        return [value for value in self.values if key(value) not in ABSENT]

    @property
    def named(self) -> list[str]:
        """The values that could be stimuli."""
        return [value for value in self.present if key(value) not in NOTHING | {"0", "n", "no"}]

    @property
    def numeric(self) -> bool:
        return bool(self.present) and all(split_unit(v)[0] == v for v in self.present)

    @property
    def whole(self) -> bool:
        return bool(self.present) and all(key(value).isdecimal() for value in self.present)

    @property
    def named_as_choice(self) -> bool:
        """Whether it is named like a column of choices."""
        return bool(CHOICE.search(key(self.name)))

    @property
    def has_no_choice(self) -> bool:
        """Whether, beside names, it holds something like `none`."""
        return len(self.named) < len(self.values) and not self.binary

    @property
    def binary(self) -> bool:
        keys = {key(value) for value in self.present}
        return bool(keys & YES) and bool(keys & NO) and keys <= YES | NO


def profiles(sheet: Sheet) -> list[Profile]:
    rows = np.flatnonzero(sheet.kept)
    rows = rows[:: len(rows) // SAMPLED_ROWS + 1]
    found = []
    for place, name in enumerate(sheet.names[:LISTED_COLUMNS]):
        column = TextColumn.of(name, sheet.cells.iloc[rows, place])
        values = column.common(np.ones(len(rows), dtype=bool), SAMPLED_ROWS)
        if sheet.header[place] or any(values):
            found.append(Profile(name, np.array(column.keys, dtype=object)[column.codes], values))
    return found


def check_not_means(sheet: Sheet) -> None:
    """Refuse a table of one mean and its spread for each stimulus."""
    if not any(SPREAD.fullmatch(key(name)) for name in sheet.names):
        return
    columns = profiles(sheet)
    spreads = [c for c in columns if SPREAD.fullmatch(key(c.name)) and c.numeric]
    means = (
        [c for c in columns if c.numeric and not c.whole and c.name != spreads[0].name]
        if spreads
        else []
    )
    labels = [tuple(row) for row in zip(*(c.cells for c in columns if not c.numeric), strict=True)]
    has_choices = any(c.named_as_choice and (c.whole or not c.numeric) for c in columns)
    if means and len(set(labels)) == len(labels) and not has_choices:
        raise InputError(
            f"{sheet.source} has {means[0].name!r} with {spreads[0].name!r}: these are mean "
            "scores, and the fit needs choices, as one row a trial or as counts"
        ) from None


def unfamiliar(sheet: Sheet, path: str | None) -> InputError:
    """The columns with sample values, and the command that their names and values suggest."""
    columns = profiles(sheet)
    width = max((len(shortened(column.name, 30)) for column in columns), default=0)
    lines = [
        f"{sheet.source} needs flags that say what its columns mean. "
        f"It has {counted(int(sheet.kept.sum()), 'row')}:"
    ]
    for column in columns:
        samples = ", ".join(shortened(value, 20) or "(empty)" for value in column.values[:5])
        more = ", ..." if len(column.values) > 5 else ""
        lines.append(f"  {shortened(column.name, 30):<{width}}  {samples}{more}")
    if len(sheet.names) > LISTED_COLUMNS:
        lines.append(f"  and {counted(len(sheet.names) - LISTED_COLUMNS, 'more column')}")

    guess, remarks = likely(sheet, columns)
    if sheet.grid.name and (sheet.notes or sheet.options.table):
        guess = [("table", sheet.grid.name), *guess]
    lines += ["Likely command:", f"  {command(guess, path)}"]
    # What a file cannot show is put as a choice between two commands.
    for place, (name, value) in enumerate(guess):
        if name == "matrix":
            other = ("matrix", "columns-win")
            case = "if a cell counts choices of its column's stimulus over its row's"
        elif name == "no-response" and "choice" in dict(guess):
            other = ("missing", value)
            case = f"if {shown(value)} is missing data and not a trial without a choice"
        else:
            continue
        lines += [
            f"or, {case}:",
            f"  {command([*guess[:place], other, *guess[place + 1 :]], path)}",
        ]
    return InputError("\n".join([*lines, *remarks, *sheet.notes]))


def command(guess: list[tuple[str, str]], path: str | None) -> str:
    """The command line for a file, or the call for a data frame."""
    if path is None:
        keywords = (f"{name.replace('-', '_')}={value!r}" for name, value in guess)
        return f"fit(data, {', '.join(keywords)})"
    file = quoted(f"./{path}" if path.startswith("-") else path)
    return " ".join(["matechoice fit", file, *(flag(*pair) for pair in guess)])


Guess = tuple[list[tuple[str, str]], list[str]]
"""Flags with their values, and what the user should check about them."""


def likely(sheet: Sheet, columns: list[Profile]) -> Guess:
    """The first layout that the table resembles."""
    if sheet.kept.sum() <= SAMPLED_ROWS and stimulus_columns(sheet)[0] is not None:
        return [("matrix", "rows-win")], []
    winners = [c.name for c in columns if re.match("win|won|chosen", key(c.name)) and not c.binary]
    losers = [c.name for c in columns if re.match("los[et]|rejected|unchosen", key(c.name))]
    if winners and losers:
        return [("stimuli", f"{winners[0]},{losers[0]}"), ("choice", winners[0])], []
    unfilled = [("choice", "COLUMN"), ("offered", "NAME,NAME")]
    return (
        choice_among_columns(columns)
        or choice_of_few(columns)
        or columns_of_counts(columns)
        or (unfilled, ["Fill in the column that holds the choice, and the stimuli offered."])
    )


def leftovers(values: list[str]) -> list[tuple[str, str]]:
    """A flag for the values that name no stimulus."""
    return [("no-response", ",".join(values))] if values else []


def choice_among_columns(columns: list[Profile]) -> Guess | None:
    """A column whose value is, row by row, that of one of two others."""
    varied = [c for c in columns if len(c.present) > 1 and not c.binary][:25]
    for choice in sorted(varied, key=lambda c: not c.named_as_choice):
        named = np.isin(choice.cells, [key(value) for value in choice.named])
        same = {c.name: choice.cells == c.cells for c in varied if c is not choice}
        for a, b in combinations([name for name, rows in same.items() if rows[named].any()], 2):
            if (same[a] != same[b])[named].mean() > 0.9:
                rest = set(choice.cells[~same[a] & ~same[b] & ~named])
                more = leftovers([v for v in choice.values if key(v) in rest])
                return [("stimuli", f"{a},{b}"), ("choice", choice.name), *more], []
    return None


def choice_of_few(columns: list[Profile]) -> Guess | None:
    """A column with a few repeated values: the names of the stimuli, or yes and no."""
    few = [
        c
        for c in columns
        if c.binary or (2 <= len(c.named) <= 4 and (c.named_as_choice or not c.numeric))
    ]
    few = [c for c in few if len(c.values) < len(c.cells) or c.has_no_choice]
    if not few:
        return None
    choice = max(
        few,
        key=lambda c: (
            c.named_as_choice and not c.numeric,
            c.named_as_choice,
            c.has_no_choice,
            c.binary,
        ),
    )
    others = [c for c in columns if c is not choice]
    if (
        not (choice.named_as_choice or choice.has_no_choice or choice.binary)
        and sum(c.whole for c in others) > 1
    ):
        return None
    rest = leftovers([value for value in choice.values if value not in choice.named])
    if choice.binary:
        named = [c for c in others if 1 < len(c.values) < len(c.cells) and not c.binary]
        named.sort(key=lambda c: (not STIMULUS.search(key(c.name)), c.numeric, len(c.values)))
        stimulus = ("stimuli", named[0].name) if named else ("offered", "NAME")
        return [("choice", choice.name), stimulus, ("yes", ",".join(choice.named)), *rest], []
    guess = [
        ("choice", choice.name),
        *offered_in(choice, others),
        *rest,
        *totals_in(choice, others),
    ]
    several = ["If two values name one stimulus, join them with --recode OLD=NEW."]
    return guess, several if len(choice.named) > 2 else []


def offered_in(choice: Profile, others: list[Profile]) -> list[tuple[str, str]]:
    """The columns that the choices point to, as L does to left_male; or else the choices."""

    def is_side(value: str, column: Profile) -> bool:
        words = set(re.split("[ _.]", key(column.name)))
        return bool(words & {key(value), SIDES.get(key(value))}) and not column.numeric

    sides = {v: next((c.name for c in others if is_side(v, c)), "") for v in choice.named}
    if not all(sides.values()):
        return [("offered", ",".join(choice.named))]
    recode = ",".join(f"{value}={side}" for value, side in sides.items())
    return [("stimuli", ",".join(sides.values())), ("recode", recode)]


def totals_in(choice: Profile, others: list[Profile]) -> list[tuple[str, str]]:
    """The column of totals, if each choice occurs once in each group."""
    text = [c for c in others if not c.numeric]
    labels = set(zip(choice.cells, *(c.cells for c in text), strict=True))
    totals = [c for c in others if c.whole and not ANIMAL.fullmatch(key(c.name))]
    if totals and len(labels) == len(choice.cells) > max((len(c.values) for c in text), default=0):
        return [("count", totals[0].name), *(("by", c.name) for c in text[:1])]
    return []


def columns_of_counts(columns: list[Profile]) -> Guess | None:
    """Columns of whole numbers, beside the columns that name the stimuli or the animal."""
    animals = [c.name for c in columns if ANIMAL.fullmatch(key(c.name))]
    whole = [c for c in columns if c.whole and c.name not in animals]
    if len(whole) < 2:
        return None
    if len(whole) > 2 and all(len(c.present) < len(c.values) for c in whole):
        return [("counts", ",".join(c.name for c in whole))], []
    silent = [("no-response", c.name) for c in whole if counts_nothing(c.name)]
    total = [("total", c.name) for c in whole if TESTED.fullmatch(name_key(c.name))]
    apart = (total + silent)[:1]
    counts = [c.name for c in whole if c.name not in dict(total + silent).values()][:2]
    text = [c for c in columns if not c.numeric and c.present]
    if len(counts) == 1:
        stimuli = [c.name for c in text[:1]]
    else:
        pairs = ([a.name, b.name] for a, b in combinations(text, 2) if set(a.cells) & set(b.cells))
        stimuli = next(pairs, [])
    guess = [("counts", ",".join(counts)), ("stimuli", ",".join(stimuli)), *apart]
    guess += [("id", name) for name in animals[:1] if name not in stimuli]
    return [(name, value) for name, value in guess if value], []
