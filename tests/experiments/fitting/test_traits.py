import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_ndtr
from scipy.stats import spearmanr

from matechoice import InputError, fit


def within_errors(slopes, truth):
    return (np.abs(slopes["slope"] - truth) < 3.5 * slopes["se"]).all()


@pytest.fixture(scope="module")
def playbacks():
    """An alternative call against a standard; hard choices take longer."""
    rng = np.random.default_rng(1)
    trials = pd.DataFrame({"rate": rng.normal(11, 3, 400), "pitch": rng.normal(2500, 150, 400)})
    lead = 0.3 * (trials["rate"] - 12) + 0.001 * (trials["pitch"] - 2500)
    trials["pick"] = np.where(lead + rng.normal(size=400) > 0, "alt", "std")
    return trials.assign(seconds=rng.gamma(4, 30 / (1 + np.abs(lead))).round())


@pytest.fixture(scope="module")
def fitted(playbacks):
    options = {"traits": "rate,pitch", "latency": "seconds", "method": "ml"}
    return fit(playbacks, choice="pick", offered="alt,std", **options)


def test_slopes_are_those_of_a_probit_regression(playbacks, fitted):
    traits = playbacks[["rate", "pitch"]]
    x = np.column_stack([np.ones(400), (traits - traits.mean()) / traits.std()])
    sign = np.where(playbacks["pick"] == "alt", 1, -1)
    best = minimize(lambda b: -log_ndtr(sign * (x @ b)).sum(), np.zeros(3))
    slopes = best.x[1:] / traits.std().to_numpy()
    assert fitted.slopes["probit_slope"].to_numpy() == pytest.approx(slopes, rel=1e-4)
    assert fitted.intercepts["estimate"][0] == pytest.approx(np.sqrt(2) * best.x[0], rel=1e-4)
    assert fitted.to_dict()["groups"][0]["traits"]["log_likelihood"] == pytest.approx(-best.fun)


def test_latency_is_ranked_against_the_fitted_lead(playbacks, fitted):
    traits = playbacks[["rate", "pitch"]]
    lead = (traits - traits.mean()) @ fitted.slopes["slope"].to_numpy()
    expected = spearmanr(abs(lead + fitted.intercepts["estimate"][0]), playbacks["seconds"])
    found = fitted.latency_tests.loc[0, ["spearman", "p_value"]].tolist()
    assert found == pytest.approx(list(expected), rel=1e-3, abs=0)
    assert "Harder choices are slower" in repr(fitted)


def test_peaks_are_found_and_compared_between_groups_tested_over_different_ranges():
    rng = np.random.default_rng(2)
    peaks = pd.Series({"north": 55, "south": 70})
    trials = pd.DataFrame({"site": np.repeat(peaks.index, 400)})
    peak = peaks[trials["site"]].to_numpy()
    trials["rate"] = peak + rng.choice([-15, -10, -5, 0, 10, 20], 800)
    trials["went"] = 1 * (1.2 - ((trials["rate"] - peak) / 11) ** 2 + rng.normal(size=800) > 0)
    options = {"traits": "rate", "shape": "peaked", "by": "site"}
    result = fit(trials, stimuli="rate", choice="went", yes=1, no_response=0, **options)
    found = result.peaks.set_index("group")
    assert (abs(found["peak"] - peaks) < 3.5 * found["se"]).all()
    assert (found["high"] - found["low"]).tolist() == pytest.approx(3.92 * found["se"], rel=0.05)
    gaps = result.group_differences.set_index("quantity")["difference"]
    assert gaps["peak of rate"] == pytest.approx(-15, abs=2.5)
    assert gaps["slope of rate"] == pytest.approx(-2 * 15 / 11**2, rel=0.3)  # at one common rate


