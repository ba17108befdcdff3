"""How a male sets his threshold (Lange & Dukas 2009, sections 2.4 and 2.5).

The four learners estimate the mean attractiveness of refusing and of accepting females in the same
way, and differ in how they turn the two estimates into a threshold.
"""

from typing import Any

import numpy as np

from abm.courtship.agents import MaleFly, learning_rule
from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import (
    ACCEPTING_MEAN,
    MEAN_RATIO,
    PIECES,
    REFUSING_MEAN,
    TERMS,
    bayes_threshold,
    optimal_threshold,
    outline,
    taylor_coefficients,
)
from abm.engine.parameters import derived
from abm.engine.sources import rule

LEARNING = ("memory", "knowledge", "reading")
POWERS = [(h, j) for h in range(4) for j in range(4 - h)]
EXPANSION = np.dtype([(f"b{h}{j}", "f8") for h, j in POWERS], align=True)


class Learner(MaleFly):
    """A male who estimates the mean attractiveness of both kinds of female."""

    refusing_mean: float  # u
    accepting_mean: float  # v
    refusing_count: float = 1.0  # n_U; what he starts with counts as one observation
    accepting_count: float = 1.0  # n_V


class LearnerWorld(CourtshipWorld):
    """A world with the chosen reading of the learning equations put into numbers."""

    @derived
    def initial_scale(self) -> float:
        """His first beliefs over the true means: those that make his initial threshold best."""
        best = optimal_threshold(self.waste)
        return self.initial_threshold / best if best > 1e-30 else 1.0

    @derived
    def stepwise(self) -> bool:
        return self.reading == "step_memory"

    @derived
    def ignores_uncourted(self) -> bool:
        return self.reading == "ignore_uncourted"

    @derived
    def forgetting(self) -> float:
        """The least weight that the latest female gets, however many he has met."""
        return 0.0 if self.stepwise else 1 - self.memory

    @derived
    def even_knowledge(self) -> float:
        """The part of k in eq. 19 that is constant."""
        return self.knowledge / 2 if self.reading == "half_knowledge" else 0.0

    @derived
    def earned_knowledge(self) -> float:
        """The part of k that grows with the share of his encounters that were matings."""
        return 0.0 if self.reading == "half_knowledge" else self.knowledge


class ExpansionWorld(LearnerWorld):
    """A world with the best threshold expanded about the true means."""

    @derived
    def expansion(self) -> Any:
        """The coefficients b00 to b30 of eq. 21, the two slopes scaled."""
        b = taylor_coefficients(self.waste)
        terms = (b[h, j] * (self.slope_scale if h + j == 1 else 1) for h, j in POWERS)
        return np.array(tuple(terms), EXPANSION)


class BayesWorld(LearnerWorld):
    """A world with the best threshold solved beforehand, for nearly all beliefs."""

    @derived
    def solved(self) -> Any:
        return outline(self.waste)


@learning_rule("fixed")
def fixed(me: MaleFly, world: CourtshipWorld) -> None:
    """Keep the initial threshold for life."""


@learning_rule("linear", uses=(*LEARNING, "slope_scale"))
def linear(me: Learner, world: ExpansionWorld) -> None:
    """Set the threshold by a linear approximation to the best one for his beliefs."""
    approximate(me, world, 1)


@learning_rule("quadratic", uses=(*LEARNING, "slope_scale"))
def quadratic(me: Learner, world: ExpansionWorld) -> None:
    """Set the threshold by a quadratic approximation to the best one for his beliefs."""
    approximate(me, world, 2)


@learning_rule("cubic", uses=(*LEARNING, "slope_scale"))
def cubic(me: Learner, world: ExpansionWorld) -> None:
    """Set the threshold by a cubic approximation to the best one for his beliefs."""
    approximate(me, world, 3)


@learning_rule("bayes", uses=LEARNING)
def bayes(me: Learner, world: BayesWorld) -> None:
    """Set the threshold that would be best if his beliefs were true."""
    update_beliefs(me, world)
    if has_noticed(me, world):
        me.threshold = best_if_true(me.refusing_mean, me.accepting_mean, world)


@rule
def has_noticed(me: Learner, world: LearnerWorld) -> bool:
    return not world.ignores_uncourted or me.courted


@rule
def update_beliefs(me: Learner, world: LearnerWorld) -> tuple[float, float]:
    """Move his two means by memory and by innate knowledge, and give how far each moved."""
    if me.encounters == 1:
        me.refusing_mean = world.initial_scale * REFUSING_MEAN
        me.accepting_mean = world.initial_scale * ACCEPTING_MEAN
    if not has_noticed(me, world):
        return 0.0, 0.0
    u, v = me.refusing_mean, me.accepting_mean
    # Memory. Eq. 15 as printed gives this weight to the old mean, the reverse of averaging.
    if me.mated:
        me.accepting_count += 1
        v += (world.forgetting + world.memory / me.accepting_count) * (me.attractiveness - v)
    else:  # an uncourted female is filed as refusing, which she nearly always is
        me.refusing_count += 1
        u += (world.forgetting + world.memory / me.refusing_count) * (me.attractiveness - u)
    # Knowledge draws the two means towards v = l u (eqs 18 to 20).
    success = me.accepting_count / (me.refusing_count + me.accepting_count)
    pull = (world.even_knowledge + world.earned_knowledge * success) * (v * (1 / MEAN_RATIO) - u)
    u, v = u + pull, v - MEAN_RATIO * pull
    moved = u - me.refusing_mean, v - me.accepting_mean
    me.refusing_mean, me.accepting_mean = u, v
    return moved


@rule
def approximate(me: Learner, world: ExpansionWorld, order: int) -> None:
    """Eq. 21, expanded once about the true means, since re-expanding lets errors pile up."""
    du, dv = update_beliefs(me, world)
    if world.stepwise:
        me.threshold += correction(du, dv, world.expansion, order)
    elif has_noticed(me, world):
        du, dv = me.refusing_mean - REFUSING_MEAN, me.accepting_mean - ACCEPTING_MEAN
        me.threshold = world.expansion.b00 + correction(du, dv, world.expansion, order)


@rule
def correction(du: float, dv: float, b: Any, order: int) -> float:
    """How far the best threshold moves when the means move by du and dv."""
    total: float = b.b10 * du + b.b01 * dv
    if order >= 2:
        total += (b.b20 * du + b.b11 * dv) * du + b.b02 * dv * dv
    if order >= 3:
        total += (b.b30 * du + b.b21 * dv) * du * du + (b.b12 * du + b.b03 * dv) * dv * dv
    return total


@rule
def best_if_true(u: float, v: float, world: BayesWorld) -> float:
    """b(u, v) to ten digits: from the table, or by Newton's method where that has a gap."""
    place = PIECES * u / (u + v + 1e-300)  # both means are 0 if his initial threshold is
    piece = int(place)
    share: float = world.solved.terms[piece, 0]
    for term in range(1, TERMS):
        share = share * (place - piece) + world.solved.terms[piece, term]
    return (u + v) * share if share >= 0 else bayes_threshold(u, v, world.waste)
