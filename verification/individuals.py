"""Do the 5% tests of `fit --id` raise 3.5% to 6.5% false alarms, and do its intervals cover?

    python -m verification.individuals [--experiments N] [--seed N] [SCENARIO ...]

Each animal chooses between two stimuli, with a lead of her own. A treatment has no effect in N
experiments, which count false alarms. It adds 1 to the lead in N/4 more, which count the intervals
that hold 1. Ten wholly consistent animals have so few possible results that all are fitted, and
their rates are exact. Fits use the defaults. A scenario fails if it is outside its band by more
than two standard errors, and the exit status is then 1.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import binom, multinomial, multivariate_normal

from analysis.preferences.groups import GroupFit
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


def fitted(table: pd.DataFrame) -> GroupFit:
    layout = {"counts": "a,b"}
    if "neither" in table:
        names = {"a": "chose_a", "b": "chose_b", "neither": "no_response"}
        table, layout = table.rename(columns=names).assign(stimulus_a="a", stimulus_b="b"), {}
    return fit(table, id="animal", predictors="treatment", **layout).groups[0]


def rejects(group: GroupFit) -> bool:
    return bool(group.tests["p_value"].item() < 0.05)


def covers(group: GroupFit) -> bool:
    return bool(group.effects["low"].iloc[-1] <= 1 <= group.effects["high"].iloc[-1])


def simulated(scenario: Scenario, effect: int, experiments: int, seed: int) -> float:
    """The share of experiments with a false alarm or, given an effect, an interval round it."""
    rng, judge = np.random.default_rng([seed, effect]), covers if effect else rejects
    tables = (experiment(scenario, effect, rng) for _ in range(experiments))
    return float(np.mean([judge(fitted(table)) for table in tables]))


def outcomes(scenario: Scenario, effect: int) -> Iterator[tuple[float, np.ndarray]]:
    """Each result of wholly consistent animals: its chance, and each row's choice of a."""
    n, leads = scenario.animals, (LEAD + effect * np.arange(2)) / np.sqrt(2)
    if not scenario.within:
        for wins in product(range(n // 2 + 1), repeat=2):
            chance = binom.pmf(wins, n // 2, ndtr(leads)).prod()
            yield chance, (np.arange(n // 2)[:, None] < wins).ravel()
        return
    shared, own = scenario.sd**2, scenario.effect_sd**2 / 4
    correlation = (shared - own) / (shared + own)
    both = multivariate_normal(cov=[[1, correlation], [correlation, 1]]).cdf(leads)
    only = ndtr(leads) - both
    chances, kinds = [both, *only, 1 - both - only.sum()], [[1, 1], [1, 0], [0, 1], [0, 0]]
    for animals in combinations_with_replacement(range(4), n):
        counts = np.bincount(animals, minlength=4)
        yield multinomial.pmf(counts, n, chances), np.repeat(kinds, counts, axis=0).ravel()


def exact(scenario: Scenario, effect: int) -> float:
    """The same share as `simulated`, summed over every possible result."""
    layout, judge = experiment(scenario, 0, np.random.default_rng(0)), covers if effect else rejects
    trials = layout["a"] + layout["b"]
    return sum(
        chance * judge(fitted(layout.assign(a=trials * a, b=trials * (1 - a))))
        for chance, a in outcomes(scenario, effect)
    )


def judged(share: float, band: tuple[float, float], experiments: float) -> tuple[str, bool]:
    """A share with its standard error, and whether it is within two of those of the band."""
    error = np.sqrt(share * (1 - share) / experiments)
    edge = np.clip(share, *band)
    right = abs(share - edge) <= 2 * np.sqrt(edge * (1 - edge) / experiments)
    return f"{share:.1%} ± {error:.1%}" if error else f"{share:.2%} exact", bool(right)


def main() -> int:
    given = arguments(__doc__, list(SCENARIOS), experiments=2000)
    failed = False
    for name in given.scenarios:
        scenario, found = SCENARIOS[name], []
        for effect, band, n in (
            (0, ALARMS, given.experiments),
            (1, COVERAGE, given.experiments // 4),
        ):
            if scenario.sd == CONSISTENT and scenario.animals <= 10:
                found.append(judged(exact(scenario, effect), band, np.inf))
            else:
                found.append(judged(simulated(scenario, effect, n, given.seed), band, n))
        (alarms, covered), rights = zip(*found, strict=True)
        failed |= not all(rights)
        verdict = "ok" if all(rights) else "FAILED"
        print(f"{name:24} false alarms {alarms}  coverage {covered}  {verdict}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
