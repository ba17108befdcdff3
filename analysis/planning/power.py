"""The exact power of three designs for comparing two stimuli, and the females that they need.

one-choice  Each stimulus is played alone, and Fisher's exact test compares the response rates.
two-choice  They are played against each other, and those who respond get a sign test.
referent    Each is played against a third, and Fisher's exact test compares the two splits.

`females` always counts the females in each test; the first and last designs have two tests.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from abm.errors import InputError, whole_number
from analysis.arrays import Floats
from analysis.planning.plan import Design, Plan, make_plan
from analysis.planning.rejection import fisher_power, sign_test_power

if TYPE_CHECKING:
    import pandas as pd


class Limits(NamedTuple):
    """The most females a test for which a power is computed, and among which a size is sought."""

    power: int
    sample_size: int


MOST_FEMALES = Limits(1_000_000, 100_000)
MOST_IF_DROPPED = Limits(20_000, 5_000)  # that design also sums over both numbers of responders


class OutOfReachError(InputError):
    """No sample size within the limit reaches the target."""


@dataclass(frozen=True)
class SampleSize:
    """The females needed in each test. Exact power is saw-toothed, so there are two answers.

    `females` is the first size that reaches the target, and `power` is its power. From
    `stable_females` on, power stays at or above the target. `animals` and `stable_animals` count
    all tests, with the expected replacements for non-responders.
    """

    design: Design
    target: float
    females: int
    power: float
    animals: int
    stable_females: int
    stable_power: float
    stable_animals: int


def power(design: str = "two-choice", *, females: int = 20, **settings: Any) -> float:
    """The chance that an experiment with `females` in each test finds a significant difference.

    Say what you expect in one of three ways: `preferences=(1, 0.5)`; `share=0.75`, with a
    `response_rate` if some females do not respond; or `fit="folder"`, with `stimuli=("a", "b")`
    and a `group` if it has more. `Plan` lists the other settings, such as `one_sided` and `alpha`.
    """
    return float(powers(make_plan(design=design, **settings), [females])[0])


def sample_size(design: str = "two-choice", *, target: float = 0.8, **settings: Any) -> SampleSize:
    """The females that each test needs for a power of `target`. Settings are those of `power`."""
    return needed(make_plan(design=design, **settings), target)


def compare_designs(*, target: float = 0.8, **settings: Any) -> "pd.DataFrame":
    """The sample size of each design, fewest animals first; empty where it is out of reach."""
    import pandas as pd

    sizes = needed_by_design(make_plan(**settings), target)
    rows = [vars(size) if size else {"design": name} for name, size in sizes.items()]
    return pd.DataFrame(rows).convert_dtypes()


def power_curves(females: ArrayLike, **settings: Any) -> "pd.DataFrame":
    """Power at each number of `females`: for the `design` given, or else for all."""
    import pandas as pd

    plan, sizes = make_plan(**settings), np.atleast_1d(females)
    names = [plan.design] if "design" in settings else plan.designs
    return pd.concat([curve(plan.replace(design=name), sizes) for name in names], ignore_index=True)


def curves_to(plan: Plan, designs: Iterable[str], most_animals: float) -> "pd.DataFrame":
    """The power curves of these designs, from one female up to about so many animals."""
    import pandas as pd

    curves = []
    for each in (plan.replace(design=name) for name in designs):
        females = 1000 * most_animals / animals(each, 1000)
        most = np.clip(females, 2, limits(each).sample_size).round()
        # Every size while the teeth can be seen; fewer where each one is slow.
        points = most if most <= 600 else 20 if limits(each) == MOST_IF_DROPPED else 200
        curves.append(curve(each, np.linspace(1, most, int(points)).round().astype(int)))
    return pd.concat(curves, ignore_index=True)


def curve(plan: Plan, females: ArrayLike) -> "pd.DataFrame":
    """One design's power, by females in each test and by animals in all."""
    import pandas as pd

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


def limits(plan: Plan) -> Limits:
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


def needed_by_design(plan: Plan, target: float) -> dict[Design, SampleSize | None]:
    """The sample size of every design that can be planned, fewest animals first."""
    found: list[SampleSize] = []
    errors: dict[Design, OutOfReachError] = {}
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
