"""The best strategies, in worlds other than the paper's."""

import numpy as np
import pytest
from pytest import approx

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
        assert max(best(**world, rule=rule), plain["threshold"], plain["random"]) < free + 1e-8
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


def test_an_optimum_beyond_the_reach_of_theory_is_refused_and_not_called_no_choice():
    with pytest.raises(InputError, match="process=diffusion"):
        optimize(MateSearch, noise_sd=3e4, cost=1e-14)
