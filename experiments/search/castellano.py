"""Castellano (2015): does a simple, biased rule choose mates as well as Bayes' rule?

Run this file to write the report, or copy it and change the experiments. Each experiment returns
a table; `figures` draws the tables and `claims` tests the paper's statements on them.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from experiments.search import (
    arguments,
    captions,
    claims,
    errata,
    figures,
    findings,
    measures,
    tables,
)
from experiments.search.captions import panel
from experiments.search.design import (
    ABC,
    ABC_WALK,
    ALL_READINGS,
    BEST,
    DIFFUSIONS,
    FIGURE_4,
    MIXED,
    NAMES,
    OBC_WALK,
    Model,
)
from matechoice import MateSearch, Result, Study, optimize, search, simulate, theory

# The paper does not state the time to find a male; 20 comes nearest to where it ends choice.
WORLD: dict[str, Any] = {"mean_quality": 10, "quality_sd": 3, "noise_sd": 3, "search_time": 20}
COSTS = [0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.14, 0.16, 0.18, 0.2]
BETWEEN = [0.005, 0.0075, 0.015, 0.03, 0.05, 0.07, 0.09, 0.11, 0.125, 0.13, 0.15, 0.17, 0.19]
QUICK_COSTS = [0.01, 0.02, 0.04, 0.06, 0.1, 0.12, 0.14, 0.18]
SEARCH_TIMES = [12, 15, 20, 25]  # at which the paper's landmarks are sought
GROUPS = [1, 2, 3, 4, 6, 8, 10]
HEARD = [2, 10, 50]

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


def discrimination(seeds: Seeds, females: int, models: Sequence[Model]) -> pd.DataFrame:
    """Figure 4: acceptance and decision time against male quality, for unbiased rules."""
    tables = []
    for (noise_sd, bound), model in product(FIGURE_4, models):
        setting = model._asdict() | {"noise_sd": noise_sd, "bound": bound}
        result = run(seeds, females // 2, **setting)
        met = search.encounters(result, actions=4 * females)
        tables.append(search.response_table(result.world, met, classes=35).assign(**setting))
    return pd.concat(tables, ignore_index=True)


def best_strategies(
    seeds: Seeds, females: int, costs: Sequence[float], simulated: Sequence[Model], **changes: Any
) -> pd.DataFrame:
    """Figures 5 to 7: each rule's best strategy at each cost, and how females using it fare."""
    rows = []
    for cost, model in product(sorted(costs), NAMES):
        setting = model._asdict() | {"cost": cost} | changes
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


def outcomes(seeds: Seeds, females: int, **setting: Any) -> dict[str, Any]:
    """A row of outcomes from theory and, if there are any `females`, from them too."""
    expected = dict(theory(MateSearch, **WORLD | setting).values)
    expected["acceptance"] = search.first_response(search.world(**WORLD | setting))["acceptance"]
    names = ["mate_quality", "time", "looks", "acceptance"]
    row = setting | {f"{name}_theory": expected[name] for name in names}
    if females:
        agents = run(seeds, females, **setting).agents().rename(columns={"clock": "time"})
        agents["acceptance"] = agents["males_met"] == setting.get("males_at_once", 1)
        for name in names:
            row |= {name: agents[name].mean(), f"{name}_se": agents[name].sem()}
    return row


