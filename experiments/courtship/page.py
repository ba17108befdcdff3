"""The server's page for courtship."""

from collections.abc import Mapping
from typing import Any

from experiments.server.page import Page
from experiments.server.views.courtship import views

# The paper's females, as individuals who can be watched: as there, mating does not change them.
POOL = {"males": 300, "females": 5000, "mating_resets": False, "replicates": 5}
RIVALS = {"females": 2000, "prevalence": 0.1, "mating_resets": True, "cycle_time": 120}


def idle(values: Mapping[str, Any]) -> set[str]:
    return set() if values["females"] else {"cycle_time", "mating_resets", "burn_in"}


PAGE = Page(
    title="Courtship",
    summary=(
        "Female flies grow more attractive through a cycle in which they only briefly accept, and "
        "each male courts those above his threshold (Lange & Dukas 2009). From his refusals and "
        "matings he learns a threshold, which is held here against the best fixed one."
    ),
    presets={
        "Linear learners": POOL,
        "Bayesian learners": POOL | {"strategy": "bayes"},
        "No innate knowledge": POOL | {"knowledge": 0},
        "No memory": POOL | {"memory": 0},
        "A fixed threshold": POOL | {"strategy": "fixed"},
        "The paper's endless pool": {},
        "Rivals deplete the pool": POOL | RIVALS,
    },
    views=views,
    time_unit="minutes",
    idle=idle,
)
