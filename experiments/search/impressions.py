"""Simulated first impressions, counted in classes beside their theory."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import norm

from matechoice import search

FEWEST = 5  # good and poor males in a class, below which their log-odds are mostly noise


def impression_table(
    world: Mapping[str, float], quality: pd.Series, seen: pd.Series
) -> pd.DataFrame:
    """Densities of quality and of impressions, and the log-odds of a good male given each."""
    mean, spread, noise = world["mean_quality"], world["quality_sd"], world["noise_sd"]
    value, width = np.linspace(mean - 4 * spread, mean + 4 * spread, 97, retstep=True)
    edges = np.append(value, value[-1] + width) - width / 2
    table = pd.DataFrame({"value": value})
    good = mean + 1.5 * spread
    for name, values, centre, sd in [
        ("quality", quality, mean, spread),
        ("impression", seen, mean, np.hypot(spread, noise)),
        ("one_male", seen - quality + good, good, noise),
    ]:
        counts = np.histogram(values, edges)[0]
        table[name] = counts / (len(values) * width)
        table[f"{name}_se"] = np.sqrt(counts) / (len(values) * width)
        table[f"{name}_theory"] = norm.pdf(value, centre, sd)

    sides = np.array([np.histogram(seen[(quality > mean) == up], edges)[0] for up in (True, False)])
    above, below = np.where(sides.min(axis=0) >= FEWEST, sides, np.nan)
    table["log_odds"], table["log_odds_se"] = np.log(above / below), np.sqrt(1 / above + 1 / below)
    for name, rule in ("log_odds_theory", "obc"), ("linear_theory", "abc"):
        table[name] = search.evidence_curve(search.world(rule=rule, **world), value)["evidence"]
    return table
