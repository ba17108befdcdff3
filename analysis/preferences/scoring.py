"""Climb a likelihood by Fisher scoring, and walk its profiles."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from analysis.arrays import Floats, Integers
from analysis.preferences.likelihood import Evaluation, Likelihood

Z_95 = float(ndtri(0.975))
LONGEST_STEP = 2.0  # in noise SDs; the information says little about points further off
_FURTHEST = 30.0  # a profile still level this far out is taken never to fall
MOST_STEPS = 300
Draws = list[Floats]  # for each block of a likelihood: draws by tests by outcomes

_TOLERANCE = 1e-8
_SMALL = 5_000  # free counts times parameters
_BATCH = 200_000  # the same, times draws
_STEPS_TOGETHER = 200


def maximise(
    likelihood: Likelihood,
    start: Floats,
    penalised: bool = False,
    *,
    moving: Integers | None = None,
    tolerance: float = 1e-12,
) -> Evaluation:
    """The maximum within the bounds, over the parameters in `moving` (by default all free ones).

    It stops when a step promises less than `tolerance`, so where the maximum lies at infinity the
    value is still right and the estimates are merely large.
    """
    moving = likelihood.free if moving is None else moving
    lower, upper = likelihood.lower, likelihood.upper
    point = likelihood.at(np.clip(start, lower, upper), penalised)
    curvature, promised = point.information, np.inf
    for _ in range(MOST_STEPS):
        step = _step(point, curvature, moving, lower, upper, tolerance / 1000)
        promise = float(step @ point.gradient)
        if not promise > tolerance:
            break
        step *= min(1.0, LONGEST_STEP / np.abs(step).max())
        while True:
            new = likelihood.at(np.clip(point.theta + step, lower, upper), penalised)
            if new.value > point.value:
                break
            step /= 3
            if step @ point.gradient < 1e-14 * abs(point.value):  # lost in rounding
                return point
        # The information leaves out the penalty's curvature and the model's misfit. Where that
        # slows the climb, a secant (BFGS) update learns the rest.
        slow = promised / 50 < promise < 1
        curvature = _secant(curvature, point, new) if slow else new.information
        point, promised = new, promise
    return point


def profile_interval(
    likelihood: Likelihood, best: Evaluation, index: int, penalised: bool, critical: float = Z_95
) -> tuple[float, float]:
    """The values of one parameter whose profile lies within `critical`²/2 of the maximum."""
    others = likelihood.free[likelihood.free != index]
    covariance = likelihood.inverse(best.information)
    error = float(np.sqrt(covariance[index, index]))
    drift = np.clip(covariance[index] / error**2, -2, 2)  # how the others follow this parameter

    def limit(sign: float, bound: float) -> float:
        # Newton's method on the root of the deviance, which is nearly straight and whose slope
        # comes free with each refit. It needs half the refits of a bracketing solver.
        centre, point = best.theta[index], best
        room = min(abs(bound - centre), _FURTHEST)
        inside, outside, offset = 0.0, np.inf, min(critical * error, LONGEST_STEP, room)
        while outside - inside > 1e-6 * offset:
            start = point.theta + drift * (centre + sign * offset - point.theta[index])
            point = maximise(likelihood, start, penalised, moving=others, tolerance=1e-7)
            root = np.sqrt(2 * np.clip(best.value - point.value, 0, 1e6))
            if root < critical and offset >= room:
                return bound
            inside, outside = (offset, outside) if root < critical else (inside, offset)
            fall = -sign * point.gradient[index]
            aim = offset + (critical - root) * root / fall if fall > 0 and root > 0 else np.inf
            if abs(critical - root) < 5e-3 and inside <= aim <= min(outside, room):
                return float(centre + sign * aim)
            if not inside < aim < outside:
                aim = (inside + outside) / 2
            offset = min(aim, 2 * offset, room)
        return float(centre + sign * offset)

    return limit(-1, float(likelihood.lower[index])), limit(1, float(likelihood.upper[index]))


def _step(
    point: Evaluation,
    curvature: Floats,
    moving: Integers,
    lower: Floats,
    upper: Floats,
    ridge: float,
) -> Floats:
    """Newton's step for the parameters that are not pressed against a bound.

    The ridge halts a parameter that has nothing left to gain, or it would use up every step.
    """
    outward = (point.theta >= upper).astype(float) - (point.theta <= lower)
    moving = moving[(outward * point.gradient)[moving] <= 0]
    while True:
        matrix = curvature[moving][:, moving]
        matrix.flat[:: len(moving) + 1] += 1e-12 * matrix.diagonal() + ridge
        step = np.zeros_like(point.theta)
        step[moving] = np.linalg.solve(matrix, point.gradient[moving])
        blocked = (outward * step)[moving] > 0
        if not blocked.any():
            return step
        moving = moving[~blocked]


def _secant(curvature: Floats, old: Evaluation, new: Evaluation) -> Floats:
    moved, turned = new.theta - old.theta, old.gradient - new.gradient
    expected = curvature @ moved
    if min(moved @ turned, moved @ expected) <= 0:
        return new.information
    gained = np.outer(turned, turned) / (moved @ turned)
    return np.asarray(curvature + gained - np.outer(expected, expected) / (moved @ expected))


def redraw(likelihood: Likelihood, theta: Floats, draws: int, seed: int | None) -> Iterator[Draws]:
    """Batches of counts drawn at `theta`, each test keeping its number of trials."""
    rng = np.random.default_rng(seed)
    tests = list(zip(likelihood.blocks, likelihood.chances(theta), strict=True))
    batch = max(_BATCH // (likelihood.cells * len(theta)), 1)
    for start in range(0, draws, batch):
        size = min(batch, draws - start)
        drawn = (rng.multinomial(b.trials.astype(int), p, (size, len(p))) for b, p in tests)
        yield [counts.astype(float) for counts in drawn]


def refit(likelihood: Likelihood, counts: Draws, starts: Floats) -> tuple[Floats, Floats]:
    """Each draw's maximum-likelihood parameters, and its log likelihood there."""
    if likelihood.cells * starts.shape[1] <= _SMALL:
        return _climb_together(likelihood, counts, starts)
    theta, values = np.array(starts), np.empty(len(starts))
    for draw in range(len(theta)):
        redrawn = likelihood.with_counts([block[draw] for block in counts])
        theta[draw], values[draw], *_ = maximise(redrawn, theta[draw], tolerance=_TOLERANCE)
    return theta, values


