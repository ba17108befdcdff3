"""The field's classic rules: the first male, a fixed threshold and the best of n.

One look is normal with SD σ = √(σp² + σe²), and a male whose look is one σ above the mean is
expected to be σp²/σ above it in quality.
"""

import math
from abc import abstractmethod

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr

from abm.engine.parameters import limits
from abm.search.parameters import SearchWorld
from analysis.arrays import Floats
from analysis.search.assessment import RAREST, Assessment, Meeting, never_accepts
from analysis.search.quadrature import normal_density

MOST_COMPARED = limits(SearchWorld.model_fields["sample_size"])["le"]

# The trapezoid rule converges geometrically for smooth functions under a normal density.
_SCORES, _SPACING = np.linspace(-10, 10, 401, retstep=True)
_CHANCES = normal_density(_SCORES) * _SPACING


class _FixedLooks(Assessment):
    """A rule that gives every male the same number of looks."""

    looks = 1

    def __init__(self, world: SearchWorld) -> None:
        super().__init__(world)
        self.look_sd = math.hypot(world.quality_sd, world.noise_sd)
        self.quality_per_sd = world.quality_sd**2 / self.look_sd  # expected, per SD of a look
        self.cost_per_male = world.cost * (world.search_time + self.looks)

    @abstractmethod
    def acceptance(self, excess: Floats) -> Floats: ...

    def response(self, excess: Floats) -> Floats:
        return np.array([self.acceptance(excess), np.full_like(excess, self.looks)])

    def longest_inspection(self) -> float:
        return self.looks

    def decided(self, excess: Floats, times: Floats) -> Floats:
        chance = self.acceptance(excess)
        return np.array([np.outer(times >= self.looks, way) for way in (chance, 1 - chance)])


class NoChoice(_FixedLooks):
    """She accepts the first male unseen, or one of the first group by lot."""

    looks = 0

    def acceptance(self, excess: Floats) -> Floats:
        return np.ones_like(excess) / self.world.males_at_once

    def meeting(self) -> Meeting:
        return Meeting(1.0, 0.0, 0.0)

    def second_moments(self) -> Floats:
        return np.array([0, 0, 0, self.world.quality_sd**2])


class Threshold(_FixedLooks):
    """She accepts the first male whose one look reaches the threshold."""

    def acceptance(self, excess: Floats) -> Floats:
        ((threshold, noise_sd),) = self.landmarks()
        lead = excess - threshold
        return np.asarray(ndtr(lead / noise_sd) if noise_sd else lead >= 0, dtype=float)

    def landmarks(self) -> list[tuple[float, float]]:
        return [(self.world.threshold - self.world.mean_quality, self.world.noise_sd)]

    def meeting(self) -> Meeting:
        score = np.array((self.world.threshold - self.world.mean_quality) / self.look_sd)
        chance = float(ndtr(-score))
        if chance < RAREST:
            raise never_accepts()
        return Meeting(chance, 1.0, self.quality_per_sd * float(normal_density(score)) / chance)

    def best_threshold(self) -> float:
        return self.world.mean_quality + self.look_sd * reservation_score(
            self.cost_per_male / self.quality_per_sd
        )


class BestOfN(_FixedLooks):
    """She looks once at each of n males. To be accepted is to have the best look of them."""

    def acceptance(self, excess: Floats) -> Floats:
        scores = (excess[:, None] + self.world.noise_sd * _SCORES) / self.look_sd
        return np.asarray(np.exp((self.world.sample_size - 1) * log_ndtr(scores)) @ _CHANCES)

    def meeting(self) -> Meeting:
        size = self.world.sample_size
        best = float(_moment_of_best(np.array([size]))[0])
        return Meeting(1 / size, 1.0, self.quality_per_sd * best)

    def outcomes(self) -> dict[str, float]:
        size = float(self.world.sample_size)
        # These do not vary, so they are given without rounding.
        fixed = {"time": size * (self.world.search_time + 1), "males_met": size, "looks": size}
        return super().outcomes() | fixed

    def sds(self) -> dict[str, float]:
        size = np.array([self.world.sample_size])
        mean, square = (float(_moment_of_best(size, power)[0]) for power in (1, 2))
        unseen = self.quality_per_sd * self.world.noise_sd / self.world.quality_sd  # given a look
        sd = math.hypot(self.quality_per_sd * math.sqrt(square - mean**2), unseen)
        return {"mate_quality": sd, "payoff": sd}

    def best_size(self) -> int:
        sizes = np.arange(1.0, MOST_COMPARED + 1)
        # The n-th male adds less than 1.2 / n SDs to the best look.
        sizes = sizes[(sizes - 1) * self.cost_per_male <= 1.2 * self.quality_per_sd]
        payoffs = self.quality_per_sd * _moment_of_best(sizes) - self.cost_per_male * sizes
        return int(sizes[payoffs.argmax()])


def reservation_score(cost: float) -> float:
    """The standard normal score on which one more draw is expected to improve by just `cost`."""

    def surplus(score: float) -> float:
        return float(normal_density(np.array(score)) - score * ndtr(-score)) - max(cost, 1e-250)

    everyone, nobody = -9.0, 35.0
    return everyone if surplus(everyone) <= 0 else float(brentq(surplus, everyone, nobody))


def _moment_of_best(sizes: Floats, power: int = 1) -> Floats:
    """The mean, or the mean square, of the largest of n standard normal variables."""
    beats_rest = np.exp(np.outer(sizes - 1, log_ndtr(_SCORES)))
    return np.where(sizes > 1, sizes * (beats_rest @ (_SCORES**power * _CHANCES)), power - 1.0)
