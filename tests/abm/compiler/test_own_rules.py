"""Users' mistakes get one line that points at theirs, and their rules run as they were written."""

import bdb
import random
import re
import subprocess
import sys

import numba
import numpy as np
import pytest
from numpy.random import normal
from scipy import stats

from matechoice import (
    ChorusWorld,
    Female,
    Frog,
    InputError,
    MateSearch,
    SearchWorld,
    accept,
    choice_rule,
    derived,
    learning_rule,
    listen,
    look,
    parameter,
    reject,
    search_rule,
    simulate,
)

pytestmark = pytest.mark.usefixtures("own_rules")

GENERATOR = np.random.default_rng(1)


class Counter(Female):
    count: int
    seen: np.ndarray = np.zeros(3)


def run(function, **parameters):
    search_rule("mine")(function)
    return simulate("search", rule="mine", females=200, rng=1, **parameters).outcomes


def misspelt_field(me, world):
    look(me, world)
    me.evidnce += 1  # here


def misspelt_parameter(me, world):
    if look(me, world) > world.treshold:  # here
        accept(me)


def parameter_as_field(me, world):
    if look(me, world) > me.threshold:  # here
        accept(me)


def unknown_draw(me, world):
    me.evidence = me.stream.random()  # here


def numpy_draw(me, world):
    me.evidence = np.random.normal()  # noqa: NPY002  # here


def imported_draw(me, world):
    me.evidence = normal()  # noqa: NPY002  # here


def python_draw(me, world):
    me.evidence = random.random()  # here


def own_generator(me, world):
    me.evidence = GENERATOR.normal()  # here


def scipy_call(me, world):
    me.evidence = stats.norm.cdf(1.0)  # here


def undefined_name(me, world):
    me.evidence = nowhere  # noqa: F821  # here


def missing_argument(me, world):
    reject(me)  # here


def returned_decision(me, world):
    return look(me, world) > 10  # here


def changed_world(me, world):
    world.threshold -= 1  # here


def lost_fraction(me: Counter, world):
    me.count += 0.5  # here


def forgotten_variable(me, world):
    if me.males_met == 1:
        best = 30.0
    if look(me, world) < best:  # here
        reject(me, world)


def endless_loop(me, world):
    while look(me, world) < 1000:  # here
        pass


def recursive(me, world):  # here
    recursive(me, world)


def swapped(world, me):  # here
    accept(me)


MISTAKES = {
    misspelt_field: "no field 'evidnce'; did you mean 'evidence'",
    misspelt_parameter: "did you mean 'threshold'",
    parameter_as_field: "did you mean world.threshold",
    unknown_draw: "a stream has no 'random'",
    numpy_draw: "draw from me.stream",
    imported_draw: "draw from me.stream",
    python_draw: "draw from me.stream",
    own_generator: "draw from me.stream",
    scipy_call: "norm cannot be compiled",
    undefined_name: "'nowhere' is not defined",
    missing_argument: "lacks its argument `world`",
    returned_decision: "what a rule returns is ignored",
    changed_world: "cannot change `world`",
    lost_fraction: "count holds whole numbers",
    forgotten_variable: "best has no value here",
    endless_loop: "this loop had not ended",
    recursive: "calls itself",
    swapped: "must take (me, world)",
}
AT_THE_MARKED_LINE = r"test_own_rules\.py, line \d+ \(`.*# here`\): .*"


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake.__name__)
def test_a_mistake_gets_one_line_that_points_at_it(mistake):
    with pytest.raises(InputError, match=re.escape(MISTAKES[mistake])) as caught:
        run(mistake)
    assert re.fullmatch(AT_THE_MARKED_LINE, str(caught.value))


@pytest.mark.parametrize("mistake", [misspelt_field, numpy_draw, changed_world, lost_fraction])
def test_plain_python_is_held_to_the_same_checks(mistake):
    search_rule("mine")(mistake)
    with pytest.raises(InputError, match=re.escape(MISTAKES[mistake])) as caught:
        MateSearch(rule="mine", females=2, rng=1, debug=True).run_model()
    assert re.fullmatch(AT_THE_MARKED_LINE, str(caught.value))


def test_a_rule_that_never_decides_about_some_males_is_refused():
    def never_rejects(me, world):
        if me.male_looks == 0 and look(me, world) > world.threshold:
            accept(me)

    with pytest.raises(InputError, match="never decides"):
        run(never_rejects)


def test_an_index_cannot_reach_another_animals_memory():
    def overrun(me: Counter, world):
        me.seen[me.males_met] = 1.0
        reject(me, world)

    with pytest.raises(InputError, match=r"me.seen.* = 1.0`.: an index is out of range"):
        run(overrun)


def test_sound_code_passes_the_checks_and_gives_what_plain_python_gives():
    @search_rule("mine")
    def busy(me: Counter, world):
        impressions = [look(me, world) for _ in range(2)]
        for place in range(2):
            me.seen[place] = last = impressions[place]
        while me.count < 3 * me.males_met:
            me.count += 1 + me.stream.integer(2)
        if last + me.seen.max() > 2 * world.threshold:
            accept(me)
        else:
            reject(me, world)

    model = MateSearch(rule="mine", females=30, threshold=11, rng=1, debug=True)
    model.run_model()
    assert model.outcomes["males_met"].value > 1.5
    assert (
        model.outcomes == simulate("search", rule="mine", females=30, threshold=11, rng=1).outcomes
    )


