"""Do the 5% tests of `fit --id` raise 3.5% to 6.5% false alarms, and do its intervals cover?

    python -m verification.individuals [--experiments N] [--seed N] [SCENARIO ...]

Each animal chooses between two stimuli, with a lead of her own. A treatment has no effect in N
experiments, which count false alarms. It adds 1 to the lead in N/4 more, which count the intervals
that hold 1. Fits use the defaults. A scenario fails if it is outside its band by more than two
standard errors, and the exit status is then 1.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analysis.preferences.probability import log_two_callers
from matechoice import fit
from verification.coverage import arguments

ALARMS, COVERAGE = (0.035, 0.065), (0.93, 0.97)
LEAD = 0.3
CONSISTENT = 1e6  # an SD so far above the noise that no animal ever changes her mind


@dataclass(frozen=True)
class Scenario:
    animals: int
    within: bool  # whether each animal has both treatments, and an effect of her own
    trials: int | None = 10  # for each animal and treatment; None is 1 to 500, lognormally
    sd: float = 1.0  # of the lead
    effect_sd: float = 1.0
    unforced: bool = False


KINDS = {
    "even": {},
    "unequal": {"trials": None},
    "consistent": {"sd": CONSISTENT, "effect_sd": CONSISTENT},
    "two-trials": {"trials": 2},
    "500-trials": {"trials": 500},
    "slight": {"sd": 0.5, "effect_sd": 0.5},
    "strong": {"sd": 3.0, "effect_sd": 2.0},
    "unforced": {"unforced": True},
    "alike": {"sd": 0.0, "effect_sd": 0.0},
}
SCENARIOS = {
    f"{kind}-{'within' if within else 'between'}-{animals}": Scenario(animals, within, **changes)
    for (kind, changes), within, animals in product(KINDS.items(), (False, True), (10, 100))
}


def experiment(scenario: Scenario, effect: float, rng: np.random.Generator) -> pd.DataFrame:
    """A row of counts for each animal and treatment."""
    n = scenario.animals
    animal = np.repeat(np.arange(n), 1 + scenario.within)
    treated = np.arange(len(animal)) % 2
    own_effect = scenario.within * rng.normal(0, scenario.effect_sd, n)[animal]
    lead = rng.normal(0, scenario.sd, n)[animal] + own_effect * (treated - 0.5)
    # Without a typical animal the fit gives the population's lead, in units of all the variation.
    unit = np.sqrt((scenario.sd**2 + scenario.within * scenario.effect_sd**2 / 4) / 2)
    lead += (LEAD + effect * treated) * (unit if scenario.sd == CONSISTENT else 1)
    activity = np.ceil(rng.lognormal(2, 1.5, n)).clip(1, 500).astype(int)[animal]
    trials = activity if scenario.trials is None else scenario.trials
    table = pd.DataFrame({"animal": animal, "treatment": np.array(["no", "yes"])[treated]})
    if not scenario.unforced:
        first = rng.binomial(trials, ndtr(lead / np.sqrt(2)))
        return table.assign(a=first, b=trials - first)
    level = rng.normal(0.3, np.hypot(scenario.sd / 2, 0.5), n)[animal]
    counts = rng.multinomial(trials, np.exp(log_two_callers(level + lead / 2, level - lead / 2)))
    return table.assign(a=counts[:, 0], b=counts[:, 1], neither=counts[:, 2])


def fits(scenario: Scenario, effect: float, experiments: int, seed: int) -> Iterator:
    rng = np.random.default_rng([seed, int(effect)])
    for _ in range(experiments):
        table = experiment(scenario, effect, rng)
        layout = {"counts": "a,b"}
        if scenario.unforced:
            names = {"a": "chose_a", "b": "chose_b", "neither": "no_response"}
            table, layout = table.rename(columns=names).assign(stimulus_a="a", stimulus_b="b"), {}
        yield fit(table, id="animal", predictors="treatment", **layout).groups[0]


def false_alarms(scenario: Scenario, experiments: int, seed: int) -> float:
    found = fits(scenario, 0, experiments, seed)
    return float(np.mean([group.tests["p_value"].item() < 0.05 for group in found]))


def coverage(scenario: Scenario, experiments: int, seed: int) -> float:
    effects = [group.effects.iloc[-1] for group in fits(scenario, 1, experiments, seed)]
    return float(np.mean([effect["low"] <= 1 <= effect["high"] for effect in effects]))


def within_band(share: float, band: tuple[float, float], experiments: int) -> bool:
    low, high = (
        edge + 2 * side * np.sqrt(edge * (1 - edge) / experiments)
        for side, edge in zip((-1, 1), band, strict=True)
    )
    return bool(low <= share <= high)


def main() -> int:
    given = arguments(__doc__, list(SCENARIOS), experiments=1000)
    failed, n = False, given.experiments
    for name in given.scenarios:
        alarms = false_alarms(SCENARIOS[name], n, given.seed)
        covered = coverage(SCENARIOS[name], n // 4, given.seed)
        right = within_band(alarms, ALARMS, n) and within_band(covered, COVERAGE, n // 4)
        failed |= not right
        verdict = "ok" if right else "FAILED"
        print(f"{name:24} false alarms {alarms:.1%}  coverage {covered:.1%}  {verdict}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
