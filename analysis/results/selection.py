"""What a model says about selection on its animals."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Selection:
    """Fitness rises linearly with the outcome `payoff`, averaged over `lives` lives.

    The rule's free parameters evolve, except those `held`. `scales` replaces the width of a
    parameter's usual range as the size of its largest mutations. The result is held against the
    `optimum` of each trait, where theory has one, and against the payoffs `best` and `unchoosy`.
    """

    payoff: str = "payoff"
    held: tuple[str, ...] = ()
    scales: Mapping[str, float] = field(default_factory=dict)
    lives: int = 32
    generations: int = 600
    optimum: Mapping[str, float] = field(default_factory=dict)
    best: float | None = None
    best_name: str = "optimum"
    unchoosy: float | None = None
    note: str = ""
