"""What the study finds that Lange & Dukas (2009) do not claim, put in words from its tables."""

from collections.abc import Iterator, Mapping

import pandas as pd

from experiments.courtship import tables
from experiments.courtship.claims import is_robust
from experiments.courtship.design import RAPID, READINGS
from experiments.courtship.findings import PAPER_ERROR, Grid
from experiments.report.study import Finding, count


def on_the_printed_rule(grids: Mapping[str, Grid]) -> Iterator[Finding]:
    """Where the two printed readings part from the results that the paper describes."""
    printed, fresh = grids["printed"], grids["reexpanded"]
    thresholds, quadratic = printed.cells["mean_threshold", "bayes"], printed.gain["quadratic"]
    yield Finding(
        "The reading “as printed” is not the authors' program: its quadratic learner collapses, "
        "and its Bayesian thresholds are too low.",
        "All cells",
        f"The quadratic learner loses over half of his matings in {count(quadratic < -50)} cells. "
        f"Bayes keeps mean thresholds of {thresholds.min():.2f} to {thresholds.max():.2f}, against "
        f"the best, {printed.best_threshold:.2f}.",
        "figure-7",
    )
    change = fresh.gain["linear"] - printed.gain["linear"]
    yield Finding(
        "Expanding afresh at each step makes the linear learner worse.",
        "Re-expanded, against constant coefficients",
        f"He is over 1 point worse in {count(change < -PAPER_ERROR)} cells, and over 1 point "
        f"better in {(change > PAPER_ERROR).sum()}.",
        "readings",
    )


def on_equation_1(costs: pd.DataFrame) -> Finding:
    """Whether any threshold makes acceptance likelier than refusal."""
    curve = costs[costs["prevalence"] == 0.01]
    return Finding(
        "No threshold in the example makes acceptance likelier than refusal, as eq. 1 asks. The "
        "optimum of eq. 10 does not need one.",
        "1% of females accept",
        f"At thresholds up to {curve['threshold'].max():g}, at most "
        f"{0.01 * curve['acceptance_over_prevalence'].max():.1%} of courted females accept.",
        "figure-4",
    )


def on_robustness(cells: pd.DataFrame) -> Finding:
    """The test of robustness, at other rates and sizes of change."""
    change = tables.cost_of_change(cells)
    measured = []
    for reading, own in change.groupby("reading", sort=False):
        worst = own.groupby("environment_shift")["loss"].max()
        losses = ", ".join(f"{loss:z.1f}% at a fall of {s:.0%}" for s, loss in worst.items())
        measured.append(
            f"{READINGS[str(reading)].capitalize()}: it passes in {count(is_robust(own))} "
            f"environments. The changes cost it up to {losses}."
        )
    rates = change["environment_rate"]
    return Finding(
        "How robust the linear strategy is depends on the size of the change.",
        f"Memory up to 0.25, at its best; {rates.min():g} to {rates.max():g} changes a minute",
        " ".join(measured),
        "changes",
    )


def on_change(cells: pd.DataFrame) -> Finding:
    """Whether poor memory is what suits a rapidly changing environment."""
    rapid = cells[cells["environment_rate"] >= RAPID]
    good = rapid[rapid["memory"] > 0.25]
    by = ["reading", "environment_shift", "environment_rate"]
    best_good = tables.best_of(good, by).set_index(by)
    best_poor = tables.best_of(rapid.drop(good.index), by).set_index(by).loc[best_good.index]
    lead = 100 * (best_good["expected_matings"] / best_poor["expected_matings"] - 1)
    beats = 100 * (best_good["expected_matings"] / best_good["best_fixed_matings"] - 1)
    return Finding(
        "A rapidly changing environment need not favour poor memory.",
        f"The linear strategy, as printed and by our default; from {RAPID:g} changes a minute",
        f"Memory of 0.9 or 1 gives over 1% more matings than memory up to 0.25 in "
        f"{count(lead > PAPER_ERROR)} cases, and over 1% fewer in {(lead < -PAPER_ERROR).sum()}. "
        f"At best it gains {beats.max():+z.1f}% on the best fixed threshold.",
        "changes",
    )


def on_the_full_model(cells: pd.DataFrame) -> Finding:
    """What it is worth to know the females' model, in the population farthest from the limit."""
    far = cells[cells["beta"] == cells["beta"].max()].set_index(["strategy", "population_model"])
    short = 100 * (1 - far["expected_matings"] / far["best_fixed_matings"])
    return Finding(
        "Far from the limit population, a learner needs the full model.",
        "Bayes with full memory and knowledge, by our default; "
        f"β = {far['beta'].iloc[0]:g}, γ = {far['gamma'].iloc[0]:g}",
        f"He falls short of the best fixed threshold by {short['bayes', 'limit']:.1f}% if he "
        f"assumes the limit, {short['bayes', 'full']:.1f}% if he knows β and γ, and "
        f"{short['bayes_stages', 'full']:.1f}% if he infers them.",
        "learners",
    )


def on_the_operator(cells: pd.DataFrame, grid: Grid) -> Finding:
    """How the oldest linear rule compares with the paper's."""
    best = cells.loc[cells["gain"].idxmax()]
    return Finding(
        "Bush and Mosteller's operator can profit too, if its two steps are well matched.",
        f"{len(cells)} pairs of steps",
        f"It gains {cells['gain'].min():+.1f}% to {best['gain']:+.1f}%, the most with steps of "
        f"{best['reward_step']:g} after a mating and {best['refusal_step']:g} after a refusal. By "
        f"our default, the paper's linear strategy gains up to {grid.gain['linear'].max():+.1f}%.",
        "learners",
    )


def on_long_memory(cells: pd.DataFrame) -> Finding:
    """What memory above 1 does."""
    measured = []
    for reading, own in cells.groupby("reading", sort=False):
        gain = own.set_index("memory")["gain"]
        measured.append(
            f"{READINGS[str(reading)].capitalize()}: he gains {gain[1]:+.1f}% at memory 1 and "
            f"{gain.iloc[-1]:+.1f}% at {gain.index[-1]:g}, and does best at {gain.idxmax():g}."
        )
    return Finding(
        "Memory above 1 adds little or nothing.",
        "The linear strategy with full knowledge; his first estimates count as "
        f"{cells['initial_count'].iloc[0]:g} observations",
        " ".join(measured),
        "learners",
    )


def on_competition(table: pd.DataFrame) -> Finding:
    """What becomes of the best threshold when males use up the accepting females."""
    reply = table[table["threshold_kept"] == "best reply"].set_index("sex_ratio")["threshold"]
    return Finding(
        "Competition among males favours courting nearly every female.",
        "A finite pool, in which mating restarts a female's cycle",
        f"The threshold that is the best reply to itself is {reply.iloc[0]:.3f} with "
        f"{reply.index[0]:g} males for each female, and {reply.iloc[-1]:.3f} with "
        f"{reply.index[-1]:g}.",
        "sex-ratio",
    )
