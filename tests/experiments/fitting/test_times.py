import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from matechoice import InputError, fit, power, save

SECONDS = pd.DataFrame(
    {
        "big": [410, 120, 455, 88, 390, 150, 365, 205],
        "small": [95, 380, 60, 402, 140, 310, 110, 260],
    }
)


def timed(trials, **options):
    return fit(trials, times="big,small", **options)


@pytest.fixture(scope="module")
def fish():
    """Twelve fish of two lines, each in both lights, and the first far busier than the rest."""
    rng = np.random.default_rng(1)
    who = np.repeat(np.arange(12), [60] + [4] * 11)
    trials = pd.DataFrame({"fish": who, "line": np.where(who % 2, "south", "north")})
    trials["light"] = np.resize(["dim", "bright"], len(who))
    trials["age"] = rng.normal(6, 2, len(who))
    own = rng.normal(0, 0.08, (2, 12))[:, who]
    share = 0.55 + own[0] + (0.05 + own[1]) * (trials["light"] == "dim")
    trials["share"] = share + rng.normal(0, 0.04, len(who))
    return trials.assign(big=600 * trials["share"], small=600 * (1 - trials["share"]))


def test_shares_alone_get_the_t_test():
    result = timed(SECONDS)
    shares = SECONDS["big"] / SECONDS.sum(axis=1)
    test = stats.ttest_1samp(shares, 0.5)
    low, high = test.confidence_interval()
    (group,) = result.to_dict()["groups"]
    expected = {"estimate": shares.mean(), "low": low, "high": high, "p_value": test.pvalue}
    assert group["share"] == pytest.approx(expected)
    assert (group["effects"], group["tests"], group["individual_sd"]) == ([], [], None)
    assert repr(result).startswith("The trials do not show a preference between big and small")


def test_a_busy_animal_counts_once(fish):
    means = fish.groupby("fish")["share"].mean()
    found = timed(fish, id="fish").shares.loc[0, ["estimate", "p_value"]].tolist()
    assert found == pytest.approx([means.mean(), stats.ttest_1samp(means, 0.5).pvalue])


def test_a_treatment_within_animals_gets_the_paired_t_test(fish):
    means = fish.pivot_table("share", "fish", "light")
    paired = stats.ttest_rel(means["dim"], means["bright"])
    assert timed(fish, id="fish", by="light").group_tests["p_value"][0] == pytest.approx(paired[1])
    result = timed(fish, id="fish", predictors="light")
    assert result.tests["p_value"][0] == pytest.approx(paired.pvalue)
    expected = [means["bright"].mean(), (means["dim"] - means["bright"]).mean()]
    assert result.effects["estimate"].tolist() == pytest.approx(expected)


def test_three_conditions_within_animals_get_hotellings_test():
    shares = np.random.default_rng(3).uniform(0.2, 0.8, (9, 3))
    trials = pd.DataFrame({"fish": np.arange(27) // 3, "tank": list("abc") * 9})
    result = timed(
        trials.assign(big=shares.ravel(), small=1 - shares.ravel()), id="fish", by="tank"
    )
    gaps = np.diff(shares)
    square = 9 * gaps.mean(axis=0) @ np.linalg.solve(np.cov(gaps.T), gaps.mean(axis=0))
    assert result.group_tests["p_value"][0] == pytest.approx(stats.f.sf(square * 7 / 16, 2, 7))


def test_a_balanced_design_gets_the_analysis_of_variance_of_its_animals(fish):
    trials = fish.groupby("fish").head(4)
    each = trials.groupby(["line", "fish"])["share"]
    means = each.mean()
    result = timed(trials, id="fish", by="line")
    expected = stats.ttest_ind(means["north"], means["south"]).pvalue
    assert result.group_differences["p_value"][0] == pytest.approx(expected)
    between = means.groupby("line").var().mean() - each.var().mean() / 4
    assert result.individual_sd == pytest.approx(np.sqrt(between))


def test_terms_get_the_type_two_tests_of_a_linear_model(fish):
    def squares(*columns):
        x = np.column_stack([np.ones(len(fish)), *columns])
        return np.linalg.lstsq(x, fish["share"])[1][0]

    south, age = 1.0 * (fish["line"] == "south"), fish["age"]
    both, full = squares(south, age), squares(south, age, south * age)
    gains = np.array([squares(age) - both, squares(south) - both, both - full])
    tests = timed(fish.drop(columns="fish"), predictors="line * age").tests
    assert tests["term"].tolist() == ["line", "age", "line:age"]
    assert tests["statistic"].tolist() == pytest.approx(gains / full * (len(fish) - 4))


def test_a_liking_for_one_side_is_told_from_a_liking_for_a_stimulus():
    swapped = np.arange(40) % 4 == 0  # big is mostly on the left, which every fish likes
    left = 0.65 + np.random.default_rng(2).normal(0, 0.03, 40)
    names = {"left": np.where(swapped, "small", "big"), "right": np.where(swapped, "big", "small")}
    trials = pd.DataFrame(names | {"a": left, "b": 1 - left})
    result = fit(trials, stimuli="left,right", times="a,b")
    assert result.side_bias["estimate"][0] == pytest.approx(0.15, abs=0.015)
    assert "favoured the side 'left'" in result.answer
    assert result.fitted.groups[0].share_with_sides_balanced.p_value > 0.05


def test_different_pairs_of_stimuli_are_not_pooled():
    trials = SECONDS.assign(one=["x", "y"] * 4, other="z")
    groups = timed(trials, stimuli="one,other").to_dict()["groups"]
    shares = (SECONDS["big"] / SECONDS.sum(axis=1)).groupby(trials["one"]).mean()
    assert [group["group"] for group in groups] == ["x vs z", "y vs z"]
    assert [group["share"]["estimate"] for group in groups] == pytest.approx(shares.tolist())


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (8, {"method": "ml"}, "--method applies to choices"),
        (8, {"model": "shared"}, "--model applies to choices"),
        (8, {"bootstrap": 10}, "--bootstrap applies to choices"),
        (1, {}, "too few animals"),
    ],
)
def test_what_cannot_apply_to_times_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        timed(SECONDS[:rows], **options)


def test_saved_times_have_their_own_files_and_plan_no_choices(tmp_path):
    folder = save(timed(SECONDS), tmp_path)
    assert pd.read_csv(folder / "shares.csv")["estimate"].round(3).tolist() == [0.548, 0.452]
    assert "54.8% of their time" in (folder / "report.html").read_text(encoding="utf-8")
    assert "one-sample t test" in (folder / "methods.txt").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="association times"):
        power(fit=folder)


@settings(derandomize=True, deadline=None, max_examples=4)
@given(st.integers(0, 2**32 - 1))
def test_neither_the_order_nor_the_length_of_trials_matters(fish, seed):
    rng = np.random.default_rng(seed)
    some = fish.drop(rng.choice(len(fish), 10, replace=False))
    length = rng.uniform(0.1, 10, len(some))
    other = some.assign(big=some["big"] * length, small=some["small"] * length)
    ours, theirs = (
        timed(trials, id="fish", predictors="light + age").tests["p_value"].tolist()
        for trials in (some, other.sample(frac=1, random_state=rng))
    )
    assert ours == pytest.approx(theirs)
