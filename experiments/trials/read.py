"""From a file or a data frame to a tidy table of trials."""

from dataclasses import replace
from functools import partial
from itertools import chain
from string import ascii_lowercase

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Integers
from experiments.trials import flags, limits
from experiments.trials.account import Account, ChoiceTrials
from experiments.trials.animals import animals_of_rows, check_not_repeated, groups, individuals
from experiments.trials.cells import case_variants
from experiments.trials.covariates import predictors_of_tests, read_predictors, read_traits
from experiments.trials.files import choose, named, tables_of, under_header
from experiments.trials.flags import ReadOptions, TrialSource
from experiments.trials.joins import Join, note_joins, open_joins, sources
from experiments.trials.layouts import layout_of
from experiments.trials.listing import means_remark
from experiments.trials.numbers import latencies
from experiments.trials.sheet import Sheet
from experiments.trials.sifting import sift
from experiments.trials.stimuli import Outcomes, gathered, read_side, side_names, tests_of
from experiments.trials.wording import flag, listed


def read_trials(source: TrialSource, options: ReadOptions | None = None) -> ChoiceTrials:
    """Read choice trials from a CSV, text, Excel or R file, or from a DataFrame.

    Raises InputError, naming the flags that settle it, wherever a value could mean two things.
    """
    options = options or ReadOptions()
    flags.check(options)
    sheet, joins = open_tables(source, options)
    try:
        return read_sheet(sheet, joins)
    except InputError as error:
        raise InputError(f"{means_remark(sheet)}{error}") from None


def open_tables(source: TrialSource, options: ReadOptions) -> tuple[Sheet, list[Join]]:
    """The table of trials that the options point to, and the second tables."""
    name, grids = tables_of(source)
    joined = [grid.name for given in sources(options.join) for grid in named(grids, given)]
    others = [grid for grid in grids if grid.name not in joined] or grids
    wanted = [] if options.matrix else flags.columns_named(options)
    grid = choose(name, others, options.table, wanted, partial(flag, "table"))
    sheet = under_header(name, grid, wanted, options)
    if unread := [other.name for other in others if other is not grid]:
        sheet.notes.append(f"Not read: {listed(unread)}; --table picks the table.")
    joins = open_joins(sheet, name, grids)
    if options.case == "distinguish":
        distinguish_case(sheet, [join.table for join in joins])
    return sheet, joins


def distinguish_case(sheet: Sheet, others: list[Sheet]) -> None:
    """Tell apart the spellings of each name. Those of a choice alone, Red and red, stay one."""
    o = sheet.options
    choice = set(sheet.find(o.choice)) - set(sheet.find(o.stimuli))
    columns = [sheet.column_at(i) for i in range(len(sheet.names)) if i not in choice]
    columns += [table.column_at(i) for table in others for i in range(len(table.names))]
    names = flags.offered(o) + flags.names(chain(*flags.conditions(o).values()))
    names += sheet.header if o.matrix else []
    cased = sheet.cased.union(case_variants(chain(names, *(c.values for c in columns))))
    for table in (sheet, *others):
        table.cased = cased


def read_sheet(sheet: Sheet, joins: list[Join]) -> ChoiceTrials:
    options, read_layout = sheet.options, layout_of(sheet)
    sift(sheet)
    for column in sheet.columns(options.by):  # so that no question is about a row that is lost
        sheet.leave_out_missing(column)
    outcomes = read_layout(sheet)
    who = {"group": groups(sheet), "individual": individuals(sheet)}
    sheet.check_not_empty()
    side = read_side(sheet, outcomes)
    traits = read_traits(sheet, outcomes, joins)
    formula, values = read_predictors(sheet)
    tests = tests_of(sheet, outcomes, side)
    rows = tests // outcomes.offered.shape[1]
    check_not_repeated(sheet, rows[:, 0], list(values))

    table = tabulate(sheet, who, outcomes, tests)
    table["individual"] = animals_of_rows(sheet, table)
    if options.latency is not None:
        times = latencies(sheet, np.any(outcomes.amounts > 0, axis=1))
        table["latency"] = np.fmax.reduce(gathered(times, rows, np.nan), axis=1)
    size = int((tests >= 0).any(axis=0).sum())
    measured = tuple(replace(trait, columns=trait.columns[:size]) for trait in traits)
    for trait, by_side in zip(measured, traits.values(), strict=True):
        table[list(trait.columns)] = gathered(by_side, tests, np.nan)[:, : len(trait.columns)]
    note_joins(sheet, joins)
    read = account(sheet, outcomes.layout, table, rows)
    predictors = predictors_of_tests(sheet, formula, values, rows) if formula else None
    files = {join.table.source: join.path for join in joins}
    sides = side_names(sheet, outcomes, tests, side)
    return ChoiceTrials(table, read, measured, predictors, formula, sides, files)


def tabulate(
    sheet: Sheet, who: dict[str, pd.Categorical], outcomes: Outcomes, tests: Integers
) -> pd.DataFrame:
    """The tidy table of tests."""
    size, first = tests.shape[1], tests[:, 0] // outcomes.offered.shape[1]
    limits.check(size, limits.OFFERED, "stimuli in a trial")
    offered, amounts = gathered(outcomes.offered, tests, -1), gathered(outcomes.amounts, tests, 0.0)
    stimuli = only_used(pd.Categorical.from_codes(offered.ravel(), outcomes.names))
    letters = list(enumerate(ascii_lowercase[:size]))
    table = {name: only_used(column[first]) for name, column in who.items()}
    table |= {f"stimulus_{letter}": stimuli[i::size].copy() for i, letter in letters}
    if sheet.options.times:
        table |= {f"time_{letter}": amounts[:, i] for i, letter in letters}
    else:
        table |= {f"chose_{letter}": amounts[:, i].astype(np.int64) for i, letter in letters}
        table["no_response"] = outcomes.no_response[first]
        if sheet.options.trial:  # --no-response is "not chosen", so only the rows can show a record
            silent = 1 - amounts.sum(axis=1)
            table["no_response"] = np.where(silent.any(), silent, np.nan)
    return pd.DataFrame(table | {"row": sheet.rows[first]})


def only_used(names: pd.Categorical) -> pd.Categorical:
    """The same as `remove_unused_categories`, which sorts every code even if none is unused."""
    uses = np.bincount(names.codes + 1, minlength=len(names.categories) + 1)[1:]
    return names if uses.all() else names.remove_unused_categories()


def account(sheet: Sheet, layout: str, table: pd.DataFrame, rows: Integers) -> Account:
    """The fate of every row. `rows` are those of each test."""
    o, notes = sheet.options, sheet.notes
    left_out = tuple(sorted(sheet.left_out, key=lambda left: left.rows[0]))
    if "no_response" in table and table["no_response"].isna().all():
        notes.append("Non-responses were not recorded, which is not to say there were none.")
    if sheet.grid.header is not None and left_out:
        notes.append("Rows are counted from 1, without the column names.")
    silent = ~table.filter(regex="^(chose|time)_.$").to_numpy().any(axis=1)
    silent_rows = int((rows[silent] >= 0).sum() if o.trial else silent.sum())
    layout = "one row for each stimulus of a trial" if o.trial else layout
    used, once = int(sheet.kept.sum()) - silent_rows, tuple(dict.fromkeys(notes))
    return Account(sheet.source, layout, used, silent_rows, left_out, once, table)
