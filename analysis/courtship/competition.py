"""The mean field of a finite pool in which mating sends a female back to the start of her cycle.

All males share one threshold and meet each female at one rate. An accepting female above that
threshold mates at her next meeting, so such females grow scarce, which in turn changes how fast
males get through their encounters. The steady state is the meeting rate that reproduces itself.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.linalg import solve_banded
from scipy.optimize import brentq
from scipy.special import exprel

from abm.courtship.parameters import CourtshipWorld
from abm.courtship.population import cross_section
from abm.errors import InputError
from analysis.arrays import Floats
from analysis.courtship.cues import Cue, Pool, best_threshold, marginal_gain, undisturbed_pool
from analysis.courtship.lifetime import Encounters

_ECOLOGY = (
    "males", "females", "mating_resets", "prevalence", "beta", "gamma", "cycle_time",
    "search_time", "court_time", "mate_time", "refusal_time",
)  # fmt: skip


@dataclass(frozen=True)
class MeanField:
    """The females that competing males leave each other, and what each male gets from them."""

    threshold: float
    pool: Pool
    encounters: Encounters

    @property
    def prevalence(self) -> float:
        """The share of females who would still accept."""
        return self.pool.prevalence

    @property
    def mating_rate(self) -> float:
        """A male's matings a minute."""
        return self.encounters.mating_rate


def mean_field(world: CourtshipWorld, threshold: float | None = None) -> MeanField:
    """The steady state when every male keeps `threshold`, by default his initial one."""
    if not (world.females and world.mating_resets):
        raise InputError("males compete only with females above 0 and mating_resets true")
    z = world.initial_threshold if threshold is None else threshold
    if not 0 <= z <= 1:
        raise InputError(f"threshold must be at least 0 and at most 1, got {z:g}")

    def state(duration: float) -> MeanField:
        pool = _depleted(world, z, meeting_rate=world.males / world.females / duration)
        return MeanField(z, pool, Encounters.at(z, world, pool))

    durations = Encounters.at(z, world).durations
    steady = brentq(
        lambda duration: state(duration).encounters.mean_duration - duration,
        min(durations) / 2, max(durations) * 2, xtol=1e-300, rtol=1e-13, disp=False,
    )  # fmt: skip
    return state(steady)


def best_reply(world: CourtshipWorld, threshold: float | None = None) -> float:
    """The best threshold for one male whose rivals all keep `threshold`."""
    return best_threshold(mean_field(world, threshold).pool, world.cost_ratio)


def equilibrium_threshold(world: CourtshipWorld) -> float:
    """The threshold that is the best reply to itself, where selection would leave it."""
    # A sweep over strategies or lifetimes asks for the same one again and again.
    return _equilibrium(CourtshipWorld(**{name: getattr(world, name) for name in _ECOLOGY}))


@lru_cache(maxsize=256)
def _equilibrium(world: CourtshipWorld) -> float:
    def gain(threshold: float) -> float:
        return float(marginal_gain(mean_field(world, threshold).pool, threshold, world.cost_ratio))

    # No female below beta accepts, so no male gains by courting there.
    if gain(world.beta) <= 0:
        return world.beta
    return float(brentq(gain, world.beta, min(world.beta + world.gamma, 1 - 1e-6), xtol=1e-11))


def _depleted(world: CourtshipWorld, threshold: float, meeting_rate: float) -> Pool:
    """The females when each is met `meeting_rate` times a minute."""
    undisturbed, females = undisturbed_pool(world), cross_section(world.beta, world.gamma)
    if threshold > 1 - 1e-9:
        return undisturbed
    # q: the meetings that she has while her attractiveness rises by 1 in the accepting stage.
    hazard = meeting_rate * world.prevalence * world.cycle_time / females.accepting_span
    # Points crowd above the threshold, where her chance of being still unmated falls fastest.
    crowding = np.log1p(min(hazard * (1 - threshold), 1e6)) + 1
    x = threshold + (1 - threshold) * np.expm1(np.linspace(0, crowding, 1025)) / np.expm1(crowding)
    risks = hazard * np.diff(x)
    matured = females.matured(x)
    arrivals = np.append(matured[0], np.diff(matured) * exprel(-risks))
    # Those unmated at each point are the survivors from the last, and the new arrivals.
    survival = [np.ones(len(x)), np.append(-np.exp(-risks), 0)]
    unmated = solve_banded((1, 0), survival, arrivals)
    remaining = unmated * (1 - females.finished(x)) / females.accepting_span
    above = CubicSpline(x, remaining)
    passed = above.antiderivative()
    original = undisturbed.accepting

    def mass(z: ArrayLike) -> Floats:
        unwanted = original.tail(np.minimum(z, threshold)) - original.tail(threshold)
        return np.asarray(unwanted + np.maximum(passed(1) - passed(np.clip(z, threshold, 1)), 0))

    left = float(mass(0.0))  # her time in the accepting stage, as a share of the undisturbed
    accepting = Cue(
        lambda z: np.where(z <= threshold, original.density(z), above(np.minimum(z, 1))) / left,
        lambda z: mass(z) / left,
        np.union1d(original.landmarks, x),
    )
    time_accepting = world.prevalence * left
    return Pool(
        undisturbed.refusing, accepting, time_accepting / (1 - world.prevalence + time_accepting)
    )
