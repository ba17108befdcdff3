import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, roots_hermitenorm

from abm.engine.setup import Setup
from analysis.chorus.bands import Band, banded_listening
from analysis.chorus.hierarchy import species_first_table
from analysis.chorus.sequential import two_caller_listening
from matechoice import Chorus, InputError, chorus, compare, simulate, theory

THREE = {"preferences": (-0.5, 0.6, 0), "attraction": (1.7, 0, 0.5)}
CONFLICT = {"preferences": (-1, 0.7), "attraction": (1.6, 0)}
DEFERS = {"rule": "deferred-decision", "looks": 8}
RULES = [
    THREE | {"rule": "species-first", "shared_noise": 0.4, "noise_sd": 0.7},
    CONFLICT | {"rule": "species-gated", "looks": 3},
    CONFLICT | {"rule": "feature-weighting", "attraction_weight": 1.5, "looks": 2},
    {"rule": "raised-threshold", "preferences": (0.5, 0, 0.2)},
    DEFERS | {"noise_sd": 2, "threshold": 0.6, "prior_mean": 1, "prior_sd": 1.5},
]
quick = settings(derandomize=True, deadline=None, max_examples=8)


@pytest.mark.parametrize(
    "trial",
    [
        *RULES,
        DEFERS | {"preferences": 0.3},
        DEFERS | {"forced": True, "shared_noise": 0.3},
        DEFERS | {"deadline": "abstain", "preferences": (0, -0.2), "shared_noise": 0.5},
        DEFERS | {"look_cost": 2, "prior_mean": -1, "preferences": (1, 2, 0)},
    ],
    ids=str,
)
def test_each_rule_matches_its_exact_theory(trial):
    table = compare(simulate(Chorus, females=300_000, rng=1, **trial))
    assert table["z"].abs().max(skipna=False) < 4


@pytest.mark.parametrize("trial", RULES, ids=lambda trial: trial["rule"])
def test_each_rule_gives_the_same_bits_on_both_paths(trial):
    model = Chorus(females=200, rng=3, **trial)
    model.run_model()
    assert simulate(Chorus, females=200, rng=3, **trial).outcomes == model.outcomes


@pytest.mark.parametrize(
    ("rule", "foreign", "own"),
    [("strongest", 0.6, 2.3), ("species-first", -1, 0.7), ("species-gated", -1, 2.3),
     ("feature-weighting", 0.6, 2.3)],
)  # fmt: skip
def test_what_a_chuck_adds_to_a_lone_call_tells_the_rules_apart(rule, foreign, own):
    for whine, effective in (-1, foreign), (0.7, own):
        values = theory("chorus", rule=rule, preferences=whine, attraction=1.6).values
        assert values["chose_1"] == pytest.approx(ndtr(effective))


def test_a_weight_or_a_rise_applies_only_among_several_callers():
    weighted = theory("chorus", rule="feature-weighting", **CONFLICT).values
    assert weighted == pytest.approx(theory("chorus", preferences=(2.2, 0.7)).values)
    raised = theory("chorus", rule="raised-threshold").values
    assert raised == pytest.approx(theory("chorus", threshold=0.5).values)
    lone = simulate(Chorus, rule="raised-threshold", preferences=0, females=20_000, rng=1)
    assert lone.outcomes["chose_1"].value == pytest.approx(0.5, abs=0.015)


@quick
@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(0, 3), st.floats(0, 0.9))
def test_species_first_with_two_callers_has_a_closed_form(a, b, chuck, rho):
    first, second = species_first_table(np.array([[a, b]]), np.array([chuck, 0]), rho)[0]
    assert first == pytest.approx(np.exp(chorus.log_two_callers(a, b - chuck, rho)[0]), abs=1e-7)
    nobody = np.exp(chorus.log_two_callers(a, b, rho)[2])
    assert first + second + nobody == pytest.approx(1, abs=1e-7)


@quick
@given(st.floats(-2, 2), st.floats(-2, 2), st.floats(0.1, 3), st.floats(0, 0.8), st.booleans())
def test_two_ways_to_follow_a_waiting_female_agree(a, b, margin, rho, forced):
    band = Band(np.array([-margin, 0]), np.zeros(2), np.array([0, margin]))
    noise = {"shared_noise": rho, "forced": forced}
    banded = banded_listening(np.array([a, b]), [band] * 4, **noise)[:3]
    fixed = two_caller_listening(a, b, looks=4, margin=margin, abstain=True, **noise)
    assert banded == pytest.approx(fixed[: len(banded)], abs=1e-6)


@pytest.mark.parametrize("callers", [1, 2])
def test_a_deferring_female_does_best_when_she_knows_the_true_cost(callers):
    nodes, weights = roots_hermitenorm(16 // callers)
    weights = weights / weights.sum()

    def payoff(believed):
        total = 0
        for drawn in np.ndindex(*[len(nodes)] * callers):
            psi, weight = nodes[list(drawn)], weights[list(drawn)].prod()
            if weight > 1e-3 and list(drawn) == sorted(drawn):  # callers can be exchanged
                world = DEFERS | {"looks": 3, "look_cost": believed, "preferences": psi}
                values = theory("chorus", **world).values
                mate = sum(values[f"chose_{n + 1}"] * each for n, each in enumerate(psi))
                total += weight * len(set(drawn)) * (mate - 0.04 * values["latency"])
        return total

    assert payoff(0.04) > max(payoff(0.02), payoff(0.08))


def test_her_last_deferral_is_where_one_look_just_pays():
    bands = Setup(Chorus, DEFERS | {"looks": 2}).world.bands
    mean, sd = bands[0, 1, 0] / 2, (1 / 2 - 1 / 3) ** 0.5  # of her belief about a lone caller
    gain = sd * np.exp(-((mean / sd) ** 2) / 2) / (2 * np.pi) ** 0.5 - mean * ndtr(-mean / sd)
    assert gain == pytest.approx(0.02, rel=0.03)


def test_a_deferring_female_takes_longer_over_close_callers_and_cheap_looks():
    def latency(**changes):
        return theory("chorus", **DEFERS | changes).values["choice_latency"]

    assert latency(preferences=(1, 1)) > latency(preferences=(2, 0)) + 1
    assert latency(look_cost=0.005) > latency(look_cost=0.05) + 1


def test_a_rule_of_two_features_says_when_callers_have_one():
    assert "no caller has" in Setup(Chorus, {"rule": "species-gated"}).design.note


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"attraction": "1,0,0"}, "attraction lists 3 callers but preferences lists 2"),
        ({"attraction": "1,loud"}, "attraction must be numbers"),
        ({"attraction": "1,0", "callers": 2}, "drawn callers take attraction_sd"),
        ({"attraction_sd": 1}, "attraction_sd has no effect"),
        ({"rule": "feature-weighting", "attraction_weight": 3}, "callers with one feature"),
        ({"rule": "species-gated", "species_criterion": 1}, "callers with one feature"),
        ({"rule": "species-first", "looks": 3}, "does not use looks"),
        ({"look_cost": 0.1}, "does not use look_cost"),
        ({"rule": "raised-threshold", "forced": True}, "no threshold to raise"),
        (DEFERS | {"margin": 1}, "does not use margin"),
        (DEFERS | {"looks": 101}, "at most 100 looks"),
        (DEFERS | {"look_cost": 1e-5}, "look_cost must be at least"),
    ],
)
def test_what_a_rule_cannot_use_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        simulate(Chorus, **given)
