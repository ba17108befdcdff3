"""The outcomes of the best policy, by following her belief forward look by look.

Over all males her posterior mean is a walk with normal steps and no drift. Bayes' rule turns
that one walk into the walk for a male of any given quality, since her posterior says how much
of each belief is owed to him.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from abm.search.parameters import SearchWorld
from abm.search.policy import Policy, best_policy, unit_legendre
from analysis.arrays import Floats
from analysis.search.assessment import Assessment, Meeting, by_time
from analysis.search.quadrature import normal_density

_WAYS = np.array([[1], [-1]])  # accept, reject


def policy_for(world: SearchWorld) -> Policy:
    """The best of all search policies in this world: its `reservation` value and its `bounds`.

    After j looks she accepts a male whose expected quality lies `bounds[j]` above the reservation
    value, and leaves one as far below it. With `no_choice` she takes the first male unseen.
    """
    return best_policy(
        world.mean_quality, world.quality_sd, world.noise_sd, world.search_time, world.cost
    )


class _Stage(NamedTuple):
    """The females who are about to take one more look."""

    beliefs: Floats  # posterior mean less the reservation value
    shares: Floats  # of all meetings
    variance: float  # of the posterior
    step: float  # SD of the change in belief that the look brings
    bound: float  # that applies after it


class BestPolicy(Assessment):
    """The best policy, in a world where it takes at least one look."""

    def __init__(self, world: SearchWorld) -> None:
        super().__init__(world)
        self.policy = policy_for(world)
        self.start = world.mean_quality - self.policy.reservation
        self.stages = list(self._stages())

    def meeting(self) -> Meeting:
        acceptance = inspection = surplus = 0.0
        for beliefs, shares, _, step, bound in self.stages:
            lead = (beliefs - bound) / step
            acceptance += float(shares @ ndtr(lead))
            inspection += float(shares.sum())
            surplus += float(shares @ (beliefs * ndtr(lead) + step * normal_density(lead)))
        return Meeting(acceptance, inspection, surplus / acceptance - self.start)

    def response(self, excess: Floats) -> Floats:
        result = np.zeros((2, len(excess)))
        for looks, (accepted, rejected) in enumerate(self._decisions(excess), start=1):
            result += [accepted, looks * (accepted + rejected)]
        return result

    def second_moments(self) -> Floats:
        moments = np.zeros(4)
        for looks, (beliefs, shares, variance, step, bound) in enumerate(self.stages, start=1):
            lead, excess = (beliefs - bound) / step, beliefs - self.start
            accepted, edge = ndtr(lead), step * normal_density(lead)
            quality = excess * accepted + edge
            square = (excess**2 + variance) * accepted + (2 * excess - step * lead) * edge
            added = np.full_like(lead, 2 * looks - 1)  # to τ², by this look
            moments += np.array([added, looks * accepted, looks * quality, square]) @ shares
        return moments

    def longest_inspection(self) -> float:
        return len(self.stages)

    def decided(self, excess: Floats, times: Floats) -> Floats:
        return by_time(np.stack(list(self._decisions(excess)), axis=1), times)

    def decided_overall(self, times: Floats) -> Floats:
        decisions = [ndtr((_WAYS * s.beliefs - s.bound) / s.step) @ s.shares for s in self.stages]
        return by_time(np.array(decisions).T, times)

    def landmarks(self) -> list[tuple[float, float]]:
        return [(-self.start, self.world.noise_sd / math.sqrt(len(self.stages)))]

    def _stages(self) -> Iterator[_Stage]:
        noise = self.world.noise_sd**2
        beliefs, shares, variance = np.array([self.start]), np.ones(1), self.world.quality_sd**2
        for bound in self.policy.bounds[1:]:
            step = variance / math.sqrt(variance + noise)
            yield _Stage(beliefs, shares, variance, step, bound)
            if bound == 0 or shares.sum() < 1e-20:
                return
            variance *= noise / (variance + noise)
            finest = variance / (variance + noise) * self.world.noise_sd  # next step, given him
            unit, weights = unit_legendre(8 * math.ceil(1.5 + 0.7 * bound / finest))
            reached = bound * (2 * unit - 1)
            density = normal_density((reached[:, None] - beliefs) / step) @ shares / step
            beliefs, shares = reached, 2 * bound * weights * density

    def _decisions(self, excess: Floats) -> Iterator[Floats]:
        """For each look, the chances that it ends in acceptance and in rejection of each male."""
        quality_sd, noise_sd = self.world.quality_sd, self.world.noise_sd
        for beliefs, shares, variance, _, bound in self.stages:
            error = (excess + self.start)[:, None] - beliefs
            log_ratio = ((excess[:, None] / quality_sd) ** 2 - error**2 / variance) / 2
            his = shares * np.exp(log_ratio) * quality_sd / math.sqrt(variance)
            weight = variance / (variance + noise_sd**2)
            lead = (_WAYS[..., None] * (beliefs + weight * error) - bound) / (weight * noise_sd)
            yield (his * ndtr(lead)).sum(axis=2)
