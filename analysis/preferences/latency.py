"""Are harder choices slower? Rank correlations of latency with the fitted preferences."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from analysis.arrays import Floats, Integers
from analysis.preferences.counts import Pooled
from analysis.preferences.joint import JointFit


def timed_trials(
    fit: JointFit, pooled: Pooled, latency: Floats, individual: Integers
) -> pd.DataFrame:
    """The timed responses, each with the ease of its test.

    Ease is the lead of the most preferred stimulus over the next or, alone, its preference.
    """
    ease = np.full(len(pooled.first), np.nan)
    for block in fit.design.likelihood.blocks:
        ranked = np.sort(block.coordinates(fit.best.theta)[:, : block.size])
        ease[block.rows] = ranked[:, -1] - (ranked[:, -2] if block.size > 1 else 0)
    columns = {
        "tests": np.where(pooled.rows.sizes > 1, "choice", "one-choice"),
        "ease": ease[pooled.test].round(6),  # so that equal tests tie in rank
        "latency": latency,
        "individual": individual,
    }
    return pd.DataFrame(columns)[pooled.rows.chosen.any(axis=1)].dropna()


def latency_tests(timed: pd.DataFrame) -> pd.DataFrame:
    """Spearman's correlation of latency with ease, for each kind of test; NaN if one is fixed."""
    rows = [
        (kind, len(trials), trials["latency"].median(), *_spearman(trials))
        for kind, trials in timed.groupby("tests")
    ]
    return pd.DataFrame(rows, columns=["tests", "trials", "median_latency", "spearman", "p_value"])


def _spearman(trials: pd.DataFrame) -> tuple[float, float]:
    if len(trials) < 3 or trials["ease"].nunique() < 2 or trials["latency"].nunique() < 2:
        return np.nan, np.nan
    x, y = ((r - r.mean()) / r.std(ddof=0) for r in (trials[c].rank() for c in ("ease", "latency")))
    correlation = float(np.mean(x * y))
    error = np.sqrt(max(1 - correlation**2, 1e-24) / (len(trials) - 2))
    p_value = 2 * stdtr(len(trials) - 2, -abs(correlation) / error)
    who, animals = pd.factorize(trials["individual"])
    if 1 < len(animals) < len(trials):  # the slope of rank on rank, with a sandwich by individual
        scores = np.bincount(who, x * (y - correlation * x))
        error = np.sqrt(scores @ scores * len(animals) / (len(animals) - 1)) / len(trials)
        p_value = max(
            p_value, 2 * stdtr(len(animals) - 1, -abs(correlation) / max(float(error), 1e-12))
        )
    return float(correlation), float(p_value)


def latency_bands(timed: pd.DataFrame, bands: int = 8) -> pd.DataFrame:
    """The quartiles of latency in bands of ease, each with about as many trials."""
    rows = []
    for kind, trials in timed.groupby("tests"):
        band = trials["ease"]
        if band.nunique() > bands:
            band = pd.qcut(band, bands, labels=False, duplicates="drop")
        for _, part in trials.groupby(band):
            quartiles = part["latency"].quantile([0.25, 0.5, 0.75])
            rows.append((kind, part["ease"].mean(), len(part), *quartiles))
    return pd.DataFrame(rows, columns=["tests", "ease", "trials", "lower", "median", "upper"])
