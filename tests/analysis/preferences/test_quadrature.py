"""The integral over animals, against plain sums over the model as the manual states it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import log_ndtr, ndtri
from scipy.stats.qmc import Sobol

from analysis.preferences.probability import first_of_several, first_of_two, outcomes
from matechoice import fit


def counts(tests, recorded=True, animals=4, seed=1):
    rng = np.random.default_rng(seed)
    rows = []
    for who in range(animals):
        for test in tests:
            chosen = rng.multinomial(4, rng.dirichlet(np.ones(len(test) + 1)))
            row = {f"stimulus_{p}": name for p, name in zip("abc", test, strict=False)}
            row |= {f"chose_{p}": n for p, n in zip("abc", chosen[:-1], strict=False)}
            known = recorded is True or test in (recorded or ())
            rows.append({"who": who, **row, "no_response": chosen[-1] if known else np.nan})
    return pd.DataFrame(rows)


def whole(table, **options):
    return fit(table, id="who", method="ml", **options).groups[0].scale.fit.whole


LAYOUTS = {
    "lone stimuli": (["x", "y"], True, "plain"),
    "a pair": (["xy"], True, "plain"),
    "forced pairs": (["xy", "yz", "zx"], False, "plain"),
    "three at once": (["xyz"], True, "plain"),
    "three forced": (["xyz"], False, "plain"),
    "some non-responses": (["x", "y", "xy"], ["x", "y"], "plain"),
    "four dimensions": (["wx", "yz", "xy"], True, "plain"),
    "shared noise": (["x", "y", "xy"], True, "shared"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_animal_has_her_own_preferences_and_threshold(layout):
    tests, recorded, model = LAYOUTS[layout]
    table = counts(tests, recorded, animals=5)
    fitted = whole(table, model=model)
    regression, names = fitted.regression, fitted.parts[0].design.counts.stimuli
    psi, rho = np.array([0.0, 0.5, -0.4, 0.2])[: len(names)], 0.3 * (model == "shared")
    sds = {"preference": 0.6, "threshold": 0.4}
    theta = np.array([*psi, *[-np.log1p(-rho)] * bool(rho), *map(sds.get, fitted.deviations.names)])

    u = ndtri(Sobol(len(names) + 1, seed=1).random(4096))
    own = psi + 0.6 * u[:, 1:] - 0.4 * u[:, :1]
    log_likelihoods = np.zeros((5, len(u)))
    for index, test in enumerate(tests):
        rows = table[index :: len(tests)]
        known = rows["no_response"].notna().all()
        paradigm = "unforced" if known else "traditional" if recorded else "forced"
        log_p = outcomes(own[:, [names.index(name) for name in test]], rho, paradigm)[0]
        columns = [f"chose_{p}" for p in "abc"[: len(test)]] + ["no_response"] * int(known)
        log_likelihoods += rows[columns].to_numpy(float) @ log_p.T
    point = regression.at(theta, False)
    assert point.value == pytest.approx(np.log(np.exp(log_likelihoods).mean(1)).sum(), abs=0.1)

    step = 1e-3 * np.random.default_rng(2).normal(size=len(theta))
    up, down = regression.at(theta + step, False), regression.at(theta - step, False)
    assert (up.value - down.value) / 2 == pytest.approx(point.gradient @ step, abs=1e-4)
    assert (down.gradient - up.gradient) / 2 == pytest.approx(point.information @ step, abs=1e-3)


@pytest.mark.parametrize("sd", [0.3, 1.3, 3, 7, 20, 100])
def test_unanimous_animals_are_integrated_at_any_sd(sd):
    wins, losses = [500, 0, 2, 0, 260, 10, 1], [0, 500, 0, 2, 240, 0, 1]
    table = pd.DataFrame({"who": range(7), "a": wins, "b": losses})
    lead = 0.3 * sd

    def likelihood(a, b):
        def log_density(u):
            x = (lead + sd * u) / np.sqrt(2)
            return a * log_ndtr(x) + b * log_ndtr(-x) - u * u / 2

        top = log_density(np.linspace(-15, 15, 30_001)).max()
        points = (np.array([-8, -4, -1, 0, 1, 4, 8]) - lead) / sd
        area = quad(lambda u: np.exp(log_density(u) - top), -30, 30, points=points, limit=200)[0]
        return top + np.log(area / np.sqrt(2 * np.pi))

    found = whole(table, counts="a,b").regression.at(np.array([lead, 0, sd / np.sqrt(2)]), False)
    assert found.value == pytest.approx(sum(map(likelihood, wins, losses)), abs=3e-3)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(-4, 4), min_size=2, max_size=4))
def test_one_outcome_alone_has_the_chance_that_it_has_among_all(preferences):
    z = np.array(preferences)
    log_p, scores = outcomes(z[None], 0.0, "unforced")
    found = [first_of_several(z[:, None], forced=False)]
    if len(z) == 2:
        found.append(first_of_two(z[:1], z[1:]))
        assert found[0][2] == pytest.approx(found[1][2], abs=1e-3)
    for log_first, slope, _ in found:
        assert log_first[0] == pytest.approx(log_p[0, 0], abs=1e-4)
        assert slope[:, 0] == pytest.approx(scores[0, 0, : len(z)], abs=1e-3)
