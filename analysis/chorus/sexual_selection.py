"""The sexual selection that independent females are expected to exert in one night."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import quad_vec

from abm.chorus.model import advantages
from analysis.arrays import Floats


def expected_selection(
    chances: Floats, copies: ArrayLike, preferences: Floats
) -> tuple[float, float]:
    """The expected opportunity for selection and selection differential, given any mating at all.

    `copies` independent females choose by each row of `chances`. Both measures divide by the
    number of matings M, itself random. Writing 1/M = ∫ exp(−tM) dt and 1/M² = ∫ t exp(−tM) dt turns
    their expectations into integrals of products over females, so the opportunity that chance
    alone creates among few females is included.
    """
    rates = chances.sum(axis=1).clip(max=1)
    weights = np.broadcast_to(np.asarray(copies, float), rates.shape)
    mean_matings = weights @ rates
    if mean_matings < 1e-200:
        return math.nan, math.nan
    if len(preferences) == 1:  # exactly, where the integral would leave a rounding error
        return 0.0, 0.0
    gains = chances @ advantages(preferences)
    squares = np.square(chances).sum(axis=1)
    spread = max(np.ptp(preferences), 1e-300)
    scale = 1 + mean_matings

    def integrand(y: float) -> Floats:
        t = y / scale
        lost = (rates * math.expm1(-t)).clip(min=-1 + 1e-16)
        each = math.exp(-t) / (1 + lost)  # a female's own factor, exchanged for a mating
        everyone = math.exp(weights @ np.log1p(lost)) / scale
        pairs = np.square((weights * each) @ chances).sum() - (weights * each**2) @ squares
        concentration = t * ((weights * each) @ rates + pairs)
        return np.asarray(everyone * np.array([concentration, (weights * each) @ gains / spread]))

    (concentration, gain), _ = quad_vec(integrand, 0, np.inf, epsrel=1e-9)
    with np.errstate(divide="ignore"):
        some_mating = -math.expm1(weights @ np.log1p(-rates))
    return len(preferences) * concentration / some_mating - 1, spread * gain / some_mating
