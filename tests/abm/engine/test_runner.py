import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abm.engine import runner
from abm.engine.outcomes import Ledger, Mean, estimate, merge
from abm.engine.setup import Setup
from matechoice import (
    InputError,
    MateSearch,
    accept,
    compare,
    learning_rule,
    look,
    reject,
    search_rule,
    simulate,
)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("parameters", [{"females": 10**10}, {"females": 10**5, "males": 10**5}])
def test_an_interrupt_stops_a_long_run_and_its_threads(threads, parameters):
    def interrupt(share):
        assert 0 <= share < 1
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        runner.run(Setup(MateSearch, parameters), 1, threads, interrupt)
    assert threading.active_count() == before


def test_memory_does_not_grow_with_the_population():
    simulate(MateSearch, females=10, rng=1)
    tracemalloc.start()
    simulate(MateSearch, females=2_000_000, rng=1, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6  # the rows alone would take 256 MB


def test_memory_does_not_grow_with_the_replicates_of_a_pool():
    given = {"rule": "random", "females": 10, "males": 20_000, "threads": 1, "rng": 1}
    simulate(MateSearch, **given)
    tracemalloc.start()
    simulate(MateSearch, replicates=30, **given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6e6  # each pool takes 2 MB


@pytest.mark.parametrize("males", [0, 100])
@pytest.mark.parametrize("build", [MateSearch, lambda **given: simulate(MateSearch, **given)])
def test_a_search_that_cannot_end_is_refused(build, males):
    with pytest.raises(InputError, match=r"would not end.*max_time"):
        build(females=10**6, males=males, threshold=70)


def test_females_who_are_cut_off_are_counted_and_theory_is_withheld():
    result = simulate(MateSearch, females=2000, max_time=50, rng=1)
    females = result.agents()
    assert result.outcomes["unfinished"].value == pytest.approx(1 - females["mated"].mean())
    assert 0.2 < result.outcomes["unfinished"].value < 0.5
    assert result.outcomes["time"].value == pytest.approx(females.query("mated")["clock"].mean())
    assert compare(result)["theory"].isna().all()
    assert "cut off" in result.notes[0]


def test_a_life_longer_than_one_call_goes_on_where_it_stopped():
    slow = {"noise_sd": 3000, "gain": 1e-3, "bound": 3000, "quality_sd": 1e-3, "max_time": 1e9}
    result = simulate(MateSearch, females=3, rng=1, **slow)
    females = result.agents()
    assert females["looks"].max() > 2**18
    assert females["mated"].all()
    assert (females["actions"] == females["looks"]).all()


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.lists(st.floats(-1, 1), max_size=20), min_size=1, max_size=5),
    st.sampled_from([0, 1e6]),
)
def test_merged_tallies_give_the_mean_and_standard_error_of_the_whole(blocks, centre):
    blocks = [[0.0, 1.0], *blocks]
    total = np.zeros((1, 3))
    for block in blocks:
        rows = np.ones(len(block), np.dtype([("x", float), ("done", bool)], align=True))
        rows["x"] = np.add(block, centre)
        merge(total, Ledger([([Mean("x", "")], rows.dtype, True)], False).tally([rows])[:1])
    values = np.concatenate(blocks) + centre
    expected = values.mean(), values.std(ddof=1) / len(values) ** 0.5, len(values)
    assert estimate(*total[0]) == pytest.approx(expected, rel=1e-7, abs=1e-12)


def test_a_rule_that_decides_for_only_some_females_is_refused(own_rules):
    @search_rule("forgets-to-leave")
    def forgets_to_leave(me, world):
        if me.male_looks == 0 and look(me, world) > world.threshold:
            accept(me)

    with pytest.raises(InputError, match=r"[1-7] of 8 trial animals .* never decides"):
        simulate(MateSearch, rule="forgets-to-leave")


def test_a_rule_that_divides_by_zero_is_stopped(own_rules):
    @learning_rule("careless")
    def careless(me, world):
        me.threshold = 0.2 * me.matings / me.matings

    with pytest.raises(InputError, match=r"test_runner.py, line \d+ .*divides by zero"):
        simulate("courtship", strategy="careless", males=20, rng=1)


def test_leaving_a_male_twice_costs_one_search(own_rules):
    @search_rule("emphatic")
    def emphatic(me, world):
        if look(me, world) >= world.threshold:
            accept(me)
        else:
            reject(me, world)
            reject(me, world)

    once, twice = (simulate(MateSearch, rule=rule, rng=1) for rule in ("threshold", "emphatic"))
    assert twice.outcomes == once.outcomes


def test_the_default_threads_are_those_that_a_slurm_job_was_granted(monkeypatch):
    monkeypatch.setattr(runner.loky, "cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert runner._cores.__wrapped__() == 3
    monkeypatch.delenv("SLURM_CPUS_PER_TASK")
    assert runner._cores.__wrapped__() == 64
