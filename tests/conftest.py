import gc
import json
import os
from typing import NamedTuple

import pytest

from experiments.cli.app import main

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already fill the cores
gc.set_threshold(50_000)  # as the command does: compiling and drawing make many small objects


class Printed(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys):
    """Run `matechoice ...` in this process."""

    def run(*words):
        status = main([str(word) for word in words])
        return Printed(status, *capsys.readouterr())

    return run


@pytest.fixture
def own_rules():
    """Forget, after a test, the rules and models that it registered."""
    from abm.engine.rulebook import Rulebook
    from analysis.results import catalogue

    models, before = catalogue.model_names(), [r for b in Rulebook.everywhere for r in b.own]
    yield
    for book in Rulebook.everywhere:
        for rule in book.own:
            if rule not in before:
                book.remove(rule)
    for name in set(catalogue.model_names()) - set(models):
        del catalogue._entries[name]
