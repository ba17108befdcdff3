"""How a male sets his threshold (Lange & Dukas 2009, sections 2.4 and 2.5).

The four learners estimate the mean attractiveness of refusing and of accepting females in the same
way, and differ in how they turn the two estimates into a threshold.
"""

from abm.compiler.sources import rule
from abm.courtship.agents import MaleFly, learning_rule
from abm.courtship.beliefs import Learner, has_noticed, update_beliefs
from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import ACCEPTING_MEAN, REFUSING_MEAN
from abm.courtship.thresholds import BayesWorld, ExpansionWorld, best_if_true, correction

LEARNING = ("memory", "knowledge", "reading")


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
def approximate(me: Learner, world: ExpansionWorld, order: int) -> None:
    """Eq. 21, expanded once about the true means, since re-expanding lets errors pile up."""
    du, dv = update_beliefs(me, world)
    if world.stepwise:
        me.threshold += correction(du, dv, world.expansion, order)
    elif has_noticed(me, world):
        du, dv = me.refusing_mean - REFUSING_MEAN, me.accepting_mean - ACCEPTING_MEAN
        me.threshold = world.expansion.b00 + correction(du, dv, world.expansion, order)
