"""The columns that a formula of predictors names, as numbers or as categories."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from experiments.trials import flags
from experiments.trials.cells import ABSENT, TextColumn, categories, key
from experiments.trials.formula import Predictor, parse_formula, undefined_rows
from experiments.trials.numbers import measurements, split_unit
from experiments.trials.sheet import Sheet
from experiments.trials.wording import flag, row_list


@dataclass(frozen=True)
class Predictors:
    """A formula, and the value of each of its columns in each row of a sheet."""

    formula: str
    values: pd.DataFrame

    def of_trials(self, sheet: Sheet, members: Integers) -> pd.DataFrame:
        """The values for each trial, whose rows are at the places in `members`."""
        values = self.values.iloc[members[:, 0]].reset_index(drop=True)
        for name in values:
            codes = pd.factorize(self.values[name])[0]
            mixed = ((codes[members] != codes[members[:, :1]]) & (members >= 0)).any(axis=1)
            if mixed.any():
                rows = members[mixed.argmax()]
                raise InputError(
                    f"the predictor {name!r} differs within the trial of "
                    f"{row_list(sheet.rows[rows[rows >= 0]])}; give a measure of each stimulus "
                    "as --traits"
                )
            if values[name].nunique() == 1:
                raise InputError(f"the predictor {name!r} is the same in every trial; leave it out")
            if values[name].dtype == "category":
                values[name] = values[name].cat.remove_unused_categories()
        if (undefined := undefined_rows(self.formula, values)).any():
            raise InputError(
                f"--predictors {self.formula!r} has no finite value in "
                f"{row_list(sheet.rows[members[undefined, 0]])}; change it, or use --where"
            )
        return values


def read_predictors(sheet: Sheet) -> Predictors | None:
    """The predictors of each row. A row that lacks one is left out."""
    if sheet.options.predictors is None:
        return None
    typed = " + ".join(flags.items(sheet.options.predictors))
    formula, used = parse_formula(typed, sheet.names, lambda name: sheet.column(name).name)
    values = {p.name: values_of(sheet, sheet.column(name), p) for name, p in used.items()}
    return Predictors(formula, pd.DataFrame(values))


def values_of(sheet: Sheet, column: TextColumn, predictor: Predictor) -> Floats | pd.Categorical:
    sheet.leave_out_missing(column)
    sheet.leave_out(column.among(ABSENT), f"no value for the predictor {column.name!r}")
    numeric = column.test(lambda value: split_unit(value)[0] != "")
    if predictor.categorical or not sheet.any(numeric):
        levels = categories([column], sheet.kept)[0]
        return levels.reorder_categories(sorted(levels.categories, key=key))
    if sheet.any(~numeric):
        value, place = sheet.culprit(column, ~numeric)
        raise InputError(
            f"{place} stands among numbers: add {flag('missing', value)} to leave it out, or write "
            f"C({predictor.name}) in --predictors if the values are categories"
        )
    return np.asarray(measurements(sheet, column))
