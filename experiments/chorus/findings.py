"""What the study found that Phelps, Rand & Ryan (2006) do not claim. None is a verdict on them."""

import math
from collections.abc import Iterator

import pandas as pd

from experiments.chorus import printed
from experiments.chorus.claims import ALPHA, TWELVE
from experiments.chorus.wording import deviance, minus, p_value
from experiments.report.study import Finding, count


def on_power(powers: pd.DataFrame) -> Iterator[Finding]:
    marginal = powers[(powers["a"] <= 1) & (powers["b"] >= -1)]
    example = powers.set_index(["a", "b"]).loc[(0, -1)]
    yield Finding(
        "Near the threshold, a direct two-choice test does better than either of the paper's "
        "designs. The referent design is weak there because the referent draws most females.",
        "Both preferences within 1 SD of the threshold; the same 40 females offered the two calls",
        f"It beats one-choice tests at {count(marginal['two-choice'] > marginal['one-choice'])} "
        f"pairs. At preferences (0, −1) its power is {example['two-choice']:.2f}, against "
        f"{example['one-choice']:.2f} alone and {example['referent']:.2f} with a referent.",
        "figure-3",
    )


def on_counts(
    tests: pd.DataFrame, models: pd.DataFrame, bonus: pd.DataFrame, rivals: pd.DataFrame
) -> Iterator[Finding]:
    log_p = tests.set_index("comparison")["log10_p"]
    yield Finding(
        "The reversal of preference rests on the contrast between two tests. Neither preference is "
        "significant on its own, and the paper does not say that either is.",
        "Sign tests of 9:3 and 10:4",
        f"One-tailed P = {p_value(log_p['the whine over 20nsf'])} and "
        f"{p_value(log_p['20+ch over the whine'])}.",
        "figure-5",
    )
    shared, shift = models.loc["shared"], models.loc["shift"]
    rho = shared["shared_noise"]
    yield Finding(
        "Noise that two calls share fits the counts better than a raised threshold. Females who "
        "differ lastingly in threshold would give exactly that. It is exploratory: the tests are "
        "few, and females may have served in several.",
        TWELVE,
        f"A share of {rho:.2f} ({shared['low']:.2f} to {shared['high']:.2f}) leaves a deviance of "
        f"{shared['deviance']:.1f}, against {shift['deviance']:.1f}, both on {shared['df']:.0f} "
        f"df. It equals an SD of thresholds {math.sqrt(rho / (1 - rho)):.1f} times that of the "
        f"noise. Beside it, the fitted rise in threshold falls from {minus(shift['shift'])} to "
        f"{minus(rivals.loc['strongest'].loc['shift+shared', 'shift'])} SD.",
        "figure-5",
    )
    one_scale = rivals.loc[("strongest", "shift")]
    yield Finding(
        "The counts exclude a hierarchy whose first stage rejects 40nsf, as the paper's do. They "
        "cannot exclude a laxer one, which on these calls is the same as one scale.",
        f"{TWELVE}; the chuck gated by a criterion that 40nsf passes, with a raised threshold",
        f"It leaves a deviance of {deviance(one_scale)}. A chuck on a still more foreign whine "
        "would test it.",
        "rival-rules",
    )
    low, high = bonus.loc["shared", ["low", "high"]]
    yield Finding(
        "The printed counts are too few to exclude a bonus or a penalty for the chuck.",
        TWELVE,
        f"In two-choice tests its 95% interval is {minus(low)} to {minus(high)} SD with shared "
        f"noise, and {' to '.join(map(minus, bonus.loc['shift+gain', ['low', 'high']]))} with a "
        "raised threshold and less noise.",
    )


def on_studies(summary: pd.DataFrame) -> Iterator[Finding]:
    plain = summary[summary["female"] == summary["female"].iloc[0]]
    first, tight = plain.iloc[0], plain["as_steep_and_tight"].max()
    setting = "Simulated studies of the basic model, from assumed preferences"
    yield Finding(
        "The slope between the tasks depends on how a result such as 14:0 is estimated, but that "
        "alone would seldom give the paper's slope together with its R².",
        setting,
        f"Across estimators the median slope is {plain['slope'].min():.2f} to "
        f"{plain['slope'].max():.2f}. Up to {plain['as_steep'].max():.1%} of studies reach "
        f"{printed.SLOPE}, and {f'up to {tight:.2%}' if tight else 'none'} also reach its R².",
        "ours-for-figure-6",
    )
    yield Finding(
        "Pairs share their one-choice tests, so textbook tests on them can reject too often. The "
        "paper's excess of non-responses is large enough to stand all the same.",
        setting,
        f"At the {ALPHA:.0%} level, the sign test of non-responses raises a false alarm in "
        f"{first['excess_rejects']:.0%} of studies and the permutation test in "
        f"{first['feature_rejects']:.0%}. A count of {printed.EXCESS} is reached in "
        f"{first['as_many_excess']:.1%}.",
        "ours-for-figure-7",
    )
    excess = summary[summary["estimator"] == "Jeffreys"].set_index("female")["excess_no_response"]
    yield Finding(
        "A Bayesian who defers her decision gives the paper's longer latencies, but gives its "
        "excess of non-responses only if the test can end before she has decided.",
        "Simulated studies, with preferences matched to the same one-choice responses",
        f"The median number of tests with an excess is {excess['defers']:.0f} of {printed.PAIRS} "
        f"if she always decides, and {excess['defers, cut short']:.0f} if the test ends after a "
        f"few looks. The basic model gives {first['excess_no_response']:.0f}.",
        "ours-for-figure-7",
    )


def on_individuals(differing: pd.DataFrame) -> Iterator[Finding]:
    at_one = differing[differing["sd"] == 1].set_index("differ_in")["theory"]
    yield Finding(
        "In tests of one trial each, the lasting preferences that eq. 1 gives each female cannot "
        "be told from noise, nor her lasting threshold from shared noise. Repeated trials show "
        "them.",
        "The calls of Figure 1, with lasting differences as large as the noise",
        f"The repeatability of her choice, from 0 for chance to 1, is {at_one['preference']:.2f} "
        f"if preferences differ and {at_one['threshold']:.2f} if thresholds do.",
        "individual-females",
    )
