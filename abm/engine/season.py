"""One season of one population: who acts when, alone, by the clock or in rounds.

Each schedule is written twice over the same loops: `run` with no agents, and `step` for Mesa.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from abm.compiler.interpreter import Fields
from abm.compiler.machine_code import Loop, compiled
from abm.compiler.records import read_only
from abm.compiler.sources import Function
from abm.engine import kernels, turns
from abm.engine.animal import MOST_ACTIONS, Animal, Rows, scratch_fields
from abm.engine.kernels import is_active
from abm.engine.setup import Setup
from abm.engine.stream import lots_from, stream_key

Pause = Callable[[], None]
Agents = Sequence[Sequence[Animal]]

ALLOWANCE = 256  # actions in one call for a Mesa agent who lives alone
NOT_READY = (None,) * 6


def no_pause() -> None:
    """A pause in which nothing is done."""


class Season(ABC):
    """The rows of the `groups` and of their world. With `debug`, rules run as plain Python.

    `lots` fixes the key of the stream that settles the order of actions, and nothing else.
    """

    def __init__(
        self, setup: Setup, groups: list[Rows], record: Rows, lots: tuple[int, ...], debug: bool
    ) -> None:
        self.setup, self.design, self.groups = setup, setup.design, groups
        self.record, self._whose_lots, self._debug = record, lots, debug
        self._end = self._until = float(self.design.max_time)
        self._allowance, self.has_acted = 1, False
        self._writable = setup.writable
        self._take_views()

    def _take_views(self) -> None:
        self.worlds = read_only(self.record, self._writable)
        self._advance: dict[int, tuple[Loop, tuple[Rows, ...]]] = {}
        self.for_agents: tuple[Any, ...] = NOT_READY

    def __getstate__(self) -> dict[str, Any]:
        """Without the views, which in a copy would no longer be views of its rows."""
        views = "worlds", "_advance", "for_agents", "_loops"
        return {name: value for name, value in vars(self).items() if name not in views}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._take_views()

    @abstractmethod
    def run(self, pause: Pause, most: int) -> None:
        """Let everyone act to the end. Those who live alone stop after `most` actions."""

    @abstractmethod
    def _step_agents(self, agents: Agents) -> bool:
        """Step each agent who acts in this tick, and say whether any will act later."""

    @abstractmethod
    def watch(self, members: range) -> Iterator[Rows]:
        """Run the season, giving copies of these animals of the first group as they act."""

    @property
    def world(self) -> Any:
        """The world as plain Python reads it, and changes what is shared."""
        return Fields(self.record, 0, self._writable)

    @cached_property
    def _lots(self) -> Rows:
        return lots_from(stream_key(*self._whose_lots))

    def redraw_lots(self, lots: tuple[int, ...]) -> None:
        """Settle the order of all further actions afresh, as after a change of seed."""
        self._whose_lots = lots
        for name in "_lots", "_queue", "_loops":
            vars(self).pop(name, None)

    def _seen_by(self, number: int) -> tuple[Rows, ...]:
        return tuple(self.groups[other] for other in self.design.seen_by(number))

    def over_rows(
        self, loop: Function, number: int, arguments: Any, rules: Any, pause: Pause = no_pause
    ) -> None:
        """For one group, run one of the loops that go over every row of their first array."""
        kernel, row = self.setup.kernel(loop, (0, *arguments, 0), rules, number, self._debug), 0
        while row < len(arguments[0]):
            row = kernel(row, *arguments)
            pause()

    def end(self) -> None:
        """Bring everyone up to date, and settle their outcomes."""
        self.catch_up()
        self.end_lives()

    def end_lives(self, end: float = -np.inf) -> None:
        """Call `at_end` for all, or for those who will not act again before the time `end`."""
        for number, group in enumerate(self.design.groups):
            if group.at_end:
                arguments = self.groups[number], self.worlds, float(end)
                self.over_rows(kernels.end_lives, number, arguments, {kernels.at_end: group.at_end})

    def catch_up(self, time: float | None = None) -> None:
        """Bring those who change by themselves up to `time`, or to the end of the last action."""
        for number, group in enumerate(self.design.groups):
            if group.catch_up:
                if time is None:
                    clocks = np.concatenate([self.groups[n]["clock"] for n in self.design.acting])
                    time = min(clocks.max(initial=0, where=clocks < np.inf), self._end)
                arguments = self.groups[number], self.worlds, float(time)
                rules = {kernels.catch_up: group.catch_up}
                self.over_rows(kernels.bring_up_to_date, number, arguments, rules)

    def compile_advance(self, number: int = 0) -> tuple[Loop, tuple[Rows, ...]]:
        """`kernels.advance` for one group, and the groups that its action is given."""
        if number not in self._advance:
            seen = self._seen_by(number)
            arguments = 0, self.groups[number], 0, self.worlds, seen, 0.0, 0, 0
            rules = self._rules_of_advance(number)
            loop = self.setup.kernel(kernels.advance, arguments, rules, number, self._debug)
            self._advance[number] = loop, seen
        return self._advance[number]

    def _rules_of_advance(self, number: int) -> dict[Function, Any]:
        sees_own = number in self.design.seen_by(number)
        rules: dict[Function, Any] = {kernels.in_place: kernels.always} if sees_own else {}
        return rules | {kernels.act: self.design.groups[number].act}

    def act_alone(self, until: float, most: int, pause: Pause = no_pause) -> None:
        """Let the first group act, one after another, `until` a time or their action `most`."""
        (advance, seen), animals, row = self.compile_advance(), self.groups[0], 0
        limits = float(until), min(most, MOST_ACTIONS)
        while row < len(animals):
            row = advance(row, animals, len(animals), self.worlds, seen, *limits)
            pause()

    def step(self, agents: Agents, clock: float) -> bool:
        """Step each agent who acts before this time, and say whether the season goes on."""
        self.for_agents = NOT_READY
        self._until = self._end if self.design.rounds else min(float(clock), self._end)
        try:
            return self._step_agents(agents) and (bool(self.design.rounds) or clock < self._end)
        finally:  # between the model's ticks, an agent's step is one action
            self._until, self._allowance, self.for_agents = self._end, 1, NOT_READY

    def ready_for(self, rows: Rows) -> bool:
        """Set `for_agents` to what an agent with these rows needs to act, if she takes turns."""
        for number in (n for n in self.design.acting if self.groups[n] is rows):
            loop, seen = self.compile_advance(number)
            if comparison := loop.kernel.comparison:  # once a tick, which stands for an action each
                comparison.count(len(rows), 0.0)
            self.for_agents = (
                rows,
                loop.kernel.call,
                self.worlds,
                seen,
                self._until,
                self._allowance,
            )
            return True
        return False


class Alone(Season):
    """Each animal lives her whole life by herself, and cannot change those whom she meets."""

    def _seen_by(self, number: int) -> tuple[Rows, ...]:
        scratch = scratch_fields(self.design.partners.kind)
        seen = self.design.seen_by(number)
        return tuple(read_only(self.groups[n], scratch if n == 1 else ()) for n in seen)

    def _rules_of_advance(self, number: int) -> dict[Function, Any]:
        rules = super()._rules_of_advance(number)
        if self.design.seen_by(number) and self.setup.clears_scratch:
            rules[kernels.before_action] = kernels.clear_scratch
        if self.design.at_end:  # while she is at hand, which spares a pass over the rows
            rules[kernels.at_end] = self.design.at_end
        return rules

    def run(self, pause: Pause, most: int) -> None:
        self.act_alone(self._end, most, pause)
        of_partners = any(group.at_end for group in self.design.groups[1:])
        if of_partners or (self.design.at_end and not self.groups[0]["done"].all()):
            self.end_lives()

    @cached_property
    def _waiting(self) -> Rows:
        return np.arange(len(self.groups[0]))

    def _step_agents(self, agents: Agents) -> bool:
        self._allowance, due, animals = ALLOWANCE, np.empty_like(self._waiting), agents[0]
        arguments = self.groups[0], self._waiting, due, self._until, self._end
        find_due = self.setup.kernel(kernels.find_due, arguments, {}).kernel.call
        waiting, count = find_due(*arguments)
        for row in due[:count].tolist():
            animals[row].step()
        if count == waiting:  # only then can this have been the last step
            waiting, _ = find_due(self.groups[0], self._waiting[:waiting], *arguments[2:])
        self._waiting = self._waiting[:waiting]
        return bool(waiting)

    def watch(self, members: range) -> Iterator[Rows]:
        rows = self.groups[0][np.isin(self.groups[0]["index"], members)]
        while (going := _are_going(rows, self._end)).any():
            self.groups[0] = rows = rows[going]
            self.act_alone(self._end, most=int(rows["actions"][0]) + 1)
            yield rows


class ByClock(Season):
    """Animals take one action at a time, in the order of their clocks."""

    @cached_property
    def _queue(self) -> tuple[Rows, Rows]:
        actors = [self.groups[number] for number in self.design.acting]
        key = stream_key(*self._whose_lots)
        self._lots = lots_from(key)
        return turns.first_queue(actors, key, self.design.sees_actors)

    @cached_property
    def _loops(self) -> tuple[tuple[Any, ...], dict[Function, Any]]:
        """The arguments that the loops of `turns` begin with, and what fills their stand-ins."""
        acting = self.design.acting
        groups = tuple((self.groups[number], self._seen_by(number)) for number in acting)
        acts = {turns.act_of(at): self.design.groups[n].act for at, n in enumerate(acting)}
        rules: dict[Function, Any] = {**acts, **turns.for_groups(len(acting))}
        if self.design.sees_actors or self.setup.has_own_python:
            rules[turns.take_up_wakes] = turns.move_the_woken
        return (groups, *self._queue, self._lots, self.worlds), rules

    def _loop(self, loop: Function, arguments: tuple[Any, ...]) -> Loop:
        debug = self._debug and loop is turns.take_turns
        return self.setup.kernel(loop, arguments, self._loops[1], 0, debug)

    def _turns(self, watched: range) -> Iterator[int]:
        """Run the season, giving the row of each `watched` animal as she acts, and often -1."""
        arguments = (*self._loops[0], self._end, watched.start, watched.stop)
        take_turns, times = self._loop(turns.take_turns, (*arguments, 0)), self._queue[0]["time"]
        while times[0] < self._end:
            yield take_turns(*arguments)
        self._check_queue()

    def _check_queue(self) -> None:
        if self.design.sees_actors:
            arguments = self._loops[0][:2]
            self._loop(turns.check_queue, arguments).kernel(*arguments)

    def run(self, pause: Pause, most: int) -> None:
        for _ in self._turns(range(0)):
            pause()
        self.end()

    def _step_agents(self, agents: Agents) -> bool:
        actors, until = [agents[number] for number in self.design.acting], self._until
        groups, *rest = self._loops[0]
        arguments = tuple((rows, ()) for rows, _ in groups), *rest, until  # each array costs time
        self._loop(turns.refresh_queue, arguments[:3]).kernel(*arguments[:3])  # for changes by hand
        next_turn, queue = self._loop(turns.next_turn, arguments).kernel.call, self._queue[0]
        times = queue["time"]
        group, row = (queue["group"][0], queue["row"][0]) if times[0] < until else (0, -1)
        while row >= 0:
            agent, self.has_acted = actors[group][row], False
            agent.step()
            if not self.has_acted and agent.clock <= times[0]:
                agent.clock = until  # an overridden step() that did nothing waits for the next
            group, row = next_turn(*arguments)
        self._check_queue()
        return bool(times[0] < self._end)

    def watch(self, members: range) -> Iterator[Rows]:
        return (self.groups[0][row : row + 1].copy() for row in self._turns(members) if row >= 0)


class InRounds(Season):
    """In each round every group acts in turn, its animals once each in a fresh random order."""

    round = 0

    def _order(self, number: int) -> Rows:
        order = np.zeros(len(self.groups[number]), np.int64)
        arguments = self.groups[number], order, self._lots, self._end
        count = self.setup.kernel(kernels.draw_order, arguments, {}, number).kernel(*arguments)
        return order[:count]

    def _play(self, pause: Pause = no_pause) -> None:
        for number in self.design.acting:
            rows, seen = self.groups[number], self._seen_by(number)
            arguments = self._order(number), rows, self.worlds, seen, self._end
            rules = {kernels.act: self.design.groups[number].act}
            self.over_rows(kernels.act_in_order, number, arguments, rules, pause)
        self.round += 1

    def run(self, pause: Pause, most: int) -> None:
        while self.round != self.design.rounds:
            self._play(pause)
        self.end()

    def end(self) -> None:
        for rows in (self.groups[number] for number in self.design.acting):
            rows["done"] |= _are_going(rows, self._end)
        super().end()

    def _step_agents(self, agents: Agents) -> bool:
        for number in self.design.acting:
            for row in self._order(number).tolist():
                if is_active(agent := agents[number][row], self._end):
                    agent.step()
        self.round += 1
        return self.round != self.design.rounds

    def watch(self, members: range) -> Iterator[Rows]:
        rows = self.groups[0][members.start : members.stop]
        while self.round != self.design.rounds:
            before = rows["actions"].copy()
            self._play()
            yield rows[rows["actions"] > before]


@compiled
def _are_going(rows: Rows, end: float) -> Rows:
    return np.array([is_active(me, end) for me in rows], np.bool_)
