"""Maximise a likelihood by Fisher scoring, and find the limits of its profiles.

SciPy's optimisers take one problem at a time: with them, 1,000 bootstrap refits of twelve tests
take 2.1 s (trust-exact) or 3.4 s (L-BFGS-B), against 0.04 s here. One fit of 50 stimuli takes 1.5
and 2.6 times as long, and only the slower of the two keeps to bounds.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from analysis.arrays import Floats, Integers
from analysis.preferences.likelihood import Draws, Evaluation, Likelihood

Mask = NDArray[np.bool_]

Z_95 = float(ndtri(0.975))
LONGEST_STEP = 2.0  # in noise SDs; the information says little about points further off
FURTHEST = 30.0  # a profile still level this far out is taken never to fall
_MOST_STEPS = 300


def two_sided(deviate: Floats | float) -> Floats:
    """The two-sided P value of a normal deviate."""
    return np.asarray(2 * ndtr(-np.abs(deviate)))


def stride(theta: Floats | float) -> Floats:
    """What a parameter's limits are multiplied by: one that is large may move in proportion.

    One outlying value makes a predictor's SD, and so its coefficient, thousands of times too large
    to be reached in steps of one length.
    """
    return np.asarray(np.maximum(1, np.abs(theta) / 8))


def maximise(
    likelihood: Likelihood,
    start: Floats,
    penalised: bool = False,
    *,
    moving: Integers | None = None,
    tolerance: float = 1e-12,
) -> Evaluation:
    """The maximum within the bounds, over the parameters in `moving` (by default all free ones).

    It stops when the Newton decrement falls below `tolerance`, so where the maximum lies at
    infinity the value is still right and the estimates are merely large.
    """
    observed = likelihood.observed
    return maximise_each(likelihood, start[None], observed, penalised, moving, tolerance).of(0)


def maximise_each(
    likelihood: Likelihood,
    starts: Floats,
    counts: Draws,
    penalised: bool = False,
    moving: Integers | None = None,
    tolerance: float = 1e-8,
) -> Evaluation:
    """`maximise` for many draws of the counts at once, each from its own row of `starts`."""
    lower, upper = likelihood.lower, likelihood.upper
    bounded = np.isfinite(upper).any()
    movable = np.zeros(len(lower), bool)
    movable[likelihood.free if moving is None else moving] = True
    best = point = likelihood.at_each(starts.clip(lower, upper), counts, penalised)
    active, step_size = np.arange(len(starts)), np.ones(len(starts))
    curvature, earlier = point.information, np.full(len(starts), np.inf)
    for remaining in reversed(range(_MOST_STEPS)):
        step = _newton_step(point, curvature, movable, lower, upper, ridge=tolerance / 1000)
        decrement = np.vecdot(step, point.gradient)
        lengths = np.abs(step) / stride(point.theta)
        scale = step_size * LONGEST_STEP / lengths.max(axis=1, initial=LONGEST_STEP)
        if bounded:  # a step that is cut at a bound loses its direction, so it ends there instead
            room = np.where(step > 0, upper, lower) - point.theta
            to_bound = np.divide(room, step, out=np.ones_like(step), where=step != 0).min(axis=1)
            scale = np.minimum(scale, step_size * (to_bound + 1e-6))
        above_rounding = (step_size == 1) | (scale * decrement >= 1e-14 * np.abs(point.value))
        going = (decrement > tolerance) & above_rounding
        if not (remaining and going.all()):
            for kept, latest in zip(best, point, strict=True):
                kept[active] = latest
            if not (remaining and going.any()):
                break
            point, counts = point.of(going), [cells[going] for cells in counts]
            active, step_size, curvature, earlier, step, decrement, scale = (
                each[going]
                for each in (active, step_size, curvature, earlier, step, decrement, scale)
            )
        theta = (point.theta + scale[:, None] * step).clip(lower, upper)
        tried = likelihood.at_each(theta, counts, penalised)
        higher = tried.value > point.value
        if not higher.all():  # those draws stay where they were, and try a shorter step
            for new, old in zip(tried, point, strict=True):
                new[~higher] = old[~higher]
        slow = (earlier / 50 < decrement) & (decrement < 1)
        curvature = _next_curvature(curvature, point, tried, higher, slow)
        point, earlier = tried, np.where(higher, decrement, earlier)
        step_size = np.where(higher, 1, step_size / 3)
    return best


def _newton_step(
    point: Evaluation, curvature: Floats, movable: Mask, lower: Floats, upper: Floats, ridge: float
) -> Floats:
    """Newton's step for the parameters that are not pressed against a bound.

    The ridge halts a parameter that has nothing left to gain, or it would use up every step.
    """
    outward = np.subtract(point.theta >= upper, point.theta <= lower, dtype=float)
    moving = movable & (outward * point.gradient <= 0)
    while True:
        matrix = curvature * (moving[:, None] & moving[..., None])
        diagonal = np.einsum("dii->di", matrix)  # a view
        diagonal += 1e-12 * diagonal + ridge
        step = np.linalg.solve(matrix, (point.gradient * moving)[..., None])[..., 0]
        blocked = outward * step > 0
        if not blocked.any():
            return np.asarray(step)
        moving &= ~blocked


def _next_curvature(
    curvature: Floats, old: Evaluation, new: Evaluation, moved: Mask, slow: Mask
) -> Floats:
    """The new information or, where progress is `slow`, a BFGS update of the old curvature.

    The information leaves out the penalty's curvature and the model's misfit. With it alone,
    gain models of sparse counts stop up to 1 short in log L. SciPy's update takes only one draw.
    """
    result = new.information
    if not moved.all():
        result = np.where(moved[:, None, None], result, curvature)
    if not slow.any():
        return result
    step, change = new.theta - old.theta, old.gradient - new.gradient
    expected = np.vecdot(curvature, step[:, None])
    found, predicted = np.vecdot(step, change), np.vecdot(step, expected)
    usable = slow & (np.minimum(found, predicted) > 0)

    def outer(vector: Floats, divisor: Floats) -> Floats:
        return vector[..., None] * (vector / np.where(usable, divisor, 1)[:, None])[:, None]

    updated = curvature + outer(change, found) - outer(expected, predicted)
    return np.where(usable[:, None, None], updated, result)


def profile_interval(
    likelihood: Likelihood, best: Evaluation, index: int, penalised: bool, critical: float = Z_95
) -> tuple[float, float]:
    """The values of one parameter whose profile lies within `critical`²/2 of the maximum."""
    others = likelihood.free[likelihood.free != index]
    covariance = likelihood.inverse(best.information)
    error = float(np.sqrt(covariance[index, index]))
    drift = np.clip(covariance[index] / error**2, -2, 2)  # how the others follow this parameter

    def limit(sign: float, bound: float) -> float:
        centre, point = best.theta[index], best

        def refit(offset: float) -> tuple[float, float]:
            nonlocal point
            start = point.theta + drift * (centre + sign * offset - point.theta[index])
            point = maximise(likelihood, start, penalised, moving=others, tolerance=1e-7)
            return best.value - point.value, -sign * point.gradient[index]

        unit = float(stride(centre))
        first = min(critical * error, LONGEST_STEP * unit)
        room = min(abs(bound - centre), FURTHEST * unit)
        offset = profile_reach(refit, critical, first, room)
        return float(centre + sign * offset) if np.isfinite(offset) else bound

    return limit(-1, float(likelihood.lower[index])), limit(1, float(likelihood.upper[index]))


def profile_reach(
    refit: Callable[[float], tuple[float, float]], critical: float, first: float, room: float
) -> float:
    """How far a profile runs before it has dropped by `critical`²/2; inf if not within `room`.

    `refit` gives the drop at a distance, and its slope. This is Newton's method on the root of the
    deviance, which is nearly straight. SciPy's brentq takes 5 times as long.
    """
    inside, outside, offset = 0.0, np.inf, min(first, room)
    while outside - inside > 1e-3 * offset:  # a profile that jumps is only bisected
        drop, fall = refit(offset)
        root = np.sqrt(2 * np.clip(drop, 0, 1e6))
        if root < critical and offset >= room:
            return np.inf
        inside, outside = (offset, outside) if root < critical else (inside, offset)
        aim = offset + (critical - root) * root / fall if fall > 0 and root > 0 else np.inf
        if abs(critical - root) < 5e-3 and inside <= aim <= min(outside, room):
            return float(aim)
        if not inside < aim < outside:
            aim = (inside + outside) / 2
        offset = min(aim, 2 * offset, room)
    return float(offset)
