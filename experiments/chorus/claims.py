"""Every claim of Phelps, Rand & Ryan (2006), with a verdict computed from the study's tables."""

import math
from collections.abc import Iterator
from itertools import product

import pandas as pd
from scipy.special import stdtr, stdtrit

from experiments.chorus import printed
from experiments.report.study import by_parts, by_share, count
from matechoice import Claim

ALPHA = 0.05
SAME = 0.01  # a difference in probability that no experiment of this size could see


def judge_model(exact: pd.DataFrame) -> Iterator[Claim]:
    """Study 1: how the tasks relate, from the surfaces of Figure 2."""
    gaps = (exact["unforced"] - exact["recognition"]).abs().groupby(exact["b"]).max()
    yield Claim(
        "Against a very weak rival, a two-choice test becomes a one-choice test.",
        "Exact probabilities, preferences from −3 to 3",
        f"The two differ by at most {gaps[0]:.2f} with a rival at the threshold, and by "
        f"{gaps.iloc[0]:.4f} with one 3 SD below it.",
        by_parts(gaps.iloc[0] < SAME),
    )
    gap = (exact["traditional"] - exact["forced"]).abs()
    yield Claim(
        "Leaving out females who do not respond is not the same as forcing a choice.",
        "Exact probabilities, preferences from −3 to 3",
        f"The chance of choosing a stimulus differs by up to {gap.max():.2f}.",
        by_parts(gap.max() > SAME),
    )


def judge_power(powers: pd.DataFrame) -> Iterator[Claim]:
    """Study 1: the two zones of Figure 3. Every row has a above b."""
    edge = powers["one-choice"] - powers["referent"]
    strong, marginal = powers["b"] >= 1, (powers["a"] <= 1) & (powers["b"] >= -1)
    yield Claim(
        "Two attractive calls are told apart better by playing each against a standard call (a "
        "referent) than by playing each alone.",
        "Both preferences 1 to 3 SD above the threshold",
        f"The referent design has more power at {count(edge[strong] < 0)} pairs of calls, by up to "
        f"{-edge[strong].min():.2f}.",
        by_share(edge[strong] < 0),
    )
    a, b = powers.loc[edge.idxmax(), ["a", "b"]]
    yield Claim(
        "Two barely acceptable calls are told apart better by playing each alone.",
        "Both preferences within 1 SD of the threshold",
        f"One-choice tests have more power than the referent design at {count(edge[marginal] > 0)} "
        f"pairs, by up to {edge[marginal].max():.2f}.",
        by_share(edge[marginal] > 0),
        f"Their largest advantage anywhere, {edge.max():.2f}, is at preferences "
        + f"({a:g}, {b:g}).".replace("-", "−"),
    )
    ahead = powers["one-choice"] > powers["two-choice"]
    example = powers.set_index(["a", "b"]).loc[(0, -1)]
    yield Claim(
        "That advantage of one-choice tests holds against two-choice tests in general.",
        "The same zone, with the same 40 females offered the two calls directly",
        f"One-choice tests win at {count(ahead[marginal])} pairs. At preferences (0, −1) their "
        f"power is {example['one-choice']:.2f}, the referent design's {example['referent']:.2f} "
        f"and the direct test's {example['two-choice']:.2f}.",
        by_share(ahead[marginal]),
        "Their advantage is due to the referent, which draws most females from both weak calls.",
    )


