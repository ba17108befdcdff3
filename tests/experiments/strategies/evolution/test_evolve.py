"""Selection finds what theory says is best."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from experiments.output import save
from experiments.strategies.evolution import generations
from experiments.strategies.evolution.generations import choose_parents, expected_offspring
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
    world = {"strategy": "fixed", "court_time": 6, "prevalence": 0.05}
    pool = {"males": 200, "females": 400, "cycle_time": 100, "burn_in": 100, "lifetime": 400}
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
@given(st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=40), st.integers(0, 99))
def test_offspring_are_linear_in_payoff_and_keep_the_population_size(payoffs, seed):
    payoffs, rng = np.array(payoffs, float), np.random.default_rng(seed)
    baseline = payoffs.min() - seed - 1
    expected = expected_offspring(payoffs, baseline)
    assert expected == pytest.approx((payoffs - baseline) / (payoffs.mean() - baseline))
    clones = rng.integers(3, size=len(payoffs))
    parents = choose_parents(expected, clones[:, None], rng)
    assert len(parents) == len(payoffs)
    assert np.abs(np.bincount(parents, None, len(payoffs)) - expected).max() <= 1
    by_clone = np.bincount(clones[parents], None, 3) - np.bincount(clones, expected, 3)
    assert np.abs(by_clone).max() <= 1


class Risk(SearchWorld):
    hazard: float = parameter(0.05, "chance of dying between males", ge=0, le=1)


class Bet(SearchWorld):
    daring: float = parameter(0.6, strategy=True, ge=0, le=1)


def mortal(me: Female, world: Risk):
    if look(me, world) >= world.threshold:
        accept(me)
    elif me.stream.uniform() < world.hazard:
        me.done = True
    else:
        reject(me, world)


def best_mortal_threshold():
    thresholds = np.linspace(0, 14, 1401)
    accepts = norm.sf(thresholds, 10, 3)
    dies = (1 - accepts) * 0.05
    quality = 10 * accepts + 9 * norm.pdf(thresholds, 10, 3)
    return thresholds[np.argmax((quality - 0.04 * 21) / (accepts + dies))]


@pytest.mark.usefixtures("own_rules")
def test_the_number_of_lives_does_not_change_where_selection_leads():
    search_rule("mortal")(mortal)
    world = {"rule": "mortal", "noise_sd": 0, "females": 400, "threshold": 12}
    for lives in 1, 4, 32:
        result = evolve("search", lives=lives, generations=400, rng=1, **world)
        assert result.evolved == pytest.approx({"threshold": best_mortal_threshold()}, abs=0.35)
    assert result.held == {"hazard": 0.05}
    assert "held: hazard=0.05" in repr(result)


@pytest.mark.usefixtures("own_rules")
def test_a_gamble_that_nearly_always_pays_does_not_spread_if_it_loses_on_average():
    @search_rule("gambler")
    def gambler(me: Female, world: Bet) -> None:
        if me.stream.uniform() < 0.002 * world.daring:
            me.done = True
        else:
            me.male_quality = 10 + world.daring
            accept(me)

    # Daring gains 1 almost always, and loses 4 on average.
    world = {"rule": "gambler", "unmated_payoff": -2500, "females": 1000}
    result = evolve("search", lives=1, generations=300, rng=1, **world)
    assert result.evolved["daring"] < 0.65


@pytest.mark.usefixtures("own_rules")
def test_interrupting_long_lives_changes_no_result(monkeypatch):
    @search_rule("dawdler")
    def dawdler(me: Female, world: SearchWorld) -> None:
        # One in fifty takes 2,000 looks, far beyond the allowance.
        if look(me, world) > world.threshold and (me.index % 50 or me.looks > 2000):
            accept(me)

    # Here a female who is interrupted gets far more than any mate could give her.
    world = {"rule": "dawdler", "mean_quality": -1000, "females": 200, "max_time": 1e5}
    quick = evolve("search", generations=30, lives=2, rng=1, **world)
    monkeypatch.setattr(generations, "ACTION_ALLOWANCE", 10**9)
    full = evolve("search", generations=30, lives=2, rng=1, **world)
    pd.testing.assert_frame_equal(*(e.history.drop(columns="payoff") for e in (quick, full)))


@pytest.mark.usefixtures("own_rules")
def test_a_rule_sees_the_same_indices_in_every_life():
    @search_rule("numbered")
    def numbered(me: Female, world: Bet) -> None:
        me.male_quality = me.index
        accept(me)

    result = evolve("search", rule="numbered", females=11, search_time=0, generations=2, rng=1)
    assert list(result.history["payoff"]) == pytest.approx([5, 5])


@pytest.mark.usefixtures("own_rules")
def test_an_interrupted_life_in_a_batch_is_finished_with_its_own_luck(monkeypatch):
    @search_rule("lingerer")
    def lingerer(me: Female, world: SearchWorld) -> None:
        if not me.male_looks:
            me.evidence = 2000 * (me.stream.uniform() < 0.02)
        if look(me, world) > world.threshold - 10 and me.looks > me.evidence:
            accept(me)

    world = {"rule": "lingerer", "mean_quality": -1000, "females": 100, "max_time": 1e5}
    monkeypatch.setattr(generations, "BATCH_ACTIONS", 1000)  # two lives, and one left over
    quick = evolve("search", generations=5, lives=5, mutation_rate=0, rng=1, **world)
    monkeypatch.setattr(generations, "ACTION_ALLOWANCE", 10**9)
    full = evolve("search", generations=5, lives=5, mutation_rate=0, rng=1, **world)
    pd.testing.assert_frame_equal(quick.history, full.history)


def test_a_population_leaves_the_plateau_of_no_choice_or_says_that_it_stayed():
    far_out = {"threshold": 19, "start": 4000, "bound": 0.25, "cost": 0.08}
    stayed = evolve("search", generations=4, lives=2, rng=1, **far_out)
    assert stayed.share_of_gain == 0
    assert any("stayed on a plateau" in note for note in stayed.notes)
    left = evolve("search", generations=400, lives=16, rng=1, **far_out | {"start": 4})
    assert left.share_of_gain > 0.8
    assert not any("plateau" in note for note in left.notes)


def test_a_population_that_still_varies_is_not_passed_off_as_one_strategy():
    for rate, is_noted in (1, True), (0, False):
        result = evolve("search", females=200, generations=6, lives=1, mutation_rate=rate, rng=1)
        assert any("still varies widely" in note for note in result.notes) == is_noted


def test_a_short_season_is_not_compared_with_the_optimum_of_an_endless_one():
    result = evolve("search", rule="threshold", max_time=50, generations=100, rng=1)
    assert result.selection.best is None and "max_time" in result.notes[-1]
    # She has time for two males, and gets nothing if she refuses both.
    assert (
        result.evolved["threshold"] < optimize("search", rule="threshold").strategy["threshold"] - 3
    )
    assert result.outcomes["unmated"] > 0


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


def test_females_who_compete_for_too_few_males_evolve_to_take_almost_any():
    """Half go unmated, so to leave a male risks far more than a better one could bring."""
    given = {"rule": "threshold", "threshold": 10, "females": 200, "max_time": 200, "rng": 1}
    scarce, plenty = (
        evolve("search", males=males, generations=100, lives=2, **given).evolved["threshold"]
        for males in (100, 4000)
    )
    assert scarce < 4 < 9 < plenty


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("chorus", {}, "has no payoff"),
        ("search", {"rule": "optimal"}, "no trait to evolve"),
        ("search", {"traits": ["first_look"]}, "first_look cannot evolve"),
        ("search", {"traits": ["bond"]}, "did you mean 'bound'"),
        ("search", {"generations": 0}, "generations must be a whole number"),
        ("search", {"females": 10**7}, "population must be"),
        ("search", {"mutation_rate": float("nan")}, "mutation_rate must be"),
    ],
)
def test_what_cannot_evolve_is_refused(model, settings, message):
    with pytest.raises(InputError, match=message):
        evolve(model, **settings)


def test_the_command_prints_json_and_saves_what_python_saves(command, tmp_path):
    words = "evolve", "search", "--generations", 6, "--seed", 2, "--json", "--out", tmp_path / "a"
    result = evolve("search", generations=6, rng=2)
    assert command(*words).json == result.to_dict()
    assert set(result.to_dict()["held"]) == {"gain", "first_look"}
    save(result, tmp_path / "b")
    for name in "provenance.json", "evolved.csv", "history.csv", "history.png":
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert len(pd.read_csv(tmp_path / "a/history.csv")) == 6


@pytest.mark.parametrize("words", [("evolve", "search"), ("tournament",)])
def test_a_plugin_is_never_written_over(command, tmp_path, words):
    plugin = tmp_path / "rule.py"
    plugin.write_text("# my rule")
    (tmp_path / "provenance.json").write_text(
        json.dumps({"command": words[0], "files": ["rule.py"]})
    )
    output = command(*words, "--plugin", plugin, "--out", tmp_path, "--overwrite")
    assert output.status == 2 and "is an input" in output.err
    assert plugin.read_text() == "# my rule"
