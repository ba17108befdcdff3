"""What the paper says about the five strategies, judged from the grid of runs under one reading.

Gains are per cent above the fixed strategy. A difference counts against a claim only if it exceeds
the paper's sampling error, and for a claim if it is clear by our own, which is far smaller.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.courtship.design import BATCHES, CELL, LEARNERS
from experiments.courtship.tables import over_starts
from experiments.report.study import Verdict, by_parts, by_share, count

PAPER_ERROR = 1.0  # per cent (section 4.2)
CLEAR = 3  # standard errors of our own
NEAR = 0.05  # of attractiveness: a threshold this far from the best loses about 0.3% of matings
HIGH = "memory >= 0.75 and knowledge >= 0.75"
RANKED = (
    f"It is ahead by over {CLEAR} standard errors in over half of the cases, and over "
    f"{PAPER_ERROR:g} point behind in at most a quarter as many."
)

Judgement = tuple[str, Verdict]


@dataclass(frozen=True)
class Grid:
    """One reading's runs, and their means with a row for each (memory, knowledge)."""

    runs: pd.DataFrame
    cells: pd.DataFrame
    batches: pd.DataFrame  # the gain of each batch of males, with a row for each learner and cell
    best_threshold: float

    @classmethod
    def of(cls, runs: pd.DataFrame, best_threshold: float) -> "Grid":
        cells = over_starts(runs).pivot(index=["memory", "knowledge"], columns="strategy")
        return cls(runs, cells, runs.groupby(CELL)[BATCHES].mean(), best_threshold)

    @property
    def gain(self) -> pd.DataFrame:
        return self.cells["gain"]

    @cached_property
    def judgements(self) -> list[Judgement]:
        """One for each of the `STATEMENTS`."""
        return [each.judge(self) for each in STATEMENTS]

    def best(self, condition: str, *by: str) -> pd.DataFrame:
        """For each value of `by`, the batches of the best row that meets a condition."""
        rows = self.batches.query(condition)
        chosen = rows.mean(axis=1).groupby(list(by)).idxmax()
        return rows.loc[chosen].set_axis(chosen.index)

    def lead(self, learner: str, condition: str, others: str = "") -> pd.DataFrame:
        """How far a learner is ahead of the best of the others, in these cells."""
        his, theirs = (
            self.best(f"({condition}) and {who}", "memory", "knowledge")
            for who in (f"strategy == '{learner}'", others or f"strategy != '{learner}'")
        )
        return his - theirs

    def alike(self, *learners: str) -> pd.Series:
        """Where their gains are all within the paper's error."""
        gain = self.gain[list(learners)]
        return gain.max(axis=1) - gain.min(axis=1) <= PAPER_ERROR


def is_clear(margin: pd.Series, se: pd.Series) -> pd.Series:
    """Where a margin is above 0 by more than our own error."""
    return margin > CLEAR * se + 1e-9


def by_margins(subject: str, margin: pd.Series, se: pd.Series, least: float = 0) -> Judgement:
    """Judge a claim that `subject` is ahead, by `least` or more, from its margin in each case."""
    ahead = is_clear(margin, se) & (margin > least)
    behind = is_clear(-margin, se) & (margin < -PAPER_ERROR)
    if len(margin) == 1:
        side = "behind" if margin.iloc[0] < 0 else "ahead"
        size, error = abs(margin.iloc[0]), se.iloc[0]
        measured = f"{subject} is {side} by {size:.2f} points (standard error {error:.3f})."
    else:
        measured = (
            f"{subject} is {f'over {least:g} point' if least else 'clearly'} ahead in "
            f"{count(ahead)} cases and over 1 point behind in {behind.sum()}, with margins from "
            f"{margin.min():+z.2f} to {margin.max():+z.2f}."
        )
    if ahead.mean() > 0.5 and ahead.sum() >= 4 * behind.sum():
        return measured, "holds"
    is_refuted = 3 * behind.sum() >= len(margin) and behind.sum() >= 4 * ahead.sum()
    return measured, "fails" if is_refuted else "partly"