def _climb_together(likelihood: Likelihood, counts: Draws, starts: Floats) -> tuple[Floats, Floats]:
    theta = np.array(starts)
    lower, upper = likelihood.lower, likelihood.upper
    identity = np.eye(theta.shape[1])
    fixed = ~identity[likelihood.free].any(axis=0)
    designs = [np.dstack([b.coordinates(row) for row in identity]) for b in likelihood.blocks]
    climbing, stride = np.arange(len(theta)), np.ones(len(theta))
    values, gradient, information = _at(likelihood, designs, counts, theta)
    for _ in range(_STEPS_TOGETHER):
        here, slope = theta[climbing], gradient[climbing]
        moving = ~(fixed | (here <= lower) & (slope <= 0) | (here >= upper) & (slope >= 0))
        curvature = information[climbing] * moving[:, None] * moving[..., None]
        curvature += identity * (1e-12 * curvature + _TOLERANCE / 1000)
        step = np.linalg.solve(curvature, (slope * moving)[..., None])[..., 0]
        promising = (step * slope).sum(axis=1) > _TOLERANCE
        climbing, step = climbing[promising], step[promising]
        if not len(climbing):
            break
        step *= np.minimum(1, LONGEST_STEP / np.abs(step).max(axis=1, keepdims=True))
        tried = np.clip(theta[climbing] + step * stride[climbing, None], lower, upper)
        found = _at(likelihood, designs, [block[climbing] for block in counts], tried)
        higher = found[0] > values[climbing]
        for kept, new in zip((theta, values, gradient, information), (tried, *found), strict=True):
            kept[climbing[higher]] = new[higher]
        stride[climbing] = np.where(higher, 1, stride[climbing] / 3)
    return theta, values


def _at(
    likelihood: Likelihood, designs: list[Floats], counts: Draws, theta: Floats
) -> tuple[Floats, Floats, Floats]:
    """The log likelihood, gradient and information of each draw."""
    draws, parameters = theta.shape
    value, gradient = np.zeros(draws), np.zeros_like(theta)
    information = np.zeros((draws, parameters, parameters))
    for block, design, cells in zip(likelihood.blocks, designs, counts, strict=True):
        log_p, local = block.outcomes(theta.dot(design.swapaxes(1, 2)).reshape(-1, design.shape[1]))
        log_p = log_p.reshape(cells.shape)
        scores = (local.reshape(*cells.shape, -1) @ design).reshape(draws, -1, parameters)
        expected = (block.trials[:, None] * np.exp(log_p)).reshape(draws, -1, 1)
        value += (cells * log_p).sum(axis=(1, 2))
        gradient += (cells.reshape(draws, 1, -1) @ scores)[:, 0]
        information += (expected * scores).swapaxes(1, 2) @ scores
    return value, gradient, information
