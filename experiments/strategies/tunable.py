"""Which of a rule's parameters a tournament tunes and evolution changes, and over what range."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from abm.courtship.parameters import CourtshipWorld
from abm.engine.parameters import about, limits
from abm.engine.setup import Setup
from abm.search.parameters import SearchWorld

HOW_TO_DECLARE = "declare usual=(low, high), or strategy=True with both limits"


@dataclass(frozen=True)
class Range:
    """A best value is sought from `low` to `high`, and is allowed from `least` to `most`."""

    low: float
    high: float
    least: float  # minus infinity where there is no limit
    most: float
    whole: bool

    def nearest(self, value: float) -> float:
        """The allowed value that is nearest to this one."""
        value = min(max(value, self.least), self.most)
        return round(value) if self.whole else float(value)


def tunable(setup: Setup) -> dict[str, Range]:
    """The numbers that a rule uses and that have a `usual` range or are declared to be strategy.

    Limits alone do not qualify a parameter, since a risk of death has limits too. A strategy
    parameter with no `usual` range is sought between its limits, and so needs both.
    """
    ranges = {name: _range(setup, name) for name in _used(setup)}
    return {name: found for name, found in ranges.items() if found}


def held_values(setup: Setup, tuned: Collection[str]) -> dict[str, Any]:
    """The rule's parameters that are not `tuned`, with their values."""
    return {name: getattr(setup.world, name) for name in _used(setup) if name not in tuned}


def undeclared(setup: Setup, given: Collection[str]) -> list[str]:
    """A note on each of the rule's numbers that stays at its default because it is not tunable."""
    return [
        f"{name} is held at {value:g}; if it is strategy, {HOW_TO_DECLARE}"
        for name, value in held_values(setup, [*tunable(setup), *given]).items()
        if type(value) in (int, float)
    ]


def _used(setup: Setup) -> tuple[str, ...]:
    return setup.rule.uses if setup.rule else ()


def _range(setup: Setup, name: str) -> Range | None:
    world = setup.world
    field = type(world).model_fields[name]
    declared, ends, whole = about(field), limits(field), field.annotation is int
    if field.annotation not in (int, float) or not (declared.usual or declared.strategy):
        return None
    least, most = ends.get("ge", -math.inf), ends.get("le", math.inf)
    if "gt" in ends:
        least = math.floor(ends["gt"]) + 1 if whole else math.nextafter(ends["gt"], math.inf)
    if "lt" in ends:
        most = math.ceil(ends["lt"]) - 1 if whole else math.nextafter(ends["lt"], -math.inf)
    low, high = declared.usual or (least, most)
    if isinstance(world, SearchWorld) and declared == about(SearchWorld.model_fields["threshold"]):
        # The model's own range is a slider's, and suits only males of the default quality.
        reach = 3 * math.hypot(world.quality_sd, world.noise_sd)
        low, high = world.mean_quality - reach, world.mean_quality + reach
    if declared == about(CourtshipWorld.model_fields["memory"]):
        most = getattr(world, "initial_count", 1.0)  # a learner is refused any more
    value = getattr(world, name)
    low, high = min(max(low, least), value), max(min(high, most), value)
    return Range(low, high, least, most, whole) if 0 < high - low < math.inf else None
