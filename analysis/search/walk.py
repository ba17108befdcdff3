"""Evidence that arrives look by look: the exact theory that walking agents are held to.

With f the density of one step, and integrals between the bounds,

    Φ(v) = P(step ≥ z - v) + ∫ f(y - v) Φ(y) dy,    Ψ(v) = 1 + ∫ f(y - v) Ψ(y) dy.

On Gauss-Legendre nodes (Nyström's method) this is a Markov chain with two absorbing states.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr

from abm.search.parameters import SearchWorld
from abm.search.policy import ROOT_2PI, unit_legendre
from analysis.arrays import Floats
from analysis.results.theory import NoTheoryError
from analysis.search.assessment import Assessment, by_time
from analysis.search.evidence import LinearEvidence, evidence
from analysis.search.timeline import WholeLooks

MOST_NODES = 735  # the work grows with the cube of this, and here takes a few seconds
_ONE_WAY = 7.0  # with a drift of this many SDs, one step in 1e12 goes against it
_BATCH = 250_000  # matrix entries at a time, which keeps them in the cache
MOST_WORK = 2e10  # multiplications in following the chain through time


class Walk(Assessment):
    """A walk that takes its first look wherever it starts."""

    def __init__(self, world: SearchWorld) -> None:
        super().__init__(world)
        self.evidence = source = evidence(world)
        bound = world.bound
        span = 2 * bound / source.spread
        # Measured to keep errors near 1e-10. The log-likelihood ratio bends on a scale of its own,
        # so the wider its steps are, the more nodes each needs.
        per_step = 2.1 if isinstance(source, LinearEvidence) else 2.1 + 1.5 * source.spread
        if not span * per_step <= MOST_NODES:
            raise NoTheoryError(
                f"bounds {span:.4g} steps of noise apart are beyond the walk's theory, which "
                f"reaches {MOST_NODES / per_step:.0f}; set process=diffusion, which has no limit"
            )
        unit, weights = unit_legendre(8 + 2 * math.ceil(span * per_step / 2))
        nodes = bound * (2 * unit - 1)
        origins = np.append(nodes, source.start)
        # Which look leads from where to where is the same for every male; only its chance differs.
        moves = source.look_for(nodes[:, None] - origins)
        cells = 2 * bound * weights[:, None] / source.slope(moves)
        self._weights = weights[:, None]
        self._moves = moves / world.noise_sd
        self._cells = cells / (ROOT_2PI * world.noise_sd)
        self._exits = source.look_for(np.array([[bound], [-bound]]) - origins) / world.noise_sd

    def response(self, excess: Floats) -> Floats:
        return self._solve(excess, rows=2)

    def time_moments(self, excess: Floats) -> Floats:
        return self._solve(excess, rows=4)

    def longest_inspection(self) -> float:
        return (self.world.bound / self.evidence.spread + 1) ** 2 + 1  # with no drift

    @cached_property
    def timeline(self) -> WholeLooks:
        return WholeLooks(6 * self._slowest)

    @property
    def _slowest(self) -> float:
        """The slowest male's chance of staying undecided falls by e in 0.2 × this many looks."""
        return (2 * self.world.bound / self.evidence.spread + 2) ** 2

    def decided(self, excess: Floats, times: Floats) -> Floats:
        looks = int(min(times.max(), 8 * self._slowest)) + 1
        nodes = len(self._moves)
        if len(excess) * nodes * (nodes * min(looks, 4 * nodes) + 20 * looks) > MOST_WORK:
            raise NoTheoryError("decisions take too many looks to follow them one by one")
        return self._in_batches(lambda some: by_time(self._follow(some, looks), times), excess)

    def landmarks(self) -> list[tuple[float, float]]:
        noise_sd, bound = self.world.noise_sd, self.world.bound
        marks = [(self.evidence.neutral, noise_sd * min(1, self.evidence.spread / bound))]
        if abs(self.evidence.start) > bound:  # then the first look sorts males on its own
            marks += [(noise_sd * look, noise_sd) for look in self._exits[:, -1]]
        return marks

    def _solve(self, excess: Floats, rows: int) -> Floats:
        """The first `rows` of the `time_moments`: from the chain, unless `_one_way` applies."""
        source = self.evidence
        result = np.empty((rows, len(excess)))
        one_way = np.zeros(len(excess), dtype=bool)
        if isinstance(source, LinearEvidence) and abs(source.start) < self.world.bound:
            one_way = np.abs(excess - source.neutral) > _ONE_WAY * self.world.noise_sd
            result[:, one_way] = self._one_way(source.of_look(excess[one_way]))[:rows]
        if not one_way.all():
            result[:, ~one_way] = self._in_batches(partial(self._absorb, rows), excess[~one_way])
        return result

    def _chain(self, excess: Floats) -> tuple[Floats, Floats]:
        """Chances of moving (male, to, from) and of deciding (male, way, from).

        The last place to come from is the start.
        """
        male = excess[:, None, None] / self.world.noise_sd
        moves = self._moves - male
        moves *= moves
        moves *= -0.5
        np.exp(moves, out=moves)
        moves *= self._cells
        return moves, ndtr((male - self._exits) * [[1], [-1]])

    def _absorb(self, rows: int, excess: Floats) -> Floats:
        moves, exits = self._chain(excess)
        sources = moves[..., -1:]
        if rows > 2:
            # Second moments need Ψ and Φ from every node, which solve the transposed system. The
            # walk's mirror image is its transpose, so one factorisation serves for these too.
            accepts = exits[:, :1, -2::-1].mT
            mirrored = self._weights * np.dstack([np.ones_like(accepts), accepts])
            sources = np.dstack([sources, mirrored])
        system = moves[..., :-1]
        np.einsum("mii->mi", system)[:] -= 1  # in place, since a copy of a large batch is slow
        # Solving for visits needs no pivoting, so even a Φ of 1e-200 keeps its digits.
        solved = np.linalg.solve(system, -sources)
        visits = solved[..., :1]
        accepted, rejected = (exits[..., -1:] + exits[..., :-1] @ visits)[..., 0].T
        if not np.abs(accepted + rejected - 1).max() < 1e-8:
            raise NoTheoryError("the walk cannot be solved accurately in this world")
        looks = 1 + visits.sum(axis=(1, 2))
        if rows == 2:
            return np.array([np.minimum(accepted, 1), looks])
        to_come, if_accepted = ((visits / self._weights).mT @ solved[:, ::-1, 1:])[:, 0].T
        return np.array(
            [np.minimum(accepted, 1), looks, looks + 2 * to_come, accepted + if_accepted]
        )

    def _follow(self, excess: Floats, looks: int) -> Floats:
        """The chance of deciding at each look, indexed (way, look, male)."""
        moves, exits = self._chain(excess)
        decisions, ways = [exits[..., -1:]], exits[..., :-1]
        # Where she is after each of a block of looks, and the chances of moving in a whole block.
        undecided, leap = moves[..., -1:], moves[..., :-1]
        while undecided.shape[2] * max(undecided.shape[2], len(self._moves)) < looks:
            undecided, leap = np.dstack([undecided, leap @ undecided]), leap @ leap
        for _ in range(1, looks, undecided.shape[2]):
            decisions.append(ways @ undecided)
            ways = ways @ leap
        return np.concatenate(decisions, axis=2)[..., :looks].transpose(1, 2, 0)

    def _one_way(self, drift: Floats) -> Floats:
        """The `time_moments` of a normal walk that never turns back."""
        bound, spread = self.world.bound, self.evidence.spread
        looks = np.arange(1, 4 + 4 * bound / (_ONE_WAY * spread))[:, None]
        mean, sd = self.evidence.start + looks * drift, spread * np.sqrt(looks)
        above, below = ndtr((mean - bound) / sd), ndtr((-bound - mean) / sd)
        acceptance = np.where(drift > 0, 1 - below.sum(axis=0), above.sum(axis=0))
        undecided = 1 - above - below
        time, square = 1 + undecided.sum(axis=0), 1 + ((2 * looks + 1) * undecided).sum(axis=0)
        return np.array([acceptance, time, square, acceptance * time])

    def _in_batches(self, solve: Callable[[Floats], Floats], excess: Floats) -> Floats:
        batches = min(len(excess), math.ceil(len(excess) * self._moves.size / _BATCH))
        return np.concatenate([solve(some) for some in np.array_split(excess, batches)], axis=-1)
