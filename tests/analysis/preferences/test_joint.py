from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtri

from abm.errors import InputError
from analysis.preferences.counts import Counts
from analysis.preferences.joint import (
    bootstrap,
    check_identifiable,
    compare_models,
    joint_fit,
    likelihood_ratio,
)
from analysis.preferences.likelihood import MODELS, UnidentifiableError, build_design
from analysis.preferences.scoring import maximise_each

STIMULI = ["whine", "20nsf", "20+ch", "40nsf", "40+ch"]
# Computed independently: preferences, other parameters, log likelihood, deviance and df.
FITS = {
    "plain": ([0.16458, -0.56535, 0.77552, -1.55205, 0.16536], {}, -163.87470, 26.50560, 13),
    "shift": (
        [0.69825, -0.29746, 1.15722, -1.30215, 0.52414],
        {"shift": 0.56263},
        -160.34887,
        19.45394,
        12,
    ),
    "gain": (
        [0.09462, -0.48081, 0.47753, -1.19998, 0.08769],
        {"gain": 1.66573},
        -162.47325,
        23.70270,
        12,
    ),
    "shift+gain": (
        [0.56421, -0.23611, 0.93688, -1.07920, 0.47038],
        {"shift": 0.46500, "gain": 1.39844},
        -159.54378,
        17.84375,
        11,
    ),
    "shared": (
        [0.40912, -0.10787, 0.79157, -0.94432, 0.26281],
        {"shared_noise": 0.83615},
        -155.16942,
        9.09503,
        12,
    ),
}


@pytest.mark.parametrize("model", FITS)
def test_each_model_of_the_printed_counts(paper, model):
    preferences, extras, *figures = FITS[model]
    fit = joint_fit(paper, model)
    assert [fit.preferences[name] for name in STIMULI] == pytest.approx(preferences, abs=2e-5)
    assert fit.extras == pytest.approx(extras, abs=2e-5)
    assert [fit.log_likelihood, fit.deviance, fit.df] == pytest.approx(figures, abs=2e-5)


def test_the_penalty_shrinks_the_joint_estimates(paper):
    found = joint_fit(paper, method="jeffreys").preferences
    expected = [0.16001, -0.56071, 0.76465, -1.51506, 0.16147]
    assert [found[name] for name in STIMULI] == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("model", "name", "ends"),
    [("shift+gain", "gain", (0.84, 2.57)), ("shared", "shared_noise", (0.59, 0.95))],
)
def test_profile_intervals_of_the_other_parameters(paper, model, name, ends):
    found = joint_fit(paper, model).intervals().loc[name, ["low", "high"]]
    assert found.tolist() == pytest.approx(ends, abs=0.005)


def test_likelihood_ratios_with_the_boundary_of_shared_noise_halved(paper):
    found = compare_models(paper).set_index("model")["ratio_p"].dropna().to_dict()
    expected = {"shift": 0.0079192, "gain": 0.094094, "shift+gain": 0.013155, "shared": 1.5057e-05}
    assert found == pytest.approx(expected, rel=1e-4)


def test_a_bonus_for_the_chuck_is_not_needed(paper):
    bonus = joint_fit(paper, bonus=["20+ch", "40+ch"])
    assert likelihood_ratio(joint_fit(paper), bonus).p_value == pytest.approx(0.18, abs=0.005)
    plain, halved = (likelihood_ratio(joint_fit(paper), bonus, dispersion=d) for d in (1, 2))
    assert halved.statistic == pytest.approx(plain.statistic / 2)


def test_only_nested_fits_of_the_same_counts_are_compared(paper):
    for simple in (joint_fit(paper, "gain"), joint_fit(paper[1:])):
        with pytest.raises(InputError, match="must extend"):
            likelihood_ratio(simple, joint_fit(paper, "shift"))


def test_the_bootstrap_gives_the_deviance_a_larger_p_than_chi_square(paper):
    plain = joint_fit(paper)
    drawn = bootstrap(plain, draws=4000, seed=1)
    # The value to match is itself from 1,000 draws, so its standard error is 0.005.
    assert drawn.p_value == pytest.approx(0.024, abs=0.015)
    assert drawn.simulated.mean() > plain.df + 4 * drawn.simulated.std() / np.sqrt(4000)
    assert bootstrap(plain, joint_fit(paper, "shared"), draws=300, seed=1).reached == 0


@pytest.mark.parametrize("model", ["shift+gain", "shared"])
def test_draws_refitted_together_reach_the_maxima_of_those_refitted_alone(paper, model):
    fit = joint_fit(paper, model)
    likelihood, start = fit.design.likelihood, fit.maximum.theta
    counts = next(fit.redraw(30, seed=2))
    together = maximise_each(likelihood, np.tile(start, (30, 1)), counts).value
    alone = [
        maximise_each(likelihood, start[None], [block[[draw]] for block in counts]).value[0]
        for draw in range(30)
    ]
    assert together == pytest.approx(alone, abs=1e-6)
    assert np.ptp(together) > 1


