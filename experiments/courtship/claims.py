"""Every claim of Lange & Dukas (2009) with its verdict, under each reading where that matters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from experiments.courtship import tables
from experiments.courtship.design import CELL, MAIN_READINGS, READINGS, STARTS, TRUE_MEANS
from experiments.courtship.findings import (
    HIGH,
    NEAR,
    PAPER_ERROR,
    RANKED,
    STATEMENTS,
    Grid,
    by_margins,
    is_clear,
    together,
)
from experiments.report.study import by_parts, by_readings, count
from matechoice import Claim

ByReading = Mapping[str, Sequence[Claim]]  # the same claims, as judged under each reading


def across_readings(judged: ByReading) -> Iterator[Claim]:
    """Each claim once, with its verdict under every reading.

    It quotes the measurements of the main readings, and of the first other under which it holds.
    """
    for versions in zip(*judged.values(), strict=True):
        under = dict(zip(judged, versions, strict=True))
        verdicts = {READINGS[name]: claim.verdict for name, claim in under.items()}
        quoted = [name for name in MAIN_READINGS if name in under]
        if all(under[name].verdict != "holds" for name in quoted):
            quoted += [name for name, claim in under.items() if claim.verdict == "holds"][:1]
        verdict = by_readings(verdicts)
        measured = (
            f"{READINGS[name].capitalize()}: {under[name].measured}" for name in quoted or under
        )
        yield replace(versions[0], measured=" ".join(measured), verdict=verdict, readings=verdicts)


def evidence(judged: ByReading) -> pd.DataFrame:
    """What was measured for each claim under each reading."""
    rows = [
        (claim.claim, READINGS[reading], claim.measured, claim.verdict)
        for versions in zip(*judged.values(), strict=True)
        for reading, claim in zip(judged, versions, strict=True)
    ]
    return pd.DataFrame(rows, columns=["claim", "reading", "measured", "verdict"])


def judge_theory(errors: pd.DataFrame) -> Iterator[Claim]:
    """The claims that need no comparison of strategies."""
    yield from judge_optimum(tables.costs(), tables.surfaces(), tables.optima())
    runs = errors.dropna(subset="reading").groupby("reading", sort=False)
    yield from across_readings({reading: [judge_errors(own)] for reading, own in runs})


def judge_optimum(costs: pd.DataFrame, beliefs: pd.DataFrame, optima: pd.DataFrame) -> list[Claim]:
    """The claims about the best threshold, from the tables of Figures 3 and 4 and of optima."""
    best = costs.groupby("prevalence")["best_threshold"].first()
    curve = costs[costs["prevalence"] == 0.01].set_index("threshold")["relative_cost"]
    flat = curve.index[curve < curve.min() * (1 + PAPER_ERROR / 100)]
    small = costs[costs["du"].abs().between(1e-9, 0.011)].sort_values("ratio")
    slopes = (small["correction"] / small["du"]).groupby(small["ratio"]).mean()
    ridge = float(np.interp(0, slopes, slopes.index))
    near = beliefs[(abs(beliefs[["u", "v"]] / list(TRUE_MEANS) - 1) <= 0.25).all(axis=1)]
    bend = (near["bayes"] - near["linear"]).abs().max()
    spread = optima.groupby("cost_ratio")["best_threshold"].agg(np.ptp).max()
    likeliest = optima["acceptance"].max()
    return [
        Claim(
            "At the best threshold, a courted female's chance of accepting is below one half.",
            "1% of females accept; several costs", f"It is at most {likeliest:.3f}.",
            by_parts(likeliest < 0.5),
            "This is an easy test, since accepting females are so rare in the paper's example.",
            place="Section 2.2", pass_mark="It is below 0.5.", figure="figure-4",
        ),
        Claim(
            "The best threshold depends on costs only through the ratio of the time that a refusal "
            "wastes to the time of a search, and not on mating time.",
            f"The mating rate maximised numerically in {len(optima)} sets of four durations",
            f"At the same ratio it differs by {spread:.6f} at most.", by_parts(spread < 1e-4),
            place="Section 2.3", pass_mark="It differs by less than 0.0001.",
        ),
        Claim(
            "The best threshold is near 0.18.", "0.1%, 1% and 10% of females accept",
            "It is {:.3f}, {:.3f} and {:.3f}.".format(*best), by_parts(*(abs(best - 0.18) < 0.01)),
            place="Figure 4A", pass_mark="Each is within 0.01 of 0.18.", figure="figure-4",
        ),
        Claim(
            "The cost of a mating is nearly constant over a wide range of low thresholds.",
            "1% of females accept",
            f"It is within 1% of its least from {flat.min():.2f} to {flat.max():.2f}.",
            by_parts(flat.max() - flat.min() >= 0.1), place="Figure 4A",
            pass_mark="It is within 1% of its least over a tenth of the scale.", figure="figure-4",
        ),
        Claim(
            "Beliefs keep fitness at its maximum if they move along a ridge with Δv/Δu = 0.73.",
            "Small changes in u and v, the believed means of refusing and of accepting females",
            f"The ratio is {ridge:.3f}.",
            by_parts(round(ridge, 2) == 0.73), place="Section 3.3", pass_mark="It rounds to 0.73.",
            figure="figure-4",
        ),
        Claim(
            "The surface of the best threshold is almost flat around the point of expansion.",
            "Both means within a quarter of their true values",
            f"It departs from its tangent plane by at most {bend:.3f}.", by_parts(bend < NEAR),
            place="Section 4.3", figure="figure-3",
            pass_mark=f"It departs by less than {NEAR}, which costs about 0.3% of matings.",
        ),
    ]  # fmt: skip


def judge_errors(errors: pd.DataFrame) -> Claim:
    """The paper's bound on its sampling error."""
    error = errors["counted_error"][errors["matings"] >= 2]
    below = error < PAPER_ERROR
    return Claim(
        "Sampling error is below 1%.",
        "Matings counted in 10,000 males, in each run of the grid where they average 2 or more",
        f"It is below 1% in {count(below)} runs, with a median of {error.median():.2f}%.",
        by_parts(below.all(), below.mean() > 0.5),
        "The paper's males mate about three times. Under some of our readings a learner seldom "
        "mates, and his relative error is then larger.",
        place="Section 4.2; Figure 6", figure="figure-6",
        pass_mark="The standard error is below 1% of the mean in every run; in part, in most.",
    )  # fmt: skip


