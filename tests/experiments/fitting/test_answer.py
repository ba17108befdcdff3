import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.fitting.effects import effect_name
from matechoice import fit

COLUMNS = ["stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response"]
MALES = pd.DataFrame(
    {
        "locus": list("AAAABBBB"),
        "age": [3, 5, 4, 6, 5, 3, 6, 4],
        "orange": [1, 2, 4, 3, 7, 6, 7, 8],
        "blue": [7, 8, 5, 6, 2, 3, 2, 3],
    }
)


def answer(*rows):
    return fit(pd.DataFrame(rows, columns=COLUMNS)).answer


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 20), st.integers(1, 20), st.none() | st.integers(0, 9))
def test_a_preference_is_stated_just_when_the_test_shows_it(red, white, none):
    result = fit(pd.DataFrame([("red", "white", red, white, none)], columns=COLUMNS))
    expected = "The trials do not show a preference between red and white"
    if result.differences["p_value"][0] < 0.05:
        expected = f"Animals preferred {'red to white' if red > white else 'white to red'}"
    assert repr(result).startswith(expected)
    assert ("bounded on one side" in result.answer) == (red == 0 or none == 0)


@pytest.mark.parametrize(
    ("rows", "phrase"),
    [
        ([("song", "", 15, 0, 5)], "An estimated 74% respond to song"),
        ([("a", "", 4, 0, 16), ("b", "", 15, 0, 5)], "Animals responded more to b than to a"),
        (
            [("a", "b", 11, 9, None), ("a", "c", 19, 1, None), ("b", "c", 18, 2, None)],
            "animals preferred a to c (largest P < 0.0001, allowing for 3 comparisons), but not "
            "clearly to b.",
        ),
        # Alone, 15:5 has P = 0.03. As the best of three comparisons it shows nothing.
        ([("a", "b", 15, 5, None), ("b", "c", 8, 12, None)], "do not show that any of the 3"),
        ([(a, b, 17, 3, None) for a, b in ("ab", "bc", "ca")], "Caution: one scale of preference"),
    ],
)
def test_each_kind_of_test_has_its_answer(rows, phrase):
    assert phrase in answer(*rows)


def test_groups_are_compared_and_then_described():
    result = fit(MALES, counts="orange,blue", by="locus")
    assert result.answer.startswith("The groups differ in their preferences (P = 0.00")
    assert result.answer.endswith(
        "in A, animals preferred blue to orange; in B, animals preferred orange to blue."
    )


def test_predictors_are_reported_with_their_kinds_and_directions():
    result = fit(MALES, counts="orange,blue", predictors="locus + age")
    assert result.answer.startswith(
        "The preference for orange over blue depends on locus (higher in B"
    )
    assert "but not clearly on age" in result.answer
    assert "locus as a category (baseline A) and age as a number (mean 4.5)" in result.methods
    (group,) = result.to_dict()["groups"]
    assert [row["term"] for row in group["tests"]] == ["locus", "age"]
    assert {"term", "estimate", "se", "low", "high"} <= set(group["effects"][0])
    locus, age = result.plot().axes
    assert locus.get_yticklabels()[0].get_text() == "locus = B, against A"
    assert age.lines[1].get_xdata()[0] == result.effects["estimate"].iloc[-1]
    dots = result.plot("individuals").axes[0].collections[0].get_offsets()[:, 0]
    assert dots.tolist() == pytest.approx(MALES["orange"] / (MALES["orange"] + MALES["blue"]))


def test_a_baseline_that_the_formula_chooses_is_the_one_reported():
    result = fit(MALES, counts="orange,blue", predictors="C(locus, Treatment('B'))")
    assert result.to_dict()["predictor_kinds"] == {"locus": {"kind": "category", "baseline": "B"}}
    assert "(lower in A" in result.answer


