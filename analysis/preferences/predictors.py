"""A formula of predictors as columns of numbers, and the lead on which they act."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import EMPTY_PLACE, Counts, quoted_names

MOST_COLUMNS = 100
_NEARLY_TIED = 0.05  # the share of a column's SD that the columns before it leave unexplained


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

    The columns that are fitted are (`values` − `baseline`) @ `scaling`, so `scaling` also turns
    their coefficients into those of `values`.
    """

    data: pd.DataFrame
    values: pd.DataFrame
    terms: tuple[Term, ...]
    typical: Mapping[str, Any]  # each number's mean, and each category's baseline level
    baseline: pd.Series  # the columns there
    scaling: pd.DataFrame

    @classmethod
    def of(cls, data: pd.DataFrame, formula: str) -> "Predictors":
        import formulaic  # slow to import

        data = data.reset_index(drop=True)
        if constant := [name for name in data if data[name].nunique() < 2]:
            raise InputError(
                f"the predictor {constant[0]!r} is {data[constant[0]].iloc[0]} in every trial, "
                "so it has no effect to measure; leave it out of --predictors"
            )
        with _evaluating(formula):
            matrix = formulaic.model_matrix(formula, data, context={}, na_action="ignore")
        spec = matrix.model_spec
        if not isinstance(spec, formulaic.ModelSpec):
            raise InputError("--predictors takes only the part of a formula that follows the ~")
        names = [_as_typed(name) for name in spec.column_names]
        values = pd.DataFrame(np.asarray(matrix, float), columns=names)
        if not any(term.degree == 0 for term in spec.terms):
            raise InputError("the stimuli are the intercept, so --predictors cannot remove it")
        terms: list[Term] = []
        for term in (term for term in spec.terms if term.degree):
            columns = tuple(values.columns[spec.term_indices[term]])
            if not np.isfinite(values[list(columns)].to_numpy()).all():
                raise InputError(f"the term {str(term)!r} is not a finite number in every trial")
            factors = frozenset(factor.expr for factor in term.factors)
            variables = tuple(sorted(str(v) for v in spec.term_variables[term] if v in data))
            terms.append(Term(_as_typed(str(term)), columns, factors, variables))
        values = values[[name for term in terms for name in term.columns]]
        if not 0 < values.shape[1] <= MOST_COLUMNS:
            raise InputError(
                f"--predictors must give 1 to {MOST_COLUMNS} effects, got {values.shape[1]:,}; "
                "a categorical column has one for each value but the first"
            )
        with _evaluating(formula):
            typical = _typical(data, spec)
            kinds = data.select_dtypes("category").dtypes.to_dict()
            row = spec.get_model_matrix(pd.DataFrame([typical]).astype(kinds), context={})
        baseline = pd.Series(np.asarray(row, float)[0], names)[values.columns]
        baseline = baseline.where(np.isfinite(baseline), values.mean())  # as 1/x has none at 0
        numbers = set(data.select_dtypes("number"))
        numeric = [bool(numbers & {*term.variables}) for term in terms for _ in term.columns]
        return cls(data, values, tuple(terms), typical, baseline, _scaling(values, numeric))

    @property
    def unit(self) -> pd.Series:
        """How much of each column of `values` goes into a unit of the fitted column."""
        return pd.Series(1 / np.diag(self.scaling), self.scaling.index)

    def scores(self, rows: Integers, origin: pd.Series | None = None) -> pd.DataFrame:
        """The columns as they are fitted, measured from `origin` or else from the baseline."""
        return (
            self.values.iloc[rows] - (self.baseline if origin is None else origin)
        ) @ self.scaling

    def hypothesis(self, terms: Sequence[Term]) -> tuple[Floats, Floats]:
        """Orthonormal weights on the fitted columns, whose sums are 0 without these terms.

        The second array is for the interactions that contain them, and the first for the rest.
        """
        own = [c for term in terms for c in term.columns]
        above = [c for t in self.containing(terms) for c in t.columns]
        rows = np.linalg.qr(self.scaling.loc[above + own].T)[0].T
        return rows[len(above) :], rows[: len(above)]

    def containing(self, terms: Sequence[Term]) -> list[Term]:
        """The other terms that are interactions of any of these."""
        others = (other for other in self.terms if other not in terms)
        return [other for other in others if any(t.factors < other.factors for t in terms)]

    def among(self, rows: Integers) -> "Predictors":
        """The terms that these rows can estimate, without the levels that they lack.

        A term that is constant in them, or follows from the terms before it, is refused.
        """
        present = (self.values.iloc[rows] != 0).any()
        terms = [replace(t, columns=tuple(c for c in t.columns if present[c])) for t in self.terms]
        names = [name for term in terms for name in term.columns]
        found = replace(
            self,
            values=self.values[names],
            terms=tuple(terms),
            baseline=self.baseline[names],
            scaling=self.scaling.loc[names, names],
        )
        owners = np.array([term.name for term in terms for _ in term.columns], object)
        centred = found.scores(rows, found.values.iloc[rows].mean()).to_numpy()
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
                other = ", or give it a baseline that every group has, as in C(x, Treatment('b'))"
                raise InputError(
                    f"the term {term.name!r} {cause} in these trials, so its effect cannot be "
                    "told apart; leave it out of --predictors"
                    + other
                    * (not others and len(rows) < len(self.data))
                )
        return found


def _as_typed(name: str) -> str:
    return name.replace("np.sqrt(", "sqrt(")


@contextmanager
def _evaluating(formula: str) -> Iterator[None]:
    """Refuse a formula that fails. Its terms are run as Python, and so can raise any error."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            yield
    except Exception as error:
        cause = error.msg if isinstance(error, SyntaxError) else str(error).partition("\n")[0]
        raise InputError(f"cannot use --predictors {formula!r}: {cause}") from error


def _typical(data: pd.DataFrame, spec: Any) -> dict[str, Any]:
    typical = {str(name): column.mean() for name, column in data.select_dtypes("number").items()}
    for factor, state in spec.factor_contrasts.items():
        for name in (str(v) for v in spec.factor_variables[factor] if v in data):
            if (base := state.contrasts.base) in state.levels:
                typical[name] = base
            elif name in typical and {*state.levels} == {*data[name]}:  # also used as a number
                typical[name] = state.levels[0]
    return {
        name: typical[name] if name in typical else pd.Categorical(data[name]).categories[0]
        for name in map(str, data)
    }


def _scaling(values: pd.DataFrame, numeric: Sequence[bool]) -> pd.DataFrame:
    """Weights that give columns of SD 1, of which no numeric one nearly follows from earlier ones.

    With years, `year:sex` is nearly 2020 times `sex`. Only the rest of such a column is fitted, or
    the coefficients would be huge and opposite, and beyond the optimiser's reach.
    """
    sds = values.std(ddof=0).replace(0.0, 1.0).to_numpy()
    standard = (values - values.mean()).to_numpy() / sds
    triangle = np.asarray(np.linalg.qr(standard / np.sqrt(len(values)), mode="r"))
    rounding, weights = 1e-11 * values.abs().max().to_numpy() / sds, np.eye(len(sds))
    for j in np.flatnonzero(numeric[: len(triangle)]):
        if 0 < (rest := abs(triangle[j, j])) < _NEARLY_TIED:
            column = np.append(-np.linalg.lstsq(triangle[:j, :j], triangle[:j, j])[0], 1)
            if rest > np.abs(column) @ rounding[: j + 1]:  # otherwise it is tied, and is refused
                weights[: j + 1, j] = column / rest
    return pd.DataFrame(weights / sds[:, None], values.columns, values.columns)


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
