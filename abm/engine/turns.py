"""The queue in which coupled animals wait for their turns: a binary heap on their clocks.

Ties are settled by a lot drawn afresh for each turn. An animal who was put off or stopped by
another is found out when her turn comes. One who is to act sooner must be named to `wake`.
"""

import functools
import math
from typing import Any

import numpy as np

from abm.compiler.machine_code import compiled
from abm.compiler.primitives import borrowed, overwrite, own_world, working_copy
from abm.compiler.sources import Function, rule
from abm.engine.animal import Rows
from abm.engine.kernels import is_active
from abm.errors import InputError

TURN = np.dtype([("time", "f8"), ("lot", "f8"), ("row", "i4"), ("group", "i4")], align=True)

NOT_WOKEN = (
    "an animal's next turn was brought forward by writing to its `clock` or `done`, which loses "
    "the order of events; call wake(him, world, time) instead"
)
IN_THE_PAST = "wake() was given a time before that of the action which called it"


@rule
def wake(him: Any, world: Any, time: float) -> None:
    """Move another animal's next turn to this time, which may be sooner than it was.

    To put him off, it is enough to raise his `clock`; at infinity he waits until he is woken.

    Parameters
    ----------
    him : Animal
        One of a group that acts by the clock, in a coupled design.
    world : Parameters
        The rule's own `world`.
    time : float
        No earlier than the start of the present action.
    """
    him.clock = time
    woken = world._woken
    woken.rows[woken.count % len(woken.rows)] = him.index
    woken.count += 1


def act_in_turn(groups: Any, group: int, row: int, worlds: Rows) -> None:
    """Stands for one action of any animal. `groups` pairs each acting group with those it sees."""


def next_time(groups: Any, group: int, row: int) -> float:
    """Stands for the time at which any animal acts next."""
    return math.inf


def take_up_wakes(groups: Any, queue: Rows, places: Rows, world: Any, now: float) -> None:
    """Stands for `move_the_woken`, which is slow to compile, where anyone can be woken."""


@functools.cache
def act_of(group: int) -> Function:
    """What stands for the `act` of this one among the acting groups."""

    def act(me: Any, world: Any, *groups: Any) -> None:
        """Stands for a group's `act`."""

    return act


@functools.cache
def for_groups(count: int, first: int = 0) -> dict[Function, Function]:
    """`act_in_turn` and `next_time` for so many groups: a chain, since each has its own type."""
    act = act_of(first)

    def act_here(groups: Any, group: int, row: int, worlds: Rows) -> None:
        animals, seen = groups[first]
        me = animals[row]
        act(me, own_world(worlds[0], me), *seen)
        me.actions += 1

    def time_here(groups: Any, group: int, row: int) -> Any:
        return _time_of(groups[first][0][row])

    if first == count - 1:
        return {act_in_turn: act_here, next_time: time_here}
    act_later, time_later = for_groups(count, first + 1).values()

    def act_anywhere(groups: Any, group: int, row: int, worlds: Rows) -> None:
        if group == first:
            act_here(groups, group, row, worlds)
        else:
            act_later(groups, group, row, worlds)

    def time_anywhere(groups: Any, group: int, row: int) -> Any:
        return time_here(groups, group, row) if group == first else time_later(groups, group, row)

    return {act_in_turn: act_anywhere, next_time: time_anywhere}


def first_queue(groups: list[Rows], key: Rows, is_indexed: bool) -> tuple[Rows, Rows]:
    """The first turns in order, and the place in the queue of each group's animals, if needed."""
    sizes = [len(group) for group in groups]
    queue = np.zeros(sum(sizes), TURN)
    queue["lot"] = np.random.default_rng(key).random(len(queue))
    for group, animals in enumerate(groups):
        _list_turns(queue[sum(sizes[:group]) :], animals, group)
    queue = queue.take(np.lexsort((queue["lot"], queue["time"])))
    if not is_indexed:
        return queue, np.empty((0, 0), np.int32)
    places = np.full((len(sizes), max(sizes)), -1, np.int32)
    places[queue["group"], queue["row"]] = np.arange(len(queue))
    return queue, places


@compiled
def _list_turns(queue: Rows, animals: Rows, group: int) -> None:
    for row in range(len(animals)):
        queue[row].time, queue[row].row, queue[row].group = _time_of(animals[row]), row, group


