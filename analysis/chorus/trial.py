"""Exact theory of one trial under each built-in rule."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from abm.chorus.model import TWO_FEATURE_RULES
from abm.chorus.parameters import (
    DEFERRED,
    ChorusWorld,
    DeferringWorld,
    GatedWorld,
    RaisedWorld,
    WeightedWorld,
)
from analysis.arrays import Floats, Integers
from analysis.chorus.bands import Band, banded_listening
from analysis.chorus.choice import choice_table, log_choice_probabilities
from analysis.chorus.hierarchy import MOST_WORK, species_first_table
from analysis.chorus.repeats import same_choice
from analysis.chorus.sequential import two_caller_listening
from analysis.results.theory import NoTheoryError, Theory

MOST_RIVALS = 200  # where each caller needs an integral of his own, or a double one
_RULES = ("strongest", *TWO_FEATURE_RULES, "raised-threshold", DEFERRED)


class Calls(NamedTuple):
    """Each caller's preference, and the part of it that is due to his attraction feature."""

    preference: Floats
    attraction: Floats


def check_rule(world: ChorusWorld) -> None:
    if world.rule not in _RULES:
        raise NoTheoryError(f"rule {world.rule} has no theory")


def above_threshold(world: ChorusWorld, calls: Calls) -> Floats:
    """How far the mean of what her rule holds against the threshold lies above it."""
    preference, attraction = calls
    several = len(preference) > 1
    if world.rule == "species-first":
        preference = preference - attraction
    elif isinstance(world, GatedWorld):
        preference = preference - attraction * (preference <= world.species_criterion + attraction)
    elif isinstance(world, WeightedWorld) and several:
        preference = preference + (world.attraction_weight - 1) * attraction
    elif isinstance(world, RaisedWorld) and several:
        preference = preference - world.threshold_rise
    return preference - world.threshold


def response_sd(world: ChorusWorld) -> float:
    """The SD of a response less the threshold, over females who each look once.

    In one look, lasting differences cannot be told from noise: those in preference add to each
    caller's own, and those in threshold to the shared.
    """
    return math.hypot(world.noise_sd, world.individual_sd, world.threshold_sd)


def correlation(world: ChorusWorld) -> float:
    """The share of that variance which is common to all callers."""
    sd = response_sd(world)
    shared = world.shared_noise * (world.noise_sd / sd) ** 2 + (world.threshold_sd / sd) ** 2
    if world.threshold_sd and shared > 1 - 1e-10:
        raise NoTheoryError("thresholds differ too much beside the noise for accurate theory")
    return shared


def is_static(world: ChorusWorld) -> bool:
    """Whether her first look always ends in a choice by a fixed threshold."""
    if isinstance(world, DeferringWorld):
        return not world.bands[0].any()
    return world.margin == 0 or world.chorus_size == 1 or (world.looks == 1 and world.settles)


def _at_first_look(world: ChorusWorld, calls: Calls) -> Floats:
    """`above_threshold`, with what any prior adds to a single look."""
    prior = world.prior_evidence * world.noise_sd if isinstance(world, DeferringWorld) else 0
    return above_threshold(world, calls) + prior


def first_look_chances(world: ChorusWorld, calls: Calls, losses: Floats) -> Floats:
    """A static female's chance of each caller (columns), for each row of losses to distance."""
    sd = response_sd(world)
    z = (_at_first_look(world, calls) - losses) / sd
    if world.rule == "species-first":
        most = MOST_WORK / (world.replicates if len(z) == world.females > 1 else 1)  # for a night
        return species_first_table(z, calls.attraction / sd, correlation(world), most)
    return choice_table(z, correlation(world), world.forced)


def trial_theory(world: ChorusWorld, calls: Calls) -> Theory:
    """The expected outcomes of a trial among these callers, with SDs between females."""
    trial = _one_trial(world, calls)
    return _with_repeats(world, calls, trial) if world.trials > 1 else trial


def _one_trial(world: ChorusWorld, calls: Calls) -> Theory:
    z = _at_first_look(world, calls) / response_sd(world)
    if is_static(world):
        log_p = log_choice_probabilities(z, correlation(world), world.forced)
        if _is_hierarchical(world, calls):
            each = _unless_negligible(first_look_chances(world, calls, np.zeros((1, 1))))
            return Theory(named(world, np.append(each, np.exp(log_p[-1]))))
        # From logs, since both chances may be too small for a float.
        return Theory(named(world, np.exp(log_p), traditional=expit(log_p[0] - log_p[1])))
    if len(z) <= 2:
        heard = listening(world, calls)
        means, sds = {}, {}
        for name, ways in ("latency", heard), ("choice_latency", heard[:, :-1]):
            means[name], sds[name] = mean_and_sd(np.arange(len(ways)) + 1, ways.sum(axis=1))
        return Theory(named(world, heard.sum(axis=0)) | means, sds=sds)
    if world.looks == 1 and len(z) <= MOST_RIVALS and world.rule != DEFERRED:
        # To lead by the margin is to beat rivals who are stronger by it.
        raised = z + world.margin / response_sd(world) * (1 - np.eye(len(z)))
        rho = correlation(world)
        logs = [log_choice_probabilities(row, rho)[i] for i, row in enumerate(raised)]
        return Theory(named(world, np.append(np.exp(logs), max(1 - np.exp(logs).sum(), 0))))
    raise NoTheoryError("exact theory of a female who may listen again covers only two callers")


