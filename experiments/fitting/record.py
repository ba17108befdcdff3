"""One group of a fit of choices, as `fit.json` records it."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.preferences.groups import GroupFit
from analysis.preferences.scale import Scale

TESTS_IN_JSON = 10_000  # beyond this, the tables with rows for each test are left to the CSV files
STIMULI_WITH_COVARIANCE = 100  # beyond this it would be most of the file


def group_record(group: GroupFit) -> dict[str, Any]:
    """The group's object, but for its name and tallies."""
    fit = (group.scale or group.main_fit).fit
    results: dict[str, Any] = {
        "anchored": fit.design.reference is None,
        "reference": group.scale and group.scale.reference,
        "method": fit.method,
        "individuals": group.main_fit.uncertainty.individuals,
        "individual_sd": group.individual_sd,
        "variation": group.variation,
        "acts_on": group.acts_on,
        "effects": group.effects,
        "tests": group.tests,
        "side_bias": group.side_bias,
        "preferences": {},
        "extras": {},
        "covariance": None,
        **dict.fromkeys(("deviance", "df", "p_value")),
    }
    if scale := group.scale:
        listed = len(scale.tests.offered) <= TESTS_IN_JSON
        results |= {
            "preferences": _keyed(scale.preferences),
            **scale.goodness._asdict(),
            "log_likelihood": fit.log_likelihood,
            "intervals": "profile" if fit.profiled else "wald",
            "extras": _keyed(scale.extras),
            "covariance": _covariance(group, scale),
            "choices": scale.choices if listed else None,
            "differences": scale.differences if listed else None,
            "models": scale.models,
        }
    if function := group.function:
        results["traits"] = {
            "shape": function.shape,
            "method": function.fit.method,
            "log_likelihood": function.fit.log_likelihood,
            "slopes": _keyed(function.slopes),
            "intercepts": _keyed(function.intercepts),
            "peaks": _keyed(function.peaks),
            "curvature": function.curvature and function.curvature._asdict(),
        }
    if group.latency is not None:
        results["latency"] = group.latency
    return results


def _keyed(table: pd.DataFrame) -> dict[str, Any]:
    """Rows by their first column."""
    return {row.pop(table.columns[0]): row for row in table.to_dict("records")}


def _covariance(group: GroupFit, scale: Scale) -> dict[str, Any] | None:
    """That of the preferences, the extras and the SDs between animals, as they are reported."""
    stimuli = len(scale.tests.stimuli)
    if stimuli > STIMULI_WITH_COVARIANCE:
        return None
    fitted, extras = group.covariance, scale.fit.extras
    slopes = np.ones(len(fitted))
    for place, (name, value) in enumerate(extras.items(), stimuli):
        slopes[place] = {"gain": value, "shared_noise": 1 - value}.get(name, 1)  # fitted as logs
    return {
        "parameters": list(fitted.index),
        "matrix": fitted.to_numpy() * np.outer(slopes, slopes),
    }
