import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import binom

from abm.errors import InputError
from analysis.preferences.single import (
    one_choice,
    one_choice_interval,
    single_tests,
    two_choice,
    two_choice_interval,
)


@pytest.mark.parametrize(
    ("responded", "expected"),
    [
        (20, (2.1017818, 1.0966491, 3.8058254)),
        (13, (0.3739823, -0.1740986, 0.9394335)),
        (1, (-1.5175790, -2.4706974, -0.7676828)),
    ],
)
def test_one_choice_estimates_and_intervals(responded, expected):
    cells = responded, 20 - responded
    assert (one_choice(*cells), *one_choice_interval(*cells)) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((14, 1, 5), (0.5416617, -1.1122326, 0.6974984, 2.7905691)),
        ((14, 0, 6), (0.4840657, -1.7809314, 1.0523948, 4.1353990)),
        ((12, 8, 0), (1.2808017, 0.9384619, -0.4156173, 1.1148931)),
        ((20, 0, 0), (2.0040931, -0.8633387, 1.5057891, 5.0777511)),
        ((0, 0, 20), (-2.1056182, -2.1056182, -1.9776133, 1.9776133)),
    ],
)
def test_two_choice_estimates_and_intervals_of_the_difference(cells, expected):
    found = (*two_choice(*cells)[:2], *two_choice_interval(*cells))
    assert found == pytest.approx(expected, abs=2e-5)


def test_maximum_likelihood_is_infinite_with_an_empty_cell_unless_confined():
    assert two_choice(14, 1, 5, "ml")[:2] == pytest.approx((0.5810469, -1.2315101), abs=1e-6)
    assert one_choice(20, 0, "ml") == np.inf
    assert one_choice(20, 0, "ml", 3) == 3
    assert two_choice(14, 0, 6, "ml").difference == np.inf
    assert two_choice(14, 0, 6, "ml", 3).b == -3


def test_exact_coverage_of_one_choice_intervals_averages_96_percent():
    k, z = np.arange(21), np.linspace(0, 2.5, 251)[:, None]
    low, high = np.transpose([one_choice_interval(int(n), int(20 - n)) for n in k])
    coverage = (binom.pmf(k, 20, ndtr(z)) * ((low <= z) & (z <= high))).sum(axis=1)
    assert coverage.mean() == pytest.approx(0.958, abs=0.002)


def test_an_unknown_count_of_non_responses_is_not_zero(counts):
    table = single_tests(counts("a,b,9,1, a,b,9,1,0 a,,9,0,"))
    assert table["preference_a"].isna().tolist() == [True, False, True]
    assert table["one_sided"].tolist() == [False, True, False]
    assert table["estimate"][0] == pytest.approx(np.sqrt(2) * one_choice(9, 1))


@pytest.mark.parametrize("cells", [(0, 0), (-1, 5), (2.5, 3)])
def test_impossible_counts_are_refused(cells):
    with pytest.raises(InputError, match="whole numbers"):
        one_choice(*cells)
