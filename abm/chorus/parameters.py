"""The callers that a female frog hears, the pond that they sit on, and how she chooses."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from abm.chorus import policy
from abm.engine.parameters import Count, Parameters, derived, parameter
from abm.errors import InputError

MOST_CALLERS = 10_000
DEFERRED = "deferred-decision"
HUGE = 1e6  # with noise_sd at least 1/HUGE, the noise in a response survives rounding


def numbers(name: str, given: Any, largest: float = HUGE) -> tuple[float, ...]:
    """A list of numbers from text such as "1,0.5", from a sequence or from one number."""
    if isinstance(given, str):
        listed = given.strip(" []()").removesuffix(",")
        items: list[Any] = listed.split(",") if listed else []
    else:
        items = list(given) if isinstance(given, Iterable) else [given]
    wanted = f"{name} must be numbers separated by commas, such as 1,0.5"
    if not items:
        raise InputError(f"{wanted}; got an empty list")
    if len(items) > MOST_CALLERS:
        raise InputError(f"{name} can list at most {MOST_CALLERS:,} callers, got {len(items):,}")
    values = []
    for item in items:
        try:
            values.append(float(item))
        except (TypeError, ValueError):
            raise InputError(f"{wanted}; got {item!r}") from None
        if not math.isfinite(values[-1]):
            raise InputError(f"{name} must be finite numbers, got {item}")
        if abs(values[-1]) > largest:
            raise InputError(f"{name} must lie within ±{largest:,.0f}, got {item}")
    return tuple(values)


Preferences = Annotated[
    tuple[float, ...] | None,
    BeforeValidator(lambda given: None if given is None else numbers("preferences", given)),
]
Attractions = Annotated[
    tuple[float, ...] | None,
    BeforeValidator(lambda given: None if given is None else numbers("attraction", given)),
]


class ChorusWorld(Parameters):
    """The parameters of a choice trial, or of a night at a pond."""

    females: Count = parameter(20, "number of females", ge=1, le=10**10, usual=(10, 2000))
    callers: Count = parameter(
        0, "number of callers whose preferences are drawn; 0 takes the list", ge=0, le=MOST_CALLERS,
        usual=(0, 50),
    )  # fmt: skip
    preferences: Preferences = parameter(
        lambda given: None if given.get("callers") else (1.0, 0.5),
        "mean response that each caller evokes; beside attraction, by his species feature alone",
        default_text="1,0.5", unit="response", symbol="ψ",
    )  # fmt: skip
    attraction: Attractions = parameter(
        None, "what each caller's attraction feature, such as a chuck, adds to that",
        default_text="none", unit="response", symbol="a",
    )  # fmt: skip
    mean_preference: float = parameter(
        1.0, "mean of drawn preferences", unit="response", ge=-HUGE, le=HUGE, usual=(-2, 4),
        needs="callers",
    )  # fmt: skip
    preference_sd: float = parameter(
        1.0, "SD of drawn preferences", unit="response", ge=0, le=HUGE, usual=(0, 3),
        needs="callers",
    )  # fmt: skip
    attraction_sd: float = parameter(
        0.0, "SD of the attraction features that add to drawn preferences", unit="response", ge=0,
        le=HUGE, usual=(0, 3), needs="callers",
    )  # fmt: skip
    noise_sd: float = parameter(
        1.0, "SD of the noise in a response", unit="response", symbol="σ", ge=1 / HUGE, le=HUGE,
        usual=(0.1, 3),
    )  # fmt: skip
    shared_noise: float = parameter(
        0.0, "share of the noise's variance that is common to all callers", symbol="ρ", ge=0, lt=1,
        usual=(0, 0.95),
    )  # fmt: skip
    individual_sd: float = parameter(
        0.0, "SD between females of their lasting preference for a caller", unit="response",
        symbol="τ", ge=0, le=HUGE, usual=(0, 3),
    )  # fmt: skip
    threshold_sd: float = parameter(
        0.0, "SD between females of their lasting thresholds", unit="response", ge=0, le=HUGE,
        usual=(0, 3),
    )  # fmt: skip
    trials: Count = parameter(
        1, "times that each female chooses among the same callers", ge=1, le=1000, usual=(1, 10)
    )
    rule: str = parameter("strongest", "how a female chooses")
    threshold: float = parameter(
        0.0, "response that a caller must exceed", unit="response", symbol="λ", strategy=True,
        ge=-HUGE, le=HUGE, usual=(-3, 3),
    )  # fmt: skip
    forced: bool = parameter(False, "she must choose, however weak the callers", strategy=True)
    looks: Count = parameter(
        lambda given: 20 if given.get("rule") == DEFERRED else 1, "most times that she listens",
        default_text=f"20 for {DEFERRED}, else 1", unit="looks", symbol="L", strategy=True, ge=1,
        le=10_000, usual=(1, 20),
    )  # fmt: skip
    margin: float = parameter(
        2.0, "lead over the runner-up at which she chooses", unit="response", symbol="m",
        strategy=True, ge=0, le=HUGE, usual=(0, 5),
    )  # fmt: skip
    deadline: Literal["settle", "abstain"] = parameter(
        "settle", "after her last look, she takes the leader or nobody", strategy=True
    )
    pond_size: float = parameter(
        0.0, "side of the square pond; 0 is a trial with no pond", unit="m", ge=0, le=HUGE,
        usual=(0, 50),
    )  # fmt: skip
    night_length: float = parameter(
        300.0, "time over which females arrive at the pond", unit="minutes", gt=0, le=HUGE,
        usual=(30, 600), needs="pond_size",
    )  # fmt: skip
    distance_cost: float = parameter(
        0.0, "response lost with each doubling of distance beyond 1 m, on a pond", unit="response",
        ge=0, le=HUGE, usual=(0, 2), needs="pond_size",
    )  # fmt: skip
    mate_time: float = parameter(
        0.0, "time for which a chosen caller is silent, on a pond", unit="minutes", ge=0, le=HUGE,
        usual=(0, 300), needs="pond_size",
    )  # fmt: skip
    replicates: Count = parameter(
        lambda given: 10 if given.get("pond_size") else 1,
        "nights with the same callers, from which a pond gets its standard errors", ge=1,
        le=100_000, usual=(1, 50), default_text="10 on a pond, else 1",
    )  # fmt: skip

    @derived
    def chorus_size(self) -> int:
        """The number of callers, listed or drawn."""
        return self.callers if self.preferences is None else len(self.preferences)

    @derived
    def shared_sd(self) -> float:
        """SD of the noise that all callers share in one look."""
        return self.noise_sd * math.sqrt(self.shared_noise)

    @derived
    def own_sd(self) -> float:
        """SD of each caller's own noise."""
        return self.noise_sd * math.sqrt(1 - self.shared_noise)

    @derived
    def settles(self) -> bool:
        """Whether she takes the leader at the deadline."""
        return self.deadline == "settle"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.preferences is None and not self.callers:
            raise ValueError("give preferences, such as 1,0.5, or a number of callers to draw")
        if self.callers not in (0, self.chorus_size):
            raise ValueError(
                f"callers is {self.callers} but preferences lists {self.chorus_size}; give callers "
                "to draw their preferences, or preferences to list them"
            )
        if (
            self.callers
            and self.preferences
            and (self.mean_preference, self.preference_sd) != (1, 1)
        ):
            raise ValueError(
                "mean_preference and preference_sd have no effect on listed preferences"
            )
        if self.forced and self.deadline == "abstain":
            raise ValueError("a forced female cannot abstain; use deadline=settle or forced=false")
        if self.forced and self.threshold_sd:
            raise ValueError("a forced female has no threshold; leave out threshold_sd or forced")
        return self

    @model_validator(mode="after")
    def _has_one_attraction_a_caller(self) -> Self:
        if self.attraction is None:
            if self.attraction_sd and self.preferences:
                raise ValueError("attraction_sd has no effect on listed callers; give attraction")
        elif self.preferences is None or self.attraction_sd:
            raise ValueError("list attraction beside preferences; drawn callers take attraction_sd")
        elif len(self.attraction) != len(self.preferences):
            raise ValueError(
                f"attraction lists {len(self.attraction)} callers but preferences lists "
                f"{len(self.preferences)}; give 0 for a caller without the feature"
            )
        return self

    def _refuse_without_attraction(self, name: str, default: float) -> Self:
        if getattr(self, name) != default and self.attraction is None and not self.attraction_sd:
            raise ValueError(
                f"{name} has no effect on callers with one feature; "
                "give attraction, such as 0,1, or attraction_sd"
            )
        return self


