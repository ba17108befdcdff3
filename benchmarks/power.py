"""Exact power and sample sizes, from Python and from the command line."""

from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.timing import Row, in_a_new_process, rates
from matechoice import chorus, power

DESIGNS = {
    "two-choice": {"design": "two-choice"},
    "one-choice": {"design": "one-choice"},
    "referent": {"design": "referent"},
    "referent, dropping non-responders": {"design": "referent", "non_responders": "dropped"},
}


def seconds(job: Callable[[], Any]) -> float:
    def once(_: int) -> float:
        job()
        return 1

    return 1 / rates({"job": once}, 3)["job"]


def measure() -> Iterator[Row]:
    for name, design in DESIGNS.items():
        for females, ceiling in (500, 1000), (5000, None):
            plan = {**design, "preferences": (0.2, 0), "females": females}
            took = 1000 * seconds(lambda plan=plan: power(**plan))
            yield Row(f"Power at {females:,} females, {name}", took, "ms", ceiling, at_most=True)
    for share in 0.75, 0.55, 0.516:
        plan = {"share": share, "response_rate": 0.7}
        fewest = chorus.compare_designs(**plan)["females"][0]
        took = seconds(lambda plan=plan: chorus.compare_designs(**plan))
        yield Row(f"Sample sizes of all three designs, from {fewest:,} females", took, "s")
    for design in "two-choice", "referent":
        words = "power", "--design", design, "--preferences", "0.2,0", "--females", "500"
        took = min(in_a_new_process(*words)[0] for _ in range(3))
        yield Row(f"matechoice power at 500 females, {design}", took, "s", 1.5, at_most=True)
