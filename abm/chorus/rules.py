"""How a female chooses among the callers that she hears."""

import math
from collections.abc import Sequence

from abm.chorus.agents import Caller, Frog, choice_rule, choose, is_calling, listen
from abm.chorus.parameters import (
    ChorusWorld,
    DeferringWorld,
    GatedWorld,
    RaisedWorld,
    WeightedWorld,
)
from abm.chorus.policy import POINTS
from abm.compiler.sources import rule


@choice_rule("strongest")
def strongest(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Take the strongest response above the threshold, listening again while a rival is close."""
    while me.looks < world.looks:  # one look is the paper's model, eqs. 2 and 3
        listen(me, world, callers)
        if ends_choice(me, world, callers, world.threshold):
            return


@choice_rule("species-first", uses=["threshold"])
def species_first(me: Frog, world: ChorusWorld, callers: Sequence[Caller]) -> None:
    """Recognise callers by the species feature alone, then take the most attractive of them."""
    listen(me, world, callers)
    best = -math.inf
    for him in callers:
        is_recognised = him.response - him.attraction > world.threshold
        if is_recognised and him.response > best:
            best = him.response
            choose(me, him)


@choice_rule("species-gated")
def species_gated(me: Frog, world: GatedWorld, callers: Sequence[Caller]) -> None:
    """As strongest, but an attraction feature counts only in a call that signals her species."""
    while me.looks < world.looks:
        listen(me, world, callers)
        for him in callers:
            if him.preference <= world.species_criterion + him.attraction:
                weigh_attraction(him, 0.0)
        if ends_choice(me, world, callers, world.threshold):
            return


@choice_rule("feature-weighting")
def feature_weighting(me: Frog, world: WeightedWorld, callers: Sequence[Caller]) -> None:
    """As strongest, but attraction features have another weight when she hears several callers."""
    weight = world.attraction_weight if hears_several(me, callers) else 1.0
    while me.looks < world.looks:
        listen(me, world, callers)
        for him in callers:
            weigh_attraction(him, weight)
        if ends_choice(me, world, callers, world.threshold):
            return


@choice_rule("raised-threshold")
def raised_threshold(me: Frog, world: RaisedWorld, callers: Sequence[Caller]) -> None:
    """As strongest, but her threshold is higher when she hears several callers."""
    threshold = world.threshold + (world.threshold_rise if hears_several(me, callers) else 0.0)
    while me.looks < world.looks:
        listen(me, world, callers)
        if ends_choice(me, world, callers, threshold):
            return


@choice_rule("deferred-decision")
def deferred_decision(me: Frog, world: DeferringWorld, callers: Sequence[Caller]) -> None:
    """Update a belief about each caller, and listen again while that is worth its cost."""
    while me.looks < world.looks:
        listen(me, world, callers)
        leader, lead = front_runner(callers)
        surplus = callers[leader].total - me.looks * world.threshold
        evidence = (
            world.prior_evidence + surplus / world.noise_sd
        )  # his posterior mean has its sign
        if not is_worth_another_look(me, world, evidence, lead / world.noise_sd):
            if evidence > 0 or world.forced:
                choose(me, callers[leader])
            return


@rule
def is_worth_another_look(me: Frog, world: DeferringWorld, evidence: float, lead: float) -> bool:
    """Whether the leader is near enough to a tie with her next best option: a rival, or nobody."""
    look = me.looks - 1
    if world.forced:
        return bool(lead < world.bands[look, 1, 2 * POINTS])
    runner_up = evidence - lead
    place = POINTS * (1 + min(max(runner_up / world.band_reaches[look], -1.0), 1.0))
    left = min(int(place), 2 * POINTS - 1)
    gap = min(evidence, lead)  # from the tie; negative if she would now leave
    side = int(gap > 0)
    near, far = world.bands[look, side, left], world.bands[look, side, left + 1]
    return bool(abs(gap) < near + (place - left) * (far - near))


@rule
def ends_choice(me: Frog, world: ChorusWorld, callers: Sequence[Caller], threshold: float) -> bool:
    """Leave, or take the leader, unless a rival is close and she may listen again."""
    leader, lead = front_runner(callers)
    if callers[leader].total <= me.looks * threshold and not world.forced:
        return True  # on average even the best is below her threshold, so she leaves
    if (me.looks == world.looks and world.settles) or lead >= world.margin:
        choose(me, callers[leader])
        return True
    return False


@rule
def weigh_attraction(him: Caller, weight: float) -> None:
    """Give his attraction feature this weight, in place of 1, in the look just taken."""
    him.response += (weight - 1) * him.attraction
    him.total += (weight - 1) * him.attraction


@rule
def hears_several(me: Frog, callers: Sequence[Caller]) -> bool:
    """Whether more than one is calling."""
    calling = 0
    for him in callers:
        calling += is_calling(me, him)
    return calling > 1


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
