"""Selection finds what theory says is best."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.strategies.evolution.generations import choose_parents, fitness, viable
from matechoice import (
    Female,
    InputError,
    MateSearch,
    SearchWorld,
    accept,
    evolve,
    look,
    optimize,
    parameter,
    reject,
    search_rule,
    theory,
)


def test_abc_reaches_the_optimum_from_a_poor_start_where_payoffs_are_negative():
    world = {"mean_quality": -20, "quality_sd": 1, "noise_sd": 1.5, "cost": 0.02, "search_time": 4}
    ancestors = {"threshold": -23, "bound": 9}
    result = evolve(MateSearch, rng=1, **world, **ancestors)
    unchoosy = theory(MateSearch, rule="random", **world).values["payoff"]
    best = optimize(MateSearch, **world).outcomes["payoff"]

    def share(strategy):
        payoff = theory(MateSearch, **world, **strategy).values["payoff"]
        return (payoff - unchoosy) / (best - unchoosy)

    assert share(ancestors) < 0.1
    assert result.share_of_gain == pytest.approx(share(result.evolved))
    assert result.share_of_gain > 0.99


def test_a_threshold_under_competition_evolves_to_the_best_reply_and_not_the_lone_optimum():
    world = {"strategy": "fixed", "court_time": 6, "prevalence": 0.05, "cycle_time": 100}
    pool = {"males": 200, "females": 400, "burn_in": 100, "lifetime": 400}
    result = evolve("courtship", rng=1, initial_threshold=0.6, **world, **pool)
    alone = optimize("courtship", **world).strategy["initial_threshold"]
    reply = result.selection.optimum["initial_threshold"]
    assert abs(result.evolved["initial_threshold"] - reply) < abs(alone - reply) / 3


def test_forgetful_flies_evolve_a_longer_memory():
    world = {"memory": 0.05, "court_time": 8, "prevalence": 0.1, "lifetime": 300}
    result = evolve("courtship", rng=1, generations=200, traits=["memory"], **world)
    assert result.evolved["memory"] > 0.5
    assert result.outcomes["matings"] > result.history["matings"].iloc[0]
    assert len(result.plot().axes) == 2


class PickyWorld(SearchWorld):
    standard: float = parameter(2.0, "least impression that she accepts", usual=(0, 20))


def test_a_users_rule_evolves_like_the_built_in_one_that_it_copies():
    @search_rule("picky")
    def picky(me: Female, world: PickyWorld):
        if look(me, world) >= world.standard:
            accept(me)
        else:
            reject(me, world)

    result = evolve(MateSearch, rule="picky", rng=1, generations=200)
    best = optimize(MateSearch, rule="threshold")
    assert result.evolved["standard"] == pytest.approx(best.strategy["threshold"], abs=0.5)
    assert (
        abs(result.outcomes["payoff"] - best.outcomes["payoff"])
        < 4 * result.errors["payoff"] + 0.01
    )
    assert result.selection.best_name == "optimal policy"


def test_a_whole_number_trait_stays_whole():
    result = evolve(MateSearch, rule="best-of-n", cost=0.01, rng=1, generations=100, lives=16)
    best = optimize(MateSearch, rule="best-of-n", cost=0.01).strategy["sample_size"]
    assert result.evolved["sample_size"] in (best - 1, best, best + 1)


def test_threads_change_nothing_and_without_mutation_nothing_evolves():
    runs = [evolve(MateSearch, rng=3, generations=8, lives=5, threads=n) for n in (1, 3)]
    pd.testing.assert_frame_equal(runs[0].history, runs[1].history, check_exact=True)
    frozen = evolve(MateSearch, rng=3, generations=8, lives=2, mutation_rate=0)
    assert frozen.evolved == {"threshold": 10, "start": 0, "bound": 4}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=40), st.integers(0, 99))
def test_offspring_are_linear_in_payoff_and_keep_the_population_size(payoffs, seed):
    payoffs = np.round([*payoffs, np.nan], 3)
    breeds = viable(payoffs)
    expected = fitness(payoffs, breeds)
    assert expected == pytest.approx(fitness(3 * payoffs - 7, breeds), abs=1e-5)
    counts = np.bincount(choose_parents(expected, np.random.default_rng(seed)), None, len(payoffs))
    assert counts.sum() == len(payoffs)
    assert counts[-1] == 0
    assert np.abs(counts - expected).max() <= 1


def test_a_trait_has_no_optimum_while_another_is_held_away_from_its_own():
    best = optimize(MateSearch).strategy
    free = evolve("search", traits=["bound"], generations=2, rng=1, **best)
    assert free.table()["optimum"][0] == pytest.approx(best["bound"])
    held = evolve("search", traits=["bound"], generations=2, rng=1, **{**best, "threshold": 14})
    assert np.isnan(held.table()["optimum"][0])
    assert held.notes[-1].startswith("threshold is held at 14 (best: 10.")


@pytest.mark.usefixtures("own_rules")
def test_a_users_rule_evolves_where_the_best_policy_cannot_be_computed():
    @search_rule("glance")
    def glance(me: Female, world: SearchWorld) -> None:
        if look(me, world) > world.threshold:
            accept(me)
        else:
            reject(me, world)

    result = evolve("search", rule="glance", noise_sd=0, females=200, generations=40, rng=1)
    assert result.selection.best is None and "noise_sd must be above 0" in result.notes[-1]
    assert result.outcomes["payoff"] > result.selection.unchoosy


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("chorus", {}, "has no payoff"),
        ("search", {"rule": "optimal"}, "no trait to evolve"),
        ("search", {"males": 50}, "needs an endless pool"),
        ("search", {"traits": ["bond"]}, "did you mean 'bound'"),
        ("search", {"generations": 0}, "generations must be a whole number"),
        ("search", {"females": 10**7}, "population must be"),
        ("search", {"mutation_rate": float("nan")}, "mutation_rate must be"),
    ],
)
def test_what_cannot_evolve_is_refused(model, settings, message):
    with pytest.raises(InputError, match=message):
        evolve(model, **settings)


def test_the_command_prints_json_and_writes_its_history(command, tmp_path):
    words = "evolve", "search", "--generations", 6, "--seed", 2, "--json", "--out", tmp_path
    printed = command(*words).json
    assert printed["evolved"] == evolve("search", generations=6, rng=2).evolved
    assert {"model", "seed", "parameters", "outcomes"} < set(printed)
    assert len(pd.read_csv(tmp_path / "history.csv")) == 6
