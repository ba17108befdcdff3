from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from matechoice import InputError, chorus

SCALE = {"a": 1.0, "b": 0.5, "c": 0.0, "d": -0.4, "e": -0.8}
TESTS = [*SCALE, *combinations(SCALE, 2)]


def test_a_simulated_experiment_has_the_exact_expected_counts():
    counts = chorus.simulate_experiment(SCALE, ["c", ("a", "b")], studies=2000, rng=1)
    assert counts["study"].tolist()[:4] == [0, 0, 1, 1]
    means = counts.groupby("stimulus_a")[["chose_a", "chose_b", "no_response"]].mean() / 20
    exact = np.array([[0.610544, 0.340505, 0.048951], [0.5, 0, 0.5]])
    assert (abs(means - exact) <= 4 * np.sqrt(exact * (1 - exact) / 40_000)).all(axis=None)
    assert counts["chose_a"][::2].var() == pytest.approx(5, abs=4 * 5 * np.sqrt(2 / 2000))


def test_the_statistics_are_the_textbook_ones():
    counts = chorus.simulate_experiment(SCALE, TESTS, looks=4, rng=1)
    ours = chorus.task_statistics(counts, featured=["e"]).iloc[0]
    pairs = chorus.task_differences(counts)
    x, y = pairs["one_choice"], pairs["two_choice"]
    (slope,), (squares,), *_ = np.linalg.lstsq(x.to_frame(), y)
    assert ours["origin_slope"] == pytest.approx(slope)
    t = (slope - 1) / np.sqrt(squares / 9 / (x @ x))
    assert ours["slope_p"] == pytest.approx(stats.t.sf(t, 9))
    refusals = counts.set_index("stimulus_a")["no_response"][:5] / 20
    expected = 20 * pairs["stimulus_a"].map(refusals) * pairs["stimulus_b"].map(refusals)
    excess = int((pairs["no_response"] > expected).sum())
    assert ours["excess_p"] == pytest.approx(stats.binom.sf(excess - 1, 10, 0.5))
    against_e = (y - slope * x)[pairs["stimulus_b"] == "e"]
    assert ours["feature_residual"] == pytest.approx(-against_e.mean())
    line = stats.linregress(x.abs(), pairs["latency"])
    assert ours[["latency_slope", "latency_r_squared"]].tolist() == pytest.approx(
        [line.slope, line.rvalue**2]
    )


def test_a_pair_has_the_same_difference_whichever_way_round_it_is_written():
    counts = chorus.simulate_experiment(SCALE, [*TESTS, ("e", "a")], rng=2)
    pairs = chorus.task_differences(counts)
    alone = chorus.single_tests(counts)["estimate"]
    assert (pairs["two_choice"] < 0).any()
    assert pairs["two_choice"].tolist() == pytest.approx(alone[5:].tolist(), abs=1e-6)


def test_unknown_non_responses_are_left_out_of_the_sign_test():
    counts = chorus.simulate_experiment(SCALE, TESTS, rng=1)
    counts["no_response"] = counts["no_response"].mask(counts.index >= 12)
    assert chorus.task_statistics(counts)["recorded"].item() == 7


def test_calibration_gives_even_p_values_under_the_plain_model_and_finds_shared_noise():
    def calibrated(studies, **behaviour):
        counts = chorus.simulate_experiment(SCALE, TESTS, studies=studies, rng=1, **behaviour)
        each = [chorus.compare_tasks(one, draws=99) for _, one in counts.groupby("study")]
        return pd.concat(each).query("statistic == 'origin_slope'")["calibrated_p"]

    assert stats.kstest(calibrated(40), "uniform").pvalue > 0.001
    assert calibrated(5, shared_noise=0.95).median() < 0.05


def test_tables_that_cannot_be_compared_say_why():
    counts = chorus.simulate_experiment(SCALE, TESTS, studies=2, rng=1)
    with pytest.raises(InputError, match="one study at a time"):
        chorus.compare_tasks(counts)
    with pytest.raises(InputError, match="same tests in the same order"):
        chorus.task_statistics(counts[1:])
    with pytest.raises(InputError, match="two one-choice tests"):
        chorus.task_differences(counts[5:15])
    with pytest.raises(InputError, match="unknown stimulus 'f'"):
        chorus.simulate_experiment(SCALE, [("a", "f")])
    with pytest.raises(InputError, match="no pond"):
        chorus.simulate_experiment(SCALE, TESTS, pond_size=20)


@pytest.mark.parametrize("name", ["distance_cost", "mate_time", "replicates", "preference_sd"])
def test_a_playback_experiment_refuses_what_it_would_ignore(name):
    with pytest.raises(InputError, match=f"leave out {name}"):
        chorus.simulate_experiment({"whine": 1}, ["whine"], **{name: 2})
