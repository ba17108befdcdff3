"""Fits with individuals and predictors. Values from lme4 are its probit `glmer`'s, times √2."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import chdtrc, ndtr, ndtri
from scipy.stats import ttest_ind

from analysis.preferences import deviations
from analysis.preferences.individuals import Reference
from matechoice import InputError, fit
from verification.individuals import SCENARIOS, experiment

BUSY = pd.DataFrame(
    {
        "male": range(24),
        "line": np.repeat(["north", "south"], 12),
        "a": [1, 0, 1, 2, 0, 1, 1, 2, 0, 1, 1, 34, 4, 3, 5, 4, 3, 5, 4, 2, 5, 4, 3, 4],
        "b": [4, 3, 5, 4, 4, 3, 4, 5, 3, 5, 3, 14, 1, 1, 2, 1, 0, 2, 1, 1, 1, 2, 1, 2],
    }
)
LOCI = pd.DataFrame(
    {
        "one": list("AAAABBBB"),
        "two": list("AABBAABB"),
        "a": [1, 2, 4, 3, 5, 3, 7, 8],
        "b": [7, 8, 5, 4, 5, 4, 2, 3],
    }
)


def of_ten(wins, **columns):
    return pd.DataFrame({**columns, "a": wins, "b": 10 - np.array(wins)})


def group(table, **options):
    return fit(table, counts="a,b", **options).groups[0]


def choices(own, tests, repeats, forced=False, seed=1):
    """One row a trial, of animals whose preferences over their thresholds are the rows of `own`."""
    rng = np.random.default_rng(seed)
    who, test = np.divmod(np.repeat(np.arange(len(own) * len(tests)), repeats), len(tests))
    offered = np.array(tests)[test]
    responses = own[who[:, None], offered] + rng.normal(size=offered.shape)
    chosen = (responses == responses.max(axis=1, keepdims=True)) & (forced | (responses > 0))
    table = pd.DataFrame({"who": who})
    for place, letter in enumerate("ab"[: offered.shape[1]]):
        table[f"stimulus_{letter}"] = np.array(list("uvwxyz"))[offered[:, place]]
        table[f"chose_{letter}"] = chosen[:, place].astype(int)
    return table.assign(no_response=np.nan if forced else 1 - chosen.sum(axis=1))


def test_a_busy_male_does_not_outvote_his_line_and_groups_share_one_sd():
    result = fit(BUSY, counts="a,b", id="male", by="line", method="ml")
    north, south = (g.scale.fit.preferences["a"] for g in result.groups)
    assert (north, south - north) == pytest.approx((-0.859, 1.875), abs=6e-4)
    assert [g.individual_sd for g in result.groups] == pytest.approx([0.556] * 2, abs=6e-4)
    assert result.group_tests["statistic"].item() == pytest.approx(20.11, abs=0.006)
    assert result.group_tests["p_value"].item() < 0.001


def test_a_predictor_gives_what_groups_give():
    found = group(BUSY, id="male", predictors="line", method="ml")
    assert found.effects["estimate"].tolist() == pytest.approx([-0.859, 1.875], abs=6e-4)
    assert found.tests["statistic"].item() == pytest.approx(20.11, abs=0.006)


def test_animals_differ_in_the_effect_of_a_treatment_that_each_of_them_had():
    wins = [10, 9, 10, 8, 9, 10, 9, 2, 1, 3, 9, 2, 1, 2, 1, 3, 1, 2, 2, 9, 8, 9, 3, 8]
    fish = of_ten(wins, fish=[*range(12)] * 2, side=np.repeat(["left", "right"], 12))
    apart = fit(fish, counts="a,b", id="fish", by="side")
    together = group(fish, id="fish", predictors="side")
    assert apart.groups[0].variation.individuals == 12
    assert 0.15 < together.tests["p_value"].item() < 0.25  # a paired t test gives 0.2
    assert apart.group_tests["p_value"].item() == pytest.approx(together.tests["p_value"][0], 1e-3)
    effect = together.variation.effect_sds["side"]
    assert apart.groups[0].variation.effect_sds["group"] == pytest.approx(effect, 1e-3)


def test_wholly_consistent_animals_count_once_each():
    females = of_ten([10] * 7 + [0] * 3, female=range(10))
    found = group(females, id="female", method="ml")
    assert found.individual_sd == np.inf
    assert 0.2 < found.scale.differences["p_value"].item() < 0.35  # the sign test gives 0.34
    assert ndtr(found.scale.fit.preferences["a"] / np.sqrt(2)) == pytest.approx(0.7, abs=1e-4)


def test_consistent_animals_are_found_out_when_no_two_trials_are_alike():
    trials = pd.DataFrame({"who": np.arange(100) // 10, "heat": np.sin(np.arange(100))})
    trials = trials.assign(a=1 * (trials["who"] < 7), b=1 * (trials["who"] >= 7))
    found = group(trials, id="who", predictors="heat")
    assert found.individual_sd == np.inf
    assert 0.2 < found.scale.differences["p_value"].item() < 0.35


def test_with_many_trials_each_the_test_is_students():
    table = experiment(SCENARIOS["500-trials-between-10"], 1, np.random.default_rng(1))
    leads = ndtri(table["a"] / 500)
    student = ttest_ind(leads[1::2], leads[::2])
    found = group(table, id="animal", predictors="treatment", method="ml")
    assert found.tests["p_value"].item() == pytest.approx(student.pvalue, rel=0.1)
    interval = np.sqrt(2) * np.array(student.confidence_interval())
    assert found.effects.loc[1, ["low", "high"]].tolist() == pytest.approx(interval, abs=0.05)


@pytest.mark.parametrize(
    ("tests", "forced", "sd"),
    [
        ([(0,), (1,)], False, np.hypot(0.7, 0.5)),
        ([(0, 1)], False, 0.7 * np.sqrt(2)),
        (list(combinations(range(3), 2)), True, 0.7 * np.sqrt(2)),
    ],
)
def test_the_preferences_and_sds_of_simulated_animals_are_recovered(tests, forced, sd):
    rng, typical = np.random.default_rng(2), np.array([0.8, 0.2, -0.4])
    own = typical + rng.normal(0, 0.7, (600, 3)) - rng.normal(0, 0.5, (600, 1))
    found = fit(choices(own, tests, 4, forced), id="who").groups[0]
    truth = dict(zip("uvw", typical - forced * typical[0], strict=True))
    truth |= {"preference_sd": 0.7, "threshold_sd": 0.5}
    estimates = found.scale.fit.preferences | vars(found.variation)
    assert ("threshold_sd" in found.covariance) != forced
    for name, error in zip(found.covariance, np.sqrt(np.diag(found.covariance)), strict=True):
        assert estimates[name] == pytest.approx(truth[name], abs=3 * error)
        assert error < 0.15  # or the check above would be weak
    assert found.individual_sd == pytest.approx(sd, abs=0.15)
    chances = found.scale.choices  # the population's, and so near the observed shares
    assert chances["fitted"].tolist() == pytest.approx(chances["observed"].tolist(), abs=0.025)


def test_animals_that_always_or_never_respond_still_have_a_finite_lead():
    rng = np.random.default_rng(3)
    own = rng.normal([1, 0], 0.5, (30, 2)) + rng.choice([-50, 50], (30, 1))
    found = fit(choices(own, [(0, 1)], 8), id="who", method="ml").groups[0]
    assert found.individual_sd < 2
    assert found.scale.fit.estimates @ [1, -1] == pytest.approx(1, abs=0.6)


def test_differences_between_animals_are_not_taken_for_a_poor_scale():
    rng = np.random.default_rng(4)
    own = np.array([0.6, -0.4]) + rng.normal(0, 1.2, (60, 1))
    both = pd.concat([choices(own, [(0, 1)], 6), choices(own, [(0,), (1,)], 6, seed=2)])
    assert fit(both, independent=True).goodness["verdict"].item() == "fails"
    assert fit(both, id="who").goodness["verdict"].item() == "fits"
    flipped = both["stimulus_b"].eq("v")
    both.loc[flipped, ["chose_a", "chose_b"]] = both.loc[flipped, ["chose_b", "chose_a"]].values
    assert fit(both, id="who").goodness["verdict"].item() == "fails"


def test_animals_differ_in_their_slopes_for_a_trait():
    rng = np.random.default_rng(5)
    who, size = np.arange(1200) // 30, rng.normal(10, 2, (1200, 2)).round(1)
    slopes = rng.normal(0.3, 0.4, 40)
    lead = slopes[who] * (size @ [1, -1])
    pick = np.where(lead + rng.normal(0, np.sqrt(2), 1200) > 0, "x", "y")
    trials = pd.DataFrame({"who": who, "s": size[:, 0], "t": size[:, 1], "pick": pick})
    slope = fit(
        trials, choice="pick", offered="x,y", traits="s:t", id="who", method="ml"
    ).slopes.iloc[0]
    assert slope["se"] == pytest.approx(0.4 / np.sqrt(40), rel=0.35)
    assert slope["slope"] == pytest.approx(slopes.mean(), abs=0.08)  # 3 SEs of the trials alone


@pytest.mark.parametrize("slope_sd", [0, 1])
def test_a_measured_predictor_gets_a_slope_for_each_animal_where_they_differ(slope_sd):
    rng = np.random.default_rng(6)
    who, heat = np.arange(800) // 20, rng.normal(size=800)
    lead = rng.normal(0, 0.7, 40)[who] + rng.normal(0, slope_sd, 40)[who] * heat
    first = 1 * (lead + rng.normal(0, np.sqrt(2), 800) > 0)
    table = pd.DataFrame({"who": who, "heat": heat, "a": first, "b": 1 - first})
    sds = group(table, id="who", predictors="heat").variation.effect_sds
    assert sds == pytest.approx({"heat": 1} if slope_sd else {}, abs=0.35)


def test_a_slope_between_animals_is_in_the_traits_own_units():
    rng = np.random.default_rng(7)
    who, size = np.arange(600) // 30, rng.normal(0, 10, 600).round()
    slopes = rng.normal(0, 0.1, 20)
    pick = np.where(slopes[who] * size + rng.normal(0, np.sqrt(2), 600) > 0, "x", "y")
    trials = pd.DataFrame({"who": who, "size": size, "pick": pick})
    found = fit(trials, choice="pick", offered="x,y", traits="size", id="who").groups[0]
    sds = found.variation.effect_sds
    assert sds["size"] == pytest.approx(slopes.std(), rel=0.35)


def test_one_animal_for_each_group_leaves_no_sd_to_fit():
    found = fit(BUSY[11:13], counts="a,b", id="male", by="line").groups[0]
    assert found.variation is None
    assert found.main_fit.uncertainty.individuals == 1


def test_too_much_to_integrate_is_refused(monkeypatch):
    monkeypatch.setattr(deviations, "MOST_WORK", 100)
    with pytest.raises(InputError, match="times what a fit of individuals can integrate"):
        group(BUSY, id="male")


def test_a_side_bias_that_is_too_much_to_integrate_is_said_to_be(monkeypatch):
    table = of_ten([3, 6, 5, 8], male=[1, 1, 2, 2], left=list("xyxy"), right=list("yxyx"))
    result = fit(table, counts="a,b", stimuli="left,right", id="male")
    monkeypatch.setattr(deviations, "MOST_WORK", 1)
    assert "too large to measure it" in str(result)


def test_each_term_is_tested_without_the_terms_that_contain_it():
    tests = group(LOCI, predictors="one * two", method="ml").tests
    assert tests["term"].tolist() == ["one", "two", "one:two"]
    assert tests["statistic"].tolist() == pytest.approx([7.53, 6.11, 0.01], abs=0.005)


def test_numeric_effects_are_in_the_predictors_own_units():
    table = LOCI.assign(year=np.where(LOCI["one"] == "A", 2020, 2024))
    by_year, by_locus = (
        group(table, predictors=name, method="ml", independent=True) for name in ("year", "one")
    )
    (start, step), (first, gap) = by_year.effects["estimate"], by_locus.effects["estimate"]
    assert (start + 2020 * step, 4 * step) == pytest.approx((first, gap), abs=1e-5)
    assert by_year.scale.fit.preferences["a"] == pytest.approx(first + gap / 2, abs=1e-5)


def test_readiness_to_respond_is_not_taken_for_a_lead():
    rows = [("fed", 30, 30, 5), ("hungry", 10, 10, 45)]
    table = pd.DataFrame(rows, columns=["diet", "chose_a", "chose_b", "no_response"])
    found = fit(table.assign(stimulus_a="x", stimulus_b="y"), predictors="diet").groups[0]
    assert found.tests["statistic"].item() == pytest.approx(0, abs=1e-6)


def test_a_predictor_follows_its_stimulus_from_side_to_side():
    rows = [("A", "x", "y", 5, 15), ("A", "y", "x", 15, 5), ("B", "x", "y", 15, 5)]
    table = pd.DataFrame(rows, columns=["line", "left", "right", "l", "r"])
    options = {"stimuli": "left,right", "counts": "l,r", "method": "ml", "independent": True}
    found = fit(table, predictors="line", **options).groups[0]
    assert ndtr(found.effects["estimate"].cumsum() / np.sqrt(2)).tolist() == pytest.approx(
        [0.25, 0.75], abs=1e-4
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("one + copy", "'copy' follows from 'one'"),
        ("one + same", "'same' is 3.* in every trial"),
        ("C(one, Treatment('Z'))", "unknown baseline.*'Z'"),
        ("C(one,,)", "invalid syntax"),
        ("rank + I(rank / 3 + 2020)", "follows from 'rank'"),
        ("log(rank)", "'log.rank.' is not a finite number"),
    ],
)
def test_terms_that_cannot_be_estimated_are_named(formula, message):
    with pytest.raises(InputError, match=message):
        group(LOCI.assign(copy=LOCI["one"] + "s", same=3, rank=range(8)), predictors=formula)


def test_a_separated_term_is_flagged_and_still_tested():
    table = of_ten([3, 5, 4, 10, 10, 10], line=list("AAABBB"), male=range(6))
    found = group(table, predictors="line", method="ml", id="male")
    assert found.effects["one_sided"].tolist() == [False, True]
    assert 0 < found.effects["low"][1] < found.effects["estimate"][1] < 10
    assert found.tests["p_value"].item() < 0.01


def test_side_bias_is_that_of_a_probit_regression():
    rows = [("x", "y", 17, 3), ("y", "x", 11, 9), ("x", "z", 15, 5), ("z", "x", 12, 8)]
    table = pd.DataFrame(rows, columns=["left", "right", "l", "r"])
    options = {"stimuli": "left,right", "counts": "l,r"}
    bias = fit(table, **options).groups[0].side_bias.iloc[0]
    assert (bias["side"], bias["against"]) == ("left", "right")
    assert (bias["probit"], bias["probit_se"]) == pytest.approx((0.519, 0.151), abs=6e-4)
    assert fit(table[::2], **options).groups[0].side_bias.empty  # x always stood on the left


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 500), min_size=3, max_size=30), st.floats(0, 2), st.floats(0, 50))
def test_intervals_end_where_p_is_five_percent_and_no_p_is_below_chi_squares(trials, spread, ratio):
    reference = Reference.of(np.array(trials, float), 2).with_spread(spread)
    assert reference.p_value(reference.critical**2) == pytest.approx(0.05)
    assert reference.wald_p_value(reference.wald_critical**2) == pytest.approx(0.05)
    assert reference.p_value(ratio, 2) >= chdtrc(2, ratio)


@pytest.mark.parametrize(
    ("start", "options"), [(2020, {"id": "male"}), (20240601, {"independent": True})]
)
def test_an_interaction_does_not_depend_on_where_its_number_starts(start, options):
    table = of_ten([1, 5, 4, 10, 9, 8, 2, 1], male=range(8), sex=list("FFFFMMMM"))
    near, far = (
        group(table.assign(day=first + np.arange(8) % 4), predictors="day * sex", **options)
        for first in (0, start)
    )
    slopes = [
        fitted.effects.set_index("term").loc[["day", "day:sex[T.M]"]] for fitted in (near, far)
    ]
    pd.testing.assert_frame_equal(*slopes, atol=2e-3)
    pd.testing.assert_frame_equal(near.tests, far.tests, atol=1e-3)


@pytest.mark.parametrize("method", ["ml", "jeffreys"])
def test_a_far_value_that_agrees_with_the_slope_leaves_it_alone(method):
    table = of_ten([1, 3, 4, 7, 9, 10], dose=[1, 2, 3, 4, 5, 50_000])
    options = {"predictors": "dose", "method": method, "independent": True}
    without, whole = (group(rows, **options).effects[1:] for rows in (table[:5], table))
    pd.testing.assert_frame_equal(without, whole, atol=1e-3)


@pytest.mark.parametrize("formula", ["x + I(x^2)", "poly(x, 2)"])
def test_preferences_hold_at_the_mean_of_a_number_and_not_of_its_square(formula):
    table = of_ten([2, 9, 2], x=[10, 20, 30])
    found = group(table, predictors=formula, method="ml", independent=True)
    assert found.scale.fit.preferences["a"] == pytest.approx(np.sqrt(2) * ndtri(0.9), abs=1e-4)
