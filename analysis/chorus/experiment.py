"""Whole playback experiments, run on the chorus's agents."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from abm.chorus.model import Chorus
from abm.engine.animal import Rows
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from abm.engine.tables import final_state
from abm.errors import InputError, unknown

MOST_TRIALS = 5_000_000  # of one test, over all studies


def simulate_experiment(
    preferences: Mapping[str, float],
    tests: Sequence[str | Sequence[str]],
    *,
    females: int = 20,
    studies: int = 1,
    rng: Any = None,
    **parameters: Any,
) -> pd.DataFrame:
    """A table of counts from fresh `females` in each test, which names one stimulus or two.

    The experiment is repeated `studies` times, numbered in the column `study`. `latency` is the
    mean looks of those who chose. Other `parameters` are the chorus's, such as `looks`.
    """
    offers = [[test] if isinstance(test, str) else list(test) for test in tests]
    if not offers or any(len(names) not in (1, 2) for names in offers):
        raise InputError("give at least one test, each naming one stimulus or two")
    for name in {name for names in offers for name in names} - set(preferences):
        raise unknown("stimulus", name, preferences)
    if parameters.get("pond_size"):
        raise InputError("a playback experiment has no pond; leave out pond_size")
    check_trials(females=females, studies=studies)
    seeds, tables = np.random.default_rng(choose_seed(rng)), []
    for names in offers:
        offered = {"preferences": [preferences[name] for name in names]}
        frogs = tested(females * studies, seeds, parameters | offered)
        choice, looks = (frogs[field].reshape(studies, females) for field in ("choice", "looks"))
        responders = (choice > 0).sum(axis=1)
        columns = {
            "study": np.arange(studies),
            "stimulus_a": names[0],
            "stimulus_b": names[1] if len(names) == 2 else "",
            "chose_a": (choice == 1).sum(axis=1),
            "chose_b": (choice == 2).sum(axis=1),
            "no_response": females - responders,
            "latency": (looks * (choice > 0)).sum(axis=1)
            / np.where(responders, responders, np.nan),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables).sort_values("study", kind="stable", ignore_index=True)


def tested(females: int, seeds: np.random.Generator, parameters: Mapping[str, Any]) -> Rows:
    """Fresh females, each after her one trial."""
    setup = Setup(Chorus, {**parameters, "females": females})
    return final_state(setup, choose_seed(seeds), 0, range(females)).animals


def check_trials(**counts: Any) -> None:
    """Refuse counts that are not whole, or that multiply to too many trials."""
    whole = all(isinstance(n, int | np.integer) and n >= 1 for n in counts.values())
    if not whole or math.prod(map(int, counts.values())) > MOST_TRIALS:
        raise InputError(
            f"{' and '.join(counts)} must be whole numbers from 1, with a product of at most "
            f"{MOST_TRIALS:,}; got {' and '.join(map(str, counts.values()))}"
        )
