import numpy as np
import pandas as pd
import pytest

from abm.courtship.model import Courtship
from analysis.courtship import api
from analysis.results.simulation import result_of, simulate


def test_a_result_draws_each_males_life_from_his_initial_threshold():
    thresholds, matings, success = simulate(Courtship, males=200, rng=1).plot().axes
    paths = thresholds.collections[0].get_segments()
    assert [tuple(path[0]) for path in paths] == [(0, 0.1)] * 10
    assert all(598 < path[-1, 0] <= 620 for path in paths)
    assert matings.containers[0][0].get_ydata().astype(float).sum() == pytest.approx(1)
    assert success.lines[0].get_ydata().max() == pytest.approx(2.956, abs=1e-3)


def test_a_running_pool_draws_every_female_once_round_her_cycle():
    model = Courtship(males=5, females=300, prevalence=0.2, burn_in=0, rng=1)
    model.step()
    refusing, accepting = result_of(model).plot().axes[3].lines[:2]
    assert len(accepting.get_xdata()) == sum(her.accepting for her in model.partners) > 0
    radii = np.hypot(*np.vstack([refusing.get_xydata(), accepting.get_xydata()]).T)
    assert sorted(radii - 0.4) == pytest.approx(
        sorted(her.attractiveness for her in model.partners)
    )


def test_a_trace_starts_after_the_burn_in():
    result = simulate(Courtship, males=2, females=20, cycle_time=50, lifetime=40, rng=1)
    lives = api.lives(result)
    assert lives["age"].between(0, 60).all()
    assert list(lives.groupby("male").size() - 1) == list(result.agents()["encounters"])


def test_a_cross_section_is_a_density_within_each_stage():
    females = pd.DataFrame(
        {"accepting": [0, 0, 0, 0, 1], "attractiveness": [0, 0.1, 0.2, 0.9, 0.6]}
    )
    found = api.cross_section_of(females).groupby("stage")["simulated"].agg(list)
    assert found.to_dict() == {"refusing": [3, 0, 0, 1], "accepting": [0, 0, 4, 0]}


def test_depleted_densities_still_have_an_area_of_one():
    table = api.densities(api.world(females=10_000, beta=0.1, gamma=0.8), threshold=0.3)
    areas = np.trapezoid(table[["refusing", "accepting"]], table["attractiveness"], axis=0)
    assert areas == pytest.approx([1, 1], abs=1e-3)
