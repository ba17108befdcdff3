"""The Mesa path's schedule: whose `step()` is called when, and what that step does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from abm.engine import kernels, turns
from abm.engine.animal import MOST_ACTIONS, Animal
from abm.engine.population import Population

ALLOWANCE = 1024  # actions in one call for one agent


class Stepper:
    """Steps the `agents` of one season, a list for each group of the population."""

    def __init__(self, population: Population, agents: Sequence[Sequence[Animal]]) -> None:
        self._population, self._agents, self._design = population, agents, population.design
        self._waiting = np.arange(len(population.animals))
        self._end = self._until = float(self._design.max_time)
        self._allowance, self._has_acted = 1, False
        self._calls: dict[int, tuple[Any, ...]] = {}

    def act(self, me: Animal) -> None:
        """Run her rule: to the end of the tick if she lives alone, and otherwise once."""
        rows, row = me._rows, me._row
        if id(rows) not in self._calls:
            numbers = [n for n in self._design.acting if self._population.groups[n] is rows]
            if not numbers:  # she takes no turns, or her season is over
                return
            pace, worlds, seen = self._population.advance(numbers[0])
            self._calls[id(rows)] = pace.kernel, worlds, seen
        kernel, worlds, seen = self._calls[id(rows)]
        self._has_acted = True
        call, until, allowance = kernel.call, self._until, self._allowance
        while call(row, rows, row + 1, worlds, seen, until, MOST_ACTIONS, allowance)[1]:
            if allowance == 1:
                break

    def step(self, clock: float) -> bool:
        """Step each agent who acts before this time, and say whether the season goes on."""
        if self._design.rounds:
            return self._play_round(self._design.rounds)
        self._until = min(clock, self._end)
        self._allowance = 1 if self._design.coupled else ALLOWANCE
        try:
            more = self._take_turns() if self._design.coupled else self._step_those_due()
        finally:  # between the model's ticks, a step is one action
            self._until, self._allowance = self._end, 1
        return more and clock < self._end

    def _step_those_due(self) -> bool:
        rows, agents, due = self._population.animals, self._agents[0], np.empty_like(self._waiting)
        times = float(self._until), self._end
        arguments = rows, self._waiting, due, *times
        find_due = self._population.setup.kernel(kernels.find_due, arguments, {}, False).kernel
        waiting, count = find_due(*arguments)
        for row in due[:count].tolist():
            agents[row].step()
        if count == waiting:  # only then can this have been the last step
            waiting, _ = find_due(rows, self._waiting[:waiting], due, *times)
        self._waiting = self._waiting[:waiting]
        return bool(waiting)

    def _take_turns(self) -> bool:
        population, until = self._population, float(self._until)
        agents = [self._agents[number] for number in self._design.acting]
        arguments = (*population.queue, until)
        queue = arguments[1]
        population.on_queue(turns.refresh_queue, *arguments[:3]).kernel(*arguments[:3])
        next_turn = population.on_queue(turns.next_turn, *arguments).kernel.call
        group, row = queue["group"][0], queue["row"][0] if queue["time"][0] < until else -1
        while row >= 0:
            agent, self._has_acted = agents[group][row], False
            agent.step()
            if not self._has_acted and agent.clock <= queue["time"][0]:
                agent.clock = until  # an overridden step() that did nothing waits for the next
            group, row = next_turn(*arguments)
        population.check_queue()
        return bool(queue["time"][0] < self._end)

    def _play_round(self, rounds: int) -> bool:
        for number in self._design.acting:
            for row in self._population.order_of_round(number).tolist():
                if kernels.is_active(agent := self._agents[number][row], self._end):
                    agent.step()
        self._population.round += 1
        return self._population.round < rounds

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_calls": {}}  # a copy must not act on views of the original's rows
