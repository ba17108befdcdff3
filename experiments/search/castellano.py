"""Castellano (2015): does a simple, biased rule choose mates as well as Bayes' rule?

Run this file to write the report, or copy it and change the experiments. Each experiment returns
a table; `figures` draws the tables and `claims` tests the paper's statements on them.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from experiments.search import captions, claims, figures, tables
from experiments.search.captions import panel
from experiments.search.design import BEST, MAIN, NAMES, Model
from experiments.search.errata import CORRECTIONS
from matechoice import MateSearch, Result, Study, optimize, search, simulate

# The paper does not state the time to find a male; 20 comes nearest to its landmarks.
WORLD: dict[str, Any] = {"mean_quality": 10, "quality_sd": 3, "noise_sd": 3, "search_time": 20}
COSTS = [0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.14, 0.16, 0.18, 0.2]
BETWEEN = [0.005, 0.0075, 0.015, 0.03, 0.05, 0.07, 0.09, 0.11, 0.125, 0.13, 0.15, 0.17, 0.19]
QUICK_COSTS = [0.01, 0.02, 0.04, 0.06, 0.1, 0.12, 0.14, 0.18]

Seeds = Iterator[int]


def run(seeds: Seeds, females: int, **parameters: Any) -> Result:
    """One simulation in the paper's world, at the next seed."""
    settings = WORLD | parameters
    return simulate(MateSearch, rng=next(seeds), females=females, progress=False, **settings)


def first_impressions(seeds: Seeds, females: int) -> pd.DataFrame:
    """Figure 2: how impressions relate to quality, and the evidence that each carries."""
    result = run(seeds, females, gain=1, bound=1e-9)  # one look a male, recorded as her evidence
    looks = result.history(range(females))
    seen = looks["evidence"] + result.world.threshold
    return tables.impression_table(WORLD, looks["male_quality"], seen)


def accumulation(seeds: Seeds, females: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Figure 3: the evidence about a few males, look by look, and when decisions fall."""
    result = run(seeds, females, rule="obc", threshold=WORLD["mean_quality"] - 1, bound=4)
    looks = result.history(range(12)).query("males_met == 1").reset_index(names=["encounter", "n"])
    looks = looks[["encounter", "male_quality", "male_looks", "evidence", "accepted", "assessing"]]
    start = {"male_looks": 0, "evidence": result.world.initial_evidence}
    starts = looks.drop_duplicates("encounter").assign(**start, accepted=False, assessing=True)
    paths = pd.concat([starts, looks]).sort_values(["encounter", "male_looks"])
    times = search.decision_time_table(result.world, search.encounters(result), classes=40)
    return paths.assign(bound=result.world.bound), times


def discrimination(seeds: Seeds, females: int) -> pd.DataFrame:
    """Figure 4: acceptance and decision time against male quality, for unbiased rules."""
    tables = []
    for (noise_sd, bound), model in product([(1, 4), (3, 8)], MAIN):
        setting = model._asdict() | {"noise_sd": noise_sd, "bound": bound}
        result = run(seeds, females // 2, **setting)
        met = search.encounters(result, actions=4 * females)
        tables.append(search.response_table(result.world, met, classes=35).assign(**setting))
    return pd.concat(tables, ignore_index=True)


def best_strategies(
    seeds: Seeds, females: int, costs: Sequence[float], simulated: Sequence[Model]
) -> pd.DataFrame:
    """Figures 5 to 7: each rule's best strategy at each cost, and how females using it fare."""
    rows = []
    for cost, model in product(sorted(costs), NAMES):
        setting = model._asdict() | {"cost": cost}
        best = optimize(MateSearch, **WORLD | setting)
        row = setting | {"chooses": best.outcomes["looks"] > 0}
        if row["chooses"] and best.strategy:
            start = search.world(**WORLD | setting, **best.strategy).initial_evidence
            row |= {**best.strategy, "start": start}
        row |= {f"{name}_theory": value for name, value in best.outcomes.items()}
        if model in simulated and cost not in BETWEEN:
            agents = run(seeds, females, **setting, **best.strategy).outcomes
            for name in best.outcomes:
                row |= {name: agents[name].value, f"{name}_se": agents[name].se}
        rows.append(row)
    return pd.DataFrame(rows)


def study(seed: int, quick: bool = False) -> Study:
    """Figures 2 to 6, the best possible policy, and a verdict on each claim."""
    seeds = iter(np.random.default_rng(seed).integers(10**9, size=1000).tolist())
    females = 40_000 if quick else 500_000
    if quick:  # each rule that is simulated must first be compiled
        best = best_strategies(seeds, females, QUICK_COSTS, [*MAIN, BEST])
    else:
        best = best_strategies(seeds, females, COSTS + BETWEEN, list(NAMES))
    marks = tables.landmarks(WORLD)
    others = [] if quick else [tables.landmarks(WORLD | {"search_time": 15})]
    seen = first_impressions(seeds, females // 2)
    paths, times = accumulation(seeds, females)
    responses = discrimination(seeds, females)

    payoffs, shortfalls = tables.payoff_table(best), tables.shortfall_table(best, WORLD)
    decisions = tables.accumulation_table(paths, times)
    strategies = best[best["rule"].isin(["abc", "obc"])]
    return Study(
        name="castellano",
        title="Does a simple, biased rule choose mates as well as Bayes' rule?",
        citation=captions.CITATION,
        premise=captions.PREMISE,
        summary=captions.summary(WORLD, best),
        panels=[
            panel("figure-2", figures.plot_impressions(seen), seen),
            panel("figure-3", figures.plot_accumulation(paths, times), decisions),
            panel("figure-4", figures.plot_discrimination(responses, WORLD), responses),
            panel("figure-5", figures.plot_payoffs(payoffs), payoffs),
            panel("figure-6", figures.plot_strategies(strategies, WORLD), strategies),
            panel("figure-7", figures.plot_shortfalls(shortfalls), shortfalls),
        ],
        claims=[
            *claims.judge_speed_and_accuracy(WORLD),
            *claims.judge_payoffs(best),
            *claims.judge_landmarks(marks),
            *claims.judge_strategies(best),
            *claims.judge_rules(WORLD, best),
        ],
        corrections=CORRECTIONS,
        tables={"Where choice ends and the biases change sign": pd.concat([marks, *others])},
        seed=seed,
        parameters=WORLD | {"females": females},
    )


if __name__ == "__main__":
    print(study(seed=1).save())
