"""Courtship against plain Mesa, Bayes against linear, and coupled pools."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks import plain_mesa_courtship, plain_mesa_search
from benchmarks.timing import Row, rates
from matechoice import Courtship, Result, simulate


def run(seed: int, **parameters: Any) -> Result:
    return simulate(Courtship, rng=seed, threads=1, progress=False, **parameters)


def encounters(males: int = 50_000, **parameters: Any) -> Callable[[int], float]:
    return lambda seed: males * run(seed, males=males, **parameters).outcomes["encounters"].value


def events(males: int, females: int) -> Callable[[int], float]:
    """Encounters and changes of stage in one coupled pool, which is timed from its very start."""

    def job(seed: int) -> float:
        result = run(seed, males=males, females=females, replicates=1, burn_in=0, lifetime=1440)
        changes = 2 * females * result.world.lifetime / result.world.cycle_time
        return males * result.outcomes["encounters"].value + changes

    return job


def check_that_both_simulate_the_same_males() -> None:
    plain, ours = plain_mesa_courtship.run_once(1, males=2000), run(1, males=50_000).outcomes
    for column, outcome in (("encounters", "encounters"), ("threshold", "final_threshold")):
        gap = plain[column].mean() - ours[outcome].value
        if abs(gap) > 4 * math.hypot(plain[column].sem(), ours[outcome].se):
            raise AssertionError(f"the plain Mesa learner differs in {outcome}, by {gap:g}")


def measure() -> Iterator[Row]:
    check_that_both_simulate_the_same_males()
    rate = rates(
        {
            "plain": lambda seed: plain_mesa_courtship.run_once(seed)["encounters"].sum(),
            "looks": lambda seed: plain_mesa_search.run_once(seed)[0],
            "fixed": encounters(strategy="fixed"),
            "linear": encounters(),
            "bayes": encounters(strategy="bayes"),
            "forgetful linear": encounters(memory=0, knowledge=0),
            "forgetful bayes": encounters(strategy="bayes", memory=0, knowledge=0),
            "full": encounters(20_000, beta=0.1, gamma=0.8),
            "as printed": encounters(reading="printed"),
            "re-expanded": encounters(10_000, reading="reexpanded"),
            "in a changing environment": encounters(environment_rate=0.01),
            "mesa": encounters(1000, engine="mesa"),
        }
    )
    linear = rate["linear"]
    yield Row("Courtship, linear learner in plain Mesa", rate["plain"], "encounters/s")
    for name in ("fixed", "linear", "bayes"):
        yield Row(f"Courtship, {name}, compiled", rate[name], "encounters/s")
    yield Row("Courtship, linear, among full-model females", rate["full"], "encounters/s")
    for name in ("as printed", "re-expanded", "in a changing environment"):
        yield Row(f"Courtship, linear, {name}", rate[name], "encounters/s")
    yield Row("Linear learner against plain Mesa", linear / rate["plain"], "times", 100)
    yield Row("Encounters for each look of plain Mesa search", linear / rate["looks"], "times", 50)
    yield Row("Linear learner as Mesa agents, against plain", rate["mesa"] / rate["plain"], "times")
    yield Row("Cost of Bayes against linear", linear / rate["bayes"], "times", 2.5, at_most=True)
    forgetful = rate["forgetful linear"] / rate["forgetful bayes"]
    yield Row("The same with no memory or knowledge", forgetful, "times", 2.5, at_most=True)

    # Were every agent stepped at every tick, the third pool would cost ten times the first.
    pools = ((1000, 20_000), (10_000, 200_000), (1000, 200_000))
    names = [f"{males:,} males with {females:,} females" for males, females in pools]
    coupled = rates({name: events(*pool) for name, pool in zip(names, pools, strict=True)}, 3)
    for name in names:
        yield Row(f"Coupled, {name}", coupled[name], "events/s")
    for name, larger in zip(names[1:], ("both sexes", "the females"), strict=True):
        yield Row(
            f"Cost of an event at ten times {larger}", coupled[names[0]] / coupled[name], "times"
        )