def judge_tests(tests: pd.DataFrame) -> Iterator[Claim]:
    """Study 2: the printed P values, and what they are taken to show."""
    tests = tests.set_index("comparison")
    log_p = tests["log10_p"]
    stated = tests[tests["printed"] != ""]
    agrees = stated["printed"].combine(stated["log10_p"], _matches).astype(bool)
    fisher = (stated["test"] == "Fisher") & ~stated["printed"].str.startswith("<")
    lost = (stated["log10_p"][fisher].between(math.log10(ALPHA / 2), math.log10(ALPHA))).sum()
    yield Claim(
        "Partly foreign whines are recognised weakly or not at all, and a chuck makes them more "
        f"attractive (Fisher's P = {', '.join(stated['printed'][fisher])}).",
        "The printed counts",
        f"One-tailed P = {', '.join(map(p_value, stated['log10_p'][fisher]))}.",
        by_parts(*agrees[fisher]),
        f"Two-tailed, {lost} of them would no longer be below {ALPHA}.",
    )
    yield Claim(
        "A whine too foreign to be recognised is recognised once it has a chuck (P < 0.001).",
        "13 of 20 females approach it with a chuck, 3 without, and 2 a silent speaker",
        f"One-tailed P = {p_value(log_p['40+ch against silence'])} against silence, and "
        f"{p_value(log_p['40+ch against 40nsf, each alone'])} against the whine with no chuck.",
        by_parts(agrees["40+ch against silence"], not _found(log_p["40nsf against silence"])),
    )
    sign = stated[stated["test"] == "sign"].drop("more non-responses than expected")
    yield Claim(
        "Females prefer a whine with a chuck to the same whine without (P < 0.001).",
        f"Sign tests on {', '.join(sign['counts'])}",
        f"One-tailed P = {', '.join(map(p_value, sign['log10_p']))}.",
        by_parts(*agrees[sign.index]),
    )
    names = (
        "20+ch against 20nsf, each with the whine",
        "the whine over 20nsf",
        "20+ch over the whine",
    )
    contrast, before, after = log_p[list(names)]
    yield Claim(
        "A chuck reverses the preference for the species' own whine.",
        "It beats a partly foreign whine 9:3, and loses 4:10 when that has a chuck",
        f"The change is significant (P = {p_value(contrast)}). The preferences on their own have "
        f"P = {p_value(before)} and {p_value(after)}, one-tailed.",
        by_parts(*map(_found, (contrast, before, after))),
    )


def judge_scale(models: pd.DataFrame, bonus: pd.DataFrame) -> Iterator[Claim]:
    """Study 3's conclusions, put to the twelve tests whose counts are printed."""
    plain, shift, shared = (models.loc[name] for name in ("plain", "shift", "shared"))
    setting = "One scale fitted to the 12 printed tests"
    yield Claim(
        "One scale of preference explains both one-choice and two-choice tests.",
        setting,
        f"The paper's model leaves a deviance of {plain['deviance']:.1f} on {plain['df']:.0f} df "
        f"(bootstrap P = {plain['bootstrap_p']:.3f}). If a share {shared['shared_noise']:.2f} "
        f"({shared['low']:.2f} to {shared['high']:.2f}) of the noise is common to both calls, "
        f"it is {shared['deviance']:.1f} on {shared['df']:.0f} (P = {shared['p_value']:.2f}).",
        by_parts(
            min(plain["bootstrap_p"], shared["ratio_bootstrap_p"]) >= ALPHA,
            models["p_value"].max() >= ALPHA,
        ),
        "Shared noise is not in the paper, and is exploratory: the tests are few, and females may "
        "have served in several.",
    )
    estimate, low, high = bonus.loc["shared", ["estimate", "low", "high"]]
    yield Claim(
        "The chuck counts for no more in two-choice tests than in one-choice tests.",
        setting,
        f"A bonus for the chuck has P = {', '.join(f'{p:.2f}' for p in bonus['p_value'])} in the "
        "paper's model, with a shifted and sharpened scale, and with shared noise. In the last it "
        + f"is {estimate:.2f} SD ({low:.2f} to {high:.2f}).".replace("-", "−"),
        by_parts(*(bonus["p_value"] >= ALPHA)),
        "These counts could not detect a small bonus.",
    )
    yield Claim(
        "Females raise their threshold when they hear two calls.",
        setting,
        f"The fitted rise is {shift['shift']:.2f} SD ({shift['low']:.2f} to {shift['high']:.2f}; "
        f"bootstrap P = {shift['ratio_bootstrap_p']:.3f}). Its AIC is {shift['aic']:.1f}, against "
        f"{shared['aic']:.1f} for shared noise with no rise.",
        by_parts(shift["low"] > 0, shift["low"] > 0 and shift["aic"] < models["aic"].min() + 2),
        "The claim holds in full only if no other account fits clearly better.",
    )


