"""Several groups who all act, by the clock or in rounds."""

import math

import pytest

from matechoice import (
    Animal,
    Design,
    InputError,
    Mean,
    Model,
    Parameters,
    Partners,
    SpatialAnimal,
    Statistic,
    result_of,
    shared,
    simulate,
    wake,
)


class Bar(Parameters):
    each: int = 30
    replicates: int = 2
    mistake: int = 0

    @shared
    def now(self):
        return 0.0

    @shared
    def out_of_order(self):
        return 0


class Single(Animal):
    mate: int = -1
    paired: bool
    meetings: int


class Sleeper(Single):
    woken_at: float = math.nan


class Watcher(Animal):
    seen: int


def keep_time(me, world):
    world.out_of_order += me.clock < world.now
    world.now = me.clock


def arrive(me, world):
    me.clock = me.stream.exponential()


def sleep(him, world):
    him.clock = math.inf


def call(me, world, males, watchers, females):
    """Wake a male, and put off a rival."""
    keep_time(me, world)
    him, delay = males[me.index], me.stream.exponential()
    if world.mistake == 1:
        him.clock = me.clock + delay
    else:
        wake(him, world, me.clock + delay - 10 * world.mistake)
    him.woken_at = him.clock
    females[me.stream.integer(len(females))].clock += 0.25
    me.done = True


def answer(him, world, females):
    keep_time(him, world)
    him.paired = him.clock == him.woken_at and females[him.index].done
    him.done = True


def count_pairs(me, world, females, males):
    keep_time(me, world)
    me.seen = males.paired.sum()
    me.clock += 1
    me.done = me.seen == len(males)


def disorder(females, males, watchers, world):
    return world.out_of_order


class ByClock(Model):
    name, world_class = "by-clock", Bar

    @staticmethod
    def design(world):
        paired = [Mean("paired", "")]
        males = Partners(Sleeper, world.each, sleep, act=answer, outcomes=paired)
        watchers = Partners(Watcher, 2, act=count_pairs, outcomes=[Mean("seen", "")])
        outcomes = [Mean("clock", ""), Statistic("out_of_order", "", disorder)]
        return Design(
            Single, world.each, call, outcomes, arrive, males, others=[watchers], coupled=True,
            replicates=world.replicates, max_time=200,
        )  # fmt: skip


def on_every_path(model, **given):
    results = [simulate(model, rng=1, threads=n, **given) for n in (1, 2)]
    for debug in (False, True):
        mesa = model(rng=1, debug=debug, **given)
        mesa.run_model()
        results.append(result_of(mesa))
    assert all(result.outcomes == results[0].outcomes for result in results)
    assert not any(result.changes for result in results)
    return {name: estimate.value for name, estimate in results[0].outcomes.items()}


def test_three_groups_act_in_the_order_of_their_clocks_and_move_each_others_turns():
    outcomes = on_every_path(ByClock)
    assert (outcomes["out_of_order"], outcomes["paired"], outcomes["seen"]) == (0, 1, 30)
    assert outcomes["unfinished"] == 0
    large = simulate(ByClock, each=5000, rng=2).outcomes
    assert (large["out_of_order"].value, large["paired"].value) == (0, 1)


@pytest.mark.parametrize("engine", ["compiled", "mesa"])
@pytest.mark.parametrize(("mistake", "words"), [(1, "call wake"), (2, "a time before")])
def test_a_turn_that_would_be_out_of_order_is_refused(engine, mistake, words):
    with pytest.raises(InputError, match=words):
        simulate(ByClock, mistake=mistake, engine=engine, rng=1)


def test_a_clock_set_by_hand_between_steps_is_kept_to():
    model = ByClock(each=3, rng=1)
    model.step()
    male = next(him for him in model.partners if him.clock == math.inf)
    male.clock = 1.0
    model.step()
    assert male.done


def court(me, world, males):
    """Take the first male who is free."""
    me.meetings += 1
    for him in males:
        if not him.paired and him.meetings > 0:
            me.paired = him.paired = me.done = him.done = True
            me.mate, him.mate = him.index, me.index
            break


def display(him, world):
    him.meetings += him.index <= him.actions  # one more male shows himself each round


class InRounds(Model):
    name, world_class = "in-rounds", Bar

    @staticmethod
    def design(world):
        males = Partners(
            Single, 10, act=display, outcomes=[Mean("male_paired", "", field="paired")]
        )
        first = Statistic("first_is_paired", "", lambda females, males, world: females["paired"][0])
        return Design(
            Single, world.each, court, [Mean("paired", ""), Mean("meetings", ""), first],
            partners=males, coupled=True, replicates=world.replicates, rounds=4,
        )  # fmt: skip


def test_in_rounds_each_group_acts_in_turn_and_a_pair_leaves():
    outcomes = on_every_path(InRounds, each=6)
    assert (outcomes["paired"], outcomes["male_paired"], outcomes["unfinished"]) == (0.5, 0.3, 0)
    assert outcomes["meetings"] == (2 + 3 + 4 * 4) / 6
    model = InRounds(each=6, rng=1)
    model.run_model()
    assert model.ticks == 4
    history = simulate(InRounds, each=6, rng=1).history(range(6))
    assert len(history) == 21


def test_the_order_of_a_round_favours_nobody():
    first = simulate(InRounds, each=6, replicates=2000, rng=1).outcomes["first_is_paired"]
    assert abs(first.value - 0.5) < 4 * first.se


class Walker(SpatialAnimal):
    pass


def walk(me, world, partners):
    me.x, me.clock = me.x + 1 + me.index, me.clock + 1
    me.done = me.clock >= 3


def test_animals_who_move_by_a_rule_move_in_mesas_space():
    class Meadow(Model):
        name, world_class = "meadow", Bar

        @staticmethod
        def design(world):
            return Design(Walker, 3, walk, [Mean("x", "")], space=(10, 10))

    class Nowhere(Meadow):
        @staticmethod
        def design(world):
            return Design(Walker, 3, walk, [Mean("x", "")])

    assert simulate(Nowhere, rng=1, engine="mesa").outcomes["x"].value == 6
    with pytest.raises(InputError, match="give its Design space="):
        Nowhere().animals[0].position = (1, 1)

    model = Meadow(rng=1)
    space = model.space
    model.animals[1].remove()
    model.run_model()
    assert space.agent_positions.tolist() == [[3, 0], [9, 0]]
    assert model.animals[0].get_neighbors_in_radius(6.5)[0] == [model.animals[2]]
