import numpy as np
import pandas as pd
import pytest
from scipy import stats

from abm.courtship.cycle import FemaleFly
from abm.courtship.model import Courtship
from analysis.courtship.cues import undisturbed_pool
from analysis.courtship.lifetime import Encounters
from analysis.courtship.theory import pool_met
from analysis.results.simulation import result_of, simulate

BEST = 0.18117222976207803
FULL = {"beta": 0.1, "gamma": 0.8}


def fixed(threshold=BEST, **parameters):
    return simulate(
        Courtship,
        strategy="fixed",
        initial_threshold=threshold,
        rng=1,
        progress=False,
        **parameters,
    )


def assert_agrees_with_theory(result):
    scores = result.table().set_index("outcome")["z"]
    assert (scores.abs() < 4).all(), scores


def assert_cross_section_is(pool, females):
    accepting = females["accepting"]
    assert stats.binomtest(accepting.sum(), len(females), pool.prevalence).pvalue > 1e-3
    for cue, stage in ((pool.accepting, accepting), (pool.refusing, ~accepting)):
        shares_above = cue.tail(females.loc[stage, "attractiveness"].to_numpy())
        assert stats.kstest(shares_above, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    "world",
    [
        {},
        {"threshold": 0.45, "beta": 0.2, "gamma": 0.6, "prevalence": 0.1, "lifetime": 100},
        {
            "search_time": 0.1,
            "court_time": 0.2,
            "mate_time": 0.3,
            "lifetime": 1.2,
            "prevalence": 0.4,
        },
        {"search_time": 2**0.5, "refusal_time": np.pi, "lifetime": 50, "prevalence": 0.2},
        {"environment_rate": 0.02, "environment_shift": 0.7, "lifetime": 100, "prevalence": 0.1},
        {"environment_rate": 0.4, "court_time": 2**0.5, "lifetime": 30, "prevalence": 0.3, **FULL},
    ],
)
def test_a_fixed_threshold_in_an_endless_pool_agrees_with_exact_theory(world):
    assert_agrees_with_theory(fixed(males=50_000, **world))


def test_lifetime_matings_have_the_exact_distribution_and_summed_chances_less_noise():
    result = fixed(males=30_000)
    chances = Encounters.at(BEST, result.world).mating_distribution(result.world.last_start)
    counts = np.bincount(np.minimum(result.agents()["matings"], 8))
    expected = 30_000 * np.append(chances[:8], chances[8:].sum())
    assert stats.chisquare(counts, expected).pvalue > 1e-3
    assert result.outcomes["expected_matings"].se < result.outcomes["matings"].se / 8


@pytest.mark.parametrize("stages", [{}, FULL])
def test_strangers_from_the_endless_pool_have_the_papers_cross_section(stages):
    result = fixed(0, males=40_000, lifetime=2, prevalence=0.4, **stages)  # each courts just one
    met = result.agents().rename(columns={"mated": "accepting"})
    assert_cross_section_is(undisturbed_pool(result.world), met)


@pytest.mark.parametrize("stages", [{}, FULL])
@pytest.mark.parametrize("cycles", [1e-6, 4.5])
def test_cycling_females_have_the_papers_cross_section_at_the_start_and_ever_after(stages, cycles):
    result = fixed(
        males=1, females=100_000, prevalence=0.1, lifetime=cycles * 1440, mating_resets=False,
        replicates=1, **stages,
    )  # fmt: skip
    assert_cross_section_is(undisturbed_pool(result.world), result.partners())


def test_without_resets_a_finite_pool_gives_the_results_of_the_endless_one():
    finite = fixed(males=300, females=30_000, mating_resets=False, replicates=30)
    assert finite.theory.values["matings"] == pytest.approx(2.955960, abs=1e-6)
    assert_agrees_with_theory(finite)


def test_a_burn_in_is_not_counted():
    short = {"lifetime": 7, "prevalence": 0.3, "burn_in": 30, "mating_resets": False}
    assert_agrees_with_theory(fixed(males=2000, females=20_000, replicates=30, **short))


def test_competing_males_agree_with_the_mean_field_and_with_an_independent_simulation():
    result = fixed(males=150, females=1500, replicates=24)
    assert_agrees_with_theory(result)
    matings = result.outcomes["matings"]
    assert matings.value == pytest.approx(1.336, abs=4 * np.hypot(matings.se, 0.009))


def test_matings_deplete_the_attractive_accepting_females_as_the_mean_field_says():
    world = {"males": 600, "females": 30_000, "prevalence": 0.1, "replicates": 1, **FULL}
    result = fixed(0.4, **world)
    assert_cross_section_is(pool_met(result.world, 0.4), result.partners())
    assert result.partners()["matings"].sum() == result.agents()["matings"].sum()


def test_a_pool_that_has_had_no_time_to_settle_gets_no_theory():
    expected = fixed(males=5, females=5, burn_in=0).theory
    assert not expected.values
    assert "burn_in of at least 86.4" in expected.note


@pytest.mark.parametrize("pool", [{}, {"females": 40, "cycle_time": 60, "replicates": 1}])
def test_mesa_agents_and_compiled_rows_give_the_same_bits(pool):
    parameters = {"males": 12, "lifetime": 150, "prevalence": 0.2, "rng": 5, **pool}
    model = Courtship(**parameters)
    model.run_model()
    stepped, compiled = result_of(model), simulate(Courtship, **parameters)
    assert stepped.outcomes["matings"].value > 1
    pd.testing.assert_frame_equal(stepped.agents(), compiled.agents(), check_exact=True)
    if pool:
        assert len(model.agents_by_type[FemaleFly]) == 40
        pd.testing.assert_frame_equal(stepped.partners(), compiled.partners(), check_exact=True)


def test_the_environment_changes_at_the_stated_rate_and_scales_the_females():
    changing = {"environment_rate": 0.05, "environment_shift": 0.75, "lifetime": 5000, "males": 1}
    life = fixed(1, **changing).replay(0)  # he courts nobody, so meets one female a minute
    scale, chance = life["environment_scale"], (1 - np.exp(-0.1)) / 2
    changes = int((scale.diff().abs() > 0).sum())
    assert set(scale) == {1, 0.25}
    assert stats.binomtest(changes, len(life) - 1, chance).pvalue > 1e-3
    assert life.groupby(scale)["attractiveness"].max().tolist() == pytest.approx(
        [0.25, 1], rel=0.05
    )


def test_a_learners_outcomes_summarise_his_trace():
    result = simulate(Courtship, males=3, rng=2)
    life, him = result.replay(1), result.agents().loc[1]
    in_force = np.append(0.1, life["threshold"].iloc[:-1])
    assert (life["courted"] == (life["attractiveness"] >= in_force)).all()
    assert him["mean_threshold"] == pytest.approx(in_force.mean())
    assert him["flexibility"] == pytest.approx(in_force.mean() - life["threshold"].iloc[-1])
    assert him["absolute_flexibility"] == abs(him["flexibility"])
    assert life["time"].iloc[-1] <= 598 < him["clock"]
