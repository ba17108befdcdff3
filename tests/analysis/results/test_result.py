import pickle
import threading

import pytest

from abm.version import __version__
from analysis.results import progress
from analysis.results.result import plot_outcomes
from matechoice import (
    InputError,
    MateSearch,
    Optimum,
    chorus,
    compare,
    optimize,
    register_model,
    search,
    simulate,
    theory,
)


@pytest.fixture(scope="module")
def result():
    return simulate(MateSearch, females=50_000, bound=3, rng=11)


def test_a_result_carries_what_repeats_it(result):
    assert (result.seed, result.version, result.parameters["bound"]) == (11, __version__, 3)
    assert simulate("search", rng=result.seed, **result.parameters).outcomes == result.outcomes
    assert compare(pickle.loads(pickle.dumps(result))).equals(compare(result))


def test_compare_sets_each_outcome_beside_its_theory(result):
    table = compare(result)
    assert list(table) == ["outcome", "simulated", "se", "theory", "z", "basis"]
    assert list(table["outcome"]) == [
        "mate_quality",
        "time",
        "payoff",
        "males_met",
        "looks",
        "unmated",
    ]
    plain = (table["simulated"] - table["theory"]) / table["se"]
    assert list(table["z"]) == pytest.approx(list(plain.fillna(0)), abs=0.03)
    assert table["z"].abs().max() < 4
    assert plot_outcomes(table, result.outcomes).axes[0].get_ylabel() == "mate quality"


def test_a_result_gives_its_tables_and_a_dictionary_that_repeats_it(result):
    record = result.to_dict()
    again = simulate(record["model"], rng=record["seed"], **record["parameters"])
    assert again.tables["outcomes"].equals(result.table())
    assert record["outcomes"]["time"]["simulated"] == result.outcomes["time"].value


def test_an_optimum_gives_a_dictionary_that_repeats_it():
    record = optimize(MateSearch, rule="threshold", cost=0.02).to_dict()
    again = theory(record["model"], **record["parameters"], **record["optimum"])
    assert again.values == record["outcomes"]


def test_an_optimiser_that_cannot_hold_a_given_value_is_refused(own_rules):
    class Mine(MateSearch):
        name = "mine"

    register_model(Mine, optimize=lambda world: Optimum({"bound": 3.0}, {"payoff": world.cost}))
    assert optimize("mine", cost=0.5).to_dict()["outcomes"] == {"payoff": 0.5}
    assert optimize("mine", bound=3).held == ("bound",)
    with pytest.raises(InputError, match="cannot hold bound at 2"):
        optimize("mine", bound=2)


def test_a_slow_optimiser_says_that_it_is_still_working(own_rules, monkeypatch):
    class Slow(MateSearch):
        name = "slow"

    lines, heard = [], threading.Event()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.005)
    monkeypatch.setattr("sys.stderr.write", lambda line: (lines.append(line), heard.set()))
    register_model(Slow, optimize=lambda world: heard.wait(30) and Optimum({}, {}))
    optimize("slow")
    assert lines[0].startswith("Optimising slow: still working")


def test_few_replicates_are_drawn_with_students_interval():
    pool = simulate(MateSearch, females=30, males=60, replicates=3, rng=1)
    ((bar,),) = plot_outcomes(pool.table(), pool.outcomes).axes[0].containers[0].lines[2:]
    (_, low), (_, high) = bar.get_segments()[0]
    assert high - low == pytest.approx(2 * 4.303 * pool.outcomes["mate_quality"].se, rel=1e-3)


def test_one_female_of_a_large_run_is_replayed_look_by_look(result):
    life, end = result.replay(48_213), result.agents().loc[48_213]
    assert len(life) == end["looks"]
    assert life["payoff"].iloc[-1] == end["payoff"]
    assert life["time"].iloc[0] == 20
    decided = life["evidence"].abs() >= 3
    assert decided.sum() == end["males_met"]
    assert list(life["time"].diff().iloc[1:]) == [21 if left else 1 for left in decided.iloc[:-1]]


def test_a_female_in_a_finite_pool_is_replayed_among_her_rivals():
    result = simulate(MateSearch, females=30, males=60, rng=1)
    life = result.replay(7, replicate=2)
    assert life["payoff"].iloc[-1] == result.agents(replicate=2).loc[7, "payoff"]
    assert life["time"].is_monotonic_increasing


@pytest.mark.parametrize("agent", [-1, 50_000])
def test_an_agent_who_does_not_exist_is_refused(result, agent):
    with pytest.raises(InputError, match="numbered 0 to 49,999"):
        result.replay(agent)


def test_tables_and_plots_pool_the_replicates_of_independent_animals():
    result = simulate("search", females=3, replicates=20, rng=1)
    met = search.encounters(result)
    assert len(met) == round(60 * result.outcomes["males_met"].value)
    assert met.groupby("agent")["accepted"].sum().tolist() == [1] * 60

    result = simulate("chorus", females=3, looks=4, replicates=20, rng=1)
    looks = chorus.latency_table(result)
    assert looks["looks"] @ looks["simulated"] == pytest.approx(result.outcomes["latency"].value)

    result = simulate("courtship", males=2, replicates=20, rng=1)
    matings, shares = result.plot().axes[1].containers[0].lines[0].get_data()
    assert matings @ shares == pytest.approx(result.outcomes["matings"].value)
