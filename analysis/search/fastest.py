"""The fastest test, in whole looks, of whether a male is above the mean, at a given error rate.

It minimises errors plus a price times looks, by backward induction on the sum S of her impressions,
taken from the mean and in SDs of a look. The price is then set to give the error rate. Each value
is weighted by how much likelier S is over all males than for an average one, which makes the mean
over the next look a convolution with the standard normal density.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfcx

from analysis.arrays import Floats
from analysis.search.quadrature import normal_density

_SPACING = 0.04  # of the sums; the mean looks are then good to about 1 part in 10,000
_KERNEL = _SPACING * normal_density(_SPACING * np.arange(-250.0, 251))


class FastestTest(NamedTuple):
    """After j looks she stops if her impressions, less the mean, sum beyond ±`bounds[j]`."""

    looks: float
    bounds: Floats


def fastest_test(quality_sd: float, noise_sd: float, error_rate: float) -> FastestTest:
    """The test with the fewest mean looks among all that misjudge this share of males."""
    prior_looks = (noise_sd / quality_sd) ** 2
    width = 0.3 * math.sqrt(prior_looks) / error_rate  # of a fixed bound with about this rate
    nodes = math.ceil((12 + 2 * width) / _SPACING)
    sums, horizon = np.abs(_SPACING * np.arange(-nodes, nodes + 1.0)), int(8 * width**2) + 50

    def solve(price: float) -> tuple[float, float, Floats]:
        errors = looks = np.zeros_like(sums)
        bounds = np.zeros(horizon + 1)
        for taken in range(horizon, -1, -1):
            variance = 1 / (prior_looks + taken)
            scale = math.sqrt(variance * prior_looks)
            weight = scale * np.exp(np.minimum(variance * sums**2 / 2, 600))
            if_stopped = scale * erfcx(sums * math.sqrt(variance / 2)) / 2
            errors = np.convolve(errors, _KERNEL, "same")
            looks = weight + np.convolve(looks, _KERNEL, "same")
            goes_on = (errors + price * looks < if_stopped) & (sums < sums[0] - 10)
            goes_on &= taken < horizon
            errors, looks = np.where(goes_on, errors, if_stopped), np.where(goes_on, looks, 0)
            bounds[taken] = goes_on.sum() * _SPACING / 2
        return errors[nodes], looks[nodes], noise_sd * bounds

    guess = math.log(error_rate / (1 + width) ** 2)
    price = math.exp(
        brentq(lambda x: solve(math.exp(x))[0] - error_rate, guess - 2, guess + 3, xtol=1e-3)
    )
    errors, looks, bounds = solve(price)
    return FastestTest(float(looks + (errors - error_rate) / price), bounds)
