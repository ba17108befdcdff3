"""Mate search against plain Mesa and NumPy, on threads, and at scale."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks import plain_mesa_search
from benchmarks.timing import Row, in_a_new_process, rates
from matechoice import MateSearch, simulate

BASELINE = {"threshold": 12, "bound": 5.852}  # the plain Mesa model's search
# The rule was never profiled in these: short searches, and long ones in heavy noise.
OTHER_WORLDS = {
    "brief": ({"threshold": 9, "bound": 3.0}, 2_000_000, 20_000),
    "noisy": ({"threshold": 13, "bound": 90.0, "noise": 9.0}, 200_000, 1000),
}


def looks(females: int, threads: int = 1, **parameters: Any) -> Callable[[int], float]:
    def job(seed: int) -> float:
        run = simulate(
            MateSearch, females=females, rng=seed, threads=threads, progress=False, **parameters
        )
        return females * run.outcomes["looks"].value

    return job


def plain_looks(females: int, **parameters: Any) -> Callable[[int], float]:
    return lambda seed: plain_mesa_search.run_once(seed, n=females, **parameters)[0]


def vectorised(seed: int, females: int = 400_000, block: int = 50_000) -> float:
    """The baseline's search in NumPy: blocks that fit the cache, and mated females dropped."""
    rng, total = np.random.Generator(np.random.SFC64(seed)), 0
    for _ in range(females // block):
        excess, evidence = rng.normal(10 - 12, 3, block), np.zeros(block)
        while size := len(evidence):
            step = rng.standard_normal(size)
            step *= 3
            step += excess
            evidence += step
            total += size
            left = np.flatnonzero(evidence <= -15)
            excess[left], evidence[left] = rng.normal(10 - 12, 3, len(left)), 0
            searching = evidence < 15
            excess, evidence = excess[searching], evidence[searching]
    return total


def check_that_all_simulate_the_same_search() -> None:
    ours = simulate(MateSearch, females=400_000, rng=1, **BASELINE).outcomes["looks"]
    sd = ours.se * math.sqrt(ours.count)
    for females, total in ((10_000, plain_looks(10_000)(1)), (400_000, vectorised(1))):
        if abs(total / females - ours.value) > 4 * math.hypot(ours.se, sd / math.sqrt(females)):
            raise AssertionError(f"a baseline takes {total / females:g} looks, not {ours.value:g}")


def measure() -> Iterator[Row]:
    check_that_all_simulate_the_same_search()
    rate = rates(
        {
            "plain": plain_looks(10_000),
            "numpy": vectorised,
            "compiled": looks(2_000_000, **BASELINE),
            "mesa": looks(10_000, engine="mesa", **BASELINE),
            "small": looks(1000, **BASELINE),
        }
    )
    yield Row("Search in plain Mesa", rate["plain"], "looks/s")
    yield Row("Search, compiled", rate["compiled"], "looks/s")
    yield Row("Search against plain Mesa", rate["compiled"] / rate["plain"], "times", 150)
    yield Row("The same with only 1,000 females", rate["small"] / rate["plain"], "times")
    yield Row("Search against vectorised NumPy", rate["compiled"] / rate["numpy"], "times", 2.5)
    yield Row("Search as Mesa agents, against plain", rate["mesa"] / rate["plain"], "times", 0.8)
    for name, (plain, many, few) in OTHER_WORLDS.items():
        ours = {"noise_sd" if k == "noise" else k: v for k, v in plain.items()} | {"gain": 1}
        pair = rates({"plain": plain_looks(few, **plain), "ours": looks(many, **ours)}, 3)
        yield Row(f"A {name} search against plain Mesa", pair["ours"] / pair["plain"], "times", 150)

    rules = ("obc", "optimal", "threshold", "best-of-n")
    for rule, speed in rates({rule: looks(300_000, rule=rule) for rule in rules}, 3).items():
        yield Row(f"Search, rule {rule}", speed, "looks/s")
    groups = {n: looks(400_000 // int(n), males_at_once=int(n)) for n in ("2", "20")}
    two, twenty = rates(groups, 3).values()
    yield Row("Search, two males at once", two, "looks/s")
    yield Row("Cost of a look at ten times as many", two / twenty, "times")
    pools = {size: looks(size, males=4 * size, replicates=1) for size in (20_000, 200_000)}
    few, many = rates({str(size): job for size, job in pools.items()}, 3).values()
    yield Row("Search, 20,000 females among 80,000 males", few, "looks/s")
    yield Row("Cost of a look at ten times both", few / many, "times")

    threaded = {str(n): looks(8_000_000, threads=n, **BASELINE) for n in (1, 2)}
    one, two = rates(threaded, clock=time.perf_counter).values()
    yield Row("Two threads against one", two / one, "times", 1.7)
    seconds, megabytes = in_a_new_process("run", "search", "females=1e8", "--seed", "1")
    yield Row("A hundred million females", seconds, "s")
    yield Row("A hundred million females, peak memory", megabytes, "MB", 500, at_most=True)
