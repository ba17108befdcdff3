"""The best strategies, in worlds other than the paper's."""

import itertools

import numpy as np
import pytest
from pytest import approx

from analysis.search import optimum
from matechoice import InputError, MateSearch, optimize, search, theory


def some_world(seed):
    rng = np.random.default_rng(seed)
    sd = 10 ** rng.uniform(-1, 1)
    noise, time, cost = 10 ** rng.uniform([-1, 0, -2.3], [0.3, 1.5, -1.3])
    world = {"mean_quality": rng.uniform(-50, 50), "quality_sd": sd, "noise_sd": sd * noise}
    return world | {"search_time": time, "cost": sd * cost}


def best(**world):
    return optimize(MateSearch, **world).outcomes["payoff"]


@pytest.mark.parametrize("seed", range(4))
def test_a_rule_never_beats_one_that_includes_it(seed):
    world = some_world(seed)
    plain = {rule: best(**world, rule=rule) for rule in ("optimal", "threshold", "random")}
    assert best(**world, rule="best-of-n") <= plain["threshold"]
    for rule in "abc", "obc":
        free = best(**world, rule=rule, first_look=True)
        assert max(best(**world, rule=rule), plain["threshold"]) < max(free, plain["random"]) + 1e-8
        assert free < plain["optimal"] + 1e-8


@pytest.mark.parametrize(
    ("seed", "model"),
    list(enumerate([{}, {"rule": "obc"}, {"process": "diffusion"}, {"rule": "threshold"}], 10)),
)
def test_no_nudge_improves_the_best_strategy(seed, model):
    world = some_world(seed) | model
    found = optimize(MateSearch, **world)
    assert not found.note
    for name, value in found.strategy.items():
        for step in -0.01, 0.01:
            nudged = theory(MateSearch, **world | found.strategy | {name: value + step})
            assert nudged.values["payoff"] < found.outcomes["payoff"]


def test_the_best_sample_size_beats_every_other():
    world = {"rule": "best-of-n", "cost": 0.004}
    payoffs = [theory(MateSearch, **world, sample_size=n).values["payoff"] for n in range(1, 40)]
    assert optimize(MateSearch, **world).strategy == {"sample_size": 1 + np.argmax(payoffs)}


def test_without_noise_the_best_threshold_is_what_searching_is_worth():
    found = optimize(MateSearch, rule="threshold", noise_sd=0)
    assert found.strategy["threshold"] == approx(found.outcomes["payoff"])


@pytest.mark.parametrize(
    ("rule", "process", "limit"),
    [("abc", "diffusion", 0.192), ("obc", "diffusion", 0.194), ("abc", "walk", 0.135)],
)
def test_no_choice_is_recognised_just_past_the_highest_cost(rule, process, limit):
    model = {"rule": rule, "process": process}
    cost = search.highest_cost(search.world(**model))
    assert cost == approx(limit, abs=5e-4)
    below, above = (optimize(MateSearch, **model, cost=cost * more) for more in (0.998, 1.002))
    assert below.outcomes["payoff"] > 10 - 20 * 0.998 * cost and "no choice" not in below.note
    assert above.outcomes["looks"] == 0 and above.note.startswith("no choice")


@pytest.mark.parametrize("rule", ["threshold", "best-of-n", "optimal", "obc"])
def test_every_rule_says_when_choosing_does_not_pay(rule):
    assert optimize(MateSearch, rule=rule, cost=5).note.startswith("no choice")


def test_a_huge_mean_quality_does_not_blunt_the_optimiser():
    world = {"rule": "obc", "quality_sd": 0.3, "noise_sd": 0.3, "cost": 0.012}  # on the edge
    assert best(**world, mean_quality=1e8) - 1e8 == approx(best(**world, mean_quality=0), abs=1e-5)


@pytest.mark.parametrize(
    "world",
    [
        {"noise_sd": 3e4, "cost": 1e-14},
        {"search_time": 10_000, "cost": 1e-9},
        {"search_time": 10_000, "cost": 1e-9, "rule": "obc"},
    ],
    ids=str,
)
def test_an_optimum_beyond_the_reach_of_theory_is_refused_before_any_walk_is_solved(
    world, monkeypatch
):
    monkeypatch.delattr("analysis.search.walk.Walk._absorb")
    with pytest.raises(InputError, match="set process=diffusion"):
        optimize(MateSearch, **world)


