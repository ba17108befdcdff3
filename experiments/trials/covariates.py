"""What may explain the choices: traits of the stimuli, and predictors of each trial."""

import re
from string import ascii_lowercase

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from analysis.arrays import Floats, Integers
from analysis.preferences.traits import Trait
from experiments.trials import flags
from experiments.trials.cells import LACKING, TextColumn, as_text, key, places_of
from experiments.trials.formula import Predictor, parse_formula
from experiments.trials.joins import Join
from experiments.trials.numbers import measurements, split_unit, to_float, with_numbers_for_words
from experiments.trials.sheet import MISSING, ZERO, Sheet
from experiments.trials.stimuli import Outcomes, gathered
from experiments.trials.wording import row_list

TAKEN = ("group", "individual", "latency", "row", *flags.OWN_LAYOUT)
BASELINE = re.compile(r"C\( *`?([^`,]+?)`? *, *Treatment\('(.*?)'\)")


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
    if not (joins or sheet.find(parts)):
        error = unknown("column", name, filter(None, sheet.header))
        raise InputError(f"{error} (--join takes traits from a second table)")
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
    """A predictor as numbers if it has any, and otherwise as categories.

    These are in alphabetical order, unless they are a factor of R or pandas, which has its own.
    """
    sheet.leave_out_missing(column)
    stored = sheet.cells.dtypes.iloc[sheet.find(column.name)]
    factor = [as_text(c) for kind in stored if kind == "category" for c in kind.categories]
    if predictor.categorical or factor or not sheet.any(column.test(is_number)):
        levels = sheet.labels(column)
        order = dict.fromkeys([*factor, *sorted(levels.categories, key=natural_order)])
        return levels.reorder_categories([name for name in order if name in levels.categories])
    words = ~with_numbers_for_words(sheet, column).test(is_number)
    problem = f"stands among numbers, and needs C({predictor.name}) if they are categories"
    sheet.ask(column, words & ~column.among(LACKING), problem, ZERO, MISSING)
    return measurements(sheet, column)


def is_number(value: str) -> bool:
    return bool(split_unit(value)[0])


def natural_order(name: str) -> tuple[float, str, str]:
    """Numbers by size, and then words in alphabetical order, with line9 before line10."""
    number = np.nan_to_num(to_float(split_unit(name)[0], "."), nan=np.inf)
    return number, re.sub(r"\d+", lambda digits: digits[0].zfill(20), key(name)), name


def predictors_of_tests(
    sheet: Sheet, formula: str, values: pd.DataFrame, rows: Integers
) -> pd.DataFrame:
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
    for name, baseline in BASELINE.findall(formula):
        if name in used and baseline not in (levels := list(map(str, used[name].unique()))):
            raise unknown(f"baseline of {name}", baseline, levels[:30])
    return used.apply(lambda c: c.cat.remove_unused_categories() if c.dtype == "category" else c)
