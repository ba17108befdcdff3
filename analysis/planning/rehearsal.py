"""A planned experiment, carried out many times on agents: the check on its exact power."""

import math
from typing import Any

import numpy as np
from scipy.special import bdtrc, ndtri

from abm.engine.outcomes import Estimate
from abm.engine.seed import choose_seed
from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.chorus.experiment import MOST_TRIALS, check_trials, tested
from analysis.planning.plan import Plan, make_plan
from analysis.planning.rejection import tail_level


def simulate_power(
    design: str = "two-choice",
    *,
    females: int = 20,
    experiments: int = 4000,
    rng: Any = None,
    **settings: Any,
) -> Estimate:
    """The share of `experiments` on agents that find a significant difference, with its error.

    Settings are those of `power`, which gives the same share exactly.
    """
    plan = make_plan(design=design, **settings)
    check_trials(females=females, experiments=experiments)
    seeds, shape = np.random.default_rng(choose_seed(rng)), (experiments, females)
    if plan.design == "two-choice":
        choices = tested(math.prod(shape), seeds, _head_to_head(plan))["choice"].reshape(shape)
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
        more = tested(max(wanted, 10_000), seeds, trial)["choice"]
        choices = np.append(choices, more[more > 0] if fate == "replaced" else more)
    choices = choices[:wanted].reshape(shape)
    return (choices == 1).sum(axis=1), ((choices > 0) | (fate == "pooled")).sum(axis=1)


def _fisher(a: Integers, n_a: Integers, b: Integers, n_b: Integers) -> Floats:
    """Fisher's one-tailed P for a of n_a over b of n_b, found once for each distinct table."""
    from scipy.stats import hypergeom

    tables, which = np.unique([a - 1, n_a + n_b, a + b, n_a], axis=1, return_inverse=True)
    return np.asarray(np.nan_to_num(hypergeom.sf(*tables), nan=1.0)[which])
