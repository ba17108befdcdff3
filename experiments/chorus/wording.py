"""Names and numbers as the study's claims, findings and figures write them."""

import math
from collections.abc import Iterable

import pandas as pd

RULE_NAMES = {
    "strongest": "one scale",
    "species-first": "species first",
    "species-gated": "chuck gated by the whine",
    "feature-weighting": "feature weighting",
}
# How two-choice tests may differ from one-choice tests.
FORM_NAMES = {
    "plain": "one threshold",
    "shift": "a raised threshold",
    "shift+gain": "a raised threshold and less noise",
    "shared": "shared noise",
    "shift+shared": "a free threshold and shared noise",
    "all": "a free threshold and free, shared noise",
}


def p_value(log10_p: float) -> str:
    """A P value to two figures, however small."""
    if log10_p > -5:
        return f"{10**log10_p:.{1 - math.floor(log10_p)}f}"
    power = str(math.floor(log10_p)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{10 ** (log10_p % 1):.1f} × 10{power}"


def p_text(p: float) -> str:
    return p_value(math.log10(p))


def deviance(fit: pd.Series) -> str:
    return f"{fit['deviance']:.1f} on {fit['df']:.0f} df (P = {p_text(fit['p_value'])})"


def minus(value: float) -> str:
    """To two decimals, with a true minus sign."""
    return f"{value:z.2f}".replace("-", "−")


def listed(items: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
