from fractions import Fraction
from functools import cache
from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from analysis.preferences.rejection import fisher_power, sign_test_power
from matechoice import InputError, chorus, power, sample_size

quick = settings(derandomize=True, deadline=None, max_examples=25)
chance = st.floats(0.01, 0.99)
FATES = ("replaced", "dropped", "pooled")


# Enumerated independently: one-choice, then the referent design under each of FATES.
@pytest.mark.parametrize(
    ("preferences", "referent", "expected"),
    [
        ((0, 0), {}, (0.0212630645365, 0.0205225513529, 0.0185756122267, 0.0195859759061)),
        ((0, -1), {}, (0.6658228855056, 0.1590364348658, 0.1470938580193, 0.1423061316587)),
        ((3, 2), {}, (0.0000692007529, 0.3152011861845, 0.3139339251319, 0.3189387802147)),
        (
            (2, 1),
            {"referent": 1.24},
            (0.1521106451444, 0.4001077409415, 0.4051691377074, 0.4125370919260),
        ),
    ],
)
def test_the_papers_designs_match_independent_values(preferences, referent, expected):
    plan = {"preferences": preferences, "one_sided": True}
    ours = [
        power("one-choice", **plan),
        *(power("referent", non_responders=f, **plan, **referent) for f in FATES),
    ]
    assert ours == pytest.approx(expected, abs=1e-11)


@cache
def fisher_p(a, n_a, b, n_b):
    ways = sum(comb(n_a, k) * comb(n_b, a + b - k) for k in range(a, min(n_a, a + b) + 1))
    return Fraction(ways, comb(n_a + n_b, a + b))


@quick
@given(st.integers(1, 9), chance, chance, st.sampled_from([1, 0.6]), st.booleans())
def test_fisher_power_is_the_sum_over_every_table(females, p_a, p_b, rate, one_sided):
    counts = [(k, n) for n in range(females + 1) for k in range(n + 1)]
    k, n = np.transpose(counts)
    w_a, w_b = (binom.pmf(n, females, rate) * binom.pmf(k, n, p) for p in (p_a, p_b))
    rejects = [
        fisher_p(*a, *b) < Fraction(1, 20)
        if one_sided
        else 2 * min(fisher_p(*a, *b), fisher_p(*b, *a)) < Fraction(1, 20)
        for a, b in product(counts, counts)
    ]
    expected = w_a @ np.reshape(rejects, (len(counts), -1)) @ w_b
    ours = fisher_power(np.array([females]), (p_a, p_b), (rate, rate), 0.05, one_sided)
    assert ours[0] == pytest.approx(expected, abs=1e-11)


@quick
@given(st.integers(1, 150), chance, chance, st.sampled_from([1e-6, 0.05, 0.5]), st.booleans())
def test_sign_test_power_is_the_sum_over_every_outcome(females, share, rate, alpha, one_sided):
    n, k = np.ogrid[: females + 1, : females + 1]
    upper, lower = binom.sf(k - 1, n, 0.5), binom.cdf(k, n, 0.5)
    p_values = (upper if one_sided else 2 * np.minimum(upper, lower)).round(13)
    expected = (binom.pmf(n, females, rate) * binom.pmf(k, n, share))[p_values < alpha].sum()
    ours = sign_test_power(np.array([females]), share, rate, alpha, one_sided)
    assert ours[0] == pytest.approx(expected, abs=1e-10)


def test_power_at_500_females_is_the_sum_over_every_table_whether_compiled_or_not():
    from scipy.stats import hypergeom, norm

    a, b = np.ogrid[200:380, 160:340]
    weights = binom.pmf(a, 500, norm.cdf(0.2)) * binom.pmf(b, 500, 0.5)
    expected = weights[hypergeom.sf(a - 1, 1000, a + b, 500) < 0.05].sum()
    plan = {"design": "one-choice", "preferences": (0.2, 0), "one_sided": True}
    assert power(females=500, **plan) == pytest.approx(expected, abs=1e-9)
    assert chorus.power_curves([500] * 100, **plan)["power"][0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "plan",
    [
        {"design": "one-choice", "preferences": (0, -1), "one_sided": True},
        {"design": "one-choice", "preferences": (0, 0.5), "females": 50},
        {"design": "two-choice", "preferences": (-1, 0), "shared_noise": 0.3},
        {"design": "two-choice", "share": 0.75, "females": 30},
        {"design": "two-choice", "share": 0.75, "response_rate": 0.7, "shift": 1, "gain": 2},
        {"design": "referent", "preferences": (1, 0.3), "shift": 0.5, "gain": 1.5},
        *(
            {"design": "referent", "preferences": (0, -1), "referent": -1, "non_responders": fate}
            for fate in FATES
        ),
    ],
    ids=str,
)
def test_experiments_on_agents_reject_as_often_as_exact_power_says(plan):
    found = chorus.simulate_power(experiments=10_000, rng=1, **plan)
    assert 0.1 < found.value < 0.9
    assert abs(found.value - power(**plan)) < 4 * found.se


