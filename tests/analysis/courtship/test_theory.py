from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import matechoice
from abm.courtship.parameters import CourtshipWorld
from abm.errors import InputError
from analysis.courtship.competition import best_reply, equilibrium_threshold, mean_field
from analysis.courtship.cues import (
    limit_pool,
    population_means,
    stages_from_means,
    undisturbed_pool,
)
from analysis.courtship.lifetime import Encounters
from analysis.courtship.optimum import optimize
from analysis.courtship.theory import theory

BEST = 0.18117222976207803
OTHER_COSTS = {
    "lifetime": 100, "search_time": 2, "court_time": 3, "mate_time": 10, "refusal_time": 1,
    "prevalence": 0.1,
}  # fmt: skip


def fixed(threshold, **parameters):
    return CourtshipWorld(strategy="fixed", initial_threshold=threshold, **parameters)


def test_chances_and_cost_match_independent_values_in_a_stretched_population():
    pool = limit_pool(0.01, u=0.2, v=0.45)
    assert pool.acceptance([0.4, 0.7]) == pytest.approx([0.05033159639981051, 1])
    assert pool.relative_cost([0.4, 0.7], 1) == pytest.approx([191.397647058823, 793.391304347825])


@pytest.mark.parametrize(
    ("world", "mean", "sd", "rate"),
    [
        (fixed(0), 2.7318181818181673, 1.4976082860723192, 0.004545454545454545),
        (fixed(0.18), 2.955953511092458, 1.543626412105982, 0.004922524541782935),
        (fixed(0.1, **OTHER_COSTS), 1.5644682643194623, 1.0229848417817407, 0.015729173409282156),
    ],
)
def test_lifetime_matings_match_independent_values(world, mean, sd, rate):
    encounters = Encounters.at(world.initial_threshold, world)
    chances = encounters.mating_distribution(world.last_start)
    assert theory(world).values["matings"] == pytest.approx(mean, rel=1e-10)
    assert chances @ (np.arange(len(chances)) - mean) ** 2 == pytest.approx(sd**2, rel=1e-9)
    assert encounters.mating_rate == pytest.approx(rate, rel=1e-12)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(0, 1), st.integers(1, 9), *[st.integers(0, 25)] * 3, st.integers(1, 150))
