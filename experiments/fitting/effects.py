"""Predictors and their effects in an experimenter's words, for choices and times alike."""

import re
from collections.abc import Iterator

import pandas as pd

from analysis.formatting import in_a_row
from analysis.preferences.predictors import Predictors

IN_INTERACTIONS = (
    "If a term is also in an interaction, its effect holds with its partners at 0 or at baseline."
)
_LEVEL = r"(?:C\(([^,()]+)(?:,.*?)?\)|([^:\[\]]+))\[(?:T\.)?(.*?)\](?=:|$)"


def effect_name(column: str) -> str:
    """A column of the design as a reader would write it: "line[T.south]" is "line = south"."""
    named = re.sub(_LEVEL, lambda m: f"{m[1] or m[2]} = {m[3]}", column)
    return named.replace("`", "").replace("np.", "").replace(":", " × ")


def kinds(predictors: Predictors) -> dict[str, dict[str, str | float]]:
    """Whether each column is a number, with its mean, or a category, with its baseline."""
    found: dict[str, dict[str, str | float]] = {}
    for name, values in predictors.data.items():
        if values.dtype == "category":
            shown = {
                m[3]
                for c in predictors.values
                for m in re.finditer(_LEVEL, c)
                if name in m.groups()[:2]
            }
            levels = [str(level) for level in values.cat.categories]
            baseline = next((level for level in levels if level not in shown), levels[0])
            found[str(name)] = {"kind": "category", "baseline": baseline}
        else:
            found[str(name)] = {"kind": "number", "mean": float(values.mean())}
    return found


def kinds_in_words(predictors: Predictors) -> str:
    """One sentence on how each predictor was read."""

    def parts() -> Iterator[str]:
        for name, read in kinds(predictors).items():
            if read["kind"] == "number":
                yield f"{name} as a number (mean {read['mean']:.4g})"
            else:
                yield f"{name} as a category (baseline {read['baseline']})"

    return f"The predictors were taken as follows: {in_a_row(list(parts()))}."


def at_baseline(predictors: Predictors) -> str:
    """Where the preferences of a fit with predictors hold, as in "at line = north and mean age"."""
    read = kinds(predictors).items()
    return "at " + in_a_row(
        [f"{n} = {k['baseline']}" if "baseline" in k else f"mean {n}" for n, k in read]
    )


def direction(term: str, effects: pd.DataFrame) -> str:
    """Which way a term acts, if it has one effect and is in no interaction; to go before its P."""
    factors = [re.sub(r"\[.*?\](?=:|$)", "", column).split(":") for column in effects["term"]]
    own = effects[[term in names for names in factors]]
    if len(own) != 1:
        return ""
    column, rises = own["term"].iloc[0], own["estimate"].iloc[0] > 0
    if level := re.fullmatch(_LEVEL, column):
        return f"{'higher' if rises else 'lower'} in {level[3]}, "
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
