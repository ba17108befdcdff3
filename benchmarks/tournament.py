"""How long a tournament takes, and how near tuning by simulation comes to the exact optimum."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from analysis.results.prediction import optimize, theory
from benchmarks.own_rules import as_a_users_own
from benchmarks.timing import Row
from experiments.plugins import load_plugin
from experiments.strategies.tournament.run import tournament

BUILT_IN = ["abc", "obc", "optimal", "random", "threshold", "best-of-n"]
ONE_WORLD: dict[str, Any] = {"costs": (), "noises": ()}


def seconds(rules: list[str], **settings: Any) -> float:
    start = time.process_time()
    tournament(rules, rng=1, threads=1, progress=False, **settings)
    return time.process_time() - start


def measure() -> Iterator[Row]:
    load_plugin(Path(__file__).parents[1] / "examples/leaky_accumulator.py")
    seconds([*BUILT_IN, "leaky-accumulator"], females=1000, **ONE_WORLD)
    usual = seconds(BUILT_IN, **ONE_WORLD)
    yield Row("tournament: six built-in rules, one world", usual, "CPU s")
    growth = seconds(BUILT_IN, females=10**7, **ONE_WORLD) / usual
    yield Row("tournament: time at ten times the females", growth, "x", 11, at_most=True)
    yield Row("tournament: six built-in rules, nine worlds", seconds(BUILT_IN), "CPU s")
    own = ["leaky-accumulator"]
    yield Row("tournament: own rule of five parameters, nine worlds", seconds(own), "CPU s")

    copy, shortfalls = as_a_users_own("search", "abc"), []
    for seed, world in enumerate([{}, {"cost": 0.02}, {"noise_sd": 6}, {"search_time": 5}]):
        result = tournament([copy], rng=seed, progress=False, **ONE_WORLD, **world)
        found = theory("search", **world, **result.strategies[copy]).values["payoff"]
        best = optimize("search", **world).outcomes["payoff"]
        shortfalls.append(100 * (best - found) / (result.optimal_payoff - result.no_choice_payoff))
    what = "tournament: gain missed by tuning abc by simulation, worst of four worlds"
    yield Row(what, max(shortfalls), "%", 1, at_most=True)