@pytest.mark.parametrize(("formula", "level"), [("C(age)", "3"), ("C(age, Treatment(10))", "10")])
def test_numbers_as_categories_start_from_the_least_or_the_chosen(formula, level):
    trials = MALES.assign(age=[10, 3, 20, 3, 10, 20, 3, 10])
    result = fit(trials, counts="orange,blue", predictors=formula, independent=True)
    assert f"at age = {level}," in result.answer


@pytest.mark.parametrize(
    ("wins", "formula", "said", "unsaid"),
    [
        ([3, 9, 18, 17, 11, 2], "x + I(x^2)", "depends on x (P", "with it"),
        ([2, 5, 8, 12, 15, 18], "x + I(x^2)", "x and I(x^2) taken together", "depends on x ("),
        ([2, 18, 10, 10, 18, 2], "x * sex", "depends on x × sex (P", "not clearly"),
    ],
)
@pytest.mark.parametrize("layout", ["counts", "times"])
def test_terms_that_share_a_column_are_read_together(wins, formula, said, unsaid, layout):
    trials = pd.DataFrame({"a": wins, "b": 20 - np.array(wins), "sex": list("FMFMFM")})
    trials["x"] = 100 + np.arange(6)
    options = {"counts": "a,b", "independent": True} if layout == "counts" else {"times": "a,b"}
    if layout == "times":
        trials = pd.concat([trials, trials.assign(a=trials["a"] + 1, b=trials["b"] - 1)])
    answer = fit(trials, predictors=formula, **options).answer
    assert said in answer
    assert unsaid not in answer


def test_traits_that_go_together_are_tested_together():
    trials = pd.DataFrame(
        {"a": [2, 5, 8, 12, 15, 18], "size": range(6), "mass": [0, 1, 2, 3, 4, 5.2]}
    )
    options = {"counts": "a,b", "traits": "size,mass", "independent": True}
    result = fit(trials.assign(b=20 - trials["a"]), **options)
    assert (result.slopes["p_value"] > 0.05).all()
    assert result.answer.startswith("Preference changes with size and mass taken together (P < ")


def test_a_misfit_with_predictors_is_not_blamed_on_totals_that_fit():
    trials = pd.DataFrame({"a": [2, 18, 2], "b": [18, 2, 18], "x": [1, 2, 3]})
    result = fit(trials, counts="a,b", predictors="sqrt(x)", independent=True)
    assert result.tests["term"].tolist() == ["sqrt(x)"]
    assert "may lack a term or a curve" in result.notes[0]


def test_one_of_many_groups_is_not_singled_out_by_chance():
    trials = pd.DataFrame({"site": list("ABCDEF"), "a": [15, 10, 9, 11, 10, 8]})
    result = fit(trials.assign(b=20 - trials["a"]), counts="a,b", by="site")
    assert result.differences["p_value"][0] < 0.05
    assert "allowing for 6 groups, no group on its own shows" in result.answer


def test_an_unbounded_sd_is_in_the_answer_and_the_file():
    red = np.repeat([8, 0], [9, 4])
    result = fit(pd.DataFrame({"red": red, "white": 8 - red}), counts="red,white")
    assert "SD between animals has no finite estimate" in result.answer
    (group,) = result.to_dict()["groups"]
    assert (group["individual_sd"], group["variation"]["unbounded"]) == (None, True)


def test_a_side_bias_is_in_the_answer():
    sides = {"left": ["long", "short"], "right": ["short", "long"], "l": [5, 3], "r": [15, 17]}
    result = fit(pd.DataFrame(sides), counts="l,r", stimuli="left,right", independent=True)
    assert "Caution: animals favoured the side 'right'" in result.answer


@pytest.mark.parametrize(
    ("column", "name"),
    [
        ("line[T.south]:age", "line = south × age"),
        ("C(dose)[T.10]", "dose = 10"),
        ("time[T.10:30]", "time = 10:30"),
        ("`body size`", "body size"),
    ],
)
def test_effects_have_plain_names(column, name):
    assert effect_name(column) == name
