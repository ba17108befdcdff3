"""Each claim is judged on made-up tables: some as the paper describes them, and some not."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

from experiments.courtship import captions, claims, design, tables
from experiments.courtship.design import LEARNERS, LEVELS, STARTS
from experiments.courtship.findings import STATEMENTS, Grid, extensions_pay, ranking, together


def runs_where(gain, threshold=lambda name: 0.18, flexible="", starts=STARTS[:2], **columns):
    rows = [
        {
            "strategy": name, "memory": m, "knowledge": k, "initial_threshold": start,
            "gain": gain(name, m, k, start), "mean_threshold": threshold(name),
            "absolute_flexibility": float(name == flexible),
        }
        for name, m, k, start in product(LEARNERS, LEVELS, LEVELS, starts)
    ]  # fmt: skip
    runs = pd.DataFrame(rows).assign(**{f"{name}_se": 0.01 for name in design.MEASURES})
    matings = 3 + runs["gain"] / 20
    return runs.assign(matings=matings, expected_matings=matings, flexibility=0.0, **columns)


def gain_as_the_paper_says(name, m, k, start):
    if k == 0:
        gain = -5 if m <= 0.25 else 0 if m == 1 else -0.5
    else:
        gain = 5 - 8 * abs(k - 0.5) - 2 * (k == 0.25) if m <= 0.25 else 5 if k == 0.25 else 7
    gain += 2 * (name == "linear" and k <= 0.25 and m < 1)
    gain += 3 * (name == "linear" and (m, k) == (0.5, 0.5))
    return gain - 3 * (name == "cubic" and min(m, k) < 0.75)


def gain_against_the_paper(name, m, k, start):
    rank = {"cubic": 19, "bayes": 16, "quadratic": 13, "linear": 0}[name]
    return 20 + rank + 20 * start - 40 * m * k - 9 * m - 9 * k + 10 * (k == 0) * (m < 1)


@cache
def grid(agrees):
    if agrees:
        runs = runs_where(gain_as_the_paper_says, lambda n: 0.3 if n == "cubic" else 0.18, "linear")
    else:
        runs = runs_where(gain_against_the_paper, lambda n: 0.18 if n == "cubic" else 0.4, "bayes")
    return Grid.of(runs, 0.18)


@pytest.mark.parametrize("statement", STATEMENTS, ids=lambda each: each.judge.__name__)
def test_other_gains_change_the_verdict_on_each_claim_about_strategies(statement):
    assert statement.judge(grid(agrees=True))[1] == "holds"
    against = grid(agrees=False)
    if statement.judge is extensions_pay:  # which cannot fail together with the claims on memory
        against = Grid.of(runs_where(lambda name, m, k, start: 9 * (m - k)), 0.18)
    assert statement.judge(against)[1] in ("fails", "partly")


def test_a_claim_that_holds_under_one_reading_depends_on_it_and_quotes_it():
    judged = claims.judge_strategies({"default": grid(False), "step_memory": grid(True)})
    for claim in (each for each in judged if "purely Bayesian" not in each.claim):
        assert (claim.verdict, claim.under("holds")) == ("depends", ["memory as step size"])
        assert "Our default: " in claim.measured
        assert "Memory as step size: " in claim.measured
        assert claim.place
        assert claim.pass_mark
        assert set(claim.readings) <= set(captions.READINGS)


@pytest.mark.parametrize(
    ("margins", "verdict"),
    [([2, 0.5, -0.9], "holds"), ([-2, 0.9], "fails"), ([2, -2], "partly"),
     ([-0.9, -0.9], "untestable"), ([5, 0, 0, 0], "untestable")],
)  # fmt: skip
def test_a_difference_inside_the_papers_error_decides_nothing(margins, verdict):
    judged = ranking("It", pd.Series(margins))
    assert judged[1] == verdict
    assert together(judged, ("", "untestable"))[1] in ("untestable", "partly")


def test_an_undecided_claim_says_at_which_mark_it_would_hold():
    assert "would hold at a mark below 0.40" in ranking("It", pd.Series([0.4, 0.6]))[0]
    assert "would hold" not in ranking("It", pd.Series([-0.4, 0.6]))[0]


def verdict_of(name, runs):
    (statement,) = (each for each in STATEMENTS if each.judge.__name__ == name)
    return statement.judge(Grid.of(runs, 0.18))[1]


def test_intermediate_knowledge_is_not_best_where_every_learner_loses():
    runs = runs_where(lambda name, m, k, start: -1 - 9 * abs(k - 0.5))
    assert verdict_of("intermediate_knowledge", runs) == "fails"


def test_the_threshold_is_not_found_in_part_when_two_learners_never_find_it():
    runs = runs_where(gain_as_the_paper_says, lambda name: 0.18 if name == "linear" else 0.5)
    assert verdict_of("threshold_found", runs) == "fails"


def test_other_curves_change_the_verdict_on_each_claim_about_the_optimum():
    costs, beliefs, optima = tables.costs(), tables.surfaces(), tables.optima()
    assert {claim.verdict for claim in claims.judge_optimum(costs, beliefs, optima)} == {"holds"}
    costs = costs.assign(
        best_threshold=0.3, relative_cost=costs["relative_cost"] ** 9, ratio=2 * costs["ratio"]
    )
    optima = optima.assign(best_threshold=optima["mate_time"] / 100, acceptance=0.6)
    judged = claims.judge_optimum(costs, beliefs.assign(linear=0), optima)
    assert {claim.verdict for claim in judged} == {"fails"}


@pytest.mark.parametrize(
    ("errors", "verdict"), [([0.5, 0.9], "holds"), ([0.5, 0.5, 2], "partly"), ([2], "fails")]
)
def test_sampling_error_is_held_to_one_per_cent(errors, verdict):
    assert claims.judge_errors(pd.DataFrame({"counted_error": errors})).verdict == verdict


@pytest.mark.parametrize(
    ("gains", "verdict", "words"),
    [((3.5, 3.5), "holds", "0.18 to 0.58"), ((0.1, 10), "untestable", "0.30 to 0.33"),
     ((1, 1), "fails", "No range")],
)  # fmt: skip
def test_the_size_of_the_gain_says_at_which_starts_it_would_hold(gains, verdict, words):
    fixed = np.cumsum([design.fixed_matings((start,)) for start in (0.18, 0.58)])
    matings = np.diff(fixed * (1 + np.array(gains) / 100), prepend=0)
    wide = pd.DataFrame({"initial_threshold": (0.18, 0.58), "expected_matings": matings})
    claim = claims.judge_size(grid(True), wide.assign(strategy="bayes", memory=1, knowledge=1))
    assert claim.verdict == verdict
    assert words in claim.measured


@pytest.mark.parametrize(
    ("low", "high", "verdicts"),
    [(2, 2, ["holds", "holds"]), (2, -0.1, ["untestable", "holds"]), (-2, -2, ["fails", "partly"])],
)
def test_a_claim_on_slopes_needs_more_than_the_papers_error(low, high, verdicts):
    rows = [(scale, m, m, -3.0) for scale in (0.9, 1.1) for m in (0.0, 0.5, 1.0)]
    changes = pd.DataFrame(rows, columns=["slope_scale", "memory", "knowledge", "change"])
    changes.loc[[0, 5], "change"] = low, high
    assert [claim.verdict for claim in claims.judge_slopes(changes)] == verdicts


@pytest.mark.parametrize(
    ("difference", "words"), [(0.5, "would hold at (0.1, 0.8)"), (2, "holds at none")]
)
def test_other_distributions_are_untestable_and_say_where_they_would_agree(difference, words):
    others = grid(True).runs.assign(
        gain=lambda runs: runs["gain"] + difference, beta=0.1, gamma=0.8
    )
    claim = claims.judge_populations(grid(True), others)
    assert claim.verdict == "untestable"
    assert words in claim.measured


@pytest.mark.parametrize(
    ("matings", "gain", "verdict"),
    [((3, 3, 2.98), 2, "holds"), ((3, 3, 2.9), 2, "untestable"), ((3, 2.9, 2.9), 2, "fails"),
     ((3, 3, 3), -2, "fails")],
)  # fmt: skip
def test_robustness_needs_a_profit_and_little_loss_to_change(matings, gain, verdict):
    cells = pd.DataFrame({"environment_rate": (1e-6, 0.01, 0.1), "expected_matings": matings})
    cells = cells.assign(
        strategy="linear", memory=0, environment_shift=0.5, gain=gain, best_fixed_matings=3
    )
    claim = claims.judge_change(
        pd.concat([cells, cells.assign(memory=1, gain=9)], ignore_index=True)
    )
    assert claim.verdict == verdict
    assert ("would hold for a shift of 0.5 at 0.01 " in claim.measured) == (verdict == "untestable")


def test_every_function_that_makes_a_claim_is_tested_above():
    judges = {name for name in vars(claims) if name.startswith("judge_")}
    tested = {"optimum", "errors", "strategies", "size", "slopes", "populations", "change"}
    assert judges - {"judge_theory"} == {f"judge_{name}" for name in tested}  # it joins two of them


def test_a_grid_runs_the_fixed_strategy_once_and_measures_gain_against_its_exact_mean():
    rng = np.random.default_rng(1)
    runs = design.run_grid(rng, 2000, strategy=["fixed", "linear"], memory=[1], knowledge=[0, 1])
    assert (len(runs), runs["rng"].nunique()) == (15, 5)
    assert design.fixed_matings(STARTS) == pytest.approx(2.864936, abs=1e-6)
    cells = tables.over_starts(runs)
    assert (abs(cells["gain"] - [0, -2.66, 2.83]) < 4.5 * cells["gain_se"]).all()
    assert cells["gain_se"][0] == pytest.approx(100 * 0.165 / 2.865 / np.sqrt(10_000), rel=0.1)
