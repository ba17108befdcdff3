import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results import uncertainty
from experiments.fitting import agents
from experiments.fitting.stored import fitted_group
from matechoice import Chorus, fit, simulate, simulate_fit, theory

COLUMNS = ["stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response"]
CALLS = pd.DataFrame(
    [("long", None, 17, None, 3), ("short", None, 8, None, 12), ("long", "short", 13, 1, 6)],
    columns=COLUMNS,
)
PAIRS = pd.DataFrame(
    [("a", "b", 15, 5, None), ("b", "c", 13, 7, None), ("a", "c", 18, 2, None)], columns=COLUMNS
)


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(uncertainty, "DRAWS", 64)
    monkeypatch.setattr(uncertainty, "_AT_A_DRAW_IN_POOLS", 400)


def outcomes(fitted, **settings):
    return simulate_fit(fitted, rng=1, **settings).table().set_index("outcome")


def test_a_lone_callers_interval_is_that_of_his_preference(monkeypatch):
    monkeypatch.setattr(uncertainty, "DRAWS", 256)
    fitted = fit(pd.DataFrame([("long", None, 20, None, 0)], columns=COLUMNS))
    expected = ndtr(fitted.preferences.loc[0, ["estimate", "low", "high"]].astype(float))
    found = outcomes(fitted).loc["chose_1", ["predicted", "low", "high"]]
    assert found.tolist() == pytest.approx(expected.tolist(), abs=0.006)


@pytest.mark.parametrize("model", ["plain", "shift", "shared"])
def test_the_agents_choose_as_the_fit_says_in_tests_of_one_and_of_two(model):
    fitted = fit(CALLS, model=model)
    pair = outcomes(fitted, stimuli="long,short", females=20_000)
    alone = outcomes(fitted, stimuli="short")
    predicted = [*alone["predicted"][:2], *pair["predicted"][:3]]
    assert predicted == pytest.approx(fitted.choices["fitted"].tolist()[2:], abs=1e-6)
    assert pair["z"].abs().max() < 3.5


def test_a_fit_of_differences_predicts_forced_choice_whatever_its_reference():
    first, second = (outcomes(fit(PAIRS, reference=name)) for name in "ac")
    assert first.loc["no_response", ["simulated", "predicted", "high"]].tolist() == [0, 0, 0]
    pd.testing.assert_frame_equal(first, second, atol=1e-4)


def test_a_side_bias_that_could_not_be_tested_is_not_said_to_be_found(tmp_path):
    saved, file = fit(PAIRS).to_dict(), tmp_path / "fit.json"
    for p_value, found in ((0.0, True), (None, False)):
        saved["groups"][0]["side_bias"] = [{"p_value": p_value}]
        file.write_text(json.dumps(saved), encoding="utf-8")
        assert any("side bias" in note for note in simulate_fit(file, rng=1).notes) == found


def test_individual_differences_reach_the_agents():
    rng = np.random.default_rng(1)
    responses = [1, 0] + 1.2 * rng.normal(size=(40, 1, 2)) + rng.normal(size=(40, 10, 2))
    red = (responses.argmax(axis=2) == 0).sum(axis=1)
    fitted = fit(pd.DataFrame({"red": red, "white": 10 - red}), counts="red,white")
    found = outcomes(fitted, trials=2)
    same = ((red * (red - 1) + (10 - red) * (9 - red)) / 90).mean()
    assert found.loc["chose_1", "predicted"] == pytest.approx(red.mean() / 10, abs=0.02)
    assert found.loc["same_choice", "predicted"] == pytest.approx(same, abs=0.02)


def test_a_pond_without_theory_has_intervals_that_narrow_with_the_trials(monkeypatch):
    monkeypatch.setattr(uncertainty, "DRAWS", 16)
    pond = {"stimuli": "long,short,short", "pond_size": 9, "mate_time": 2, "females": 200}
    many = CALLS.assign(**{name: 25 * CALLS[name] for name in COLUMNS[2:]})
    wide, narrow = (outcomes(fit(each), **pond).loc["matings_1"] for each in (CALLS, many))
    assert np.isnan(wide["theory"])
    assert wide["low"] < narrow["low"] < narrow["high"] < wide["high"]
    assert (wide["high"] - wide["low"]) / (narrow["high"] - narrow["low"]) > 3


