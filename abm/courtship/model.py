"""The courtship model."""

import math
from dataclasses import replace

import abm.courtship.rules  # noqa: F401  (registers the built-in strategies)
from abm.courtship.agents import MaleFly, compete, emerge, learning_rule, roam
from abm.courtship.cycle import FemaleFly, develop, join_the_pool
from abm.courtship.environment import Wanderer, wander
from abm.courtship.parameters import CourtshipWorld
from abm.engine.animal import Rows
from abm.engine.design import Design, Partners
from abm.engine.model import Model
from abm.engine.outcomes import SHARE, Mean, Statistic


def prevalence_met(males: Rows, females: Rows, world: CourtshipWorld) -> float:
    """The share of encounters in which the female would have accepted."""
    encounters = males["encounters"].sum()
    return float(males["accepting_met"].sum() / encounters) if encounters else math.nan


MATINGS = Mean("matings", "matings in his life", "matings", among=None)
OTHERS = (
    Mean("encounters", "females that he meets", "females", among=None),
    Mean("mean_threshold", "his threshold, averaged over his encounters", "attractiveness"),
    Mean("final_threshold", "his last threshold", "attractiveness", "threshold", among=None),
    Mean("flexibility", "his mean threshold less his last", "attractiveness"),
    Mean("absolute_flexibility", "the size of that difference, up or down", "attractiveness"),
)
EXPECTED_MATINGS = Mean(
    "expected_matings", "his chances of mating, summed: the same mean with less noise", "matings",
    among=None,
)  # fmt: skip
PREVALENCE = Statistic("prevalence", "females met who would accept", prevalence_met, SHARE)


class Courtship(Model[CourtshipWorld]):
    """Male fruit flies who learn which females are worth courting (Lange & Dukas 2009).

    Examples
    --------
    >>> from matechoice import Courtship
    >>> model = Courtship(males=100, strategy="linear", memory=0.9, rng=1)
    >>> model.run_model()
    >>> model.outcomes["matings"].count
    100
    """

    name = "courtship"
    world_class = CourtshipWorld
    rulebook = learning_rule

    @staticmethod
    def design(world: CourtshipWorld) -> Design:
        tick = max(world.lifetime / 120, world.birth / 1000)  # five minutes, by default
        outcomes = (MATINGS, EXPECTED_MATINGS, *OTHERS)
        endless = Design(
            MaleFly, world.males, roam, outcomes, emerge, replicates=world.replicates, tick=tick
        )
        if world.environment_rate:
            return replace(endless, kind=Wanderer, act=wander)
        if not world.females:
            return endless
        return replace(
            endless,
            act=compete,
            outcomes=(MATINGS, *OTHERS, PREVALENCE),
            partners=Partners(FemaleFly, world.females, born=join_the_pool, catch_up=develop),
            coupled=True,
        )
