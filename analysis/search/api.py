"""What users see as `matechoice.search`: theory, tables and plots.

Functions of theory take a world, made by `search.world(...)` or found in `result.world`.
"""

from typing import Any, cast

from abm.engine.setup import Setup
from abm.search.model import MateSearch
from abm.search.parameters import SearchWorld
from abm.search.race import Comparer
from analysis.search.curves import (
    choice_among,
    decision_times,
    error_rate,
    evidence_curve,
    first_response,
    mate_quality_distribution,
    mean_response,
    posterior_log_odds,
    response_curve,
)
from analysis.search.optimum import highest_cost
from analysis.search.plots import (
    plot_acceptance,
    plot_decision_times,
    plot_evidence,
    plot_inspection,
    plot_mate_quality,
    plot_mating_order,
    plot_unmated,
)
from analysis.search.policy import policy_for as best_policy
from analysis.search.tables import (
    decision_time_table,
    encounters,
    mate_quality_table,
    mating_order_table,
    response_table,
    unmated_table,
)

__all__ = [
    "Comparer",
    "best_policy",
    "choice_among",
    "decision_time_table",
    "decision_times",
    "encounters",
    "error_rate",
    "evidence_curve",
    "first_response",
    "highest_cost",
    "mate_quality_distribution",
    "mate_quality_table",
    "mating_order_table",
    "mean_response",
    "plot_acceptance",
    "plot_decision_times",
    "plot_evidence",
    "plot_inspection",
    "plot_mate_quality",
    "plot_mating_order",
    "plot_unmated",
    "posterior_log_odds",
    "response_curve",
    "response_table",
    "unmated_table",
    "world",
]


def world(**parameters: Any) -> SearchWorld:
    """The parameters of a search, checked as `simulate` checks them."""
    return cast(SearchWorld, Setup(MateSearch, parameters).world)