def test_a_rarely_chosen_callers_matings_have_no_negative_limit(monkeypatch):
    def run(setup, *_):  # none in a draw, and fewer in the long run than in the short one
        matings = 0 if setup.world.threshold else 1 / setup.world.replicates
        return {"matings_1": SimpleNamespace(value=matings)}

    monkeypatch.setattr(uncertainty.runner, "run", run)
    setup = Setup(Chorus, {"pond_size": 9, "mate_time": 2})
    found, _ = uncertainty.expected_outcomes(setup, [{"threshold": 1}], seed=1)
    assert found.loc["matings_1", "low"] == 0


def test_a_fitted_shift_is_the_rise_of_the_rule_that_raises_the_threshold():
    fitted = fit(CALLS, model="shift")
    group, asked = fitted_group(fitted), {"rule": "raised-threshold"}
    world = agents._asked_world(group, ["long", "short"], asked)
    best, *_ = agents._plausible_settings(group, ["long", "short"], world)
    chances = [*theory("chorus", **asked, **best).values.values()][:3]
    assert chances == pytest.approx(fitted.choices["fitted"].tolist()[4:], abs=1e-6)
    with pytest.raises(InputError, match="the fit sets threshold_rise"):
        fitted.simulate(threshold_rise=1, **asked)


def test_females_who_listen_again_are_flagged_and_keep_their_exact_prediction(monkeypatch):
    monkeypatch.setattr(uncertainty, "DRAWS", 16)
    table = simulate_fit(fit(CALLS), looks=2, rng=1).table()
    assert table["predicted"].tolist() == pytest.approx(table["theory"].tolist())
    assert ((table["low"] < table["predicted"]) & (table["predicted"] < table["high"])).all()
    assert "further simulations" in table.attrs["notes"][0]
    assert "would not give the fitted trials" in table.attrs["notes"][1]


def test_consistent_animals_do_not_predict_what_a_second_look_would_do():
    fitted = fit(pd.DataFrame({"red": [6, 6, 6, 0], "white": [0, 0, 0, 6]}), counts="red,white")
    with pytest.raises(InputError, match="only one trial of one look"):
        fitted.simulate(looks=5)


def test_the_command_saves_parameters_that_repeat_its_agents_without_the_fit(command, tmp_path):
    folder, out = tmp_path, tmp_path / "run"
    (folder / "fit.json").write_text(json.dumps(fit(CALLS).to_dict()), encoding="utf-8")
    words = ["--fit", folder, "--stimuli", "short,long", "--seed", 2, "--out", out, "--json"]
    printed = command("run", "chorus", "females=500", *words).json
    assert printed["outcomes"]["chose_2"]["stimulus"] == "long"
    saved = json.loads((out / "provenance.json").read_bytes())
    again = simulate("chorus", rng=saved["seed"], **saved["parameters"])
    assert again.outcomes["chose_2"].value == printed["outcomes"]["chose_2"]["simulated"]
    assert (out / "prediction.png").exists()
    assert "not to search" in command("run", "search", "--fit", folder).err
    assert "give --fit too" in command("run", "chorus", "--group", "north").err


@pytest.mark.parametrize(
    ("trials", "settings", "message"),
    [
        (CALLS, {"threshold": 1}, "the fit sets threshold"),
        (CALLS, {"callers": 5}, "the fit sets callers"),
        (CALLS, {"stimuli": "lung"}, "did you mean 'long'"),
        (PAIRS, {"forced": False}, "predicts only forced choice"),
        (PAIRS, {"rule": "species-first"}, "predicts only forced choice"),
        (PAIRS, {"stimuli": "a"}, "cannot predict the response to one"),
    ],
)
def test_what_the_fit_sets_or_cannot_know_is_refused(trials, settings, message):
    with pytest.raises(InputError, match=message):
        fit(trials).simulate(**settings)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.floats(-0.95, 0.95), st.floats(0.1, 3), st.floats(0.1, 3))
def test_plausible_values_keep_skewed_intervals_and_the_sign_of_a_correlation(r, below, above):
    estimates = np.array([1.0, 0.0, 5.0])
    covariance = np.array([[1, r, 0], [r, 1, 0], [0, 0, 0]])
    low, high = estimates - [below, 1, 0], estimates + np.array([above, 1, 0])
    values = uncertainty.plausible_values(estimates, low, high, covariance)
    assert (values[:, 2] == 5).all()
    assert (values[:, 0] < low[0]).mean() == (values[:, 0] > high[0]).mean() <= 0.05
    assert np.corrcoef(values[:, :2].T)[0, 1] == pytest.approx(r, abs=0.2)
