"""The server's page for the chorus."""

from collections.abc import Mapping
from typing import Any

from experiments.server.page import Page
from experiments.server.views.chorus import views

POND = {"females": 600, "callers": 8, "pond_size": 20, "distance_cost": 0.5, "replicates": 5}
# Where distance costs nothing, each visit to a pond is one of the paper's trials.
ARENA = {"females": 600, "pond_size": 3, "replicates": 5}


def idle(values: Mapping[str, Any]) -> set[str]:
    return {
        *(() if values["pond_size"] else ("night_length", "distance_cost", "mate_time")),
        *(() if values["preferences"] is None else ("mean_preference", "preference_sd")),
        *(("threshold",) if values.get("forced") and values["rule"] == "strongest" else ()),
        *(("margin",) if values.get("looks") == 1 and values.get("deadline") == "settle" else ()),
    }


PAGE = Page(
    title="Chorus",
    summary=(
        "Each female frog hears every caller through noise, and goes to the one who sounds best "
        "if he passes her threshold (Phelps, Rand & Ryan 2006). As more females come, the share "
        "who take each caller settles on its exact probability."
    ),
    presets={
        "A night at the pond": POND,
        "Two-choice test": ARENA | {"preferences": (1.0, 0.5)},
        "One-choice test": ARENA | {"preferences": (0.5,)},
        "Forced choice": ARENA | {"preferences": (1.0, 0.5), "forced": True},
        "She waits for a clear lead": ARENA | {"preferences": (1.0, 0.5), "looks": 5},
        "Mated males fall silent": POND | {"females": 150, "mate_time": 10},
    },
    views=views,
    time_unit="minutes",
    idle=idle,
    rivals={"callers": "preferences", "preferences": "callers"},
)