def test_durations_in_tenths_give_what_a_recursion_over_tenths_gives(z, find, court, mate, rest, T):
    world = fixed(
        z, search_time=find / 10, court_time=court / 10, mate_time=mate / 10,
        refusal_time=rest / 10, lifetime=T / 10, prevalence=0.3,
    )  # fmt: skip
    refused, accepted = 0.7 * (1 - z) ** 2, 0.3 * (1 - z) ** 2 * (1 + 2 * z)

    @cache
    def matings(left):
        if left < find + court:
            return 0
        return (
            (1 - refused - accepted) * matings(left - find)
            + refused * matings(left - find - court - rest)
            + accepted * (1 + matings(left - find - court - mate))
        )

    assert theory(world).values["matings"] == pytest.approx(matings(T), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("world", [fixed(0), fixed(0.3, court_time=0.5, lifetime=900.2)])
def test_the_renewal_limit_agrees_with_the_exact_sum(world):
    encounters = Encounters.at(world.initial_threshold, world)
    exact = encounters.expected(world.last_start)
    assert encounters.expected_in_long_life(world.last_start) == pytest.approx(exact, rel=1e-8)


def test_a_very_long_life_runs_at_the_long_run_rate():
    expected = theory(fixed(BEST, lifetime=5e6))
    assert expected.values["matings"] == pytest.approx(5e6 * 0.00492254, rel=2e-6)
    assert "renewal" in expected.note


def test_a_learner_has_no_prediction_but_the_best_fixed_threshold_as_yardstick():
    expected = theory(CourtshipWorld(strategy="bayes"))
    assert not expected.values
    assert expected.yardstick["matings"] == pytest.approx(2.955960, abs=1e-6)
    assert expected.yardstick["final_threshold"] == pytest.approx(BEST)


@pytest.mark.parametrize(
    ("beta", "gamma", "u", "v", "best"),
    [
        (0.01, 0.98, 0.33003367003368755, 0.5008461753253763, 0.18868120472579805),
        (0.2, 0.6, 0.28333333333333294, 0.525689201625579, 0.3442428221837546),
    ],
)
def test_full_model_means_optimum_and_inversion_match_independent_values(beta, gamma, u, v, best):
    assert population_means(beta, gamma) == pytest.approx((u, v), abs=1e-10)
    assert stages_from_means(u, v) == pytest.approx((beta, gamma), abs=1e-8)
    found = optimize(CourtshipWorld(beta=beta, gamma=gamma)).strategy
    assert found == {"strategy": "fixed", "initial_threshold": pytest.approx(best, abs=1e-9)}


def test_the_full_model_approaches_the_limit_without_losing_digits():
    near = undisturbed_pool(CourtshipWorld(beta=1e-9, gamma=1 - 2e-9))
    x = np.linspace(0.01, 0.99, 9)
    assert near.accepting.density(x) == pytest.approx(6 * x * (1 - x), abs=1e-7)
    assert near.refusing.density(x) == pytest.approx(2 * (1 - x), abs=1e-7)


def test_where_two_populations_share_their_means_the_smaller_beta_is_given():
    found = stages_from_means(*population_means(0.485, 0.5))
    assert found == pytest.approx((0.4768, 0.5187), abs=1e-4)


def test_means_that_no_population_has_are_refused_with_the_range_that_would_do():
    with pytest.raises(InputError, match=r"with u=0.3, v must be between 0.4\d+ and 0.5\d+"):
        stages_from_means(0.3, 0.35)


@pytest.mark.parametrize(
    ("males", "matings", "prevalence", "equilibrium"),
    [
        (10, 2.686418928716289, 0.009092005920186146, 0.163),
        (1000, 0.19522347549874594, 0.0014202259904865376, 0.011),
    ],
)
def test_the_mean_field_matches_independent_values(males, matings, prevalence, equilibrium):
    world = fixed(BEST, males=males, females=1000)
    expected = theory(world)
    assert expected.basis == "mean-field"
    assert expected.values["matings"] == pytest.approx(matings, rel=1e-8)
    assert expected.values["prevalence"] == pytest.approx(prevalence, rel=1e-8)
    found = equilibrium_threshold(world)
    assert found == pytest.approx(equilibrium, abs=5e-4)
    assert best_reply(world, found) == pytest.approx(found, abs=1e-8)


def test_competition_fades_as_males_grow_rare_in_the_full_model():
    world = CourtshipWorld(males=1, females=10**7, beta=0.2, gamma=0.6)
    assert equilibrium_threshold(world) == pytest.approx(0.344243, abs=1e-5)


@pytest.mark.parametrize("name", [*OTHER_COSTS, "cycle_time", "males", "females"])
def test_the_remembered_equilibrium_follows_every_change_of_ecology(name):
    usual = CourtshipWorld(males=100, females=1000)
    equilibrium_threshold(usual)
    world = usual.replace(**{name: OTHER_COSTS.get(name, 300)})
    found = equilibrium_threshold(world)
    assert best_reply(world, found) == pytest.approx(found, abs=1e-8)


def test_an_equilibrium_that_a_choosier_male_can_invade_is_reported():
    crowded = CourtshipWorld(males=1000, females=1000, beta=0.2, gamma=0.6)
    assert "no single threshold is stable" in optimize(crowded).note


def test_an_endless_pool_has_no_mean_field():
    with pytest.raises(InputError, match="males compete only with females above 0"):
        mean_field(CourtshipWorld())


def test_a_given_threshold_is_held():
    given = {"strategy": "fixed", "initial_threshold": 0.3}
    found = matechoice.optimize("courtship", **given)
    assert found.strategy == given
    assert found.outcomes == matechoice.theory("courtship", **given).values


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"strategy": "bayes"}, "strategy=bayes"),
        ({"memory": 0.5}, "memory=0.5"),
        ({"females": 500, "males": 50, "burn_in": 1}, "burn_in"),
    ],
    ids=str,
)
def test_a_value_that_the_optimum_would_ignore_is_refused(given, message):
    with pytest.raises(matechoice.InputError, match=message):
        matechoice.optimize("courtship", **given)


@pytest.mark.parametrize("given", [{}, {"lifetime": 31.5, "court_time": 2.2, "prevalence": 0.2}])
def test_males_vary_as_theory_says(given):
    result = matechoice.simulate("courtship", strategy="fixed", males=20_000, rng=1, **given)
    males = result.agents()
    for name in "matings", "encounters", "expected_matings":
        squares = (males[name] - result.theory.values[name]) ** 2
        assert abs(squares.mean() - result.theory.sds[name] ** 2) < 4 * squares.sem()
