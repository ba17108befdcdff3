"""Females who search, and the things that any of their rules can do."""

import math
from collections.abc import Sequence

from abm.compiler.sources import rule
from abm.engine.animal import Animal
from abm.engine.rulebook import Rulebook
from abm.search.parameters import SearchWorld


class Female(Animal):
    """A female who assesses males one at a time until she accepts one."""

    assessing: bool  # false while she is looking for a male
    accepted: bool
    mated: bool
    search_over: bool  # with a mate or without
    male_quality: float = math.nan  # of the male before her
    male_looks: float  # taken at him
    evidence: float
    males_met: int
    looks: float  # in a diffusion, the time spent looking
    mate_quality: float = math.nan
    payoff: float = math.nan
    male: int = -1  # in a finite pool, which male he is
    threshold_shift: float  # how far the males that she has heard have raised her threshold


class Male(Animal):
    """A male in a finite pool."""

    quality: float
    mated: bool
    mating_order: int  # 1 for the first to mate
    # The unmated are listed in the first `males_left` rows, so that one can be drawn at once.
    listed: int
    place: int

    def remove(self) -> None:
        """Take him off the market, as if he had mated with a female from elsewhere."""
        if not self.mated:
            leave_the_pool(self, self.model.world, self.model.partners)
        super().remove()


def decide(me: Female, world: SearchWorld) -> None:
    """Stands for the chosen rule: `look` at the male, then `accept` him, `reject` him or stay."""


search_rule = Rulebook("rule", decide, through={"evidence": "start"}, process="walk")


@rule
def look(me: Female, world: SearchWorld) -> float:
    """Take one noisy look at the male, and give her impression of his quality."""
    watch(me, 1.0)
    return me.male_quality + world.noise_sd * me.stream.normal()


@rule
def own_threshold(me: Female, world: SearchWorld) -> float:
    """Her threshold, as the males that she has heard have moved it."""
    return world.threshold + me.threshold_shift


@rule
def watch(me: Female, duration: float) -> None:
    """Spend some time on the male."""
    me.clock += duration
    me.looks += duration
    me.male_looks += duration


@rule
def accept(me: Female) -> None:
    """Take this male."""
    me.accepted = True


@rule
def reject(me: Female, world: SearchWorld) -> None:
    """Leave this male and set out to find another."""
    if me.assessing:  # a rule may find two reasons to leave him, but she sets out only once
        set_out(me, world)


@rule
def set_out(me: Female, world: SearchWorld) -> None:
    """Spend the time that it takes to find a male, the first one too."""
    me.assessing = me.accepted = False
    me.clock += world.search_time


@rule
def listen_and_set_out(me: Female, world: SearchWorld) -> None:
    """Hear some males once each, and average her impressions with her inborn threshold."""
    sd_of_mean = math.sqrt((world.quality_sd**2 + world.noise_sd**2) / world.males_heard)
    mean_impression = world.heard_quality + sd_of_mean * me.stream.normal()
    weight = world.males_heard / (world.males_heard + world.naive_weight)
    me.threshold_shift = weight * (mean_impression - world.threshold)
    set_out(me, world)


@rule
def new_quality(me: Female | Male, world: SearchWorld) -> float:
    """The quality of a male drawn from the population."""
    return world.mean_quality + world.quality_sd * me.stream.normal()


@rule
def meet(me: Female, world: SearchWorld, quality: float) -> None:
    """Begin to assess a male of this quality."""
    me.assessing = True
    me.males_met += 1
    me.male_quality = quality
    me.male_looks = 0.0
    me.evidence = world.initial_evidence


@rule
def mate(me: Female, world: SearchWorld) -> None:
    """End her search, and charge her for all its time."""
    me.mated = me.search_over = me.done = True
    me.mate_quality = me.male_quality
    me.payoff = me.mate_quality - world.cost * me.clock


@rule
def end_search(me: Female, world: SearchWorld) -> None:
    """Without a mate, she gets `unmated_payoff` and still pays for her time."""
    me.search_over = True
    if not me.mated and math.isnan(me.payoff):  # unless her rule has set a payoff of its own
        me.payoff = world.unmated_payoff - world.cost * min(me.clock, world.max_time)


@rule
def search(me: Female, world: SearchWorld, males: Sequence[Male]) -> None:
    """One action in an endless pool, where every male is new."""
    if not me.assessing:
        meet(me, world, new_quality(me, world))
    decide(me, world)
    if me.accepted:
        mate(me, world)


@rule
def compete(me: Female, world: SearchWorld, males: Sequence[Male]) -> None:
    """One action in a finite pool, where the first female to accept a male takes him."""
    if (me.assessing or me.accepted) and males[me.male].mated:
        set_out(me, world)
    elif me.accepted:  # a turn of its own, so that he goes to whoever finishes looking first
        mate(me, world)
        leave_the_pool(males[me.male], world, males)
    elif me.assessing:
        decide(me, world)
    elif world.males_left:
        me.male = males[me.stream.integer(world.males_left)].listed
        meet(me, world, males[me.male].quality)
        decide(me, world)
    else:
        me.done = True


@rule
def join_the_pool(him: Male, world: SearchWorld) -> None:
    """Draw his quality, and list him as unmated."""
    him.quality = new_quality(him, world)
    him.listed = him.place = him.index


@rule
def leave_the_pool(him: Male, world: SearchWorld, males: Sequence[Male]) -> None:
    """Strike him from the list of the unmated, whose last takes his place."""
    world.males_left -= 1
    him.mated = True
    him.mating_order = world.males - world.males_left
    last = males[males[world.males_left].listed]
    males[him.place].listed, last.place = last.index, him.place
