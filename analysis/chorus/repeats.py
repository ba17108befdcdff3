"""The exact chance that two trials of one female end alike, where females differ lastingly.

A caller's responses in her two trials are correlated by her lasting preference for him, and what
all callers share by her lasting threshold. She takes him twice if he evokes x and y, every rival
less on both occasions, and both clear her threshold: a double integral, which by symmetry is taken
over x and the gap y − x ≥ 0.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, owens_t

from analysis.arrays import Floats
from analysis.chorus.choice import gauss_panels
from analysis.preferences.probability import log_density

_BENDS = np.array([-6, -3, -1, 0, 1, 3, 6])  # of a normal ramp, in its SDs
_GAPS = np.array([0, 0.02, 0.15, 0.6, 1.5, 3, 6.5])  # in SDs; the gate may bend sharply near 0


def same_choice(
    above: Floats, *, own: tuple[float, float], shared: tuple[float, float], forced: bool = False
) -> float:
    """The chance that she takes the same caller twice, or nobody twice.

    `above` holds the callers' preferences less the threshold. `own` and `shared` each give two
    SDs: of the noise drawn afresh, and of the lasting difference between females.
    """
    scale = math.hypot(*own)
    z, fresh = above / scale, own[0] / scale
    ramp = math.hypot(*shared) / scale
    fresh_shared = shared[0] / math.hypot(*shared) if ramp else 1.0
    top = z.max() + np.linspace(-7, 7, 8 + math.ceil(math.log2(len(z))))
    gaps, gap_weights = gauss_panels(_GAPS, 8)
    gap_weights = 2 * gap_weights * np.exp(log_density(gaps))

    def all_below(x: Floats, y: Floats) -> Floats:
        return np.asarray(math.prod(both_below(x - one, y - one, fresh) for one in z))

    # Each response is its caller's mean, plus a level for both trials, less or plus half the gap.
    half, level_sd = fresh / math.sqrt(2) * gaps[:, None], math.sqrt(1 - fresh**2 / 2)
    edges = top if forced else np.union1d(top, (ramp * _BENDS).clip(top[0], top[-1]))
    x, weights = gauss_panels(edges, 8)
    y = x + 2 * half
    if not forced:
        weights = weights * (both_below(x / ramp, y / ramp, fresh_shared) if ramp else x > 0)
    product, leads = np.ones_like(y), np.zeros_like(y)
    for one in z:  # the product rule, so that the cost is linear in the callers
        below = both_below(x - one, y - one, fresh)
        density = np.exp(log_density((x + half - one) / level_sd)) / level_sd
        product, leads = product * below, leads * below + product * density
    twice = float(gap_weights @ (leads * weights).sum(axis=1))
    if forced:
        return twice
    if not ramp:
        return twice + float(all_below(np.zeros(1), np.zeros(1))[0])

    # She takes nobody twice if all callers lie below her two thresholds, x and y.
    half = ramp * fresh_shared / math.sqrt(2) * gaps[:, None]
    level_sd, reach = ramp * math.sqrt(1 - fresh_shared**2 / 2), np.linspace(-7, 7, 8)
    bends = ((top + half) / level_sd).clip(-7, 7)
    level, weights = gauss_panels(np.sort(np.hstack([bends, reach + 0 * half])), 8)
    never = all_below(level_sd * level - half, level_sd * level + half)
    return twice + float(gap_weights @ (never * weights * np.exp(log_density(level))).sum(axis=1))


def both_below(h: ArrayLike, k: ArrayLike, fresh: float) -> Floats:
    """P(X < h, Y < k) for standard normals of correlation 1 − `fresh`², by Owen's formula."""
    if not fresh:
        return np.asarray(ndtr(np.minimum(h, k)))
    # The formula divides by h and k, and is continuous at 0.
    a, b = (np.where(np.abs(each) < 1e-100, 1e-100, each) for each in (h, k))
    residual = fresh * math.sqrt(2 - fresh**2)
    owen = sum(owens_t(u, ((v - u) / u + fresh**2) / residual) for u, v in ((a, b), (b, a)))
    return np.asarray((ndtr(a) + ndtr(b) - (a * b < 0)) / 2 - owen).clip(0, 1)
