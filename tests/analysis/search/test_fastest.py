"""The fastest test of whether a male is above the mean."""

import numpy as np
from scipy import stats

from analysis.search.fastest import fastest_test


def test_females_who_follow_it_err_as_asked_and_take_the_looks_that_it_says():
    test, rng = fastest_test(quality_sd=3, noise_sd=2, error_rate=0.06), np.random.default_rng(1)
    quality, (sums, looks) = rng.normal(0, 3, 400_000), np.zeros((2, 400_000))
    looking = np.arange(len(quality))
    for bound in test.bounds:
        looking = looking[np.abs(sums[looking]) < bound]
        sums[looking] += rng.normal(quality[looking], 2)
        looks[looking] += 1
    wrong = sums * quality < 0
    assert abs(wrong.mean() - 0.06) < 4 * stats.sem(wrong)
    assert abs(looks.mean() - test.looks) < 4 * stats.sem(looks)
