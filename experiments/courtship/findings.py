"""What the paper says about the five strategies, judged from a grid of runs.

Each test takes the runs of one reading, so the same tests show how the reading changes a verdict.
Gains are per cent above the fixed strategy.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from experiments.courtship.design import CELL, LEARNERS
from experiments.courtship.tables import over_starts
from experiments.report.study import Verdict, by_parts, by_share, count

EQUAL = 0.3  # points of gain: a tenth of the most that learning can bring
PAPER_ERROR = 1.0  # per cent: differences that the paper could not have seen
NEAR = 0.05  # of attractiveness: a threshold this far from the best loses about 0.3% of matings
HIGH = "memory >= 0.75 and knowledge >= 0.75"

Finding = tuple[str, Verdict]


@dataclass(frozen=True)
class Grid:
    """One reading's runs, and their means with a row for each (memory, knowledge)."""

    runs: pd.DataFrame
    cells: pd.DataFrame
    best_threshold: float

    @classmethod
    def of(cls, runs: pd.DataFrame, best_threshold: float) -> "Grid":
        cells = over_starts(runs).pivot(index=["memory", "knowledge"], columns="strategy")
        return cls(runs, cells, best_threshold)

    @property
    def gain(self) -> pd.DataFrame:
        return self.cells["gain"]

    def where(self, condition: str) -> pd.Index:
        """The cells that meet a condition on memory and knowledge."""
        return self.gain.query(condition).index

    def beats(self, one: str, other: str, outcome: str = "gain") -> pd.Series:
        """Where `one` exceeds `other` by two standard errors. The fixed strategy's gain is 0."""
        mean, se = (self.cells[name].assign(fixed=0.0) for name in (outcome, f"{outcome}_se"))
        return mean[one] - mean[other] > 2 * np.hypot(se[one], se[other])

    def leads(self, one: str, outcome: str = "gain") -> pd.Series:
        """Where `one` beats every other learner."""
        wins = [self.beats(one, other, outcome) for other in LEARNERS if other != one]
        return pd.concat(wins, axis=1).all(axis=1)

    def alike(self, *strategies: str) -> pd.Series:
        """Where the gains differ by little, or by no more than chance."""
        gain, se = self.gain[list(strategies)], self.cells["gain_se"][list(strategies)]
        return gain.max(axis=1) - gain.min(axis=1) <= np.maximum(EQUAL, 3 * se.max(axis=1))


def three_matings(grid: Grid) -> Finding:
    matings = grid.cells["expected_matings", "bayes"][1.0, 1.0]
    return f"He mates {matings:.2f} times on average.", by_parts(round(matings) == 3)


def best_place(grid: Grid) -> Finding:
    memory, knowledge = grid.gain.max(axis=1).idxmax()
    measured = f"The largest gain is at memory {memory:g}, knowledge {knowledge:g}."
    return measured, by_parts(memory >= 0.75, knowledge >= 0.5)


def mostly_equal(grid: Grid) -> Finding:
    """It holds in part if they are equal where learning pays best."""
    alike = grid.alike("bayes", "linear", "quadratic")
    measured = f"Their gains are within {EQUAL} points, or sampling error, in {count(alike)} cells."
    if alike.mean() > 0.5:
        return measured, "holds"
    return measured, "partly" if alike[grid.where(HIGH)].mean() >= 0.5 else "fails"


def linear_wins(grid: Grid) -> Finding:
    low = grid.where("knowledge <= 0.25")
    wins, edge = grid.leads("linear")[low], (grid.gain["linear"] - grid.gain["bayes"])[low]
    measured = (
        f"It beats the other learners in {count(wins)} cells. Linear minus Bayes runs from "
        f"{edge.min():+z.1f} to {edge.max():+z.1f} points."
    )
    return measured, by_share(wins, 0.7)


def only_linear_profits(grid: Grid) -> Finding:
    """Two levels of five suffice: the paper itself expects no profit at the other three."""
    none = grid.where("knowledge == 0")
    profits = pd.DataFrame({name: grid.beats(name, "fixed")[none] for name in LEARNERS})
    alone, gain = profits["linear"] & (profits.sum(axis=1) == 1), grid.gain["linear"][none]
    measured = (
        f"It alone profits at {count(alone)} levels of memory. Its gain runs from "
        f"{gain.min():+z.1f}% to {gain.max():+z.1f}%."
    )
    return measured, by_share(alone, 0.4)


def cubic_poor(grid: Grid) -> Finding:
    high = grid.where(HIGH)
    close = grid.alike("cubic", "bayes")[high]
    others = grid.gain[["bayes", "linear", "quadratic"]].min(axis=1)
    trails = ~grid.alike("cubic", "bayes").drop(high) & grid.beats("bayes", "cubic").drop(high)
    last = (grid.gain["cubic"] < others - EQUAL).drop(high)
    measured = (
        f"It matches Bayes in {count(close)} high cells. It trails Bayes in {count(trails)} "
        f"others, and is clearly the worst learner in {last.sum()}."
    )
    return measured, by_parts(close.all(), last.mean() > 0.5)


