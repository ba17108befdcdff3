import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, roots_hermitenorm

from analysis.chorus.repeats import same_choice
from matechoice import Chorus, InputError, chorus, compare, simulate, theory

DIFFER = {"individual_sd": 1.2, "threshold_sd": 0.8}


@pytest.mark.parametrize(
    "trial",
    [
        {"preferences": 0.4, "threshold_sd": 2},
        {"preferences": (1, 0.5), "individual_sd": 1.5, "forced": True},
        {"preferences": (1, 0.5), "individual_sd": 0.7, "noise_sd": 0.2, "threshold": 0.8},
        {"preferences": (-1, 0, 0.4, 1), "shared_noise": 0.5, **DIFFER},
        {"preferences": (1, 0.5), "looks": 3},
    ],
    ids=str,
)
def test_females_who_differ_choose_and_repeat_themselves_as_theory_says(trial):
    table = compare(simulate(Chorus, females=100_000, trials=3, rng=1, **trial))
    assert "same_choice" in table["outcome"].tolist()
    assert table["z"].notna().all()
    assert table["z"].abs().max() < 4


@pytest.mark.parametrize("more", [{}, {"deadline": "abstain", "shared_noise": 0.4}])
def test_lasting_differences_do_not_average_out_over_looks(more):
    result = simulate(Chorus, females=200_000, looks=5, rng=1, **DIFFER, **more)
    assert compare(result)["z"].abs().max(skipna=False) < 4


def test_repeatability_of_recognition_is_the_correlation_within_females():
    result = simulate(Chorus, preferences=0, threshold_sd=1, trials=2, females=20_000, rng=1)
    found = chorus.repeatability(result)
    assert found["theory"] == pytest.approx(2 / math.pi * math.asin(0.5), abs=1e-6)
    assert found["se"] == pytest.approx(math.sqrt((1 - 1 / 9) / 20_000), rel=0.03)
    assert abs(found["simulated"] - found["theory"]) < 4 * found["se"]


def test_a_female_keeps_her_own_preferences_at_a_pond():
    world = {"females": 60, "trials": 3, "rng": 1, **DIFFER}
    pond = Chorus(pond_size=10, debug=True, **world)
    pond.run_model()
    choices = simulate(Chorus, **world).agents()["choice"]
    assert [her.choice for her in pond.animals] == choices.tolist()
    assert pond.partners[0].matings == (choices == 1).sum()


def test_only_repeated_trials_tell_lasting_differences_from_noise():
    lasting = theory("chorus", individual_sd=0.6, threshold_sd=0.8, trials=2).values
    noisy = theory("chorus", noise_sd=math.sqrt(2), shared_noise=0.32, trials=2).values
    assert lasting["chose_1"] == pytest.approx(noisy["chose_1"])
    assert lasting["no_response"] == pytest.approx(noisy["no_response"])
    assert lasting["same_choice"] > noisy["same_choice"] + 0.1


def test_same_choice_is_the_mean_over_females_of_their_squared_chances():
    nodes, weights = roots_hermitenorm(60)
    weights = np.outer(weights, weights) / (2 * np.pi)
    lead, level = 0.7 * nodes[:, None] / 2**0.5, math.sqrt(0.7**2 / 2 + 0.9**2) * nodes
    chances = np.exp(chorus.log_two_callers(1 + level + lead, 0.2 + level - lead, 0.3))
    world = {"preferences": (1, 0.2), "individual_sd": 0.7, "threshold_sd": 0.9}
    exact = theory("chorus", shared_noise=0.3, trials=2, **world).values["same_choice"]
    assert exact == pytest.approx((weights * np.square(chances).sum(axis=2)).sum(), abs=1e-7)


def test_with_almost_no_noise_a_female_always_chooses_alike():
    result = simulate(Chorus, noise_sd=1e-6, trials=5, females=500, rng=1, **DIFFER)
    assert result.outcomes["same_choice"].value == 1
    assert result.theory.values["same_choice"] == pytest.approx(1, abs=1e-5)
    assert result.agents()["choice"].nunique() == 3


def test_a_female_with_a_high_threshold_responds_less():
    frogs = simulate(Chorus, preferences=0.5, threshold_sd=2, females=4000, rng=1).agents()
    choosy = frogs[frogs["threshold_deviation"] > 1]
    assert frogs["threshold_deviation"].std() == pytest.approx(2, rel=0.05)
    expected = ndtr(0.5 - choosy["threshold_deviation"]).mean()
    assert choosy["responded"].mean() == pytest.approx(expected, abs=0.03)


def test_females_who_differ_give_the_same_bits_on_both_paths():
    world = {"females": 300, "trials": 3, "looks": 2, "rng": 3, **DIFFER}
    model = Chorus(**world)
    model.run_model()
    frogs = simulate(Chorus, **world).agents()
    assert frogs["choice"].tolist() == [her.choice for her in model.animals]
    assert frogs["same_choice"].tolist() == [her.same_choice for her in model.animals]


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.lists(st.floats(-3, 3), min_size=1, max_size=5), st.floats(0, 0.95), st.booleans())
def test_females_who_are_alike_agree_with_themselves_only_by_chance(z, rho, forced):
    noise = {"own": (math.sqrt(1 - rho), 0), "shared": (math.sqrt(rho), 0)}
    chance = np.square(chorus.choice_probabilities(z, rho, forced)).sum()
    assert same_choice(np.array(z), forced=forced, **noise) == pytest.approx(chance, abs=1e-6)


def test_a_forced_female_has_no_threshold_to_differ_in():
    with pytest.raises(InputError, match="no threshold"):
        simulate(Chorus, forced=True, threshold_sd=1)
