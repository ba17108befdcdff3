"""What the paper says about the five strategies, judged from the grid of runs under one reading.

Gains are per cent above the fixed strategy. The paper's sampling error is 1%, so a smaller
difference neither confirms nor contradicts a ranking, and two strategies that close are equal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.courtship.design import CELL, LEARNERS
from experiments.courtship.tables import over_starts
from experiments.report.study import Verdict, by_parts, by_share, count

PAPER_ERROR = 1.0  # per cent (section 4.2)
OUR_ERROR = 0.2  # points: about three standard errors in the smaller experiments of a full run
NEAR = 0.05  # of attractiveness: a threshold this far from the best loses about 0.3% of matings
HIGH = "memory >= 0.75 and knowledge >= 0.75"
RANKED = (
    "Of the cases that differ by over 1 point, four fifths favour the claim. Unless a third of "
    "all cases differ that much, nothing is decided."
)

Judgement = tuple[str, Verdict]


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

    def best(self, condition: str, by: str) -> pd.Series:
        """Each learner's best gain at each level of `by`, in the cells that meet a condition."""
        return self.gain.query(condition).groupby(by).max().stack()

    def lead(self, learner: str, condition: str) -> pd.Series:
        """How far a learner is ahead of the best of the others, in these cells."""
        gain = self.gain.query(condition)
        return gain[learner] - gain.drop(columns=learner).max(axis=1)

    def alike(self, *learners: str) -> pd.Series:
        """Where their gains are all within the paper's error."""
        gain = self.gain[list(learners)]
        return gain.max(axis=1) - gain.min(axis=1) <= PAPER_ERROR


def ranking(subject: str, margins: pd.Series) -> Judgement:
    """Judge a claim that `subject` is ahead, from its margin in each case."""
    decided = margins[margins.abs() > PAPER_ERROR]
    measured = (
        f"{subject} is ahead by over 1 point in {count(margins > PAPER_ERROR)} cases and behind in "
        f"{(decided < 0).sum()}, with margins from {margins.min():+z.1f} to {margins.max():+z.1f}."
    )
    if 3 * len(decided) >= len(margins):
        return measured, by_share(decided > 0)
    return measured + lower_mark(margins.min()), "untestable"


def lower_mark(margin: float) -> str:
    """Says at which mark a claim would hold, if its least margin is too small to decide it."""
    is_clear = OUR_ERROR < margin <= PAPER_ERROR
    return f" It would hold at a mark below {margin:.2f} points." if is_clear else ""


def by_margin(margin: float) -> Verdict:
    """The verdict on a claim that rests on one difference, in points of gain."""
    return "untestable" if abs(margin) <= PAPER_ERROR else by_parts(margin > 0)


def together(*parts: Judgement) -> Judgement:
    """Judge a sentence of several parts. While one is undecided, it neither holds nor fails."""
    found = {verdict for _, verdict in parts}
    verdict: Verdict = (
        "partly" if found & {"partly"} or found >= {"holds", "fails"} else "untestable"
    )
    return " ".join(measured for measured, _ in parts), parts[0][1] if len(found) == 1 else verdict


def three_matings(grid: Grid) -> Judgement:
    matings = grid.cells["expected_matings"].stack().median()
    return f"The median is {matings:.2f} matings.", by_parts(round(matings) == 3)


def mostly_equal(grid: Grid) -> Judgement:
    three, two = grid.alike("bayes", "linear", "quadratic"), grid.alike("bayes", "linear")
    measured = f"All three are equal in {count(three)} cells, and Bayes and linear in {two.sum()}."
    return measured, by_parts(three.mean() > 0.5, two.mean() > 0.5)


def cubic_poor(grid: Grid) -> Judgement:
    high = grid.gain.query(HIGH).index
    close, elsewhere = grid.alike("cubic", "bayes")[high], grid.gain.drop(high)
    others = elsewhere.drop(columns="cubic").median(axis=1)
    return together(
        (f"It equals Bayes in {count(close)} high cells.", by_share(close, 0.75)),
        ranking("Elsewhere the median of the other learners", others - elsewhere["cubic"]),
    )


