"""Evidence that arrives continuously, dV = A dτ + c dW, between bounds at ±z.

With S = 4Az/c² and p = (z + V0)/(2z), the chance of acceptance and the mean time are

    Φ = (1 - exp(-Sp)) / (1 - exp(-S)),    Ψ = 2z (Φ - p) / A.

These replace Castellano's A5 and A7, which are misprinted.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.polynomial.polynomial import Polynomial, polyval
from numpy.typing import ArrayLike
from scipy.special import exprel, log_ndtr, zeta

from abm.search.parameters import SearchWorld
from analysis.arrays import Floats
from analysis.search.assessment import Assessment
from analysis.search.evidence import evidence
from analysis.search.quadrature import USUAL_REACH
from analysis.search.timeline import LogTime

Law = Callable[[Floats, float, Floats], Floats]

_REMAINDER = [(-1) ** j / math.factorial(j + 2) for j in range(18)]  # (exp(-x) - 1 + x) / x²
# (x coth x - 1) / x², as a series in x².
_COTH = Polynomial([-2 * zeta(2 * n) * (-1 / math.pi**2) ** n for n in range(1, 20)])
_COTH_SLOPE = _COTH.deriv()
_ALL_DECIDED = 8.0  # in units of (2z/c)², by when under 1e-17 are left undecided
_SHORT = 0.15  # in the same units; either series for the density is good to 1e-18 here


def first_passage(drift: ArrayLike, variance: ArrayLike, start: float, bound: float) -> Floats:
    """Two rows, Φ and Ψ, in forms that keep their digits at any drift and near either bound."""
    unit_time = 4 * bound**2 / np.asarray(variance, dtype=float)
    pull = np.asarray(drift) * unit_time / bound  # S
    below, above = (bound + start) / (2 * bound), (bound - start) / (2 * bound)
    acceptance = _reaches_far_bound(pull, below, above)

    if below > above:  # Φ - p cancels near the upper bound, and the mirror image takes as long
        pull, below, above = -pull, above, below
    weak = np.abs(pull) < 1
    small, large = np.where(weak, pull, 0), np.where(weak, 1, pull)
    series = polyval(small, _REMAINDER) - below * polyval(small * below, _REMAINDER)
    lead = np.where(
        weak,
        below * series / exprel(-small),
        (_reaches_far_bound(large, below, above) - below) / large,
    )  # (Φ - p) / S
    return np.array([acceptance, 2 * unit_time * lead])


def _reaches_far_bound(pull: Floats, behind: float, ahead: float) -> Floats:
    ratio = behind * exprel(-np.abs(pull) * behind) / exprel(-np.abs(pull))
    return np.asarray(np.exp(np.minimum(pull, 0) * ahead) * ratio)


def _passage_cumulants(speed: Floats, distance: float) -> Floats:
    """The mean and variance of the time to travel this distance from a bound, with c = 1.

    They come from its Laplace transform, the reciprocal of sinh(distance √(speed² + 2s)). The
    time from within two bounds to one of them is the difference of two such times.
    """
    x = np.abs(speed) * distance
    small, large = np.minimum(x, 1) ** 2, np.maximum(x, 1)
    by_tanh, by_sinh = large / np.tanh(large), np.exp(-large) / exprel(-2 * large)  # x over each
    mean = np.where(x < 1, _COTH(small), (by_tanh - 1) / large**2)
    variance = np.where(x < 1, -2 * _COTH_SLOPE(small), (by_sinh**2 + by_tanh - 2) / large**4)
    return np.array([mean * distance**2, variance * distance**4])


def _arrived(speed: Floats, distance: float, time: Floats) -> Floats:
    """The chance of reaching one bound first, and by `time`, with the bounds 1 apart and c = 1.

    It is a sum of inverse Gaussian laws, one for each mirror image of the start.
    """
    time = np.clip(time, 1e-300, _ALL_DECIDED)
    root, pace = np.sqrt(time), np.abs(speed)
    images = math.ceil(4.5 * root.max())
    total = np.zeros_like(time)
    for image in distance + 2 * np.arange(-images, images + 1):
        for way in (-pace, pace):
            tail = log_ndtr(-(way * time + abs(image)) / root)
            total += np.sign(image) * np.exp(speed * distance + way * abs(image) + tail)
    return total


def _arrival_density(speed: Floats, distance: float, time: Floats) -> Floats:
    """The derivative of `_arrived` by log time, from the series for short or for long times."""
    short = np.minimum(time, _SHORT)
    density = np.zeros_like(time)
    for image in distance + 2 * np.arange(-2, 2):
        exponent = (distance**2 - image**2 - (distance - speed * short) ** 2) / (2 * short)
        density += image * np.exp(exponent) / np.sqrt(2 * math.pi * short)
    is_long = time > _SHORT
    pace, long = np.broadcast_to(speed, time.shape)[is_long], time[is_long]
    waves = math.pi * np.arange(1, 8)
    decay = np.exp(-np.outer(long, waves**2 / 2)) @ (waves * np.sin(waves * distance))
    density[is_long] = long * np.exp(pace * (distance - pace * long / 2)) * decay
    return density


class Diffusion(Assessment):
    whole_looks = False

    def __init__(self, world: SearchWorld) -> None:
        super().__init__(world)
        self.evidence = evidence(world)

    def response(self, excess: Floats) -> Floats:
        return first_passage(*self.evidence.moments(excess), self.evidence.start, self.world.bound)

    def time_moments(self, excess: Floats) -> Floats:
        drift, variance = self.evidence.moments(excess)
        start, span = self.evidence.start, 2 * self.world.bound
        speed, unit = drift * span / variance, span**2 / variance
        accepted, inspection = first_passage(drift, variance, start, self.world.bound)
        (up, up_variance), (down, down_variance) = (
            _passage_cumulants(speed, 1) - _passage_cumulants(speed, 0.5 + way * start / span)
            for way in (1, -1)
        )
        square = accepted * (up**2 + up_variance) + (1 - accepted) * (down**2 + down_variance)
        return np.array([accepted, inspection, square * unit**2, accepted * up * unit])

    def longest_inspection(self) -> float:
        return (self.world.bound / self.evidence.spread) ** 2  # from midway, with no drift

    def decided(self, excess: Floats, times: Floats) -> Floats:
        return self._at_each_bound(_arrived, excess, times)

    def passages(self, excess: Floats) -> Floats:
        line = self.timeline
        return line.step * self._at_each_bound(_arrival_density, excess, line.times)

    @cached_property
    def timeline(self) -> LogTime:
        """Fine enough for the males with the strongest drift, whose times vary least."""
        reach = USUAL_REACH * self.world.quality_sd
        excess = np.linspace(-reach, max(self.evidence.neutral, 0) + reach, 101)
        drift, variance = self.evidence.moments(excess)
        span, nearest = 2 * self.world.bound, self.world.bound - abs(self.evidence.start)
        # By the first time, neither drift nor 8.5 SDs of noise has carried anyone to a bound.
        noise = 8.5 * np.sqrt(variance)
        first = (2 * nearest / (noise + np.sqrt(noise**2 + 4 * np.abs(drift) * nearest))) ** 2
        sharpest = (np.abs(drift) / variance).max() * (span - nearest)  # 1 / CV²
        last = _ALL_DECIDED * (span / self.evidence.spread) ** 2
        return LogTime(first.min(), last, step=0.6 / math.sqrt(sharpest + 100))

    def _at_each_bound(self, law: Law, excess: Floats, times: Floats) -> Floats:
        drift, variance = self.evidence.moments(excess)
        start, span = self.evidence.start, 2 * self.world.bound
        speed, time = drift * span / variance, np.outer(times, variance / span**2)
        return np.array([law(way * speed, 0.5 - way * start / span, time) for way in (1, -1)])

    def landmarks(self) -> list[tuple[float, float]]:
        sharpness = min(1, self.evidence.spread / self.world.bound)
        return [(self.evidence.neutral, self.world.noise_sd * sharpness)]