def _on_grids(grids: Mapping[str, Grid]) -> ByReading:
    return {
        reading: [
            Claim(each.claim, each.setting, *judgement, each.note, place=each.place,
                  pass_mark=each.pass_mark, figure=each.figure)
            for each, judgement in zip(STATEMENTS, grid.judgements, strict=True)
        ]
        for reading, grid in grids.items()
    }  # fmt: skip


def judge_strategies(grids: Mapping[str, Grid]) -> Iterator[Claim]:
    """The claims about the five strategies, from a grid of runs for each reading."""
    return across_readings(_on_grids(grids))


def by_reading(grids: Mapping[str, Grid]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The verdict on each claim about strategies under each reading, and what each rests on."""
    found = evidence(_on_grids(grids))
    verdicts = found.pivot_table("verdict", "claim", "reading", aggfunc="first", sort=False)
    return verdicts.reset_index().rename_axis(columns=None), found


def judge_size(grid: Grid, wide: pd.DataFrame) -> Claim:
    """The size of the gain, which rests on initial thresholds that the paper does not give."""
    gains = tables.gain_by_starts(wide)
    tops = np.arange(round(100 * grid.best_threshold), round(100 * gains.index[-1]) + 1) / 100
    fitting = tops[pd.Series(np.interp(tops, gains.index, gains)).between(3, 4)]
    measured = (
        f"The best gain is {grid.gain.max().max():.1f}% with starts up to {STARTS[-1]}, and "
        f"{gains.iloc[-1]:.0f}% with starts up to {gains.index[-1]}. "
    )
    if len(fitting):
        measured += (
            f"It would hold if the highest start were {fitting[0]:.2f} to {fitting[-1]:.2f}."
        )
    else:
        measured += "No range of starts gives 3% to 4%."
    return Claim(
        "The greatest gain from learning is between 3% and 4%.",
        f"Full memory and knowledge; initial thresholds spread evenly upwards from {STARTS[0]}",
        measured, "untestable" if 0 < len(fitting) < len(tops) else by_parts(len(fitting) > 0),
        "The gain is recovery from a poor start, and the paper does not give its starts.",
        place="Section 4.2", pass_mark="The best learner gains 3% to 4%.", figure="figure-5",
    )  # fmt: skip


def judge_slopes(changes: pd.DataFrame) -> Iterator[Claim]:
    """What the paper says of the linear strategy with other slopes."""
    low = changes.query("slope_scale == 0.9 and memory <= 0.25 and knowledge <= 0.25")
    high = changes.query(f"slope_scale == 1.1 and {HIGH}")
    yield Claim(
        "Slopes 10% shallower do better with little memory and knowledge, and slopes 10% steeper "
        "with much.", "Against the derived slopes; little is up to 0.25, and much is from 0.75",
        *together(by_margins("The shallower rule", low["change"], low["change_se"]),
                  by_margins("The steeper rule", high["change"], high["change_se"])),
        "A shortfall of under 1 point is inside the paper's error, and does not contradict it.",
        place="Figure 8", figure="figure-8", pass_mark=f"For each half: {RANKED}",
    )  # fmt: skip
    change, scale = changes["change"], changes["slope_scale"]
    clear = is_clear(change, changes["change_se"]).groupby(scale).mean().max()
    large = (change > PAPER_ERROR).groupby(scale).mean().max()
    is_refuted = large > 0.5 or change.max() < -PAPER_ERROR
    yield Claim(
        "Other slopes can beat the Bayesian ones, but only in limited regions.",
        "Both slopes changed by up to 10%",
        f"A change gains up to {change.max():+z.1f} points. The most successful is clearly "
        f"ahead in {clear:.0%} of the cells, and over 1 point ahead in {large:.0%}.",
        "fails" if is_refuted else "holds" if 0 < clear <= 0.5 else "partly",
        place="Section 4.3", figure="figure-8",
        pass_mark="Some change is clearly ahead somewhere, and none is in over half of the cells.",
    )  # fmt: skip


def judge_populations(grid: Grid, others: pd.DataFrame) -> Claim:
    """Whether the gains carry over to females who follow the full model."""
    both = tables.over_starts(others).merge(
        tables.over_starts(grid.runs), on=CELL, suffixes=("", "_limit")
    )
    close = (both["gain"] - both["gain_limit"]).abs() <= PAPER_ERROR
    shares = close.groupby([both["beta"], both["gamma"]]).mean()
    shares.index = [f"({beta:g}, {gamma:g})" for beta, gamma in shares.index]
    similar = shares.index[shares > 0.5]
    patterns = (own["gain"].corr(own["gain_limit"]) for _, own in both.groupby(["beta", "gamma"]))
    found = ", ".join(
        f"{share:.0%} at {name} (correlation {pattern:.2f})"
        for (name, share), pattern in zip(shares.items(), patterns, strict=True)
    )
    holds = f"would hold at {' and '.join(similar)}" if len(similar) else "holds at none of these"
    return Claim(
        "Other distributions of attractiveness give very similar results.",
        "Females of the full model, at several (β, γ)",
        f"The share of gains within 1 point of those among the paper's females is {found}. It "
        f"{holds}.", "untestable", "The paper does not say which distributions it tried.",
        place="Section 4.2", figure="populations",
        pass_mark="Over half of the gains are within 1 point of those among the paper's females.",
    )  # fmt: skip


def is_robust(change: pd.DataFrame) -> pd.Series:
    """The rows of `tables.cost_of_change` in which he profits, and loses little to the change."""
    return (change["gain"] > PAPER_ERROR) & (change["loss"] <= PAPER_ERROR)


def judge_change(change: pd.DataFrame) -> Claim:
    """The abstract's claim about changing environments, from one row of `tables.cost_of_change`."""
    row = change.iloc[0]
    rate, shift = row["environment_rate"], row["environment_shift"]
    return Claim(
        "The linear strategy succeeds with limited memory, which would make it robust in rapidly "
        "changing environments.",
        f"Attractiveness falls by {shift:.0%} or recovers, at {rate:g} changes a minute "
        f"({600 * rate:g} in a life); the best cell with memory up to 0.25",
        f"It gains {row['gain']:+z.1f}% on the fixed strategy, and the changes cost it "
        f"{row['loss']:z.1f}% of its matings.", by_parts(is_robust(change).iloc[0]),
        "The paper infers this from limited memory and simulates no change, so the rate and size "
        "are ours. Our own findings give the result at others.",
        place="Abstract; section 5", figure="changing",
        pass_mark="It gains over 1% on the fixed strategy, and has at most 1% fewer matings than "
        "where each male stays in one of the two states.",
    )  # fmt: skip
