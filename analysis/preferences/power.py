"""The exact power of three designs for comparing two stimuli, and the females that they need.

one-choice  Each stimulus is played alone, and Fisher's exact test compares the response rates.
two-choice  They are played against each other, and those who respond get a sign test.
referent    Each is played against a third, and Fisher's exact test compares the two splits.

`females` always counts the females in each test; the first and last designs have two tests.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import model_validator
from scipy.special import ndtr, ndtri

from abm.chorus.parameters import Preferences
from abm.engine.parameters import Parameters, parameter
from abm.errors import InputError, whole_number
from analysis.arrays import Floats
from analysis.preferences.probability import log_traditional, log_two_callers
from analysis.preferences.rejection import fisher_power, sign_test_power

DesignName = Literal["one-choice", "two-choice", "referent"]
DESIGNS: tuple[DesignName, ...] = get_args(DesignName)


class Plan(Parameters):
    """What `power` and `sample_size` take. Preferences are in SDs of noise above the threshold."""

    design: DesignName = parameter("two-choice", "how the two stimuli are compared")
    preferences: Preferences = parameter(None, "preferences for the two stimuli")
    names: tuple[str, str] = parameter(("A", "B"), "what the two stimuli are called")
    share: float | None = parameter(
        None, "share of responders who take the first stimulus in a two-choice test", gt=0, lt=1
    )
    response_rate: float | None = parameter(
        None, "share of females who respond in that test; all, if not given", gt=0, le=1
    )
    shared_noise: float = parameter(0.0, "share of the noise common to both stimuli", ge=0, lt=1)
    shift: float = parameter(0.0, "rise of the threshold in two-choice tests", ge=-100, le=100)
    gain: float = parameter(1.0, "how much sharper two-choice tests are", ge=0.001, le=1000)
    # The paper prints 1.24 for a referent that 90% recognise, which is 1.28.
    referent: float = parameter(float(ndtri(0.9)), "preference for the referent", ge=-40, le=40)
    non_responders: Literal["replaced", "dropped", "pooled"] = parameter(
        "replaced", "what the referent design does with females who do not respond"
    )
    alpha: float = parameter(0.05, "significance level", ge=1e-6, le=0.5)
    one_sided: bool = parameter(False, "test only whether the first stimulus is preferred")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.preferences is None) == (self.share is None):
            raise ValueError("give exactly one of preferences (such as 1,0.5), share and fit")
        if self.preferences is not None:
            if len(self.preferences) != 2:
                raise ValueError(
                    f"preferences must be two numbers, such as 1,0.5; got {len(self.preferences)}"
                )
            if self.response_rate is not None:
                raise ValueError("preferences already fix the response rate; give it with a share")
        if self.design not in self.designs:
            raise ValueError(
                f"the {self.design} design depends on how often females respond; give preferences, "
                "or a response rate below 1"
            )
        return self

    @property
    def is_anchored(self) -> bool:
        """Whether the preferences are known: a share alone tells a difference but no level."""
        return self.preferences is not None or (self.response_rate or 1) < 1

    @property
    def designs(self) -> tuple[DesignName, ...]:
        """The designs that can be planned."""
        return DESIGNS if self.is_anchored else ("two-choice",)

    def head_to_head(self) -> tuple[float, float]:
        """The first stimulus's share and the response rate, when the two are played together."""
        if self.share is not None:
            return self.share, self.response_rate or 1.0
        return self.contest(*self.strengths())

    def contest(self, z_a: float, z_b: float) -> tuple[float, float]:
        """The first's share and the response rate for any two preferences."""
        return _contest(*self.together(z_a, z_b), self.shared_noise)

    def together(self, z_a: float, z_b: float) -> tuple[float, float]:
        """Two preferences as they act in a two-choice test."""
        return self.gain * (z_a - self.shift), self.gain * (z_b - self.shift)

    def strengths(self) -> tuple[float, float]:
        """The two preferences, as given or as implied by the share and the response rate."""
        if self.preferences is not None:
            return self.preferences[0], self.preferences[1]
        z_a, z_b = _implied(*self.head_to_head(), self.shared_noise)
        return z_a / self.gain + self.shift, z_b / self.gain + self.shift


def _contest(z_a: float, z_b: float, shared_noise: float) -> tuple[float, float]:
    share = math.exp(log_traditional(z_a, z_b, shared_noise)[0])
    return share, -math.expm1(log_two_callers(z_a, z_b, shared_noise)[2])


@lru_cache
def _implied(share: float, rate: float, shared_noise: float) -> tuple[float, float]:
    """The inverse of `_contest`."""
    from scipy.optimize import brentq

    def pair(gap: float) -> tuple[float, float]:
        reach = abs(gap) + 40
        level = brentq(lambda z: _contest(z + gap, z - gap, shared_noise)[1] - rate, -reach, reach)
        return level + gap, level - gap

    return pair(brentq(lambda gap: _contest(*pair(gap), shared_noise)[0] - share, -30, 30))


class FemaleLimits(NamedTuple):
    """The most females a test for which a power is computed, and among which a size is sought."""

    power: int
    sample_size: int


MOST_FEMALES = FemaleLimits(1_000_000, 100_000)
MOST_IF_DROPPED = FemaleLimits(20_000, 5_000)  # this also sums over both numbers of responders


class OutOfReachError(InputError):
    """No sample size within the limit reaches the target."""


@dataclass(frozen=True)
class SampleSize:
    """The females needed in each test. Exact power is saw-toothed, so there are two answers.

    `females` is the first size that reaches the target, and `power` is its power. From
    `stable_females` on, power stays at or above the target. `animals` and `stable_animals` count
    all tests, with the expected replacements for non-responders.
    """

    design: DesignName
    target: float
    females: int
    power: float
    animals: int
    stable_females: int
    stable_power: float
    stable_animals: int


