"""What the theory of search must satisfy in any world, and where it must decline."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

from analysis.search.theory import assess
from matechoice import InputError, MateSearch, NoTheoryError, search, simulate, theory

quickly = settings(max_examples=20, derandomize=True, deadline=None)
ACCUMULATORS = [{"rule": r, "process": p} for r in ("abc", "obc") for p in ("walk", "diffusion")]


def values(**world):
    return theory(MateSearch, **world).values


@quickly
@given(
    model=st.sampled_from([*ACCUMULATORS, {"rule": "threshold"}]),
    shift=st.floats(-1e4, 1e4),
    scale=st.floats(1e-3, 1e3),
    noise=st.floats(0.3, 3),
    threshold=st.floats(-1.5, 1.5),
)
def test_the_units_of_quality_change_no_decision(model, shift, scale, noise, threshold):
    def outcomes(shift, scale):
        world = {"mean_quality": shift, "quality_sd": scale, "noise_sd": scale * noise}
        found = values(**model, **world, threshold=shift + scale * threshold, cost=0.01 * scale)
        return [(found["payoff"] - shift) / scale, found["males_met"], found["looks"]]

    assert outcomes(shift, scale) == approx(outcomes(0, 1), rel=1e-6, abs=1e-6)


@quickly
@given(model=st.sampled_from(ACCUMULATORS), noise=st.floats(0.5, 9), bias=st.floats(0, 5))
def test_a_mirrored_threshold_mirrors_every_decision(model, noise, bias):
    high, low = (
        search.mean_response(search.world(**model, noise_sd=noise, threshold=10 + way * bias))
        for way in (1, -1)
    )
    assert high["acceptance"][0] == approx(1 - low["acceptance"][0], abs=1e-9)
    assert high["inspection"][0] == approx(low["inspection"][0], rel=1e-9)


@pytest.mark.parametrize("rule", ["abc", "obc"])
def test_a_walk_with_no_room_between_its_bounds_is_the_threshold_rule(rule):
    assert values(rule=rule, bound=1e-12) == approx(values(rule="threshold"), rel=1e-9)


@pytest.mark.parametrize("noise_sd", [0.05, 30])
def test_a_wide_walk_nears_the_diffusion_with_siegmunds_correction(noise_sd):
    step = noise_sd * search.world(noise_sd=noise_sd).gain
    qualities = 10 + noise_sd * np.array([0, 0.002, -0.01])
    walk, diffusion = (
        search.response_curve(search.world(noise_sd=noise_sd, start=9 * step, **world), qualities)
        for world in ({"bound": 60 * step}, {"bound": 60.5826 * step, "process": "diffusion"})
    )
    assert walk.to_numpy() == approx(diffusion.to_numpy(), rel=2e-4)


def test_a_wide_obc_walk_is_solved():
    curve = search.response_curve(search.world(rule="obc", bound=40), [10])
    assert curve["acceptance"][0] == approx(0.5, abs=1e-9)


@pytest.mark.parametrize("model", [*ACCUMULATORS, {"rule": "optimal"}], ids=str)
def test_decision_times_add_up_to_the_mean_response(model):
    world = search.world(**model, **({} if model["rule"] == "optimal" else {"threshold": 11}))
    _, acceptance, inspection = search.response_curve(world, 11.5).iloc[0]
    if world.process == "walk":
        table = search.decision_times(world, np.arange(500), quality=11.5)
        mean = (1 - table["decided"]).sum()
    else:
        table = search.decision_times(world, np.linspace(0, 500, 5001), quality=11.5)
        mean = integrate.trapezoid(1 - table["decided"], table["time"])
    assert (table["accepted"].iloc[-1], mean) == approx((acceptance, inspection), rel=1e-7)


def test_the_classic_rules_have_their_textbook_values_without_noise():
    world = {"mean_quality": 0, "quality_sd": 1, "noise_sd": 0}
    for size, best in (1, 0), (2, np.pi**-0.5), (3, 1.5 * np.pi**-0.5):
        assert values(**world, rule="best-of-n", sample_size=size)["mate_quality"] == approx(best)
    found = values(**world, rule="threshold", threshold=1.5)
    assert found["mate_quality"] == approx(stats.truncnorm(1.5, np.inf).mean())
    assert found["time"] == approx(21 / stats.norm.sf(1.5))


def test_the_mates_of_a_very_choosy_female_are_found_far_in_the_tail():
    world = search.world(threshold=70, process="diffusion")
    quality = np.linspace(10, 90, 8001)
    weights = search.response_curve(world, quality)["acceptance"] * stats.norm(10, 3).pdf(quality)
    found = values(threshold=70, process="diffusion")
    assert found["mate_quality"] == approx(np.average(quality, weights=weights), rel=1e-9)
    assert found["males_met"] == approx(1 / integrate.trapezoid(weights, quality), rel=1e-9)


@pytest.mark.parametrize(
    ("world", "reason"),
    [
        ({"bound": 1000}, "process=diffusion"),
        ({"noise_sd": 1e-4}, "steps of noise apart"),
        ({"rule": "threshold", "threshold": 500}, "cannot end"),
        ({"threshold": 500}, "cannot end"),
        ({"rule": "obc", "process": "diffusion", "noise_sd": 1e9}, "rounding"),
        ({"process": "diffusion", "gain": 1e-200}, "extreme"),
        ({"males": 50}, "finite pool"),
        ({"max_time": 100}, "max_time=100"),
        ({"rule": "best-of-n", "max_time": 100}, "max_time=100"),
        ({"rule": "random", "males": 1000, "max_time": 50}, "max_time=50"),
    ],
    ids=str,
)
def test_theory_that_cannot_be_accurate_is_withheld_with_a_reason(world, reason):
    found = theory(MateSearch, **world)
    assert not found.values and reason in found.note


EVERY_KIND = [
    {"noise_sd": 0.2},
    *({"threshold": 11} | model for model in ACCUMULATORS),
    {"start": 1.5, "bound": 2, "search_time": 0, "cost": 1},
    {"start": 1.5, "bound": 2, "search_time": 0, "cost": 1, "process": "diffusion"},
    *({"rule": rule} for rule in ("optimal", "threshold", "best-of-n", "random")),
]


@pytest.mark.parametrize("world", EVERY_KIND, ids=str)
def test_females_vary_as_theory_says_and_last_no_longer_than_its_bound(world):
    result = simulate(MateSearch, females=50_000, rng=1, **world)
    females = result.agents().rename(columns={"clock": "time"})
    assert {"mate_quality", "payoff"} <= set(result.theory.sds)
    for name, sd in result.theory.sds.items():
        squares = (females[name] - result.theory.values[name]) ** 2
        assert squares.mean() == approx(sd**2, abs=4 * squares.sem() + 1e-9), name
    for time in females["time"].quantile([0.5, 0.99, 0.999]):
        assert (females["time"] >= time).mean() <= assess(result.world).chance_of_lasting(time)


def test_curves_raise_where_theory_is_withheld():
    with pytest.raises(NoTheoryError, match="beyond the walk's theory"):
        search.response_curve(search.world(bound=1000))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: search.decision_times(search.world(), [-1]), "at least 0"),
        (lambda: search.response_curve(search.world(), [np.nan]), "finite"),
        (lambda: search.mean_response(search.world(), [12, 8]), "rising"),
        (lambda: search.evidence_curve(search.world(rule="random")), "no evidence"),
        (lambda: search.best_policy(search.world(noise_sd=0, rule="threshold")), "noise_sd"),
        (lambda: search.highest_cost(search.world(rule="threshold")), "abc"),
        (lambda: search.world(rule="optimal", cost=1e-9), "100,000 looks"),
    ],
)
def test_a_bad_question_is_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask()
