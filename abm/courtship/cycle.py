"""Females who grow more attractive while they refuse, then briefly accept, and start again."""

import math
from typing import Any

from abm.compiler.sources import rule
from abm.courtship.parameters import CourtshipWorld
from abm.engine.animal import Animal
from abm.engine.stream import Stream
from abm.errors import InputError


class FemaleFly(Animal):
    """A female in a finite pool. She changes stage at exact times, worked out when she is met."""

    accepting: bool
    attractiveness: float
    stage_low: float  # her attractiveness when this stage began
    stage_high: float  # and when it will end
    stage_ends: float  # the time at which it will
    matings: int

    def remove(self) -> None:
        """Refused while males are courting, since they would go on meeting her."""
        if self.model.running:
            raise InputError("no female can leave a running pool; make a model with fewer")
        super().remove()


@rule
def jump(stream: Stream, world: CourtshipWorld) -> float:
    """t_W, the attractiveness at which a cycle starts (eq. 30)."""
    return world.beta * (1 - math.sqrt(stream.uniform()))


@rule
def refusing_rise(stream: Stream, world: CourtshipWorld) -> float:
    """t_U, the attractiveness that she gains while refusing (eq. 29)."""
    return world.beta + (world.gamma - world.beta) * stream.uniform()


@rule
def peak(stream: Stream, world: CourtshipWorld) -> float:
    """Where she stops accepting. Only with all three distances drawn anew does eq. 27 result."""
    accepting_rise = (1 - world.beta - world.gamma) * stream.uniform()
    return jump(stream, world) + refusing_rise(stream, world) + accepting_rise


@rule
def stage_under_way(stream: Stream, world: CourtshipWorld, accepting: bool) -> tuple[float, float]:
    """The two ends of the stage in which a female is found: long stages are found more often."""
    if not accepting:
        low = jump(stream, world)
        squared_rise = world.beta**2 + (world.gamma**2 - world.beta**2) * stream.uniform()
        return low, low + math.sqrt(squared_rise)
    while True:
        low, high = jump(stream, world) + refusing_rise(stream, world), peak(stream, world)
        if stream.uniform() < high - low:
            return low, high


@rule
def join_the_pool(her: FemaleFly, world: CourtshipWorld) -> None:
    """Start at a random moment of her cycle, so that the pool is stationary from the first."""
    her.accepting = her.stream.uniform() < world.prevalence
    her.stage_low, her.stage_high = stage_under_way(her.stream, world, her.accepting)
    still_to_rise = (her.stage_high - her.stage_low) * (1 - her.stream.uniform())
    her.stage_ends = still_to_rise * pace(her, world)
    develop(her, world, 0.0)


@rule
def develop(her: FemaleFly, world: CourtshipWorld, time: float) -> None:
    """Take her through every change of stage up to this time."""
    her.clock = min(time, world.birth + world.lifetime)  # the pool is left as the males left it
    while her.stage_ends <= her.clock:
        if her.accepting:
            start_cycle(her, world, her.stage_ends)
        else:  # if her peak lies behind her, this stage takes no time
            her.accepting, her.stage_low = True, her.stage_high
            her.stage_high = max(her.stage_low, peak(her.stream, world))
            her.stage_ends += (her.stage_high - her.stage_low) * world.accepting_pace
    still_to_rise = (her.stage_ends - her.clock) / pace(her, world)
    her.attractiveness = max(her.stage_low, her.stage_high - still_to_rise)


@rule
def start_cycle(her: FemaleFly, world: CourtshipWorld, time: float) -> None:
    """Drop to a low attractiveness, and begin to refuse."""
    her.accepting = False
    her.attractiveness = her.stage_low = jump(her.stream, world)
    her.stage_high = her.stage_low + refusing_rise(her.stream, world)
    her.stage_ends = time + (her.stage_high - her.stage_low) * world.refusing_pace


@rule
def pace(her: FemaleFly, world: CourtshipWorld) -> float:
    """The minutes that she takes to gain a unit of attractiveness in her present stage."""
    return world.accepting_pace if her.accepting else world.refusing_pace


@rule
def stranger(stream: Stream, world: CourtshipWorld) -> tuple[float, bool]:
    """A female from the endless pool: her attractiveness, and whether she would accept."""
    chance = stream.uniform()
    accepting = chance < world.prevalence
    if world.limit_population:
        if accepting:  # the middle one of three draws is Beta(2, 2), eq. 32
            one, two = stream.uniform(), stream.uniform()
            return min(max(stream.uniform(), min(one, two)), max(one, two)), True
        # Nearly every female is one of these, so what is left of the same draw places her (eq. 31).
        return 1 - math.sqrt((1 - chance) * (1 / (1 - world.prevalence))), False
    low, high = stage_under_way(stream, world, accepting)
    return low + (high - low) * stream.uniform(), accepting


@rule
def mating_chance(threshold: float, world: CourtshipWorld) -> float:
    """G_V, the chance that a stranger both reaches this threshold and accepts."""
    if world.limit_population:
        return world.prevalence * (1 - threshold) * (1 - threshold) * (1 + 2 * threshold)
    tail: Any = world.accepting_tail
    piece = 0
    for knot in range(1, len(tail.knots)):
        piece += tail.knots[knot] <= threshold
    share = 0.0
    for term in range(tail.terms.shape[1]):
        share = share * (threshold - tail.knots[piece]) + tail.terms[piece, term]
    return world.prevalence * max(share, 0.0)
