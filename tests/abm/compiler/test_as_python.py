"""A rule computes what its Python says, or is refused at its line."""

import _thread
import math
import os
import random
import re
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from abm.compiler import bytecode
from abm.compiler.machine_code import compile_for
from matechoice import (
    Female,
    InputError,
    MateSearch,
    SearchWorld,
    accept,
    derived,
    learning_rule,
    look,
    parameter,
    reject,
    search_rule,
    simulate,
)

pytestmark = pytest.mark.usefixtures("own_rules")


class Probe(Female):
    length: int
    mean: float
    last: float
    corner: float
    keen: bool
    seen: np.ndarray = np.zeros(3)


class Measured(SearchWorld):
    traits: tuple[float, ...] = parameter((7.0, 9.0, 10.0, 11.0, 18.0), "measured males")
    fault: int = 0

    @derived
    def grid(self):
        return np.outer(self.traits, [1, 10, 100])


def measures(me: Probe, world: Measured):
    me.length, me.mean, me.last = len(world.traits), np.mean(world.traits), world.traits[-1]
    me.corner = world.grid[-1, -1] + world.grid.shape[0]
    if me.male_looks == 0:
        me.male_quality = world.traits[me.stream.integer(len(world.traits))]
    accept(me) if look(me, world) >= world.threshold else reject(me, world)


@pytest.mark.parametrize("traits", [(7, 9, 10, 11, 18), (12,), tuple(range(1500))])
@pytest.mark.parametrize("debug", [False, True])
def test_a_list_or_a_table_has_its_own_length_in_a_rule(traits, debug):
    search_rule("mine")(measures)
    model = MateSearch(rule="mine", traits=traits, females=1, debug=debug, rng=1)
    model.run_model()
    (her,) = model.animals
    assert (her.length, her.mean, her.last) == (len(traits), np.mean(traits), traits[-1])
    assert her.corner == 100 * traits[-1] + len(traits)
    assert tuple(model.world.traits) == traits


def test_a_search_among_five_measured_males_pays_what_it_should():
    search_rule("mine")(measures)
    given = {"noise_sd": 0, "threshold": 10.5, "females": 100_000}
    payoff = simulate("search", rule="mine", rng=1, **given).outcomes["payoff"]
    assert abs(payoff.value - (14.5 - 0.04 * 21 * 2.5)) < 4 * payoff.se


def test_a_negative_power_of_a_whole_number_is_a_fraction():
    @search_rule("mine")
    def fading(me, world):
        if look(me, world) > world.threshold + 8 * 2**-me.males_met:
            accept(me)
        else:
            reject(me, world)

    result = simulate("search", rule="mine", females=2000, rng=1)
    assert result.outcomes["payoff"].value == pytest.approx(9.518, abs=5e-4)


def rarely_faulty(me: Probe, world: Measured):
    """Only one female, far beyond those who are compared with Python, meets the fault."""
    fault, n, x = world.fault * (me.index == 50_000), me.males_met, look(me, world)
    if fault == 1:
        me.mean = me.evidence / (me.male_looks - 1)  # divides by zero
    elif fault == 2:
        me.length = 7 % (n - 1)  # divides by zero
    elif fault == 3:
        me.mean = math.log(x - 100)  # log has no real value
    elif fault == 4:
        me.mean = math.log(n - 1)  # log is infinite
    elif fault == 5:
        me.mean = np.sqrt(x - 100)  # sqrt has no real value
    elif fault == 6:
        me.mean = math.exp(1000 + x)  # exp is infinite
    elif fault == 7:
        me.mean = (x - 100) ** 0.5  # a power has no real value
    elif fault == 8:
        me.mean = 2 ** (n - 3)  # has a negative power
    elif fault == 9:
        me.mean = 2 ** (n + 70)  # too large for 64 bits
    elif fault == 10:
        me.mean = (n + 2**40) * 2**40  # too large for 64 bits
    elif fault == 11:
        me.mean = n << 63  # too large for 64 bits
    elif fault == 12:
        me.length = int(me.mate_quality)  # is NaN, or too large
    elif fault == 13:
        me.mean = world.traits[4 + n]  # index is out of range
    elif fault == 14:
        me.seen[-3 - n] = 1.0  # index is out of range
    elif fault == 15:
        me.keen = n + 1  # would not be kept as it is
    elif fault == 16:
        me.seen = world.traits  # this fails
    elif fault == 17:
        for _ in range(10**12):  # this loop had not ended
            me.length += n
    elif fault == 18:
        me.mean = (me.seen / me.seen.sum())[0]  # makes a NaN
    elif fault == 19:
        me.mean = np.log(me.seen - n).max()  # makes a NaN
    elif fault == 20:
        me.length = me.stream.integer(n - 1)  # this fails
    elif fault == 21:
        raise ValueError("too soon")  # ValueError: too soon
    accept(me)


