"""What users see as `matechoice.courtship`: theory, tables and plots.

Functions of theory take a world, made by `courtship.world(...)` or found in `result.world`.
"""

from typing import Any, cast

from abm.courtship.model import Courtship
from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import bayes_threshold, taylor_coefficients
from abm.courtship.population import cross_section
from abm.engine.setup import Setup
from analysis.courtship.changing import ChangingEncounters
from analysis.courtship.competition import best_reply, equilibrium_threshold, mean_field
from analysis.courtship.cues import (
    limit_pool,
    population_means,
    stages_from_means,
    undisturbed_pool,
)
from analysis.courtship.general import Expansion, cue_pool, expand_threshold, threshold_for_cues
from analysis.courtship.lifetime import Encounters
from analysis.courtship.plots import (
    STAGE_COLOURS,
    plot_attractiveness,
    plot_cycle,
    plot_matings,
    plot_success,
    plot_thresholds,
)
from analysis.courtship.tables import (
    cross_section_of,
    densities,
    lives,
    mating_shares,
    success_curve,
)
from analysis.courtship.theory import informed_matings, optimal_threshold

__all__ = [
    "STAGE_COLOURS",
    "ChangingEncounters",
    "Encounters",
    "Expansion",
    "bayes_threshold",
    "best_reply",
    "cross_section",
    "cross_section_of",
    "cue_pool",
    "densities",
    "equilibrium_threshold",
    "expand_threshold",
    "informed_matings",
    "limit_pool",
    "lives",
    "mating_shares",
    "mean_field",
    "optimal_threshold",
    "plot_attractiveness",
    "plot_cycle",
    "plot_matings",
    "plot_success",
    "plot_thresholds",
    "population_means",
    "stages_from_means",
    "success_curve",
    "taylor_coefficients",
    "threshold_for_cues",
    "undisturbed_pool",
    "world",
]


def world(**parameters: Any) -> CourtshipWorld:
    """The parameters of courtship, checked as `simulate` checks them."""
    return cast(CourtshipWorld, Setup(Courtship, parameters).world)