def simultaneous_choice(
    seeds: Seeds, females: int, simulated: Sequence[Model]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Our Figure 8: a male's chance among rivals, and her outcomes, by the size of a group."""
    responses = []
    for size in 1, 2, 6:
        result = run(seeds, females, **ABC._asdict(), males_at_once=size)
        table = search.response_table(result.world, search.encounters(result, females), classes=20)
        responses.append(table.assign(**ABC._asdict(), males_at_once=size))
    races = [
        outcomes(seeds, females * (model in simulated), **model._asdict(), males_at_once=size)
        for model, size in product(ALL_READINGS, GROUPS)
    ]
    return pd.concat(responses, ignore_index=True), pd.DataFrame(races)


def social_experience(seeds: Seeds, females: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Our Figure 9: females reared with calls or in silence, and with poor calls or good."""
    mean, abc = WORLD["mean_quality"], ABC._asdict()
    qualities = mean + WORLD["quality_sd"] * np.linspace(-1, 1, 7)
    rearing = [
        outcomes(seeds, females, **abc, males_heard=heard, heard_quality=mean, threshold=expected)
        for heard, expected in product([0, *HEARD], qualities)
    ]
    experience = [
        outcomes(seeds, females, **abc, males_heard=heard, heard_quality=quality)
        for heard, quality in product(HEARD, qualities)
    ]
    return pd.DataFrame(rearing), pd.DataFrame(experience)


def study(seed: int, quick: bool = False) -> Study:
    """Figures 2 to 6, three of our own, and a verdict on each claim."""
    seeds = iter(np.random.default_rng(seed).integers(10**9, size=1000).tolist())
    females = 30_000 if quick else 150_000
    # Each rule that is simulated must first be compiled, so a quick run takes fewer.
    diffusions = [ABC, MIXED] if quick else DIFFUSIONS
    costs = QUICK_COSTS if quick else COSTS + BETWEEN
    walks = [ABC_WALK, OBC_WALK] if quick else [ABC_WALK, OBC_WALK, BEST]
    best = best_strategies(seeds, females, costs, [*diffusions, *walks])
    others = (WORLD | {"search_time": t} for t in SEARCH_TIMES if t != WORLD["search_time"])
    marks = pd.concat([tables.landmarks(WORLD), *(tables.landmarks(w, DIFFUSIONS) for w in others)])
    seen = first_impressions(seeds, females // 2)
    paths, times = accumulation(seeds, females)
    responses = discrimination(seeds, females, diffusions)
    raced = [ABC] if quick else [ABC, MIXED, ABC_WALK, OBC_WALK]
    rivals, races = simultaneous_choice(seeds, females // 5, raced)
    rearing, experience = social_experience(seeds, females // 5)

    found = [*findings.on_the_rules(WORLD, best, marks), findings.on_rivals(races)]
    if not quick:
        sooner = best_strategies(seeds, 0, [*COSTS, 0.22, 0.23], [], search_time=15)
        judged = [[*claims.judge_payoffs(b), *claims.judge_strategies(b)] for b in (best, sooner)]
        found.append(findings.on_search_time(judged[0], judged[1], 15))

    payoffs, shortfalls = tables.payoff_table(best), tables.shortfall_table(best, WORLD)
    decisions = tables.accumulation_table(paths, times)
    strategies = pd.concat([tables.rows_of(best, model) for model in DIFFUSIONS])
    in_groups = tables.by_panel({"a": rivals, "b, c": races})
    after_calls = tables.by_panel({"a": rearing, "b, c": experience})
    return Study(
        name="castellano",
        title="Does a simple, biased rule choose mates as well as Bayes' rule?",
        citation=captions.CITATION,
        premise=captions.PREMISE,
        readings=captions.READINGS,
        summary=captions.summary(WORLD, best),
        panels=[
            panel("figure-2", figures.plot_impressions(seen), seen),
            panel("figure-3", figures.plot_accumulation(paths, times), decisions),
            panel("figure-4", figures.plot_discrimination(responses, WORLD), responses),
            panel("figure-5", figures.plot_payoffs(payoffs), payoffs),
            panel("figure-6", figures.plot_strategies(strategies, WORLD), strategies),
            panel("figure-7", figures.plot_shortfalls(shortfalls), shortfalls),
            panel("figure-8", figures.plot_races(rivals, races), in_groups),
            panel("figure-9", figures.plot_experience(rearing, experience), after_calls),
        ],
        claims=[
            *claims.judge_speed_and_accuracy(WORLD),
            *claims.judge_payoffs(best),
            *claims.judge_landmarks(marks),
            *claims.judge_strategies(best),
            *claims.judge_rules(WORLD, best),
            arguments.calls_slow_choice(rearing),
            arguments.poor_calls_raise_acceptance(experience),
            arguments.good_calls_raise_choosiness(experience),
            arguments.races_choose_well(measures.two_males(WORLD), races),
        ],
        findings=found,
        corrections=errata.CORRECTIONS,
        damage=errata.DAMAGE,
        choices=errata.CHOICES,
        tables={"Where choice ends and the biases change sign": marks},
        seed=seed,
        parameters=WORLD | {"females": females},
    )


if __name__ == "__main__":
    print(study(seed=1).save())
