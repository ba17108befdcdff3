"""Every claim's verdict follows from measurements: here, from tables made up to agree or not."""

import inspect
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from experiments.chorus import claims, phelps, printed, tables

GRID = np.arange(-6, 7) / 2


def surfaces(agree):
    exact = phelps.surfaces().query("a in @GRID and b in @GRID")
    line = 0.5 - (exact["a"] - exact["b"]) / 13
    muddled = dict.fromkeys(["recognition", "traditional", "forced", "no_response"], line)
    return [
        exact if agree else exact.assign(**muddled | {"no_response": 0.5, "unforced": 1 - line})
    ]


def powers(agree):
    table = pd.DataFrame(combinations(GRID, 2), columns=["b", "a"])
    strong, apart = table["b"] >= 1, (table["a"] > 1) & (table["b"] <= 0)
    alone, referent = np.where(strong, 0.1, 0.9), np.where(strong | apart, 0.9, 0.1)
    made = {"one-choice": alone, "referent": referent}
    return [table.assign(**{name: p if agree else 1 - p for name, p in made.items()})]


def zones(agree):
    return [pd.DataFrame({"setting": ["few"], "marginal": 0.2 * agree, "effective": -0.2})]


def undetected(agree):
    return [pd.DataFrame({"recognised": [0.6, 0.9], "power": [0.9, 0.2 if agree else 0.8]})]


def exact_tests(agree):
    return [tables.printed_tests() if agree else tables.printed_tests().assign(log10_p=-1.0)]


def rivals(agree):
    index = pd.MultiIndex.from_product([tables.RULE_NAMES, tables.FORMS], names=["rule", "form"])
    fit = {"deviance": [30.0, 20, 20, 20] * 4, "df": 10, "p_value": 0.001 if agree else 0.4}
    fit["shift"] = 0.5 if agree else -0.5
    return [pd.DataFrame(fit | {"attraction_weight": 2, "ratio_p": 0.4 if agree else 0.01}, index)]


def scale(agree):
    yes, no = (0.01, 0.4) if agree else (0.4, 0.01)
    fit = {"deviance": 20.0, "df": 10, "shift": 0.5, "low": 0.1, "high": 0.9}
    fit |= {"p_value": no, "bootstrap_p": yes, "ratio_bootstrap_p": yes}
    bonus = pd.DataFrame({"estimate": 1.0, "p_value": no}, ["plain"])
    return [pd.DataFrame(fit, ["plain", "shift", "shift+gain"]), bonus]


def study_3(agree):
    names = "slope", "r_squared", "excess_no_response", "latency_r_squared"
    ranges = {f"{name}_low": 0 for name in names} | {f"{name}_high": 29 * agree for name in names}
    summary = pd.DataFrame({"female": ["waits"], "estimator": "Jeffreys"} | ranges)
    pairs = pd.DataFrame({"one_choice": [1.0], "two_choice": 1.5})
    return [tables.printed_tests(), pairs, summary]


def residuals(agree):
    shares = dict.fromkeys(["none_outside", "not_significant"], (0.9 if agree else 0.3, 0.1))
    return [pd.DataFrame({"weight": [1, 2]} | shares)]


def deferral(agree):
    latency = [4, 2 if agree else 4]
    return [pd.DataFrame({"look_cost": 0.02, "difference": [0, 1], "choice_latency": latency})]


MADE_UP = {
    claims.judge_model: surfaces,
    claims.judge_power: powers,
    claims.judge_sensitivity: zones,
    claims.judge_undetected: undetected,
    claims.judge_tests: exact_tests,
    claims.judge_rivals: rivals,
    claims.judge_scale: scale,
    claims.judge_study_3: study_3,
    claims.judge_residuals: residuals,
    claims.judge_deferral: deferral,
}


@pytest.mark.parametrize("judge", MADE_UP, ids=lambda judge: judge.__name__)
def test_other_measurements_change_every_verdict(judge):
    agreeing, contrary = (list(judge(*MADE_UP[judge](agree))) for agree in (True, False))
    assert agreeing
    for one, other in zip(agreeing, contrary, strict=True):
        assert one.place
        assert one.pass_mark
        if one.verdict == "untestable":
            nowhere = [any(w in claim.note for w in (" none ", " no ")) for claim in (one, other)]
            assert nowhere == [False, True], one.claim
        else:
            assert one.verdict == "holds", one.claim
            assert other.verdict in ("fails", "partly"), one.claim


def test_every_claim_of_the_study_comes_from_a_judge_that_is_tested():
    judges = {value for name, value in vars(claims).items() if name.startswith("judge_")}
    assert judges == set(MADE_UP)
    script = inspect.getsource(phelps)
    assert all(f"*claims.{judge.__name__}(" in script for judge in judges)
    assert "Claim(" not in script


def test_a_claim_about_power_that_holds_under_one_reading_depends_on_it():
    (table,), (good, bad, *_) = powers(True), printed.READINGS
    judged = claims.judge_power(table.assign(**{good: table["referent"], bad: table["one-choice"]}))
    assert [claim.verdict for claim in judged] == ["holds", "holds", "depends", "depends"]


def test_one_hierarchy_that_fits_in_any_form_spoils_the_conclusion():
    (table,) = rivals(True)
    table.loc[("species-gated", "shift+shared"), "p_value"] = 0.06
    assert next(claims.judge_rivals(table)).verdict == "partly"


def test_weighting_is_contradicted_only_if_a_common_change_is_needed_beside_it():
    (table,) = rivals(True)
    *_, contradicted = claims.judge_rivals(table.assign(deviance=20.0))
    assert contradicted.verdict == "partly"
