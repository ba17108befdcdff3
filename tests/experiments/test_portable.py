"""A fingerprint follows whatever a user's rule depends on, and is the same in another process."""

import json
import os
import subprocess
import sys

import pytest

from abm.engine.setup import Setup
from analysis.results.catalogue import model_class
from experiments.portable import Fingerprint, fingerprint
from matechoice import load_plugin, simulate

pytestmark = pytest.mark.usefixtures("own_rules")

# `theory` is never called for a fingerprint, so only inspection can tell what it reads.
PLUGIN = """
import collections, dataclasses, enum, functools, re, types
from pathlib import Path
import numba, numpy as np, pandas as pd, pydantic
from scipy import interpolate, stats
from matechoice import *

class Plain:
    def __init__(self, value): self.value, self.me = value, self
class Slotted:
    __slots__ = ("value",)
    def __init__(self, value): self.value = value
@dataclasses.dataclass
class Record:
    value: float = 101
class Constants:
    table = [102]
    @property
    def value(self): return 103
class Child(Constants): pass
class Level(enum.Enum):
    HIGH = 104
class Settings(pydantic.BaseModel):
    value: float = 105
def closure(value): return lambda: value
def keyword(*, value=106): return value
@functools.lru_cache
def remembered(): return 107
@functools.singledispatch
def decorated(x): return 108
@numba.njit
def compiled(): return 109
def marked(): return marked.value
marked.value = 110

NORMAL = stats.Normal(mu=118, sigma=1)
def middle(value): return np.where(np.arange(3000) == 1500, value, 0)
THINGS = [
    Plain(111), Slotted(112), Record, Child, Level.HIGH, Settings, closure(113), keyword, marked,
    remembered, compiled, np.vectorize(lambda x: 114), functools.partial(max, 115),
    stats.norm(116, 3), stats.norm(117, 3).ppf, NORMAL,
    stats.gaussian_kde([1, 2, 119]), interpolate.CubicSpline([0, 1, 2], [0, 1, 120]),
    pd.DataFrame({"x": middle(121), "name": middle(122).astype(str)}),
    pd.Series(middle(123), dtype="category"), pd.Series(0, middle(124)),
    np.array([Plain(125)]), np.ma.masked_equal([126, 2], 2), np.random.default_rng(127),
    {"a", "b", "c", "128"}, collections.deque([129]), types.SimpleNamespace(x=130),
    collections.namedtuple("Pair", "x y")(131, 2), re.compile("132"), decorated,
]

class World(Parameters):
    count: int = parameter(133, "how many", le=1000)
    @derived
    def read(self): return float(Path(__file__).with_name("data.txt").read_text())

class One(Animal):
    won: float = 134
    lost: float

def act(me, world, partners):
    me.done = True

class Mine(Model):
    name, world_class = "mine", World
    @staticmethod
    def design(world):
        limit = float(Path(__file__).with_name("limit.txt").read_text())
        outcomes = [Mean("won", "", field="won"), Statistic("s", "", lambda a, p, w: 135)]
        return Design(One, world.count, act, outcomes, coupled=True, max_time=limit)

register_model(Mine, theory=lambda world: THINGS and Theory())
"""


@pytest.fixture
def edited(tmp_path):
    """The model's setup, from the plugin with one edit."""
    for name in ("data.txt", "limit.txt"):
        (tmp_path / name).write_text("1")

    def load(old="", new=""):
        assert old in PLUGIN
        (tmp_path / "mine.py").write_text(PLUGIN.replace(old, new))
        load_plugin(tmp_path / "mine.py")
        return Setup(model_class("mine"), {"count": 5})

    return load


def test_every_value_that_the_code_can_reach_changes_the_fingerprint(edited):
    first = fingerprint(edited())
    assert Fingerprint(edited()).opaque is None
    assert fingerprint(edited()) == first
    edits = [(str(number), "999") for number in range(101, 136)] + [('d="won"', 'd="lost"')]
    assert [old for old, new in edits if fingerprint(edited(old, new)) == first] == []


@pytest.mark.parametrize("file", ["data.txt", "limit.txt"])
def test_a_file_that_the_model_reads_changes_the_fingerprint(edited, tmp_path, file):
    first = fingerprint(edited())
    (tmp_path / file).write_text("2")
    assert fingerprint(edited()) != first


def test_a_parameter_s_words_and_limits_do_not_change_the_fingerprint(edited):
    assert fingerprint(edited('many", le=1000', 'few", le=2000')) == fingerprint(edited())


def test_the_fingerprint_is_the_same_in_a_new_process_and_after_a_run(edited, tmp_path):
    setup = edited()
    simulate(setup.model, count=5, rng=1)
    sys.modules[setup.model.__module__].NORMAL.variance()  # which it caches
    program = (
        "import matechoice as m, json; from experiments.portable import *;"
        "print(json.dumps(fingerprint(Setup(m.load_plugin('mine.py').Mine, {'count': 5}))))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    assert json.loads(said) == fingerprint(setup)


def test_what_cannot_be_inspected_is_never_taken_as_unchanged(edited):
    setup = edited("Plain(111)", "(x for x in [1])")
    assert Fingerprint(setup).opaque == "an object of type generator"
    assert fingerprint(setup) != fingerprint(setup)