def ranking(subject: str, margins: pd.DataFrame, least: float = 0) -> Judgement:
    """`by_margins`, from the margin of each batch (columns) in each case (rows)."""
    return by_margins(subject, margins.mean(axis=1), margins.sem(axis=1), least)


def together(*parts: Judgement) -> Judgement:
    """Judge a sentence of several parts."""
    found = {verdict for _, verdict in parts}
    return " ".join(measured for measured, _ in parts), found.pop() if len(found) == 1 else "partly"


def three_matings(grid: Grid) -> Judgement:
    matings = grid.cells["expected_matings"].stack().median()
    return f"The median is {matings:.2f} matings.", by_parts(round(matings) == 3)


def mostly_equal(grid: Grid) -> Judgement:
    three, two = grid.alike("bayes", "linear", "quadratic"), grid.alike("bayes", "linear")
    measured = f"All three are equal in {count(three)} cells, and Bayes and linear in {two.sum()}."
    return measured, by_parts(three.mean() > 0.5, two.mean() > 0.5)


def cubic_poor(grid: Grid) -> Judgement:
    close = grid.alike("cubic", "bayes")[grid.gain.query(HIGH).index]
    behind = grid.lead("bayes", f"not ({HIGH})", others="strategy == 'cubic'")
    return together(
        (f"It equals Bayes in {count(close)} high cells.", by_share(close, 0.75)),
        ranking("Elsewhere Bayes", behind, PAPER_ERROR),
    )


def low_orders_beat_cubic(grid: Grid) -> Judgement:
    return together(*(
        ranking(name.capitalize(), grid.lead(name, f"not ({HIGH})", others="strategy == 'cubic'"))
        for name in ("linear", "quadratic")
    ))  # fmt: skip


def linear_wins(grid: Grid) -> Judgement:
    return ranking("Linear", grid.lead("linear", "knowledge <= 0.25"))


def linear_copes(grid: Grid) -> Judgement:
    return ranking("Linear", grid.lead("linear", "memory <= 0.25 or knowledge <= 0.25"))


def only_linear_profits(grid: Grid) -> Judgement:
    """One level of memory suffices: the paper itself expects no profit at three of the five."""
    best = grid.best("knowledge == 0", "strategy")
    gain = best.mean(axis=1)
    linear, other = gain["linear"], gain.drop("linear").max()
    measured = f"At best, linear gains {linear:+z.1f}% and any other learner {other:+z.1f}%."
    if other > PAPER_ERROR or linear < -PAPER_ERROR:
        return measured, "fails"
    profits = is_clear(gain, best.sem(axis=1))
    return measured, "holds" if list(gain.index[profits]) == ["linear"] else "partly"


def fixed_best(grid: Grid) -> Judgement:
    there = -grid.best("memory <= 0.25 and knowledge == 0", "memory", "knowledge")
    # The paper's next sentence grants that learning is no better at full memory either.
    also = grid.gain.max(axis=1).drop([*there.index, (1.0, 0.0)]) < -PAPER_ERROR
    elsewhere = f"It is also the best in {count(also)} other cells.", by_parts(not also.any())
    best = there.loc[[there.mean(axis=1).idxmax()]]
    return together(ranking("At its best there, the fixed strategy", best), elsewhere)


def no_gain_without_knowledge(grid: Grid) -> Judgement:
    best = grid.gain.loc[1.0, 0.0].max()
    return f"The best learner's gain is {best:+.1f}%.", by_parts(best <= PAPER_ERROR)


def bayes_equals_linear(grid: Grid) -> Judgement:
    bayes, linear = grid.gain.loc[1.0, 0.0][["bayes", "linear"]]
    equal = grid.alike("bayes", "linear")[1.0, 0.0]
    return f"Bayes gains {bayes:+.1f}% and linear {linear:+.1f}%.", by_parts(equal)


