"""Do one-choice and two-choice tests measure one scale? The analyses of the paper's study 3.

Every pair of stimuli that was tested both together and apart gives two estimates of one difference
in preference. Pairs share their one-choice tests, so textbook P values are too small, and
`compare_tasks` calibrates them by simulation.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.chorus.studies import Studies
from analysis.estimation.comparison import Bootstrap, check_draws
from analysis.estimation.joint import joint_fit

MOST_CELLS = 20_000_000  # tests times draws
_CALIBRATED = {
    "origin_slope": "slope_p",
    "excess_no_response": "excess_p",
    "feature_residual": "feature_p",
}


def task_differences(counts: pd.DataFrame, *, limit: float | None = None) -> pd.DataFrame:
    """The pairs that have both kinds of test, with the difference a less b from each kind.

    Adds one_choice, two_choice and expected_no_response, which is N(1 − p_a)(1 − p_b). Estimates
    carry the Jeffreys penalty, or with a `limit` are maximum likelihood confined to ±limit.
    """
    studies = Studies.of(counts)
    x, y = studies.differences(limit)
    pairs = counts.iloc[studies.rows[:, studies.paired].ravel()]
    expected = studies.expected_no_response().ravel()
    return pairs.assign(one_choice=x.ravel(), two_choice=y.ravel(), expected_no_response=expected)


def task_statistics(
    counts: pd.DataFrame,
    *,
    limit: float | None = None,
    featured: Collection[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """The paper's statistics with their textbook P values, one row for each `study` of the table.

    `slope`, `intercept` and `r_squared` regress two-choice on one-choice differences, with pairs
    turned at random by `seed`; `origin_slope` needs no turning, and `slope_p` tests it against 1.
    `excess_no_response` counts tests with more non-responders than expected. `feature_residual` is
    the mean residual of pairs that set a `featured` stimulus against another. A `latency` column
    is regressed on the size of the one-choice difference.
    """
    return Studies.of(counts).statistics(limit, featured, seed)


def compare_tasks(
    counts: pd.DataFrame,
    *,
    limit: float | None = None,
    featured: Collection[str] = (),
    draws: int = 2000,
    seed: int = 0,
) -> pd.DataFrame:
    """Test whether two-choice tests are sharper, less often answered, or favour a feature.

    Each statistic stands beside its median in experiments drawn from the fitted plain model, and
    `calibrated_p` is the share of those that reach it. All tests are one-sided.
    """
    check_draws(draws)
    studies = Studies.of(counts)
    if len(studies.cells) > 1:
        raise InputError("compare_tasks takes one study at a time")
    if draws * len(counts) > MOST_CELLS:
        raise InputError(f"{len(counts):,} tests allow {MOST_CELLS // len(counts):,} draws")
    observed = studies.statistics(limit, featured, seed).iloc[0]
    chances = np.nan_to_num(joint_fit(counts).chances)
    trials, rng = studies.tests.trials.astype(int), np.random.default_rng(seed)
    cells = rng.multinomial(trials, chances / chances.sum(1, keepdims=True), (draws, len(trials)))
    redrawn = replace(studies, cells=np.where(np.isnan(studies.cells), np.nan, cells), latency=None)
    drawn = redrawn.statistics(limit, featured, seed, permute=False)
    rows = [
        (name, value, drawn[name].median(), observed[p], Bootstrap(value, drawn[name]).p_value)
        for name, p in _CALIBRATED.items()
        if not math.isnan(value := observed.get(name, math.nan))
    ]
    return pd.DataFrame(
        rows, columns=["statistic", "value", "median", "textbook_p", "calibrated_p"]
    )
