"""Each claim is judged on made-up tables: some as the paper describes them, and some not."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

from experiments.courtship import captions, claims, design, tables
from experiments.courtship.design import BATCHES, LEARNERS, LEVELS, NO_CHANGE, STARTS
from experiments.courtship.findings import STATEMENTS, Grid, by_margins, together
from matechoice import Courtship, simulate

NAMES = [each.judge.__name__ for each in STATEMENTS]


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
    runs = runs.assign(**{name: runs["gain"] + 0.03 * (-1) ** i for i, name in enumerate(BATCHES)})
    matings = 3 + runs["gain"] / 20
    return runs.assign(matings=matings, expected_matings=matings, flexibility=0.0, **columns)


def gain_as_the_paper_says(name, m, k, start):
    if k == 0:
        gain = -5 if m <= 0.25 else 0 if m == 1 else -0.5
    else:
        gain = 5 - 8 * abs(k - 0.5) - 2 * (k == 0.25) if m <= 0.25 else 5 if k == 0.25 else 7
    gain += 2 * (name == "linear" and k <= 0.25 and m < 1)
    gain += 3 * (name == "linear" and (m, k) == (0.75, 0.5)) + 0.1 * (m >= 0.75 and k > 0)
    gain += 0.5 * (name == "linear" and m <= 0.25)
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


@pytest.mark.parametrize("number", range(len(STATEMENTS)), ids=NAMES)
def test_other_gains_change_the_verdict_on_each_claim_about_strategies(number):
    assert grid(agrees=True).judgements[number][1] == "holds"
    if NAMES[number] == "extensions_pay":  # which cannot fail together with the claims on memory
        runs = runs_where(lambda name, m, k, start: 9 * (m - k))
        assert verdict_of("extensions_pay", runs) == "fails"
    else:
        assert grid(agrees=False).judgements[number][1] != "holds"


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
    [([0.4, 0.4, -0.9], "holds"), ([0.2, 0.2], "partly"), ([-0.9, -0.9], "partly"),
     ([-2, 0.1], "fails"), ([2, 2, -2], "partly"), ([5, 0, 0, 0], "partly")],
)  # fmt: skip
def test_a_margin_counts_for_a_claim_by_our_error_and_against_it_by_the_papers(margins, verdict):
    judged = by_margins("It", pd.Series(margins), pd.Series(0.1, range(len(margins))))
    assert judged[1] == together(judged, judged)[1] == verdict
    assert together(judged, ("", "partly"))[1] == "partly"


def verdict_of(name, runs):
    return STATEMENTS[NAMES.index(name)].judge(Grid.of(runs, 0.18))[1]


@pytest.mark.parametrize(("peak", "verdict"), [(0.2, "holds"), (-0.2, "partly"), (-1.5, "fails")])
def test_intermediate_knowledge_needs_a_clear_peak_however_small(peak, verdict):
    runs = runs_where(lambda name, m, k, start: 2 + peak * (0 < k < 1))
    assert verdict_of("intermediate_knowledge", runs) == verdict


def test_the_claim_on_starts_says_over_which_it_would_hold():
    runs = runs_where(lambda name, m, k, start: 5 * (start < 0.1), starts=STARTS[:4])
    measured, verdict = STATEMENTS[NAMES.index("start_forgotten")].judge(Grid.of(runs, 0.18))
    assert verdict == "untestable"
    assert "would hold for starts from 0.1 to 0.26" in measured


def test_intermediate_knowledge_is_not_best_where_every_learner_loses():
    runs = runs_where(lambda name, m, k, start: -2 - 9 * abs(k - 0.5))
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
    runs = pd.DataFrame({"counted_error": [*errors, 5], "matings": [3] * len(errors) + [0.1]})
    assert claims.judge_errors(runs).verdict == verdict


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
    [(2, 0.4, ["holds", "holds"]), (2, -0.1, ["partly", "holds"]), (-2, -2, ["fails", "fails"])],
)
def test_slopes_fail_only_beyond_the_papers_error(low, high, verdicts):
    rows = [(scale, m, m, -3.0, 0.1) for scale in (0.9, 1.1) for m in (0.0, 0.5, 1.0)]
    columns = ["slope_scale", "memory", "knowledge", "change", "change_se"]
    changes = pd.DataFrame(rows, columns=columns)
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
    [(2.98, 2, "holds"), (2.9, 2, "fails"), (3, -2, "fails")],
)
def test_robustness_needs_a_profit_and_little_loss_to_change(matings, gain, verdict):
    cells = pd.DataFrame({"environment_rate": (NO_CHANGE, 0.01), "expected_matings": (3, matings)})
    cells = cells.assign(
        reading="printed", memory=0, environment_shift=0.5, gain=gain, expected_matings_se=0.01
    )
    good_memory = cells.assign(memory=1, gain=9, expected_matings=4)
    claim = claims.judge_change(
        tables.cost_of_change(pd.concat([cells, good_memory], ignore_index=True))
    )
    assert claim.verdict == verdict
    assert f"cost it {100 * (1 - matings / 3):.1f}%" in claim.measured
    assert "0.01 changes a minute" in claim.setting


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

    run = runs.iloc[-1]
    setting = run[["memory", "knowledge", "initial_threshold", "males", "rng"]].to_dict()
    alone = simulate(Courtship, progress=False, **setting).outcomes["expected_matings"]
    assert (run["expected_matings"], run["expected_matings_se"]) == pytest.approx(alone[:2])
    assert runs[BATCHES].mean(axis=1).to_numpy() == pytest.approx(runs["gain"].to_numpy())


def test_runs_that_meet_the_same_females_give_a_precise_difference():
    rng, cell = np.random.default_rng(1), {"memory": [1], "knowledge": [1]}
    runs = design.run_grid(rng, 200, strategy=["linear"], slope_scale=[1, 1.1], **cell)
    scaled, usual = (runs[runs["slope_scale"] == scale] for scale in (1.1, 1))
    change = tables.slope_changes(scaled, usual).iloc[0]
    assert change["change"] == pytest.approx(scaled["gain"].mean() - usual["gain"].mean())
    assert 0 < change["change_se"] < tables.over_starts(usual)["gain_se"][0] / 4
