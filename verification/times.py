"""Do the 5% tests of association times raise 3.5% to 6.5% false alarms?

    python -m verification.times [--experiments N] [--seed N] [DESIGN ...]

Each design is run with 10 and 100 animals, who have from 2 to 200 trials each, and mostly few. A
trial's share is the logistic of the animal's own liking, her own response to any treatment or side,
and noise. "consistent" animals have no noise. Nothing that is tested has any effect on average, and
an interval misses 0 exactly when its test rejects.

Every rate comes from the same number of experiments. It fails if it is outside the band by more
than two standard errors, and the exit status is then 1.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.preferences.predictors import Predictors
from analysis.preferences.shares import fit_shares
from verification.coverage import arguments
from verification.individuals import ALARMS, judged

NOISE = {"noisy": 1.0, "consistent": 0.0}
DESIGNS = {
    "share": "the mean share, against one half",
    "between": "two groups of different animals",
    "between-3": "three groups of different animals",
    "within": "two groups of the same animals",
    "age": "a number for each animal",
    "dose": "a number that varies within animals",
    "side": "side bias",
    "mixed": "line between, light within",
}


def experiment(design: str, animals: int, noise: float, rng: np.random.Generator) -> tuple:
    """The arguments of `fit_shares` for one simulated experiment."""
    trials = np.clip(rng.lognormal(1.3, 1.1, animals).round(), 2, 200).astype(int)
    who = np.repeat(np.arange(animals), trials)
    turn = np.arange(len(who)) - np.searchsorted(who, who)
    liking, responsiveness = rng.normal(0, 0.8, (2, animals))[:, who]
    group, swapped, predictors = np.zeros(len(who), int), np.zeros(len(who), int), None
    if design.startswith("between"):
        group = who % (3 if design == "between-3" else 2)
    elif design == "within":
        group = (turn + who) % 2
        liking += responsiveness * (2 * group - 1)
    elif design == "side":
        swapped = (turn + who) % 2
        liking += responsiveness * (2 * swapped - 1)
    elif design in ("age", "dose"):
        values = rng.normal(size=animals)[who] if design == "age" else rng.normal(size=len(who))
        liking += responsiveness * values * (design == "dose")
        predictors = Predictors.of(pd.DataFrame({design: values}), design)
    elif design == "mixed":
        lit = (turn + who // 2) % 2
        liking += responsiveness * (2 * lit - 1)
        factors = pd.DataFrame({"line": who % 2, "light": lit}, dtype="category")
        predictors = Predictors.of(factors, "line * light")
    share = expit(liking + noise * rng.normal(size=len(who)))
    left = np.where(swapped, 1 - share, share)
    columns = {
        "group": pd.Categorical(group),
        "individual": pd.Categorical(who),
        "stimulus_a": pd.Categorical.from_codes(swapped, ["big", "small"]),
        "stimulus_b": pd.Categorical.from_codes(1 - swapped, ["big", "small"]),
        "time_a": left,
        "time_b": 1 - left,
    }
    return pd.DataFrame(columns), predictors, ("left", "right") if design == "side" else None


def false_alarms(design: str, animals: int, noise: float, experiments: int, seed: int) -> pd.Series:
    """For each test of the design, the share of experiments whose P is below 0.05."""
    rng, alarms = np.random.default_rng(seed), 0
    for _ in range(experiments):
        fit = fit_shares(*experiment(design, animals, noise, rng))
        first = fit.groups[0]
        if first.predictors:
            p_values = first.tests.set_index("term")["p_value"]
        else:
            table = {"share": "shares", "side": "side_bias"}.get(design)
            p_values = (getattr(first, table) if table else fit.group_tests)["p_value"][:1]
        alarms += 1 * (p_values < 0.05)
    return alarms / experiments


def main() -> int:
    given = arguments(__doc__, list(DESIGNS), experiments=2000)
    failed = False
    for design, animals, kind in product(given.scenarios, (10, 100), NOISE):
        rates = false_alarms(design, animals, NOISE[kind], given.experiments, given.seed)
        for term, rate in rates.items():
            found, right = judged(rate, ALARMS, given.experiments)
            failed |= not right
            name = DESIGNS[design] + f": {term}" * (len(rates) > 1)
            verdict = "ok" if right else "FAILED"
            print(f"{name:44} {animals:4} {kind:11} {found}  {verdict}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
