"""Every claim of Lange & Dukas (2009) with its verdict, and the verdicts under each reading."""

from collections.abc import Iterator

import pandas as pd

from experiments.courtship.design import CELL, STARTS, WIDE_STARTS, fixed_matings
from experiments.courtship.findings import FINDINGS, PAPER_ERROR, Grid
from experiments.courtship.tables import over_starts, ridge_slope
from experiments.report.study import by_parts, by_share, count
from matechoice import Claim, courtship, optimize


def judge_theory(errors: pd.DataFrame) -> Iterator[Claim]:
    """The claims that need no comparison of strategies."""
    worlds = (courtship.world(prevalence=share) for share in (0.001, 0.01, 0.1))
    best = [courtship.optimal_threshold(world) for world in worlds]
    yield Claim(
        "The best threshold is near 0.18, however rare accepting females are.",
        "0.1%, 1% and 10% of females accept",
        "It is {:.3f}, {:.3f} and {:.3f}.".format(*best),
        by_parts(*(abs(threshold - 0.18) < 0.01 for threshold in best)),
    )
    yield Claim(
        "Wrong beliefs still give the best threshold if his error about accepting females is "
        "0.73 times that about refusing ones.",
        "Small errors in the two mean attractivenesses",
        f"The ratio is {ridge_slope():.3f}.",
        by_parts(round(ridge_slope(), 2) == 0.73),
    )
    error = errors["counted_error"]
    yield Claim(
        "Sampling error is below 1%.",
        "Matings counted in 10,000 males",
        f"The standard error is {error.median():.2f}% of the mean, and at most {error.max():.2f}%.",
        by_parts(error.max() < PAPER_ERROR),
    )


def judge_strategies(grids: dict[str, Grid]) -> Iterator[Claim]:
    """The claims about strategies, under the default reading, with a note where others differ."""
    for claim, setting, test in FINDINGS:
        findings = {reading: test(grid) for reading, grid in grids.items()}
        measured, verdict = findings["default"]
        holding = [name for name, (_, other) in findings.items() if other == "holds"]
        note = f"It holds under another reading of the equations: {', '.join(holding)}."
        yield Claim(
            claim, setting, measured, verdict, note if holding and verdict != "holds" else ""
        )


def judge_size(grid: Grid, wide: pd.DataFrame) -> Claim:
    """The size of the gain, which rests on initial thresholds that the paper does not give."""
    gain, other = grid.gain.max().max(), over_starts(wide)["gain"].max()
    ceiling = 100 * (optimize("courtship").outcomes["matings"] / fixed_matings(STARTS) - 1)
    within_reach = min(gain, other) <= 4 and max(gain, other) >= 3
    return Claim(
        "Learning gains at most 3% to 4% over a fixed threshold.",
        "The best learner and cell",
        f"It gains {gain:.1f}% if males start at thresholds of {STARTS[0]} to {STARTS[-1]}, but "
        f"{other:.0f}% if they start at {WIDE_STARTS[0]} to {WIDE_STARTS[-1]}. In the first case, "
        f"the best threshold from birth would gain {ceiling:.1f}%.",
        "holds" if 3 <= min(gain, other) <= max(gain, other) <= 4
        else "untestable" if within_reach else "fails",
        "The gain is recovery from a poor start, and the paper does not give its starts.",
    )  # fmt: skip


def judge_slopes(changes: pd.DataFrame) -> Iterator[Claim]:
    """Figure 8's two claims."""
    cells = changes.set_index(["slope_scale", "memory", "knowledge"])
    for scale, level, words in ((0.9, 0.0, "shallower"), (1.1, 1.0, "steeper")):
        change, se = cells.loc[(scale, level, level), ["change", "change_se"]]
        yield Claim(
            f"The linear strategy does better with slopes 10% {words} when memory and knowledge "
            f"are {'high' if level else 'low'}.",
            f"Memory {level:g}, knowledge {level:g}",
            f"The gain changes by {change:+.2f} ± {se:.2f} points.",
            by_parts(change > 2 * se),
        )


def judge_populations(grid: Grid, others: pd.DataFrame) -> Claim:
    """Whether the gains carry over to females who follow the full model."""
    both = over_starts(others).merge(over_starts(grid.runs), on=CELL, suffixes=("", "_limit"))
    close = (both["gain"] - both["gain_limit"]).abs() < PAPER_ERROR
    populations = both.groupby(["beta", "gamma"])
    patterns = [cells["gain"].corr(cells["gain_limit"]) for _, cells in populations]
    return Claim(
        "Other distributions of attractiveness give very similar results.",
        "Females as in Figure 2A, with (β, γ) = "
        + " and ".join(f"({b:g}, {g:g})" for b, g in populations.groups),
        f"Gains are within {PAPER_ERROR:g} point of those among the paper's females in "
        f"{count(close)} cases, and correlate with them at "
        f"{' and '.join(f'{r:.2f}' for r in patterns)}. The best gains are "
        f"{' and '.join(f'{gain:.1f}%' for gain in populations['gain'].max())}.",
        by_share(close),
        "Males still set their thresholds for the paper's females.",
    )


def by_reading(grids: dict[str, Grid]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The verdict on each claim about strategies under each reading, and what each rests on."""
    rows = [
        (claim, reading, *test(grid))
        for claim, _, test in FINDINGS
        for reading, grid in grids.items()
    ]
    evidence = pd.DataFrame(rows, columns=["claim", "reading", "measured", "verdict"])
    verdicts = evidence.pivot_table("verdict", "claim", "reading", aggfunc="first", sort=False)
    return verdicts.reset_index().rename_axis(columns=None), evidence
