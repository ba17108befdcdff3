"""An environment that changes: all females grow less attractive for a while, and then recover.

It stretches the paper's domain of attractiveness, [0, y] (section 3.2), so the innate ratio of the
two means stays true while the best threshold moves. Each male has his own sequence of changes.
"""

from collections.abc import Sequence

from abm.compiler.sources import rule
from abm.courtship.agents import MaleFly, age, meet, take_stock
from abm.courtship.cycle import FemaleFly, mating_chance, stranger
from abm.courtship.parameters import CourtshipWorld


class Wanderer(MaleFly):
    """A male whose environment changes. He is not told when it does."""

    environment_scale: float = 1.0  # y, the greatest attractiveness that a female can now have
    environment_lasts: float  # until this time, at least


@rule
def wander(me: Wanderer, world: CourtshipWorld, females: Sequence[FemaleFly]) -> None:
    """One encounter in an endless pool, whose attractiveness is on the present scale."""
    change_environment(me, world)
    me.expected_matings += mating_chance(min(me.threshold / me.environment_scale, 1.0), world)
    attractiveness, accepting = stranger(me.stream, world)
    meet(me, world, me.environment_scale * attractiveness, accepting)
    take_stock(me, world)
    age(me, world)


@rule
def change_environment(me: Wanderer, world: CourtshipWorld) -> None:
    """Switch between the two states at random, at `environment_rate`."""
    # Drawing the state afresh at twice the rate is the same process, at one draw an encounter.
    if me.clock >= me.environment_lasts:
        is_poor = me.stream.uniform() < 0.5
        me.environment_scale = 1 - world.environment_shift * is_poor
        me.environment_lasts = me.clock + me.stream.exponential() / (2 * world.environment_rate)
