"""Which exact theory describes a chorus."""

from typing import TYPE_CHECKING

import numpy as np

from abm.chorus.parameters import ChorusWorld
from abm.engine.population import Population
from analysis.arrays import Floats
from analysis.chorus.trial import trial_values
from analysis.results.theory import NoTheoryError, Theory

if TYPE_CHECKING:
    from analysis.results.result import Result


def theory(world: ChorusWorld) -> Theory:
    """The expected outcomes, where the parameters alone fix them."""
    _check_rule(world)
    if world.preferences is None or (world.pond_size and world.distance_cost):
        raise NoTheoryError("theory depends on the callers that a seed draws; simulate to get it")
    return _allow_for_silence(world, _among(world, np.array(world.preferences)))


def theory_of_run(result: "Result") -> Theory:
    """The expected outcomes, given the callers and the females' places that the seed drew."""
    world: ChorusWorld = result.world
    _check_rule(world)
    callers = Population(result.setup, result.seed, members=range(1)).partners
    if not (world.pond_size and world.distance_cost):
        return _allow_for_silence(world, _among(world, callers["preference"]))
    from analysis.chorus.pond import pond_theory

    expected = pond_theory(
        world, callers, lambda night: Population(result.setup, result.seed, night).animals
    )
    return _allow_for_silence(world, expected)


def _among(world: ChorusWorld, preferences: Floats) -> Theory:
    if not world.pond_size:
        return Theory(trial_values(world, preferences))
    from analysis.chorus.pond import even_pond_values

    return Theory(even_pond_values(world, preferences))


def _allow_for_silence(world: ChorusWorld, expected: Theory) -> Theory:
    if not (world.pond_size and world.mate_time):
        return expected
    return Theory(
        note="callers who fall silent have no exact theory; never_silent is that of mate_time 0",
        yardstick=expected.values,
        yardstick_name="never_silent",
    )


def _check_rule(world: ChorusWorld) -> None:
    if world.rule != "strongest":
        raise NoTheoryError(f"rule {world.rule} has no theory")
