import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matechoice import Chorus, Frog, InputError, chorus, compare, simulate

FIVE = (-1, -0.375, 0.25, 0.875, 1.5)


@pytest.mark.parametrize(
    "trial",
    [
        {"preferences": 0.4},
        {"preferences": (1, 0.5), "threshold": 0.3, "noise_sd": 0.6},
        {"preferences": (-1, -2), "forced": True},
        {"preferences": (1, 0.5), "shared_noise": 0.6},
        {"preferences": FIVE},
        {"preferences": FIVE, "shared_noise": 0.9, "threshold": 1},
        {"preferences": FIVE, "margin": 0.7, "deadline": "abstain", "shared_noise": 0.3},
        {"callers": 30, "mean_preference": -2, "preference_sd": 0.3},
        {"preferences": (1, 0.5), "looks": 5},
        {"preferences": (0.2, -0.3), "looks": 4, "margin": 3, "deadline": "abstain"},
        {"preferences": (3, 2), "looks": 12, "threshold": 2, "noise_sd": 2, "shared_noise": 0.5},
        {"preferences": (-2, -2.5), "looks": 6, "forced": True},
    ],
    ids=str,
)
def test_agents_match_their_exact_probabilities_and_latency(trial):
    table = compare(simulate(Chorus, females=400_000, rng=1, **trial))
    assert table["z"].notna().all()
    assert table["z"].abs().max() < 4


def test_agents_match_a_chance_of_one_in_a_hundred_thousand():
    result = simulate(Chorus, females=20_000_000, preferences=(-3, 3), rng=1)
    expected = 20_000_000 * 6.4337366e-06
    assert abs(20_000_000 * result.outcomes["chose_1"].value - expected) < 4 * np.sqrt(expected)


@pytest.mark.parametrize("trial", [{"preferences": FIVE, "looks": 3, "shared_noise": 0.4}, {}])
def test_a_seed_gives_the_same_choices_on_both_paths_and_any_threads(trial):
    model = Chorus(females=9000, rng=3, **trial)
    model.run_model()
    for threads in (1, 2, 7):
        result = simulate(Chorus, females=9000, rng=3, threads=threads, **trial)
        assert result.outcomes == model.outcomes
    assert result.agents()["choice"].tolist() == [her.choice for her in model.animals]


def choices(**trial):
    return simulate(Chorus, females=2000, rng=2, **trial).agents()[["choice", "looks"]]


def test_no_margin_or_no_rival_is_the_static_female():
    assert choices(looks=9, margin=0).equals(choices())
    assert choices(looks=9, preferences=0.3).equals(choices(preferences=0.3))


def test_only_preference_above_the_threshold_in_units_of_noise_matters():
    scaled = choices(preferences=(7, 5), threshold=3, noise_sd=4, margin=8, looks=4)
    assert scaled.equals(choices(preferences=(1, 0.5), margin=2, looks=4))


def test_shared_noise_leaves_recognition_alone_but_sharpens_choice_and_adds_refusals():
    assert chorus.choice_probabilities([0.4], 0.8) == pytest.approx(
        chorus.choice_probabilities(0.4)
    )
    plain, shared = (simulate(Chorus, females=20_000, shared_noise=r, rng=1) for r in (0, 0.8))
    for name in ("traditional_1", "no_response"):
        assert shared.outcomes[name].value > plain.outcomes[name].value + 0.05


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.floats(-3, 3), min_size=1, max_size=8), st.floats(-2, 2), st.integers(0, 99))
def test_she_takes_the_strongest_response_if_it_is_above_her_threshold(listed, threshold, seed):
    heard = []

    class Watched(Frog):
        def step(self):
            super().step()
            heard.append([threshold, *(him.response for him in self.model.partners)])

    class Trial(Chorus):
        agent_class = Watched

    model = Trial(preferences=listed, threshold=threshold, rng=seed)
    model.run_model()
    assert [her.choice for her in model.animals] == np.argmax(heard, axis=1).tolist()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"preferences": ""}, "empty list"),
        ({"preferences": []}, "empty list"),
        ({"preferences": "1,loud"}, "got 'loud'"),
        ({"preferences": "1,,2"}, "separated by commas"),
        ({"preferences": "1,nan"}, "finite"),
        ({"preferences": [0] * 10_001}, "at most 10,000"),
        ({"shared_noise": 1}, "shared_noise must be below 1"),
        ({"shared_noise": -0.1}, "shared_noise must be at least 0"),
        ({"callers": 3, "preferences": "1,2"}, "callers is 3 but preferences lists 2"),
        ({"forced": True, "deadline": "abstain"}, "cannot abstain"),
        ({"looks": 0}, "looks must be at least 1"),
    ],
)
def test_bad_parameters_are_named(given, words):
    with pytest.raises(InputError, match=words):
        simulate(Chorus, **given)
