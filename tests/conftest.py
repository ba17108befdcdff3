import json
import os
from typing import NamedTuple

import pytest

from experiments.cli.app import main

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already fill the cores


class Output(NamedTuple):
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
        return Output(status, *capsys.readouterr())

    return run