def linear_wins(grid: Grid) -> Judgement:
    return ranking("Linear", grid.lead("linear", "knowledge <= 0.25"))


def linear_copes(grid: Grid) -> Judgement:
    return ranking("Linear", grid.lead("linear", "memory <= 0.25 or knowledge <= 0.25"))


def only_linear_profits(grid: Grid) -> Judgement:
    """One level of memory suffices: the paper itself expects no profit at three of the five."""
    best = grid.gain.query("knowledge == 0").max()
    linear, other = best["linear"], best.drop("linear").max()
    measured = f"At best, linear gains {linear:+.1f}% and any other learner {other:+.1f}%."
    return measured, "fails" if other > PAPER_ERROR else by_margin(linear)


def fixed_best(grid: Grid) -> Judgement:
    lead = -grid.gain.max(axis=1)
    there = grid.gain.query("memory <= 0.25 and knowledge == 0").index
    # The paper's next sentence grants that learning is no better at full memory either.
    also = lead.drop([*there, (1.0, 0.0)]) > PAPER_ERROR
    elsewhere = f"It is also the best in {count(also)} other cells.", by_parts(not also.any())
    return together(ranking("There the fixed strategy", lead[there]), elsewhere)


def no_gain_without_knowledge(grid: Grid) -> Judgement:
    best = grid.gain.loc[1.0, 0.0].max()
    return f"The best learner's gain is {best:+.1f}%.", by_parts(best <= PAPER_ERROR)


def bayes_equals_linear(grid: Grid) -> Judgement:
    bayes, linear = grid.gain.loc[1.0, 0.0][["bayes", "linear"]]
    equal = grid.alike("bayes", "linear")[1.0, 0.0]
    return f"Bayes gains {bayes:+.1f}% and linear {linear:+.1f}%.", by_parts(equal)


def all_do_well(grid: Grid) -> Judgement:
    return ranking("The learner", grid.gain.query("memory >= 0.5 and knowledge >= 0.25").stack())


def good_memory_best(grid: Grid) -> Judgement:
    good, poor = (grid.gain.query(c).max() for c in ("memory >= 0.75", "memory <= 0.25"))
    return ranking("Good memory", good - poor)


def knowledge_helps(grid: Grid) -> Judgement:
    some, none = (grid.best(c, by="memory") for c in ("knowledge > 0", "knowledge == 0"))
    return ranking("The best amount of knowledge", some - none)


def extensions_pay(grid: Grid) -> Judgement:
    return ranking(
        "His best other cell", grid.gain.drop([(1.0, 0.0)]).max() - grid.gain.loc[1.0, 0.0]
    )


def much_knowledge(grid: Grid) -> Judgement:
    much, little = (
        grid.best(f"memory >= 0.5 and knowledge {c}", by="memory") for c in (">= 0.5", "< 0.5")
    )
    return ranking("Much knowledge", much - little)


def intermediate_knowledge(grid: Grid) -> Judgement:
    """A learner who loses to the fixed strategy at every amount is no evidence either way."""
    middle, ends = (
        grid.best(f"memory <= 0.25 and {c}", by="memory")
        for c in ("0 < knowledge < 1", "knowledge in (0, 1)")
    )
    profits = np.maximum(middle, ends) > 0
    if not profits.any():
        return "No learner profits there, with any amount of knowledge.", "fails"
    return ranking("Intermediate knowledge", (middle - ends)[profits])


def compensation(grid: Grid) -> Judgement:
    def benefit(good: str, poor: str) -> pd.Series:
        much, little = (
            grid.best(f"{poor} <= 0.25 and {good} {c}", by=poor) for c in (">= 0.75", "<= 0.25")
        )
        return much - little

    return together(
        ranking("With little knowledge, good memory", benefit("memory", "knowledge")),
        ranking("With poor memory, good knowledge", benefit("knowledge", "memory")),
    )