def curves_to(plan: Plan, designs: Iterable[str], most_animals: float) -> pd.DataFrame:
    """The power curves of these designs, from one female up to about so many animals."""
    curves = []
    for each in (plan.replace(design=name) for name in designs):
        females = 1000 * most_animals / animals(each, 1000)
        most = np.clip(females, 2, limits(each).sample_size).round()
        # Every size while the saw teeth can be seen; fewer where each one is slow.
        points = most if most <= 600 else 20 if limits(each) == MOST_IF_DROPPED else 200
        curves.append(curve(each, np.linspace(1, most, int(points)).round().astype(int)))
    return pd.concat(curves, ignore_index=True)


def curve(plan: Plan, females: ArrayLike) -> pd.DataFrame:
    """One design's power, by females in each test and by animals in all."""
    values = powers(plan, females)
    return pd.DataFrame(
        {"design": plan.design, "females": females, "animals": animals(plan, females)}
    ).assign(power=values)


def powers(plan: Plan, females: ArrayLike) -> Floats:
    """The power of a plan at each of these sizes."""
    limit = limits(plan).power
    for size in np.ravel(females).tolist():
        whole_number("females", size, 1, limit)
    sizes, test = np.ravel(females).astype(np.int64), (plan.alpha, plan.one_sided)
    if plan.design == "two-choice":
        return sign_test_power(sizes, *plan.head_to_head(), *test).clip(0, 1)
    z_a, z_b = plan.strengths()
    shares, rates = (ndtr(z_a), ndtr(z_b)), (1.0, 1.0)
    if plan.design == "referent":
        (q_a, r_a), (q_b, r_b) = (plan.contest(z, plan.referent) for z in (z_a, z_b))
        # Pooled, a female who does not respond counts against the stimulus.
        shares = (q_a * r_a, q_b * r_b) if plan.non_responders == "pooled" else (q_a, q_b)
        rates = (r_a, r_b) if plan.non_responders == "dropped" else rates
    return fisher_power(sizes, shares, rates, *test).clip(0, 1)


def limits(plan: Plan) -> FemaleLimits:
    """The limits that apply to this plan."""
    dropped = plan.design == "referent" and plan.non_responders == "dropped"
    return MOST_IF_DROPPED if dropped else MOST_FEMALES


def animals(plan: Plan, females: ArrayLike) -> Any:
    """The animals used by all the tests of a design, if each is tested once."""
    each = 1.0 if plan.design == "two-choice" else 2.0
    if plan.design == "referent" and plan.non_responders == "replaced":
        each = sum(1 / max(plan.contest(z, plan.referent)[1], 1e-9) for z in plan.strengths())
    return np.ceil(np.round(np.multiply(females, each), 6)).astype(np.int64)


def needed(plan: Plan, target: float) -> SampleSize:
    """The sample size of one plan."""
    if not (isinstance(target, Real) and plan.alpha < target <= 0.999999):
        raise InputError(f"target must be above alpha ({plan.alpha:g}) and below 1, got {target}")
    low, high = _bracket(plan, target)
    while high - low > 1 + math.isqrt(high):
        middle = (low + high) // 2
        low, high = (low, middle) if powers(plan, [middle])[0] >= target else (middle, high)

    # The teeth are about √N wide. Scan until a run of several lies wholly on each side.
    run, most = 30 + 5 * math.isqrt(high), limits(plan).power
    known: dict[int, float] = {}
    first = stable = high
    while missing := [
        size
        for size in range(max(first - run, 1), min(stable + run, most) + 1)
        if size not in known
    ]:
        known |= zip(missing, powers(plan, missing).tolist(), strict=True)
        first = min(size for size, value in known.items() if value >= target)
        stable = 1 + max((size for size, value in known.items() if value < target), default=0)
    if stable not in known:
        raise OutOfReachError(f"power does not stay at {target:g} within {most:,} females a test")
    counts = animals(plan, [first, stable]).tolist()
    return SampleSize(
        plan.design, target, first, known[first], counts[0], stable, known[stable], counts[1]
    )


def needed_by_design(plan: Plan, target: float) -> dict[DesignName, SampleSize | None]:
    """The sample size of every design that can be planned, fewest animals first."""
    found: list[SampleSize] = []
    errors: dict[DesignName, OutOfReachError] = {}
    for design in plan.designs:
        try:
            found.append(needed(plan.replace(design=design), target))
        except OutOfReachError as error:
            errors[design] = error
    if not found:
        raise errors["two-choice"]
    ranked = sorted(found, key=lambda size: size.animals)
    return {size.design: size for size in ranked} | dict.fromkeys(errors)


def _bracket(plan: Plan, target: float) -> tuple[int, int]:
    """A size that falls short of the target and one that reaches it."""
    share, limit = plan.head_to_head()[0], limits(plan).sample_size
    if math.isclose(share, 0.5, abs_tol=1e-12):
        raise OutOfReachError("the stimuli are equally preferred, so no sample can tell them apart")
    if plan.one_sided and share < 0.5:
        raise OutOfReachError(
            "a one-sided test asks whether the first stimulus is preferred, but here the second "
            "is; swap them"
        )
    low, high = 0, 16
    while (reached := powers(plan, [high])[0]) < target:
        if high == limit:
            raise OutOfReachError(
                f"the {plan.design} design needs more than {limit:,} females a test for a power "
                f"of {target:g}; with that many it has {reached:.3f}"
            )
        low, high = high, min(2 * high, limit)
    return low, high
