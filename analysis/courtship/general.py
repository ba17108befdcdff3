"""The best threshold and its expansion for any two SciPy distributions of the cue.

Section 2 of Lange & Dukas (2009) assumes nothing about their shape.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, polynomial
from numpy.typing import ArrayLike
from scipy.special import expit

from abm.courtship.policy import expand_optimum
from abm.engine.parameters import Parameters, parameter
from abm.errors import InputError, unknown
from analysis.arrays import Floats
from analysis.courtship.cues import Cue, Pool, best_threshold
from analysis.results.theory import NoTheoryError

# Even steps through the bulk of a distribution, and ever finer ones far into both tails.
QUANTILES = np.union1d(np.linspace(0, 1, 1025), expit(np.linspace(-30, 30, 241)))


class _Problem(Parameters):
    prevalence: float = parameter(0.01, gt=0, lt=1)
    cost_ratio: float = parameter(1.0, ge=0)
    order: int = parameter(3, ge=0, le=4)  # higher derivatives of a density are lost to rounding


@dataclass(frozen=True)
class Expansion:
    """The best threshold as a polynomial in the two means, about `means`.

    ``coefficients[h, j]`` multiplies (u - u0)^h (v - v0)^j.
    """

    means: tuple[float, float]
    coefficients: Floats

    def __call__(self, u: ArrayLike, v: ArrayLike, order: int | None = None) -> Floats:
        """The approximate threshold at these means, from the terms up to `order`."""
        h, j = np.indices(self.coefficients.shape)
        kept = self.coefficients if order is None else self.coefficients * (h + j <= order)
        du, dv = np.broadcast_arrays(np.subtract(u, self.means[0]), np.subtract(v, self.means[1]))
        return np.asarray(polynomial.polyval2d(du, dv, kept))


def cue_pool(refusing: Any, accepting: Any, prevalence: float = 0.01) -> Pool:
    """The females whose cues follow these SciPy distributions, such as ``stats.norm(0, 1)``."""
    prevalence = _Problem(prevalence=prevalence).prevalence
    return Pool(_cue("refusing", refusing), _cue("accepting", accepting), prevalence)


def threshold_for_cues(
    refusing: Any, accepting: Any, *, prevalence: float = 0.01, cost_ratio: float = 1.0
) -> float:
    """The threshold that maximises the mating rate, for two SciPy distributions of the cue.

    `cost_ratio` is ω: the time that a refusal wastes over the time to find a female. Where
    courting everyone is best, the answer is the lowest value that the cue takes.
    """
    cost_ratio = _Problem(cost_ratio=cost_ratio).cost_ratio
    return best_threshold(cue_pool(refusing, accepting, prevalence), cost_ratio)


def expand_threshold(
    refusing: Any,
    accepting: Any,
    *,
    prevalence: float = 0.01,
    cost_ratio: float = 1.0,
    order: int = 3,
    vary: Literal["scale", "location"] = "scale",
) -> Expansion:
    """How the optimal threshold follows the two means (eq. 21), up to `order`.

    A distribution changes its mean by stretching about zero, as in the paper (``vary="scale"``),
    or by sliding (``vary="location"``).
    """
    problem = _Problem(prevalence=prevalence, cost_ratio=cost_ratio, order=order)
    if vary not in ("scale", "location"):
        raise unknown("vary", vary, ("scale", "location"))
    pool = cue_pool(refusing, accepting, prevalence)
    u0, v0 = float(refusing.mean()), float(accepting.mean())
    if not np.isfinite([u0, v0]).all():
        raise InputError(f"both distributions must have a finite mean, got {u0:g} and {v0:g}")
    if vary == "scale" and min(u0, v0) <= 0:
        raise InputError(
            f"stretching needs means above 0, got {u0:g} and {v0:g}; use vary='location'"
        )
    best = best_threshold(pool, problem.cost_ratio)
    tail_u, tail_v = (_local_tail(cue, best) for cue in (pool.refusing, pool.accepting))
    waste, slide = problem.cost_ratio * (1 - problem.prevalence), vary == "location"
    terms = expand_optimum(tail_u, tail_v, (best, u0, v0), waste, problem.order, slide)
    return Expansion((u0, v0), terms)


def _cue(name: str, distribution: Any) -> Cue:
    """Read a SciPy distribution, whether classic (sf, ppf) or of the newer kind (ccdf, icdf)."""
    try:
        classic = hasattr(distribution, "ppf")
        above = distribution.sf if classic else distribution.ccdf
        landmarks = (distribution.ppf if classic else distribution.icdf)(QUANTILES)
        landmarks = np.maximum(landmarks, distribution.support()[0])
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"{name} must be one SciPy distribution, such as scipy.stats.beta(1, 2)"
        ) from None
    if np.isnan(landmarks).all():
        raise InputError(f"the {name} distribution has parameters that SciPy does not allow")
    landmarks = np.unique(landmarks[np.isfinite(landmarks)])
    if hasattr(distribution, "pmf") and np.any(distribution.pmf(landmarks)):
        # He courts at the threshold itself, which matters only for a cue that comes in steps.
        return Cue(np.zeros_like, lambda x: above(np.ceil(x) - 1), landmarks)
    return Cue(distribution.pdf, above, landmarks)


def _local_tail(cue: Cue, at: float) -> Polynomial:
    """The tail as a polynomial in x - `at`, from the widest span on which the density is smooth."""
    widest = float(np.subtract(*np.quantile(cue.landmarks, [0.75, 0.25]))) / 2
    if cue.landmarks[0] < at and np.any(cue.density(cue.landmarks)):
        for reach in widest * 0.5 ** np.arange(10):
            fit = Chebyshev.interpolate(lambda x: cue.density(at + x), 16, domain=[-reach, reach])
            if np.abs(fit.coef[-4:]).max() <= 1e-13 * np.abs(fit.coef).max():
                passed = polynomial.polyint(fit.convert(kind=Polynomial).coef)
                return float(cue.tail(at)) - Polynomial(passed)
    raise NoTheoryError(
        f"the best threshold, {at:g}, lies at an edge, step or corner of a distribution, "
        "so it has no expansion"
    )
