import numpy as np
import pytest
from mesa.experimental.continuous_space import ContinuousSpace

from matechoice import Chorus, chorus, compare, simulate

POND = {"pond_size": 20, "preferences": (2, 1.5, 1, 0.5, 0), "rng": 4}


def test_a_pond_where_distance_and_mating_cost_nothing_is_the_trial():
    pond = simulate(Chorus, females=500, **POND).agents()
    trial = simulate(Chorus, females=500, **POND | {"pond_size": 0}).agents()
    assert pond["choice"].equals(trial["choice"])


@pytest.mark.parametrize(
    "night",
    [
        {"females": 8, "replicates": 1000},  # so few that chance makes most of the selection
        {"females": 200, "replicates": 60, "distance_cost": 0.7},
        {"females": 200, "replicates": 40, "distance_cost": 1, "shared_noise": 0.5},
        {"females": 30, "replicates": 250, "distance_cost": 0.7},  # averaged over the surface
    ],
    ids=str,
)
def test_matings_and_selection_match_theory_while_nobody_falls_silent(night):
    table = compare(simulate(Chorus, **POND, **night)).set_index("outcome")
    assert {"matings_5", "opportunity_for_selection", "selection_differential"} < set(table.index)
    assert table["z"].notna().all()
    assert table["z"].abs().max() < 4


def test_theory_is_the_mean_of_each_females_chances_from_where_she_stands():
    result = simulate(
        Chorus, females=15, replicates=1, distance_cost=0.8, **POND | {"pond_size": 4}
    )
    callers = result.partners()
    chances = []
    for her in result.agents().itertuples():
        metres = np.hypot(callers["x"] - her.x, callers["y"] - her.y)
        heard = callers["preference"] - 0.8 * np.log2(np.maximum(metres, 1))
        chances.append(chorus.choice_probabilities(heard))
    assert compare(result)["theory"][:6].tolist() == pytest.approx(np.mean(chances, 0), abs=1e-7)


def test_a_chosen_caller_is_silent_for_the_mate_time_and_no_longer():
    result = simulate(Chorus, females=3000, replicates=1, mate_time=10, **POND)
    frogs = result.agents().query("choice > 0").sort_values("clock")
    gaps = frogs.groupby("choice")["clock"].diff().dropna()
    assert 10 <= gaps.min() < 10.05
    assert (
        frogs["choice"].value_counts().sort_index().tolist()
        == result.partners()["matings"].tolist()
    )
    assert compare(result)["theory"].isna().all()


def test_a_lone_caller_mates_at_the_rate_of_a_renewal_process():
    # 400 females in 300 minutes, half of whom respond, leave him waiting 1.5 minutes.
    result = simulate(
        Chorus, pond_size=20, preferences=0, females=400, mate_time=3, replicates=200, rng=1
    )
    wait, cycle = 1.5, 4.5
    expected = (300 + 3) / cycle + (wait**2 - cycle**2) / (2 * cycle**2)
    matings = result.outcomes["matings_1"]
    assert abs(matings.value - expected) < 4 * matings.se


def test_selection_is_measured_from_the_callers_matings():
    result = simulate(Chorus, females=60, replicates=1, mate_time=20, distance_cost=0.3, **POND)
    matings, preference = (result.partners()[name] for name in ("matings", "preference"))
    opportunity = matings.var(ddof=0) / matings.mean() ** 2
    differential = np.average(preference, weights=matings) - preference.mean()
    assert result.outcomes["opportunity_for_selection"].value == pytest.approx(opportunity)
    assert result.outcomes["selection_differential"].value == pytest.approx(differential)


def test_a_night_is_the_same_on_both_paths_and_any_threads():
    night = {**POND, "females": 80, "replicates": 3, "mate_time": 15, "distance_cost": 0.4}
    as_agents = simulate(Chorus, engine="mesa", **night)
    for threads in (1, 2, 7):
        assert simulate(Chorus, threads=threads, **night).outcomes == as_agents.outcomes


def test_places_times_and_drawn_preferences_have_their_distributions():
    drawn = {"callers": 2000, "mean_preference": 3, "preference_sd": 2}
    result = simulate(Chorus, pond_size=20, females=2000, replicates=1, rng=1, **drawn)
    callers, frogs, se = result.partners(), result.agents(), 1 / np.sqrt(2000)
    assert abs(callers["preference"].mean() - 3) < 4 * 2 * se
    assert abs(callers["preference"].std() - 2) < 4 * np.sqrt(2) * se
    for values in *(t[axis] / 20 for t in (callers, frogs) for axis in "xy"), frogs["clock"] / 300:
        assert abs(np.sort(values) - np.linspace(0, 1, 2000)).max() < 2 * se  # Kolmogorov


def test_frogs_and_callers_live_in_mesas_space_where_moving_or_removing_them_is_heard():
    model = Chorus(pond_size=1000, preferences=(9, 9, 9), distance_cost=3, females=50, rng=1)
    assert isinstance(model.space, ContinuousSpace)
    assert model.space.agent_positions.tolist() == [[each.x, each.y] for each in model.agents]
    for her in model.animals:
        her.x = her.y = 5
    model.partners[1].position = model.partners[2].position = (5, 5)
    model.partners[2].remove()
    model.run_model()
    assert [him.matings for him in model.partners] == [0, 50, 0]
    assert len(model.partners[1].get_neighbors_in_radius(1)[0]) == 50


def test_equal_callers_have_no_selection_differential_and_a_lone_one_no_opportunity():
    equal = simulate(Chorus, pond_size=20, preferences=(0.1, 0.1, 0.1), rng=1)
    assert equal.outcomes["selection_differential"][:2] == (0, 0)
    assert equal.theory.values["selection_differential"] == 0
    lone = simulate(Chorus, pond_size=20, callers=1, rng=1)
    assert lone.theory.values["opportunity_for_selection"] == 0
