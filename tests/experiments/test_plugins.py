"""Users' files: loaded, edited, sent to other processes and fingerprinted."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from abm.engine.setup import Setup
from experiments.plugins import load_plugins
from experiments.portable import Portable, fingerprint, pack
from matechoice import InputError, MateSearch, compare, load_plugin, search_rule, simulate

pytestmark = pytest.mark.usefixtures("own_rules")

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGIN = """
from matechoice import Female, SearchWorld, accept, derived, reject, search_rule
from neighbour import wanted

class Counter(Female):
    left: int = 0

class Own(SearchWorld):
    @derived
    def extra(self):
        return 0

@search_rule("mine")
def mine(me: Counter, world: Own):
    me.left += 1
    accept(me) if me.left >= wanted() + world.extra else reject(me, world)
"""
NEIGHBOUR = "N = 2\ndef wanted():\n    return N if 'a' in {'a', 'b', 'c'} else 0\n"


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "neighbour.py").write_text(NEIGHBOUR)
    (tmp_path / "mine.py").write_text(PLUGIN)
    return tmp_path / "mine.py"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def mine():
    return Setup(MateSearch, {"rule": "mine"})


@pytest.mark.parametrize(
    ("file", "model", "parameters"),
    [
        ("leaky_accumulator", "search", {"rule": "leaky-accumulator", "start": 1, "females": 50}),
        (
            "learned_threshold",
            "search",
            {"rule": "learned-threshold", "ambition": -4, "females": 20},
        ),
        ("fly_rule", "courtship", {"strategy": "rebuffed", "initial_threshold": 0.2, "males": 5}),
        ("frog_rule", "chorus", {"rule": "nearest", "pond_size": 20, "replicates": 2}),
        ("mate_copying", "lek", {"copying": 2, "replicates": 2}),
    ],
)
def test_each_example_gives_the_same_on_both_paths(file, model, parameters):
    load_plugin(EXAMPLES / f"{file}.py")
    compiled, mesa = (simulate(model, rng=2, engine=e, **parameters) for e in ("compiled", "mesa"))
    assert compiled.outcomes == mesa.outcomes
    assert compiled.outcomes["unfinished"].value == 0


def test_a_model_of_ones_own_stands_beside_its_theory():
    load_plugin(EXAMPLES / "mate_copying.py")
    table = compare(simulate("lek", copying=2, replicates=1000, rng=1))
    assert (table["z"].abs() < 4).all()
    assert (table["se"] < 0.02 * table["theory"]).all()


def test_an_edit_to_a_plugin_or_the_file_beside_it_takes_effect(plugin):
    def males_met():
        load_plugin(plugin)
        return simulate("search", rule="mine", females=10, rng=1).outcomes["males_met"].value

    edit(plugin.with_name("neighbour.py"), "N if 'a' in {'a', 'b', 'c'} else 0", "N")
    assert males_met() == 2
    edit(plugin.with_name("neighbour.py"), "2", "3")
    assert males_met() == 3
    edit(plugin, "return 0", "return 1")
    assert males_met() == 4
    edit(plugin, '"mine"', '"renamed"')
    with pytest.raises(InputError, match="unknown rule 'mine'"):
        males_met()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("class Own(SearchWorld):", "class Own(SearchWorld)", r"mine\.py, line 8 .*expected ':'"),
        ("left: int = 0", "left: int = 1 / 0", r"mine\.py, line 6 .*ZeroDivisionError"),
        ("left: int = 0", "raise SystemExit", "must not exit"),
        ('@search_rule("mine")', "@search_rule", r"line 13 .*name in brackets"),
    ],
)
def test_a_broken_plugin_is_explained_in_one_line(plugin, old, new, words):
    edit(plugin, old, new)
    with pytest.raises(InputError, match=words) as caught:
        load_plugin(plugin)
    assert "\n" not in str(caught.value)


def test_two_plugins_cannot_share_a_rules_name(plugin):
    twin = plugin.with_name("twin.py")
    twin.write_text(PLUGIN)
    with pytest.raises(InputError, match=r"mine\.py.*also named 'mine'"):
        load_plugins([plugin, twin])


def test_a_fingerprint_follows_every_edit_that_matters_and_no_other(plugin):
    def current():
        load_plugin(plugin)
        return fingerprint(mine())

    seen = [current()]
    edit(plugin, "    me.left += 1", "\n    # a comment\n    me.left += 1")
    assert current() == seen[0]
    for file, old, new in [
        (plugin, ">=", ">"),
        (plugin, "int = 0", "int = 1"),
        (plugin, "return 0", "return 1"),
        (plugin.with_name("neighbour.py"), "N = 2", "N = 3"),
    ]:
        edit(file, old, new)
        assert current() not in seen
        seen.append(current())
    assert fingerprint(Setup(MateSearch, {})) == ""


def test_a_packed_rule_needs_no_files_and_keeps_its_fingerprint(plugin, tmp_path):
    load_plugin(plugin)
    job, expected = pack(Portable("search")), fingerprint(mine())
    for file in tmp_path.glob("*.py"):
        file.unlink()
    worker = (
        "import pickle, sys; from experiments.portable import fingerprint;"
        "setup = pickle.load(sys.stdin.buffer).setup({'rule': 'mine'});"
        "print(fingerprint(setup), setup.record['extra'][0])"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    said = subprocess.check_output([sys.executable, "-c", worker], input=job, env=environment)
    assert said.decode().split() == [expected, "0"]


def test_a_portable_model_keeps_its_rule_when_another_takes_the_name(plugin):
    first = load_plugin(plugin).mine
    portable = Portable("search")
    search_rule("mine")(lambda me, world: None)
    assert portable.setup({"rule": "mine"}).rule.function is first
    assert mine().rule.function is not first
