"""The evidence that one look gives an obc female: the log-likelihood ratio that he is good."""

import math
from typing import Self

import numpy as np
from pydantic import model_validator

from abm.compiler.sources import rule
from abm.engine.parameters import derived
from abm.search.agents import Female
from abm.search.parameters import SearchWorld

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
WEIGHTS = WEIGHTS / WEIGHTS.sum()
LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Noisy(SearchWorld):
    """A world in which evidence is worth accumulating."""

    @model_validator(mode="after")
    def _looks_are_noisy(self) -> Self:
        if self.noise_sd == 0:
            raise ValueError(f"noise_sd must be above 0 for rule {self.rule}, got 0")
        return self


class ObcWorld(Noisy):
    """A world as a female sees it who tests whether a male is above her threshold."""

    @derived
    def prior(self) -> float:
        """V0, the prior log-odds that he is."""
        return log_odds((self.mean_quality - self.threshold) / self.quality_sd)

    @derived
    def initial_evidence(self) -> float:
        """Evidence is counted from midway between the bounds, which eq. 6 allows to be unequal."""
        return self.prior - self.bounds_centre

    @derived
    def score_at_mean(self) -> float:
        """x(θ): by how many posterior SDs an average impression puts him above the threshold."""
        spread = math.hypot(self.quality_sd, self.noise_sd)
        return (self.mean_quality - self.threshold) * spread / (self.quality_sd * self.noise_sd)

    @derived
    def score_slope(self) -> float:
        """ρ/s: how fast that score rises with the impression."""
        return self.quality_sd / (self.noise_sd * math.hypot(self.quality_sd, self.noise_sd))

    @model_validator(mode="after")
    def _prior_is_within_bounds(self) -> Self:
        if self.initial_evidence <= -self.bound and not self.first_look:
            centre = " plus bounds_centre" if self.bounds_centre else ""
            raise ValueError(
                f"bound must be above {-self.initial_evidence:.6g}, the prior log-odds against a "
                f"male at threshold {self.threshold:g}{centre}, or she leaves every male unseen; "
                f"got {self.bound:g}"
            )
        return self


@rule
def marked_down(me: Female, quality: float) -> float:
    """Experience moves the mean that she expects as far as her threshold, which comes to this."""
    return quality - me.threshold_shift


@rule
def log_odds(score: float) -> float:
    """log N(x) - log N(-x), accurate far into the tails."""
    size = abs(score)
    if size < 30:
        tail = math.erfc(size / math.sqrt(2)) / 2
        return math.copysign(math.log((1 - tail) / tail), score)
    return math.copysign(size * size / 2 + LOG_ROOT_TWO_PI + math.log(_hazard(size)), score)


def _hazard(size: float) -> float:
    """n(x)/N(-x) for large x, by its continued fraction."""
    return size + 1 / (size + 2 / (size + 3 / (size + 4 / (size + 5 / size))))


def _score(impression: float, world: ObcWorld) -> float:
    return world.score_at_mean + world.score_slope * (impression - world.mean_quality)


@rule
def log_likelihood_ratio(impression: float, world: ObcWorld) -> float:
    """I(Q): the posterior log-odds after this impression alone, less the prior's."""
    return log_odds(_score(impression, world)) - world.prior


@rule
def evidence_slope(impression: float, world: ObcWorld) -> float:
    """I'(Q)."""
    size = abs(_score(impression, world))
    if size >= 30:
        return world.score_slope * _hazard(size)
    tail = math.erfc(size / math.sqrt(2)) / 2
    return world.score_slope * math.exp(-size * size / 2 - LOG_ROOT_TWO_PI) / (tail * (1 - tail))


@rule
def evidence_moments(quality: float, world: ObcWorld) -> tuple[float, float]:
    """The mean and variance of I(Q) over the impressions that a male of this quality gives."""
    # In scores, not in qualities, beside which a small error of a look is lost to rounding.
    score, spread = _score(quality, world), world.score_slope * world.noise_sd
    centre = log_odds(score)
    if spread < 1e-8 * (1 + abs(score)):  # I(Q) is straight over so short a range
        noise = evidence_slope(quality, world) * world.noise_sd
        return centre - world.prior, noise * noise
    mean = square = 0.0
    for node in range(len(NODES)):
        step = log_odds(score + spread * NODES[node]) - centre
        mean += WEIGHTS[node] * step
        square += WEIGHTS[node] * step * step
    return centre - world.prior + mean, square - mean * mean
