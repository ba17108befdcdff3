"""What a fit says about individuals, and the reference for its tests when they are few.

In a normal linear model of n animals with p parameters between them, a likelihood ratio Λ on q
degrees of freedom is exactly n log(1 + qF/(n − p)). The same link turns Λ into F here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc, fdtri

from analysis.arrays import Floats, Integers
from analysis.preferences.scoring import Z_95

HALF_WEIGHT = 15  # the trials at which an animal has half her full weight; set by simulation


@dataclass(frozen=True)
class Variation:
    """How animals differ, in noise SDs. All groups share it.

    An animal's preference for each stimulus is the typical one plus a lasting normal deviation of
    SD `preference_sd`, and her threshold has a deviation of SD `threshold_sd`, all independent.
    Either is None where the trials cannot measure it. `sd` is the SD of what `deviates` names.
    If `unbounded`, the SDs are inf and the estimates are the population's, not a typical animal's.
    """

    individuals: int
    df: float  # the denominator of the F tests
    deviates: str  # "the lead" or "the response"
    sd: float | None
    preference_sd: float | None
    threshold_sd: float | None
    effect_sds: Mapping[str, float]  # for each treatment within animals, the SD of its effect
    unbounded: bool
    integration: str  # how the deviations were integrated out, for a methods section


@dataclass(frozen=True)
class Reference:
    """The distribution that likelihood ratios are referred to: χ², or F for `animals`.

    `spread` is below 1 where animals differ less than chance alone would make them. An SD cannot
    go below 0 to show it, so F is divided by it instead. P is never below that of χ².
    """

    animals: float = 0
    df: float = np.nan
    spread: float = 1.0
    evenness: float = 1.0  # of the animals' numbers of trials, from near 0 to 1

    @classmethod
    def of(cls, trials: Floats, between: float) -> "Reference":
        """For animals with so many `trials` each, and so many parameters `between` them.

        Animals with few trials say little about the SD, so they count for less (Kish's
        effective number).
        """
        df = max(_effective(trials / (trials + HALF_WEIGHT)) - between, 1.0)
        return cls(df + between, df, evenness=_effective(trials) / len(trials))

    def with_spread(self, spread: float) -> "Reference":
        """The fit passes close to a very busy animal, so a low spread then means little."""
        return replace(self, spread=float(np.clip(spread, 1 - self.evenness**2 + 1e-9, 1)))

    def p_value(self, ratio: Any, df: int = 1) -> Any:
        plain = chdtrc(df, ratio)
        if not self.animals:
            return plain
        f = self.df / df * np.expm1(np.minimum(ratio / self.animals, 500)) / self.spread
        return np.maximum(plain, fdtrc(df, self.df, f))

    def wald_p_value(self, square: Any, df: int = 1) -> Any:
        """The same for a Wald statistic, which is nqF/(n − p)."""
        n = self.animals
        return self.p_value(n * np.log1p(square / n) if n else square, df)

    @property
    def critical(self) -> float:
        """The root of the likelihood ratio at the ends of a 95% interval."""
        n = self.animals
        return max(Z_95, float(np.sqrt(n * np.log1p(self._wald**2 / n)))) if n else Z_95

    @property
    def wald_critical(self) -> float:
        """The standard errors from an estimate to the ends of its 95% interval."""
        n = self.animals
        return float(np.sqrt(n * np.expm1(self.critical**2 / n))) if n else Z_95

    @property
    def _wald(self) -> float:
        return float(np.sqrt(self.spread * fdtri(1, self.df, 0.95) * self.animals / self.df))


def _effective(weights: Floats) -> float:
    return round(float(weights.sum() ** 2 / (weights @ weights)), 9)


@dataclass(frozen=True)
class Uncertainty:
    """The covariance of a fit's parameters, and the reference for Wald intervals."""

    covariance: Floats
    reference: Reference = Reference()
    individuals: int | None = None  # None unless some individual was tested more than once

    def errors(self, weights: Floats) -> Floats:
        """The standard error of each row's weighted sum of the parameters."""
        return np.asarray(np.sqrt(((weights @ self.covariance) * weights).sum(axis=1)))

    def difference_errors(self, a: Integers, b: Integers) -> Floats:
        """Standard errors of parameters `a` less `b`."""
        c = self.covariance
        return np.asarray(np.sqrt(c[a, a] + c[b, b] - 2 * c[a, b]))

    @property
    def critical(self) -> float:
        return self.reference.wald_critical
