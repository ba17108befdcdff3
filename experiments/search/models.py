"""The rules and processes that the Castellano study compares, and their rows in its tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Model(NamedTuple):
    rule: str
    process: str


ABC, ABC_WALK = Model("abc", "diffusion"), Model("abc", "walk")
OBC, OBC_WALK = Model("obc", "diffusion"), Model("obc", "walk")
PLUGIN, MIXED = Model("obc_plugin", "diffusion"), Model("obc_mixed", "diffusion")
BEST, NO_CHOICE = Model("optimal", "walk"), Model("random", "walk")

MAIN = (ABC, OBC, ABC_WALK, OBC_WALK)
ACCUMULATORS = (*MAIN, PLUGIN, MIXED)
NAMES = {
    ABC: "ABC, diffusion",
    OBC: "OBC, diffusion",
    ABC_WALK: "ABC, walk",
    OBC_WALK: "OBC, walk",
    PLUGIN: "OBC, plug-in diffusion",
    MIXED: "OBC, mixed diffusion",
    BEST: "Best policy",
    NO_CHOICE: "No choice",
}


def rival(model: Model) -> Model:
    """ABC with the same process."""
    return model._replace(rule="abc")


def rows_of(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    return table[(table["rule"] == model.rule) & (table["process"] == model.process)]


def difference(best: pd.DataFrame, model: Model, other: Model) -> pd.DataFrame:
    """One model's payoff less another's at each cost. Their runs are independent."""
    first, second = (rows_of(best, each).set_index("cost") for each in (model, other))
    table = first[["payoff", "payoff_theory"]] - second[["payoff", "payoff_theory"]]
    return table.assign(payoff_se=np.hypot(first["payoff_se"], second["payoff_se"])).reset_index()
