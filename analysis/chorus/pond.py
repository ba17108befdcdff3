"""Exact theory of a night at a pond whose callers never fall silent."""

import math
from collections.abc import Callable

import numpy as np

from abm.chorus.parameters import ChorusWorld
from abm.engine.animal import Rows
from analysis.arrays import Floats
from analysis.chorus.choice import choice_table
from analysis.chorus.sexual_selection import expected_selection
from analysis.chorus.trial import is_static, named, standardised, trial_values
from analysis.results.theory import NoTheoryError, Theory

# Pairs of a place and a caller, each of which takes 1 to 2 µs.
_USUAL_PAIRS, MOST_PAIRS = 1_000_000, 5_000_000
MOST_NIGHTS = 200
_GRID = 128


def heard_from(world: ChorusWorld, callers: Rows, x: Floats, y: Floats) -> Floats:
    """Each caller's preference (columns) as heard from each of these places (rows)."""
    metres = np.hypot(callers["x"] - x[:, None], callers["y"] - y[:, None])
    return np.asarray(callers["preference"] - world.distance_cost * np.log2(metres.clip(min=1)))


def even_pond_values(world: ChorusWorld, preferences: Floats) -> dict[str, float]:
    """The expected outcomes where distance costs nothing, so that each visit is the same trial."""
    values = trial_values(world, preferences)
    chances = np.array([[values[f"chose_{n + 1}"] for n in range(len(preferences))]])
    return values | _mating_values(world, [chances], preferences)


def pond_theory(world: ChorusWorld, callers: Rows, frogs_of: Callable[[int], Rows]) -> Theory:
    """The mean of each female's choice probabilities from where she stands.

    `frogs_of` gives the females of a night. Where there are too many, the mean is taken over the
    pond's surface, which their places sample.
    """
    if not is_static(world):
        raise NoTheoryError("a female who waits for a lead has no theory where distance costs")
    visits, preferences = world.females * world.replicates, callers["preference"]
    affordable = max(_USUAL_PAIRS, min(_GRID**2 * len(callers), MOST_PAIRS)) // len(callers)
    if visits <= affordable and world.replicates <= MOST_NIGHTS:
        frogs = map(frogs_of, range(world.replicates))
        nights, note = [_chances(world, callers, each["x"], each["y"]) for each in frogs], ""
    else:
        nights = [_over_the_surface(world, callers, math.isqrt(affordable), visits)[None]]
        note = "theory is averaged over the pond's surface, as the females are too many to list"
    mean = np.mean([night.mean(axis=0) for night in nights], axis=0)
    values = named(world, np.append(mean, 0 if world.forced else max(1 - mean.sum(), 0)))
    return Theory(values | _mating_values(world, nights, preferences), note=note)


def _chances(world: ChorusWorld, callers: Rows, x: Floats, y: Floats) -> Floats:
    z = standardised(world, heard_from(world, callers, x, y))
    return choice_table(z, world.shared_noise, world.forced)


def _over_the_surface(world: ChorusWorld, callers: Rows, side: int, visits: int) -> Floats:
    def on_grid(cells: int) -> Floats:
        centres = (np.arange(cells) + 0.5) * world.pond_size / cells
        x, y = np.tile(centres, cells), np.repeat(centres, cells)
        return np.asarray(_chances(world, callers, x, y).mean(axis=0))

    fine, coarse = on_grid(min(side, 2 * _GRID)), on_grid(min(side, 2 * _GRID) // 2)
    # Halving the cells leaves a third of the change as error, which must hide in the sampling's.
    if (abs(fine - coarse) > np.sqrt((fine * abs(1 - fine) + 1 / visits) / visits)).any():
        raise NoTheoryError("too many females and callers to average their choices accurately")
    return fine


def _mating_values(
    world: ChorusWorld, nights: list[Floats], preferences: Floats
) -> dict[str, float]:
    """Each night is a table of chances with a row for each female, or one row for them all."""
    matings = world.females * np.mean([night.mean(axis=0) for night in nights], axis=0)
    each = [expected_selection(night, world.females / len(night), preferences) for night in nights]
    opportunity, differential = np.mean(each, axis=0).tolist()
    return {f"matings_{n}": count for n, count in enumerate(matings.tolist(), 1)} | {
        "opportunity_for_selection": opportunity,
        "selection_differential": differential,
    }