@pytest.mark.parametrize("fault", range(1, 22))
def test_a_rare_fault_stops_the_run_at_its_line(fault):
    search_rule("mine")(rarely_faulty)
    assert simulate("search", rule="mine", fault=fault, females=50_000, rng=1).outcomes
    with pytest.raises(InputError) as caught:
        simulate("search", rule="mine", fault=fault, females=60_000, rng=1)
    assert re.fullmatch(r"test_as_python\.py, line \d+ \(`.*# (.*)`\): .*\1.*", str(caught.value))


def test_the_mesa_path_and_plain_python_stop_at_the_same_line():
    @search_rule("mine")
    def impatient(me, world):
        me.evidence /= me.male_looks

    for debug in (False, True):
        with pytest.raises(InputError, match=r"`me.evidence /= me.male_looks`.: .*by zero"):
            MateSearch(rule="mine", debug=debug, rng=1).run_model()


def test_ctrl_c_stops_a_long_loop():
    def loop(rounds):
        for done in range(10**12):
            rounds[0] = done + math.sin(rounds[0]) ** 2

    def outer(rounds):
        loop(rounds)

    def press():
        while not rounds[0]:
            time.sleep(0.001)
        _thread.interrupt_main()

    rounds = np.zeros(1)
    kernel = compile_for(outer, (rounds,))
    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        kernel(rounds)
    assert rounds[0] < 10**8


def through_an_alias(me, world: Measured):
    table = world.traits
    table += 1.0  # here
    accept(me)


def through_an_element(me, world: Measured):
    row = world.grid[0]
    row[1] = 1.0  # here
    accept(me)


@pytest.mark.parametrize("function", [through_an_alias, through_an_element])
@pytest.mark.parametrize("debug", [False, True])
def test_a_table_cannot_be_changed_under_another_name(function, debug):
    search_rule("mine")(function)
    with pytest.raises(InputError, match=r"# here`\): a rule cannot change an array"):
        MateSearch(rule="mine", debug=debug, rng=1).run_model()


def test_what_no_check_foresees_is_found_by_running_python_beside_the_rule():
    @search_rule("mine")
    def inverted(me: Probe, world):
        me.seen[0] = look(me, world)
        me.length = (me.seen[0] > -99) + (me.seen[0] > -98)  # NumPy's True + True is True
        accept(me)

    for _ in range(2):
        with pytest.raises(InputError, match=r"is True`\).*gives length=2 where Python gives 1"):
            simulate("search", rule="mine", rng=1)


def test_a_difference_that_shows_only_late_in_a_run_is_found():
    @learning_rule("mine")
    def late(me, world):
        if me.index >= 900:
            flags = np.ones(2) > 0
            me.threshold = (flags[0] + flags[1]) / 4

    with pytest.raises(InputError, match=r"gives threshold=0.5 where Python gives 0.25"):
        simulate("courtship", strategy="mine", males=1100, lifetime=30, threads=1, rng=1)


LEAVES = ["n", "m", "2", "(-3)", "0", "7", "x", "y", "0.5", "(-2.0)"]
FORMS = [
    *(f"({{}} {operator} {{}})" for operator in ("+", "-", "*", "/", "//", "%", "<")),
    "({} ** -m)", "({} ** m)", "min({}, {})", "max({}, {})", "abs({})", "int({})", "round({})",
    "math.log({})", "math.sqrt({})", "math.exp({})", "math.floor({})", "({} if x > y else {})",
]  # fmt: skip
INPUTS = [(n, m, x, y) for n in (0, 5, -(2**62)) for m in (0, 1, 3, -2) for x, y in
          [(0.0, 1.5), (-2.5, -7.25), (800.0, 0.1), (math.nan, 2.0)]]  # fmt: skip


