"""The evidence that one look yields under each of Castellano's two rules.

Looks and qualities are measured from the mean quality θ.
"""

import math
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import erfcx, log_expit, log_ndtr, ndtr, ndtri_exp, roots_hermitenorm

from abm.search.parameters import SearchWorld
from abm.search.policy import ROOT_2PI
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError

_WIDEST_RATIO = 1e7
_ERRORS, _ERROR_WEIGHTS = roots_hermitenorm(32)
_ERROR_WEIGHTS /= ROOT_2PI


def log_odds(x: float | Floats) -> Floats:
    """L(x), the log-odds that a standard normal variable lies below x."""
    tail = log_ndtr(-np.abs(x))
    return np.asarray(np.sign(x) * (np.log1p(-np.exp(tail)) - tail))


def from_log_odds(odds: float | Floats) -> Floats:
    """The inverse of `log_odds`."""
    return np.asarray(-np.sign(odds) * ndtri_exp(log_expit(-np.abs(odds))))


class LinearEvidence:
    """ABC: a look Q yields d (Q - t)."""

    def __init__(self, world: SearchWorld) -> None:
        self.gain, self.start = world.gain, world.start
        self.neutral = world.threshold - world.mean_quality  # the male for whom drift is nil
        self.spread = world.gain * world.noise_sd  # the SD of one step

    def of_look(self, look: Floats) -> Floats:
        return self.gain * (look - self.neutral)

    def look_for(self, step: Floats) -> Floats:
        """The look that yields this step."""
        return self.neutral + step / self.gain

    def slope(self, look: Floats) -> Floats:
        return np.full_like(look, self.gain)

    def moments(self, excess: Floats) -> tuple[Floats, Floats]:
        """The drift A and the variance c² for each male."""
        return self.of_look(excess), np.full_like(excess, self.spread**2)


class BayesianEvidence:
    """OBC: a look yields I(Q), its log-likelihood ratio for "his quality is above t"."""

    def __init__(self, world: SearchWorld) -> None:
        self.reading, self.noise_sd = world.rule, world.noise_sd
        look_sd = math.hypot(world.quality_sd, world.noise_sd)
        self.reliability = (world.quality_sd / look_sd) ** 2  # ρ
        self.posterior_sd = world.quality_sd * world.noise_sd / look_sd  # s
        self.threshold = world.threshold - world.mean_quality
        self.prior = float(log_odds(-self.threshold / world.quality_sd))
        self.start = self.prior - world.bounds_centre
        self.spread = math.sqrt(8 * self.reliability / math.pi)  # the least SD of one step

    def of_look(self, look: Floats) -> Floats:
        return log_odds(self._score(look)) - self.prior

    def look_for(self, step: Floats) -> Floats:
        """The look that yields this step."""
        score = from_log_odds(step + self.prior)
        return (self.posterior_sd * score + self.threshold) / self.reliability

    def slope(self, look: Floats) -> Floats:
        """I'(Q). With erfcx, n(x) / N(-x) stays exact far into the tail."""
        x = np.abs(self._score(look))
        hazard = 2 / (ROOT_2PI * erfcx(x / math.sqrt(2)))
        return np.asarray(self.reliability / self.posterior_sd * hazard / ndtr(x))

    def moments(self, excess: Floats) -> tuple[Floats, Floats]:
        """The drift A and the variance c² for each male; the paper leaves c² undefined."""
        if self.reading == "obc_plugin":
            return self.of_look(excess), (self.slope(excess) * self.noise_sd) ** 2
        steps = self.of_look(excess[:, None] + self.noise_sd * _ERRORS)
        drift = steps @ _ERROR_WEIGHTS
        if self.reading == "obc_mixed":
            return drift, (self.slope(excess) * self.noise_sd) ** 2
        return drift, (steps - drift[:, None]) ** 2 @ _ERROR_WEIGHTS

    @cached_property
    def neutral(self) -> float:
        """The male for whom drift is nil. Unless t = θ his quality is not t."""
        blank = float(self.look_for(np.zeros(1))[0])  # the look that yields nothing

        def drift(errors: float) -> float:
            return float(self.moments(np.array([blank + errors * self.noise_sd]))[0][0])

        if not drift(-2) < 0 < drift(2):  # only when rounding swamps the evidence
            return blank
        return blank + self.noise_sd * float(brentq(drift, -2, 2, xtol=1e-9 * self.spread))

    def _score(self, look: Floats) -> Floats:
        """x(Q): how many posterior SDs this one look puts him above the threshold."""
        return (self.reliability * look - self.threshold) / self.posterior_sd


Evidence = LinearEvidence | BayesianEvidence


def evidence(world: SearchWorld) -> Evidence:
    if not 1 / _WIDEST_RATIO <= world.noise_sd / world.quality_sd <= _WIDEST_RATIO:
        raise NoTheoryError(
            f"noise_sd and quality_sd differ more than {_WIDEST_RATIO:,.0f} times, "
            "so theory would be lost to rounding"
        )
    source = LinearEvidence(world) if world.rule == "abc" else BayesianEvidence(world)
    if not all(1e-60 < scale < 1e60 for scale in (world.quality_sd, source.spread, world.bound)):
        raise NoTheoryError("quality and evidence are on too extreme a scale to compute with")
    return source
