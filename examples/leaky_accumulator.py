"""A search rule of your own: a leaky accumulator with collapsing bounds.

python leaky_accumulator.py
matechoice tournament --plugin leaky_accumulator.py
"""

import math

from matechoice import Female, SearchWorld, accept, look, parameter, reject, search_rule, simulate


class Leaky(SearchWorld):
    """The rule's own parameters. It also uses the model's `threshold`, `start` and `bound`."""

    leak: float = parameter(
        0.1, "share of the evidence lost at each look", ge=0, le=1, usual=(0, 1)
    )
    collapse: float = parameter(0.05, "rate at which the bounds close in", ge=0, usual=(0, 0.5))


@search_rule("leaky-accumulator")
def leaky(me: Female, world: Leaky) -> None:
    """Add up impressions, forgetting old ones, until the sum meets a bound that closes in."""
    surprise = (look(me, world) - world.threshold) / world.quality_sd
    me.evidence = (1 - world.leak) * me.evidence + surprise
    bound = world.bound * math.exp(-world.collapse * me.male_looks)
    if me.evidence >= bound:
        accept(me)
    elif me.evidence <= -bound:
        reject(me, world)


if __name__ == "__main__":
    print(simulate("search", rule="leaky-accumulator", leak=0.05, females=100_000, rng=1))
