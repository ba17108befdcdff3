"""A formula of predictors as users type it, made ready for formulaic."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from keyword import iskeyword

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from experiments.trials.cells import Mask

CATEGORICAL = ("C", "factor", "as.factor")
FUNCTIONS = (
    *CATEGORICAL, "Treatment", "I", "log", "log2", "log10", "exp", "sqrt", "center", "scale", "poly"
)  # fmt: skip
# formulaic lacks these names of R's.
SYNONYMS = {"factor": "C", "as.factor": "C", "sqrt": "np.sqrt"}
WORDS = r"\w[\w.]*(?: +\w[\w.]*)*"


@dataclass(frozen=True)
class Predictor:
    """A column that a formula uses."""

    name: str  # as the formula spells it
    categorical: bool  # written only as C(name), and so never read as numbers


def parse_formula(
    typed: str, columns: Sequence[str], column_named: Callable[[str], str]
) -> tuple[str, dict[str, Predictor]]:
    """The formula with awkward names in backticks, and its predictors by their columns' names."""
    found: dict[str, Predictor] = {}

    def rewrite(token: re.Match[str]) -> str:
        before = token.string[: token.start()].rstrip()
        if token["function"]:
            if token["function"] not in FUNCTIONS:
                raise InputError(
                    f"--predictors: {unknown('function', token['function'], FUNCTIONS)}"
                )
            return SYNONYMS.get(token["function"], token["function"])
        if token["sign"]:
            return sign(token["sign"], inside=before.count("(") > before.count(")"))
        if token["literal"]:
            return token["literal"]
        name = (token["quoted"] or token["name"]).replace("`", "'")
        column = column_named(token["quoted"] or token["name"])
        categorical = before.endswith(tuple(f"{function}(" for function in CATEGORICAL))
        earlier = found.get(column, Predictor(name, categorical))
        found[column] = Predictor(earlier.name, earlier.categorical and categorical)
        plain = earlier.name.isidentifier() and not iskeyword(earlier.name)
        return earlier.name if plain else f"`{earlier.name}`"

    formula = tokens(columns).sub(rewrite, typed.strip().removeprefix("~").strip())
    if not found:
        raise InputError(f"--predictors takes columns, as in 'genotype + age', got {typed!r}")
    return formula, found


def tokens(columns: Sequence[str]) -> re.Pattern[str]:
    """The pieces of a formula. A column's name is one piece, whatever signs are in it."""
    odd = sorted((c for c in columns if not re.fullmatch(WORDS, c)), key=len, reverse=True)
    names = "".join(rf"(?i:{re.escape(name)})(?!\w)|" for name in odd)
    return re.compile(
        r"`(?P<quoted>[^`]+)`"
        r"""|(?P<literal>"[^"]*"|'[^']*'|\d+\.?\d*(?! *[\w.])|(?:degree|raw) *= *\w+)"""
        rf"|(?!{names}$)(?P<function>[\w.]+)(?=\()"
        rf"|(?P<name>{names}{WORDS})"
        r"|(?P<sign>[,|~^])"
    )


def sign(written: str, inside: bool) -> str:
    """A sign as formulaic writes it. A comma between terms is a plus, as in the other flags."""
    if written == "|":
        raise InputError("--predictors takes no random effect; give the animals' column as --id")
    if written == "~":
        raise InputError("--predictors takes only the part of a formula that follows the ~")
    return {"^": "**", ",": "," if inside else " + "}[written]


def undefined_rows(formula: str, predictors: pd.DataFrame) -> Mask:
    """The rows in which a term has no finite value. A formula that cannot be used is refused."""
    from formulaic import Formula  # slow to import

    try:
        terms = Formula(formula)
        calls = {f.expr for term in terms for f in term.factors if f.eval_method.value == "python"}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the rows are reported instead
            values = Formula(["1", *(f"{{{call}}}" for call in calls)]).get_model_matrix(
                predictors, context={}, na_action="ignore", output="sparse"
            )
    except Exception as error:  # formulaic passes on whatever a term raises
        reason = str(error).partition("\n")[0]
        raise InputError(f"--predictors {formula!r} cannot be used: {reason}") from None
    if "1" not in map(str, terms) or len(terms) == 1:
        raise InputError(
            "--predictors needs a term, and keeps the intercept: leave out '0' or '- 1'"
        )
    return ~np.isfinite(values @ np.ones(values.shape[1]))
