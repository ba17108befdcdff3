import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abm.courtship.parameters import CourtshipWorld
from analysis.courtship import api, changing
from analysis.courtship.changing import ChangingEncounters
from analysis.courtship.lifetime import Encounters
from analysis.courtship.theory import fixed_outcomes, theory

durations = st.floats(0.5, 4)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(durations, durations, durations, st.floats(0, 0.6), st.floats(0, 0.9))
def test_if_it_never_changes_he_lives_in_either_steady_world(search, court, mate, z, shift):
    times = {"search_time": search, "court_time": court, "mate_time": mate, "lifetime": 20}
    world = CourtshipWorld(prevalence=0.3, environment_rate=1e-13, environment_shift=shift, **times)
    found = ChangingEncounters.at(z, world).mating_distribution(world.last_start)
    expected = np.zeros(50)
    for relative in (z, min(z / (1 - shift), 1)):
        steady = Encounters.at(relative, world).mating_distribution(world.last_start)
        expected[: len(steady)] += steady / 2
    assert np.pad(found, (0, 50 - len(found))) == pytest.approx(expected, abs=1e-9)


def test_if_it_changes_very_fast_he_meets_a_mixture():
    world = CourtshipWorld(environment_rate=100)
    chances = np.mean([Encounters.at(z, world).chances for z in (0.2, 0.4)], axis=0)
    mixture = Encounters(tuple(chances), (1, 2, 22))
    assert fixed_outcomes(world, 0.2)[0]["encounters"] == pytest.approx(mixture.expected(598))
    assert ChangingEncounters.at(0.2, world).mating_rate == pytest.approx(mixture.mating_rate)


def test_the_long_run_rate_finishes_a_life_that_is_too_long_to_follow(monkeypatch):
    world = CourtshipWorld(environment_rate=0.05, lifetime=5000)
    exact, _ = fixed_outcomes(world, 0.2)
    monkeypatch.setattr(changing, "MOST_TERMS", 1000)
    finished, note = fixed_outcomes(world, 0.2)
    assert finished["matings"] == pytest.approx(exact["matings"], rel=1e-6)
    assert "computed from that rate" in note


@pytest.mark.parametrize("shift", [0.3, 0.95])
def test_the_yardstick_is_the_best_of_all_fixed_thresholds_and_below_the_informed_male(shift):
    world = CourtshipWorld(environment_rate=0.01, environment_shift=shift)
    best = ChangingEncounters.at(api.optimal_threshold(world), world).mating_rate
    assert best >= ChangingEncounters.at(np.linspace(0, 1, 5001), world).mating_rate.max()
    assert theory(world).yardstick["matings"] < api.informed_matings(world)
    assert api.informed_matings(world) == pytest.approx(2.955960, abs=1e-6)


def test_the_densities_are_the_mean_over_both_states():
    table = api.densities(CourtshipWorld(environment_rate=0.01))
    x = table["attractiveness"]
    assert np.trapezoid(x * table["accepting"], x) == pytest.approx((0.5 + 0.25) / 2, abs=1e-3)
