import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.chorus.choice import choice_table
from analysis.chorus.sequential import two_caller_listening
from analysis.chorus.theory import expected_selection
from matechoice import InputError, chorus, simulate, theory

quick = settings(derandomize=True, deadline=None, max_examples=30)
shared_noise = st.sampled_from([0, 0.01, 0.5, 0.95])


# Computed independently, by high-precision quadrature: each caller, then nobody.
@pytest.mark.parametrize(
    ("z", "logs"),
    [
        ([-40], [-804.6084420137538, 0]),
        ([1, 0.5], [-0.49340503257514534, -1.0773255583539103, -3.016933406602882]),
        ([-8, 8], [-67.97908182927996, -6.220960574314749e-16, -35.01343715991456]),
        ([-10, -10.5], [-53.23128515051247, -58.404187061073245, -7.663043087338562e-24]),
        ([-40, -41], [-804.6084420137538, -845.1331046017746, 0]),
        ([5, 40], [-310.37933904664135, 0, -819.6734404077426]),
        (
            [-1, 0.25, 1.5],
            [-3.8971656806568657, -1.7456498185209284, -0.24511666795383813, -3.791759944658475],
        ),
        (
            [-15, 0, 3, 15],
            [-234.02427939183502, -59.539213071099894, -39.0707083537834, -1.0759868369464174e-17,
             -123.432258247782],
        ),
    ],
)  # fmt: skip
def test_log_probabilities_are_accurate_far_into_the_tails(z, logs):
    assert chorus.log_choice_probabilities(z) == pytest.approx(logs, rel=1e-10, abs=1e-100)


def test_shared_noise_matches_independent_values():
    expected = [0.0643968999374129, 0.5877621432303558, 0.3478409568322282]
    assert chorus.choice_probabilities([-1, 0.3], 0.3) == pytest.approx(expected, rel=1e-10)


def test_every_kind_of_two_choice_result_comes_from_one_model():
    trial = {"preferences": (1, 0.5), "threshold": 0.3, "noise_sd": 0.6}
    values = theory("chorus", **trial).values
    assert values["chose_1"] == pytest.approx(0.6948954311976331)
    assert values["traditional_1"] == pytest.approx(0.7276017506449062)
    assert theory("chorus", forced=True, **trial).values["chose_1"] == pytest.approx(0.7221551049)
    faint = theory("chorus", preferences=(-40, -40.01)).values
    assert faint["chose_1"] == 0
    assert faint["traditional_1"] == pytest.approx(0.5988, abs=1e-4)


def test_a_thousand_equal_callers_share_the_females():
    chances = chorus.choice_probabilities([-3] * 1000)
    nobody = 0.9986501019683699**1000
    assert chances == pytest.approx([(1 - nobody) / 1000] * 1000 + [nobody], rel=1e-9)


@quick
@given(st.floats(-12, 12), st.floats(-12, 12), shared_noise)
def test_the_integral_agrees_with_the_closed_form_for_two_callers(a, b, rho):
    closed = chorus.log_two_callers(a, b, rho)
    assert chorus.log_choice_probabilities([a, b], rho) == pytest.approx(closed, rel=1e-7, abs=1e-9)


@quick
@given(st.lists(st.floats(-4, 4), min_size=1, max_size=12), shared_noise, st.booleans())
def test_chances_sum_to_one_keep_the_callers_order_and_match_the_quick_table(z, rho, forced):
    chances = chorus.choice_probabilities(z, rho, forced)
    assert chances.sum() == pytest.approx(1, abs=1e-9)
    assert (np.diff(chances[np.argsort(z)]) > -1e-12).all()
    assert choice_table(np.array([z]), rho, forced)[0] == pytest.approx(chances[:-1], abs=1e-7)


@settings(quick, max_examples=12)
@given(st.floats(-2, 2), st.floats(-2, 2), st.integers(2, 6), st.floats(0.1, 4), shared_noise)
def test_every_waiting_female_is_accounted_for(a, b, looks, margin, rho):
    heard = two_caller_listening(a, b, looks=looks, margin=margin, abstain=True, shared_noise=rho)
    assert heard.sum() == pytest.approx(1, abs=1e-6)
    assert heard.min() >= 0
    assert 1 <= len(heard) <= looks


def test_a_forced_female_who_always_waits_chooses_on_the_sum_of_her_looks():
    values = theory("chorus", preferences=(0.3, 0), looks=4, margin=50, forced=True).values
    assert values["latency"] == pytest.approx(4)
    assert values["chose_1"] == pytest.approx(np.exp(chorus.log_forced(0.6, 0)[0]))


def test_harder_choices_take_longer():
    latencies = [theory("chorus", preferences=(1 + d, 1 - d), looks=8).values["choice_latency"]
                 for d in (0, 0.5, 1)]  # fmt: skip
    assert latencies[0] > latencies[1] > latencies[2]


def test_expected_selection_matches_the_enumeration_of_a_small_night():
    chances, preferences = np.array([[0.5, 0.2], [0.1, 0.3], [0.25, 0.25]]), np.array([2.0, -1.0])
    full = np.column_stack([chances, 1 - chances.sum(axis=1)])
    weights, values = [], []
    for night in np.ndindex(3, 3, 3):
        matings = np.bincount(night, minlength=3)[:2]
        if matings.any():
            weights.append(full[range(3), night].prod())
            gain = np.average(preferences, weights=matings) - preferences.mean()
            values.append((matings.var() / matings.mean() ** 2, gain))
    expected = np.average(values, axis=0, weights=weights)
    assert expected_selection(chances, 1, preferences) == pytest.approx(expected)


@pytest.mark.parametrize("preferences", [(1, -1.5), (0, 0), (-1, 0.5, -2)], ids=str)
def test_the_spread_between_nights_matches_the_enumeration_of_a_small_night(preferences):
    result = simulate("chorus", preferences=preferences, pond_size=20, females=4, rng=1)
    chances, nights = chorus.choice_probabilities(preferences), []
    for night in np.ndindex(*[len(chances)] * 4):
        *matings, nobody = np.bincount(night, minlength=len(chances))
        row = {"weight": chances[list(night)].prod(), "no_response": nobody / 4}
        row |= {"matings_2": matings[1], "chose_1": matings[0] / 4}
        if nobody < 4:
            row["opportunity_for_selection"] = np.var(matings) / np.mean(matings) ** 2
            row["selection_differential"] = np.average(preferences, weights=matings)
            row["traditional_1"] = matings[0] / sum(matings)
        nights.append(row)
    table = pd.DataFrame(nights)
    for name in table.columns.drop("weight"):
        variance = np.cov(
            table[name].dropna(), aweights=table["weight"][table[name].notna()], ddof=0
        )
        assert result.theory.sds[name] ** 2 == pytest.approx(variance, abs=1e-12), name


@pytest.mark.parametrize("pond_size", [0, 20])
def test_latencies_vary_as_theory_says(pond_size):
    world = {"threshold": 0.5, "looks": 4, "females": 3, "pond_size": pond_size}
    result = simulate("chorus", replicates=3000, rng=1, **world)
    for name in "latency", "choice_latency":
        _, se, count = result.outcomes[name]
        assert se * count**0.5 == pytest.approx(result.theory.sds[name], rel=0.05), name


def test_theory_says_why_it_is_missing():
    assert "only two callers" in theory("chorus", preferences=(1, 2, 3), looks=2).note
    assert "seed" in theory("chorus", callers=3).note
    with pytest.raises(InputError, match="shared_noise"):
        chorus.choice_probabilities([1, 2], 1)
