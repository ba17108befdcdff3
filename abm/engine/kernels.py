"""The loops that run behaviours over rows. Each is compiled with its stand-ins filled in.

A loop whose last argument is an `allowance` stops after so many rows or actions. It gives the
place to go on from, and what is left of the allowance.
"""

from typing import Any

from abm.compiler.primitives import borrowed, clear_writable, overwrite, own_world, working_copy
from abm.engine.animal import MOST_ACTIONS, Rows

Progress = tuple[int, int]


def born(me: Any, world: Any) -> None:
    """Stands for a group's `born`."""


def act(me: Any, world: Any, *groups: Any) -> None:
    """Stands for a group's `act`."""


def at_end(me: Any, world: Any) -> None:
    """Stands for a group's `at_end`."""


def catch_up(him: Any, world: Any, time: float) -> None:
    """Stands for a group's `catch_up`."""


def inherit(child: Any, mother: Any, father: Any, world: Any) -> None:
    """Stands for the rule of inheritance."""


def inherit_without_world(child: Any, mother: Any, father: Any) -> None:
    """Stands for a rule of inheritance that takes no world."""


def drop_the_world(child: Any, mother: Any, father: Any, world: Any) -> None:
    inherit_without_world(child, mother, father)


def in_place() -> bool:
    """Stands for whether an animal acts on her row itself, as she must if she can see her group."""
    return False


def always() -> bool:
    return True


def before_action(groups: Any) -> None:
    """Stands for `clear_scratch`, where that is needed."""


def clear_scratch(groups: Any) -> None:
    """Leave the next action nothing of what the last one wrote on the partners."""
    for him in groups[0]:
        clear_writable(him)


def is_active(me: Any, end: float) -> Any:
    """Whether she will act again before this time."""
    return (not me.done) & (me.clock < end) & (me.actions < MOST_ACTIONS)


def give_birth(
    first: int, rows: Rows, embryos: Rows, key: Rows, number: int, worlds: Rows, allowance: int
) -> Progress:
    """Fill the rows from an embryo each, or from one for all. Row 0 is animal `number`."""
    stop = min(first + allowance, len(rows))
    for row in range(first, stop):
        me = working_copy(embryos[row if len(embryos) > 1 else 0])
        me.index = number + row
        me.stream.start_stream(key, me.index)
        born(me, own_world(worlds[0], me))
        overwrite(rows[row], me)
    return stop, first + allowance - stop


def conceive(
    first: int, embryos: Rows, key: Rows, mothers: Rows, fathers: Rows, parents: Rows,
    worlds: Rows, allowance: int,
) -> Progress:  # fmt: skip
    """Let each embryo inherit from the mother and father whose rows are in `parents`."""
    stop = min(first + allowance, len(embryos))
    for row in range(first, stop):
        child = embryos[row]
        child.index = row
        child.stream.start_stream(key, row)
        world = own_world(worlds[0], child)
        inherit(child, mothers[parents[0, row]], fathers[parents[1, row]], world)
    return stop, first + allowance - stop


def bring_up_to_date(first: int, rows: Rows, worlds: Rows, time: float, allowance: int) -> Progress:
    stop = min(first + allowance, len(rows))
    for row in range(first, stop):
        catch_up(rows[row], own_world(worlds[0], rows[row]), time)
    return stop, first + allowance - stop


def end_lives(first: int, rows: Rows, worlds: Rows, end: float, allowance: int) -> Progress:
    """Call `at_end` for those who will not act again before the time `end`."""
    stop = min(first + allowance, len(rows))
    for row in range(first, stop):
        if not is_active(rows[row], end):
            at_end(rows[row], own_world(worlds[0], rows[row]))
    return stop, first + allowance - stop


def advance(
    first: int, animals: Rows, stop: int, worlds: Rows, groups: Any, until: float, most: int,
    allowance: int,
) -> Progress:  # fmt: skip
    """Let each animal up to row `stop` act, until a time or until she has taken `most` actions."""
    seen = borrowed(groups)
    for row in range(first, stop):
        me = animals[row] if in_place() else working_copy(animals[row])
        world, before = own_world(worlds[0], me), me.actions
        last = min(before + allowance, most)
        while not me.done and me.clock < until and me.actions < last:
            before_action(seen)
            act(me, world, *seen)
            me.actions += 1
        if me.done:
            at_end(me, world)
        overwrite(animals[row], me)
        allowance -= me.actions - before
        if allowance == 0:
            return row, 0
    return stop, allowance


def find_due(animals: Rows, waiting: Rows, due: Rows, until: float, end: float) -> tuple[int, int]:
    """Drop from `waiting` those who will never act again, and list in `due` those who act now.

    Returns the length of each list.
    """
    still = now = 0
    for row in waiting:
        waiting[still] = due[now] = row
        active = is_active(animals[row], end)
        still += active
        now += active & (animals[row].clock < until)
    return still, now


def draw_order(animals: Rows, order: Rows, lots: Rows, end: float) -> int:
    """List the active animals at the start of `order`, shuffled, and give their number."""
    count = 0
    for row in range(len(animals)):
        if is_active(animals[row], end):
            place = lots[0].draws.integer(count + 1)
            order[count], order[place] = order[place], row
            count += 1
    return count


def act_in_order(
    first: int, order: Rows, animals: Rows, worlds: Rows, groups: Any, end: float, allowance: int
) -> Progress:
    """Let each of the animals listed take one action, unless an earlier one has ended her life."""
    seen, stop = borrowed(groups), min(first + allowance, len(order))
    for place in range(first, stop):
        me = animals[order[place]]
        if is_active(me, end):
            act(me, own_world(worlds[0], me), *seen)
            me.actions += 1
    return stop, first + allowance - stop
