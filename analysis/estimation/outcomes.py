"""The chances of a test's outcomes, and their scores, for any number of stimuli."""

from typing import Literal

import numpy as np
from scipy.special import log_ndtr, logsumexp

from analysis.arrays import Floats
from analysis.estimation import probability

# unforced: non-responses were counted. traditional: they were discarded, but other tests place
# the stimuli against the threshold. forced: nothing does, so only differences matter.
Paradigm = Literal["unforced", "traditional", "forced"]

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_REACH = 7.5  # a normal response strays further than this once in 10^13


def outcomes(z: Floats, shared_noise: Floats | float, paradigm: Paradigm) -> tuple[Floats, Floats]:
    """Log probabilities (tests by outcomes) and scores (tests by outcomes by coordinates).

    The outcomes are each stimulus and then, if unforced, no response. The coordinates are the
    columns of `z` and then, for a pair, the shared noise.
    """
    size = z.shape[1]
    if size == 1:
        log_p = probability.log_one_caller(z[:, 0])
        return log_p, probability.one_caller_scores(z[:, 0], log_p)[..., None]
    if size == 2 and paradigm == "forced":
        return _forced_pair(z, shared_noise)
    if size == 2:
        log_p = probability.log_two_callers(z[:, 0], z[:, 1], shared_noise)
        scores = probability.two_caller_scores(z[:, 0], z[:, 1], shared_noise, log_p)
    elif paradigm == "forced":  # a female far above her threshold always chooses
        log_p, scores = _several(z - z.max(axis=1, keepdims=True) + _REACH)
    else:
        log_p, scores = _several(z)
    if paradigm == "unforced":
        return log_p, scores
    log_p, scores = log_p[:, :-1], scores[:, :-1]
    log_p = log_p - np.logaddexp.reduce(log_p, axis=1, keepdims=True)
    return log_p, scores - (np.exp(log_p)[..., None] * scores).sum(axis=1, keepdims=True)


def _forced_pair(z: Floats, shared_noise: Floats | float) -> tuple[Floats, Floats]:
    spread = np.sqrt(2 * (1 - shared_noise))
    lead = (z[:, 0] - z[:, 1]) / spread
    log_p = probability.log_one_caller(lead)
    slopes = np.column_stack(np.broadcast_arrays(1 / spread, -1 / spread, lead / spread**2))
    return log_p, probability.one_caller_scores(lead, log_p)[..., None] * slopes[:, None]


def _several(z: Floats) -> tuple[Floats, Floats]:
    """Integrate over the winning response x. With h = φ/Φ, P_i = ∫ h(x − z_i) Π Φ(x − z_j) dx."""
    size = z.shape[1]
    top = z.max(axis=1, keepdims=True)
    low, high = np.maximum(top - _REACH, 0), np.maximum(top, 0) + _REACH
    gap = (low + (high - low) * (_NODES + 1) / 2)[:, None] - z[..., None]
    log_below = log_ndtr(gap)
    log_hazard = probability.log_density(gap) - log_below
    terms = log_hazard + (log_below.sum(axis=1) + np.log((high - low) * _WEIGHTS / 2))[:, None]
    log_silent = log_ndtr(-z)
    log_none = log_silent.sum(axis=1, keepdims=True)
    # A hopeless caller wins outside the range of the nodes, but at least when he alone is heard.
    log_p = np.maximum(logsumexp(terms, axis=2), log_ndtr(z) - log_silent + log_none)
    rivalry = np.exp(terms - log_p[..., None]) @ np.exp(log_hazard).transpose(0, 2, 1)

    log_border = probability.log_density(z) - log_silent
    # Raising all callers alike moves probability over the threshold alone.
    own = np.exp(log_border + log_none - log_p) + rivalry.sum(axis=2)
    scores = own[..., None] * np.eye(size) - rivalry
    return np.hstack([log_p, log_none]), np.hstack([scores, -np.exp(log_border)[:, None]])
