"""Males who call, females who choose among them, and the things that any choice rule can do."""

import math
from collections.abc import Sequence

from abm.chorus.parameters import ChorusWorld
from abm.compiler.sources import rule
from abm.engine.animal import scratch
from abm.engine.rulebook import Rulebook
from abm.engine.space import SpatialAnimal


class Frog(SpatialAnimal):
    """A female who listens to the callers and takes one, or nobody."""

    looks: int
    choice: int  # the number of her mate, from 1; 0 is nobody
    responded: bool
    chose_first: bool


class Caller(SpatialAnimal):
    """A calling male, or a loudspeaker."""

    preference: float
    matings: int  # counted on a pond
    silent_until: float
    # What the female now listening makes of him; minus infinity while he is silent.
    response: float = scratch()  # at her latest look
    total: float = scratch()  # over all her looks

    def remove(self) -> None:
        """Take him out of the model: nobody hears him again."""
        self.silent_until = math.inf
        super().remove()


def decide(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Stands for the chosen rule: `listen` as often as she likes, then `choose` one or nobody."""


choice_rule = Rulebook("rule", decide)


@rule
def listen(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Take one look: set each caller's noisy `response`, and add it to his `total`."""
    shared = world.shared_sd * me.stream.normal() if world.shared_noise else 0.0
    for him in callers:
        if is_calling(me, him):
            him.response = heard(me, world, him) + shared + world.own_sd * me.stream.normal()
        else:
            him.response = -math.inf
        him.total = him.response + (him.total if me.looks else 0.0)
    me.looks += 1


@rule
def heard(me: Frog, world: ChorusWorld, him: Caller) -> float:
    """His preference, less what distance takes from it."""
    if not world.distance_cost:
        return him.preference
    return him.preference - world.distance_cost * math.log2(max(distance(me, him), 1.0))


@rule
def distance(me: Frog, him: Caller) -> float:
    """How far away he is, in metres."""
    return math.sqrt((him.x - me.x) * (him.x - me.x) + (him.y - me.y) * (him.y - me.y))


@rule
def is_calling(me: Frog, him: Caller) -> bool:
    """Whether she can hear him, or he is busy with another female."""
    return him.silent_until <= me.clock


@rule
def choose(me: Frog, him: Caller) -> None:
    """Take this caller, in place of any taken before. A silent one cannot be taken."""
    if is_calling(me, him):
        me.choice = him.index + 1


@rule
def arrive(me: Frog, world: ChorusWorld) -> None:
    """Come to a random place on the pond, at a random time of night."""
    # Drawn in a trial too, so that the same seed gives her the same noise with or without a pond.
    me.x, me.y = world.pond_size * me.stream.uniform(), world.pond_size * me.stream.uniform()
    me.clock = me.stream.uniform() * (world.night_length if world.pond_size else 0.0)


@rule
def take_trial(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Her one action in a trial, which leaves the callers as they were."""
    decide(me, world, callers)
    me.responded, me.chose_first, me.done = me.choice > 0, me.choice == 1, True


@rule
def visit_pond(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Her one action at a pond, where her mate falls silent for a while."""
    take_trial(me, world, callers)
    if me.responded:
        mate = callers[me.choice - 1]
        mate.matings += 1
        mate.silent_until = me.clock + world.mate_time


@rule
def call_as_drawn(him: Caller, world: ChorusWorld) -> None:
    """Settle on the pond, with a preference drawn from a normal distribution."""
    take_place(him, world)
    him.preference = world.mean_preference + world.preference_sd * him.stream.normal()


@rule
def call_as_listed(him: Caller, world: ChorusWorld) -> None:
    """Settle on the pond, with the preference listed for him."""
    take_place(him, world)
    him.preference = world.preferences[him.index]  # type: ignore[index]


@rule
def take_place(him: Caller, world: ChorusWorld) -> None:
    """Sit at a random place."""
    him.x, him.y = world.pond_size * him.stream.uniform(), world.pond_size * him.stream.uniform()
