"""The world of a searching female and her strategy."""

import math
from typing import Literal, Self

from pydantic import model_validator

from abm.engine.parameters import Count, Parameters, derived, parameter, shared

HUGE = 1e9  # beyond this, differences in quality or evidence are lost to rounding
MOST_AT_ONCE = 20  # the length of a female's arrays for a group of males


def unbiased_gain(quality_sd: float, noise_sd: float) -> float:
    """δ, the slope of the best linear approximation to the log-likelihood ratio (eq. 7)."""
    variance = noise_sd**2 + (1 - 2 / math.pi) * quality_sd**2
    # Rounded to the digits that a spreadsheet keeps, so that a stored run repeats bit for bit.
    return float(f"{2 * math.sqrt(2 / math.pi) * quality_sd / variance:.15g}")


class SearchWorld(Parameters):
    """The parameters of mate search. Time is counted in looks."""

    females: Count = parameter(1000, "number of females", ge=1, le=10**10, usual=(10, 2000))
    males: Count = parameter(
        0, "number of males; 0 is an endless pool", ge=0, le=10**7, usual=(0, 2000)
    )
    rule: str = parameter("abc", "how a female decides")
    process: Literal["walk", "diffusion"] = parameter(
        "walk", "whether evidence arrives look by look or continuously"
    )
    mean_quality: float = parameter(
        10.0, "mean quality of males", unit="quality", symbol="θ", ge=-HUGE, le=HUGE, usual=(0, 20)
    )
    quality_sd: float = parameter(
        3.0, "SD of male quality", unit="quality", symbol="σp", gt=0, le=HUGE, usual=(0.5, 8)
    )
    noise_sd: float = parameter(
        3.0, "SD of the error in one look", unit="quality", symbol="σe", ge=0, le=HUGE,
        usual=(0.5, 10),
    )  # fmt: skip
    search_time: float = parameter(
        20.0, "time to find each male", unit="looks", symbol="Ψ0", ge=0, le=HUGE, usual=(0, 60)
    )
    cost: float = parameter(
        0.04, "cost of time", unit="quality per look", symbol="k", gt=0, le=HUGE,
        usual=(0.005, 0.25),
    )  # fmt: skip
    unmated_payoff: float = parameter(
        0.0, "what a female who ends unmated gets in place of a mate's quality", unit="quality",
        symbol="u", ge=-HUGE, le=HUGE, usual=(0, 20),
    )  # fmt: skip
    males_at_once: Count = parameter(
        1, "males that she finds together and assesses at once", unit="males", ge=1,
        le=MOST_AT_ONCE, usual=(1, 10),
    )  # fmt: skip
    males_heard: Count = parameter(
        0, "males that she hears before her search, who move her threshold", unit="males", ge=0,
        le=10**9, usual=(0, 50),
    )  # fmt: skip
    heard_quality: float = parameter(
        lambda given: given.get("mean_quality"), "mean quality of the males that she hears",
        default_text="mean_quality", unit="quality", needs="males_heard", ge=-HUGE, le=HUGE,
        usual=(0, 20),
    )  # fmt: skip
    naive_weight: float = parameter(
        5.0, "males heard that count for as much as the threshold that she is born with",
        unit="males", needs="males_heard", gt=0, le=HUGE, usual=(0.5, 20),
    )  # fmt: skip
    threshold: float = parameter(
        lambda given: given.get("mean_quality"), "quality that she takes as good enough",
        default_text="mean_quality", unit="quality", symbol="t", strategy=True, ge=-HUGE, le=HUGE,
        usual=(0, 20),
    )  # fmt: skip
    start: float = parameter(
        0.0, "evidence that each male starts with", unit="evidence", symbol="V0", strategy=True,
        ge=-HUGE, le=HUGE, usual=(-4, 4),
    )  # fmt: skip
    bound: float = parameter(
        4.0, "evidence at which she accepts; at minus this she leaves", unit="evidence",
        symbol="z", strategy=True, gt=0, le=HUGE, usual=(0.25, 12),
    )  # fmt: skip
    bounds_centre: float = parameter(
        0.0, "log-odds midway between the two bounds", unit="evidence", strategy=True, ge=-HUGE,
        le=HUGE, usual=(-4, 4),
    )  # fmt: skip
    gain: float = parameter(
        lambda given: unbiased_gain(given.get("quality_sd", 1), given.get("noise_sd", 1)),
        "evidence from each unit of quality above the threshold", default_text="δ, unbiased",
        unit="evidence per quality", symbol="d", strategy=True, gt=0, usual=(0.05, 2),
    )  # fmt: skip
    first_look: bool = parameter(
        False, "always take one look, even from a start beyond a bound", strategy=True
    )
    sample_size: Count = parameter(
        5, "males that she compares", unit="males", symbol="n", strategy=True, ge=1, le=10_000,
        usual=(1, 30),
    )  # fmt: skip
    replicates: Count = parameter(
        lambda given: 10 if given.get("males") else 1,
        "independent copies, from which a finite pool gets its standard errors", ge=1, le=100_000,
        default_text="10 in a finite pool, else 1",
    )  # fmt: skip
    max_time: float = parameter(
        # Males whom nobody wants outlast a finite pool, so its season is shorter.
        lambda given: (1e3 if given.get("males") else 1e5) * (given.get("search_time", 0) + 20),
        "time at which a female still searching is cut off", unit="looks", gt=0,
        default_text="100,000 × (search_time + 20); in a finite pool 1,000 ×",
    )  # fmt: skip

    @derived
    def initial_evidence(self) -> float:
        """The evidence with which she meets each male."""
        return self.start

    @shared
    def males_left(self) -> int:
        """Males still unmated. Each mating in a finite pool counts it down."""
        return self.males

    @model_validator(mode="after")
    def _can_accept(self) -> Self:
        if self.start <= -self.bound and not self.first_look:
            raise ValueError(
                f"start must be above -bound ({-self.bound:g}), or she leaves every male unseen; "
                f"got {self.start:g}"
            )
        return self

    @model_validator(mode="after")
    def _survives_rounding(self) -> Self:
        # Qualities come in steps of one rounding error. Looks must blur those, unless they are
        # so fine that no male lands on the threshold.
        step = math.ulp(self.mean_quality)
        if (
            min(self.quality_sd, self.noise_sd or math.inf) < 1e3 * step
            and self.quality_sd < 1e9 * step
        ):
            raise ValueError(
                f"quality_sd={self.quality_sd:g} and noise_sd={self.noise_sd:g} are lost to "
                f"rounding beside mean_quality={self.mean_quality:g}; move mean_quality and "
                "threshold towards 0 together, which changes no decision"
            )
        return self