class GatedWorld(ChorusWorld):
    """The parameters of the rule species-gated."""

    species_criterion: float = parameter(
        lambda given: given.get("threshold", 0.0),
        "species feature that a call must exceed for its attraction feature to count",
        default_text="threshold", unit="response", strategy=True, ge=-HUGE, le=HUGE, usual=(-3, 3),
    )  # fmt: skip

    @model_validator(mode="after")
    def _has_a_feature_to_gate(self) -> Self:
        return self._refuse_without_attraction("species_criterion", self.threshold)


class WeightedWorld(ChorusWorld):
    """The parameters of the rule feature-weighting."""

    attraction_weight: float = parameter(
        2.0, "weight of attraction features among several callers; for a lone one it is 1",
        symbol="w", strategy=True, ge=0, le=1000, usual=(0, 4),
    )  # fmt: skip

    @model_validator(mode="after")
    def _has_a_feature_to_weigh(self) -> Self:
        default = WeightedWorld.model_fields["attraction_weight"].default
        return self._refuse_without_attraction("attraction_weight", default)


class RaisedWorld(ChorusWorld):
    """The parameters of the rule raised-threshold."""

    threshold_rise: float = parameter(
        0.5, "rise in her threshold among several callers", unit="response", symbol="δ",
        strategy=True, ge=-HUGE, le=HUGE, usual=(0, 2),
    )  # fmt: skip

    @model_validator(mode="after")
    def _has_a_threshold(self) -> Self:
        if self.forced:
            raise ValueError("a forced female has no threshold to raise; use rule=strongest")
        return self


