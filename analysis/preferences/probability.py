"""Log probabilities of choosing among one or two callers, and their derivatives.

A caller of standardised preference z = (ψ − λ)/σ evokes z plus standard normal noise, and the
female takes the strongest response above 0 (Phelps, Rand & Ryan 2006). `shared_noise` is the
correlation ρ between the callers' noises. Arguments broadcast, outcomes lie along a new last axis,
and no small probability is ever formed by subtraction.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, logsumexp, ndtr, owens_t

from analysis.arrays import Floats

LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
# Owen's formula is good to 5e-15 absolute, so above this it keeps ten digits.
_TAIL = 1e-5
_TAIL_NODES, _TAIL_WEIGHTS = np.polynomial.legendre.leggauss(96)
# unforced: non-responses were counted. traditional: they were discarded, but other tests place
# the stimuli against the threshold. forced: nothing does, so only differences matter.
Paradigm = Literal["unforced", "traditional", "forced"]

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_FEW_NODES, _FEW_WEIGHTS = np.polynomial.legendre.leggauss(24)
_SPAN = 5.0  # with 24 nodes over twice this, chances are good to a few parts in a million
_REACH = 7.5  # a normal response strays further than this once in 10^13


def log_density(x: ArrayLike) -> Floats:
    """The log of the standard normal density."""
    return np.asarray(-0.5 * np.square(x) - LOG_ROOT_TWO_PI)


def log_one_caller(z: ArrayLike) -> Floats:
    """Log probabilities of (response, no response) to a lone caller."""
    return np.asarray(log_ndtr(np.multiply.outer(z, [1.0, -1.0])))


def one_caller_scores(z: ArrayLike, log_p: Floats) -> Floats:
    """Derivatives of `log_p = log_one_caller(z)` with respect to z."""
    return np.asarray(np.exp(log_density(z)[..., None] - log_p) * [1.0, -1.0])


def log_forced(z_a: ArrayLike, z_b: ArrayLike, shared_noise: ArrayLike = 0.0) -> Floats:
    """Log probabilities of (a, b) when the female has to choose."""
    return log_one_caller(np.subtract(z_a, z_b) / np.sqrt(2 * np.subtract(1, shared_noise)))


def log_two_callers(z_a: ArrayLike, z_b: ArrayLike, shared_noise: ArrayLike = 0.0) -> Floats:
    """Log probabilities of (a, b, no response)."""
    a, b, rho = _broadcast(z_a, z_b, shared_noise)
    spread = np.sqrt(2 * (1 - rho))
    lead = (a - b) / spread
    log_p = _log_bivariate(
        _outcomes(a, b, -a), _outcomes(lead, -lead, -b), _outcomes(spread / 2, spread / 2, rho)
    )
    # The log of a near certainty is only as good as the small chances it leaves.
    likely = log_p > -0.1
    rest = np.exp(log_p).sum(axis=-1, keepdims=True, where=~likely)
    return np.asarray(np.log1p(-rest, out=log_p, where=likely))


def log_traditional(z_a: ArrayLike, z_b: ArrayLike, shared_noise: ArrayLike = 0.0) -> Floats:
    """Log probabilities of (a, b) among the females that respond."""
    log_p = log_two_callers(z_a, z_b, shared_noise)
    log_odds = log_p[..., 0] - log_p[..., 1]
    return np.asarray(-np.logaddexp(0, _outcomes(-log_odds, log_odds)))


def two_caller_scores(
    z_a: ArrayLike, z_b: ArrayLike, shared_noise: ArrayLike, log_p: Floats
) -> Floats:
    """Derivatives of `log_p = log_two_callers(...)`: outcomes by (z_a, z_b, shared_noise).

    Probability flows over three borders: a against nobody, b against nobody, and a against b. The
    derivative in ρ is the mixed derivative in z_a and z_b (Plackett's identity).
    """
    a, b, rho = _broadcast(z_a, z_b, shared_noise)
    spread, residual = np.sqrt(2 * (1 - rho)), np.sqrt(1 - rho**2)
    lead, level = (a - b) / spread, (a + b) / np.sqrt(2 * (1 + rho))
    log_lead = log_density(lead)
    border_a = log_density(a) + log_ndtr((rho * a - b) / residual)
    border_b = log_density(b) + log_ndtr((rho * b - a) / residual)
    between = log_lead + log_ndtr(level) - np.log(spread)
    corner = log_lead + log_density(level) - np.log(residual)

    def share(log_flow: Floats, outcome: int) -> Floats:
        # Thousands of SDs out, log_p is too rough to subtract, and no outcome there matters.
        return np.asarray(np.exp(np.minimum(log_flow - log_p[..., outcome], 30)))

    scores = np.empty((*a.shape, 3, 3))
    for own, border, sign in ((0, border_a, 1), (1, border_b, -1)):
        rivalry = share(between, own)
        scores[..., own, own] = share(border, own) + rivalry
        scores[..., own, 1 - own] = -rivalry
        scores[..., own, 2] = sign * lead / spread * rivalry - share(corner, own) / 2
        scores[..., 2, own] = -share(border, 2)
    scores[..., 2, 2] = share(corner, 2)
    return scores


def first_of_two(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """log P(a is chosen) without shared noise, its gradient in (a, b), and minus its Hessian.

    The derivatives lie along new first axes. Integrals over animals need this one outcome so
    often that it is worth a function of its own, at a tenth of the cost of all three.
    """
    root = np.sqrt(0.5)
    lead = (a - b) * root
    log_p = _log_bivariate(a, lead, np.broadcast_to(root, a.shape))
    log_a = log_density(a)
    flows = (
        log_a + log_ndtr(-b),
        log_density(lead) + log_ndtr((a + b) * root) + np.log(root),
        log_a + log_density(b) - np.log(2),
    )
    border, between, corner = (np.exp(np.minimum(flow - log_p, 30)) for flow in flows)
    slope, turn = np.array([border + between, -between]), lead * root * between
    bend = np.array([[a * border + turn - corner, corner - turn], [corner - turn, turn + corner]])
    return log_p, slope, bend + slope * slope[:, None]


def first_of_several(z: Floats, forced: bool) -> tuple[Floats, Floats, Floats]:
    """The same for the first of any number of callers, who lie along the first axis of `z`.

    It integrates over his response x, with nodes about the peak of φ(x − z₁) Π Φ(x − z_j).
    """
    ranked = np.concatenate([z[:1], -np.sort(-z[1:], axis=0)])
    peak = (ranked.cumsum(axis=0).T / np.arange(1, len(z) + 1)).T.max(axis=0)
    low = peak - _SPAN if forced else np.maximum(peak - _SPAN, 0)
    width = peak + np.hypot(np.maximum(low - peak, 0), _SPAN) - low
    gap = low[..., None] + width[..., None] * (_FEW_NODES + 1) / 2 - z[..., None]
    log_below = log_ndtr(gap[1:])
    hazard = np.exp(log_density(gap[1:]) - log_below)
    terms = log_density(gap[0]) + log_below.sum(axis=0)
    top = terms.max(axis=-1)
    weights = np.exp(terms - top[..., None]) * _FEW_WEIGHTS
    total = weights.sum(axis=-1)
    weights /= total[..., None]
    scores = np.concatenate([gap[:1], -hazard])
    slope = np.vecdot(scores, weights)
    scores -= slope[..., None]
    bend = -np.vecdot((scores * weights)[:, None], scores)
    bend[0, 0] += 1
    rivals = np.arange(1, len(z))
    bend[rivals, rivals] += np.vecdot(hazard * (gap[1:] + hazard), weights)
    return top + np.log(total * width / 2), slope, bend


def _broadcast(z_a: ArrayLike, z_b: ArrayLike, shared_noise: ArrayLike) -> Floats:
    """The three in one shape. For a single test, `np.broadcast_arrays` is a tenth of the work."""
    arrays = np.empty((3, *np.broadcast(z_a, z_b, shared_noise).shape))
    arrays[0], arrays[1], arrays[2] = z_a, z_b, shared_noise
    return arrays


def _outcomes(*columns: Floats) -> Floats:
    return np.concatenate([column[..., None] for column in columns], axis=-1)


def _log_bivariate(h: Floats, k: Floats, r: Floats) -> Floats:
    """log P(X < h, Y < k) for standard normals of correlation 0 ≤ r < 1."""
    # Owen's formula divides by h and k, and is continuous at 0.
    h, k = np.where(np.abs(h) < 1e-100, 1e-100, h), np.where(np.abs(k) < 1e-100, 1e-100, k)
    residual = np.sqrt(1 - r**2)
    p = (
        (ndtr(h) + ndtr(k) - (h * k < 0)) / 2
        - owens_t(h, (k / h - r) / residual)
        - owens_t(k, (h / k - r) / residual)
    )
    log_p: Floats = np.log(np.maximum(p, _TAIL))
    tail = p < _TAIL
    if tail.any():
        log_p[tail] = _log_bivariate_tail(h[tail], k[tail], r[tail])
    return log_p


def _log_bivariate_tail(h: Floats, k: Floats, r: Floats) -> Floats:
    """The same from Sheppard's integral over the angle asin r, whose terms are all positive."""
    half = np.arcsin(r) / 2
    sine = np.sin(half[:, None] * (_TAIL_NODES + 1))
    exponent = ((h * k)[:, None] * sine - ((h**2 + k**2) / 2)[:, None]) / (1 - sine**2)
    peak = exponent.max(axis=1)
    area = np.exp(exponent - peak[:, None]) @ _TAIL_WEIGHTS * half / (2 * np.pi)
    with np.errstate(divide="ignore"):  # r = 0 adds nothing to independence
        return np.asarray(np.logaddexp(log_ndtr(h) + log_ndtr(k), peak + np.log(area)))


def outcomes(z: Floats, shared_noise: Floats | float, paradigm: Paradigm) -> tuple[Floats, Floats]:
    """Log probabilities (tests by outcomes) and scores (tests by outcomes by coordinates).

    The outcomes are each stimulus and then, if unforced, no response. The coordinates are the
    columns of `z` and then, for a pair, the shared noise.
    """
    size = z.shape[1]
    if size == 1:
        log_p = log_one_caller(z[:, 0])
        return log_p, one_caller_scores(z[:, 0], log_p)[..., None]
    if size == 2 and paradigm == "forced":
        return _forced_pair(z, shared_noise)
    if size == 2:
        log_p = log_two_callers(z[:, 0], z[:, 1], shared_noise)
        scores = two_caller_scores(z[:, 0], z[:, 1], shared_noise, log_p)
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
    log_p = log_one_caller(lead)
    slopes = np.column_stack(np.broadcast_arrays(1 / spread, -1 / spread, lead / spread**2))
    return log_p, one_caller_scores(lead, log_p)[..., None] * slopes[:, None]


def _several(z: Floats) -> tuple[Floats, Floats]:
    """Integrate over the winning response x. With h = φ/Φ, P_i = ∫ h(x − z_i) Π Φ(x − z_j) dx.

    All tests share one set of nodes. SciPy's adaptive `quad_vec` takes 18 times as long.
    """
    size = z.shape[1]
    top = z.max(axis=1, keepdims=True)
    low, high = np.maximum(top - _REACH, 0), np.maximum(top, 0) + _REACH
    gap = (low + (high - low) * (_NODES + 1) / 2)[:, None] - z[..., None]
    log_below = log_ndtr(gap)
    log_hazard = log_density(gap) - log_below
    terms = log_hazard + (log_below.sum(axis=1) + np.log((high - low) * _WEIGHTS / 2))[:, None]
    log_silent = log_ndtr(-z)
    log_none = log_silent.sum(axis=1, keepdims=True)
    # A hopeless caller wins outside the range of the nodes, but at least when he alone is heard.
    log_p = np.maximum(logsumexp(terms, axis=2), log_ndtr(z) - log_silent + log_none)
    rivalry = np.exp(terms - log_p[..., None]) @ np.exp(log_hazard).transpose(0, 2, 1)

    log_border = log_density(z) - log_silent
    # Raising all callers alike moves probability over the threshold alone.
    own = np.exp(log_border + log_none - log_p) + rivalry.sum(axis=2)
    scores = own[..., None] * np.eye(size) - rivalry
    return np.hstack([log_p, log_none]), np.hstack([scores, -np.exp(log_border)[:, None]])
