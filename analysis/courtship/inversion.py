"""From the lengths of a female's stages to the two mean attractivenesses, and back."""

import math

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import ACCEPTING_MEAN, REFUSING_MEAN
from abm.courtship.population import cross_section
from abm.errors import InputError

CLOSE = 1e-9  # means that differ by less count as equal


def population_means(beta: float, gamma: float) -> tuple[float, float]:
    """(u, v), the mean attractiveness of refusing and of accepting females."""
    world = CourtshipWorld(beta=beta, gamma=gamma)
    return _means(world.beta, world.gamma)


def stages_from_means(u: float, v: float) -> tuple[float, float]:
    """The (beta, gamma) whose refusing and accepting females average `u` and `v`.

    Few pairs of means can arise; for the rest the error says which `v` could go with this `u`.
    Where two populations share their means, this is the one with the smaller beta.
    """
    if math.dist((u, v), (REFUSING_MEAN, ACCEPTING_MEAN)) < CLOSE:
        return 0.0, 1.0
    if not 1e-6 < u < 5 / 12:
        raise InputError(f"u must be above 1e-06 and below 5/12 in any population, got {u:g}")

    def gamma(beta: float) -> float:
        c = 3 * u - 2 * beta  # from u = β/3 + (β² + βγ + γ²) / 3(β + γ)
        return (c + math.sqrt(c * c + 4 * beta * c)) / 2

    def excess(beta: float) -> float:
        return _means(beta, gamma(beta))[1] - v

    # beta + gamma reaches 1 where β² = 3u - 1, and beta reaches gamma at 6u/5.
    betas = np.linspace(math.sqrt(max(0.0, 3 * u - 1)), 1.2 * u, 17)
    # v can turn back as beta grows, so both its extremes join the scan.
    for sign in (1, -1):
        nearest = int(np.argmin([sign * excess(beta) for beta in betas]))
        around = betas[max(nearest - 1, 0)], betas[min(nearest + 1, len(betas) - 1)]
        turn = minimize_scalar(
            lambda beta, s: s * excess(beta), bounds=around, args=(sign,), options={"xatol": 1e-7}
        )
        betas = np.union1d(betas, [turn.x])
    excesses = np.array([excess(beta) for beta in betas])
    for index, beta in enumerate(betas):
        if index and excesses[index - 1] * excesses[index] < 0:
            beta = brentq(excess, betas[index - 1], beta, xtol=1e-12)
        if abs(excess(beta)) < CLOSE:
            return float(beta), gamma(beta)
    reach = [_means(beta, gamma(beta))[1] for beta in betas]
    raise InputError(
        f"no population has these means: with u={u:g}, v must be between {min(reach):.6g} and "
        f"{max(reach):.6g}, got {v:g}"
    )


def _means(beta: float, gamma: float) -> tuple[float, float]:
    females = cross_section(beta, gamma)
    u, v = (1 - cue.antiderivative(2)(1.0) for cue in (females.refusing, females.accepting))
    return float(u), float(v)
