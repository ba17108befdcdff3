"""A choice rule of your own for female frogs.

python frog_rule.py
matechoice run chorus rule=nearest pond_size=20 --plugin frog_rule.py
"""

import math
from collections.abc import Sequence

from matechoice import Caller, ChorusWorld, Frog, choice_rule, choose, distance, listen, simulate


@choice_rule("nearest")
def nearest(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Listen once, and take the nearest caller who is above the threshold."""
    listen(me, world, callers)
    shortest = math.inf
    for him in callers:
        if him.response > world.threshold and distance(me, him) < shortest:
            shortest = distance(me, him)
            choose(me, him)


if __name__ == "__main__":
    print(simulate("chorus", rule="nearest", preferences=(1, 0.5, 0), pond_size=20, rng=1))
