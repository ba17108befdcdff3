"""The Castellano study: its verdicts follow from what is measured."""

import numpy as np
import pandas as pd
import pytest

from experiments.search import castellano, claims
from experiments.search.design import NAMES
from experiments.search.tables import ENDS, TURNS


@pytest.fixture(scope="module")
def study():
    return castellano.study(seed=1, quick=True)


def verdict(found, words):
    (claim,) = (claim for claim in found if words in claim.claim)
    return claim.verdict


def test_each_claim_is_measured_and_judged(study):
    expected = [
        ("looks are accurate", "holds", "2.58% in 3.08 looks"),
        ("looks are noisy", "fails", "4.16% in 14.58 looks"),
        ("payoff falls", "holds", "6.40 at cost 0.18"),
        ("at every cost", "fails", "+0.0124"),
        ("lead that shrinks", "fails", "+0.0124 and"),
        ("stops paying", "partly", "0.192 and 0.194; with whole looks, at 0.135 and 0.128"),
        ("aim above", "partly", "0.048 to 0.049"),
        ("ask less", "holds", "6.08 at cost 0.18"),
        ("less evidence", "partly", "1.32 at cost 0.18"),
        ("all the evidence", "holds", "0.13 at cost 0.18"),
        ("right biases", "holds", "1.11 at cost 0.01, 0.03 at cost 0.04, 0.51 at cost 0.1"),
        ("own accuracy", "holds", "10.408"),
        ("understates", "partly", "4%, for impressions within 3.84"),
        ("is optimal", "fails", "0.0220"),
        ("Wald", "fails", "3.8% at threshold 10 and 35.3% at threshold 13"),
    ]
    for claim, (words, judged, measured) in zip(study.claims, expected, strict=True):
        assert words in claim.claim and claim.verdict == judged and measured in claim.measured


def test_points_agree_with_theory_in_every_figure(study):
    assert [panel.name for panel in study.panels] == [f"figure-{n}" for n in range(2, 8)]
    for panel in study.panels:
        table = panel.table
        names = [column.removesuffix("_se") for column in table if column.endswith("_se")]
        z = pd.concat([(table[n] - table[f"{n}_theory"]) / table[f"{n}_se"] for n in names])
        z = z[np.isfinite(z)].abs()
        assert len(z) > 15 and (z < 1.96).mean() > 0.85, panel.name


def test_verdicts_turn_when_the_measurements_do(study):
    payoffs = study.panels[3].table.query("panel == 'a'")
    for bonus, expected in (0.05, "holds"), (0.022, "partly"), (-0.05, "fails"):
        better = payoffs["payoff_theory"] + bonus * payoffs["rule"].str.startswith("obc")
        found = claims.judge_payoffs(payoffs.assign(payoff_theory=better))
        assert verdict(found, "at every cost") == expected

    for miss, expected in (0.001, "holds"), (0.01, "partly"), (0.03, "fails"):
        ends = {name: 0.18 if "ABC" in name else 0.2 for name in NAMES.values()}
        marks = (pd.DataFrame({ENDS: ends, TURNS: 0.06}) + miss).reset_index(names="rule")
        assert [claim.verdict for claim in claims.judge_landmarks(marks)] == [expected] * 2
