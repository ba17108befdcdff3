"""Lange & Dukas (2009): can a male fly learn whom to court with very little arithmetic?

Run this file to write the report, or copy it and change the experiments. Each experiment returns
a table; `figures` draws the tables and `claims` holds the paper's statements against them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from experiments.courtship import captions, claims, design, figures, model_figures, tables
from experiments.courtship.captions import panel
from experiments.courtship.design import (
    LEARNERS,
    REPLICATES,
    VISIBLE_PREVALENCE,
    WIDE_STARTS,
    run_each,
    run_grid,
)
from experiments.courtship.errata import CORRECTIONS
from experiments.courtship.findings import Grid
from matechoice import Courtship, Study, courtship, optimize, simulate

ALTERNATIVES = ("half_knowledge", "ignore_uncourted", "step_memory")
SLOPES = (0.9, 0.95, 1.05, 1.1)
POPULATIONS = ((0.1, 0.8), (0.2, 0.6))  # (beta, gamma)
DRAWN_POPULATIONS = {"Full model, β = 0.2, γ = 0.6": (0.2, 0.6), "Limit, β → 0, γ → 1": (0.0, 1.0)}
SEX_RATIOS = (0.001, 0.01, 0.1, 1.0)
UNDISTURBED: dict[str, Any] = {
    "males": 1,
    "strategy": "fixed",
    "mating_resets": False,
    "replicates": 1,
}


def one_female(beta: float, gamma: float, rng: np.random.Generator) -> pd.DataFrame:
    """A Mesa agent followed for a week, at each step of her model."""
    model = Courtship(
        **UNDISTURBED, females=1, beta=beta, gamma=gamma, prevalence=VISIBLE_PREVALENCE,
        lifetime=7 * 1440, rng=rng, record_every=1,
    )  # fmt: skip
    model.run_model()
    her = model.datacollector.get_agent_vars_dataframe().query("kind == 'FemaleFly'")
    stage = np.where(her["accepting"], "accepting", "refusing")
    return her[["attractiveness"]].assign(stage=stage, day=her["clock"] / 1440)


def cycled_pool(beta: float, gamma: float, females: int, rng: np.random.Generator) -> pd.DataFrame:
    """A pool after five cycles, by when it owes nothing to the way in which it was started."""
    return simulate(
        Courtship, **UNDISTURBED, females=females, beta=beta, gamma=gamma, lifetime=5 * 1440,
        rng=rng, progress=False,
    ).partners()  # fmt: skip


def female_cycles(females: int, rng: np.random.Generator) -> Iterator[tables.Cycle]:
    """Figure 2: one female and a pool of them, in the full model and in its limit."""
    for name, (beta, gamma) in DRAWN_POPULATIONS.items():
        yield tables.Cycle(
            name,
            stages=tables.stage_lengths(beta, gamma),
            her=one_female(beta, gamma, rng),
            densities=courtship.densities(courtship.world(beta=beta, gamma=gamma)),
            pool=cycled_pool(beta, gamma, females, rng),
        )


def competition(males: int, rng: np.random.Generator, learners: bool = True) -> pd.DataFrame:
    """Matings against the sex ratio: the mean field throughout, and simulated pools at four."""
    alone = courtship.optimal_threshold(courtship.world())
    rows: list[dict[str, Any]] = []
    settings: list[dict[str, Any]] = []
    for ratio in np.union1d(np.logspace(-3, 0, 16).round(6), SEX_RATIOS):
        pool = {"males": males, "females": round(males / ratio)}
        world = courtship.world(**pool)
        reply = courtship.optimal_threshold(world)
        kept: dict[str, float | None] = {"best without rivals": alone, "best reply": reply}
        if learners:
            kept["linear learners"] = None
        for name, threshold in kept.items():
            row = {"sex_ratio": ratio, "threshold_kept": name}
            setting: dict[str, Any] = {**pool, "replicates": REPLICATES}
            if threshold is not None:
                setting |= {"strategy": "fixed", "initial_threshold": threshold}
                expected = world.lifetime * courtship.mean_field(world, threshold).mating_rate
                row |= {"threshold": threshold, "matings_theory": expected}
            if ratio in SEX_RATIOS:
                row["run"] = len(settings)
                settings.append(setting)
            rows.append(row)
    outcomes = ["matings", "matings_se", "final_threshold", "final_threshold_se"]
    runs = run_each(settings, rng)[["males", "females", "rng", *outcomes]]
    return pd.DataFrame(rows).join(runs, on="run").drop(columns="run")


def study(seed: int, quick: bool = False) -> Study:
    """Figures 2 to 8, the effect of the sex ratio, and a verdict on each claim."""
    rng, best = np.random.default_rng(seed), optimize(Courtship)
    threshold = best.strategy["initial_threshold"]
    males = 400 if quick else design.PAPER_MALES  # for each cell and initial threshold

    # The paper's experiments: five strategies, then the linear one with other slopes.
    everyone = run_grid(rng, males, strategy=("fixed", *LEARNERS))
    learners = everyone[everyone["strategy"] != "fixed"]
    scaled = run_grid(rng, males, strategy=["linear"], slope_scale=SLOPES)

    # What the paper leaves open: its learning equations, its starts and its other populations.
    readings = {"default": learners.assign(reading="default")}
    readings |= {name: run_grid(rng, males // 5, reading=[name]) for name in ALTERNATIVES}
    wide = run_grid(rng, males, memory=[1], knowledge=[1], initial_threshold=WIDE_STARTS)
    others = pd.concat(
        [run_grid(rng, males // 10, beta=[beta], gamma=[gamma]) for beta, gamma in POPULATIONS],
        ignore_index=True,
    )
    rivals = competition(20 if quick else 100, rng, learners=not quick)

    # The model itself: its females, and the best threshold for each belief about them.
    cycles = list(female_cycles(100_000 if quick else 500_000, rng))
    beliefs, curves = tables.surfaces(), tables.costs()
    costs = pd.concat([curves, beliefs[["u", "v", "relative_cost"]]], ignore_index=True)

    cells = tables.over_starts(everyone).assign(
        best_threshold=threshold, best_fixed_matings=best.outcomes["matings"]
    )
    errors, slopes = tables.sampling_errors(everyone), tables.slope_changes(scaled, learners)
    gains = tables.over_starts(pd.concat(readings.values(), ignore_index=True))
    elsewhere = tables.over_starts(others)
    grids = {name: Grid.of(runs, threshold) for name, runs in readings.items()}
    summary, evidence = claims.by_reading(grids)
    return Study(
        name="lange-dukas",
        title="Can a small brain learn whom to court?",
        citation=captions.CITATION,
        premise=captions.PREMISE,
        summary=captions.summary(males),
        panels=[
            panel("figure-2", model_figures.plot_cycles(cycles), tables.cycle_table(cycles)),
            panel("figure-3", model_figures.plot_surfaces(beliefs), beliefs),
            panel("figure-4", model_figures.plot_costs(curves, beliefs), costs),
            panel("figure-5", figures.plot_success(cells), cells),
            panel("figure-6", figures.plot_errors(errors), errors),
            panel("figure-7", figures.plot_thresholds(cells), cells),
            panel("figure-8", figures.plot_slopes(slopes), slopes),
            panel("readings", figures.plot_gains(gains, ["reading"]), gains),
            panel("populations", figures.plot_gains(elsewhere, ["beta", "gamma"]), elsewhere),
            panel("sex-ratio", figures.plot_competition(rivals), rivals),
        ],
        claims=[
            *claims.judge_theory(errors),
            claims.judge_size(grids["default"], wide),
            *claims.judge_strategies(grids),
            *claims.judge_slopes(slopes),
            claims.judge_populations(grids["default"], others),
        ],
        corrections=CORRECTIONS,
        tables={"Verdicts under each reading": summary, "What those verdicts rest on": evidence},
        seed=seed,
        parameters={"males": males, "initial_thresholds": design.STARTS, "levels": design.LEVELS},
    )


if __name__ == "__main__":
    print(study(seed=1).save())
