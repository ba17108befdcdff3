import numpy as np
import pytest
from scipy import stats

from abm.courtship.policy import taylor_coefficients
from abm.errors import InputError
from analysis.courtship.general import expand_threshold, threshold_for_cues
from analysis.results.theory import NoTheoryError


def test_the_papers_distributions_give_the_papers_expansion():
    expansion = expand_threshold(stats.beta(1, 2), stats.beta(2, 2), cost_ratio=10)
    assert expansion.means == pytest.approx((1 / 3, 1 / 2))
    assert expansion.coefficients == pytest.approx(taylor_coefficients(9.9), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    ("vary", "pair", "u", "v"),
    [
        ("location", lambda u, v: (stats.norm(u, 1), stats.logistic(v, 0.4)), 0, 1),
        ("scale", lambda u, v: (stats.expon(0, u), stats.gamma(4, 0, v / 4)), 2, 5),
    ],
)
def test_an_expansion_predicts_the_optimum_of_nearby_distributions(vary, pair, u, v):
    expansion = expand_threshold(*pair(u, v), vary=vary)
    exact = threshold_for_cues(*pair(u + 0.02, v - 0.03))
    errors = [abs(expansion(u + 0.02, v - 0.03, order) - exact) for order in range(4)]
    assert errors == sorted(errors, reverse=True)
    assert errors[3] < 1e-4 * errors[0]


def test_the_best_of_two_local_optima_is_found():
    parts = [stats.Normal(mu=0, sigma=0.3), stats.Normal(mu=4, sigma=0.3)]
    accepting = stats.Mixture(parts, weights=[0.4, 0.6])
    z = np.linspace(-3, 6, 9001)
    for cost_ratio in (0.5, 5):
        rate = accepting.ccdf(z) / (1 + cost_ratio * 0.99 * stats.norm.sf(z))
        found = threshold_for_cues(stats.norm(), accepting, cost_ratio=cost_ratio)
        assert found == pytest.approx(z[rate.argmax()], abs=1e-3)


def test_a_cue_in_whole_steps_has_a_whole_threshold():
    z = np.arange(20)
    rate = stats.poisson.sf(z - 1, 5) / (1 + 0.99 * stats.poisson.sf(z - 1, 2))
    assert threshold_for_cues(stats.poisson(2), stats.poisson(5)) == rate.argmax()


def test_a_misleading_cue_is_ignored_and_has_no_expansion():
    assert threshold_for_cues(stats.beta(2, 1), stats.beta(1, 2)) == 0
    with pytest.raises(NoTheoryError, match="edge"):
        expand_threshold(stats.beta(2, 1), stats.beta(1, 2))


@pytest.mark.parametrize(
    ("refusing", "options", "message"),
    [
        ([0.1, 0.2], {}, "refusing must be one SciPy distribution"),
        (stats.beta, {}, "refusing must be one SciPy distribution"),
        (stats.norm(0, -1), {}, "parameters that SciPy does not allow"),
        (stats.norm(), {"prevalence": 0}, "prevalence must be above 0"),
        (stats.norm(), {}, "use vary='location'"),
        (stats.cauchy(), {}, "finite mean"),
    ],
)
def test_unusable_distributions_are_refused(refusing, options, message):
    with pytest.raises(InputError, match=message):
        expand_threshold(refusing, stats.norm(1), **options)
