"""What a model's theory and its optimiser return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


class NoTheoryError(ArithmeticError):
    """Theory does not exist here, or cannot be computed accurately. The message says why."""


@dataclass(frozen=True)
class Theory:
    """The expected value of each outcome that has one.

    `note` says why the others have none. A `yardstick` is no prediction but something to hold
    the outcomes against, such as the best fixed threshold for a learner.
    """

    values: Mapping[str, float] = field(default_factory=dict)
    basis: Literal["exact", "mean-field"] = "exact"
    note: str = ""
    yardstick: Mapping[str, float] = field(default_factory=dict)
    yardstick_name: str = ""

    def after_cut_off(self) -> "Theory":
        """What is left of it when some animals were cut off unfinished."""
        note = "theory describes animals who are never cut off"
        return Theory(note=note, yardstick=self.values, yardstick_name="no cut-off")


@dataclass(frozen=True)
class Optimum:
    """The best `strategy`, as parameters that `simulate` accepts, and its expected outcomes."""

    strategy: Mapping[str, Any]
    outcomes: Mapping[str, float]
    note: str = ""