@pytest.mark.parametrize("design", ["one-choice", "two-choice", "referent"])
def test_equal_stimuli_are_told_apart_less_often_than_alpha(design):
    sizes = [5, 20, 500, 1_000_000]
    false_alarms = chorus.power_curves(sizes, design=design, preferences=(0.5, 0.5))["power"]
    assert false_alarms.max() < 0.05
    assert false_alarms.iloc[-1] > 0.049


def test_a_share_of_three_quarters_needs_30_females_and_35_to_stay_there():
    size = sample_size(share=0.75, target=0.8)
    assert (size.females, size.stable_females) == (30, 35)
    assert power(share=0.75, females=34) < 0.8 <= size.power
    assert sample_size(share=0.75, response_rate=0.7).females == 48


@settings(quick, max_examples=15)
@given(
    st.sampled_from(["one-choice", "two-choice", "referent"]),
    st.floats(-0.5, 1),
    st.floats(0.6, 2),
    st.sampled_from([0.3, 0.8, 0.95]),
)
def test_both_sample_sizes_are_those_of_a_full_scan(design, level, gap, target):
    plan = {"design": design, "preferences": (level + gap, level)}
    size = sample_size(target=target, **plan)
    reached = chorus.power_curves(range(1, 3 * size.stable_females), **plan)["power"] >= target
    assert size.females == reached.idxmax() + 1
    assert size.stable_females == reached[~reached].index.max() + 2


@settings(quick, max_examples=10)
@given(chance, chance, st.sampled_from([0, 0.7]), st.sampled_from([(0, 1), (0.5, 1.7)]))
def test_a_share_and_a_response_rate_fix_both_preferences(share, rate, rho, task):
    plan = chorus.Plan(
        share=share, response_rate=rate, shared_noise=rho, shift=task[0], gain=task[1]
    )
    assert plan.contest(*plan.strengths()) == pytest.approx((share, rate))


def test_designs_are_ranked_by_all_the_animals_that_they_use():
    table = chorus.compare_designs(preferences=(0, -1), referent=0).set_index("design")
    assert table["animals"].is_monotonic_increasing
    assert table.loc["one-choice", "animals"] == 2 * table.loc["one-choice", "females"]
    replaced = 1 / (1 - 0.5 * 0.5) + 1 / (1 - 0.5 * 0.8413447)
    assert table.loc["referent", "animals"] == np.ceil(replaced * table.loc["referent", "females"])
    assert chorus.compare_designs(preferences=(40, 39))["females"].isna().tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("job", "plan", "words"),
    [
        (power, {}, "exactly one of"),
        (power, {"share": 0.7, "preferences": (1, 0)}, "exactly one of"),
        (power, {"preferences": (1, 0, 2)}, "two numbers"),
        (power, {"share": 75}, "share must be below 1"),
        (power, {"share": 0.7, "females": 2.5}, "whole number"),
        (power, {"share": 0.7, "females": 10**7}, "from 1 to 1,000,000"),
        (power, {"share": 0.7, "design": "one-choice"}, "how often females respond"),
        (power, {"preferences": (1, 0), "response_rate": 0.5}, "already fix"),
        (power, {"preferences": (1, 0), "referent": 0}, "only to the referent design"),
        (sample_size, {"share": 0.7, "non_responders": "dropped"}, "only to the referent design"),
        (power, {"share": 0.7, "shared_noise": 0.5}, "whatever shared_noise is"),
        (chorus.compare_designs, {"preferences": (1, 0), "design": "referent"}, "them all"),
        (sample_size, {"share": 0.5}, "equally preferred"),
        (sample_size, {"share": 0.3, "one_sided": True}, "swap them"),
        (sample_size, {"share": 0.501}, "more than 100,000"),
        (sample_size, {"share": 0.7, "target": 80}, "target must be"),
        (chorus.simulate_power, {"share": 0.7, "experiments": 10**6}, "at most 5,000,000"),
        (
            chorus.simulate_power,
            {"design": "referent", "preferences": (-5, -6), "referent": -5},
            "replacing non-responders",
        ),
    ],
)
def test_a_plan_that_cannot_be_answered_says_why(job, plan, words):
    with pytest.raises(InputError, match=words):
        job(**plan)


def test_power_curves_have_a_line_for_each_design():
    curves = chorus.power_curves([10, 20], preferences=(1, 0))
    lines = {line.get_label(): line for line in chorus.plot_power(curves).axes[0].lines}
    assert lines["one-choice"].get_xdata().tolist() == [20, 40]
    assert lines["two-choice"].get_xdata().tolist() == [10, 20]
