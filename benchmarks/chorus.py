"""Choice trials against plain Mesa and NumPy, growth in callers, and ponds."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks import plain_mesa_chorus
from benchmarks.timing import Row, rates
from matechoice import Chorus, chorus, compare, simulate

FIVE = (-1.0, -0.375, 0.25, 0.875, 1.5)
PLAIN_FEMALES = 20_000
POND = {"pond_size": 20, "callers": 20, "distance_cost": 0.5, "replicates": 1}


def trials(females: int, theory: bool = False, **parameters: Any) -> Callable[[int], float]:
    def job(seed: int) -> float:
        result = simulate(
            Chorus, females=females, rng=seed, threads=1, progress=False, **parameters
        )
        if theory:
            compare(result)
        return females

    return job


def plain(seed: int) -> float:
    plain_mesa_chorus.run_once(seed, FIVE, PLAIN_FEMALES)
    return PLAIN_FEMALES


def vectorised(seed: int, females: int = 500_000) -> float:
    responses = np.random.default_rng(seed).standard_normal((females, len(FIVE))) + FIVE
    np.bincount(responses.argmax(axis=1)[responses.max(axis=1) > 0])
    return females


def check_that_the_baseline_is_the_same_model() -> None:
    exact = chorus.choice_probabilities(FIVE)[:-1]
    shares = np.array(plain_mesa_chorus.run_once(1, FIVE, PLAIN_FEMALES)) / PLAIN_FEMALES
    if (abs(shares - exact) > 4 * np.sqrt(exact * (1 - exact) / PLAIN_FEMALES)).any():
        raise AssertionError(f"plain Mesa females choose {shares}, against an exact {exact}")


def measure() -> Iterator[Row]:
    check_that_the_baseline_is_the_same_model()
    retested = plain_mesa_chorus.PlainChorus(FIVE, PLAIN_FEMALES, rng=1)
    rate = rates(
        {
            "plain": plain,
            "steps": lambda _: retested.step() or PLAIN_FEMALES,
            "numpy": vectorised,
            "compiled": trials(5_000_000, preferences=FIVE),
            "mesa": trials(PLAIN_FEMALES, preferences=FIVE, engine="mesa"),
            "waiting": trials(2_000_000, preferences=FIVE, looks=5),
            "differing": trials(1_000_000, preferences=FIVE, individual_sd=1, threshold_sd=1),
            "hierarchy": trials(3_000_000, preferences=FIVE, attraction=FIVE, rule="species-first"),
            "deferring": trials(500_000, preferences=FIVE, rule="deferred-decision"),
        }
    )
    ours = rate["compiled"]
    yield Row("Five callers in plain Mesa", rate["plain"], "trials/s")
    yield Row("Five callers, compiled", ours, "trials/s")
    yield Row("Five callers, up to five looks, compiled", rate["waiting"], "trials/s")
    yield Row("Five callers, females who differ lastingly", rate["differing"], "trials/s")
    yield Row("Five callers of two features, species first", rate["hierarchy"], "trials/s")
    yield Row("Five callers, deferred decision", rate["deferring"], "trials/s")
    yield Row("Five callers against plain Mesa", ours / rate["plain"], "times", 100)
    yield Row("The same, with plain Mesa's agents already made", ours / rate["steps"], "times")
    yield Row("Five callers against vectorised NumPy", ours / rate["numpy"], "times")
    yield Row("Five callers as Mesa agents, against plain", rate["mesa"] / rate["plain"], "times")

    sizes = (10, 100, 1000, 10_000)
    rate = rates({str(n): trials(40_000_000 // n, callers=n) for n in sizes}, 3)
    cost = {n: 1e9 / (n * rate[str(n)]) for n in sizes}
    for n in sizes:
        yield Row(f"Hearing one of {n:,} callers", cost[n], "ns")
    growth = cost[1000] / cost[100]
    yield Row("Cost of a caller among 1,000, against 100", growth, "times", 1.2, at_most=True)

    rate = rates(
        {
            "night": trials(100_000, **POND, mate_time=0.01),
            "ten times": trials(1_000_000, **POND, mate_time=0.001),
            "usual": trials(200, theory=True, **POND | {"replicates": 10}),
            "theory": trials(1, theory=True, callers=1000),
            "repeats": trials(1, theory=True, callers=200, individual_sd=1, trials=2),
            "deferral": trials(1, theory=True, rule="deferred-decision"),
        },
        3,
    )
    yield Row("A pond of 20 callers and 100,000 females", rate["night"], "visits/s")
    yield Row(
        "Cost of a visit at ten times the females", rate["night"] / rate["ten times"], "times"
    )
    yield Row("Ten nights of 200 females at that pond, with theory", 200 / rate["usual"], "s")
    yield Row("Exact probabilities of 1,000 callers", 1 / rate["theory"], "s")
    yield Row("Exact repeatability among 200 callers", 1 / rate["repeats"], "s")
    yield Row("Exact latencies of a deferred decision", 1 / rate["deferral"], "s")
