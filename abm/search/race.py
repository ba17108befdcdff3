"""Simultaneous choice: several males race, each on his own accumulator, and the first there wins.

She follows her rule with each male as if he were alone, so it is written once for every rule.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from abm.compiler.sources import rule
from abm.search.agents import Male, decide, leave_the_pool, mate, meet, new_quality
from abm.search.diffusion import Diffuser
from abm.search.parameters import MOST_AT_ONCE, SearchWorld

LEFT, OPEN, ACCEPTED = -1, 0, 1


class Comparer(Diffuser):
    """A female who assesses a group of males at once.

    Her usual fields are about the male at `focus`, and the arrays keep them for the whole group.
    A rule with fields of its own can race if its class derives from this one.

    Examples
    --------
    >>> import numpy as np
    >>> class Counter(search.Comparer):
    ...     lead: np.ndarray = np.zeros(20)  # a rule reads his as me.lead[me.focus]
    """

    focus: int
    group_size: int
    earlier_looks: float  # at earlier groups
    group_male: NDArray[np.int64] = np.full(MOST_AT_ONCE, -1)
    group_quality: NDArray[np.float64] = np.full(MOST_AT_ONCE, math.nan)
    group_evidence: NDArray[np.float64] = np.zeros(MOST_AT_ONCE)
    group_looks: NDArray[np.float64] = np.zeros(MOST_AT_ONCE)
    group_clock: NDArray[np.float64] = np.zeros(MOST_AT_ONCE)  # hers, if he were alone
    group_verdict: NDArray[np.int8] = np.zeros(MOST_AT_ONCE, np.int8)
    group_decision_time: NDArray[np.float64] = np.zeros(MOST_AT_ONCE)
    group_will_accept: NDArray[np.int8] = np.zeros(MOST_AT_ONCE, np.int8)  # numba has no bool here


@rule
def search_in_groups(me: Comparer, world: SearchWorld, males: Sequence[Male]) -> None:
    """One action in an endless pool, where every group is new."""
    if not me.assessing:
        me.group_size, me.earlier_looks = 0, me.looks
        for _ in range(world.males_at_once):
            add_to_group(me, world, new_quality(me, world))
    race(me, world)
    if me.accepted:
        mate(me, world)


@rule
def compete_in_groups(me: Comparer, world: SearchWorld, males: Sequence[Male]) -> None:
    """One action in a finite pool, where a male whom another female takes drops out of the race."""
    if me.accepted and not males[me.male].mated:
        mate(me, world)
        leave_the_pool(males[me.male], world, males)
        return
    if me.assessing or me.accepted:
        drop_the_taken(me, world, males)
    elif world.males_left:
        draw_group(me, world, males)
    else:
        me.done = True
        return
    race(me, world)


@rule
def race(me: Comparer, world: SearchWorld) -> None:
    """Follow the rule with each male who is still in the race, then go on to what happens next."""
    now = me.clock
    for place in range(me.group_size):
        if me.group_verdict[place] == OPEN and me.group_clock[place] <= now:
            turn_to(me, place)
            decide(me, world)
            remember(me)
            if me.done:
                return
    turn_to(me, next_in_time(me))


@rule
def next_in_time(me: Comparer) -> int:
    """The male whose look or acceptance comes first or, if she has left them all, the last left.

    Males stand in random order, so to take the first of those accepted together is to draw lots.
    """
    first, last = -1, 0
    for place in range(me.group_size):
        clock, verdict = me.group_clock[place], me.group_verdict[place]
        if verdict == LEFT:
            last = place if clock > me.group_clock[last] else last
        elif (
            first < 0
            or clock < me.group_clock[first]
            or (clock == me.group_clock[first] and verdict > me.group_verdict[first])
        ):
            first = place
    return first if first >= 0 else last


@rule
def add_to_group(me: Comparer, world: SearchWorld, quality: float) -> None:
    """Begin to assess one more male."""
    me.focus = me.group_size
    me.group_size += 1
    meet(me, world, quality)
    me.group_male[me.focus], me.group_quality[me.focus] = me.male, quality
    remember(me)


@rule
def draw_group(me: Comparer, world: SearchWorld, males: Sequence[Male]) -> None:
    """Meet `males_at_once` different unmated males, or all who are left."""
    me.group_size, me.earlier_looks = 0, me.looks
    while me.group_size < min(world.males_at_once, world.males_left):
        me.male = males[me.stream.integer(world.males_left)].listed
        is_new = True
        for place in range(me.group_size):
            is_new = is_new and me.group_male[place] != me.male
        if is_new:
            add_to_group(me, world, males[me.male].quality)


@rule
def drop_the_taken(me: Comparer, world: SearchWorld, males: Sequence[Male]) -> None:
    """Leave those of the group who have mated since her last look."""
    for place in range(me.group_size):
        if me.group_verdict[place] != LEFT and males[me.group_male[place]].mated:
            me.group_verdict[place], me.group_looks[place] = LEFT, me.male_looks
            me.group_clock[place] = me.clock + world.search_time


@rule
def turn_to(me: Comparer, place: int) -> None:
    """Be as she would be if this male were the only one before her."""
    me.focus, me.male, me.male_quality = place, me.group_male[place], me.group_quality[place]
    me.evidence, me.male_looks = me.group_evidence[place], me.group_looks[place]
    me.clock, me.looks = me.group_clock[place], me.earlier_looks + me.male_looks
    me.assessing = me.group_verdict[place] != LEFT
    me.accepted = me.group_verdict[place] == ACCEPTED
    me.decision_time, me.will_accept = (
        me.group_decision_time[place],
        me.group_will_accept[place] > 0,
    )


@rule
def remember(me: Comparer) -> None:
    """Keep what she has found out about the male at `focus`."""
    place = me.focus
    me.group_evidence[place], me.group_looks[place] = me.evidence, me.male_looks
    me.group_clock[place] = me.clock
    me.group_verdict[place] = ACCEPTED if me.accepted else OPEN if me.assessing else LEFT
    me.group_decision_time[place], me.group_will_accept[place] = me.decision_time, me.will_accept