def all_do_well(grid: Grid) -> Judgement:
    return ranking("The learner", grid.batches.query("memory >= 0.5 and knowledge >= 0.25"))


def good_memory_best(grid: Grid) -> Judgement:
    good, less = (grid.best(f"memory {c} 0.75", "strategy") for c in (">=", "<"))
    return ranking("Much memory", good - less)


def knowledge_helps(grid: Grid) -> Judgement:
    some, none = (grid.best(f"knowledge {c} 0", "strategy", "memory") for c in (">", "=="))
    return ranking("The best amount of knowledge", some - none)


def extensions_pay(grid: Grid) -> Judgement:
    pure = "memory == 1 and knowledge == 0"
    extended, plain = (grid.best(cells, "strategy") for cells in (f"not ({pure})", pure))
    return ranking("His best other cell", extended - plain)


def much_knowledge(grid: Grid) -> Judgement:
    much, little = (
        grid.best(f"memory >= 0.5 and knowledge {c} 0.5", "strategy", "memory") for c in (">=", "<")
    )
    return ranking("Much knowledge", much - little)


def intermediate_knowledge(grid: Grid) -> Judgement:
    """A learner who loses to the fixed strategy at every amount is no evidence either way."""
    middle, ends = (
        grid.best(f"memory <= 0.25 and {c}", "strategy", "memory")
        for c in ("0 < knowledge < 1", "knowledge in (0, 1)")
    )
    best = np.maximum(middle.mean(axis=1), ends.mean(axis=1))
    if best.max() <= 0:
        measured = f"No learner profits there; the best gain is {best.max():+z.1f}%."
        return measured, "fails" if best.max() < -PAPER_ERROR else "partly"
    return ranking("Intermediate knowledge", (middle - ends)[best > 0])


def compensation(grid: Grid) -> Judgement:
    def benefit(good: str, poor: str) -> pd.DataFrame:
        much, little = (
            grid.best(f"{poor} <= 0.25 and {good} {c}", "strategy", poor)
            for c in (">= 0.75", "<= 0.25")
        )
        return much - little

    return together(
        ranking("With little knowledge, good memory", benefit("memory", "knowledge")),
        ranking("With poor memory, good knowledge", benefit("knowledge", "memory")),
    )


def linear_best_between(grid: Grid) -> Judgement:
    inside = "0 < memory < 1 and 0 < knowledge < 1"
    middle, edge = (
        grid.best(f"strategy == 'linear' and {c}", "strategy") for c in (inside, f"not ({inside})")
    )
    measured, verdict = ranking("The best intermediate cell", middle - edge)
    memory, knowledge = grid.gain["linear"].idxmax()
    return f"It does best at memory {memory:g} and knowledge {knowledge:g}. {measured}", verdict


def start_forgotten(grid: Grid) -> Judgement:
    """It cannot fail here, since it rests on starts and first beliefs that are our own."""
    runs = grid.runs.pivot(index=CELL, columns="initial_threshold")
    gain, noise = runs["gain"], np.maximum(PAPER_ERROR, 4 * runs["gain_se"].max(axis=1))

    def is_small(low: float, high: float) -> pd.Series:
        within = gain.loc[:, low:high]
        return within.max(axis=1) - within.min(axis=1) <= noise

    ranges = sorted(combinations(gain.columns, 2), key=lambda ends: ends[0] - ends[1])
    small = is_small(*ranges[0])
    informed = small[small.index.get_level_values("knowledge") >= 0.5]
    measured = (
        f"The start makes no difference in {count(small)} cases, and in {count(informed)} with "
        "knowledge from 0.5."
    )
    if small.mean() >= 0.95:
        return measured, "holds"
    for low, high in ranges:
        if is_small(low, high).mean() >= 0.95:
            return f"{measured} It would hold for starts from {low:g} to {high:g}.", "untestable"
    return f"{measured} It would need starts closer together than any two of ours.", "untestable"


