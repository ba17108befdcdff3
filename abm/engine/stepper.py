"""What an agent's `step()` does: run the rule on her row alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from abm.compiler.sources import Function
from abm.engine.animal import MOST_ACTIONS, Animal
from abm.engine.debugging import debuggable
from abm.engine.population import Population


class Stepper:
    """Lets one animal act up to `each` times, while her clock is before `until`.

    With `debug`, the rule runs as plain Python, on her and on these `partners`.
    """

    def __init__(self, population: Population, partners: Sequence[Animal], debug: bool) -> None:
        self._population, self._partners, self._debug = population, partners, debug
        self.by_hand()

    def by_hand(self) -> None:
        """Between the model's ticks, a step is one action."""
        self.until, self.each = self._population.design.max_time, 1

    def act(self, me: Animal) -> None:
        group, row = self._population, me._row
        if me._rows is not group.animals:  # a partner, who takes no turns
            return
        if self._debug:
            self._act_in_python(me)
            return
        while row == self._advance(
            group.animals, row, row + 1, group.worlds, group.partners, self.until, self.each
        ):
            pass

    @cached_property
    def _advance(self) -> Function:
        return self._population.advance

    @cached_property
    def _behaviour(self) -> Function:
        return debuggable(self._population.design.act, self._population.setup.stand_ins)

    def _act_in_python(self, me: Animal) -> None:
        world = self._population.worlds.view(np.recarray)[0]
        for _ in range(min(self.each, MOST_ACTIONS - me.actions)):
            if me.done or not me.clock < self.until:
                break
            self._behaviour(me, world, self._partners)
            me.actions += 1

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_advance", "_behaviour")}