def test_a_debugger_stops_in_a_rule_and_sees_its_variables():
    @search_rule("mine")
    def watched(me, world):
        impression = look(me, world)
        accept(me) if impression > 10 else reject(me, world)

    stops = []

    class Debugger(bdb.Bdb):
        def user_line(self, frame):
            if frame.f_code is watched.__code__:
                stops.append((frame.f_locals["impression"], repr(frame.f_locals["me"])))
            self.set_continue()

    model = MateSearch(rule="mine", females=1, noise_sd=0, rng=1, debug=True)
    debugger = Debugger()
    debugger.set_break(__file__, watched.__code__.co_firstlineno + 3)
    try:
        debugger.runcall(model.run_model)
    finally:
        debugger.clear_all_breaks()
    (female,) = model.animals
    assert len(stops) == female.males_met
    assert stops[-1][0] == female.mate_quality
    assert f"male_quality={female.mate_quality}" in stops[-1][1]


CELL = """
@search_rule("mine")
def mine(me, world):
    accept(me) if me.males_met >= wanted() else reject(me, world)
"""


def test_rerunning_any_cell_of_a_notebook_takes_effect():
    notebook = {"__name__": "__main__", "numba": numba, "np": np}
    exec("from matechoice import accept, reject, search_rule", notebook)

    def males_met(cell):
        exec(cell, notebook)
        return simulate("search", rule="mine", females=10, rng=1).outcomes["males_met"].value

    exec(CELL, notebook)
    assert males_met("N = np.array([2])\n@numba.njit\ndef wanted(): return N[0]") == 2
    assert males_met("N[0] = 3") == 3
    assert males_met("def wanted(): return N[0] + 1") == 4
    assert males_met(CELL.replace(">=", ">")) == 5


@pytest.mark.parametrize(
    ("base", "name", "words"),
    [
        (Female, "looks", "field 'looks', which every Female has already"),
        (Female, "clock", "field 'clock'"),
        (Female, "step", "field 'step'"),
        (Female, "unique_id", "field 'unique_id'"),
        (SearchWorld, "cost", r"'cost', which the model has already \(cost of time\)"),
        (SearchWorld, "start", "'start', which the model has already"),
        (SearchWorld, "threads", "'threads', a name that matechoice uses"),
    ],
)
def test_a_name_that_is_taken_is_refused(base, name, words):
    own = type(
        "Own", (base,), {"__annotations__": {name: float}, name: 1.0, "__module__": __name__}
    )

    def mine(me, world):
        accept(me)

    mine.__annotations__ = {"me" if base is Female else "world": own}
    with pytest.raises(InputError, match=words):
        search_rule("mine")(mine)


def test_a_built_in_rule_cannot_be_replaced_even_before_its_model_is_imported():
    script = "from matechoice import search_rule; search_rule('threshold')(lambda me, world: None)"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "'threshold' is a built-in rule" in said


def test_a_derived_value_must_not_be_random():
    class Lucky(SearchWorld):
        @derived
        def luck(self):
            return GENERATOR.normal()

    def mine(me, world: Lucky):
        accept(me)

    with pytest.raises(InputError, match="must not be random"):
        search_rule("mine")(mine)


class Picky(SearchWorld):
    bound: float = parameter(2.0, "declared anew", strategy=True, gt=0, usual=(1, 3))
    patience: int = parameter(3, gt=0, lt=9)
    offset: float = 0.5

    @derived
    def target(self):
        return self.gain * self.bound


def test_a_rule_uses_the_parameters_that_it_reads():
    @search_rule("mine")
    def mine(me, world: Picky):
        me.threshold = helper(world)  # her own field, not the parameter

    def helper(world):  # written below the rule
        return world.target

    rule = search_rule.choose({"rule": "mine"})
    assert set(rule.uses) == {"bound", "gain", "patience", "offset"}


def test_a_rule_takes_the_parameters_that_set_its_first_state():
    search_rule("mine")(python_draw)
    learning_rule("mine")(lambda me, world: None)
    assert search_rule.choose({"rule": "mine"}).uses == ("start",)
    assert learning_rule.choose({"strategy": "mine"}).uses == ("initial_threshold",)


def test_an_array_of_booleans_is_refused_by_name(own_rules):
    class Keeper(Female):
        liked: np.ndarray = np.zeros(3, bool)

    @search_rule("keeper")
    def keeper(me: Keeper, world: SearchWorld) -> None:
        accept(me)

    with pytest.raises(InputError, match="liked cannot be an array of true and false"):
        simulate("search", rule="keeper", rng=1)


def test_adding_to_her_own_field_does_not_use_the_parameter_of_that_name(own_rules):
    @choice_rule("listens-once")
    def listens_once(me: Frog, world: ChorusWorld, callers) -> None:
        listen(me, world, callers)  # which adds to me.looks

    with pytest.raises(InputError, match="listens-once does not use looks"):
        simulate("chorus", rule="listens-once", looks=5, rng=1)
