"""What a model says about selection on its animals."""

from collections.abc import Mapping
from dataclasses import dataclass, field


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
