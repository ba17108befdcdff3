"""Theory against values that were computed independently."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from abm.search.evidence import evidence_moments, log_likelihood_ratio
from analysis.search.diffusion import first_passage
from analysis.search.evidence import evidence
from analysis.search.optimum import optimize
from matechoice import MateSearch, search, theory

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text(encoding="utf-8"))


def rows(name, columns):
    return pytest.mark.parametrize(columns, REFERENCE[name])


@rows("gain", "world, gain")
def test_the_unbiased_gain(world, gain):
    assert search.world(**world, rule="random").gain == approx(gain, rel=1e-14)


@rows("log_likelihood_ratio", "world, look, start, step")
def test_theory_and_agents_draw_the_right_evidence_from_a_look(world, look, start, step):
    world = search.world(**world, rule="obc", bound=1e6)
    assert [evidence(world).start, world.initial_evidence] == approx([start] * 2, 1e-13, 1e-14)
    both = search.evidence_curve(world, look)["evidence"][0], log_likelihood_ratio(look, world)
    assert both == approx([step] * 2, rel=1e-12, abs=1e-14)


@rows("posterior", "world, looks, mean, odds")
def test_the_true_posterior(world, looks, mean, odds):
    assert search.posterior_log_odds(search.world(**world), looks, mean) == approx(odds, rel=1e-12)


@rows("moments", "world, quality, drift, variance")
def test_the_drift_and_noise_of_each_reading(world, quality, drift, variance):
    world = search.world(**world, bound=100)
    found = evidence(world).moments(np.array([quality - world.mean_quality]))
    assert np.ravel(found) == approx([drift, variance], abs=1e-9)


@rows("diffusion", "drift, noise, start, bound, acceptance, time")
def test_a_diffusion_keeps_its_digits(drift, noise, start, bound, acceptance, time):
    found = first_passage(drift, noise**2, start, bound)
    assert found == approx([acceptance, time], rel=1e-13, abs=0)


@rows("walk", "world, quality, acceptance, time")
def test_a_walk_is_right_even_for_a_hopeless_male(world, quality, acceptance, time):
    found = search.response_curve(search.world(**world), quality).iloc[0]
    assert found["acceptance"] == approx(acceptance, abs=1e-9)
    assert found["acceptance"] == approx(acceptance, rel=1e-5, abs=0)
    assert found["inspection"] == approx(time, rel=1e-9)


@rows("search", "world, acceptance, inspection, quality, time, payoff")
def test_a_whole_search(world, acceptance, inspection, quality, time, payoff):
    expected = {"mate_quality": quality, "time": time, "payoff": payoff}
    expected |= {"males_met": 1 / acceptance, "looks": inspection / acceptance}
    assert theory(MateSearch, **world).values == approx(expected | {"unmated": 0}, rel=1e-9)


@rows("policy", "world, payoff, no_choice, most_looks, bounds")
def test_the_best_policy_forwards_and_backwards(world, payoff, no_choice, most_looks, bounds):
    policy = search.best_policy(search.world(**world))
    assert (policy.no_choice, len(policy.bounds) - 1) == (no_choice, most_looks)
    assert policy.bounds[: len(bounds)] == approx(bounds, abs=1e-9)
    forwards = theory(MateSearch, **world).values["payoff"]
    assert [policy.reservation, forwards] == approx([payoff] * 2, abs=1e-9)


@rows("optimum", "world, payoff, no_choice")
def test_the_best_strategy(world, payoff, no_choice):
    best = optimize(search.world(**world))  # which holds nothing, not even first_look
    assert best.outcomes["payoff"] == approx(payoff, abs=1e-7)
    assert best.note.startswith("no choice") == no_choice
    assert theory(MateSearch, **world | best.strategy).values == best.outcomes


@pytest.mark.parametrize("noise_sd", [1e-4, 0.3, 3, 3000])
@pytest.mark.parametrize("threshold", [-20, 11, 40])
def test_the_agents_moments_hold_at_extremes(noise_sd, threshold):
    world = search.world(rule="obc", noise_sd=noise_sd, threshold=threshold, bound=100)
    errors = np.linspace(-10, 10, 801)
    chances = np.exp(-(errors**2) / 2) / np.exp(-(errors**2) / 2).sum()
    for quality in [-14, 10, 34, *(threshold + min(noise_sd, 3) * np.linspace(-3, 3, 7))]:
        steps = evidence(world).of_look(quality - 10 + noise_sd * errors)
        mean = steps @ chances
        variance = (steps - mean) ** 2 @ chances
        assert evidence_moments(quality, world) == approx((mean, variance), rel=1e-8, abs=1e-11)