def _is_hierarchical(world: ChorusWorld, calls: Calls) -> bool:
    """Whether she may recognise callers in one order, and prefer them in another."""
    return world.rule == "species-first" and bool(np.ptp(calls.attraction))


def listening(world: ChorusWorld, calls: Calls) -> Floats:
    """The chance of each outcome at each look, with one caller or two."""
    z, margin = above_threshold(world, calls) / world.noise_sd, world.margin / world.noise_sd
    start = 0.0
    if isinstance(world, DeferringWorld):
        start, points = world.prior_evidence, np.linspace(-1, 1, world.bands.shape[-1])
        looks = zip(world.band_reaches[: world.looks], world.bands, strict=False)
        bands = [Band(reach * points, *widths) for reach, widths in looks]
    elif world.individual_sd or world.threshold_sd:
        lead = Band(np.array([-margin, 0]), np.zeros(2), np.array([0, margin]))
        bands = [lead] * world.looks
        bands[-1] = lead._replace(above=np.zeros(2)) if world.settles else lead
    else:
        return two_caller_listening(
            *z,
            looks=world.looks,
            margin=margin,
            abstain=not world.settles,
            shared_noise=world.shared_noise,
            forced=world.forced,
        )
    heard = banded_listening(
        z,
        bands,
        start=start,
        shared_noise=world.shared_noise,
        individual_sd=world.individual_sd / world.noise_sd,
        threshold_sd=world.threshold_sd / world.noise_sd,
        forced=world.forced,
    )
    return np.hstack([_unless_negligible(heard[:, :-1]), heard[:, -1:]])


def _unless_negligible(chances: Floats) -> Floats:
    """Zeros for chances that are all lost in the integral's error, so that no ratio is given."""
    return np.asarray(chances * (chances.sum() > 1e-9))


def _with_repeats(world: ChorusWorld, calls: Calls, trial: Theory) -> Theory:
    """Add how often a female's trials agree, beside how often those of two females do."""
    chance = float(np.square(chosen(world, trial)).sum() + trial.values["no_response"] ** 2)
    trial = replace(trial, yardstick={"same_choice": chance}, yardstick_name="two_females")
    if not (world.individual_sd or world.threshold_sd):
        return replace(trial, values={**trial.values, "same_choice": chance})
    if not is_static(world) or _is_hierarchical(world, calls) or world.chorus_size > MOST_RIVALS:
        note = f"one look and one scale, among at most {MOST_RIVALS} callers"
        return replace(trial, note=f"where females differ, same_choice has theory only for {note}")
    same = same_choice(
        _at_first_look(world, calls),
        own=(world.own_sd, world.individual_sd),
        shared=(world.shared_sd, world.threshold_sd),
        forced=world.forced,
    )
    note = f"the repeatability of choice is {beyond_chance(same, chance):.3f} in theory"
    return replace(trial, values={**trial.values, "same_choice": same}, note=note)


def beyond_chance(same: float, chance: float) -> float:
    """Repeatability: Cohen's κ, which for two outcomes is their correlation within females."""
    return (same - chance) / (1 - chance) if chance < 1 - 1e-6 else math.nan


def chosen(world: ChorusWorld, expected: Theory) -> Floats:
    """Each caller's chance of being chosen."""
    return np.array([expected.values[f"chose_{n + 1}"] for n in range(world.chorus_size)])


def named(
    world: ChorusWorld, chances: Floats, traditional: float | None = None
) -> dict[str, float]:
    """The chances of each caller and of nobody, as the outcomes of females who look once."""
    *each, nobody = chances.tolist()
    values = {f"chose_{n}": chance for n, chance in enumerate(each, 1)} | {"no_response": nobody}
    if len(each) == 2:
        share = each[0] / sum(each) if any(each) else math.nan
        values["traditional_1"] = share if traditional is None else float(traditional)
    return values | {"latency": 1.0} | ({"choice_latency": 1.0} if world.looks > 1 else {})


def mean_and_sd(values: Floats | Integers, weights: Floats) -> tuple[float, float]:
    if not (total := weights.sum()):
        return math.nan, math.nan
    mean = float(values @ weights / total)
    return mean, math.sqrt((values - mean) ** 2 @ weights / total)
