"""Exact theory of a trial, and of a night at a pond whose callers never fall silent."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from abm.chorus.model import advantages
from abm.chorus.parameters import ChorusWorld
from abm.engine.animal import Rows
from abm.engine.population import Population
from analysis.arrays import Floats, Integers
from analysis.chorus.choice import choice_table, log_choice_probabilities
from analysis.chorus.repeats import same_choice
from analysis.chorus.sequential import two_caller_listening
from analysis.preferences.rejection import likely_counts
from analysis.results.result import Result
from analysis.results.theory import NoTheoryError, Theory

MOST_RIVALS = 200  # for one look with a margin, where each caller needs an integral of his own
# Pairs of a place and a caller, each of which takes 1 to 2 µs.
_USUAL_PAIRS, MOST_PAIRS = 1_000_000, 5_000_000
MOST_NIGHTS = 200
_CELLS_A_SIDE = 128


def theory(world: ChorusWorld) -> Theory:
    """The expected outcomes, where the parameters alone fix them."""
    _check_rule(world)
    if world.preferences is None or (world.pond_size and world.distance_cost):
        raise NoTheoryError("theory depends on the callers that a seed draws; simulate to get it")
    return _allow_for_silence(world, replace(_among(world, np.array(world.preferences)), sds={}))


def theory_of_run(result: Result) -> Theory:
    """The expected outcomes, given the callers and the females' places that the seed drew."""
    world: ChorusWorld = result.world
    _check_rule(world)
    callers = Population(result.setup, result.seed, members=range(1)).partners
    preferences = callers["preference"]
    if world.pond_size and world.distance_cost:
        expected = _from_their_places(result, callers)
    else:
        expected = _among(world, preferences)
    if world.pond_size:
        expected = replace(expected, sds=_between_nights(world, expected, preferences))
    return _allow_for_silence(world, expected)


def _among(world: ChorusWorld, preferences: Floats) -> Theory:
    """The theory where distance costs nothing, so that each visit to a pond is the same trial.

    Its SDs are between females.
    """
    trial = _trial(world, preferences)
    if world.trials > 1:
        trial = _with_repeats(world, preferences, trial)
    if not world.pond_size:
        return trial
    matings = _mating_values(world, [_chosen(world, trial)[None]], preferences)
    return replace(trial, values={**trial.values, **matings})


def _with_repeats(world: ChorusWorld, preferences: Floats, trial: Theory) -> Theory:
    """Add how often a female's trials agree, beside how often those of two females do."""
    chance = float(np.square(_chosen(world, trial)).sum() + trial.values["no_response"] ** 2)
    trial = replace(trial, yardstick={"same_choice": chance}, yardstick_name="two_females")
    if not (world.individual_sd or world.threshold_sd):
        return replace(trial, values={**trial.values, "same_choice": chance})
    if not is_static(world) or len(preferences) > MOST_RIVALS:
        note = f"same_choice has theory only for one look among at most {MOST_RIVALS} callers"
        return replace(trial, note=note)
    same = same_choice(
        preferences - world.threshold,
        own=(world.own_sd, world.individual_sd),
        shared=(world.shared_sd, world.threshold_sd),
        forced=world.forced,
    )
    return replace(trial, values={**trial.values, "same_choice": same})


def _chosen(world: ChorusWorld, expected: Theory) -> Floats:
    return np.array([expected.values[f"chose_{n + 1}"] for n in range(world.chorus_size)])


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


def standardised(world: ChorusWorld, preferences: Floats) -> Floats:
    """Preferences in SDs of a response above the threshold, which is all that choice depends on."""
    return (preferences - world.threshold) / response_sd(world)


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
    """Whether her first look always ends in the paper's simple choice."""
    return world.margin == 0 or world.chorus_size == 1 or (world.looks == 1 and world.settles)


def _trial(world: ChorusWorld, preferences: Floats) -> Theory:
    """The expected outcomes of a trial among callers with these preferences."""
    z = standardised(world, preferences)
    if is_static(world):
        log_p = log_choice_probabilities(z, correlation(world), world.forced)
        # From logs, since both chances may be too small for a float.
        return Theory(_named(world, np.exp(log_p), traditional=expit(log_p[0] - log_p[1])))
    if len(z) == 2 and not (world.individual_sd or world.threshold_sd):
        heard = listening(world, preferences)
        means, sds = {}, {}
        for name, ways in ("latency", heard), ("choice_latency", heard[:, :2]):
            means[name], sds[name] = _mean_and_sd(np.arange(len(ways)) + 1, ways.sum(axis=1))
        return Theory(_named(world, heard.sum(axis=0)) | means, sds=sds)
    if world.looks == 1 and len(z) <= MOST_RIVALS:
        # To lead by the margin is to beat rivals who are stronger by it.
        raised = z + world.margin / response_sd(world) * (1 - np.eye(len(z)))
        logs = [
            log_choice_probabilities(row, correlation(world))[i] for i, row in enumerate(raised)
        ]
        return Theory(_named(world, np.append(np.exp(logs), max(1 - np.exp(logs).sum(), 0))))
    raise NoTheoryError("exact theory of a female who waits for a lead covers only two callers")


