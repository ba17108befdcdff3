"""A search rule with a memory: a threshold learned from the first few males.

python learned_threshold.py
matechoice tournament --plugin learned_threshold.py
"""

from matechoice import Female, SearchWorld, accept, look, parameter, reject, search_rule, simulate


class Novice(Female):
    """A female who does not know how good males are."""

    mean_impression: float  # of the males that she has met


class Learning(SearchWorld):
    """The rule's own parameters."""

    practice: int = parameter(2, "males that she only learns from", ge=1, usual=(1, 12))
    ambition: float = parameter(1.0, "how far above their mean she aims", usual=(-15, 15))


@search_rule("learned-threshold")
def learned(me: Novice, world: Learning) -> None:
    """Pass over the first few males, then accept one who looks better enough than their mean."""
    impression = look(me, world)
    if me.males_met <= world.practice:
        me.mean_impression += (impression - me.mean_impression) / me.males_met
        reject(me, world)
    elif impression >= me.mean_impression + world.ambition:
        accept(me)
    else:
        reject(me, world)


if __name__ == "__main__":
    print(
        simulate(
            "search", rule="learned-threshold", practice=3, ambition=-1, females=100_000, rng=1
        )
    )
