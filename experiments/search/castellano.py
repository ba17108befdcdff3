"""Castellano (2015): does a simple, biased rule choose mates as well as Bayes' rule?

Run this file to write the report, or copy it and change the experiments. Each experiment returns
a table; `figures` draws the tables and `claims` holds the paper's statements against them.
"""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from experiments.search import claims, errata, figures
from experiments.search.landmarks import landmarks
from experiments.search.summary import summary
from matechoice import MateSearch, Result, Study, optimize, search, simulate

# The paper does not state the time to find a male; 20 comes nearest to its landmarks.
WORLD = {"mean_quality": 10.0, "quality_sd": 3.0, "noise_sd": 3.0, "search_time": 20.0}
COSTS = [0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.14, 0.16, 0.18, 0.2]
QUICK_COSTS = [0.01, 0.04, 0.08, 0.12, 0.18]
BETWEEN = [0.005, 0.015, 0.03, 0.05, 0.07, 0.09, 0.11, 0.125, 0.13, 0.15, 0.17, 0.19]  # theory only
DIFFUSIONS = [(rule, "diffusion") for rule in ("abc", "obc", "obc_plugin", "obc_mixed")]
WALKS = [("abc", "walk"), ("obc", "walk")]


def run(seeds: Iterator[int], females: int, **parameters: Any) -> Result:
    return simulate(
        MateSearch, rng=next(seeds), females=females, progress=False, **WORLD | parameters
    )


def first_impressions(seeds: Iterator[int], females: int) -> pd.DataFrame:
    """Figure 2: how impressions relate to quality, and the evidence that each carries."""
    result = run(seeds, females, gain=1, bound=1e-9)  # one look a male, recorded as her evidence
    world, looks = result.world, result.history(range(females))
    quality, seen = looks["male_quality"], looks["evidence"] + world.threshold
    mean, spread, noise = world.mean_quality, world.quality_sd, world.noise_sd
    value = mean + spread * np.linspace(-4, 4, 97)
    width = value[1] - value[0]

    def count(values: Any) -> Any:
        return np.histogram(values, np.append(value, value[-1] + width) - width / 2)[0]

    table = pd.DataFrame({"value": value})
    good = mean + 1.5 * spread
    for name, values, centre, sd in [
        ("quality", quality, mean, spread),
        ("impression", seen, mean, np.hypot(spread, noise)),
        ("one_male", seen - quality + good, good, noise),
    ]:
        table[name] = count(values) / (len(values) * width)
        table[f"{name}_se"] = np.sqrt(count(values)) / (len(values) * width)
        table[f"{name}_theory"] = [NormalDist(centre, sd).pdf(x) for x in value]
    above, below = count(seen[quality > mean]), count(seen[quality <= mean])
    above, below = (np.where(np.minimum(above, below) >= 5, n, np.nan) for n in (above, below))
    table["log_odds"], table["log_odds_se"] = np.log(above / below), np.sqrt(1 / above + 1 / below)
    for name, rule in ("log_odds_theory", "obc"), ("linear_theory", "abc"):
        table[name] = search.evidence_curve(search.world(rule=rule, **WORLD), value)["evidence"]
    return table


def accumulation(seeds: Iterator[int], females: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Figure 3: the evidence about a few males, look by look, and when decisions fall."""
    result = run(seeds, females, rule="obc", threshold=9, bound=4)
    looks = result.history(range(12)).query("males_met == 1").reset_index()
    paths = looks[["agent", "male_quality", "male_looks", "evidence"]]
    start = paths.groupby("agent").head(1)
    start = start.assign(male_looks=0, evidence=result.world.initial_evidence)
    paths = pd.concat([start, paths]).assign(bound=result.world.bound)
    times = search.decision_time_table(result.world, search.encounters(result))
    return paths.sort_values(["agent", "male_looks"]), times


def discrimination(seeds: Iterator[int], females: int) -> pd.DataFrame:
    """Figure 4: acceptance and decision time against male quality, for unbiased rules."""
    tables = []
    for noise_sd, bound in (1, 4), (3, 8):
        for rule, process in [*DIFFUSIONS[:2], *WALKS]:
            setting = {"rule": rule, "process": process, "noise_sd": noise_sd, "bound": bound}
            result = run(seeds, females, **setting)
            met = search.encounters(result, actions=4 * females)
            tables.append(search.response_table(result.world, met, classes=36).assign(**setting))
    return pd.concat(tables, ignore_index=True)


def best_strategies(seeds: Iterator[int], females: int, costs: Sequence[float]) -> pd.DataFrame:
    """Figures 5 to 7: each rule's best strategy at each cost, and how females using it fare."""
    rows = []
    for cost in sorted(costs):
        for rule, process in [*DIFFUSIONS, *WALKS, ("optimal", "walk"), ("random", "walk")]:
            setting = {"rule": rule, "process": process, "cost": cost}
            best = optimize(MateSearch, **WORLD | setting)
            row = setting | {"chooses": best.outcomes["looks"] > 0}
            if row["chooses"] and best.strategy:
                start = search.world(**WORLD | setting | best.strategy).initial_evidence
                row |= {**best.strategy, "start": start}
            row |= {f"{name}_theory": value for name, value in best.outcomes.items()}
            if cost not in BETWEEN:
                agents = run(seeds, females, **setting, **best.strategy).outcomes
                for name in best.outcomes:
                    row |= {name: agents[name].value, f"{name}_se": agents[name].se}
            rows.append(row)
    return pd.DataFrame(rows)


def study(seed: int, quick: bool = False) -> Study:
    seeds = iter(np.random.default_rng(seed).integers(10**9, size=1000).tolist())
    females = 20_000 if quick else 500_000
    impressions = first_impressions(seeds, females)
    paths, times = accumulation(seeds, females)
    responses = discrimination(seeds, females)
    best = best_strategies(seeds, females, QUICK_COSTS if quick else COSTS + BETWEEN)
    marks = landmarks(WORLD, best, tolerance=2e-3 if quick else 1e-4)
    tables = {"Where choice ends and the biases change sign": marks}
    if not quick:
        quicker = landmarks(WORLD | {"search_time": 15.0}, best, tolerance=5e-4)
        tables["The same if a male takes 15 looks to find"] = quicker
    return Study(
        name="castellano",
        title="Does a simple, biased rule choose mates as well as Bayes' rule?",
        citation="Castellano (2015). Bayes' rule and bias roles in the evolution of decision "
        "making. Behavioral Ecology.",
        summary=summary(WORLD, best),
        panels=[
            figures.impressions(impressions),
            figures.accumulation(paths, times),
            figures.discrimination(responses),
            figures.payoffs(best),
            figures.strategies(best, WORLD),
            figures.against_the_best(best, WORLD),
        ],
        claims=claims.judge(WORLD, best, marks),
        corrections=errata.CORRECTIONS,
        tables=tables,
        seed=seed,
        parameters=WORLD | {"females": females},
    )


if __name__ == "__main__":
    print(study(seed=1).save())
