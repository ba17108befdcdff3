"""The models are ordinary Mesa models."""

import inspect
import math

import mesa
import numpy as np
import pandas as pd
import pytest

from matechoice import (
    Chorus,
    Courtship,
    Female,
    InputError,
    MateSearch,
    accept,
    compare,
    result_of,
    simulate,
)


def finished(kind=MateSearch, **parameters):
    model = kind(rng=1, **parameters)
    model.run_model()
    return model


def test_agents_are_mesa_agents_with_python_values():
    model = finished(females=20, males=50)
    assert isinstance(model, mesa.Model)
    assert len(model.agents) == 70
    mated = model.agents_by_type[Female].select(lambda female: female.mated)
    assert len(mated) == 20
    female = model.animals[0]
    assert (type(female.payoff), type(female.males_met), type(female.mated)) == (float, int, bool)


def test_the_collector_has_outcomes_at_every_step_and_agents_at_the_end():
    model = finished(females=50)
    outcomes = model.datacollector.get_model_vars_dataframe()
    agents = model.datacollector.get_agent_vars_dataframe()
    assert len(outcomes) == model.ticks
    assert len(agents) == 50
    assert outcomes["payoff"].iloc[-1] == pytest.approx(agents["payoff"].mean())
    assert outcomes["unfinished"].is_monotonic_decreasing


def test_agents_can_be_recorded_at_every_step():
    model = finished(females=5, record_every=1)
    looks = model.datacollector.get_agent_vars_dataframe()["looks"].unstack()
    assert looks.shape == (model.ticks, 5)
    assert set(looks.diff().dropna().to_numpy().ravel()) == {0, 1}  # a step is one look


def test_a_running_model_shows_its_agents_but_no_theory():
    model = MateSearch(females=50, rng=1)
    for _ in range(25):
        model.step()
    assert model.datacollector.get_agent_vars_dataframe()["looks"].max() == 5
    table = compare(model)
    assert table["theory"].isna().all()
    assert "still running" in table.attrs["notes"][0]


def test_batch_run_gives_what_simulate_gives():
    class Seeded(MateSearch):  # each version of batch_run passes seeds in its own way
        def __init__(self, rng=None, seed=None, **parameters):
            super().__init__(rng=4, **parameters)

    rows = mesa.batch_run(Seeded, {"females": 20, "bound": [2, 4]}, display_progress=False)
    means = pd.DataFrame(rows).groupby("bound")[["payoff", "time"]].mean()
    for bound in (2, 4):
        expected = simulate(MateSearch, females=20, bound=bound, rng=4).outcomes
        assert list(means.loc[bound]) == pytest.approx([expected[name].value for name in means])


class Impatient(Female):
    patience: float = 30.0

    def step(self):
        if self.assessing and self.clock > self.patience:
            accept(self)
        super().step()


class ImpatientSearch(MateSearch):
    agent_class = Impatient


@pytest.mark.parametrize("males", [0, 200])
def test_a_step_in_plain_python_runs_as_mesa_and_simulate_refuses_it(males):
    parameters = {"females": 50, "males": males, "bound": 20}
    model = finished(ImpatientSearch, **parameters)
    assert max(female.clock for female in model.animals) < 100
    assert max(female.clock for female in finished(**parameters).animals) > 200
    assert any("Impatient.step()" in note for note in result_of(model).notes)
    with pytest.raises(InputError, match=r"Impatient\.step\(\).*run_model"):
        simulate(ImpatientSearch, **parameters)


@pytest.mark.parametrize("males", [0, 10])
def test_a_step_that_does_nothing_is_called_once_a_step_until_max_time(males):
    class Idle(Female):
        calls: int

        def step(self):
            self.calls += 1

    class IdleSearch(MateSearch):
        agent_class = Idle

    model = finished(IdleSearch, females=3, males=males, search_time=0, max_time=12)
    assert [female.calls for female in model.animals] == [12] * 3
    assert model.outcomes["unfinished"].value == 1
    assert math.isnan(model.outcomes["mate_quality"].value)
    assert model.outcomes["unmated"].value == 1


@pytest.mark.parametrize("males", [0, 100])
def test_a_removed_agent_stops_and_counts_as_unfinished(males):
    model = MateSearch(females=10, males=males, rng=1)
    model.animals[3].remove()
    model.run_model()
    assert model.animals[3].males_met == 0
    assert model.outcomes["unfinished"].value == pytest.approx(0.1)


def test_a_fresh_seed_is_kept_and_repeats_the_run():
    model = MateSearch(females=20)
    model.run_model()
    assert simulate(MateSearch, rng=model.seed, **model.parameters).outcomes == model.outcomes


def test_too_many_mesa_agents_are_refused_at_once():
    with pytest.raises(InputError, match="at most 2,000,000 agents"):
        MateSearch(females=10**8)


@pytest.mark.parametrize("males", [0, 300])
def test_a_model_that_steps_its_agents_in_mesas_usual_way_runs_to_the_end(males):
    class Shuffled(MateSearch):
        def step(self):
            self.agents.shuffle_do("step")  # the males too, who outnumber the rows of females
            self.running = not all(female.done for female in self.animals)

    model = finished(Shuffled, females=30, males=males)
    assert all(female.mated for female in model.animals)
    assert sum(male.mated for male in model.partners) == (30 if males else 0)
    if not males:
        assert model.outcomes == simulate(MateSearch, females=30, rng=1).outcomes


