"""A design is honoured, or refused."""

from collections.abc import Sequence

import numpy as np
import pytest

from matechoice import (
    Animal,
    Caller,
    Chorus,
    Design,
    InputError,
    MateSearch,
    Mean,
    Model,
    Parameters,
    Partners,
    Shares,
    Statistic,
    choice_rule,
    choose,
    listen,
    scratch,
    shared,
    simulate,
    theory,
)

pytestmark = pytest.mark.usefixtures("own_rules")


class World(Parameters):
    @shared
    def visits(self):
        return 0


class Chooser(Animal):
    got: float
    arrival: float
    mated: bool


class Male(Animal):
    quality: float
    taken: bool
    notes: np.ndarray = np.zeros(2)


def model(act, count=1000, outcomes=None, **design):
    class Own(Model):
        name, world_class = "own", World

        @staticmethod
        def design(world):
            return Design(Chooser, count, act, outcomes or [Mean("got", "")], **design)

    return Own


def run(*given, engine="compiled", threads=None, **design):
    return simulate(model(*given, **design), rng=1, engine=engine, threads=threads).outcomes


def draw(him, world):
    him.quality = him.stream.normal()


def arrive(me, world):
    me.arrival = me.clock = me.stream.uniform()


def at_random(me, world, males):
    me.got, me.done = males[me.stream.integer(len(males))].quality, True


def first_come(me, world, males):
    for him in males:
        if not him.taken:
            him.taken = me.mated = True  # here
            break
    me.done = True


def through_his_array(me, world, males):
    notes = males[0].notes
    notes[0] = 1.0  # here


def through_his_stream(me, world, males):
    me.got = males[0].stream.normal()  # here


def through_a_column(me, world, males):
    males.quality[0] = 1.0  # here


def through_the_world(me, world, males):
    world.visits += 1  # here
    me.got, me.done = world.visits, True


@pytest.mark.parametrize(
    "act", [first_come, through_his_array, through_his_stream, through_a_column, through_the_world]
)
def test_an_animal_who_lives_alone_can_leave_no_trace(act):
    with pytest.raises(InputError, match=r"# here`\): (this changes|this draws|a rule cannot)"):
        run(act, partners=Partners(Male, 100))


def test_coupled_the_first_to_come_are_served():
    outcomes = [Mean("arrival", "", among="mated")]
    given = {"born": arrive, "partners": Partners(Male, 100), "coupled": True, "replicates": 20}
    arrival = run(first_come, outcomes=outcomes, **given)["arrival"]
    assert abs(arrival.value - 101 / 2 / 1001) < 4 * arrival.se


@pytest.mark.parametrize("engine", ["compiled", "mesa"])
def test_each_replicate_has_a_shared_state_of_its_own(engine):
    got = run(through_the_world, 9, engine=engine, coupled=True, replicates=3)["got"]
    assert got == (5, 0, 3)


def test_replicates_draw_their_own_partners_and_give_the_standard_error():
    males = Partners(Male, 50, born=draw)
    got = run(at_random, 5000, partners=males, replicates=200)["got"]
    assert got.count == 200
    assert got.se == pytest.approx(np.sqrt((1 / 50 + 1 / 5000) / 200), rel=0.2)
    assert abs(got.value) < 4 * got.se
    assert np.isnan(run(at_random, partners=males)["got"].se)  # one draw of males says nothing
    runs = [{"threads": 1}, {"threads": 2}, {"engine": "mesa"}]
    one, two, mesa = (run(at_random, 4200, partners=males, replicates=3, **how) for how in runs)
    assert one == two == mesa


def test_replicates_of_independent_animals_are_more_animals():
    one, three = (simulate(MateSearch, replicates=n, rng=1).outcomes["payoff"] for n in (1, 3))
    assert (one.count, three.count) == (1000, 3000)
    assert three.se == pytest.approx(one.se / 3**0.5, rel=0.1)


def test_partners_who_take_no_turns_are_all_measured_and_once_a_replicate():
    males = Partners(Male, 50.0, draw, the_same_in_replicates=True, outcomes=[Mean("quality", "")])
    quality = run(at_random, 10, partners=males, replicates=4)["quality"]
    assert quality.count == 4
    assert quality.se == pytest.approx(0, abs=1e-12) != quality.value