@pytest.mark.parametrize("males", [2, 4])
def test_a_trait_of_live_males_is_fitted_however_many_a_trial_offers(males):
    rng = np.random.default_rng(males)
    size = rng.normal(20, 2, (600, males))
    felt = 0.4 * (size - 21) + rng.normal(size=size.shape)
    chosen = (felt == felt.max(axis=1, keepdims=True)) & (felt > 0)
    columns = {"size": size.ravel(), "chosen": 1 * chosen.ravel(), "male": np.arange(size.size)}
    trials = pd.DataFrame(columns | {"trial": np.arange(size.size) // males})
    options = {"choice": "chosen", "yes": 1, "no_response": 0, "traits": "size"}
    result = fit(trials, trial="trial", stimuli="male", **options)
    assert result.preferences.empty
    assert within_errors(result.slopes, 0.4)
    assert result.slopes["se"][0] < 0.04


def test_a_liking_for_one_species_does_not_pass_for_a_liking_for_its_size():
    rng = np.random.default_rng(3)
    names, rows = np.array(["own", "other"]), []
    for side in rng.integers(2, size=500):
        kinds = np.array([side, 1 - side])
        size = rng.normal(22 - 3 * kinds, 2).round()
        felt = 1.5 * (kinds == 0) + rng.normal(size=2)
        rows.append((*names[kinds], *size, names[kinds[felt.argmax()]]))
    trials = pd.DataFrame(rows, columns=["left", "right", "l", "r", "pick"])
    result = fit(trials, stimuli="left,right", choice="pick", traits="l:r")
    assert within_errors(result.slopes, 0)
    assert abs(result.intercepts["estimate"][0]) == pytest.approx(1.5, abs=0.45)


def test_a_trait_that_is_fixed_for_each_stimulus_takes_the_whole_difference():
    trials = pd.DataFrame({"pick": ["long"] * 15 + ["short"] * 5, "a": 3.0, "b": 1.0})
    result = fit(trials, choice="pick", offered="long,short", traits="a:b", method="ml")
    assert result.slopes["slope"][0] == pytest.approx(result.differences["difference"][0] / 2)


def test_a_trait_that_predicts_every_choice_is_finite_and_flagged():
    trials = pd.DataFrame({"rate": range(20), "pick": ["std"] * 10 + ["alt"] * 10})
    result = fit(trials, choice="pick", offered="alt,std", traits="rate", method="ml")
    assert result.slopes["one_sided"][0]
    assert 0 < result.slopes["slope"][0] < 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"traits": "same"}, "is 4 in every trial"),
        ({"traits": "rate,double"}, "cannot separate 'rate', 'double'"),
        ({"traits": "flag", "shape": "peaked"}, "at least three values"),
    ],
)
def test_traits_that_cannot_be_fitted_are_named(playbacks, options, message):
    trials = playbacks.assign(same=4, double=2 * playbacks["rate"], flag=np.arange(400) % 2)
    with pytest.raises(InputError, match=message):
        fit(trials, choice="pick", offered="alt,std", **options)


def test_the_figures_draw_the_fitted_numbers(fitted):
    panel = fitted.plot().axes[0]
    x, y = max((line.get_data() for line in panel.lines), key=lambda data: len(data[0]))
    assert panel.get_xlabel() == "rate"
    assert np.polyfit(x, y, 1)[0] == pytest.approx(fitted.slopes["slope"][0])
    medians = fitted.plot("latency").axes[0].lines[0].get_ydata()
    assert list(medians) == fitted.latency_by_ease["median"].tolist()


@pytest.mark.parametrize("setting", [{"bootstrap": 10}, {"model": "shared"}, {"reference": "m0"}])
def test_settings_for_named_stimuli_are_refused_where_only_traits_are_fitted(setting):
    sizes = np.random.default_rng(1).normal(size=(2, 20))
    males = {"a": [f"m{i}" for i in range(20)], "b": [f"n{i}" for i in range(20)]}
    trials = pd.DataFrame({**males, "size_a": sizes[0], "size_b": sizes[1]})
    with pytest.raises(InputError, match="met too seldom"):
        fit(trials, stimuli="a,b", choice="a", traits="size_a:size_b", **setting)
