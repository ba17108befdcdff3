"""The world of a courting male fly and his strategy."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from abm.courtship import population
from abm.engine.parameters import Count, Parameters, derived, parameter

BRIEF, LONG = 1e-6, 1e9  # minutes
MOST_ENCOUNTERS = 5_000_000  # of one male; the paper's males have 330
MOST_CYCLES = 10**6  # of one female
MOST_MEMORY = 1000

Reading = Literal[
    "default", "printed", "reexpanded", "half_knowledge", "ignore_uncourted", "step_memory"
]


class CourtshipWorld(Parameters):
    """The parameters of courtship. Attractiveness runs from 0 to 1 and time is in minutes."""

    males: Count = parameter(1000, "number of males", ge=1, le=10**10, usual=(10, 2000))
    females: Count = parameter(
        0, "number of females; 0 is an endless pool", ge=0, le=10**7, usual=(0, 20_000)
    )
    strategy: str = parameter("linear", "how a male sets his threshold")
    memory: float = parameter(
        1.0, "weight of the past in his estimates: 0 keeps the last female, 1 averages all, and "
        "more, up to initial_count, discounts each new one",
        symbol="m", strategy=True, ge=0, le=MOST_MEMORY, usual=(0, 1),
    )  # fmt: skip
    knowledge: float = parameter(
        1.0, "trust in the innate ratio of accepting to refusing females' attractiveness",
        symbol="κ", strategy=True, ge=0, le=1, usual=(0, 1),
    )  # fmt: skip
    initial_threshold: float = parameter(
        0.1, "least attractiveness that he courts at first", unit="attractiveness", symbol="z0",
        strategy=True, ge=0, le=1, usual=(0, 0.6),
    )  # fmt: skip
    slope_scale: float = parameter(
        1.0, "factor on both first-order slopes of an approximation", strategy=True, ge=-100,
        le=100, usual=(0.5, 1.5),
    )  # fmt: skip
    reading: Reading = parameter(
        "default", "which reading of the paper's learning equations he follows", strategy=True
    )
    prevalence: float = parameter(
        0.01, "share of females who would accept", symbol="λ", gt=0, lt=1, usual=(0.001, 0.3)
    )
    search_time: float = parameter(
        1.0, "time to find each female", unit="minutes", symbol="μ", gt=0, le=LONG, usual=(0.1, 10)
    )
    court_time: float = parameter(
        1.0, "time to court her", unit="minutes", symbol="ν", ge=0, le=LONG, usual=(0, 10)
    )
    mate_time: float = parameter(
        20.0, "time to mate", unit="minutes", symbol="φ", ge=0, le=LONG, usual=(0, 60)
    )
    refusal_time: float = parameter(
        0.0, "time to recover from a refusal", unit="minutes", symbol="ψ", ge=0, le=LONG,
        usual=(0, 10),
    )  # fmt: skip
    lifetime: float = parameter(
        600.0, "length of a male's life", unit="minutes", symbol="T", gt=0, le=LONG,
        usual=(60, 3000),
    )  # fmt: skip
    beta: float = parameter(
        0.0, "least rise in attractiveness while a female refuses; 0 in the limit population",
        unit="attractiveness", symbol="β", ge=0, le=1, usual=(0, 0.45),
    )  # fmt: skip
    gamma: float = parameter(
        1.0, "greatest rise while she refuses; 1 in the limit population", unit="attractiveness",
        symbol="γ", ge=1e-6, le=1, usual=(0.3, 1),
    )  # fmt: skip
    environment_rate: float = parameter(
        0.0, "rate at which his environment switches between its usual and its poor state; 0 is "
        "a steady environment", unit="changes a minute", ge=0, le=1 / BRIEF, usual=(0, 0.1),
    )  # fmt: skip
    environment_shift: float = parameter(
        0.5, "share of her attractiveness that every female loses in the poor state", ge=0, lt=1,
        usual=(0, 0.9), needs="environment_rate",
    )  # fmt: skip
    cycle_time: float = parameter(
        1440.0, "mean length of a female's cycle in a finite pool", unit="minutes", symbol="τ",
        ge=BRIEF, le=LONG, usual=(60, 3000), needs="females",
    )  # fmt: skip
    mating_resets: bool = parameter(
        True, "in a finite pool, mating sends a female back to the start of her cycle",
        needs="females",
    )  # fmt: skip
    burn_in: float = parameter(
        # No refusing stage lasts longer than two mean cycles, so every female has begun another.
        lambda given: 2.0 * given.get("cycle_time", 0)
        if given.get("females") and given.get("mating_resets") else 0.0,
        "time for a finite pool to settle, before the lifetime", unit="minutes", ge=0,
        default_text="2 × cycle_time where mating resets females, else 0", usual=(0, 3000),
        needs="females",
    )  # fmt: skip
    replicates: Count = parameter(
        lambda given: 10 if given.get("females") else 1,
        "independent copies, from which a finite pool gets its standard errors", ge=1, le=100_000,
        default_text="10 in a finite pool, else 1",
    )  # fmt: skip

    @property
    def cost_ratio(self) -> float:
        """ω, the time that a refusal wastes over the time that finding a female takes."""
        return (self.court_time + self.refusal_time) / self.search_time

    @derived
    def waste(self) -> float:
        """a = ω(1 - λ), all that the best threshold needs to know of costs and prevalence."""
        return self.cost_ratio * (1 - self.prevalence)

    @derived
    def limit_population(self) -> bool:
        """Whether females follow the paper's limiting case, eqs 31 and 32."""
        return self.beta == 0 and self.gamma == 1

    @derived
    def birth(self) -> float:
        """When the life that is counted begins. An endless pool has nothing to settle."""
        return self.burn_in if self.females else 0.0

    @derived
    def last_start(self) -> float:
        """The latest time at which he can still find and court a female."""
        # The slack lets ten steps of 0.1 fit into 1, whichever way they round.
        return (self.birth + self.lifetime) * (1 + 1e-9) - self.search_time - self.court_time

    @derived
    def accepting_tail(self) -> NDArray[np.void]:
        """The share of accepting females above each attractiveness, where no formula gives it."""
        if self.limit_population:
            return np.zeros((), population.TAIL)
        return population.accepting_tail(self.beta, self.gamma)

    @derived
    def refusing_pace(self) -> float:
        """1 / r_U, the minutes that a refusing female takes to gain a unit of attractiveness."""
        return (1 - self.prevalence) * self.cycle_time / ((self.beta + self.gamma) / 2)

    @derived
    def accepting_pace(self) -> float:
        """1 / r_V, the same while she accepts. The two paces set the prevalence (eq. 28)."""
        if self.limit_population:
            return 6 * self.prevalence * self.cycle_time
        span = population.cross_section(self.beta, self.gamma).accepting_span
        return self.prevalence * self.cycle_time / span

    @model_validator(mode="after")
    def _stages_fit_the_scale(self) -> Self:
        got = f"got beta={self.beta:g}, gamma={self.gamma:g}"
        if self.beta >= self.gamma:
            raise ValueError(f"beta must be below gamma, {got}")
        if self.beta + self.gamma >= 1 and not self.limit_population:
            raise ValueError(
                f"beta + gamma must be below 1 (or beta=0, gamma=1 for the limit population), {got}"
            )
        return self

    @model_validator(mode="after")
    def _only_an_endless_pool_changes(self) -> Self:
        if self.environment_rate and self.females:
            raise ValueError(
                f"environment_rate needs an endless pool (females=0), got females={self.females}"
            )
        return self

    @model_validator(mode="after")
    def _can_finish(self) -> Self:
        if self.search_time < BRIEF:
            raise ValueError(f"search_time must be at least {BRIEF:g}, got {self.search_time:g}")
        span = self.birth + self.lifetime
        name = "burn_in + lifetime" if self.birth else "lifetime"
        if span > MOST_ENCOUNTERS * self.search_time:
            raise ValueError(
                f"{name} must be at most {MOST_ENCOUNTERS:,} × search_time, got {span:g} with "
                f"search_time={self.search_time:g}"
            )
        if self.females and span > MOST_CYCLES * self.cycle_time:
            raise ValueError(
                f"{name} must be at most {MOST_CYCLES:,} × cycle_time, got {span:g} with "
                f"cycle_time={self.cycle_time:g}"
            )
        return self