def judge_study_3(
    tests: pd.DataFrame, pairs: pd.DataFrame, summary: pd.DataFrame
) -> Iterator[Claim]:
    """Study 3's summaries. Their counts are not printed, so only arithmetic can check them."""
    df, half_digit = printed.PAIRS - 2, (-0.005, 0.005)
    ends = [
        _slope_interval(printed.SLOPE + i, printed.R_SQUARED + j, df)
        for i, j in product(half_digit, half_digit)
    ]
    fits = [
        min(limits) - 0.005 <= stated <= max(limits) + 0.005
        for stated, limits in zip(printed.SLOPE_INTERVAL, zip(*ends, strict=True), strict=True)
    ]
    low, high = _slope_interval(printed.SLOPE, printed.R_SQUARED, df)
    r2 = printed.LATENCY_R_SQUARED
    latency_p = 2 * stdtr(df, -math.sqrt(df * r2 / (1 - r2)))
    plain = summary[summary["female"] == summary["female"].iloc[0]].set_index("estimator")
    yield Claim(
        "Over 29 pairs of calls, the slope between the two tasks has a textbook interval of 1.35 "
        "to 1.80, and the trend in latency has P < 0.001.",
        "Arithmetic on the printed summaries, allowing for their rounding",
        f"The printed slope and R² imply an interval of {low:.2f} to {high:.2f}, and the R² of "
        f"latency implies P = {latency_p:.4f}.",
        by_parts(*fits, latency_p < 0.001),
        "The pairs share their one-choice tests, so such intervals are too narrow.",
    )
    excess = tests.set_index("comparison").loc["more non-responses than expected", "log10_p"]
    tight = plain["as_steep_and_tight"].max()
    x, y = pairs["one_choice"], pairs["two_choice"]
    yield Claim(
        "Differences in two-choice tests are 1.58 times those in one-choice tests (R² = 0.88), "
        "with or without a chuck (permutation P = 0.249).",
        f"Only {len(pairs)} of the {printed.PAIRS} pairs are printed",
        f"Cannot be recomputed. The printed pairs give a slope of {x @ y / (x @ x):.2f} through "
        "the origin, if the two tests that give no n had 20 females.",
        "untestable",
        f"In simulated studies of the paper's model, {plain['as_steep'].min():.1%} to "
        f"{plain['as_steep'].max():.1%} are as steep, depending on how empty cells are estimated, "
        f"and {f'at most {tight:.2%}' if tight else 'none'} also have so high an R².",
    )
    yield Claim(
        "In 24 of 29 two-choice tests, more females fail to respond than one-choice tests predict.",
        "The non-responses of most tests are not printed",
        f"Cannot be recomputed. Taken as printed, it gives a sign test P of {p_value(excess)}.",
        "untestable",
        f"In simulated studies of the paper's model the median is "
        f"{plain['excess_no_response'].iloc[0]:.0f}, and {plain['as_many_excess'].iloc[0]:.1%} "
        f"reach {printed.EXCESS}.",
    )
    waiting = summary.loc[summary["estimator"] == "Jeffreys", "latency_r_squared"].dropna()
    yield Claim(
        "Females listen for longer when the choice is harder (R² = 0.34).",
        "No latency is printed, and the paper's model predicts none",
        "Cannot be recomputed.",
        "untestable",
        f"Simulated females who wait for a clear lead give a median R² of {waiting.min():.2f} to "
        f"{waiting.max():.2f}.",
    )


def p_value(log10_p: float) -> str:
    """A P value to two figures, however small."""
    if log10_p > -5:
        return f"{10**log10_p:.{1 - math.floor(log10_p)}f}"
    power = str(math.floor(log10_p)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{10 ** (log10_p % 1):.1f} × 10{power}"


def _found(log10_p: float) -> bool:
    return log10_p < math.log10(ALPHA)


def _matches(as_printed: str, log10_p: float) -> bool:
    if as_printed.startswith("<"):
        return log10_p < math.log10(float(as_printed[1:]))
    return f"{10**log10_p:.{len(as_printed) - 2}f}" == as_printed


def _slope_interval(slope: float, r_squared: float, df: int) -> tuple[float, float]:
    reach = stdtrit(df, 0.975) * slope * math.sqrt((1 - r_squared) / r_squared / df)
    return slope - reach, slope + reach
