"""A learning rule of your own for male flies.

python fly_rule.py
matechoice run courtship strategy=rebuffed step=0.05 --plugin fly_rule.py
"""

from matechoice import CourtshipWorld, MaleFly, learning_rule, parameter, simulate


class Rebuffed(CourtshipWorld):
    """The rule's own parameter. Like every strategy, it also takes `initial_threshold`."""

    step: float = parameter(
        0.02, "how far one courtship moves his threshold", ge=0, le=1, usual=(0, 1)
    )


@learning_rule("rebuffed")
def rebuffed(me: MaleFly, world: Rebuffed) -> None:
    """Move the threshold towards a female who refuses him, and lower it after a mating."""
    if me.mated:
        me.threshold *= 1 - world.step
    elif me.courted:
        me.threshold += world.step * (me.attractiveness - me.threshold)


if __name__ == "__main__":
    print(simulate("courtship", strategy="rebuffed", initial_threshold=0.2, males=10_000, rng=1))
