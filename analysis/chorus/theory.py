"""Exact theory of a run: of a trial, or of a night at a pond whose callers never fall silent."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from abm.chorus.model import advantages
from abm.chorus.parameters import ChorusWorld
from abm.engine.animal import Rows
from abm.engine.population import Population
from analysis.arrays import Floats
from analysis.chorus.trial import (
    Calls,
    check_rule,
    chosen,
    first_look_chances,
    is_static,
    mean_and_sd,
    named,
    trial_theory,
)
from analysis.preferences.rejection import likely_counts
from analysis.results.result import Result
from analysis.results.theory import NoTheoryError, Theory

# Pairs of a place and a caller, each of which takes 1 to 2 µs.
_USUAL_PAIRS, MOST_PAIRS = 1_000_000, 5_000_000
MOST_NIGHTS = 200
_CELLS_A_SIDE = 128


def theory(world: ChorusWorld) -> Theory:
    """The expected outcomes, where the parameters alone fix them."""
    check_rule(world)
    if world.preferences is None or (world.pond_size and world.distance_cost):
        raise NoTheoryError("theory depends on the callers that a seed draws; simulate to get it")
    attraction = np.array(world.attraction or [0.0] * world.chorus_size)
    calls = Calls(np.array(world.preferences) + attraction, attraction)
    return _allow_for_silence(world, replace(_among(world, calls), sds={}))


def theory_of_run(result: Result) -> Theory:
    """The expected outcomes, given the callers and the females' places that the seed drew."""
    world: ChorusWorld = result.world
    check_rule(world)
    callers = Population(result.setup, result.seed, members=range(1)).partners
    preferences = callers["preference"]
    if world.pond_size and world.distance_cost:
        expected = _from_their_places(result, callers)
    else:
        expected = _among(world, Calls(preferences, callers["attraction"]))
    if world.pond_size:
        expected = replace(expected, sds=_between_nights(world, expected, preferences))
    return _allow_for_silence(world, expected)


def _among(world: ChorusWorld, calls: Calls) -> Theory:
    """The theory where distance costs nothing, so that each visit to a pond is the same trial.

    Its SDs are between females.
    """
    trial = trial_theory(world, calls)
    if not world.pond_size:
        return trial
    matings = _mating_values(world, [chosen(world, trial)[None]], calls.preference)
    return replace(trial, values={**trial.values, **matings})


def _allow_for_silence(world: ChorusWorld, expected: Theory) -> Theory:
    if not (world.pond_size and world.mate_time):
        return expected
    return Theory(
        note="callers who fall silent have no exact theory; never_silent is that of mate_time 0",
        yardstick=expected.values,
        yardstick_name="never_silent",
    )


def _from_their_places(result: Result, callers: Rows) -> Theory:
    """The mean of each female's choice probabilities from where she stands.

    Where there are too many, the mean is taken over the pond's surface, which their places sample.
    """
    world: ChorusWorld = result.world
    if not is_static(world):
        raise NoTheoryError("a female who may listen again has no theory where distance costs")
    visits, preferences = world.females * world.replicates, callers["preference"]
    affordable = max(_USUAL_PAIRS, min(_CELLS_A_SIDE**2 * len(callers), MOST_PAIRS)) // len(callers)
    if visits <= affordable and world.replicates <= MOST_NIGHTS:
        frogs = (Population(result.setup, result.seed, n).animals for n in range(world.replicates))
        nights, note = [_chances(world, callers, each["x"], each["y"]) for each in frogs], ""
    else:
        nights = [_over_the_surface(world, callers, math.isqrt(affordable), visits)[None]]
        note = "theory is averaged over the pond's surface, as the females are too many to list"
    mean = np.mean([night.mean(axis=0) for night in nights], axis=0)
    values = named(world, np.append(mean, 0 if world.forced else max(1 - mean.sum(), 0)))
    if world.trials > 1:
        note = "; ".join(filter(None, [note, "same_choice has no theory where distance costs"]))
    return Theory(values | _mating_values(world, nights, preferences), note=note)


def _chances(world: ChorusWorld, callers: Rows, x: Floats, y: Floats) -> Floats:
    """The chance of choosing each caller (columns) from each of these places (rows)."""
    metres = np.hypot(callers["x"] - x[:, None], callers["y"] - y[:, None])
    losses = world.distance_cost * np.log2(metres.clip(min=1))
    return first_look_chances(world, Calls(callers["preference"], callers["attraction"]), losses)


