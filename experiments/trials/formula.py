"""A formula of predictors as users type it, made ready for formulaic."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from keyword import iskeyword

from abm.errors import InputError, unknown

FUNCTIONS = (
    "C", "factor", "as.factor", "Treatment", "I", "log", "log2", "log10", "exp", "sqrt", "center",
    "scale", "poly",
)  # fmt: skip
# formulaic lacks these names of R's.
SYNONYMS = {"factor": "C", "as.factor": "C", "sqrt": "np.sqrt"}
REFUSED = {
    "|": "takes no random effect; give the animals' column as --id",
    "~": "takes only the part of a formula that follows the ~",
    ".": "needs each column by name, in place of the '.'",
}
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
        if function := (token["function"] or "").strip():
            if function not in FUNCTIONS:
                raise InputError(f"--predictors: {unknown('function', function, FUNCTIONS)}")
            return SYNONYMS.get(function, function)
        if token["sign"] in REFUSED:
            raise InputError(f"--predictors {REFUSED[token['sign']]}")
        if token["sign"]:  # a comma between terms is a plus, as in the other flags
            inside = before.count("(") > before.count(")")
            return {"^": "**", ",": "," if inside else " + "}[token["sign"]]
        if literal := token["literal"]:  # categories are text, also those that are numbers
            return repr(literal.strip("'\"")) if before.endswith("Treatment(") else literal
        name = (token["quoted"] or token["name"]).replace("`", "'")
        column = column_named(token["quoted"] or token["name"])
        if iskeyword(name) and before.endswith("("):  # formulaic cannot quote it there
            name += "_"
        categorical = bool(re.search(r"\b(C|factor) *\($", before))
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
    calls = "|".join(FUNCTIONS)
    return re.compile(
        r"`(?P<quoted>[^`]+)`"
        r"""|(?P<literal>"[^"]*"|'[^']*'|\d+\.?\d*(?! *[\w.])|(?:degree|raw) *= *\w+)"""
        rf"|(?!{names}$)(?P<function>[\w.]+(?=\()|(?:{calls}) +(?=\())"
        rf"|(?P<name>{names}{WORDS})"
        r"|(?P<sign>[,|~^.])"
    )
