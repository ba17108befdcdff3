"""The rules and processes that the Castellano study compares."""

from typing import NamedTuple


class Model(NamedTuple):
    """A rule, and whether it takes whole looks or a flow of evidence."""

    rule: str
    process: str


ABC, ABC_WALK = Model("abc", "diffusion"), Model("abc", "walk")
OBC, OBC_WALK = Model("obc", "diffusion"), Model("obc", "walk")
PLUGIN, MIXED = Model("obc_plugin", "diffusion"), Model("obc_mixed", "diffusion")
BEST, NO_CHOICE = Model("optimal", "walk"), Model("random", "walk")

MAIN = (ABC, OBC, ABC_WALK, OBC_WALK)
ALL_READINGS = (*MAIN, PLUGIN, MIXED)
OBC_READINGS = (MIXED, PLUGIN, OBC, OBC_WALK)
# The paper's results are for diffusions, and its text leaves OBC's open in these ways.
READINGS = {MIXED: "mixed diffusion", PLUGIN: "plug-in diffusion", OBC: "matched diffusion"}
DIFFUSIONS = (ABC, *READINGS)
FIGURE_4 = ((1, 4), (3, 8))  # the noise SD and the bound, for accurate and for noisy looks
EXACT = 1e-7  # the accuracy of theory; a smaller difference decides nothing
NAMES = {
    ABC: "ABC, diffusion",
    OBC: "OBC, matched diffusion",
    ABC_WALK: "ABC, walk",
    OBC_WALK: "OBC, walk",
    PLUGIN: "OBC, plug-in diffusion",
    MIXED: "OBC, mixed diffusion",
    BEST: "Best policy",
    NO_CHOICE: "No choice",
}


def abc_counterpart(model: Model) -> Model:
    """ABC with the same process."""
    return model._replace(rule="abc")
