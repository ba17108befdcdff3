"""From a learner's two beliefs to a threshold, by tables that are worked out before the run."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import field_validator, model_validator

from abm.compiler.sources import rule
from abm.courtship.beliefs import LearnerWorld
from abm.courtship.full_model import STEPS, inferred_table, stretched_coefficients, stretched_table
from abm.courtship.policy import (
    PIECES,
    TERMS,
    bayes_threshold,
    taylor_coefficients,
    threshold_table,
)
from abm.engine.parameters import derived, parameter

POWERS = [(h, j) for h in range(4) for j in range(4 - h)]
EXPANSION = np.dtype([(f"b{h}{j}", "f8") for h, j in POWERS], align=True)


class ExpansionWorld(LearnerWorld):
    """A world with the best threshold expanded about the true means."""

    @derived
    def expansion(self) -> Any:
        """The coefficients b00 to b30 of eq. 21, the two slopes scaled."""
        if self.assumes_limit:
            b = taylor_coefficients(self.waste)
        else:
            b = stretched_coefficients(self.beta, self.gamma, self.waste)
        terms = (b[h, j] * (self.slope_scale if h + j == 1 else 1) for h, j in POWERS)
        return np.array(tuple(terms), EXPANSION)

    @derived
    def reexpands(self) -> bool:
        """Whether he expands afresh about his last beliefs at each step, as eq. 21 is written."""
        return self.reading == "reexpanded"

    @model_validator(mode="after")
    def _has_a_formula_to_expand(self) -> Self:
        if self.reexpands and not self.assumes_limit:
            raise ValueError(
                "reading reexpanded needs population_model=limit, since only there does the best "
                "threshold have a formula to expand at each step"
            )
        return self


@rule
def correction(du: float, dv: float, b: Any, order: int) -> float:
    """How far the best threshold moves when the means move by du and dv."""
    total: float = b.b10 * du + b.b01 * dv
    if order >= 2:
        total += (b.b20 * du + b.b11 * dv) * du + b.b02 * dv * dv
    if order >= 3:
        total += (b.b30 * du + b.b21 * dv) * du * du + (b.b12 * du + b.b03 * dv) * dv * dv
    return total


class BayesWorld(LearnerWorld):
    """A world with the best threshold solved beforehand, for nearly all beliefs."""

    @derived
    def solved(self) -> Any:
        """The table that `best_if_true` reads."""
        if self.assumes_limit:
            return threshold_table(self.waste)
        return stretched_table(self.beta, self.gamma, self.waste)


@rule
def best_if_true(u: float, v: float, world: BayesWorld) -> float:
    """b(u, v): from the table, or by Newton's method where that has a gap."""
    place = PIECES * u / (u + v + 1e-300)  # both means are 0 if his initial threshold is
    piece = int(place)
    share: float = world.solved.terms[piece, 0]
    for term in range(1, TERMS):
        share = share * (place - piece) + world.solved.terms[piece, term]
    return (u + v) * share if share >= 0 else bayes_threshold(u, v, world.waste)


class InferenceWorld(LearnerWorld):
    """A world in which each pair of beliefs has been matched with a population beforehand."""

    population_model: Literal["full"] = parameter(
        "full", "the females that he assumes: the full model, whose true beta and gamma give his "
        "innate ratio and his first beliefs", strategy=True,
    )  # fmt: skip

    @field_validator("population_model", mode="before")
    @classmethod
    def _limit_has_no_stages(cls, value: Any) -> Any:
        if value == "limit":
            raise ValueError(
                "bayes_stages infers the full model's beta and gamma, so it needs "
                "population_model=full; strategy=bayes can assume the limit"
            )
        return value

    @derived
    def inferred(self) -> Any:
        """The table that `best_for_nearest_population` reads."""
        return inferred_table(self.waste)


@rule
def best_for_nearest_population(u: float, v: float, world: InferenceWorld) -> float:
    """The best threshold in the (β, γ) population whose means are nearest to u and v."""
    row, column = int(min(u, 1.0) * STEPS + 0.5), int(min(v, 1.0) * STEPS + 0.5)
    threshold: float = world.inferred.threshold[row, column]
    return threshold
