"""The best of all search policies, found by backward induction.

After j looks a female's belief about a male is normal, with mean m and variance v_j. Let
x = m - W*, where W* is what a fresh search is worth. The male is then worth

    U_j(x) = max(x, 0, -k + mean of U_{j+1}(x + s_j N(0, 1))),    s_j² = v_j - v_{j+1},

to her: accept, leave or look again. U does not depend on W*, which solves U_0(θ - W*) = k Ψ0.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator
from scipy.optimize import brentq
from scipy.special import ndtr, roots_legendre

from abm.engine.parameters import derived
from abm.errors import InputError
from abm.search.evidence import Noisy

Array = NDArray[np.float64]

MOST_LOOKS = 100_000  # at one male; the horizon is about 0.4 noise_sd / cost
ROOT_2PI = math.sqrt(2 * math.pi)


@dataclass(frozen=True, eq=False)
class Policy:
    """After j looks, accept if x >= `bounds[j]`, else leave if x <= -`bounds[j]`, else look.

    x is the posterior mean quality less the `reservation` value W*, which is also the policy's
    expected payoff. With `no_choice` she does best to accept the first male unseen.
    """

    reservation: float
    bounds: Array
    no_choice: bool


@lru_cache(maxsize=256)
def best_policy(
    mean_quality: float, quality_sd: float, noise_sd: float, search_time: float, cost: float
) -> Policy:
    """The policy with the highest expected payoff in an endless pool of males."""
    if noise_sd == 0:
        raise InputError("noise_sd must be above 0 for the best policy, got 0")
    bounds = [0.0]
    look = None
    for step in belief_steps(quality_sd, noise_sd, cost)[::-1]:
        look = _Look(float(step), cost, look)
        bounds.append(look.bound)
    bounds.reverse()

    search_cost = cost * search_time
    no_choice = look is None or search_cost >= look.bound
    reservation = mean_quality - (
        search_cost if look is None or no_choice else look.break_even(search_cost)
    )
    # Rounding, or free search, must not put a new male on the wrong side of the first bound.
    start = mean_quality - reservation
    bounds[0] = min(bounds[0], start) if no_choice else max(bounds[0], abs(start) * (1 + 1e-12))
    table = np.array(bounds)
    table.flags.writeable = False
    return Policy(reservation, table, no_choice)


def belief_steps(quality_sd: float, noise_sd: float, cost: float) -> Array:
    """s_j, the SD of the change in her belief, for every look that can repay its cost.

    A last look gains at most s_j / √(2π) and later ones less, so this horizon is exact.
    """
    prior_looks = noise_sd / quality_sd * noise_sd / quality_sd  # what the prior is worth
    horizon = noise_sd / (ROOT_2PI * cost) - prior_looks
    if not horizon <= MOST_LOOKS:
        raise InputError(
            f"the optimal policy is limited to {MOST_LOOKS:,} looks at one male, and with "
            f"cost={cost:g} and noise_sd={noise_sd:g} it could take {horizon:.3g}; raise cost"
        )
    known = prior_looks + np.arange(1, int(max(horizon, 0)) + 2)
    first = quality_sd / math.sqrt(1 + prior_looks)
    steps = np.append(first, noise_sd / np.sqrt(known) / np.sqrt(known + 1))
    return steps[steps > ROOT_2PI * cost * (1 + 1e-12)]


class _Look:
    """One stage of the induction: what taking this look adds to deciding at once.

    That gain, U_j(x) - max(x, 0), is even in x, kinked at 0 and nil beyond the bound, so it is
    kept at Gauss-Legendre nodes between 0 and the bound.
    """

    def __init__(self, step: float, cost: float, later: "_Look | None") -> None:
        self.step, self.cost = step, cost
        self._later = (later.nodes, later.masses) if later else (np.zeros(0), np.zeros(0))
        reach = later.bound if later else 0.0
        far = next(x for n in (1, 4, 40) if self.gain(x := reach + n * step) < 0)
        self.bound: float = brentq(self.gain, 0, far, xtol=1e-13 * step)
        unit, weights = unit_legendre(8 * math.ceil(1.5 + self.bound / step / 4))
        nodes = self.bound * unit
        self.nodes: Array = np.concatenate([nodes, -nodes])
        self.masses: Array = np.tile(self.bound * weights * self.gain(nodes), 2)

    def gain(self, x: float | Array) -> Array:
        """The gain from looking at x >= 0, net of its cost."""
        nodes, masses = self._later
        u = x / self.step
        if_last = self.step * (np.exp(-u * u / 2) / ROOT_2PI - u * ndtr(-u))
        moves = np.subtract.outer(u, nodes / self.step)
        from_later = np.exp(-0.5 * moves * moves) @ masses / (ROOT_2PI * self.step)
        return np.asarray(if_last + from_later - self.cost)

    def break_even(self, search_cost: float) -> float:
        """The x at which a male not yet seen is worth just the `search_cost` of finding him."""

        def surplus(x: float) -> float:
            gain = float(self.gain(abs(x))) if abs(x) < self.bound else 0.0
            return max(x, 0) + gain - search_cost

        return float(brentq(surplus, -self.bound, self.bound, xtol=1e-13 * self.step))


@cache
def unit_legendre(count: int) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights on (0, 1)."""
    nodes, weights = roots_legendre(count)
    return (nodes + 1) / 2, weights / 2


class OptimalWorld(Noisy):
    """A world with its best policy worked out."""

    @property
    def policy(self) -> Policy:
        return best_policy(
            self.mean_quality, self.quality_sd, self.noise_sd, self.search_time, self.cost
        )

    @derived
    def initial_evidence(self) -> float:
        """Here evidence is his expected quality less what she expects from searching on."""
        return self.mean_quality - self.policy.reservation

    @derived
    def bounds(self) -> NDArray[np.float64]:
        return np.asarray(self.policy.bounds)

    @model_validator(mode="after")
    def _has_a_policy(self) -> Self:
        _ = self.policy
        return self