def _time_of(me: Any) -> Any:
    return me.clock if is_active(me, math.inf) else math.inf


def take_turns(
    groups: Any, queue: Rows, places: Rows, lots: Rows, worlds: Rows, until: float,
    watch_from: int, watch_to: int, allowance: int,
) -> tuple[int, int]:  # fmt: skip
    """Let animals act in the order of their clocks. Stops at a watched one and gives her row."""
    groups, queue, places, lots, worlds = borrowed((groups, queue, places, lots, worlds))
    for left in range(allowance, 0, -1):
        group, row = queue[0].group, queue[0].row
        if not queue[0].time < until:
            return -1, left
        act_in_turn(groups, group, row, worlds)
        next_turn(groups, queue, places, lots, worlds, until)
        if watch_from <= row < watch_to and group == 0:
            return int(row), left - 1
    return -1, 0


def next_turn(
    groups: Any, queue: Rows, places: Rows, lots: Rows, worlds: Rows, until: float
) -> tuple[int, int]:
    """Put back whoever just acted. Give the group and row that is due before `until`, or -1."""
    now = queue[0].time
    _put_back_first(groups, queue, places, lots)
    take_up_wakes(groups, queue, places, worlds[0], now)
    first = queue[0]
    while next_time(groups, first.group, first.row) > first.time:
        _put_back_first(groups, queue, places, lots)
    if next_time(groups, first.group, first.row) < first.time:
        raise InputError(NOT_WOKEN)
    row = first.row if first.time < until else -1
    return first.group, row


def check_queue(groups: Any, queue: Rows) -> None:
    """Refuse a queue in which someone is waiting past her time."""
    for turn in queue:
        if next_time(groups, turn.group, turn.row) < turn.time:
            raise InputError(NOT_WOKEN)


def refresh_queue(groups: Any, queue: Rows, places: Rows) -> None:
    """Take up every change to the animals' clocks."""
    has_changed = False
    for turn in queue:
        time = next_time(groups, turn.group, turn.row)
        has_changed |= time != turn.time
        turn.time = time
    for place in range(len(queue) // 2 if has_changed else -1, -1, -1):
        _sink(queue, places, place, working_copy(queue[place]))


def _put_back_first(groups: Any, queue: Rows, places: Rows, lots: Rows) -> None:
    turn = working_copy(queue[0])
    turn.time, turn.lot = next_time(groups, turn.group, turn.row), lots[0].draws.uniform()
    _sink(queue, places, 0, turn)


def move_the_woken(groups: Any, queue: Rows, places: Rows, world: Any, now: float) -> None:
    woken = world._woken
    count, woken.count = woken.count, 0
    if count > (len(woken.rows) if len(places) else 0):
        refresh_queue(groups, queue, places)
    elif count:
        _move(groups, queue, places, woken.rows[:count])
    if count and queue[0].time < now:
        raise InputError(IN_THE_PAST)


def _move(groups: Any, queue: Rows, places: Rows, rows: Rows) -> None:
    """A row does not say of which group it is, so the animal in it is looked at in each."""
    for row in rows:
        for group in range(len(places)):
            place = int(places[group, row]) if row < places.shape[1] else -1
            if place >= 0:
                turn = working_copy(queue[place])
                turn.time = next_time(groups, group, row)
                while place and _sooner(turn, queue[(place - 1) // 2]):
                    _put(queue, places, place, queue[(place - 1) // 2])
                    place = (place - 1) // 2
                _sink(queue, places, place, turn)


def _sink(queue: Rows, places: Rows, place: int, turn: Any) -> None:
    child = 2 * place + 1
    while child < len(queue):
        child += child + 1 < len(queue) and _sooner(queue[child + 1], queue[child])
        if _sooner(turn, queue[child]):
            break
        _put(queue, places, place, queue[child])
        place, child = child, 2 * child + 1
    _put(queue, places, place, turn)


def _put(queue: Rows, places: Rows, place: int, turn: Any) -> None:
    overwrite(queue[place], turn)
    if len(places):
        places[turn.group, turn.row] = place


def _sooner(one: Any, other: Any) -> Any:
    return (one.time < other.time) | ((one.time == other.time) & (one.lot < other.lot))
