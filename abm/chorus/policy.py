"""When a Bayesian female should listen again, by backward induction (Birdsall & Roberts 1965).

All is in SDs of the noise above the threshold. Her prior is worth so many looks, and her evidence E
on a caller is the sum of his responses over those and the real ones, N in all. She expects E/N of
him, and 0 of leaving. To stop is therefore worth max(E₁, E₂, 0)/N, and to go on is worth the
expected value after another look, less its cost.

Given the runner-up's evidence R, the gain from going on peaks where the leader ties with her
next best option, max(R, 0), and falls away on both sides. So her policy is a band about that tie.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MOST_LOOKS = 100
POINTS = 40  # of R on each side of 0
_SPACING = 0.2  # of the grid of evidence, at most


@functools.lru_cache(maxsize=64)
def bands(cost: float, prior_looks: float, horizon: int) -> tuple[Floats, Floats]:
    """After each look: a reach, and how far below and above the tie she goes on.

    The latter two are given at evenly spaced R from minus to plus the reach, and stay as they are
    beyond it. After look `horizon` she has to stop.
    """
    reaches, widths = np.ones(horizon), np.zeros((horizon, 2, 2 * POINTS + 1))
    gain, points = np.zeros((3 * POINTS + 1,) * 2), POINTS
    spacing = _SPACING
    # No look gains as much as 1/N, so she never goes on once that is below its cost.
    for look in reversed(range(1, min(horizon, math.ceil(1 / cost - prior_looks)))):
        count, reach = prior_looks + look, widths[look].max() + 6
        growth = (count + 1) / count
        steps = np.arange(*(round(end * (reach * growth + 5) / spacing) for end in (-1.5, 2.5)))
        later = _stop(steps * spacing) / (count + 1) + _extended(gain, steps, points)

        fine = math.ceil(reach / POINTS / _SPACING)
        evidence = np.arange(-POINTS * fine, 2 * POINTS * fine + 1) * reach / (POINTS * fine)
        move = np.exp(-np.square(steps * spacing - growth * evidence[:, None]) / (2 * growth))
        move /= move.sum(axis=1, keepdims=True)
        gain = move @ later @ move.T - cost - _stop(evidence) / count

        points, spacing, reaches[look - 1] = POINTS * fine, reach / (POINTS * fine), reach
        for place, row in enumerate(range(0, 2 * points + 1, fine)):
            tie = max(row, points)
            sides = gain[row, row : tie + 1][::-1], gain[row, tie:]
            widths[look - 1, :, place] = [spacing * _first_zero(side) for side in sides]
        gain = gain.clip(min=0)
    return reaches, widths


def _stop(evidence: Floats) -> Floats:
    return np.asarray(np.maximum.outer(evidence, evidence).clip(min=0))


def _extended(gain: Floats, steps: NDArray[np.int_], points: int) -> Floats:
    """The gain on a wider grid. Far above the threshold it depends only on the lead."""
    shift = (np.minimum.outer(steps, steps) - points).clip(min=0)
    first, second = ((each - shift + points).clip(0, 3 * points) for each in np.ix_(steps, steps))
    return np.asarray(gain[first, second])


def _first_zero(values: Floats) -> float:
    """Where falling values reach 0, by interpolation; their last place if they never do."""
    return float(np.interp(0, -np.minimum.accumulate(values), np.arange(len(values))))
