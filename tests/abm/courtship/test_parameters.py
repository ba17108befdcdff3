import pytest

from abm.courtship.parameters import CourtshipWorld
from abm.errors import InputError


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"environment_rate": 0.1, "females": 5}, "environment_rate needs an endless pool"),
        ({"environment_rate": 0.1, "environment_shift": 1}, "environment_shift must be below 1"),
        ({"knowledge": -0.1}, "knowledge must be at least 0, got -0.1"),
        ({"prevalence": 0}, "prevalence must be above 0, got 0"),
        ({"beta": 0.4, "gamma": 0.4}, "beta must be below gamma"),
        ({"beta": 0.1}, r"beta \+ gamma must be below 1"),
        ({"search_time": 0, "court_time": 0}, "search_time must be above 0"),
        ({"lifetime": 1e9}, "lifetime must be at most 5,000,000 × search_time"),
        ({"females": 5, "cycle_time": 1e-5}, "at most 1,000,000 × cycle_time"),
        ({"reading": "half"}, "did you mean 'half_knowledge'"),
    ],
)
def test_impossible_worlds_are_refused_in_one_line(given, message):
    with pytest.raises(InputError, match=message):
        CourtshipWorld(**given)


def test_only_a_pool_that_matings_disturb_needs_time_to_settle():
    assert CourtshipWorld().burn_in == 0
    assert CourtshipWorld(females=10, mating_resets=False).burn_in == 0
    assert CourtshipWorld(females=10, cycle_time=100).burn_in == 200
