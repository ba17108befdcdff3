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


class IndividualFrog(Frog):
    """A female who may differ lastingly from others, and choose several times."""

    threshold_deviation: float  # her threshold less the mean of all females'
    same_choice: float  # the share of her trials that ended as the one before did


class Caller(SpatialAnimal):
    """A calling male, or a loudspeaker."""

    preference: float  # for his whole call
    attraction: float  # the part due to his attraction feature; the rest signals his species
    matings: int  # counted on a pond
    silent_until: float
    # What the female now listening makes of him; minus infinity while he is silent.
    response: float = scratch()  # at her latest look
    total: float = scratch()  # over all her looks
    # How much further above her threshold he lies than for the average female. It is kept here for
    # her visit, so that memory does not grow as females times callers.
    individual_deviation: float = scratch()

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
    """Her own preference for him, less what distance takes from it."""
    preference = him.preference + him.individual_deviation
    if not world.distance_cost:
        return preference
    return preference - world.distance_cost * math.log2(max(distance(me, him), 1.0))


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
    finish(me)


@rule
def take_trials(me: IndividualFrog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """The same with a threshold and preferences of her own, which last over all her trials."""
    if world.threshold_sd or world.individual_sd:
        me.threshold_deviation = world.threshold_sd * me.stream.normal()
        for him in callers:
            own = world.individual_sd * me.stream.normal()  # ψ_i(a) of eq. 1, less its mean
            # To raise her threshold is to lower all responses, and so it holds under any rule.
            him.individual_deviation = own - me.threshold_deviation
    same, previous = 0, -1
    for trial in range(world.trials):
        if trial:
            previous, me.choice, me.looks = me.choice, 0, 0
        decide(me, world, callers)
        same += me.choice == previous
    if same:
        me.same_choice = same / (world.trials - 1)
    finish(me)


@rule
def finish(me: Frog) -> None:
    """Record the end of her last trial."""
    me.responded, me.chose_first, me.done = me.choice > 0, me.choice == 1, True


@rule
def visit_pond(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Her one action at a pond, where her mate falls silent for a while."""
    take_trial(me, world, callers)
    mate(me, world, callers)


@rule
def visit_pond_as_individual(
    me: IndividualFrog, world: ChorusWorld, callers: Sequence[Caller]
) -> None:
    """The same with a threshold and preferences of her own."""
    take_trials(me, world, callers)
    mate(me, world, callers)


@rule
def mate(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Mate with the caller whom she chose last, if any."""
    if me.responded:
        him = callers[me.choice - 1]
        him.matings += 1
        him.silent_until = me.clock + world.mate_time


@rule
def call_as_drawn(him: Caller, world: ChorusWorld) -> None:
    """Settle on the pond, with a preference drawn from a normal distribution."""
    take_place(him, world)
    him.preference = world.mean_preference + world.preference_sd * him.stream.normal()
    if world.attraction_sd:
        him.attraction = world.attraction_sd * him.stream.normal()
        him.preference += him.attraction


@rule
def call_as_listed(him: Caller, world: ChorusWorld) -> None:
    """Settle on the pond, with the preference listed for him."""
    take_place(him, world)
    him.preference = world.preferences[him.index]  # type: ignore[index]


@rule
def call_with_two_features(him: Caller, world: ChorusWorld) -> None:
    """Settle on the pond, with the species and attraction features listed for him."""
    call_as_listed(him, world)
    him.attraction = world.attraction[him.index]  # type: ignore[index]
    him.preference += him.attraction


@rule
def take_place(him: Caller, world: ChorusWorld) -> None:
    """Sit at a random place."""
    him.x, him.y = world.pond_size * him.stream.uniform(), world.pond_size * him.stream.uniform()
