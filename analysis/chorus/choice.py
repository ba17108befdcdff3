"""The exact chance that a female chooses each of any number of callers, or nobody.

With z = (ψ − λ)/σ and independent noise, P_i = ∫₀^∞ φ(x − z_i) Π_{j≠i} Φ(x − z_j) dx: caller i
evokes x, and every rival less. Shared noise does not change who leads, only whether he clears the
threshold, so it merely softens the integral's lower limit into a normal ramp. All callers use the
same nodes and the same product, which makes the cost linear in their number.

The nodes are fixed because SciPy's adaptive `quad_vec` takes 9 times as long for 2,000 females,
and gives 0 for a chance of exp(−839), whose logarithm is right here.
"""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, logsumexp, ndtr, roots_legendre

from abm.chorus.parameters import numbers
from abm.errors import InputError
from analysis.arrays import Floats
from analysis.preferences.probability import log_density

_CELLS = 2**20  # of the table of nodes by callers, held at once
_REACH = 50  # a caller whose integrand peaks further below the leader's has P < exp(-2000)
_legendre = functools.lru_cache(maxsize=256)(roots_legendre)


def gauss_panels(edges: Floats, order: int) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights for the panels between `edges` (the last axis)."""
    nodes, weights = _legendre(order)
    half = np.diff(edges)[..., None] / 2
    x, shape = (
        edges[..., :-1, None] + half * (nodes + 1),
        (*edges.shape[:-1], half.shape[-2] * order),
    )
    return x.reshape(shape), (half * weights).reshape(shape)


def normal_density(x: Floats, mean: Floats | float, sd: float) -> Floats:
    return np.exp(log_density((x - mean) / sd)) / sd


def choice_probabilities(z: ArrayLike, shared_noise: float = 0.0, forced: bool = False) -> Floats:
    """The chance of choosing each caller and, last, nobody."""
    return np.exp(log_choice_probabilities(z, shared_noise, forced))


def log_choice_probabilities(
    z: ArrayLike, shared_noise: float = 0.0, forced: bool = False
) -> Floats:
    """Logs of the chance of choosing each caller and, last, nobody; accurate far into the tails.

    `z` holds the callers' preferences, in SDs of the noise above the threshold.
    """
    if not 0 <= shared_noise < 1:
        raise InputError(f"shared_noise must be at least 0 and below 1, got {shared_noise}")
    own = np.array(numbers("preferences", z, math.inf)) / math.sqrt(1 - shared_noise)
    ramp = 0.0 if forced else _ramp(shared_noise)
    if forced:  # the same as a threshold that is out of reach
        own = own - own.max() + 2 * _REACH
    top = own.max()
    # A chorus below the threshold is chosen only on a high draw, which moves the peak up.
    peak = top if top > 0 else top * ramp**2 / (1 + ramp**2)
    reach = min(np.ptp(own) + (max(top, 0) * (1 - shared_noise) if ramp else 0), _REACH) + 9
    low, high = -(reach if ramp else min(reach, peak)), 12.0
    # Near the threshold the integrand changes on the scale of the ramp, or of 1/|z|.
    finest = min(ramp or 1, 1 / max(-own.min(), 1)) / 8
    near = np.geomspace(finest, 1, math.ceil(-math.log2(finest)) + 1)
    edges = np.concatenate([np.arange(low, high, 0.25), [high, -peak], near - peak, -near - peak])
    x, weights = gauss_panels(np.unique(edges.clip(low, high)), 16)  # measured from the peak

    parts = np.array_split(own - peak, math.ceil(own.size * x.size / _CELLS))
    log_all_below = np.log(weights) + sum(log_ndtr(x - part[:, None]).sum(0) for part in parts)
    gate = log_ndtr(np.outer([1, -1], (x + peak) / ramp)) if ramp else np.zeros((1, x.size))
    chosen, refused = [], []
    for part in parts:
        gap = x - part[:, None]
        log_leads = log_density(gap) - log_ndtr(gap) + log_all_below
        chosen.append(logsumexp(log_leads + gate[0], axis=1))
        refused.append(logsumexp(log_leads + gate[-1]))
    nobody = -np.inf if forced else logsumexp(refused) if ramp else log_ndtr(-own).sum()
    log_p: Floats = np.concatenate([*chosen, [nobody]])
    if ramp and top < -1 and logsumexp(log_p[:-1]) < -1:  # refusals peak outside the nodes
        log_p[-1] = np.log1p(-np.exp(logsumexp(log_p[:-1])))
    likeliest = log_p.argmax()
    if log_p[likeliest] > -0.1:  # the log of a near certainty is as good as what it leaves
        log_p[likeliest] = np.log1p(-np.exp(np.delete(log_p, likeliest)).sum())
    return log_p


def choice_table(z: Floats, shared_noise: float = 0.0, forced: bool = False) -> Floats:
    """The chance of choosing each caller, for many females: `z` has a row for each.

    It takes far fewer nodes than `log_choice_probabilities`, for an absolute error of 1e-8.
    """
    own = z / math.sqrt(1 - shared_noise)
    ramp = 0.0 if forced else _ramp(shared_noise)
    # The more callers, the narrower the distribution of the strongest response.
    steps = np.linspace(-6, 7, 4 + math.ceil(math.log2(z.shape[1]) / 2))
    tables = []
    for rows in np.array_split(own, min(len(own), math.ceil(own.size * 128 / _CELLS))):
        edges = rows.max(axis=1, keepdims=True) + steps
        if ramp:
            bends = (ramp * np.array([-6, -2, 2, 6])).clip(edges[:, :1], edges[:, -1:])
            edges = np.sort(np.hstack([edges, bends]))
        elif not forced:
            edges = edges.clip(min=0)
        x, weights = gauss_panels(edges, 12)
        gap = x[:, None, :] - rows[:, :, None]
        below = ndtr(gap)
        weights = weights * below.prod(axis=1) * (ndtr(x / ramp) if ramp else 1)
        leads = np.exp(log_density(gap)) / below.clip(min=1e-300)
        tables.append(np.einsum("fcx,fx->fc", leads, weights))
    return np.concatenate(tables)


def _ramp(shared_noise: float) -> float:
    """The SD of the shared noise, in SDs of a caller's own."""
    return math.sqrt(shared_noise / (1 - shared_noise))