def linear_best_between(grid: Grid) -> Judgement:
    gain = grid.gain["linear"]
    inside = grid.gain.query("0 < memory < 1 and 0 < knowledge < 1").index
    memory, knowledge = gain.idxmax()
    margin = gain[inside].max() - gain.drop(inside).max()
    measured = (
        f"It does best at memory {memory:g} and knowledge {knowledge:g}; the best intermediate "
        f"cell less the best other is {margin:+z.1f} points."
    )
    return measured + lower_mark(margin), by_margin(margin)


def start_forgotten(grid: Grid) -> Judgement:
    by_start = grid.runs.groupby(CELL)
    spread = by_start["gain"].max() - by_start["gain"].min()
    small = spread <= np.maximum(PAPER_ERROR, 4 * by_start["gain_se"].max())
    measured = (
        f"It makes no difference in {count(small)} cases. For Bayes with full memory it moves "
        f"success by {spread['bayes', 1.0, 1.0]:.1f}% with full knowledge, and "
        f"{spread['bayes', 1.0, 0.0]:.1f}% with none."
    )
    return measured, by_share(small, 0.95)


def linear_most_flexible(grid: Grid) -> Judgement:
    """The paper does not say whether its differences have a sign, so either kind will do."""
    low = grid.gain.query("knowledge <= 0.25").index

    def leads(outcome: str) -> pd.Series:
        mean, se = (grid.cells[name].loc[low] for name in (outcome, f"{outcome}_se"))
        wins = [
            mean["linear"] - mean[other] > 2 * np.hypot(se["linear"], se[other])
            for other in LEARNERS
            if other != "linear"
        ]
        return pd.concat(wins, axis=1).all(axis=1)

    signed, absolute = leads("flexibility"), leads("absolute_flexibility")
    measured = (
        f"It is the most flexible in {count(signed)} cells by signed differences, and in "
        f"{absolute.sum()} by absolute ones."
    )
    return measured, by_share(max(signed, absolute, key=sum))


def threshold_found(grid: Grid) -> Judgement:
    near = (grid.cells["mean_threshold"] - grid.best_threshold).abs() < NEAR
    cells = ", ".join(
        f"{near[name].sum()} for {name}".replace("bayes", "Bayes") for name in LEARNERS
    )
    measured, finds = f"Of {len(near)} cells, it is near in {cells}.", near.mean() > 0.5
    if not finds.drop("cubic").all():
        return measured, "fails"
    return measured, "partly" if finds["cubic"] else "holds"


class Statement(NamedTuple):
    """A claim about the grid, and the function that judges it."""

    claim: str
    place: str
    setting: str
    pass_mark: str
    judge: Callable[[Grid], Judgement]
    figure: str = "figure-5"


