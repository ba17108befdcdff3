"""Several males at once: agents, theory and formulas written out here."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from analysis.search.entry import selection
from matechoice import (
    Female,
    InputError,
    MateSearch,
    accept,
    look,
    optimize,
    reject,
    search,
    search_rule,
    simulate,
    theory,
)

RACES = [
    {"males_at_once": 3, "threshold": 12, "start": 1},
    {"males_at_once": 20, "threshold": 16, "bound": 1},
    {"males_at_once": 4, "threshold": 12, "rule": "obc", "process": "diffusion"},
    {"males_at_once": 2, "threshold": 9, "males_heard": 6, "heard_quality": 14},
]


@pytest.mark.parametrize("world", RACES)
def test_races_agree_with_theory_in_means_and_spreads(world):
    result = simulate(MateSearch, females=40_000, rng=1, **world)
    for name, sd in result.theory.sds.items():
        value, se, count = result.outcomes[name]
        assert abs(value - result.theory.values[name]) < 4 * se
        assert se * count**0.5 == pytest.approx(sd, rel=0.05)


@pytest.mark.parametrize("world", [RACES[0], RACES[2]])
def test_each_male_of_a_group_fares_as_theory_says(world):
    result = simulate(MateSearch, females=4000, rng=2, **world)
    met = search.encounters(result)
    assert len(met) == result.agents()["males_met"].sum() and met["accepted"].sum() == 4000
    responses = search.response_table(result.world, met, classes=12)
    times = search.decision_time_table(result.world, met, classes=12)
    for table, name in [(responses, "inspection"), (times, "accepted"), (times, "rejected")]:
        assert ((table[name] - table[f"{name}_theory"]) / table[f"{name}_se"]).abs().max() < 4.5
    mates = search.mate_quality_distribution(result.world, np.linspace(0, 30, 301))
    law = stats.kstest(
        met.query("accepted")["quality"], lambda q: np.interp(q, *mates.T.values[::2])
    )
    assert law.pvalue > 0.001


def test_two_playbacks_race_as_in_a_plain_simulation_that_draws_lots():
    rng, size = np.random.default_rng(1), 60_000
    sums = np.cumsum(0.5 * (rng.normal([10.5, 12], 3, (size, 30, 2)) - 10), axis=1)
    looks = (np.abs(sums) >= 1.5).argmax(axis=1)
    accepted = np.take_along_axis(sums, looks[:, None], axis=1)[:, 0] > 0
    arrivals = np.where(accepted, looks + 1 + rng.uniform(0, 0.5, (size, 2)), np.inf)
    table = search.choice_among(search.world(gain=0.5, bound=1.5), [10.5, 12])
    for male, row in table.iterrows():
        wins = accepted[:, male] & (arrivals.argmin(axis=1) == male)
        assert abs(wins.mean() - row["chosen"]) < 4 * stats.sem(wins)
        assert abs(looks[wins, male].mean() + 1 - row["time"]) < 4 * stats.sem(looks[wins, male])


def test_diffusions_with_strong_drift_race_as_inverse_gaussian_times():
    world = search.world(process="diffusion", gain=1, noise_sd=1, bound=8)
    first, second = (stats.invgauss(8 / drift / 64, scale=64) for drift in (2, 2.5))
    expected, _ = integrate.quad(lambda t: first.pdf(t) * second.sf(t), 0, 50)
    assert search.choice_among(world, [12, 12.5])["chosen"][0] == pytest.approx(expected, abs=1e-9)


def test_males_who_all_pass_one_look_are_chosen_by_lot():
    values = theory(MateSearch, rule="threshold", noise_sd=0, males_at_once=3).values
    assert values["mate_quality"] == pytest.approx(10 + 3 * np.sqrt(2 / np.pi))
    assert (values["males_met"], values["time"]) == pytest.approx((3 / 0.875, 21 / 0.875))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(4, 16), min_size=1, max_size=5),
    st.sampled_from(["abc", "obc"]),
    st.sampled_from(["walk", "diffusion"]),
    st.floats(1, 6),
)
def test_a_group_yields_a_mate_unless_each_male_alone_would_be_left(males, rule, process, noise):
    world = search.world(rule=rule, process=process, noise_sd=noise, threshold=11, bound=2)
    alone = search.response_curve(world, males)["acceptance"]
    chosen = search.choice_among(world, males)["chosen"]
    assert chosen.sum() == pytest.approx(1 - (1 - alone).prod(), abs=1e-8)
    assert (chosen <= alone + 1e-8).all()


@pytest.mark.parametrize("world", [RACES[3], {"males_at_once": 3, "males": 40, "replicates": 1}])
def test_both_paths_give_the_same_bits(world):
    runs = [
        simulate(MateSearch, females=50, rng=1, engine=e, **world) for e in ("mesa", "compiled")
    ]
    assert runs[0].agents()["payoff"].equals(runs[1].agents()["payoff"])
    assert runs[0].outcomes["payoff"].value == runs[1].outcomes["payoff"].value


def test_in_a_finite_pool_groups_hold_different_males_and_each_mates_once():
    world = {"males_at_once": 5, "threshold": 0, "quality_sd": 2, "search_time": 0.5}
    result = simulate(MateSearch, females=100, males=60, replicates=1, rng=1, **world)
    mated = result.agents().query("mated")
    assert sorted(mated["male"]) == list(range(60))
    assert result.partners()["quality"][mated["male"]].tolist() == mated["mate_quality"].tolist()
    for males, size in zip(mated["group_male"], mated["group_size"], strict=True):
        assert len(set(males[:size])) == size


def test_groups_from_many_males_are_those_of_an_endless_pool():
    result = simulate(MateSearch, females=100, males=50_000, replicates=60, rng=1, **RACES[0])
    for name, expected in result.theory.yardstick.items():
        assert abs(result.outcomes[name].value - expected) <= 4 * result.outcomes[name].se


class Summer(search.Comparer):
    sums: np.ndarray = np.zeros(20)


def summing(me: Summer, world):
    if me.male_looks == 0:
        me.sums[me.focus] = 0
    me.sums[me.focus] += 0.5 * (look(me, world) - (world.threshold + me.threshold_shift))
    if me.sums[me.focus] >= 4:
        accept(me)
    elif me.sums[me.focus] <= -4:
        reject(me, world)


def test_a_users_rule_with_a_field_for_each_male_races_like_the_built_in_one(own_rules):
    search_rule("summing")(summing)
    world = {"females": 15, "males_at_once": 3, "males_heard": 4, "rng": 1}
    own = MateSearch(rule="summing", debug=True, **world)
    own.run_model()
    assert own.outcomes == simulate(MateSearch, gain=0.5, **world).outcomes


class Counter(Female):
    lead: int


def test_a_field_that_could_be_about_one_male_is_refused(own_rules):
    @search_rule("counting")
    def counting(me: Counter, world):
        accept(me)

    with pytest.raises(InputError, match=r"'lead' .* derive Counter from search\.Comparer"):
        simulate(MateSearch, rule="counting", males_at_once=2)


def test_bounds_centre_is_a_strategy_of_obc_that_evolves_only_if_named():
    assert "bounds_centre" not in MateSearch(females=1).parameters
    assert "bounds_centre" in MateSearch(females=1, rule="obc").parameters
    assert "bounds_centre" in selection(search.world(rule="obc")).held


@pytest.mark.parametrize(
    ("call", "world", "words"),
    [
        (simulate, {"rule": "best-of-n", "males_at_once": 2}, "leave males_at_once out"),
        (simulate, {"rule": "optimal", "males_heard": 2}, "rule optimal does not use"),
        (simulate, {"heard_quality": 12}, "no effect while males_heard is 0"),
        (simulate, {"bounds_centre": 1}, "rule abc does not use bounds_centre"),
        (optimize, {"males_at_once": 2}, "males_at_once=2; use evolve"),
        (optimize, {"males_heard": 2}, "males_heard=2; use evolve"),
        (optimize, {"rule": "obc", "bounds_centre": 1}, "bounds_centre=1; use evolve"),
    ],
)
def test_a_value_that_would_be_ignored_is_refused(call, world, words):
    with pytest.raises(InputError, match=words):
        call(MateSearch, **world)
