"""What a model tells the engine: who lives in it, what they do and what is measured."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from abm.engine.animal import Animal
from abm.engine.outcomes import Outcome


def as_declared(me: Any, world: Any) -> None:
    """Leave a newborn's fields at their defaults."""


@dataclass(frozen=True)
class Partners:
    """The animals who are met, and take no turns of their own.

    `catch_up(her, world, time)` brings one who changes by herself up to date. The engine calls it
    at the end of each Mesa step and of a run, so it must not matter how often it is called.
    Each replicate has partners of its own, unless they are `the_same_in_replicates`.
    """

    kind: type[Animal] = Animal
    count: int = 0
    born: Callable[[Any, Any], None] = as_declared
    catch_up: Callable[[Any, Any, float], None] | None = None
    the_same_in_replicates: bool = False


@dataclass(frozen=True)
class Design:
    """A population of `count` animals, each of whom repeats `act(me, world, partners)` until done.

    An action advances `me.clock` by the time it takes. Animals who are `coupled` affect each other
    through their partners: they act in the order of their clocks, and standard errors come from
    `replicates`. Otherwise each lives alone, and may write to her partners only as scratch paper.
    One Mesa step is `tick` units of time. A `note` is shown beside the outcomes.
    """

    kind: type[Animal]
    count: int
    act: Callable[[Any, Any, Any], None]
    outcomes: Sequence[Outcome]
    born: Callable[[Any, Any], None] = as_declared
    partners: Partners = Partners()
    coupled: bool = False
    replicates: int = 1
    max_time: float = math.inf
    tick: float = 1.0
    note: str = ""
    at_end: Callable[[Any, Any], None] | None = None

    @property
    def pools(self) -> int:
        """How many populations a run simulates."""
        return self.replicates if self.coupled else 1