def linear_most_flexible(grid: Grid) -> Judgement:
    """The paper does not say whether its differences have a sign, so either kind will do."""
    low = grid.gain.query("knowledge <= 0.25").index

    def leads(outcome: str) -> pd.Series:
        mean = grid.cells[outcome].loc[low]
        return mean["linear"] > mean.drop(columns="linear").max(axis=1) + 1e-9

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
    finders = finds.drop("cubic").sum()
    return measured, "fails" if finders < 2 else by_parts(True, finders == 3, not finds["cubic"])


class Statement(NamedTuple):
    """A claim about the grid, and the function that judges it."""

    claim: str
    place: str
    setting: str
    pass_mark: str
    judge: Callable[[Grid], Judgement]
    figure: str = "figure-5"
    note: str = ""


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
        "Section 4.3", "Against Bayes; high cells have memory and knowledge from 0.75",
        "It is within 1 point of Bayes in three of the four high cells, and over 1 point behind in "
        "most others.", cubic_poor,
    ),
    Statement(
        "Approximations of lower order do better than the cubic.", "Section 4.2",
        "Linear and quadratic, each against cubic; memory or knowledge below 0.75",
        f"For each of the two: {RANKED}", low_orders_beat_cubic,
    ),
    Statement(
        "With little knowledge, the linear strategy is the sole winner at almost any memory.",
        "Section 4.2", "Against the best other learner; knowledge up to 0.25", RANKED, linear_wins,
    ),
    Statement(
        "With no knowledge, the linear strategy is the only successful learner.",
        "Abstract; section 5", "Knowledge 0",
        "It clearly gains at some memory, and no other learner does at any.", only_linear_profits,
    ),
    Statement(
        "The linear strategy does particularly well when memory or knowledge is limited.",
        "Section 5", "Against the best other learner; memory or knowledge up to 0.25", RANKED,
        linear_copes,
    ),
    Statement(
        "The linear strategy does best with intermediate memory and knowledge.", "Section 5",
        "Both from 0.25 to 0.75, against the other cells",
        "The best such cell is clearly ahead of the best other.", linear_best_between,
    ),
    Statement(
        "A fixed threshold is best only with poor memory and no knowledge.", "Section 4.2",
        "Against the best learner; memory up to 0.25, knowledge 0",
        "It is clearly ahead somewhere there, and over 1 point ahead in no other cell but that of "
        "full memory and no knowledge.", fixed_best,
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
        "Each learner's best cell with memory from 0.75, against his best with less",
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
        RANKED, intermediate_knowledge, figure="readings",
    ),
    Statement(
        "Good memory compensates for poor knowledge, and good knowledge for poor memory.",
        "Sections 4.2 and 5",
        "Each learner, with good against poor; good is 0.75 or more, and poor up to 0.25",
        f"For each half: {RANKED}", compensation,
    ),
    Statement(
        "A learner's success does not depend on his initial threshold.", "Section 4.2",
        "All learners and cells; initial thresholds from 0.02 to 0.34",
        "The start moves his gain by under 1 point, or by no more than chance, in 95% of the "
        "cases.", start_forgotten, figure="",
        note="The paper gives neither its initial thresholds nor its males' first beliefs. Ours "
        "start with beliefs that suit their threshold, and some never lose them. With the same "
        "first beliefs at every start, Bayes would forget his start at his first update.",
    ),
    Statement(
        "With little knowledge, the linear strategy has the most flexible threshold.",
        "Section 4.3; Figure 7B", "Knowledge up to 0.25; his mean threshold less his last",
        "It leads every other learner in four fifths of the cells, by signed or by absolute "
        "differences.", linear_most_flexible, figure="figure-7",
    ),
    Statement(
        "All learners but the cubic estimate the best threshold well over large regions.",
        "Figure 7A", "All cells",
        f"The mean threshold is within {NEAR} of the best in over half of the cells for each of "
        "the three, and not for the cubic; in part, for two of the three or for all four.",
        threshold_found, figure="figure-7",
    ),
]  # fmt: skip
