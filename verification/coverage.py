"""Do the 95% intervals of `fit` hold the truth 93% to 97% of the time, at 20 females a test?

    python -m verification.coverage [--experiments N] [--seed N] [SCENARIO ...]

Experiments are run on the chorus's agents and fitted with the defaults. Where females differ, each
has her own liking for each stimulus, with SD τ about ψ, and the fit estimates ψ. Without ids her
liking counts as noise, so the fit estimates the population's ψ/√(1 + τ²). Exits 1 on failure.
"""

import argparse
import sys
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats.qmc import MultivariateNormalQMC

from matechoice import chorus, fit

FEMALES = 20
BAND = (0.93, 0.97)
PREFERENCES = {"a": 0.8, "b": 0.2, "c": -0.4, "d": -1.0}
ALONE = [(name,) for name in PREFERENCES]
PAIRS = list(combinations(PREFERENCES, 2))
MIXED = [*ALONE, ("a", "b"), ("b", "c"), ("c", "d")]


@dataclass(frozen=True)
class Scenario:
    """Without `repeats`, each test has fresh females. With them, the same 20 take every test."""

    meaning: str
    tests: list[tuple[str, ...]]
    repeats: int = 0
    spread: float = 0.0
    forced: bool = False
    ids: bool = True


SCENARIOS = {
    "alone": Scenario("one-choice tests", ALONE),
    "pair": Scenario("one two-choice test", [("a", "b")]),
    "mixed": Scenario("one- and two-choice tests", MIXED),
    "forced": Scenario("forced choices, all pairs", PAIRS, forced=True),
    "alike": Scenario("females alike, each test 3 times", MIXED, repeats=3),
    "once": Scenario("females differ, each test once", MIXED, repeats=1, spread=1),
    "differ": Scenario("females differ, each test 3 times", MIXED, repeats=3, spread=1),
    "differ-pair": Scenario("females differ, one pair 10 times", [("a", "b")], 10, 1),
    "differ-forced": Scenario("females differ, forced pairs 3 times", PAIRS, 3, 1, forced=True),
    "control": Scenario("as differ, but fitted without ids", MIXED, 3, 1, ids=False),
}


def simulate(scenario: Scenario, experiments: int, seed: int, population: int) -> pd.DataFrame:
    """The counts of every experiment, numbered in the column `study`."""
    rng = np.random.default_rng(seed)
    world = {"tests": scenario.tests, "forced": scenario.forced, "rng": rng}
    if not scenario.repeats:
        return chorus.simulate_experiment(PREFERENCES, studies=experiments, **world)
    # Females come from a population laid out evenly over the normal, and each is run once for
    # all the experiments that drew her, with fresh noise in every trial.
    kinds = population if scenario.spread else 1
    offsets = MultivariateNormalQMC(np.zeros(len(PREFERENCES)), seed=rng).random(kinds)
    likings = np.array([*PREFERENCES.values()]) + scenario.spread * offsets
    drawn = rng.integers(kinds, size=experiments * FEMALES)
    tables = []
    for kind in np.unique(drawn):
        places = np.flatnonzero(drawn == kind)
        own = dict(zip(PREFERENCES, likings[kind], strict=True))
        runs = {"females": scenario.repeats, "studies": len(places)}
        counts = chorus.simulate_experiment(own, **runs, **world)
        study, female = np.divmod(places[counts["study"]], FEMALES)
        tables.append(counts.assign(study=study, female=female))
    return pd.concat(tables, ignore_index=True)


def coverage(
    scenario: Scenario, experiments: int, seed: int, population: int = 512
) -> tuple[float, float]:
    """The share of intervals that hold the true preference, and its standard error."""
    counts = simulate(scenario, experiments, seed, population)
    truth, options = pd.Series(PREFERENCES), {"id": "female"} if scenario.repeats else {}
    if not scenario.ids:
        truth, options = truth / np.hypot(1, scenario.spread), {"independent": True}
    if scenario.forced:
        counts["no_response"] = np.nan
        truth, options["reference"] = (truth - truth["b"]).drop("b"), "b"
    shares = []
    for _, trials in counts.groupby("study"):
        found = fit(trials, **options).preferences.join(truth.rename("true"), "stimulus", "inner")
        shares.append(found["true"].between(found["low"], found["high"]).mean())
    return float(np.mean(shares)), float(np.std(shares, ddof=1) / np.sqrt(experiments))


def arguments(description: str, names: list[str], experiments: int) -> argparse.Namespace:
    """The scenarios, the number of experiments and the seed that the command line asks for."""
    parser = argparse.ArgumentParser(description=description)
    scenarios = f"of {', '.join(names)}; all by default"
    parser.add_argument("scenarios", nargs="*", default=names, help=scenarios)
    parser.add_argument("--experiments", type=int, default=experiments)
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def main() -> int:
    given = arguments(__doc__, list(SCENARIOS), experiments=600)
    failed = False
    for name in given.scenarios:
        scenario = SCENARIOS[name]
        share, error = coverage(scenario, given.experiments, given.seed)
        # Ignoring the repeats must fall short, or the other scenarios would prove little.
        right = BAND[0] <= share <= BAND[1] if scenario.ids else share < BAND[0]
        failed |= not right
        verdict = "ok" if right else "FAILED"
        print(f"{name:14} {scenario.meaning:38} {share:.1%} ± {error:.1%}  {verdict}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
