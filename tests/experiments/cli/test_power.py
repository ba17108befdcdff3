import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from matechoice import InputError, chorus, fit, power, power_analysis, save

COUNTS = pd.DataFrame(
    [("soft, low", "", 8, 0, 12), ("loud", "", 17, 0, 3), ("loud", "soft, low", 11, 2, 7)],
    columns=["stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response"],
)


@pytest.fixture
def saved_fit(command, tmp_path):
    def save(counts, *flags):
        counts.to_csv(tmp_path / "counts.csv", index=False)
        fitted = command("fit", tmp_path / "counts.csv", "--json", *flags).json
        (tmp_path / "fit.json").write_text(json.dumps(fitted), encoding="utf-8")
        return tmp_path

    return save


def test_tests_are_two_sided_unless_the_papers_are_asked_for(command):
    words = "power", "--design", "one-choice", "--preferences", "0,-1", "--json"
    assert command(*words, "--one-sided").json["power"] == pytest.approx(0.665822885)
    halved = command(*words, "--one-sided", "--alpha", "0.025").json["power"]
    assert command(*words).json["power"] == pytest.approx(halved, abs=1e-4)


def test_a_target_gives_both_sizes_and_compares_the_designs(command, tmp_path):
    answer = command("power", "--share", 0.75, "--target", 0.8, "--json").json
    assert (answer["females"], answer["stable_females"]) == (30, 35)
    shown = command("power", "--share", 0.75, "--response-rate", 0.7, "--target", 0.8,
                    "--out", tmp_path / "plan")  # fmt: skip
    assert "70.0% respond, and 75.0% of those choose A" in shown.out
    table = pd.read_csv(tmp_path / "plan/power.csv")
    assert table["design"].tolist() == ["two-choice", "one-choice", "referent"]
    curves = pd.read_csv(tmp_path / "plan/curves.csv").query("power >= 0.8")
    assert (
        curves.groupby("design", sort=False)["females"].min().tolist() == table["females"].tolist()
    )
    assert (tmp_path / "plan/curves.png").exists()


@pytest.mark.parametrize("model", ["plain", "shift", "gain", "shared"])
def test_a_saved_fit_is_planned_under_its_own_model(command, saved_fit, model):
    folder = saved_fit(COUNTS, "--model", model, "--method", "ml")
    a, b, nobody = chorus.joint_fit(COUNTS, model).chances[2]
    expected = power(share=a / (a + b), response_rate=1 - nobody, one_sided=True)
    words = "power", "--fit", folder, "--stimuli", "loud,soft, low", "--one-sided"
    assert command(*words, "--json").json["power"] == pytest.approx(expected, abs=1e-6)
    assert "that loud is preferred" in command(*words).out


def test_a_fit_without_non_responses_plans_only_the_direct_test(command, saved_fit):
    folder = saved_fit(COUNTS[2:].assign(chose_a=15, chose_b=5, no_response=None), "--method", "ml")
    answer = command("power", "--fit", folder, "--target", 0.8, "--json").json
    assert [(row["design"], row["females"]) for row in answer["designs"]] == [("two-choice", 30)]


def test_bad_input_exits_with_one_line(command, saved_fit, tmp_path):
    folder = saved_fit(COUNTS)
    (tmp_path / "later.json").write_text('{"format": 3, "groups": []}', encoding="utf-8")
    for words, message in [
        (["--share", 0.7, "--females", 9, "--target", 0.8], "not both"),
        (["--preferences", "1,x"], "got 'x'"),
        (["--share", 0.7, "--design", "referant"], "did you mean 'referent'"),
        (["--fit", tmp_path / "absent"], "cannot read"),
        (["--fit", tmp_path / "counts.csv"], "is not a fit.json"),
        (["--fit", tmp_path / "later.json"], "has format 3"),
        (["--fit", folder, "--stimuli", "loud,loud"], "two different stimuli"),
        (["--fit", folder, "--stimuli", "lout,loud"], "did you mean 'loud'"),
        (["--fit", folder, "--group", "wet"], "unknown group"),
        (["--fit", folder, "--shared-noise", 0.5], "fixes shared_noise"),
    ]:
        status, out, err = command("power", *words)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert message in err


def test_one_power_loads_neither_mesa_nor_numba():
    program = (
        "import sys; from matechoice import power; power('referent', preferences=(1, 0))"
        "; assert not {'mesa', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_python_saves_and_prints_what_the_command_does(command, tmp_path):
    result = power_analysis(preferences=(1, 0), females=12)
    shown = command("power", "--preferences", "1,0", "--females", 12, "--out", tmp_path / "command")
    assert shown.out == f"{result}\n"
    ours = save(result, tmp_path / "python")
    for name in ("power.csv", "curves.csv", "curves.png", "provenance.json"):
        assert (ours / name).read_bytes() == (tmp_path / "command" / name).read_bytes()


def test_a_saved_fit_is_never_replaced_by_its_plan(command, saved_fit, tmp_path):
    fitted = (saved_fit(COUNTS) / "fit.json").rename(tmp_path / "power.csv")
    before = fitted.read_bytes()
    assert "is an input" in command("power", "--fit", fitted, "--out", tmp_path, "--overwrite").err
    with pytest.raises(InputError, match="is an input"):
        save(power_analysis(fit=fitted), tmp_path, overwrite=True)
    assert fitted.read_bytes() == before


@pytest.mark.parametrize("extras", [{}, {"shift": 0.4, "gain": 1.6}, {"shared_noise": 0.5}])
def test_a_fit_of_individuals_is_planned_for_new_animals_who_differ(saved_fit, extras):
    path = saved_fit(COUNTS) / "fit.json"
    saved = json.loads(path.read_bytes())
    (group,) = saved["groups"]
    group["variation"] = {"preference_sd": 0.9, "threshold_sd": 0.6}
    group["extras"] = {name: {"estimate": value} for name, value in extras.items()}
    path.write_text(json.dumps(saved), encoding="utf-8")
    plan = power_analysis(fit=path).plan

    rng, size = np.random.default_rng(1), 200_000
    typical = [group["preferences"][name]["estimate"] for name in plan.names]
    own = typical + rng.normal(0, 0.9, (size, 2)) + rng.normal(0, 0.6, (size, 1))
    rho = extras.get("shared_noise", 0)
    noise = rng.normal(0, (1 - rho) ** 0.5, (size, 2)) + rng.normal(0, rho**0.5, (size, 1))
    felt = extras.get("gain", 1) * (own - extras.get("shift", 0)) + noise
    responds = felt.max(axis=1) > 0
    together = (felt[responds].argmax(axis=1) == 0).mean(), responds.mean()
    error = 4 * 0.5 / np.sqrt(responds.sum())
    assert plan.head_to_head() == pytest.approx(together, abs=error)
    assert ndtr(plan.strengths()) == pytest.approx((own + noise > 0).mean(axis=0), abs=error)


def test_forced_choices_of_individuals_are_planned_at_the_chance_that_the_fit_gives():
    red = np.array([9, 10, 8, 2, 9, 5, 10, 1, 7, 9])
    result = fit(pd.DataFrame({"red": red, "white": 10 - red}), counts="red,white")
    planned = power_analysis(fit=result)
    assert result.individual_sd > 1
    assert planned.plan.share == pytest.approx(result.choices["fitted"][0], abs=2e-3)
    assert repr(planned).startswith("Made to choose between red and white")
    with pytest.raises(InputError, match="knows only differences"):
        power("one-choice", fit=result)
