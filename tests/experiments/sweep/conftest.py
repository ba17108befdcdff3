import pickle
from queue import SimpleQueue
from typing import NamedTuple

import pytest

from experiments.sweep import run
from experiments.sweep.dispatch import run_batch
from matechoice import load_plugin

# A user's whole model. Its theory logs each call, and sleeps while there is a file called `slow`:
# so a sweep can last long enough to be killed, without keeping a core busy.
COINS = """
import os, time
from pathlib import Path
from matechoice import Animal, Design, Mean, Model, Parameters, Theory, parameter, register_model

class World(Parameters):
    tossers: int = parameter(50, ge=1)
    heads: float = parameter(0.5, ge=0, le=1)

class Tosser(Animal):
    won: bool

def toss(me, world, partners):
    me.won = me.stream.uniform() < world.heads
    me.done = True

class Coins(Model):
    name, world_class = "coins", World

    @staticmethod
    def design(world):
        return Design(Tosser, world.tossers, toss, [Mean("won", "threw heads", "share")])

def theory(world):
    with Path(FOLDER, f"calls-{os.getpid()}").open("a", encoding="utf-8") as log:
        print(world.heads, file=log)
    time.sleep(0.7 * Path(FOLDER, "slow").exists())
    return Theory({"won": world.heads})

register_model(Coins, theory=theory)
"""


class InlineWorkers:
    """Works in this process, since a real worker takes seconds to import the package."""

    def __init__(self, job, size):
        self.size, self.updates, self.work = size, SimpleQueue(), pickle.loads(job)

    def submit(self, number, tasks):
        self.updates.put(run_batch(self.work, number, tasks, self.updates.put))

    def close(self):
        pass


@pytest.fixture(scope="session")
def sweep():
    """`matechoice.sweep` without worker processes, and by default without figures."""

    def call(source, out, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(run, "LocalWorkers", InlineWorkers)
            return run.sweep(source, out, **{"report": False, "progress": False} | options)

    return call


@pytest.fixture
def inline(monkeypatch):
    monkeypatch.setattr(run, "LocalWorkers", InlineWorkers)
    return InlineWorkers


class Coins(NamedTuple):
    code: str
    folder: object
    file: dict

    def load(self, old="", new=""):
        (self.folder / "coins.py").write_text(self.code.replace(old, new), encoding="utf-8")
        load_plugin(self.folder / "coins.py")

    def calls(self):
        """The points whose theory each process has begun, by its id."""
        logs = {int(f.name[6:]): f.read_text(encoding="utf-8") for f in self.folder.glob("calls-*")}
        return {pid: [float(line) for line in log.split()] for pid, log in logs.items()}


@pytest.fixture
def coins(tmp_path, own_rules):
    heads = {"from": 0.02, "to": 1, "steps": 50}
    file = {"model": "coins", "seed": 3, "replicates": 6, "grid": {"heads": heads}}
    model = Coins(f"FOLDER = {str(tmp_path)!r}\n{COINS}", tmp_path, file)
    model.load()
    return model
