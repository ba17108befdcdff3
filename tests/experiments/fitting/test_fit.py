import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri
from scipy.stats import chi2_contingency

from analysis.preferences.groups import holm
from analysis.preferences.probability import log_two_callers
from matechoice import InputError, fit
from verification.coverage import SCENARIOS, coverage

COLUMNS = ["stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response"]


def table(*rows, more=()):
    return pd.DataFrame(rows, columns=[*COLUMNS, *more])


def said(result):
    return " ".join(repr(result).split())


def test_non_responses_put_both_stimuli_on_the_scale():
    trials = pd.DataFrame({"pick": ["red"] * 14 + ["white"] + ["none"] * 5})
    result = fit(trials, choice="pick", offered="red,white", no_response="none", method="ml")
    assert result.preferences["estimate"].tolist() == pytest.approx([0.581047, -1.231510], abs=1e-6)
    assert "70% choose red, 5% choose white and 25% do not respond" in said(result)


def test_without_non_responses_only_differences_from_the_reference_are_given():
    trials = table(("Long", "short", 15, 5, None))
    lead = np.sqrt(2) * ndtri(0.75)
    assert fit(trials, method="ml").preferences["estimate"].tolist() == pytest.approx([lead, 0])
    turned = fit(trials, method="ml", reference="long")
    assert turned.preferences["estimate"].tolist() == pytest.approx([0, -lead])
    assert "Differences only, from Long" in said(turned)


@pytest.mark.parametrize("method", ["jeffreys", "ml"])
def test_twenty_of_twenty_is_finite_and_flagged(method):
    result = fit(table(("a", "", 20, 0, 0), ("b", "", 13, 0, 7)), method=method)
    assert result.preferences["one_sided"].tolist() == [True, False]
    found = result.preferences.loc[0, ["estimate", "low", "high"]].tolist()
    assert found == pytest.approx([2.1018, 1.0966, 3.8058], abs=1e-3)
    assert "One-sided result for 'a'" in result.to_dict()["warnings"][0]


def test_stimuli_offered_alone_are_compared_as_a_g_test_would():
    (row,) = fit(
        table(("a", "", 7, 0, 4), ("b", "", 2, 0, 7)), method="ml"
    ).differences.itertuples()
    assert row.difference == pytest.approx(ndtri(7 / 11) - ndtri(2 / 9))
    g_test = chi2_contingency([[7, 4], [2, 7]], correction=False, lambda_=0)
    assert row.p_value == pytest.approx(g_test.pvalue, rel=1e-5)


@pytest.mark.parametrize(
    ("wins", "trials", "verdict", "phrase"),
    [
        ((14, 14, 3), 20, "fits", "One scale fits"),
        ((17, 17, 17), 20, "fails", "One scale does not fit"),
        ((1, 1, 1), 2, "sparse", "too few trials"),
    ],
)
def test_a_circle_of_preferences_is_called_a_misfit_in_words(wins, trials, verdict, phrase):
    pairs = zip(["ab", "bc", "ca"], wins, strict=True)
    result = fit(table(*[(a, b, k, trials - k, None) for (a, b), k in pairs]))
    assert result.goodness["verdict"].tolist() == [verdict]
    assert phrase in said(result)


def test_the_model_that_made_the_counts_is_named_and_recovered():
    z = {"a": 0.8, "b": 0.0, "c": -0.5}
    rows = [(s, "", round(2000 * ndtr(z[s])), 0, round(2000 * ndtr(-z[s]))) for s in z]
    for a, b in ("ab", "bc", "ac"):
        rows.append((a, b, *np.round(2000 * np.exp(log_two_callers(z[a] - 0.6, z[b] - 0.6)))))
    result = fit(table(*rows), model="shift")
    assert result.extras["estimate"].tolist() == pytest.approx([0.6], abs=0.003)
    assert "The shift model fits best" in said(result)


def test_a_gain_that_runs_away_is_refused():
    trials = table(("a", "", 10, 0, 10), ("b", "", 10, 0, 10), ("a", "b", 20, 0, 0))
    with pytest.raises(InputError, match="gain runs away"):
        fit(trials, model="gain")


def test_a_bootstrap_reports_the_seed_that_repeats_it():
    trials = table(("a", "b", 14, 6, None), ("b", "c", 12, 8, None), ("c", "a", 9, 11, None))
    first = fit(trials, bootstrap=200)
    assert fit(trials, bootstrap=200, seed=first.settings.seed).to_dict() == first.to_dict()
    assert f"seed {first.settings.seed}" in first.methods


