import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq

from abm.courtship.policy import (
    bayes_threshold,
    fresh_correction,
    optimal_threshold,
    taylor_coefficients,
    threshold_table,
)
from abm.courtship.thresholds import best_if_true


def magnitudes(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


@pytest.mark.parametrize(
    ("u", "v", "threshold"),
    [
        (1 / 3, 1 / 2, 0.18117222976207803),
        (0.25, 0.5, 0.23207174126388908),
        (0.5, 0.1, 0.004517391498420435),
        (0.05, 0.9, 0.1471014480580557),
        (1e-6, 0.5, 2.9999999999181818e-06),
        (0.4, 1e-4, 5.527790960523684e-09),
        (0, 0.5, 0),
        (0.3, 0, 0),
    ],
)
def test_bayes_threshold_matches_independent_values(u, v, threshold):
    assert bayes_threshold(u, v, 0.99) == pytest.approx(threshold, rel=1e-10, abs=0)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(magnitudes(-5, 1), magnitudes(-5, 1), magnitudes(-4, 4), st.floats(-1, 2))
def test_any_guess_leads_to_the_one_root_inside_both_supports(u, v, waste, guess):
    def cubic(z):
        return 27 * u * u * z + waste * (z - 3 * u) * (4 * v * v + z * (z - 9 * u + 2 * v))

    top = min(3 * u, 2 * v)
    root = brentq(cubic, 0, top, xtol=1e-300)
    assert bayes_threshold(u, v, waste, guess * top) == pytest.approx(root, rel=1e-8, abs=0)


@pytest.mark.parametrize("waste", [0, 1e-6, 0.99, 24, 1e5])
def test_the_table_gives_ten_digits_everywhere_and_has_few_gaps(waste):
    world = SimpleNamespace(solved=threshold_table(waste).view(np.recarray), waste=waste)
    beliefs = [*np.random.default_rng(1).random((1500, 2)).tolist(), (0, 0), (0.3, 0), (0, 0.3)]
    exact = [bayes_threshold(u, v, waste, bayes_threshold(u, v, waste)) for u, v in beliefs]
    assert [best_if_true(u, v, world) for u, v in beliefs] == pytest.approx(exact, rel=1e-9, abs=0)
    assert np.isnan(world.solved.terms).mean() < 0.15


@pytest.mark.parametrize("waste", [0, 1e-12, 0.99, 50, 1e9])
def test_the_closed_form_optimum_solves_equation_40(waste):
    z = optimal_threshold(waste)
    assert 3 * z == pytest.approx(waste * (1 - z) ** 3, rel=1e-11, abs=0)


def test_taylor_coefficients_match_independent_values():
    expected = [
        [0.1811722298, 0.7084873359, 0.5113206893, -0.7550734704],
        [-0.5192143146, -1.5339620680, 1.8638685486, 0],
        [1.1504715510, -0.4948597210, 0, 0],
        [-0.9030416905, 0, 0, 0],
    ]
    assert taylor_coefficients(0.99) == pytest.approx(np.array(expected), abs=1e-9)


@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_each_order_of_expansion_gains_one_power_of_accuracy_at_other_costs(order):
    def error(step):
        terms = taylor_coefficients(4.5, order)
        approximate = np.polynomial.polynomial.polyval2d(step, -step, terms)
        return abs(approximate - bayes_threshold(1 / 3 + step, 1 / 2 - step, 4.5))

    assert math.log2(error(0.002) / error(0.001)) == pytest.approx(order + 1, abs=0.1)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-1, 1), st.floats(-1, 1), magnitudes(-1, 1), magnitudes(-2, 2))
def test_a_fresh_expansion_at_the_true_means_or_a_multiple_has_the_taylor_terms(du, dv, y, waste):
    h, j = np.indices((4, 4))
    terms = y * taylor_coefficients(waste) * (du / y) ** h * (dv / y) ** j
    expected = [terms[h + j == order].sum() for order in (1, 2, 3)]
    found = fresh_correction(y / 3, y / 2, du, dv, waste)
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-7)


def test_a_fresh_expansion_from_no_beliefs_is_the_best_threshold_itself():
    assert fresh_correction(0, 0, 1 / 3, 1 / 2, 0.99) == pytest.approx((0.1811722298, 0, 0))
