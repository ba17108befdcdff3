"""The Castellano study: its verdicts follow from what is measured."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from experiments.search import arguments, castellano, claims
from experiments.search.design import ABC, ALL_READINGS, BEST, MIXED, NAMES, NO_CHOICE
from experiments.search.tables import ENDS, TURNS


def table(models, make, **grid):
    """A row for each model and each point of the grid, with the columns that `make` gives."""
    points = [dict(zip(grid, point, strict=True)) for point in product(*grid.values())]
    rows = [m._asdict() | p | make(m, *p.values()) for m, p in product(models, points)]
    return pd.DataFrame(rows)


def accuracy_row(model, noise, bound):
    is_abc = model.rule == "abc"
    error = (0.1 if noise == 3 else 0.05) / bound + is_abc * (0.001 if noise == 3 else -0.001)
    return {"error": error, "time": bound + is_abc}


def best_row(model, cost):
    lead = model.rule.startswith("obc") * (0.1 - 0.2 * cost)
    strategy = {"threshold": 13 - 40 * cost, "bias": 3 - 40 * cost, "start": 20 * cost - 1.5}
    payoff = {"payoff_theory": 12 - 20 * cost + lead - (model == NO_CHOICE), "chooses": True}
    return strategy | payoff | {"bound": 4.6 - 10 * cost}


# Made-up measurements under which every claim holds.
ACCURACY = table(ALL_READINGS, accuracy_row, noise_sd=[1, 3], bound=[4, 8])
STRATEGIES = table([*ALL_READINGS, BEST, NO_CHOICE], best_row, cost=[0.01, 0.1, 0.2])
KINDS = pd.DataFrame({"start": -1, "false_negative": 0.5, "false_positive": 0.1}, [0.01])
LINES = pd.DataFrame({"noise_sd": 3, "distance": [1, 2], "line": [0.9, 1.9], "curve": [1, 2]})
LINES["share"] = 0.5
SLOPES = pd.DataFrame({"noise": [0.1, 1, 10], "slope": [4.391, 1, 0]})
TIMES = pd.DataFrame([{"noise_sd": 3, "error": 0.04, "obc": 10, "abc": 11, "fastest": 10}])
WALD = pd.DataFrame({"kind": ["accepted", "rejected"], "rate": 0.01, "allowed": 0.02})
WALD = WALD.assign(threshold=10, lower=-4, upper=4)
BIASES = pd.DataFrame({"unbiased": 9, "both": [11.8, 10]}, [0.01, 0.1])
CALLS = table(
    [ABC],
    lambda _, heard, quality: {"acceptance_theory": 1 / quality, "mate_quality_theory": quality},
    males_heard=[2, 10],
    heard_quality=[7, 13],
)
PAIRS = table(ALL_READINGS, lambda _: {"worse": 0.2, "better": 0.7})
RACES = table(ALL_READINGS, lambda _, n: {"mate_quality_theory": 12 + n}, males_at_once=[1, 2])


def changed(measured, where, **columns):
    """The table with these columns worked out anew, in the rows `where` a condition is met."""
    new = measured.copy()
    for name, formula in columns.items():
        new[name] = new[name].astype(float).mask(measured.eval(where), measured.eval(formula))
    return new


def races(measured):
    return arguments.races_choose_well(measured, RACES)


def bias_pays(measured):
    return arguments.bias_pays(measured, STRATEGIES)


def gain_is_neutral(measured):
    return arguments.gain_is_neutral(measured["unbiased"])


OBCS, NOT_MIXED, ALL = "rule != 'abc'", "rule in ['obc', 'obc_plugin']", "index == index"
TURNED = [
    (
        claims.with_accurate_looks,
        ACCURACY,
        OBCS,
        {"error": "0 * error", "time": "time + 5"},
        "fails",
    ),
    (claims.with_accurate_looks, ACCURACY, OBCS, {"time": "time + 5"}, "partly"),
    (claims.with_noisy_looks, ACCURACY, NOT_MIXED, {"error": "error + 0.01"}, "depends"),
    (claims.with_noisy_looks, ACCURACY, OBCS, {"error": "error + 1", "time": "time + 1"}, "fails"),
    (claims.wider_bounds_make_up, ACCURACY, "bound == 8", {"error": "2 * error"}, "fails"),
    (arguments.bounds_trade_speed, ACCURACY, ALL, {"time": "1 / time"}, "partly"),
    (claims.payoff_falls, STRATEGIES, ALL, {"payoff_theory": "cost"}, "fails"),
    (
        claims.obc_pays_more,
        STRATEGIES,
        NOT_MIXED,
        {"payoff_theory": "payoff_theory - 1"},
        "depends",
    ),
    (claims.obc_pays_more, STRATEGIES, OBCS, {"payoff_theory": "payoff_theory + cost"}, "partly"),
    (claims.obc_pays_more, STRATEGIES, OBCS, {"payoff_theory": "payoff_theory - 0.07"}, "fails"),
    (claims.obc_trends, STRATEGIES, OBCS, {"bound": "cost"}, "partly"),
    (claims.abc_trends, STRATEGIES, "rule == 'abc'", {"start": "-start"}, "partly"),
    (claims.traits_go_together, STRATEGIES, ALL, {"threshold": "cost"}, "fails"),
    (claims.start_meets_bound, STRATEGIES, ALL, {"bound": "bound + 1"}, "fails"),
    (claims.bias_changes_sign, STRATEGIES, ALL, {"bias": "-bias"}, "fails"),
    (claims.start_opposes_bias, STRATEGIES, "cost > 0.1", {"start": "-start"}, "partly"),
    (claims.biases_follow_obc, STRATEGIES, NOT_MIXED, {"bias": "bias + 2"}, "depends"),
    (claims.cheap_time_means_caution, KINDS, ALL, {"false_positive": "start + 1.3"}, "partly"),
    (bias_pays, BIASES, ALL, {"both": "unbiased + 0.5"}, "fails"),
    (gain_is_neutral, BIASES, ALL, {"unbiased": "index"}, "fails"),
    (arguments.line_is_close, LINES, ALL, {"line": "line / 2"}, "fails"),
    (arguments.line_understates, LINES, "distance == 1", {"line": "curve + 0.1"}, "partly"),
    (arguments.slope_follows_accuracy, SLOPES, ALL, {"slope": "9 * slope"}, "partly"),
    (arguments.obc_is_fastest, TIMES, ALL, {"fastest": "obc - 1"}, "partly"),
    (arguments.obc_is_fastest, TIMES, ALL, {"obc": "abc + 1"}, "fails"),
    (
        arguments.obc_is_the_limit,
        STRATEGIES,
        "rule == 'optimal'",
        {"payoff_theory": "20 + cost"},
        "fails",
    ),
    (arguments.bounds_fix_errors, WALD, "kind == 'rejected'", {"rate": "3 * rate"}, "fails"),
    (
        arguments.poor_calls_raise_acceptance,
        CALLS,
        ALL,
        {"acceptance_theory": "heard_quality"},
        "fails",
    ),
    (
        arguments.good_calls_raise_choosiness,
        CALLS,
        "males_heard == 2",
        {"mate_quality_theory": "males_heard"},
        "partly",
    ),
    (races, PAIRS, "rule == 'obc_mixed'", {"better": "worse / 2"}, "depends"),
]


@pytest.mark.parametrize(("judge", "measured", "where", "columns", "verdict"), TURNED)
def test_other_measurements_change_the_verdict(judge, measured, where, columns, verdict):
    assert judge(measured).verdict == "holds"
    assert judge(changed(measured, where, **columns)).verdict == verdict


def landmarks(scale):
    def row(model, time):
        ends = 3.6 if model == ABC else 3.9
        return {"rule": NAMES[model], ENDS: scale * ends / time, TURNS: scale * 0.9 / time}

    return table(ALL_READINGS, row, search_time=[10, 20, 30])


def rearing(scale):
    def row(_, heard, threshold):
        return {"heard_quality": 10, "time_theory": np.exp(9 * scale if heard else threshold)}

    return table([ABC], row, males_heard=[0, 10], threshold=[7, 10, 13])


UNTESTABLE = [
    (claims.choice_ends, landmarks, "18.9 to 20.5 looks", "none of the search times"),
    (claims.bias_turns, landmarks, "at 12.9 to 18.0 looks", "at none of the search times"),
    (arguments.calls_slow_choice, rearing, "from 7.0 to 9.0", "hold at none"),
]


@pytest.mark.parametrize(("judge", "measured", "where", "nowhere"), UNTESTABLE)
def test_an_untestable_claim_says_where_it_would_hold(judge, measured, where, nowhere):
    assert judge(measured(1)).verdict == "untestable"
    assert where in judge(measured(1)).measured and nowhere in judge(measured(0.3)).measured


@pytest.fixture(scope="module")
def study():
    with pytest.MonkeyPatch.context() as patch:  # coarser grids, which change no verdict
        patch.setattr(castellano, "SEARCH_TIMES", [15, 20, 25])
        patch.setattr(castellano, "GROUPS", [1, 2, 10])
        patch.setattr(castellano, "HEARD", [2, 50])
        return castellano.study(seed=1, quick=True)


def test_every_claim_has_a_place_a_pass_mark_and_a_test_that_turns_it(study):
    tested = {judge(measured).claim for judge, measured, *_ in TURNED}
    tested |= {judge(measured(1)).claim for judge, measured, *_ in UNTESTABLE}
    assert sorted(claim.claim for claim in study.claims) == sorted(tested)
    assert all(claim.place and claim.pass_mark for claim in study.claims)


def test_the_claims_that_do_not_simply_hold_are_measured_and_judged(study):
    expected = [
        ("looks are noisy", "depends", "4.02% in 15.29 looks"),
        ("at every cost", "depends", "mixed, +0.0364"),
        ("stops paying", "untestable", "mixed, 20.3 to 21.2 looks"),
        ("changes sign", "untestable", "to 19.3 looks"),
        ("threshold and bound fall", "partly", "bound from 5.19 to 2.95"),
        ("too low", "partly", "23%, but overstates it by up to 4% within 3.84"),
        ("no rule is faster", "partly", "16.74 looks, the simple rule 16.77"),
        ("upper limit", "fails", "0.0220"),
        ("Wald", "fails", "3.8% against 0.034%"),
        ("take longer", "untestable", "from 7.0 to 10.1"),
    ]
    doubtful = [claim for claim in study.claims if claim.verdict != "holds"]
    for claim, (words, judged, measured) in zip(doubtful, expected, strict=True):
        assert words in claim.claim and claim.verdict == judged and measured in claim.measured
    for claim in doubtful[:2]:
        assert claim.under("holds") == [NAMES[MIXED].removeprefix("OBC, ")]


def test_points_agree_with_theory_in_every_figure(study):
    names = [f"{'our-' * (n > 6)}figure-{n}" for n in range(2, 10)]
    assert [panel.name for panel in study.panels] == names
    for panel in study.panels:
        table = panel.table
        names = [column.removesuffix("_se") for column in table if column.endswith("_se")]
        z = pd.concat([(table[n] - table[f"{n}_theory"]) / table[f"{n}_se"] for n in names])
        z = z[np.isfinite(z)].abs()
        assert len(z) > 15 and (z < 1.96).mean() > 0.85, panel.name
