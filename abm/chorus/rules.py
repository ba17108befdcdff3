"""How a female chooses among the callers that she hears."""

import math
from collections.abc import Sequence

from abm.chorus.agents import Caller, Frog, choice_rule, choose, listen
from abm.chorus.parameters import ChorusWorld
from abm.compiler.sources import rule


@choice_rule("strongest")
def strongest(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Take the strongest response above the threshold, listening again while a rival is close."""
    while me.looks < world.looks:  # one look is the paper's model, eqs. 2 and 3
        listen(me, world, callers)
        leader, lead = front_runner(callers)
        if callers[leader].total <= me.looks * world.threshold and not world.forced:
            return  # on average even the best is below her threshold, so she leaves
        if (me.looks == world.looks and world.settles) or lead >= world.margin:
            choose(me, callers[leader])
            return


@rule
def front_runner(callers: Sequence[Caller]) -> tuple[int, float]:
    """Which caller has the highest total, and his lead over the next: infinite with no rival."""
    best = second = -math.inf
    for him in callers:
        best, second = max(best, him.total), max(second, min(best, him.total))
    # Counting up to him takes no branch, which the processor would often guess wrongly.
    leader, before_him = 0, True
    for him in callers:
        before_him &= him.total < best
        leader += before_him
    return leader, best - second if second > -math.inf else math.inf
