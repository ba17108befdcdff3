"""What a model's theory, its optimiser and its account of selection return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd


class NoTheoryError(ArithmeticError):
    """Theory does not exist here, or cannot be computed accurately. The message says why."""


@dataclass(frozen=True)
class Theory:
    """The expected value of each outcome that has one.

    `note` says why the others have none. A `yardstick` is no prediction but something to hold
    the outcomes against, such as the best fixed threshold for a learner. `sds` may give the SD
    of an outcome between animals, or between the replicates of a pool, which keeps its z on the
    normal scale when they are few or the outcome is skewed.
    """

    values: Mapping[str, float] = field(default_factory=dict)
    basis: Literal["exact", "mean-field"] = "exact"
    note: str = ""
    yardstick: Mapping[str, float] = field(default_factory=dict)
    yardstick_name: str = ""
    sds: Mapping[str, float] = field(default_factory=dict)

    def after_cut_off(self) -> "Theory":
        """What is left of it when some animals were cut off unfinished."""
        note = "theory describes animals who are never cut off"
        return Theory(note=note, yardstick=self.values, yardstick_name="no cut-off")


@dataclass(frozen=True)
class Optimum:
    """The best `strategy`, as parameters that `simulate` accepts, and its expected outcomes.

    A model's optimiser gives the first three. `optimize` adds the `model`'s name, its other
    `parameters`, and the names in `strategy` that were `held` at a given value.
    """

    strategy: Mapping[str, Any]
    outcomes: Mapping[str, float]
    note: str = ""
    model: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    held: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        """What a reader of the optimum must know."""
        held = f"held as given: {', '.join(self.held)}" if self.held else ""
        return [note for note in (held, self.note) if note]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """`outcomes`, with the columns outcome and theory."""
        return {"outcomes": pd.DataFrame(self.outcomes.items(), columns=["outcome", "theory"])}

    def figures(self) -> dict[str, Any]:
        """An optimum has no figures."""
        return {}

    def provenance(self) -> dict[str, Any]:
        """What repeats it, as saved in provenance.json."""
        return {"command": "optimize", "seed": None} | self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """What `matechoice optimize --json` prints."""
        return {
            "model": self.model,
            "parameters": dict(self.parameters),
            "optimum": dict(self.strategy),
            "held": list(self.held),
            "outcomes": dict(self.outcomes),
            "notes": self.notes,
        }


@dataclass(frozen=True)
class Selection:
    """How `evolve` treats a model: fitness rises linearly with the outcome `payoff`.

    By default every tunable parameter evolves but those `held`, for so many `generations` of so
    many `lives`. The result is compared with the `optimum` of each trait, where theory has one,
    and with the payoffs of the `best` strategy and of an `unchoosy` one.
    """

    payoff: str = "payoff"
    held: tuple[str, ...] = ()
    lives: int = 16
    generations: int = 1500
    optimum: Mapping[str, float] = field(default_factory=dict)
    best: float | None = None
    best_name: str = "optimum"
    unchoosy: float | None = None
    note: str = ""
