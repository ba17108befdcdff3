from itertools import product

import numpy as np
import pandas as pd
import pytest

from experiments.courtship import claims, design, tables
from experiments.courtship.design import LEARNERS, LEVELS, STARTS
from experiments.courtship.findings import FINDINGS, Grid


def runs_where(gain, threshold, flexible):
    rows = [
        {
            "strategy": name, "memory": m, "knowledge": k, "initial_threshold": start,
            "gain": gain(name, m, k, start), "mean_threshold": threshold(name),
            "flexibility": float(name == flexible),
        }
        for name, m, k, start in product(LEARNERS, LEVELS, LEVELS, STARTS)
    ]  # fmt: skip
    runs = pd.DataFrame(rows).assign(**{f"{name}_se": 0.01 for name in design.MEASURES})
    return runs.assign(matings=3.0, expected_matings=3 + runs["gain"] / 5)


def gain_as_the_paper_says(name, m, k, start):
    if name == "cubic" and min(m, k) < 0.75:
        return -2
    edge = 0.2 * (name == "linear" and k <= 0.25)
    if k == 0:
        return edge - (m <= 0.25) - 0.2 * (m == 1)
    return edge + (1 - abs(k - 0.5) if m <= 0.25 else m + k)


def test_results_as_the_paper_describes_them_would_be_upheld():
    runs = runs_where(
        gain_as_the_paper_says, lambda name: 0.3 if name == "cubic" else 0.18, "linear"
    )
    grid = Grid.of(runs, 0.18)
    assert {test.__name__ for *_, test in FINDINGS if test(grid)[1] != "holds"} == set()


def test_results_opposite_to_the_papers_would_fail_every_claim():
    def gain(name, m, k, start):
        rank = {"cubic": 9, "bayes": 6, "quadratic": 3, "linear": 0}[name]
        return rank + 20 * start - m - k

    runs = runs_where(gain, lambda name: 0.18 if name == "cubic" else 0.4, "bayes")
    grid = Grid.of(runs, 0.18)
    assert {test(grid)[1] for *_, test in FINDINGS} == {"fails"}


def test_a_grid_runs_the_fixed_strategy_once_and_measures_gain_against_its_exact_mean():
    rng = np.random.default_rng(1)
    runs = design.run_grid(rng, 2000, strategy=["fixed", "linear"], memory=[1], knowledge=[0, 1])
    assert len(runs) == runs["rng"].nunique() == 15
    assert design.fixed_matings(STARTS) == pytest.approx(2.864936, abs=1e-6)
    cells = tables.over_starts(runs)
    assert (abs(cells["gain"] - [0, -2.66, 2.83]) < 4.5 * cells["gain_se"]).all()
    assert cells["gain_se"][0] == pytest.approx(100 * 0.165 / 2.865 / np.sqrt(10_000), rel=0.1)


def test_a_slope_claim_needs_more_than_noise():
    changes = pd.DataFrame(
        {"slope_scale": [0.9, 1.1], "memory": [0, 1], "knowledge": [0, 1], "change": [0.3, 0.1]}
    )
    judged = claims.judge_slopes(changes.assign(change_se=0.1))
    assert [claim.verdict for claim in judged] == ["holds", "fails"]
