"""Exact theory of a trial: females who all hear the same callers."""

import math

import numpy as np
from scipy.special import expit

from abm.chorus.parameters import ChorusWorld
from analysis.arrays import Floats
from analysis.chorus.choice import log_choice_probabilities
from analysis.chorus.sequential import Listening, two_caller_listening
from analysis.results.theory import NoTheoryError

MOST_RIVALS = 200  # for one look with a margin, where each caller needs an integral of his own


def standardised(world: ChorusWorld, preferences: Floats) -> Floats:
    """Preferences in SDs of the noise above the threshold, which is all that choice depends on."""
    return (preferences - world.threshold) / world.noise_sd


def is_static(world: ChorusWorld) -> bool:
    """Whether her first look always ends in the paper's simple choice."""
    return world.margin == 0 or world.chorus_size == 1 or (world.looks == 1 and world.settles)


def trial_values(world: ChorusWorld, preferences: Floats) -> dict[str, float]:
    """The expected outcomes of a trial among callers with these preferences."""
    z = standardised(world, preferences)
    if is_static(world):
        log_p = log_choice_probabilities(z, world.shared_noise, world.forced)
        # From logs, since both chances may be too small for a float.
        return named(world, np.exp(log_p), traditional=expit(log_p[0] - log_p[1]))
    if len(z) == 2:
        heard = listening(world, preferences)
        latencies = {"latency": heard.latency, "choice_latency": heard.choice_latency}
        return named(world, heard.probabilities) | latencies
    if world.looks == 1 and len(z) <= MOST_RIVALS:
        # To lead by the margin is to beat rivals who are stronger by it.
        raised = z + world.margin / world.noise_sd * (1 - np.eye(len(z)))
        logs = [
            log_choice_probabilities(row, world.shared_noise)[i] for i, row in enumerate(raised)
        ]
        return named(world, np.append(np.exp(logs), max(1 - np.exp(logs).sum(), 0)))
    raise NoTheoryError("exact theory of a female who waits for a lead covers only two callers")


def listening(world: ChorusWorld, preferences: Floats) -> Listening:
    """The chance of each outcome at each look, with two callers."""
    return two_caller_listening(
        *standardised(world, preferences),
        looks=world.looks,
        margin=world.margin / world.noise_sd,
        abstain=not world.settles,
        shared_noise=world.shared_noise,
        forced=world.forced,
    )


def named(
    world: ChorusWorld, chances: Floats, traditional: float | None = None
) -> dict[str, float]:
    """The chances of each caller and of nobody, as the outcomes of females who look once."""
    *chosen, nobody = chances.tolist()
    values = {f"chose_{n}": chance for n, chance in enumerate(chosen, 1)} | {"no_response": nobody}
    if len(chosen) == 2:
        share = chosen[0] / sum(chosen) if any(chosen) else math.nan
        values["traditional_1"] = share if traditional is None else float(traditional)
    return values | {"latency": 1.0} | ({"choice_latency": 1.0} if world.looks > 1 else {})