def test_replicates_that_give_no_number_are_not_left_out_in_silence():
    def lucky(animals, males, world):
        return 1.0 if animals["arrival"][0] > 0.5 else np.nan

    design = {"born": arrive, "partners": Partners(Male, 1), "replicates": 20}
    result = simulate(model(at_random, 5, [Statistic("lucky", "", lucky)], **design), rng=1)
    assert "some replicates gave no lucky, and are left out there" in result.notes


def test_a_statistic_cannot_change_the_animals():
    sort = Statistic("sort", "", lambda animals, partners, world: animals["got"].sort())
    with pytest.raises(ValueError, match="read-only"):
        run(at_random, 10, [sort], partners=Partners(Male, 5))


def test_animals_who_wait_for_a_quorum_or_for_the_end_of_time_are_not_taken_to_be_stuck():
    def gather(me, world, partners):
        world.visits += me.actions == 0
        me.clock, me.done = me.clock + 1, world.visits >= 20

    def idle(me, world, partners):
        me.clock += 1

    def retire(me, world):
        me.done = True

    assert run(gather, 50, coupled=True, max_time=600)["unfinished"].value == 0
    assert run(idle, 50, at_end=retire, max_time=600)["unfinished"].value == 0


def test_a_statistic_sees_the_whole_population():
    count = Statistic("count", "", lambda animals, partners, world: len(animals))
    assert run(at_random, 10_000, [count], partners=Partners(Male, 5))["count"].value == 10_000


@pytest.mark.parametrize(
    ("design", "words"),
    [
        ({"partners": Partners(Male, 5, catch_up=lambda him, world, time: None)}, "coupled=True"),
        ({"partners": Partners(Male, 5, act=at_random)}, "coupled=True"),
        ({"rounds": 3}, "coupled=True"),
        ({"replicates": 0}, "replicates in Design must be a whole number"),
        ({"count": 50.5}, "count in Design must be a whole number"),
        ({"outcomes": [Shares("pik", [("a", "", 0)])]}, "unknown field for these shares"),
        ({"outcomes": [Shares("index", [("a", "", 50)])]}, "must be from 0 to 1"),
        ({"tick": 0}, "tick and max_time"),
        ({"outcomes": [Mean("got", ""), Mean("got", "")]}, "two outcomes are named 'got'"),
    ],
)
def test_a_design_that_contradicts_itself_is_refused(design, words):
    with pytest.raises(InputError, match=words):
        run(at_random, **{"partners": Partners(Male, 5)} | design)


def test_a_frog_cannot_tire_a_loudspeaker_but_can_tire_a_male_on_a_pond():
    @choice_rule("tire")
    def tire(me, world, callers):
        choose(me, callers[0])
        callers[0].preference -= 0.01

    with pytest.raises(InputError, match=r"preference -= 0.01`\): this changes a partner's"):
        simulate(Chorus, rule="tire", rng=1)
    night = simulate(Chorus, rule="tire", pond_size=5, females=20, rng=1)
    assert night.partners()["preference"][0] == pytest.approx(0.8)


class Singer(Caller):
    rate: float = 2.0
    score: float = scratch()


def test_the_fields_that_a_rule_gives_its_partners_exist_and_scratch_does_not_last():
    @choice_rule("cues")
    def cues(me, world, callers: Sequence[Singer]):
        listen(me, world, callers)
        for him in callers:
            him.score += him.rate
            if him.score == 2:
                choose(me, him)

    for engine in ("compiled", "mesa"):
        result = simulate(Chorus, rule="cues", engine=engine, rng=1)
        assert result.outcomes["chose_2"].value == 1
        assert list(result.partners()["rate"]) == [2, 2]


@pytest.mark.parametrize(
    ("model", "name", "other"),
    [("chorus", "mate_time", "pond_size"), ("chorus", "preference_sd", "callers"),
     ("courtship", "cycle_time", "females"), ("courtship", "burn_in", "females")],
)  # fmt: skip
def test_a_value_that_would_have_no_effect_is_refused(model, name, other):
    with pytest.raises(InputError, match=f"{name} has no effect while {other} is 0"):
        theory(model, **{name: 5})
    assert theory(model, **{name: 5, other: 5})


def test_a_field_never_holds_another_number_than_it_was_given():
    with pytest.raises(InputError, match="cannot hold its default"):
        type("Own", (Animal,), {"__annotations__": {"count": int}, "count": 0.5})
    female = MateSearch(females=1).animals[0]
    female.males_met = 2.0
    for name, value in (("males_met", 2.5), ("mated", 2)):
        with pytest.raises(InputError, match="would not be kept"):
            setattr(female, name, value)