def test_a_gain_that_ends_on_its_bound_leaves_the_other_parameters_at_their_maximum(counts):
    fit = joint_fit(
        counts("a,,18,0,12 b,,14,0,16 c,,12,0,18 d,,29,0,1 a,c,1,20,9 b,c,7,15,8"), "gain"
    )
    assert fit.extras["gain"] == pytest.approx(100)
    assert fit.preferences["d"] == pytest.approx(ndtri(29 / 30), abs=1e-5)  # only tested alone
    assert fit.log_likelihood == pytest.approx(-120.617576, abs=1e-5)  # SciPy's L-BFGS-B


def test_a_reference_is_refused_where_non_responses_fix_the_zero(paper):
    with pytest.raises(InputError, match="0 is already fixed"):
        joint_fit(paper, reference="whine")


@pytest.mark.parametrize("penalised", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_the_gradient_is_the_slope_of_the_likelihood(paper, model, penalised):
    likelihood = build_design(Counts.from_table(paper), model).likelihood
    theta = np.linspace(-0.5, 0.7, len(likelihood.free))
    slopes = [
        (likelihood.at(theta + h, penalised).value - likelihood.at(theta - h, penalised).value)
        / 2e-5
        for h in 1e-5 * np.eye(len(theta))
    ]
    assert likelihood.at(theta, penalised).gradient == pytest.approx(slopes, abs=1e-4)


def test_a_fit_started_from_a_sample_of_its_tests_ends_at_the_same_maximum(paper):
    many = joint_fit(paper.iloc[np.tile(np.arange(len(paper)), 2500)])
    assert many.preferences == pytest.approx(joint_fit(paper).preferences, abs=1e-5)
    assert replace(many, method="jeffreys").preferences == pytest.approx(many.preferences, abs=1e-4)


def test_recorded_non_responses_anchor_tests_that_share_no_stimulus(counts):
    fit = joint_fit(counts("a,b,14,1,5 c,d,3,9,8"))
    assert list(fit.preferences.values()) == pytest.approx(
        [0.58105, -1.23151, -0.79218, -0.02253], abs=1e-5
    )


@pytest.mark.parametrize(
    ("rows", "model", "at_fault"),
    [
        ("c,d,5,5, a,b,9,3, b,e,4,4,", "plain", {"c", "d"}),
        ("a,b,9,3,2 c,d,5,5,", "plain", {"c", "d"}),
        ("a,,9,0,", "plain", {"a"}),
        ("a,b,9,3,2 b,c,5,5,1", "shift", {"a", "b", "c", "shift"}),
    ],
)
def test_an_unidentifiable_fit_names_the_parameters_at_fault(counts, rows, model, at_fault):
    with pytest.raises(UnidentifiableError) as error:
        check_identifiable(counts(rows), model)
    assert set(error.value.parameters) == at_fault
    assert all(repr(name) in str(error.value) for name in at_fault)


def test_only_the_stimulus_that_never_lost_is_one_sided(counts):
    fit = joint_fit(counts("top,a,9,0, top,b,9,0, top,c,9,0, a,b,5,4, b,c,3,6,"), method="jeffreys")
    assert fit.intervals().query("one_sided").index.tolist() == ["top"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,b,1.5,2,3", "whole numbers"), ("a,b,-1,2,3", "whole numbers"), ("a,,1,2,3", "no other")],
)
def test_tables_that_are_not_counts_are_refused(counts, rows, message):
    with pytest.raises(InputError, match=message):
        joint_fit(counts(rows))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(cells=st.lists(st.tuples(*[st.integers(0, 25)] * 3).filter(any), min_size=3, max_size=3))
def test_any_counts_give_finite_intervals_whichever_stimulus_is_written_first(counts, cells):
    tests = list(zip(["ab", "bc", "ca"], cells, strict=True))
    forward = " ".join(f"{x},{y},{a},{b},{none}" for (x, y), (a, b, none) in tests)
    backward = " ".join(f"{y},{x},{b},{a},{none}" for (x, y), (a, b, none) in tests[::-1])
    one, other = (
        joint_fit(counts(rows), method="jeffreys").intervals().sort_index().to_numpy(float)
        for rows in (forward, backward)
    )
    assert np.isfinite(one).all()
    assert (one[:, 1] < one[:, 0]).all()
    assert (one[:, 0] < one[:, 2]).all()
    assert one == pytest.approx(other, abs=1e-3)
