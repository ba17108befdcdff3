"""What may explain the choices: traits of the stimuli, and predictors of each trial."""

import re
from string import ascii_lowercase

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.traits import Trait
from experiments.trials import flags
from experiments.trials.cells import TextColumn, key, places_of
from experiments.trials.formula import Predictor, parse_formula
from experiments.trials.joins import Join
from experiments.trials.numbers import measurements, split_unit
from experiments.trials.sheet import Sheet
from experiments.trials.stimuli import Outcomes, gathered
from experiments.trials.wording import row_list

TAKEN = ("group", "individual", "latency", "row", *flags.OWN_LAYOUT)


def read_traits(sheet: Sheet, outcomes: Outcomes, joins: list[Join]) -> dict[Trait, Floats]:
    """Each trait's values by row and side, NaN for a side on which it was not measured."""
    found: dict[Trait, Floats] = {}
    offered = outcomes.offered
    for name in flags.names(sheet.options.traits, [*sheet.names, *sheet.joined]):
        columns = trait_columns(sheet, outcomes, joins, name)
        names = list(dict.fromkeys(column.name for column in columns))
        labels = [f"{name} (trait)" if name in TAKEN else name for name in names]
        if any(label in trait.columns for trait in found for label in labels):
            raise InputError(f"--traits names a column twice, in {name!r}")
        if len(names) < len(columns) or sheet.options.trial:  # one column for every stimulus
            labels += [f"{labels[0]} ({letter})" for letter in ascii_lowercase[1:]]
        elif sheet.options.side and len(columns) == 1:
            raise InputError("--side needs traits of both stimuli; give it as --predictors instead")
        values = np.full(offered.shape, np.nan)
        for side, column in enumerate(columns):
            values[:, side] = measurements(sheet, column, optional=offered[:, side] < 0)
        absent = np.all(offered[:, : len(columns)] < 0, axis=1)
        sheet.leave_out(absent, f"no value for the trait {':'.join(names)!r}")
        found[Trait(":".join(names), tuple(labels))] = values
    return found


def trait_columns(
    sheet: Sheet, outcomes: Outcomes, joins: list[Join], name: str
) -> list[TextColumn]:
    """A trait's column for each side: from the trials, or from a second table by stimulus."""
    own = places_of(name, sheet.names)
    for join in (j for j in joins if not j.link and places_of(name, j.table.names)):
        if own:
            raise InputError(f"the trials and {join.table.source} both have {name!r}; rename one")
        names = [*outcomes.names, ""]
        sides = [TextColumn("stimulus", names, side, sheet.cased) for side in outcomes.offered.T]
        return [join.column(sheet, name, side) for side in sides]
    if sheet.options.matrix:
        raise InputError("the traits of a matrix's stimuli come from a second table; add --join")
    parts = [name] if own or places_of(name, list(sheet.joined)) else name.split(":")
    if len(parts) > (width := outcomes.offered.shape[1]):
        raise InputError(f"--traits {name} is for {len(parts)} stimuli, and each row names {width}")
    return sheet.columns(parts)


def read_predictors(sheet: Sheet) -> tuple[str | None, pd.DataFrame]:
    """The formula of predictors, and the value of each of its columns in each row."""
    if sheet.options.predictors is None:
        return None, pd.DataFrame()
    typed = " + ".join(flags.items(sheet.options.predictors))
    formula, used = parse_formula(
        typed, [*sheet.names, *sheet.joined], lambda name: sheet.column(name).name
    )
    return formula, pd.DataFrame(
        {p.name: values_of(sheet, sheet.column(name), p) for name, p in used.items()}
    )


def values_of(sheet: Sheet, column: TextColumn, predictor: Predictor) -> Floats | pd.Categorical:
    """A predictor as numbers if it has any, and otherwise as categories in alphabetical order."""
    sheet.leave_out_missing(column)
    if predictor.categorical or not sheet.any(column.test(lambda k: split_unit(k)[0] != "")):
        levels = sheet.labels(column)
        return levels.reorder_categories(sorted(levels.categories, key=natural_order))
    problem = f"stands among numbers, and needs C({predictor.name}) if they are categories"
    return measurements(sheet, column, problem=problem)


def natural_order(name: str) -> tuple[str, str]:
    """Alphabetical, with 9 before 10."""
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), key(name)), name


def predictors_of_tests(sheet: Sheet, values: pd.DataFrame, rows: Integers) -> pd.DataFrame:
    """The predictors of each test, which its `rows` must agree on."""
    for name in values:
        codes = gathered(pd.factorize(values[name])[0], rows, -1)
        for trial in rows[np.any((codes != codes[:, :1]) & (rows >= 0), axis=1)][:1]:
            where = row_list(np.sort(sheet.rows[trial[trial >= 0]]))
            raise InputError(
                f"the predictor {name!r} differs within the trial of {where}; a measure of each "
                "stimulus is for --traits, and its place for --side"
            )
    used = values.iloc[rows[:, 0]].reset_index(drop=True)
    return used.apply(lambda c: c.cat.remove_unused_categories() if c.dtype == "category" else c)