def payoff(**world):
    try:
        return theory(MateSearch, **world).values.get("payoff", -np.inf)
    except InputError:  # a start at or below the lower bound
        return -np.inf


@pytest.mark.parametrize("process", ["walk", "diffusion"])
@pytest.mark.parametrize(
    ("rule", "held"),
    [
        ("abc", {"bound": 2}),
        ("abc", {"threshold": 7.7}),
        ("abc", {"start": -5}),  # below the default bound, which is not in force
        ("abc", {"start": 1, "bound": 6}),
        ("abc", {"threshold": 13, "bound": 1}),
        ("abc", {"threshold": 9, "start": -1}),
        ("obc", {"bound": 1.5}),
        ("obc", {"threshold": 17}),
    ],
    ids=str,
)
def test_given_values_are_held_and_nothing_on_a_grid_beats_the_rest(rule, held, process):
    world = {"rule": rule, "process": process, "cost": 0.02}
    found = optimize(MateSearch, **world, **held)
    assert {name: found.strategy[name] for name in found.held} == held
    assert payoff(**world, **found.strategy) == found.outcomes["payoff"] < best(**world)

    grid = {"threshold": (6, 10, 14), "start": (-2, 0, 0.9), "bound": (0.5, 3, 8)}
    free = [name for name in grid if name in found.strategy and name not in held]
    tried = ([*grid[n], *(found.strategy[n] + np.array([-0.02, 0.02]))] for n in free)
    for values in itertools.product(*tried):
        other = held | dict(zip(free, values, strict=True))
        assert payoff(**world, **other) <= found.outcomes["payoff"] + 1e-8


@pytest.mark.parametrize(
    "held",
    [
        {"rule": "threshold", "threshold": 12},
        {"rule": "best-of-n", "sample_size": 9},
        {"rule": "obc", "threshold": 11, "bound": 3},
        {"threshold": 11, "start": 3, "bound": 2, "gain": 1},
    ],
    ids=str,
)
def test_a_strategy_that_is_wholly_held_has_its_own_outcomes(held):
    assert optimize(MateSearch, **held).outcomes == theory(MateSearch, **held).values


def test_holding_a_parameter_that_the_rule_does_not_use_holds_nothing():
    world = search.world(rule="threshold")
    assert optimum.optimize(world, held=["bound", "cost"]) == optimum.optimize(world)


def test_a_first_look_under_a_held_bound_may_start_far_beyond_it():
    world = {"noise_sd": 0.7, "search_time": 4, "cost": 0.13, "first_look": True, "bound": 1.3}
    assert best(**world) >= payoff(**world, threshold=3.4, start=-11.25)


def test_held_values_allow_no_choice_only_if_she_can_accept_unseen():
    assert best(cost=0.3, bound=7) == best(cost=0.3, start=0.5) == approx(10 - 20 * 0.3)
    assert best(cost=0.3, start=-1, process="diffusion") == approx(10 - 20 * 0.3)
    for held in {"start": 0}, {"first_look": True}:
        found = optimize(MateSearch, cost=0.3, **held)
        assert best(cost=0.3, rule="threshold") - 1e-8 < found.outcomes["payoff"] < 10 - 20 * 0.3
        assert "make her look" in found.note


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ({"males": 100}, "males=100"),
        ({"max_time": 100}, "max_time=100"),
        ({"unmated_payoff": 1e6}, "stay unmated"),
    ],
    ids=str,
)
def test_a_world_that_theory_cannot_optimise_is_refused(world, message):
    with pytest.raises(InputError, match=message):
        optimize(MateSearch, **world)


def test_a_max_time_that_cuts_nobody_off_leaves_the_optimum():
    assert best(max_time=5000) == best()


def test_an_optimum_that_outlasts_the_default_max_time_says_so():
    found = optimize(MateSearch, process="diffusion", search_time=10_000, cost=1e-9)
    assert "raise max_time" in found.note
