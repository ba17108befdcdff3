"""The printed counts tested and fitted, and the simulated studies summed up."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from experiments.chorus import printed
from experiments.chorus.printed import COUNTS, FEMALES
from matechoice import chorus

COMPARED_MODELS = ("plain", "shift", "gain", "shift+gain", "shared")
Fits = dict[str, chorus.JointFit]


def printed_tests() -> pd.DataFrame:
    """Each exact test done again. P is held as a logarithm, since one is below 1e-308."""
    rows = []
    for name, (splits, as_printed) in printed.SIGNIFICANCE_TESTS.items():
        if len(splits) == 2:
            test, log_p = "Fisher", math.log10(stats.fisher_exact(splits, "greater").pvalue)
        else:
            wins, n = splits[0][0], sum(splits[0])
            ways = sum(math.comb(n, k) for k in range(wins, n + 1))
            test, log_p = "sign", math.log10(ways) - n * math.log10(2)
        counts = " against ".join(f"{yes}:{no}" for yes, no in splits)
        rows.append((name, test, counts, as_printed, log_p))
    return pd.DataFrame(rows, columns=["comparison", "test", "counts", "printed", "log10_p"])


def fits() -> Fits:
    """One scale fitted to all twelve tests, under each account of how the two tasks differ."""
    return {model: chorus.joint_fit(COUNTS, model) for model in COMPARED_MODELS}


def compare_fits(fits: Fits, draws: int, seed: int) -> pd.DataFrame:
    """The models side by side. χ² rejects too often here, so its tests are also bootstrapped."""
    table = chorus.compare_models(COUNTS, draws=draws, seed=seed).set_index("model")
    goodness = chorus.bootstrap(fits["plain"], draws=draws, seed=seed)
    table.loc["plain", "bootstrap_p"] = goodness.p_value
    for model in ("shift", "shared"):
        extra = fits[model].intervals().iloc[-1]
        table.loc[model, ["low", "high"]] = extra["low"], extra["high"]
    return table


def fitted_counts(fits: Fits) -> pd.DataFrame:
    """The counts, with what three of the models expect."""
    expected = [
        fits[name].expected().add_suffix(f"_{name}") for name in ("plain", "shift", "shared")
    ]
    return pd.concat([COUNTS, *expected], axis=1)


def chuck_bonus(fits: Fits) -> pd.DataFrame:
    """How much more a chuck is worth in two-choice tests than alone, under three of the models."""
    rows = {}
    for model in ("plain", "shift+gain", "shared"):
        rich = chorus.joint_fit(COUNTS, model, bonus=printed.WITH_CHUCK)
        p_value = chorus.likelihood_ratio(fits[model], rich).p_value
        rows[model] = {**rich.intervals().loc["bonus"], "p_value": p_value}
    return pd.DataFrame.from_dict(rows, orient="index")


def printed_pairs() -> pd.DataFrame:
    """The four pairs with both kinds of test, taking 20 females where the paper gives no n."""
    rest = FEMALES - COUNTS["chose_a"] - COUNTS["chose_b"]
    counts = COUNTS.assign(no_response=rest, n_assumed=COUNTS["no_response"].isna())
    pairs = chorus.task_differences(counts)
    return pairs.join(chorus.single_tests(counts)[["low", "high"]])


def summarise(repeats: pd.DataFrame) -> pd.DataFrame:
    """For each female and estimator: medians, 95% ranges, and how often the paper is matched."""
    steep = repeats["slope"] >= printed.SLOPE
    shares = {
        "as_steep": steep,
        "as_steep_and_tight": steep & (repeats["r_squared"] >= printed.R_SQUARED),
        "as_many_excess": repeats["excess_no_response"] >= printed.EXCESS,
        **{f"{test}_rejects": repeats[f"{test}_p"] < 0.05 for test in ("slope", "excess")},
        "feature_rejects": np.where(
            repeats["feature_p"].isna(), np.nan, repeats["feature_p"] < 0.05
        ),
    }
    groups = repeats.assign(**shares).groupby(["female", "estimator"], sort=False)
    ranged = groups[["slope", "excess_no_response"]]
    columns = [
        groups[["slope", "r_squared", "excess_no_response", "latency_r_squared"]].median(),
        ranged.quantile(0.025).add_suffix("_low"),
        ranged.quantile(0.975).add_suffix("_high"),
        groups[list(shares)].mean(),
    ]
    return pd.concat(columns, axis=1).reset_index()
