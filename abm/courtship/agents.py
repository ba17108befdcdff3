"""Male flies, who court every female at or above a threshold and may learn from each."""

import math
from collections.abc import Sequence

from abm.compiler.sources import rule
from abm.courtship.cycle import FemaleFly, develop, mating_chance, start_cycle, stranger
from abm.courtship.parameters import CourtshipWorld
from abm.engine.animal import Animal
from abm.engine.rulebook import Rulebook


class MaleFly(Animal):
    """A male who meets females one at a time, all his life."""

    threshold: float
    attractiveness: float = math.nan  # of the female he has just met
    courted: bool  # her
    mated: bool  # with her
    encounters: int
    matings: int
    expected_matings: float  # his chances of mating, summed over his encounters
    accepting_met: int  # in a finite pool, whether or not he courted them
    departures: float  # of the threshold from its initial value, summed over his encounters
    mean_threshold: float = math.nan  # known at his death
    flexibility: float = math.nan
    absolute_flexibility: float = math.nan


def learn(me: MaleFly, world: CourtshipWorld) -> None:
    """Stands for the chosen strategy: set `me.threshold`, given the female he has just met."""


learning_rule = Rulebook("strategy", learn, always=["initial_threshold"])


@rule
def emerge(me: MaleFly, world: CourtshipWorld) -> None:
    """Begin life with the initial threshold."""
    me.threshold = world.initial_threshold
    age(me, world)


@rule
def roam(me: MaleFly, world: CourtshipWorld, females: Sequence[FemaleFly]) -> None:
    """One encounter in an endless pool, where every female is new."""
    me.expected_matings += mating_chance(me.threshold, world)
    attractiveness, accepting = stranger(me.stream, world)
    meet(me, world, attractiveness, accepting)
    take_stock(me, world)
    age(me, world)


@rule
def compete(me: MaleFly, world: CourtshipWorld, females: Sequence[FemaleFly]) -> None:
    """One encounter in a finite pool, where a mating can leave rivals one female fewer."""
    is_counted = me.clock > world.last_start - world.lifetime  # it ends after the burn-in
    her = females[me.stream.integer(len(females))]
    develop(her, world, me.clock)
    meet(me, world, her.attractiveness, her.accepting)
    if is_counted:
        me.accepting_met += her.accepting
        her.matings += me.mated
        take_stock(me, world)
    if me.mated and world.mating_resets:
        start_cycle(her, world, her.clock)
    age(me, world)


@rule
def meet(me: MaleFly, world: CourtshipWorld, attractiveness: float, accepting: bool) -> None:
    """Find a female, court her if she is attractive enough, and mate if she accepts."""
    me.attractiveness = attractiveness
    me.courted = attractiveness >= me.threshold
    me.mated = accepting and me.courted
    afterwards = world.mate_time if me.mated else world.refusal_time
    # A product, since a branch on whether he courts could not be predicted.
    me.clock += world.search_time + me.courted * (world.court_time + afterwards)


@rule
def take_stock(me: MaleFly, world: CourtshipWorld) -> None:
    """Count the encounter, and learn from it."""
    me.encounters += 1
    me.matings += me.mated
    me.departures += me.threshold - world.initial_threshold
    learn(me, world)
    me.threshold = min(max(me.threshold, 0.0), 1.0)


@rule
def age(me: MaleFly, world: CourtshipWorld) -> None:
    """His life is over once another courtship could not end within it."""
    if me.clock > world.last_start:
        me.done = True
        me.mean_threshold = world.initial_threshold + me.departures / max(me.encounters, 1)
        me.flexibility = me.mean_threshold - me.threshold
        me.absolute_flexibility = abs(me.flexibility)
