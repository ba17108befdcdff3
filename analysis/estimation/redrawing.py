"""Experiments drawn from a fit, and refitted many at a time.

One refit of a small design is all overhead, so the draws climb together by Fisher scoring. Those
of a large design fill the arrays alone, and climb one by one.
"""

from collections.abc import Iterator

import numpy as np

from analysis.arrays import Floats
from analysis.estimation.likelihood import Likelihood
from analysis.estimation.scoring import LONGEST_STEP, maximise

Draws = list[Floats]  # for each block of a likelihood: draws by tests by outcomes

_TOLERANCE = 1e-8
_SMALL = 5_000  # free counts times parameters
_BATCH = 200_000  # the same, times draws
_STEPS_TOGETHER = 200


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
