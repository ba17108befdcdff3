"""A formula of predictors as columns of numbers, and the lead on which they act."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import EMPTY_PLACE, Counts, quoted_names

MOST_COLUMNS = 100


@dataclass(frozen=True)
class Term:
    """One term of a formula, such as `genotype` or `genotype:age`."""

    name: str
    columns: tuple[str, ...]
    factors: frozenset[str] = frozenset()
    variables: tuple[str, ...] = ()  # the columns of the data that it is made from


@dataclass(frozen=True)
class Predictors:
    """A formula's columns, row for row with the trials.

    Each is fitted in SDs from its baseline, which is its mean if it is numeric and otherwise 0.
    """

    data: pd.DataFrame
    values: pd.DataFrame
    terms: tuple[Term, ...]
    baseline: pd.Series
    unit: pd.Series

    @classmethod
    def of(cls, data: pd.DataFrame, formula: str) -> "Predictors":
        data = data.reset_index(drop=True)
        if constant := [name for name in data if data[name].nunique() < 2]:
            raise InputError(
                f"the predictor {constant[0]!r} is {data[constant[0]].iloc[0]} in every trial, "
                "so it has no effect to measure; leave it out of --predictors"
            )
        matrix = _model_matrix(data, formula)
        spec = matrix.model_spec
        values = pd.DataFrame(np.asarray(matrix, float), columns=spec.column_names)
        if not any(term.degree == 0 for term in spec.terms):
            raise InputError("the stimuli are the intercept, so --predictors cannot remove it")
        terms: list[Term] = []
        numeric: list[str] = []
        for term in (term for term in spec.terms if term.degree):
            columns = tuple(values.columns[spec.term_indices[term]])
            if not np.isfinite(values[list(columns)].to_numpy()).all():
                raise InputError(f"the term {str(term)!r} is not a finite number in every trial")
            factors = frozenset(factor.expr for factor in term.factors)
            variables = tuple(sorted(str(v) for v in spec.term_variables[term] if v in data))
            terms.append(Term(str(term), columns, factors, variables))
            if all(spec.encoder_state[name][0].value == "numerical" for name in factors):
                numeric += columns
        values = values[[name for term in terms for name in term.columns]]
        if not 0 < values.shape[1] <= MOST_COLUMNS:
            raise InputError(
                f"--predictors must give 1 to {MOST_COLUMNS} effects, got {values.shape[1]:,}; "
                "a categorical column has one for each value but the first"
            )
        baseline = values.mean().where(values.columns.isin(numeric), 0.0)
        return cls(data, values, tuple(terms), baseline, values.std(ddof=0).replace(0.0, 1.0))

    def scores(self, rows: Integers) -> dict[str, Floats]:
        """The columns as they are fitted."""
        scaled = (self.values.iloc[rows] - self.baseline) / self.unit
        return {name: scaled[name].to_numpy() for name in scaled}

    def among(self, rows: Integers) -> "Predictors":
        """The terms that these rows can estimate, without the levels that they lack.

        A term that is constant in them, or follows from the terms before it, is refused.
        """
        values = self.values.iloc[rows]
        present = (values != 0).any()
        terms = [replace(t, columns=tuple(c for c in t.columns if present[c])) for t in self.terms]
        names = [name for term in terms for name in term.columns]
        owners = np.array([term.name for term in terms for _ in term.columns], object)
        centred = ((values - values.mean()) / self.unit)[names].to_numpy()
        products = centred.T @ centred / len(rows)
        for term in terms:
            own = np.flatnonzero(owners == term.name)
            if not own.size or products.diagonal()[own].max() < 1e-12:
                raise InputError(f"the term {term.name!r} does not vary, so it has no effect")
            end = own[-1] + 1
            sizes, directions = np.linalg.eigh(products[:end, :end])
            tied = np.square(directions[:, sizes < 1e-10]).sum(axis=1) > 1e-8
            if tied.any():
                others = [name for name in dict.fromkeys(owners[:end][tied]) if name != term.name]
                cause = f"follows from {quoted_names(others)}" if others else "lacks a level"
                raise InputError(
                    f"the term {term.name!r} {cause} in these trials, so its effect cannot be "
                    "told apart; leave it out of --predictors"
                )
        parts = self.values[names], tuple(terms), self.baseline[names], self.unit[names]
        return Predictors(self.data, *parts)


def _model_matrix(data: pd.DataFrame, formula: str) -> Any:
    import formulaic  # slow to import

    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return formulaic.model_matrix(formula, data, context={}, na_action="ignore")
    except formulaic.errors.FormulaicError as error:
        raise InputError(f"cannot use --predictors: {str(error).splitlines()[0]}") from error


@dataclass(frozen=True)
class Lead:
    """What predictors act on: one stimulus, named or in the first place, or any lone stimulus."""

    meaning: str
    stimulus: str | None = None
    sign: float = 1.0
    lone: bool = False

    @classmethod
    def of(cls, rows: Counts) -> "Lead":
        choices = rows.offered[rows.sizes > 1]
        if not len(choices):
            return cls("the response", lone=True)
        names = rows.stimuli
        offers = np.bincount(choices[choices != EMPTY_PLACE], minlength=len(names))
        if len(names) == 2 or (len(names) > 2 and (offers == len(choices)).all()):
            rest = names[1] if len(names) == 2 else "the others"
            return cls(f"the lead of {names[0]} over {rest}", names[0])
        if len(names) > 2 and offers.max() == len(choices):  # a standard, met in every test
            standard = int(offers.argmax())
            if (choices[:, 0] == standard).all():
                return cls(f"the lead of {names[standard]} over the others", names[standard])
            return cls(f"the lead of the others over {names[standard]}", names[standard], -1.0)
        if not rows.chosen[rows.sizes > 1, 1:].any():
            raise InputError(
                "predictors act on the first stimulus's lead, and here the first always wins, "
                "as in a column of winners; list the stimuli in an order that was set beforehand"
            )
        return cls("the lead of the first stimulus of each test")

    def loadings(self, rows: Counts) -> Floats:
        """Rows by places: how each preference moves when the lead grows by 1.

        The mean preference of a test stays put, so that readiness to respond is no lead.
        """
        present = rows.offered != EMPTY_PLACE
        if self.lone:
            return np.asarray(present, float)
        if self.stimulus is None:
            return place_loadings(rows, 0)
        own = 1.0 * (rows.offered == rows.stimuli.index(self.stimulus))
        mean = 1 / np.where(rows.sizes > 1, rows.sizes, rows.sizes.max())
        return np.asarray(self.sign * present * (own - mean[:, None]))


def place_loadings(rows: Counts, place: int) -> Floats:
    """Rows by places: the same for the lead of whichever stimulus stands in one place."""
    present = rows.offered != EMPTY_PLACE
    own = present & (np.arange(present.shape[1]) == place)
    return np.asarray(present * (own - (own.sum(axis=1) / rows.sizes)[:, None]))