STATEMENTS = [
    Statement(
        "A male mates with three females on average.", "Section 3.4", "All learners and cells",
        "The median over learners and cells rounds to 3.", three_matings,
    ),
    Statement(
        "In most cells the Bayes, linear and quadratic strategies do equally well.",
        "Abstract; section 4.2", "All cells",
        "They are within 1 point in over half of the cells; in part, if Bayes and linear are.",
        mostly_equal,
    ),
    Statement(
        "The cubic strategy does poorly, except with much memory and knowledge.",
        "Sections 4.2 and 4.3", "High is 0.75 or more of both",
        f"It is within 1 point of Bayes in three of the four high cells. Elsewhere: {RANKED}",
        cubic_poor,
    ),
    Statement(
        "With little knowledge, the linear strategy is the sole winner at almost any memory.",
        "Section 4.2", "Against the best other learner; knowledge up to 0.25", RANKED, linear_wins,
    ),
    Statement(
        "With no knowledge, the linear strategy is the only successful learner.",
        "Abstract; section 5", "Knowledge 0",
        "It gains over 1% at some memory, and no other learner does at any.", only_linear_profits,
    ),
    Statement(
        "The linear strategy does particularly well when memory or knowledge is limited.",
        "Section 5", "Against the best other learner; memory or knowledge up to 0.25", RANKED,
        linear_copes,
    ),
    Statement(
        "The linear strategy does best with intermediate memory and knowledge.", "Section 5",
        "Both from 0.25 to 0.75, against the other cells",
        "The best such cell is over 1 point ahead of the best other; within 1 point, nothing is "
        "decided.", linear_best_between,
    ),
    Statement(
        "A fixed threshold is best only with poor memory and no knowledge.", "Section 4.2",
        "Against the best learner; memory up to 0.25, knowledge 0",
        "It is over 1 point ahead there, and in no other cell but that of full memory and no "
        "knowledge.", fixed_best,
    ),
    Statement(
        "With full memory and no knowledge, learning does no better than a fixed threshold.",
        "Section 5", "Memory 1, knowledge 0", "No learner gains over 1%.",
        no_gain_without_knowledge,
    ),
    Statement(
        "With full memory and no knowledge, Bayes and linear do equally well.", "Section 4.2",
        "Memory 1, knowledge 0", "They are within 1 point.", bayes_equals_linear,
    ),
    Statement(
        "All learners do well with good memory and at least some knowledge.", "Section 4.2",
        "Each learner against the fixed strategy; memory from 0.5, knowledge from 0.25", RANKED,
        all_do_well,
    ),
    Statement(
        "Learners do best with much memory.", "Abstract",
        "Each learner's best cell with memory from 0.75, against his best with memory up to 0.25",
        RANKED, good_memory_best,
    ),
    Statement(
        "At any memory, the right amount of knowledge improves success.", "Section 5",
        "Each learner at each memory, against knowledge 0", RANKED, knowledge_helps,
    ),
    Statement(
        "Updating with limited memory or innate knowledge outperforms purely Bayesian updating.",
        "Section 5", "Each learner's best cell, against memory 1 and knowledge 0", RANKED,
        extensions_pay,
    ),
    Statement(
        "Good memory favours much knowledge.", "Section 4.2",
        "Each learner at each memory from 0.5; knowledge from 0.5, against less", RANKED,
        much_knowledge,
    ),
    Statement(
        "With poor memory, an intermediate amount of knowledge is best.", "Abstract; section 5",
        "Each learner who profits at memory 0 or 0.25; knowledge 0.25 to 0.75, against 0 and 1",
        RANKED, intermediate_knowledge,
    ),
    Statement(
        "Good memory compensates for poor knowledge, and good knowledge for poor memory.",
        "Sections 4.2 and 5", "Each learner; good is 0.75 or more, and poor up to 0.25",
        f"For each half: {RANKED}", compensation,
    ),
    Statement(
        "A learner's success does not depend on his initial threshold.", "Section 4.2",
        "All learners and cells; initial thresholds from 0.02 to 0.34",
        "It moves success by under 1 point, or by no more than chance, in 95% of the "
        "cases.", start_forgotten, figure="",
    ),
    Statement(
        "With little knowledge, the linear strategy has the most flexible threshold.",
        "Section 4.3; Figure 7B", "Knowledge up to 0.25; his mean threshold less his last",
        "It leads every other learner by two standard errors in four fifths of the cells, by "
        "signed or by absolute differences.", linear_most_flexible, figure="figure-7",
    ),
    Statement(
        "All learners but the cubic estimate the best threshold well over large regions.",
        "Figure 7A", "All cells",
        f"The mean threshold is within {NEAR} of the best in over half of the cells for each of "
        "the three; in part, if that is so for the cubic too.", threshold_found, figure="figure-7",
    ),
]  # fmt: skip
