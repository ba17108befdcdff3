"""Climb a likelihood by Fisher scoring, and walk its profiles."""

import numpy as np
from scipy.special import ndtri

from analysis.arrays import Floats, Integers
from analysis.estimation.likelihood import Likelihood, Point

Z_95 = float(ndtri(0.975))
LONGEST_STEP = 2.0  # in noise SDs; the information says little about points further off
_FURTHEST = 30.0  # a profile still level this far out is taken never to fall
MOST_STEPS = 300


def maximise(
    likelihood: Likelihood,
    start: Floats,
    penalised: bool = False,
    *,
    moving: Integers | None = None,
    tolerance: float = 1e-12,
) -> Point:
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
    likelihood: Likelihood, best: Point, index: int, penalised: bool, critical: float = Z_95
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
    point: Point, curvature: Floats, moving: Integers, lower: Floats, upper: Floats, ridge: float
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


def _secant(curvature: Floats, old: Point, new: Point) -> Floats:
    moved, turned = new.theta - old.theta, old.gradient - new.gradient
    expected = curvature @ moved
    if min(moved @ turned, moved @ expected) <= 0:
        return new.information
    gained = np.outer(turned, turned) / (moved @ turned)
    return np.asarray(curvature + gained - np.outer(expected, expected) / (moved @ expected))