@pytest.mark.parametrize("males", [0, 100])
def test_a_model_changed_by_hand_is_reported_alone_and_without_theory(males):
    model = MateSearch(females=10, males=males, rule="random", rng=1)
    for male in model.partners:
        male.quality += 100
    for female in model.animals if not males else ():
        female.assessing, female.male_quality = True, 110
    model.run_model()
    table = compare(model).set_index("outcome")
    assert table["simulated"]["mate_quality"] == model.outcomes["mate_quality"].value > 100
    assert table["theory"].isna().all()
    assert table["unaltered"]["mate_quality"] == 10
    with pytest.raises(InputError, match="cannot be replayed"):
        result_of(model).replay(0)


def test_what_a_subclass_does_at_birth_is_done_in_every_replicate_and_never_skipped():
    class Splendid(MateSearch):
        def __init__(self, **parameters):
            super().__init__(**parameters)
            for male in self.partners:
                male.quality += 100

    quality = result_of(finished(Splendid, females=10, males=30)).outcomes["mate_quality"]
    assert (quality.count, quality.value) == (10, pytest.approx(110, abs=2))
    with pytest.raises(InputError, match=r"Splendid\.__init__\(\)"):
        simulate(Splendid, females=10, males=30)


def test_a_step_that_only_watches_keeps_its_theory():
    class Watched(MateSearch):
        def step(self):
            super().step()

    assert compare(finished(Watched, females=20))["theory"].notna().all()


def test_parameters_can_be_read_but_not_changed():
    model = MateSearch(females=5, bound=2)
    assert model.bound == 2
    with pytest.raises(InputError, match="bound is fixed"):
        model.bound = 3
    with pytest.raises(InputError, match="cannot change `world`"):
        model.world.bound = 3
    with pytest.raises(InputError, match="rng=3"):
        MateSearch(seed=3)


def test_the_collector_gives_no_column_a_parameters_name():
    collector = finished(Chorus, females=5, looks=3).datacollector
    assert "simulated_looks" in collector.get_agent_vars_dataframe()
    assert "looks" not in collector.agent_reporters


def test_a_removed_male_is_not_met():
    model = MateSearch(females=10, males=40, rule="random", rng=1)
    for male in model.partners[:30]:
        male.remove()
    model.run_model()
    assert sorted(female.male for female in model.animals) == list(range(30, 40))


def test_a_seed_sequence_is_a_seed():
    assert MateSearch(females=2, rng=np.random.SeedSequence(7)).seed == 7
    children = [*np.random.SeedSequence(7).spawn(2), *np.random.SeedSequence(7).spawn(1), [7, 1]]
    first, second, again, listed = (MateSearch(females=2, rng=each).seed for each in children)
    assert first == again
    assert len({first, second, listed, 7}) == 4


@pytest.mark.parametrize("males", [0, 40])
def test_a_new_seed_makes_a_new_model_anew_and_branches_a_running_one(males):
    model = MateSearch(females=20, males=males, rng=1)
    model.reset_rng(7)
    model.run_model()
    assert (
        result_of(model).outcomes == simulate(MateSearch, females=20, males=males, rng=7).outcomes
    )
    payoffs = set()
    for seed in (2, 3):
        model = MateSearch(females=20, males=males, rng=1)
        for _ in range(25):
            model.step()
        looks = [female.looks for female in model.animals]
        model.reset_rng(seed)
        assert [female.looks for female in model.animals] == looks
        model.run_model()
        payoffs.add(model.outcomes["payoff"].value)
        assert result_of(model).changes
    assert len(payoffs) == 2


def test_a_scenario_gives_the_parameters_and_the_seed():
    module = pytest.importorskip("mesa.experimental.scenarios")
    model = MateSearch(scenario=module.Scenario(rng=7, bound=2), females=5)
    assert (model.seed, model.bound, model.females, model.scenario.bound) == (7, 2, 5, 2)
    assert MateSearch(scenario=module.Scenario(), rng=3).seed == 3
    with pytest.raises(InputError, match="bound is given twice"):
        MateSearch(scenario=module.Scenario(bound=2), bound=3)
    with pytest.raises(InputError, match="unknown parameter 'bond'"):
        MateSearch(scenario=module.Scenario(bond=2))


@pytest.mark.skipif(not hasattr(mesa.Model, "run_until"), reason="this Mesa has only steps")
def test_times_are_in_the_models_own_unit():
    from mesa.time import Schedule

    model, seen = Courtship(males=3, rng=1), []

    def note():
        seen.append(model.clock)

    model.schedule_event(note, at=15)
    model.schedule_recurring(note, Schedule(interval=40))
    model.run_until(60)
    assert model.clock == 60
    for _ in range(10):
        model.run_for(2)
    assert (model.clock, seen) == (80, [15, 40, 80])


def test_help_shows_each_parameter():
    assert inspect.signature(MateSearch).parameters["bound"].default == 4
    assert "Evidence at which she accepts" in MateSearch.__doc__
