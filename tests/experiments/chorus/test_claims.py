import numpy as np
import pandas as pd
import pytest

from experiments.chorus import claims, phelps, printed, tables


def verdicts(judged):
    return [claim.verdict for claim in judged]


@pytest.fixture(scope="module")
def fits():
    return tables.fits()


def test_the_printed_p_values_are_one_tailed():
    tests = tables.printed_tests()
    log_p = tests.set_index("counts")["log10_p"]
    assert 10 ** log_p["6:11 against 0:13"] == pytest.approx(0.020842911877394635)
    assert log_p["2265:359"] == pytest.approx(-336.61994396698714)
    assert claims.p_value(log_p["2265:359"]) == "2.4 × 10⁻³³⁷"


def test_the_two_zones_of_power_are_there_under_every_reading():
    judged = list(claims.judge_power(phelps.powers([-1.5, -1, -0.2, 1, 1.5, 3])))
    assert set(verdicts(judged)) == {"holds"}
    assert judged[-1].readings == dict.fromkeys(printed.READINGS, "holds")


def test_the_printed_counts_refute_both_hierarchies_and_need_no_weighting(fits):
    rivals = tables.compare_rules(tables.rule_fits())
    for form in "plain", "shift":
        assert rivals.loc[("strongest", form), "deviance"] == pytest.approx(fits[form].deviance)
    independently = {"species-first": 67.56, "species-gated": 62.40, "feature-weighting": 18.14}
    for rule, deviance in independently.items():
        assert rivals.loc[(rule, "shift"), "deviance"] == pytest.approx(deviance, abs=0.01)
    assert verdicts(claims.judge_rivals(rivals)) == ["holds"] * 3


def test_the_printed_counts_need_a_raised_threshold_but_no_bonus_for_the_chuck(fits):
    models, bonus = tables.compare_fits(fits, 99, seed=1), tables.chuck_bonus(fits)
    assert models["deviance"].tolist() == pytest.approx(
        [26.51, 19.45, 23.70, 17.84, 9.10], abs=0.01
    )
    assert bonus["p_value"].tolist() == pytest.approx([0.18, 0.91, 0.35], abs=0.005)
    assert verdicts(claims.judge_scale(models, bonus)) == ["holds"] * 4


def test_four_pairs_can_be_recomputed():
    pairs = tables.printed_pairs()
    assert pairs["one_choice"].tolist() == pytest.approx([1.23875, 1.36660, 0.74648, 0.61863], 1e-4)
    assert pairs["two_choice"].tolist() == pytest.approx([1.65389, 2.26500, 1.22704, 1.65389], 1e-4)
    assert pairs["n_assumed"].tolist() == [False, False, True, True]


def test_simulated_studies_give_the_medians_of_an_independent_simulation(monkeypatch):
    kinds = "the basic model", "waits for more, then leaves"
    monkeypatch.setattr(phelps, "LISTENERS", {name: phelps.LISTENERS[name] for name in kinds})
    repeats = pd.concat(phelps.simulated_studies(np.random.default_rng(1), 150, ()))
    summary = tables.summarise(repeats)
    groups = repeats.groupby(["female", "estimator"], sort=False)
    for name, medians, rounding in (
        ("slope", [0.88, 1.20, 1.76], 0.005),
        ("excess_no_response", [14, 25, 25], 0.5),
    ):
        se = 1.25 * groups[name].sem().to_numpy()
        assert (abs(summary[name] - medians) < 4 * se + rounding).all()
    assert set(repeats["recorded"]) == {printed.PAIRS}


def test_figure_1_shows_the_responses_on_which_females_chose():
    heard = phelps.responses(np.random.default_rng(1), 500)
    strongest = np.argmax([0 * heard["choice"], heard["response_a"], heard["response_b"]], axis=0)
    assert heard["choice"].tolist() == strongest.tolist()
    assert abs(heard["response_a"].mean() - 1) < 4 / np.sqrt(500)
