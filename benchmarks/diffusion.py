"""The exact diffusion against ssm-simulators, which this needs installed, in speed and in bias."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from ssms.basic_simulators.simulator import simulator

from benchmarks.timing import Row, rates
from matechoice import MateSearch, simulate

DRIFT, BOUND, START = 0.5, 1.0, 0.3  # at unit noise
# Males all alike, found in no time: each female repeats this one diffusion until it ends above.
SAME_MALES = {
    "process": "diffusion", "mean_quality": DRIFT, "quality_sd": 1e-9, "noise_sd": 1, "gain": 1,
    "threshold": 0, "bound": BOUND, "start": START, "search_time": 0,
}  # fmt: skip
ACCEPTANCE = math.expm1(-2 * DRIFT * (BOUND + START)) / math.expm1(-4 * DRIFT * BOUND)
MEAN_TIME = (BOUND * (2 * ACCEPTANCE - 1) - START) / DRIFT


def peer(seed: int, trials: int = 50_000) -> NDArray[np.float64]:
    theta = {"v": DRIFT, "a": BOUND, "z": (START + BOUND) / (2 * BOUND), "t": 0.0}
    return np.ravel(simulator(theta, "ddm", n_samples=trials, random_state=seed)["rts"])


def ours(seed: int, females: int = 3_000_000) -> float:
    run = simulate(MateSearch, females=females, rng=seed, threads=1, progress=False, **SAME_MALES)
    return females * run.outcomes["males_met"].value


def measure() -> Iterator[Row]:
    rate = rates({"peer": lambda seed: len(peer(seed)), "ours": ours})
    yield Row("Diffusion in ssm-simulators", rate["peer"], "decisions/s")
    yield Row("Exact diffusion against ssm-simulators", rate["ours"] / rate["peer"], "times", 60)
    times = peer(1, 400_000)
    yield Row("Bias in its mean decision time", 100 * (times.mean() / MEAN_TIME - 1), "%")
    outcomes = simulate(MateSearch, females=30_000_000, rng=1, **SAME_MALES).outcomes
    yield Row("Bias in ours", 100 * (outcomes["time"].value * ACCEPTANCE / MEAN_TIME - 1), "%")
    for name, expected in (("time", MEAN_TIME / ACCEPTANCE), ("males_met", 1 / ACCEPTANCE)):
        gap = abs(outcomes[name].value - expected) / outcomes[name].se
        yield Row(f"Our {name} from the formula", gap, "SEs", 3, at_most=True)
