"""A user's rule against the same rule built in, and what its first run costs."""

import time
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from analysis.results.catalogue import model_class
from analysis.results.simulation import simulate
from benchmarks.timing import Row, rates

# The model, the rule to copy, the parameter that counts animals, and a large count.
CASES = [
    ("search", "abc", "females", 500_000),
    ("search", "best-of-n", "females", 2_000_000),
    ("courtship", "linear", "males", 20_000),
    ("chorus", "strongest", "females", 3_000_000),
]


def as_a_users_own(model: str, name: str) -> str:
    """Register the code of a built-in rule as if a user had typed it, and give its new name."""
    book = model_class(model).rulebook
    original = book.rules[name][0].function
    copy = FunctionType(original.__code__, original.__globals__)
    copy.__module__, copy.__annotations__ = "__main__", original.__annotations__
    book(f"own-{name}")(copy)
    return f"own-{name}"


def job(model: str, repeats: int = 1, **settings: Any) -> Callable[[int], float]:
    def run(seed: int) -> float:
        for _ in range(repeats):
            simulate(model, rng=seed, threads=1, progress=False, **settings)
        return repeats

    return run


def measure() -> Iterator[Row]:
    for model, name, animals, many in CASES:
        book = model_class(model).rulebook
        rules = {"built in": name, "own": as_a_users_own(model, name)}
        job(model, **{book.parameter: name})(0)
        start = time.process_time()
        job(model, **{book.parameter: rules["own"]})(0)
        yield Row(f"own {name}: first run, compiling included", time.process_time() - start, "s")
        sizes = {
            f"{many:,} {animals}": {animals: many},
            f"{many // 500:,} Mesa agents": {animals: many // 500, "engine": "mesa"},
        }
        for size, settings in sizes.items():
            jobs = {k: job(model, **settings, **{book.parameter: v}) for k, v in rules.items()}
            speed = rates(jobs, repeats=7)
            ratio = speed["built in"] / speed["own"]
            yield Row(f"own {name}, {size}: time over built in", ratio, "x", 1.1, at_most=True)
    speed = rates({rule: job("search", 100, rule=rule, females=10) for rule in ("abc", "own-abc")})
    extra = 1 / speed["own-abc"] - 1 / speed["abc"]
    yield Row("own abc: checking for edits, at each later run", 1000 * extra, "ms")