class DeferringWorld(ChorusWorld):
    """The parameters of the rule deferred-decision, and the best policy under them."""

    look_cost: float = parameter(
        0.02, "cost of each look, against a mate's preference above the threshold", unit="response",
        symbol="c", strategy=True, gt=0, le=HUGE, usual=(0.002, 0.2),
    )  # fmt: skip
    prior_mean: float = parameter(
        lambda given: given.get("threshold", 0.0), "preference that she expects of any caller",
        default_text="threshold", unit="response", strategy=True, ge=-HUGE, le=HUGE, usual=(-3, 3),
    )  # fmt: skip
    prior_sd: float = parameter(
        1.0, "SD of that belief", unit="response", strategy=True, ge=1 / HUGE, le=HUGE,
        usual=(0.2, 3),
    )  # fmt: skip

    @derived
    def prior_looks(self) -> float:
        """How many looks her prior is worth."""
        return (self.noise_sd / self.prior_sd) ** 2

    @derived
    def prior_evidence(self) -> float:
        """What it adds to each caller's total, in SDs of the noise above the threshold."""
        return self.prior_looks * (self.prior_mean - self.threshold) / self.noise_sd

    @derived
    def band_reaches(self) -> policy.Floats:
        """For each look, the range of the runner-up's evidence that `bands` covers."""
        return self._policy[0]

    @derived
    def bands(self) -> policy.Floats:
        """For each look, how far below and above a tie the leader may be for her to go on."""
        return self._policy[1]

    @property
    def _policy(self) -> tuple[policy.Floats, policy.Floats]:
        # She abstains when the test ends before she has decided, which she did not plan for.
        horizon = self.looks if self.settles else policy.MOST_LOOKS
        return policy.bands(self.look_cost / self.noise_sd, self.prior_looks, horizon)

    @model_validator(mode="after")
    def _can_be_solved(self) -> Self:
        if self.looks > policy.MOST_LOOKS:
            raise ValueError(
                f"rule {DEFERRED} takes at most {policy.MOST_LOOKS} looks, got {self.looks:,}"
            )
        if self.look_cost < (least := self.noise_sd / 10_000):
            raise ValueError(
                f"look_cost must be at least noise_sd / 10,000 = {least:g}, got {self.look_cost:g}"
            )
        if self.forced and self.prior_mean != self.threshold:
            raise ValueError("prior_mean has no effect on a forced female; leave it out")
        return self