def expression(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(LEAVES)
    return rng.choice(FORMS).format(expression(rng, depth - 1), expression(rng, depth - 1))


@pytest.mark.parametrize("seed", range(2))
def test_generated_arithmetic_gives_pythons_number_or_a_refusal(seed):
    rng = random.Random(seed)
    expressions = [expression(rng, 3) for _ in range(30)]
    lines = "".join(
        f"    if k == {k}:\n        return 1.0 * {e}\n" for k, e in enumerate(expressions)
    )
    scope = {"math": math, "__name__": "__main__"}
    exec(f"def inner(k, n, m, x, y):\n{lines}    return 0.0", scope)
    exec("def outer(k, n, m, x, y): return inner(k, n, m, x, y)", scope)
    kernel, answered = compile_for(scope["outer"], (0, 0, 0, 0.0, 0.0)).code, 0
    for k, text in enumerate(expressions):
        for inputs in INPUTS:
            try:
                got = kernel(k, *inputs)
            except InputError as error:
                assert f"line {2 * k + 3}:" in str(error)
                continue
            expected, answered = scope["inner"](k, *inputs), answered + 1
            assert got == pytest.approx(expected, rel=1e-12, nan_ok=True), (text, inputs)
    assert answered > len(INPUTS) * len(expressions) / 5


TERMS = [
    "look(me, world)", "me.stream.uniform()", "world.traits[me.males_met % 5]", "me.seen.max()",
    "2**-me.males_met", "me.length // 3", "math.sqrt(me.looks)", "world.grid[-1].sum() / 999",
    "me.evidence / me.males_met", "me.stream.integer(4)", "min(me.mean, world.threshold)",
]  # fmt: skip
STATEMENTS = [
    "me.evidence += {} - {}", "me.mean = 0.5 * {} - {} / 4", "me.seen[me.length % 3] = {} * {}",
    "me.length += {} > {}", "if {} > {}: me.keen = not me.keen",
    "for _ in range(me.males_met % 3): me.evidence -= {} / (1 + abs({}))",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(2))
def test_a_generated_rule_gives_the_same_animals_on_every_path(seed):
    rng = random.Random(seed)
    statements = [rng.choice(STATEMENTS).format(*rng.sample(TERMS, 2)) for _ in range(8)]
    body = "".join(f"    {statement}\n" for statement in statements)
    end = "accept(me) if me.evidence + me.keen > me.mean or me.actions > 5 else reject(me, world)"
    scope = dict(globals())
    exec(f"def mine(me: Probe, world: Measured):\n{body}    {end}", scope)
    search_rule("mine")(scope["mine"])
    compiled = simulate("search", rule="mine", females=30, rng=1).agents()
    for debug in (False, True):
        model = MateSearch(rule="mine", females=30, debug=debug, rng=1)
        model.run_model()
        for name in ("payoff", "evidence", "mean", "length", "keen"):
            values = [getattr(her, name) for her in model.animals]
            assert values == pytest.approx(
                list(compiled[name]), rel=1e-12 * debug, abs=1e-12 * debug
            )


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", code],
        capture_output=True, text=True, env=os.environ | environment,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_with_numba_turned_off_a_run_gives_the_same_results_in_plain_python():
    runs = "[simulate(m, rng=1, replicates=2, **k).outcomes[o].value for m, k, o in {}]".format([
        ("search", {"females": 20, "rule": "optimal"}, "payoff"),
        ("search", {"females": 10, "males": 20, "engine": "mesa"}, "payoff"),
        ("chorus", {"females": 30}, "chose_1"),
    ])  # fmt: skip
    said = python(f"from matechoice import simulate; print({runs})", NUMBA_DISABLE_JIT="1")
    assert eval(said) == pytest.approx(eval(runs), rel=1e-12)


def test_built_in_models_run_without_the_checks_that_lean_on_numbas_internals(tmp_path):
    code = (
        "import sys; sys.modules['abm.compiler.lowering'] = None\n"
        "from matechoice import simulate; print(simulate('search', rule='random', rng=1).seed)"
    )
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == "1\n"


def test_an_instruction_that_is_not_understood_is_an_error(monkeypatch):
    monkeypatch.setattr(bytecode, "_OUTSIDE", set())
    with pytest.raises(InputError, match="does not know the instruction LOAD_GLOBAL"):
        bytecode.mentions((lambda: math.pi).__code__)
