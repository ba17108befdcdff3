"""The loops that run behaviours over rows. Each is compiled with the stand-ins filled in."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.compiler.registers import borrowed, overwrite, working_copy
from abm.engine.animal import MOST_ACTIONS, Rows
from abm.engine.stream import start_stream

BURST = 2**18  # actions in one call, so that Ctrl-C never waits long

TURN = np.dtype([("time", "f8"), ("lot", "f8"), ("row", "i8"), ("actions", "i8")])


def born(me: Any, world: Any) -> None:
    """Stands for a design's `born`."""


def act(me: Any, world: Any, partners: Any) -> None:
    """Stands for a design's `act`."""


def catch_up(her: Any, world: Any, time: float) -> None:
    """Stands for the partners' `catch_up`."""


def at_end(me: Any, world: Any) -> None:
    """Stands for a design's `at_end`."""


def end_lives(animals: Rows, worlds: Rows, end: float) -> None:
    for row in range(len(animals)):
        me = animals[row]
        if me.done or me.clock >= end or me.actions >= MOST_ACTIONS:
            at_end(me, world_of(worlds, row))


def world_of(worlds: Rows, row: int) -> Any:
    """All share one world, unless each has a strategy of her own."""
    return worlds[row if len(worlds) > 1 else 0]


def give_birth(rows: Rows, newborn: Rows, key: NDArray[Any], first: int, worlds: Rows) -> None:
    for row in range(len(rows)):
        me = working_copy(newborn[0])
        me.index = first + row
        start_stream(me.stream, key, me.index)
        born(me, world_of(worlds, row))
        overwrite(rows[row], me)


def bring_up_to_date(partners: Rows, worlds: Rows, time: float) -> None:
    for row in range(len(partners)):
        catch_up(partners[row], worlds[0], time)


def advance(
    animals: Rows, first: int, stop: int, worlds: Rows, partners: Rows, until: float, each: int
) -> int:
    """Let each animal from `first` to `stop` act up to `each` times, while her clock is early.

    Returns the row to go on from, which is `stop` once all have acted.
    """
    others, allowance = borrowed(partners), BURST
    for row in range(first, stop):
        me, world = working_copy(animals[row]), world_of(worlds, row)
        before = me.actions
        last = min(before + min(each, allowance), MOST_ACTIONS)
        while not me.done and me.clock < until and me.actions < last:
            act(me, world, others)
            me.actions += 1
        overwrite(animals[row], me)
        allowance -= me.actions - before
        if allowance == 0:
            return row + 1 if me.actions - before == each else row
    return stop


def find_due(animals: Rows, waiting: Rows, due: Rows, until: float, end: float) -> tuple[int, int]:
    """Drop from `waiting` those who will never act again, and list in `due` those who act now.

    Returns the length of each list.
    """
    still = now = 0
    for row in waiting:
        me = animals[row]
        waiting[still] = due[now] = row
        active = (not me.done) & (me.clock < end) & (me.actions < MOST_ACTIONS)
        still += active
        now += active & (me.clock < until)
    return still, now


def take_turns(
    animals: Rows, queue: Rows, lots: Rows, worlds: Rows, partners: Rows, until: float,
    watch_from: int, watch_to: int,
) -> int:  # fmt: skip
    """Let animals act in the order of their clocks. Stops at a watched one and gives her row."""
    others = borrowed(partners)
    for _ in range(BURST):
        row = queue[0].row
        if not queue[0].time < until:
            break
        act(animals[row], world_of(worlds, row), others)
        animals[row].actions += 1
        next_turn(animals, queue, lots, until)
        if watch_from <= row < watch_to:
            return int(row)
    return -1


def next_turn(animals: Rows, queue: Rows, lots: Rows, until: float) -> int:
    """Put whoever just acted back in the queue. Give the next row due before `until`, or -1.

    The queue is a binary heap on the clock. Ties are settled by a lot drawn afresh for each turn.
    """
    turn = working_copy(queue[0])
    me = animals[turn.row]
    if me.actions == turn.actions and me.clock <= turn.time:
        me.clock = until  # an overridden step() that did nothing waits for the next step
    over = me.done or me.actions >= MOST_ACTIONS or math.isnan(me.clock)
    turn.time, turn.actions = math.inf if over else me.clock, me.actions
    turn.lot = lots[0].stream.uniform()
    place, child = 0, 1
    while child < len(queue):
        child += child + 1 < len(queue) and _sooner(queue[child + 1], queue[child])
        if _sooner(turn, queue[child]):
            break
        overwrite(queue[place], queue[child])
        place, child = child, 2 * child + 1
    overwrite(queue[place], turn)
    return int(queue[0].row) if queue[0].time < until else -1


def _sooner(one: Any, other: Any) -> Any:
    return (one.time < other.time) | ((one.time == other.time) & (one.lot < other.lot))