def _over_the_surface(world: ChorusWorld, callers: Rows, side: int, visits: int) -> Floats:
    def on_grid(cells: int) -> Floats:
        centres = (np.arange(cells) + 0.5) * world.pond_size / cells
        x, y = np.tile(centres, cells), np.repeat(centres, cells)
        return np.asarray(_chances(world, callers, x, y).mean(axis=0))

    fine, coarse = on_grid(min(side, 2 * _CELLS_A_SIDE)), on_grid(min(side, 2 * _CELLS_A_SIDE) // 2)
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


def _between_nights(world: ChorusWorld, expected: Theory, preferences: Floats) -> dict[str, float]:
    """The SD of each outcome between nights, given a theory with any SDs between females.

    Females come to random places, so a night's choices are multinomial. Its number of matings M is
    binomial, and given M the opportunity for selection is linear in the pairs who share a mate.
    """
    females, chances = world.females, chosen(world, expected)
    each = np.sqrt(chances * abs(1 - chances) / females).tolist()
    sds = {f"chose_{n}": sd for n, sd in enumerate(each, 1)}
    sds |= {f"matings_{n}": females * sd for n, sd in enumerate(each, 1)}
    nobody, rate = expected.values["no_response"], min(chances.sum(), 1)
    sds["no_response"] = math.sqrt(rate * nobody / females)
    if expected.sds:
        sds["latency"] = expected.sds["latency"] / math.sqrt(females)
    if rate < 1e-200:
        return sds

    counts, weights = likely_counts(females, rate)
    m, weights = counts[counts > 0].astype(float), weights[counts > 0]
    inverse, inverse_sd = mean_and_sd(1 / m, weights)
    shares = chances / chances.sum()
    same, same_sd = mean_and_sd(shares, shares)  # the chance that two females share a mate
    differ = max(1 - same, 0)
    of_pairs = 2 * (m - 1) * (same * differ + 2 * (m - 2) * same_sd**2) / m**3
    variance = np.average(of_pairs, weights=weights) + (differ * inverse_sd) ** 2
    sds["opportunity_for_selection"] = len(shares) * math.sqrt(variance)
    of_one_mating = {
        "selection_differential": mean_and_sd(advantages(preferences), shares)[1],
        "traditional_1": math.sqrt(shares[0] * shares[1:].sum()),
        "choice_latency": expected.sds.get("choice_latency", 0),
    }
    return sds | {name: sd * math.sqrt(inverse) for name, sd in of_one_mating.items()}


def expected_selection(
    chances: Floats, copies: ArrayLike, preferences: Floats
) -> tuple[float, float]:
    """The expected opportunity for selection and selection differential, given any mating at all.

    `copies` independent females choose by each row of `chances`. Both measures divide by the
    number of matings M, itself random. Writing 1/M = ∫ exp(−tM) dt and 1/M² = ∫ t exp(−tM) dt turns
    their expectations into integrals of products over females, so the opportunity that chance
    alone creates among few females is included.
    """
    rates = chances.sum(axis=1).clip(max=1)
    weights = np.broadcast_to(np.asarray(copies, float), rates.shape)
    mean_matings = weights @ rates
    if mean_matings < 1e-200:
        return math.nan, math.nan
    if len(preferences) == 1:  # exactly, where the integral would leave a rounding error
        return 0.0, 0.0
    gains = chances @ advantages(preferences)
    squares = np.square(chances).sum(axis=1)

    def integrand(t: float) -> Floats:
        lost = (rates * math.expm1(-t)).clip(min=-1 + 1e-16)
        each = math.exp(-t) / (1 + lost)  # a female's own factor, exchanged for a mating
        everyone = math.exp(weights @ np.log1p(lost))
        pairs = np.square((weights * each) @ chances).sum() - (weights * each**2) @ squares
        concentration = t * ((weights * each) @ rates + pairs)
        return np.asarray(everyone * np.array([concentration, (weights * each) @ gains]))

    # The double-exponential rule, since SciPy's `quad_vec` takes 6 times as long for these digits.
    u = np.arange(-3.5, math.log(40 * (1 + mean_matings)), step := 0.25)
    times = np.exp(u - np.exp(-u)) / (1 + mean_matings)
    concentration, gain = step * times * (1 + np.exp(-u)) @ [integrand(t) for t in times]
    with np.errstate(divide="ignore"):
        some_mating = -math.expm1(weights @ np.log1p(-rates))
    return len(preferences) * concentration / some_mating - 1, gain / some_mating
