"""The theory and the optimisers of mate search, which sweeps and the server call at every point."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.timing import Row, rates
from matechoice import MateSearch, optimize, theory

MODELS: dict[str, dict[str, Any]] = {
    "abc walk": {"rule": "abc"},
    "obc walk": {"rule": "obc"},
    "abc diffusion": {"rule": "abc", "process": "diffusion"},
    "obc diffusion": {"rule": "obc", "process": "diffusion"},
    "optimal": {"rule": "optimal"},
    "threshold": {"rule": "threshold"},
    "best-of-n": {"rule": "best-of-n"},
}
# What makes each harder: ten times the usual size, rivals or experience.
HARDER: dict[str, tuple[Callable[..., Any], str, dict[str, Any]]] = {
    "theory of the abc walk at ten times the bound": (theory, "abc walk", {"bound": 40}),
    "theory of the obc walk at ten times the bound": (theory, "obc walk", {"bound": 40}),
    "theory of the abc diffusion at ten times the bound": (theory, "abc diffusion", {"bound": 40}),
    "the best policy at ten times the horizon": (theory, "optimal", {"cost": 0.004}),
    "the best abc walk at a tenth of the cost": (optimize, "abc walk", {"cost": 0.004}),
    "theory of the abc walk among 3 males at once": (theory, "abc walk", {"males_at_once": 3}),
    "theory of the abc walk after 10 males heard": (theory, "abc walk", {"males_heard": 10}),
}
_CALLS = itertools.count()


def job(function: Callable[..., Any], **world: Any) -> Callable[[int], float]:
    def call(_: int) -> float:
        calls, end = 0, time.process_time() + 0.1
        while time.process_time() < end:
            # Every call has a world of its own, so that none is answered from a cache.
            function(MateSearch, search_time=20 + 1e-9 * next(_CALLS), **world)
            calls += 1
        return calls

    return call


def measure() -> Iterator[Row]:
    for function in theory, optimize:
        jobs = {name: job(function, **world) for name, world in MODELS.items()}
        for name, rate in rates(jobs, 3).items():
            yield Row(f"Search, {function.__name__} of {name}", 1000 / rate, "ms")
    for what, (function, name, change) in HARDER.items():
        usual = MODELS[name]
        rate = rates({"usual": job(function, **usual), "hard": job(function, **usual | change)}, 3)
        yield Row(f"Cost of {what}", rate["usual"] / rate["hard"], "times")
