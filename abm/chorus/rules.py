"""How a female chooses among the callers that she hears."""

import math
from collections.abc import Sequence

from abm.chorus.agents import Caller, Frog, choice_rule, choose, listen
from abm.chorus.parameters import ChorusWorld
from abm.engine.sources import rule


@choice_rule("strongest")
def strongest(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Take the strongest response above the threshold, listening again while a rival is close."""
    while me.looks < world.looks:  # one look is the paper's model, eqs. 2 and 3
        listen(me, world, callers)
        leader, lead = front_runner(callers)
        if callers[leader].total <= me.looks * world.threshold and not world.forced:
            return
        if lead >= world.margin or (me.looks == world.looks and world.settles):
            choose(me, callers[leader])
            return


@rule
def front_runner(callers: Sequence[Caller]) -> tuple[int, float]:
    """Which caller has the highest total, and his lead over the next: infinite with no rival."""
    leader, best, second = 0, -math.inf, -math.inf
    for him in callers:
        second = max(second, min(best, him.total))
        leader = him.index if him.total > best else leader
        best = max(best, him.total)
    return leader, best - second if second > -math.inf else math.inf
