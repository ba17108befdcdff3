"""From a learner's two beliefs to a threshold, by tables that are worked out before the run."""

from typing import Any

import numpy as np

from abm.compiler.sources import rule
from abm.courtship.beliefs import LearnerWorld
from abm.courtship.policy import (
    PIECES,
    TERMS,
    bayes_threshold,
    taylor_coefficients,
    threshold_table,
)
from abm.engine.parameters import derived

POWERS = [(h, j) for h in range(4) for j in range(4 - h)]
EXPANSION = np.dtype([(f"b{h}{j}", "f8") for h, j in POWERS], align=True)


class ExpansionWorld(LearnerWorld):
    """A world with the best threshold expanded about the true means."""

    @derived
    def expansion(self) -> Any:
        """The coefficients b00 to b30 of eq. 21, the two slopes scaled."""
        b = taylor_coefficients(self.waste)
        terms = (b[h, j] * (self.slope_scale if h + j == 1 else 1) for h, j in POWERS)
        return np.array(tuple(terms), EXPANSION)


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
        return threshold_table(self.waste)


@rule
def best_if_true(u: float, v: float, world: BayesWorld) -> float:
    """b(u, v) to ten digits: from the table, or by Newton's method where that has a gap."""
    place = PIECES * u / (u + v + 1e-300)  # both means are 0 if his initial threshold is
    piece = int(place)
    share: float = world.solved.terms[piece, 0]
    for term in range(1, TERMS):
        share = share * (place - piece) + world.solved.terms[piece, term]
    return (u + v) * share if share >= 0 else bayes_threshold(u, v, world.waste)
