"""Exact theory of the female who listens again while two callers are close.

Her totals S₁ and S₂ for the two are a random walk, whose lead D = S₁ − S₂ and sum T = S₁ + S₂ step
independently. She goes on while |D| < m and the leader's total (T + |D|)/2 is above 0. The density
of the females still listening is carried from look to look on Gauss-Legendre nodes.
"""

import math

import numpy as np

from analysis.arrays import Floats
from analysis.chorus.choice import gauss_panels, normal_density
from analysis.preferences.probability import log_forced, log_two_callers
from analysis.results.theory import NoTheoryError

MOST_CELLS = 8e6  # of one transition table
MOST_WORK = 2e9  # cells times looks: a few seconds


def two_caller_listening(
    z_a: float,
    z_b: float,
    *,
    looks: int,
    margin: float,
    abstain: bool = False,
    shared_noise: float = 0.0,
    forced: bool = False,
) -> Floats:
    """The chances of (caller 1, caller 2, nobody) at each look, with one row a look.

    z and `margin` are in SDs of the noise.
    """

    def verdicts(total_a: Floats, total_b: Floats, needed: float) -> Floats:
        """From these totals, the chance that one more look ends in a, b, nobody or none of them."""
        a, b = total_a.ravel() + z_a, total_b.ravel() + z_b
        law = log_forced if forced else log_two_callers
        # To lead by the margin is to beat a rival who is stronger by it.
        first = np.exp(law(a, b + needed, shared_noise)[:, 0])
        second = np.exp(law(a + needed, b, shared_noise)[:, 1])
        nobody = 0 * a if forced else np.exp(log_two_callers(a, b, shared_noise)[:, 2])
        return np.stack([first, second, nobody, (1 - first - second - nobody).clip(0)], axis=1)

    def ending(total_a: Floats, total_b: Floats) -> Floats:
        """The same for her last look, after which the undecided take the leader or nobody."""
        table = verdicts(total_a, total_b, margin if abstain else 0)
        table[:, 2] += table[:, 3] * abstain
        return table[:, :3]

    start = np.zeros(1)
    if looks == 1:
        return ending(start, start)
    chances = [verdicts(start, start, margin)[0, :3]]
    walk = _Walk(z_a, z_b, looks, margin, shared_noise, forced)
    totals = walk.leader + walk.lead.clip(max=0), walk.leader - walk.lead.clip(min=0)
    exits, mass = verdicts(*totals, margin)[:, :3], walk.first_step()
    while len(chances) < looks - 1 and mass.sum() > 1e-18:
        chances.append(mass.ravel() @ exits)
        mass = walk.step(mass)
    return np.array([*chances, mass.ravel() @ ending(*totals)])


class _Walk:
    """The undecided females, as masses on a grid of leads (rows) by leader's totals (columns)."""

    def __init__(
        self, z_a: float, z_b: float, looks: int, margin: float, shared_noise: float, forced: bool
    ) -> None:
        self.forced = forced
        self.drift, self.sd = z_a - z_b, math.sqrt(2 * (1 - shared_noise))
        self.sum_drift, self.sum_sd = z_a + z_b, math.sqrt(2 * (1 + shared_noise))
        # A lead stays within the margin for so long with a chance below 1e-16.
        looks = min(looks, math.ceil(30 * (margin / self.sd + 1) ** 2))
        widest = min(margin, looks * abs(self.drift) + 8 * self.sd * math.sqrt(looks))
        highest = (looks - 1) * max(z_a, z_b, 0) + 7 * math.sqrt(looks)
        leads, leaders = math.ceil(2.5 * widest / self.sd) + 8, math.ceil(2.5 * highest) + 8
        half_sd = self.sum_sd / math.sqrt(2)
        low, high = -widest - 8 * half_sd, 2 * highest + 8 * half_sd
        cells = 2 * leads * max(1 if forced else leaders * (high - low) / (0.7 * half_sd), leads)
        if cells > MOST_CELLS or cells * looks > MOST_WORK:
            raise NoTheoryError("she may listen for too long to compute her choices exactly")

        lead, lead_weights = gauss_panels(np.array([-widest, 0, widest]), leads)
        self.lead, self.lead_weights = lead[:, None], lead_weights[:, None]
        self.move = self.lead_weights * normal_density(self.lead - lead, self.drift, self.sd)
        if forced:  # only the lead matters
            self.leader = np.zeros(1)
            return
        self.leader, weights = gauss_panels(np.array([0, highest]), leaders)
        self.sums, self.sum_weights = 2 * self.leader - abs(self.lead), 2 * weights
        # The sum steps in two halves by way of an even grid, so that the tables stay 3-dimensional.
        even = np.arange(low, high, 0.7 * half_sd)
        gap = even - self.sums[..., None]
        self.scatter = normal_density(gap, 0, half_sd) * 0.7 * half_sd
        self.gather = normal_density(-gap, self.sum_drift, half_sd) * self.sum_weights[:, None]

    def first_step(self) -> Floats:
        mass = self.lead_weights * normal_density(self.lead, self.drift, self.sd)
        if self.forced:
            return mass
        return mass * self.sum_weights * normal_density(self.sums, self.sum_drift, self.sum_sd)

    def step(self, mass: Floats) -> Floats:
        if self.forced:
            return self.move @ mass
        halfway = self.move @ np.einsum("dm,dmt->dt", mass, self.scatter)
        return np.asarray(np.einsum("dt,dmt->dm", halfway, self.gather))