def listening(world: ChorusWorld, preferences: Floats) -> Floats:
    """The chance of each outcome at each look, with two callers."""
    return two_caller_listening(
        *standardised(world, preferences),
        looks=world.looks,
        margin=world.margin / world.noise_sd,
        abstain=not world.settles,
        shared_noise=world.shared_noise,
        forced=world.forced,
    )


def _named(
    world: ChorusWorld, chances: Floats, traditional: float | None = None
) -> dict[str, float]:
    """The chances of each caller and of nobody, as the outcomes of females who look once."""
    *chosen, nobody = chances.tolist()
    values = {f"chose_{n}": chance for n, chance in enumerate(chosen, 1)} | {"no_response": nobody}
    if len(chosen) == 2:
        share = chosen[0] / sum(chosen) if any(chosen) else math.nan
        values["traditional_1"] = share if traditional is None else float(traditional)
    return values | {"latency": 1.0} | ({"choice_latency": 1.0} if world.looks > 1 else {})


def _heard_from(world: ChorusWorld, callers: Rows, x: Floats, y: Floats) -> Floats:
    """Each caller's preference (columns) as heard from each of these places (rows)."""
    metres = np.hypot(callers["x"] - x[:, None], callers["y"] - y[:, None])
    return np.asarray(callers["preference"] - world.distance_cost * np.log2(metres.clip(min=1)))


def _from_their_places(result: Result, callers: Rows) -> Theory:
    """The mean of each female's choice probabilities from where she stands.

    Where there are too many, the mean is taken over the pond's surface, which their places sample.
    """
    world: ChorusWorld = result.world
    if not is_static(world):
        raise NoTheoryError("a female who waits for a lead has no theory where distance costs")
    visits, preferences = world.females * world.replicates, callers["preference"]
    affordable = max(_USUAL_PAIRS, min(_CELLS_A_SIDE**2 * len(callers), MOST_PAIRS)) // len(callers)
    if visits <= affordable and world.replicates <= MOST_NIGHTS:
        frogs = (Population(result.setup, result.seed, n).animals for n in range(world.replicates))
        nights, note = [_chances(world, callers, each["x"], each["y"]) for each in frogs], ""
    else:
        nights = [_over_the_surface(world, callers, math.isqrt(affordable), visits)[None]]
        note = "theory is averaged over the pond's surface, as the females are too many to list"
    mean = np.mean([night.mean(axis=0) for night in nights], axis=0)
    values = _named(world, np.append(mean, 0 if world.forced else max(1 - mean.sum(), 0)))
    return Theory(values | _mating_values(world, nights, preferences), note=note)


def _chances(world: ChorusWorld, callers: Rows, x: Floats, y: Floats) -> Floats:
    z = standardised(world, _heard_from(world, callers, x, y))
    return choice_table(z, correlation(world), world.forced)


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
    females, chances = world.females, _chosen(world, expected)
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
    inverse, inverse_sd = _mean_and_sd(1 / m, weights)
    shares = chances / chances.sum()
    same, same_sd = _mean_and_sd(shares, shares)  # the chance that two females share a mate
    differ = max(1 - same, 0)
    of_pairs = 2 * (m - 1) * (same * differ + 2 * (m - 2) * same_sd**2) / m**3
    variance = np.average(of_pairs, weights=weights) + (differ * inverse_sd) ** 2
    sds["opportunity_for_selection"] = len(shares) * math.sqrt(variance)
    of_one_mating = {
        "selection_differential": _mean_and_sd(advantages(preferences), shares)[1],
        "traditional_1": math.sqrt(shares[0] * shares[1:].sum()),
        "choice_latency": expected.sds.get("choice_latency", 0),
    }
    return sds | {name: sd * math.sqrt(inverse) for name, sd in of_one_mating.items()}


def _mean_and_sd(values: Floats | Integers, weights: Floats) -> tuple[float, float]:
    if not (total := weights.sum()):
        return math.nan, math.nan
    mean = float(values @ weights / total)
    return mean, math.sqrt((values - mean) ** 2 @ weights / total)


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
