"""Simulated females against theory, in means and in distributions."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from abm.engine import runner
from abm.engine.setup import Setup
from abm.search import diffusion, rules
from matechoice import InputError, MateSearch, Result, search, simulate, theory
from verification import scores
from verification.search import RULES, distributions, run_for, some_world

# About 900 comparisons are made, so all pass by chance 99 times in 100.
FURTHEST = stats.norm.isf(1e-5 / 2)
# Noise in SDs of quality, and where the start lies between the bounds.
REGIMES = [(1, 0), (0.03, 0.4), (0.3, -0.5), (6, 0.3), (30, -0.3), (0.7, 0.97), (2, -0.95)]


def misfits(result):
    assert result.table()["theory"].notna().all(), result.notes
    found = scores.of_means(result) | distributions(result)
    return {name: z for name, z in found.items() if not abs(z) < FURTHEST}


def run(seed, **world):
    return run_for(seed, 5e5, **world)


@pytest.mark.parametrize(("rule", "process"), RULES)
@pytest.mark.parametrize(("noise", "lean"), REGIMES)
def test_agents_agree_with_theory(rule, process, noise, lean):
    rng = np.random.default_rng([REGIMES.index((noise, lean)), *f"{rule}{process}".encode()])
    assert not misfits(run(rng, **some_world(rule, process, noise, lean, rng)))


@pytest.mark.parametrize(
    "world",
    [
        {"start": 3, "bound": 2, "first_look": True},
        {"start": -3, "bound": 2, "first_look": True},
        {"rule": "obc", "threshold": 6, "bound": 1, "first_look": True},
        {"start": 4},
        {"start": 5, "process": "diffusion"},
        {"start": 4 - 1e-7, "process": "diffusion"},
        {"rule": "obc", "threshold": 2},
        {"rule": "optimal", "cost": 0.2},
        {"rule": "optimal", "search_time": 0},
        {"rule": "optimal", "search_time": 0.1, "noise_sd": 60, "cost": 0.045},
        {"rule": "threshold", "threshold": 13, "noise_sd": 0},
        {"rule": "best-of-n", "noise_sd": 0},
    ],
    ids=str,
)
def test_agents_agree_with_theory_at_the_edges(world):
    assert not misfits(run(1, **world))


def test_agents_overshoot_the_diffusion_time():
    looks = run(1, bound=8).outcomes["looks"]
    walk, diffusion = (
        theory(MateSearch, bound=8, process=process).values["looks"]
        for process in ("walk", "diffusion")
    )
    assert abs(looks.value - walk) < 4 * looks.se < looks.value - diffusion


@pytest.mark.parametrize(
    ("world", "right", "wrong"),
    [
        ({"threshold": 11}, "me.evidence += world.gain", "me.evidence -= world.gain"),
        ({"rule": "obc"}, "<= -world.bound", "<= -1.1 * world.bound"),
        ({"rule": "optimal"}, "bounds[int(me.male_looks)]", "bounds[int(me.male_looks) - 1]"),
        ({"process": "diffusion", "start": 0.5}, "noise, me.evidence", "noise, -me.evidence"),
    ],
    ids=["sign", "lower bound", "closing bound", "sign of the start"],
)
def test_the_comparison_fails_when_a_rule_is_changed(world, right, wrong):
    honest = run(1, **world)
    assert not misfits(honest)

    rule = honest.setup.rule
    source = "\n".join(
        map(inspect.getsource, (rule.function, rules.judge, diffusion.draw_decision))
    )
    assert source.count(right) == 1
    scope = (
        vars(rules)
        | vars(diffusion)
        | {"__name__": "mutant", "search_rule": lambda *_, **__: lambda f: f}
    )
    exec(source.replace(right, wrong), scope)
    mutant = replace(rule, function=scope[rule.function.__name__])
    setup = Setup(MateSearch, honest.parameters, mutant)
    assert misfits(Result(setup, 1, runner.run(setup, 1, 1)))


def test_a_tail_that_the_sample_cannot_see_raises_no_alarm():
    result = simulate(MateSearch, process="diffusion", noise_sd=3e-6, bound=6, females=1e4, rng=1)
    looks = result.table().set_index("outcome").loc["looks"]
    assert looks["simulated"] + 5 * looks["se"] < looks["theory"]
    assert not misfits(result)
    assert "se too small" in result.notes[0]

    # Each factor of e nearer the threshold adds the same time, down to a difference of 1e-12.
    world, gaps = result.world, np.geomspace(1e-15, 30, 4000)
    drift, variance = world.gain * gaps, (world.gain * world.noise_sd) ** 2
    each = 6 / drift * np.tanh(6 * drift / variance) * stats.norm(0, 3).pdf(gaps)
    assert looks["theory"] == pytest.approx(
        4 * integrate.trapezoid(each * gaps, np.log(gaps)), rel=1e-4
    )


@pytest.mark.parametrize("rule", ["abc", "obc", "obc_plugin", "obc_mixed"])
@pytest.mark.parametrize("noise_sd", [1e-17, 1e-200])
def test_a_diffusion_with_next_to_no_noise_takes_the_males_above_the_threshold(rule, noise_sd):
    result = simulate(MateSearch, rule=rule, process="diffusion", noise_sd=noise_sd, rng=1)
    quality, se, _ = result.outcomes["mate_quality"]
    assert quality == pytest.approx(10 + 3 * (2 / np.pi) ** 0.5, abs=4 * se)


def test_qualities_that_are_lost_to_rounding_are_refused():
    with pytest.raises(InputError, match="lost to rounding"):
        simulate(
            MateSearch, rule="obc", process="diffusion", mean_quality=1e9, quality_sd=1e-6,
            noise_sd=1e-12,
        )  # fmt: skip


@pytest.mark.parametrize("process", ["walk", "diffusion"])
def test_unequal_bounds_are_those_of_equation_6(process):
    world = {"rule": "obc", "process": process, "threshold": 11, "bound": 3, "bounds_centre": 1.5}
    result = simulate(MateSearch, females=30_000, rng=1, **world)
    assert result.world.initial_evidence == pytest.approx(np.log(0.36944 / 0.63056) - 1.5, abs=1e-4)
    steps = search.evidence_curve(result.world)
    assert steps.equals(search.evidence_curve(search.world(rule="obc", threshold=11)))
    for name, expected in result.theory.values.items():
        assert abs(result.outcomes[name].value - expected) <= 4 * result.outcomes[name].se
