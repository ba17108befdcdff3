"""A model's parameters as a table, for the command line and the manual."""

import pandas as pd
from pydantic.fields import FieldInfo

from abm.engine.parameters import about, allowed
from analysis.results.catalogue import ModelClass, model_class


def describe(model: ModelClass | str) -> pd.DataFrame:
    """A model's parameters, as `matechoice models MODEL` lists them.

    Parameters
    ----------
    model
        A model's class, such as `MateSearch`, or its name.

    Returns
    -------
    DataFrame
        One row a parameter: its symbol, default, allowed values, unit and meaning, and the rules
        that use it. `rules` is empty for a parameter of the world.

    Examples
    --------
    >>> describe("search").set_index("parameter").loc["cost", "meaning"]
    'cost of time'
    """
    kind = model_class(model)
    book = kind.rulebook
    rules = [rule for variants in book.rules.values() for rule in variants] if book else []
    fields = dict(kind.world_class.model_fields)
    for rule in rules:
        fields = fields | {k: v for k, v in rule.world.model_fields.items() if k not in fields}
    rows = [
        {
            "parameter": name,
            "symbol": about(field).symbol,
            "default": _default(field),
            "allowed": ", ".join(book.rules) if book and name == book.parameter else allowed(field),
            "unit": about(field).unit,
            "meaning": about(field).meaning,
            "rules": ", ".join(dict.fromkeys(rule.name for rule in rules if name in rule.uses)),
        }
        for name, field in fields.items()
    ]
    return pd.DataFrame(rows)


def as_typed(value: object) -> str:
    """A parameter's value as it is typed on the command line, with every digit."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def _default(field: FieldInfo) -> str:
    if field.default is None or field.default_factory:
        return about(field).default_text or "none"
    return about(field).default_text or as_typed(field.default)
