"""Theory as tables: how males of each quality fare, how long decisions take, and who mates.

All of it is for an endless pool, and raises NoTheoryError where it cannot be accurate. A male who
is assessed among rivals counts as accepted if he wins, and as rejected once he is left or beaten.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from abm.errors import InputError
from abm.search.parameters import MOST_AT_ONCE, SearchWorld
from analysis.arrays import Floats
from analysis.search.evidence import evidence, log_odds
from analysis.search.quadrature import normal_density
from analysis.search.race import among
from analysis.search.theory import ACCUMULATORS, assess, first_meeting, one_male


def response_curve(world: SearchWorld, qualities: ArrayLike | None = None) -> pd.DataFrame:
    """A male's chance of `acceptance` and his mean `inspection` time, against his `quality`."""
    quality = _qualities(world, qualities)
    acceptance, inspection = assess(world).response(quality - world.mean_quality)
    return pd.DataFrame({"quality": quality, "acceptance": acceptance, "inspection": inspection})


def mean_response(world: SearchWorld, edges: ArrayLike = (-np.inf, np.inf)) -> pd.DataFrame:
    """`acceptance` and `inspection` averaged over all males, or over each class of quality."""
    limits = np.ravel(np.asarray(edges, dtype=float))
    if not (limits.size > 1 and (limits[1:] >= limits[:-1]).all()):
        raise InputError("edges must be two or more qualities in rising order")
    scores = (limits - world.mean_quality) / world.quality_sd
    low, high = scores[:-1], scores[1:]
    males = np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low))
    sums = np.diff(assess(world).responses.up_to(scores))
    # A class this rare lies below the accuracy of the integral.
    acceptance, inspection = sums / np.where(males > 1e-6, males, np.nan)
    classes = {"low": limits[:-1], "high": limits[1:], "males": males}
    return pd.DataFrame(classes | {"acceptance": acceptance.clip(0, 1), "inspection": inspection})


def first_response(world: SearchWorld) -> pd.Series:
    """What females do with the first male, or group, that they meet, as in a mating trial.

    Parameters
    ----------
    world
        From `search.world`.

    Returns
    -------
    Series
        The chance of `acceptance`, and the mean `inspection` time.

    Examples
    --------
    >>> after_good_males = search.world(males_heard=10, heard_quality=13)
    >>> print(round(search.first_response(after_good_males)["acceptance"], 2))
    0.27
    """
    acceptance, inspection, _ = first_meeting(world).meeting()
    return pd.Series({"acceptance": acceptance, "inspection": inspection})


def choice_among(world: SearchWorld, qualities: ArrayLike) -> pd.DataFrame:
    """How a race ends among males of known quality, as in a playback with several loudspeakers.

    Parameters
    ----------
    world
        From `search.world`, without `males_heard`. Its `males_at_once` is 1 or their number.
    qualities
        One for each male.

    Returns
    -------
    DataFrame
        A row for each male: his `quality`, his chance of being `chosen`, and the mean `time` that
        she takes when he is. The rest of the chance is that she leaves them all.

    Examples
    --------
    >>> search.choice_among(search.world(), [11, 12])["chosen"].round(2).tolist()
    [0.28, 0.72]
    """
    quality = _numbers("qualities", qualities)
    if len(quality) > MOST_AT_ONCE or world.males_at_once not in (1, len(quality)):
        wanted = world.males_at_once if world.males_at_once > 1 else f"at most {MOST_AT_ONCE}"
        raise InputError(f"qualities must be {wanted} numbers, got {len(quality)}")
    if world.males_heard or world.rule == "best-of-n":
        raise InputError("choice_among does not allow for males_heard or rule best-of-n")
    alone = one_male(world.model_copy(update={"males_at_once": 1}))
    chosen, time = among(alone, quality - world.mean_quality)
    return pd.DataFrame({"quality": quality, "chosen": chosen, "time": time})


def error_rate(world: SearchWorld) -> float:
    """The share of males misjudged: accepted though below the mean, or left though above it."""
    below, above = mean_response(world, [-np.inf, world.mean_quality, np.inf])["acceptance"]
    return float(below + 1 - above) / 2


def decision_times(
    world: SearchWorld, times: ArrayLike | None = None, quality: float | None = None
) -> pd.DataFrame:
    """The chance that a male has been `accepted`, `rejected` or `decided` on by each `time`.

    He is of the given `quality`, or else drawn from the population.
    """
    assessment = assess(world)
    excess = None if quality is None else _numbers("quality", quality) - world.mean_quality
    if times is None:
        mean = assessment.meeting()[1] if excess is None else assessment.response(excess)[1, 0]
        times = np.linspace(0, 10 * mean, 101)
        times = np.unique(np.ceil(times)) if assessment.whole_looks else times
    time = _numbers("times", times)
    if time.min() < 0:
        raise InputError(f"times must be at least 0, got {time.min():g}")
    if excess is None:
        accepted, rejected = assessment.decided_overall(time)
    else:
        accepted, rejected = assessment.decided(excess, time)[..., 0]
    chances = {"accepted": accepted, "rejected": rejected, "decided": accepted + rejected}
    return pd.DataFrame({"time": time} | {name: p.clip(0, 1) for name, p in chances.items()})


def mate_quality_distribution(
    world: SearchWorld, qualities: ArrayLike | None = None
) -> pd.DataFrame:
    """The `density` and `cumulative` distribution of the quality of her mate."""
    assessment = assess(world)
    acceptance, _, excess = assessment.meeting()
    acceptance /= world.males_at_once  # of a male, and not of his group
    quality = _qualities(world, qualities, excess)
    scores = (quality - world.mean_quality) / world.quality_sd
    chance = assessment.response(quality - world.mean_quality)[0]
    density = normal_density(scores) * chance / (world.quality_sd * acceptance)
    cumulative = (assessment.responses.up_to(scores)[0] / acceptance).clip(0, 1)
    return pd.DataFrame({"quality": quality, "density": density, "cumulative": cumulative})


def evidence_curve(world: SearchWorld, impressions: ArrayLike | None = None) -> pd.DataFrame:
    """The `evidence` that a naive abc or obc female draws from an `impression`."""
    if world.rule not in ACCUMULATORS:
        raise InputError(f"rule {world.rule} adds up no evidence; use {', '.join(ACCUMULATORS)}")
    looks = _qualities(world, impressions)
    steps = evidence(world).of_look(looks - world.mean_quality)
    return pd.DataFrame({"impression": looks, "evidence": steps})


def posterior_log_odds(world: SearchWorld, looks: int, mean_impression: float) -> float:
    """The true log-odds that a male is above the threshold, after looks with this mean.

    OBC's sum equals it only after the first look, since looks at one male are not independent.
    """
    if looks < 0 or world.noise_sd == 0:
        raise InputError(f"looks must be at least 0 and noise_sd above 0, got {looks} looks")
    information = looks / world.noise_sd**2
    variance = 1 / (1 / world.quality_sd**2 + information)
    mean = world.mean_quality + variance * information * (mean_impression - world.mean_quality)
    return float(log_odds((mean - world.threshold) / variance**0.5))


def _qualities(world: SearchWorld, given: ArrayLike | None, shift: float = 0.0) -> Floats:
    if given is None:
        return world.mean_quality + shift + world.quality_sd * np.linspace(-3.5, 3.5, 281)
    return _numbers("qualities", given)


def _numbers(name: str, given: ArrayLike) -> Floats:
    values = np.ravel(np.asarray(given, dtype=float))
    if not (values.size and np.isfinite(values).all()):
        raise InputError(f"{name} must be one or more finite numbers")
    return values