def no_gain_without_knowledge(grid: Grid) -> Finding:
    profits = any(grid.beats(name, "fixed")[1.0, 0.0] for name in LEARNERS)
    best = grid.gain.loc[1.0, 0.0].max()
    return f"The best learner's gain is {best:+.2f}%.", by_parts(not profits)


def bayes_equals_linear(grid: Grid) -> Finding:
    bayes, linear = grid.gain.loc[1.0, 0.0][["bayes", "linear"]]
    verdict = by_parts(grid.alike("bayes", "linear")[1.0, 0.0], abs(bayes - linear) < PAPER_ERROR)
    return f"Bayes gains {bayes:+.2f}% and linear {linear:+.2f}%.", verdict


def fixed_best(grid: Grid) -> Finding:
    best = pd.concat([grid.beats("fixed", name) for name in LEARNERS], axis=1).all(axis=1)
    there = grid.where("memory <= 0.25 and knowledge == 0")
    measured = (
        f"It is best in {count(best[there])} such cells, and {count(best.drop(there))} others."
    )
    if not best[there].any():
        return measured, "fails"
    return measured, "holds" if best[there].all() and not best.drop(there).any() else "partly"


def intermediate_knowledge(grid: Grid) -> Finding:
    peaks = {}
    for memory in (0.0, 0.25):
        gain, se = grid.gain["bayes"][memory], grid.cells["gain_se", "bayes"][memory]
        middle, end = gain[0.25:0.75].idxmax(), gain[[0.0, 1.0]].idxmax()
        peaks[memory] = gain[middle] - gain[end] > 2 * np.hypot(se[middle], se[end])
    gains = ", ".join(f"{gain:+z.2f}" for gain in grid.gain["bayes"][0.0])
    return f"With no memory, gains from knowledge 0 to 1 are {gains}%.", by_parts(*peaks.values())


def start_forgotten(grid: Grid) -> Finding:
    by_start = grid.runs.groupby(CELL)
    spread = by_start["gain"].max() - by_start["gain"].min()
    small = spread <= np.maximum(PAPER_ERROR, 4 * by_start["gain_se"].max())
    measured = (
        f"It moves success by under {PAPER_ERROR:g}% in {count(small)} cases. For Bayes with full "
        f"memory it moves it by {spread['bayes', 1.0, 1.0]:.1f}% with full knowledge, but "
        f"{spread['bayes', 1.0, 0.0]:.0f}% with none."
    )
    return measured, by_share(small, 0.95)


def linear_most_flexible(grid: Grid) -> Finding:
    most = grid.leads("linear", "flexibility")[grid.where("knowledge <= 0.25")]
    return f"It is the most flexible learner in {count(most)} cells.", by_share(most, 0.7)


def threshold_found(grid: Grid) -> Finding:
    near = (grid.cells["mean_threshold"] - grid.best_threshold).abs() < NEAR
    cells = near.sum()
    measured = (
        f"Of {len(near)} cells, the mean threshold is within {NEAR} of the best in "
        + ", ".join(f"{cells[name]} for {name}" for name in LEARNERS)
    )
    others_find_it = (near.drop(columns="cubic").mean() > 0.5).all()
    return f"{measured}.", by_parts(others_find_it, near["cubic"].mean() <= 0.5)


FINDINGS: list[tuple[str, str, Callable[[Grid], Finding]]] = [
    ("A male mates about three times in his life.", "Bayes, full memory and knowledge",
     three_matings),
    ("Learning gains most with good memory and much innate knowledge.", "All learners, all cells",
     best_place),
    ("The Bayes, linear and quadratic strategies mostly do equally well.", "All cells",
     mostly_equal),
    ("With little knowledge, the linear strategy is the sole winner.", "Knowledge up to 0.25",
     linear_wins),
    ("With no knowledge, only the linear strategy profits from learning.", "Knowledge 0",
     only_linear_profits),
    ("The cubic strategy does poorly, unless memory and knowledge are high.",
     "High is 0.75 or more", cubic_poor),
    ("With full memory and no knowledge, learning cannot beat a fixed threshold.",
     "Memory 1, knowledge 0", no_gain_without_knowledge),
    ("With full memory and no knowledge, Bayes and linear do equally well.",
     "Memory 1, knowledge 0", bayes_equals_linear),
    ("A fixed threshold is best only with poor memory and no knowledge.",
     "Memory up to 0.25, knowledge 0", fixed_best),
    ("With poor memory, an intermediate amount of knowledge is best.", "Bayes, memory up to 0.25",
     intermediate_knowledge),
    ("A learner's success does not depend on his initial threshold.", "All learners, all cells",
     start_forgotten),
    ("With little knowledge, the linear strategy has the most flexible threshold.",
     "Knowledge up to 0.25; flexibility is his mean threshold less his last", linear_most_flexible),
    ("All learners but the cubic mostly find the best threshold.", "All cells", threshold_found),
]  # fmt: skip
