"""A model of your own: females at a lek who copy each other's choices.

python mate_copying.py
matechoice run lek copying=2 --plugin mate_copying.py
"""

from collections.abc import Sequence

from matechoice import (
    Animal,
    Count,
    Design,
    Mean,
    Model,
    Parameters,
    Partners,
    Statistic,
    Theory,
    parameter,
    register_model,
    simulate,
)


class LekWorld(Parameters):
    """The parameters, which give the command line, sweeps and sliders their names and ranges."""

    females: Count = parameter(50, "females who visit", ge=1, le=10**6, usual=(1, 200))
    males: Count = parameter(10, "males on the lek", ge=1, le=1000, usual=(2, 30))
    copying: float = parameter(1.0, "appeal that each mating adds to a male", ge=0, usual=(0, 5))
    replicates: Count = parameter(200, "independent leks", ge=1, le=100_000)


class Visitor(Animal):
    """A female."""

    rivals: int  # who chose her mate before she did


class Displayer(Animal):
    """A male."""

    matings: int


def arrive(me: Visitor, world: LekWorld) -> None:
    """Females come one at a time."""
    me.clock = me.index


def visit(me: Visitor, world: LekWorld, males: Sequence[Displayer]) -> None:
    """Choose a male in proportion to his appeal: 1, plus `copying` for each of his matings."""
    draw = me.stream.uniform() * (world.males + world.copying * me.index)
    for him in males:
        draw -= 1 + world.copying * him.matings
        if draw < 0:
            me.rivals = him.matings
            him.matings += 1
            break
    me.done = True


def skew(females, males, world):
    """The variance of males' matings."""
    return males["matings"].var()


class Lek(Model[LekWorld]):
    """Females at a lek who copy each other's choices."""

    name = "lek"
    world_class = LekWorld

    @staticmethod
    def design(world: LekWorld) -> Design:
        outcomes = [
            Mean("rivals", "earlier mates of her mate", "females"),
            Statistic("skew", "variance of males' matings", skew),
        ]
        males = Partners(Displayer, world.males)
        return Design(
            Visitor, world.females, visit, outcomes, born=arrive, partners=males,
            coupled=True, replicates=world.replicates,
        )  # fmt: skip


def urn(world: LekWorld) -> Theory:
    """This is Pólya's urn, in which any two females have the same chance of sharing a mate."""
    females, males = world.females, world.males
    rivals = (females - 1) / 2 * (1 + world.copying) / (males + world.copying)
    mean = females / males
    return Theory({"rivals": rivals, "skew": mean * (1 + 2 * rivals) - mean**2})


register_model(Lek, theory=urn)

if __name__ == "__main__":
    print(simulate(Lek, copying=2, rng=1))