def test_groups_differ_as_a_g_test_of_their_counts_says():
    rows = [("a", "b", 43, 29, 16, "one"), ("b", "a", 43, 16, 16, "two")]
    result = fit(table(*rows, more=["diet"]), by="diet", method="ml")
    g_test = chi2_contingency([[43, 29, 16], [16, 43, 16]], lambda_=0)
    overall = result.group_tests.iloc[0]
    assert (overall["statistic"], overall["p_value"]) == pytest.approx(g_test[:2], rel=1e-6)
    apart = result.preferences.pivot(index="stimulus", columns="group", values="estimate")
    gap = apart["one"] - apart["two"]
    found = result.group_differences.set_index("quantity")["difference"]
    assert found["a less b"] == pytest.approx(gap["a"] - gap["b"])


def test_a_group_that_only_responds_less_favours_the_same_stimuli():
    rows = [("a", "b", 611, 340, 49, "keen"), ("a", "b", 437, 217, 346, "shy")]
    tests = fit(table(*rows, more=["g"]), by="g").group_tests.set_index("differ_in")["p_value"]
    assert tests["preferences"] < 1e-10
    assert tests["relative preferences"] > 0.1


def test_holms_correction_steps_down():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_repeats_of_a_stubborn_animal_count_for_about_one_trial():
    animals = pd.DataFrame({"who": range(40), "big": [10] * 28 + [0] * 12})
    animals["small"] = 10 - animals["big"]

    def width(trials, **options):
        row = fit(trials, counts="big,small", **options).preferences.iloc[0]
        return row["high"] - row["low"]

    once = width(animals // 10, independent=True)
    assert width(animals, id="who") == pytest.approx(once, rel=0.08)
    assert width(animals, independent=True) == pytest.approx(once / np.sqrt(10), rel=0.05)


def test_ids_change_nothing_if_no_animal_was_tested_twice():
    trials = pd.DataFrame({"who": range(20), "pick": ["a"] * 13 + ["b"] * 7})
    options = {"choice": "pick", "offered": "a,b"}
    assert fit(trials, id="who", **options).preferences.equals(fit(trials, **options).preferences)


def test_intervals_cover_the_preferences_of_simulated_agents():
    share, _ = coverage(SCENARIOS["pair"], experiments=70, seed=1, population=64)
    assert share == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 70))


def test_unlinked_stimuli_are_named_with_the_rows_to_skip():
    trials = table(("x", "y", 5, 5, None), ("a", "b", 9, 3, None), ("b", "c", 4, 4, None))
    with pytest.raises(InputError, match=r"'x', 'y'.*--skip-rows 1 "):
        fit(trials)
    assert fit(trials, skip_rows=1).preferences["stimulus"].tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bootstrap": 2.5}, "a whole number"),
        ({"bootstrap": 10, "seed": -1}, "seed must be"),
        ({"model": "shifted"}, "did you mean 'shift'"),
        ({"shape": "peaked"}, "needs --traits"),
        ({"bootstrap": 10**6}, "from 1 to 100,000"),
        ({"reference": "a"}, "0 is already fixed"),
        ({"model": "gain"}, "one-choice and two-choice"),
    ],
)
def test_settings_that_cannot_apply_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(table(("a", "b", 9, 3, 2)), **options)


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.lists(st.tuples(st.permutations("abc"), st.integers(0, 2)), min_size=2, max_size=30))
def test_trials_one_a_row_give_the_results_of_their_tallies(drawn):
    rows = [(x, y, (x, y, "none")[pick]) for (x, y, _), pick in drawn]
    trials = pd.DataFrame(rows, columns=["left", "right", "pick"])
    result = fit(trials, stimuli="left,right", choice="pick", no_response="none")
    (group,) = json.loads(json.dumps(result.to_dict(), allow_nan=False))["groups"]
    tallies = [(*t["stimuli"], *t["chosen"], t["no_response"]) for t in group["tallies"]]
    assert sum(sum(tally[2:]) for tally in tallies) == len(rows)
    for row in fit(table(*tallies)).preferences.itertuples():
        found = [group["preferences"][row.stimulus][end] for end in ("estimate", "low", "high")]
        assert found == pytest.approx([row.estimate, row.low, row.high], abs=1e-3)
