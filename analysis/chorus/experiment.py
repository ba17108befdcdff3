"""Whole playback experiments run on the chorus's agents, and the check on their exact power."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtri

from abm.chorus.model import Chorus
from abm.engine.animal import Rows
from abm.engine.outcomes import Estimate
from abm.engine.seed import choose_seed
from abm.engine.setup import Setup
from abm.engine.tables import final_state
from abm.errors import InputError, unknown
from analysis.arrays import Floats, Integers
from analysis.preferences.power import Plan
from analysis.preferences.rejection import tail_level

MOST_TRIALS = 5_000_000  # of one test, over all studies
_NOT_IN_PLAYBACK = (
    "pond_size", "night_length", "distance_cost", "mate_time", "replicates", "mean_preference",
    "preference_sd", "attraction_sd",
)  # fmt: skip


def simulate_experiment(
    preferences: Mapping[str, float],
    tests: Sequence[str | Sequence[str]],
    *,
    attraction: Mapping[str, float] | None = None,
    females: int = 20,
    studies: int = 1,
    rng: Any = None,
    **parameters: Any,
) -> pd.DataFrame:
    """A table of counts from fresh `females` in each test, which names one stimulus or two.

    The experiment is repeated `studies` times, numbered in the column `study`. `latency` is the
    mean looks of those who chose. `attraction` gives the stimuli that have an attraction feature,
    and what it adds. Other `parameters` are the chorus's, such as `rule` and `looks`.
    """
    offers = [[test] if isinstance(test, str) else list(test) for test in tests]
    if not offers or any(len(names) not in (1, 2) for names in offers):
        raise InputError("give at least one test, each naming one stimulus or two")
    for name in {name for names in offers for name in names}.union(attraction or ()) - set(
        preferences
    ):
        raise unknown("stimulus", name, preferences)
    for name in _NOT_IN_PLAYBACK:
        if parameters.get(name):
            raise InputError(
                f"a playback experiment has no pond, and takes its callers from preferences; "
                f"leave out {name}"
            )
    if parameters.get("trials", 1) != 1:
        raise InputError("a playback experiment tests each female once; leave out trials")
    check_trials(females=females, studies=studies)
    seeds, tables = np.random.default_rng(choose_seed(rng)), []
    for names in offers:
        offered = {"preferences": [preferences[name] for name in names]}
        if attraction:
            offered["attraction"] = [attraction.get(name, 0.0) for name in names]
        frogs = run_trials(females * studies, seeds, parameters | offered)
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


def run_trials(females: int, seeds: np.random.Generator, parameters: Mapping[str, Any]) -> Rows:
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


def simulated_power(plan: Plan, females: int, experiments: int, rng: Any) -> Estimate:
    """The share of experiments on agents that find a significant difference, with its error."""
    check_trials(females=females, experiments=experiments)
    seeds, shape = np.random.default_rng(choose_seed(rng)), (experiments, females)
    if plan.design == "two-choice":
        choices = run_trials(math.prod(shape), seeds, _head_to_head(plan))["choice"].reshape(shape)
        a, b = (choices == 1).sum(axis=1), (choices == 2).sum(axis=1)
        tails = bdtrc(a - 1, a + b, 0.5), bdtrc(b - 1, a + b, 0.5)
    else:
        first, second = (_split(plan, z, shape, seeds) for z in plan.strengths())
        tails = _fisher(*first, *second), _fisher(*second, *first)
    p_values = tails[0] if plan.one_sided else np.minimum(*tails)
    share = float(np.mean(p_values < tail_level(plan.alpha, plan.one_sided)))
    return Estimate(share, math.sqrt(share * (1 - share) / experiments), experiments)


def _head_to_head(plan: Plan) -> dict[str, Any]:
    if plan.is_anchored:
        return {"preferences": plan.together(*plan.strengths()), "shared_noise": plan.shared_noise}
    return {"preferences": (math.sqrt(2) * ndtri(plan.head_to_head()[0]), 0), "forced": True}


def _split(
    plan: Plan, z: float, shape: tuple[int, int], seeds: np.random.Generator
) -> tuple[Integers, Integers]:
    """In each experiment, the females who took this stimulus and all who count in its test."""
    alone = plan.design == "one-choice"
    offered = (z,) if alone else plan.together(z, plan.referent)
    trial = {"preferences": offered, "shared_noise": plan.shared_noise}
    wanted, fate = math.prod(shape), "pooled" if alone else plan.non_responders
    if fate == "replaced" and wanted > MOST_TRIALS * plan.contest(z, plan.referent)[1]:
        raise InputError(f"replacing non-responders would take over {MOST_TRIALS:,} trials")
    choices = np.empty(0, int)
    while len(choices) < wanted:
        more = run_trials(max(wanted, 10_000), seeds, trial)["choice"]
        choices = np.append(choices, more[more > 0] if fate == "replaced" else more)
    choices = choices[:wanted].reshape(shape)
    return (choices == 1).sum(axis=1), ((choices > 0) | (fate == "pooled")).sum(axis=1)


def _fisher(a: Integers, n_a: Integers, b: Integers, n_b: Integers) -> Floats:
    """Fisher's one-tailed P for a of n_a over b of n_b, found once for each distinct table."""
    from scipy.stats import hypergeom

    tables, which = np.unique([a - 1, n_a + n_b, a + b, n_a], axis=1, return_inverse=True)
    return np.asarray(np.nan_to_num(hypergeom.sf(*tables), nan=1.0)[which])
