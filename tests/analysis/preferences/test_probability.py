import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.preferences.probability import log_forced, log_traditional, log_two_callers, outcomes

quick = settings(derandomize=True, deadline=None, max_examples=40)
PARADIGMS = st.sampled_from(["unforced", "traditional", "forced"])


@pytest.mark.parametrize(
    ("z", "expected"),
    [
        ((1, 0.5), (-0.49340503257514534, -1.0773255583539103, -3.016933406602882)),
        ((0, 0), np.log([3 / 8, 3 / 8, 1 / 4])),
        ((0, 1), (-1.5558496812471427, -0.34296597439855664, -2.5341688255692087)),
        ((-8, 8), (-67.97908182927996, -6.220960574314749e-16, -35.01343715991456)),
        ((-10, -10.5), (-53.23128515051247, -58.404187061073245, -7.663043087338562e-24)),
        ((-40, -41), (-804.6084420137538, -845.1331046017746, 0)),
        ((5, 40), (-310.37933904664135, 0, -819.6734404077426)),
    ],
)
def test_two_callers_keep_their_digits_far_into_the_tails(z, expected):
    assert log_two_callers(*z) == pytest.approx(expected, rel=1e-9, abs=1e-100)


def test_discarding_non_responders_is_not_forcing_a_choice():
    assert np.exp(log_traditional(-1, -2)[0]) == pytest.approx(0.884247786475021)
    assert np.exp(log_forced(-1, -2)[0]) == pytest.approx(0.7602499389065233)
    assert np.exp(log_traditional(-40, -41)[0]) == pytest.approx(1)


def test_shared_noise_matches_the_bivariate_normal():
    expected = [0.6409367856380883, 0.25004143164059733, 0.10902178272131527]
    assert np.exp(log_two_callers(1, 0.5, 0.6)) == pytest.approx(expected, rel=1e-10)


def test_three_callers_match_direct_integration():
    log_p, _ = outcomes(np.array([[-1, 0.25, 1.5]]), 0.0, "unforced")
    expected = [-3.8971656806568657, -1.7456498185209284, -0.24511666795383813, -3.791759944658475]
    assert log_p[0] == pytest.approx(expected, rel=1e-8)


@quick
@given(st.floats(-30, 30), st.floats(-30, 30), st.floats(0, 0.99))
def test_outcomes_sum_to_one_and_swap_with_the_callers(a, b, shared):
    log_p = log_two_callers(a, b, shared)
    assert np.exp(log_p).sum() == pytest.approx(1, abs=1e-9)
    assert log_two_callers(b, a, shared)[[1, 0, 2]] == pytest.approx(log_p, rel=1e-8, abs=1e-12)


@quick
@given(st.lists(st.floats(-3, 3), min_size=1, max_size=5), PARADIGMS, st.floats(0.05, 0.8))
def test_scores_are_the_slopes_of_the_log_probabilities(z, paradigm, shared):
    point = np.array([*z, shared if len(z) == 2 else 0])
    scores = outcomes(point[None, :-1], point[-1], paradigm)[1][0]
    for place, nudge in enumerate(1e-4 * np.eye(len(point))[: scores.shape[1]]):
        up, down = (
            outcomes(x[None, :-1], x[-1], paradigm)[0] for x in (point + nudge, point - nudge)
        )
        assert scores[:, place] == pytest.approx((up - down)[0] / 2e-4, rel=1e-4, abs=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("z", [[-70, 53, 1], [-136, 109, 155]])
def test_a_hopeless_caller_among_several_leaves_the_scores_finite(z):
    log_p, scores = outcomes(np.array([z], float), 0.0, "unforced")
    assert np.exp(log_p).sum() == pytest.approx(1)
    assert np.isfinite(scores).all()
