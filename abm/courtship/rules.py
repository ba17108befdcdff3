"""How a male sets his threshold (Lange & Dukas 2009, sections 2.4 and 2.5).

The Bayesian learners and their approximations estimate the mean attractiveness of refusing and of
accepting females in the same way, and differ in how they turn the two estimates into a threshold.
"""

import math

from abm.compiler.sources import rule
from abm.courtship.agents import MaleFly, learning_rule
from abm.courtship.beliefs import Learner, has_noticed, update_beliefs
from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import fresh_correction
from abm.courtship.thresholds import (
    BayesWorld,
    ExpansionWorld,
    InferenceWorld,
    best_for_nearest_population,
    best_if_true,
    correction,
)
from abm.engine.parameters import parameter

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


@learning_rule("bayes_stages", uses=LEARNING)
def bayes_stages(me: Learner, world: InferenceWorld) -> None:
    """Infer the females' beta and gamma from his beliefs, and set the best threshold for those."""
    update_beliefs(me, world)
    if has_noticed(me, world):  # Appendix A.3
        me.threshold = best_for_nearest_population(me.refusing_mean, me.accepting_mean, world)


class OperatorWorld(CourtshipWorld):
    """The two rates of the linear operator. By default they balance near the best threshold."""

    reward_step: float = parameter(
        0.3, "share of the way to 1 that his chance of courting rises at a mating", symbol="a",
        strategy=True, ge=0, le=1, usual=(0, 1),
    )  # fmt: skip
    refusal_step: float = parameter(
        0.002, "share of the way to 0 that it falls at a refusal", symbol="b", strategy=True,
        ge=0, le=1, usual=(0, 0.02),
    )  # fmt: skip


@learning_rule("bush_mosteller")
def bush_mosteller(me: MaleFly, world: OperatorWorld) -> None:
    """Court more readily after a mating and less after a refusal (Bush & Mosteller 1951)."""
    if me.courted:
        chance = (1 - me.threshold) ** 2  # that he courts a refusing female of eq. 31
        if me.mated:
            chance += world.reward_step * (1 - chance)
        else:
            chance -= world.refusal_step * chance
        me.threshold = 1 - math.sqrt(chance)


@rule
def approximate(me: Learner, world: ExpansionWorld, order: int) -> None:
    """Eq. 21 up to this order, as the chosen reading has it."""
    du, dv = update_beliefs(me, world)
    u, v = me.refusing_mean, me.accepting_mean
    if world.reexpands:
        first, second, third = fresh_correction(u - du, v - dv, du, dv, world.waste)
        me.threshold += world.slope_scale * first + (order >= 2) * second + (order >= 3) * third
    elif world.stepwise:
        me.threshold += correction(du, dv, world.expansion, order)
    elif has_noticed(me, world):
        du, dv = u - world.innate_refusing_mean, v - world.innate_accepting_mean
        me.threshold = world.expansion.b00 + correction(du, dv, world.expansion, order)
