"""Predictors and their effects in an experimenter's words, for choices and times alike."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from analysis.formatting import in_a_row
from analysis.preferences.predictors import Predictors, Term

IN_INTERACTIONS = (
    "If a term is also in an interaction, its effect holds with its partners at 0 or at baseline."
)
_FACTOR = re.compile(r"(?:`[^`]*`|\[.*?\](?=:|$)|[^:])+")  # a level may itself hold a colon
_LEVEL = re.compile(r"(?!poly\()(?:C\(`?(.+?)`?(?:,.*)?\)|`?(.+?)`?)\[(?:T\.)?(.*)\]")


def _factors(column: str) -> Iterator[tuple[str, str | None]]:
    """The factors of a term or of one of its columns: each one's name, and any level."""
    for factor in _FACTOR.findall(column):
        if found := _LEVEL.fullmatch(factor):
            yield found[1] or found[2], found[3]
        else:
            plain = re.sub(r"^C\((.+?)(,.*)?\)$", r"\1", factor)
            yield plain.replace("`", "").replace(" ** ", "^"), None


def effect_name(column: str) -> str:
    """A column of the design as a reader would write it: "line[T.south]" is "line = south"."""
    return " × ".join(
        name if level is None else f"{name} = {level}" for name, level in _factors(column)
    )


def quantity_name(quantity: str) -> str:
    """The same for what groups are compared in, if that is the effect of a predictor."""
    before, found, column = quantity.partition("effect of ")
    return found + effect_name(column) if found and not before else quantity


def kinds(predictors: Predictors) -> dict[str, dict[str, str | float]]:
    """Whether each column is a number, with its mean, or a category, with its baseline."""
    return {
        name: {"kind": "number", "mean": float(value)}
        if predictors.data[name].dtype.kind == "f" and value == predictors.data[name].mean()
        else {"kind": "category", "baseline": str(value)}
        for name, value in predictors.typical.items()
    }


def kinds_in_words(predictors: Predictors) -> str:
    """One sentence on how each predictor was read."""
    parts = [
        f"{name} as a number (mean {read['mean']:.4g})"
        if read["kind"] == "number"
        else f"{name} as a category (baseline {read['baseline']})"
        for name, read in kinds(predictors).items()
    ]
    return f"The predictors were taken as follows: {in_a_row(parts)}."


def at_baseline(predictors: Predictors) -> str:
    """Where the preferences of a fit with predictors hold, as in "at line = north and mean age"."""
    read = kinds(predictors).items()
    return "at " + in_a_row(
        [f"{n} = {k['baseline']}" if "baseline" in k else f"mean {n}" for n, k in read]
    )


def direction(term: Term, terms: Sequence[Term], effects: pd.DataFrame) -> str:
    """Which way a term acts, if no other effect is made from its column; to go before its P."""
    related = [
        c for other in terms if {*other.variables} & {*term.variables} for c in other.columns
    ]
    if len(related) != 1 or len(term.factors) > 1:
        return ""
    ((_, level),) = _factors(related[0])
    rises = effects.set_index("term")["estimate"][related[0]] > 0
    if level is not None:
        return f"{'higher' if rises else 'lower'} in {level}, "
    return f"{'rising' if rises else 'falling'} with it, "


def drawn_effects(effects: pd.DataFrame, predictors: Predictors) -> pd.DataFrame:
    """The effects with the formula's term that each is `of`, and a label with its unit."""
    read, owner, label = kinds(predictors), {}, {}
    for term in predictors.terms:
        unit = ""
        if len(term.factors) == 1:
            baseline = read[term.variables[0]].get("baseline") if term.variables else None
            unit = ", per unit" if baseline is None else f", against {baseline}"
        for column in term.columns:
            owner[column], label[column] = term.name, effect_name(column) + unit
    known = effects[effects["term"].isin(owner)]
    return known.assign(of=known["term"].map(owner), effect=known["term"].map(label))
