from types import SimpleNamespace

import numpy as np
import pytest

from abm.courtship import full_model
from abm.courtship.policy import PIECES, bayes_threshold, taylor_coefficients
from abm.courtship.population import cross_section
from abm.courtship.thresholds import best_if_true


@pytest.mark.parametrize(
    ("beta", "gamma", "best"), [(0.05, 0.9, 0.219086), (0.1, 0.6, 0.266695), (0.3, 0.5, 0.414506)]
)
def test_the_true_threshold_matches_independent_values(beta, gamma, best):
    assert full_model.true_threshold(beta, gamma, 0.99) == pytest.approx(best, abs=1e-6)


def test_in_the_limit_the_numerical_surface_and_its_expansion_are_the_papers():
    u, v = np.random.default_rng(1).uniform(0.01, 1, (2, 50))
    exact = [bayes_threshold(*pair, 4.5) for pair in zip(u, v, strict=True)]
    assert full_model.stretched_threshold(u, v, 0, 1, 4.5) == pytest.approx(exact, rel=1e-7)
    assert full_model.stretched_coefficients(0, 1, 4.5) == pytest.approx(taylor_coefficients(4.5))


@pytest.mark.parametrize(("beta", "gamma", "waste"), [(0.2, 0.6, 0.99), (0.02, 0.3, 20)])
def test_the_table_and_the_expansion_follow_the_surface(beta, gamma, waste):
    world = SimpleNamespace(solved=full_model.stretched_table(beta, gamma, waste).view(np.recarray))
    u, v = np.random.default_rng(1).uniform(0.01, 1, (2, 300))
    tabled = [best_if_true(*pair, world) for pair in zip(u, v, strict=True)]
    exact = full_model.stretched_threshold(u, v, beta, gamma, waste)
    pieces = (PIECES * u / (u + v)).astype(int)
    assert len(set(pieces[abs(tabled - exact) > 1e-4])) <= 2  # those with a corner or a jump
    u0, v0 = cross_section(beta, gamma).means
    terms = full_model.stretched_coefficients(beta, gamma, waste)

    def error(step):
        near = full_model.stretched_threshold(u0 + step, v0 - step, beta, gamma, waste)
        return abs(np.polynomial.polynomial.polyval2d(step, -step, terms) - near)

    # The steps are small, since the second threshold lies just below a corner of the densities.
    assert error(2e-4) / error(1e-4) == pytest.approx(2**4, rel=0.1)


def test_the_grid_of_populations_has_the_exact_means_and_thresholds():
    every = full_model.populations()
    best = every.best_thresholds(0.99)
    for row in range(0, len(best), 600):
        stages = every.beta[row], every.gamma[row]
        assert every.means[row] == pytest.approx(cross_section(*stages).means, abs=1e-3)
        assert best[row] == pytest.approx(full_model.true_threshold(*stages, 0.99), abs=0.0025)
