"""Is z standard normal when animals or replicates are few, and outcomes are rare or discrete?

    python -m verification.calibration [--seeds N]

Each setting is run at many seeds. Exits 1 if any outcome's z passes ±3 in over 1.5% of them, where
a normal score does so in 0.27%.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import pandas as pd

from matechoice import simulate

Setting = tuple[str, dict[str, Any]]

FIXED = {"strategy": "fixed"}
SPARED = FIXED | {"males": 10, "females": 2000, "mating_resets": False}
QUIET_POND = {"callers": 2, "threshold": 2, "pond_size": 20, "distance_cost": 0.5, "females": 60}
UNEQUAL = {"preferences": [1, -1.5]}
RARE_POND = UNEQUAL | {"pond_size": 20, "females": 5, "replicates": 60}
SECOND_LOOKS = {"looks": 3, "margin": 0.2}
SETTINGS: list[Setting] = [
    *(("search", {"females": n}) for n in (2, 5, 30)),
    ("search", {"females": 30, "rule": "threshold", "threshold": 4}),
    ("search", {"females": 20, "process": "diffusion", "noise_sd": 0.1}),
    ("search", {"females": 20, "males": 10, "rule": "random", "replicates": 3}),
    *(("courtship", FIXED | {"males": n, "lifetime": t}) for n in (5, 30) for t in (30, 600)),
    *(("courtship", SPARED | {"replicates": n}) for n in (3, 5)),
    *(("chorus", UNEQUAL | {"females": n}) for n in (5, 30, 300)),
    *(("chorus", QUIET_POND | {"replicates": n}) for n in (2, 5)),
    ("chorus", UNEQUAL | {"pond_size": 20, "females": 60, "replicates": 5}),
    *(("chorus", RARE_POND | more) for more in ({}, {"females": 2}, {"threshold": 3})),
    ("chorus", RARE_POND | {"preferences": [1, 1], "replicates": 10}),
    ("chorus", RARE_POND | {"distance_cost": 0.5, "replicates": 20}),
    ("chorus", RARE_POND | SECOND_LOOKS),
    ("chorus", UNEQUAL | SECOND_LOOKS | {"females": 100}),
    ("search", {"females": 2, "replicates": 15}),
    ("courtship", FIXED | {"males": 2, "lifetime": 30, "replicates": 15}),
    ("chorus", UNEQUAL | {"females": 2, "replicates": 15}),
]


def scores_over_seeds(setting: Setting, seeds: int) -> pd.DataFrame:
    """One row a seed and one column an outcome, for the outcomes that have theory and vary."""
    model, parameters = setting
    runs = (simulate(model, rng=s, threads=1, progress=False, **parameters) for s in range(seeds))
    scores = pd.DataFrame([run.table().set_index("outcome")["z"] for run in runs])
    return scores.loc[:, scores.abs().max() > 0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=1000)
    with ProcessPoolExecutor() as pool:
        tables = pool.map(partial(scores_over_seeds, seeds=parser.parse_args().seeds), SETTINGS)
        worst = 0.0
        for (model, parameters), scores in zip(SETTINGS, tables, strict=True):
            beyond = (scores.abs() > 3).mean()
            summary = {"mean": scores.mean(), "sd": scores.std(), "beyond_3": beyond}
            summary |= {"largest": scores.abs().max(), "no_z": scores.isna().mean()}
            print(model, parameters, pd.DataFrame(summary).round(3), "", sep="\n")
            worst = max(worst, beyond.max())
    return int(worst > 0.015)


if __name__ == "__main__":
    sys.exit(main())
