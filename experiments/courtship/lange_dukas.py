"""Lange & Dukas (2009): can a male fly learn whom to court with very little arithmetic?

Run this file to write the report, or copy it and change the experiments. Each experiment returns
a table; `figures` draws the tables and `claims` holds the paper's statements against them.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from experiments.courtship import (
    captions,
    claims,
    design,
    errata,
    extension_figures,
    figures,
    model_figures,
    our_findings,
    tables,
)
from experiments.courtship.captions import panel
from experiments.courtship.design import (
    LEARNERS,
    LEVELS,
    MAIN_READINGS,
    NO_CHANGE,
    RAPID,
    READINGS,
    REPLICATES,
    SHIFT,
    STARTS,
    VISIBLE_PREVALENCE,
    WIDE_STARTS,
    run_each,
    run_grid,
)
from experiments.courtship.findings import Grid
from matechoice import Courtship, Study, courtship, optimize, simulate

FEW_LEVELS = (0.0, 0.5, 1.0)  # of memory and of knowledge, in the lesser experiments
SLOPES = (0.9, 0.95, 1.05, 1.1)
RATES = (NO_CHANGE, 0.002, RAPID, 0.1)  # changes of the environment a minute
SHIFTS = (0.25, SHIFT, 0.75)
POPULATIONS = ((0.01, 0.98), (0.1, 0.8), (0.2, 0.6))  # (beta, gamma)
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
    """Figure 2: the full model and its limit, with one simulated female and a pool, if any."""
    for name, (beta, gamma) in DRAWN_POPULATIONS.items():
        yield tables.Cycle(
            name,
            stages=tables.stage_lengths(beta, gamma),
            her=one_female(beta, gamma, rng) if females else None,
            densities=courtship.densities(courtship.world(beta=beta, gamma=gamma)),
            pool=cycled_pool(beta, gamma, females, rng) if females else None,
        )


def competition(males: int, rng: np.random.Generator, simulated: bool = True) -> pd.DataFrame:
    """Matings against the sex ratio: the mean field throughout, and `simulated` pools at four."""
    alone = courtship.optimal_threshold(courtship.world())
    rows: list[dict[str, Any]] = []
    settings: list[dict[str, Any]] = []
    for ratio in np.union1d(np.logspace(-3, 0, 16 if simulated else 7).round(6), SEX_RATIOS):
        pool = {"males": males, "females": round(males / ratio)}
        world = courtship.world(**pool)
        reply = courtship.optimal_threshold(world)
        kept: dict[str, float | None] = {"best without rivals": alone, "best reply": reply}
        if simulated:
            kept["linear learners"] = None
        for name, threshold in kept.items():
            row = {"sex_ratio": ratio, "threshold_kept": name}
            setting: dict[str, Any] = {**pool, "replicates": REPLICATES}
            if threshold is not None:
                setting |= {"strategy": "fixed", "initial_threshold": threshold}
                expected = world.lifetime * courtship.mean_field(world, threshold).mating_rate
                row |= {"threshold": threshold, "matings_theory": expected}
            if simulated and ratio in SEX_RATIOS:
                row["run"] = len(settings)
                settings.append(setting)
            rows.append(row)
    if not simulated:
        return pd.DataFrame(rows)
    outcomes = ["matings", "matings_se", "final_threshold", "final_threshold_se"]
    runs = run_each(settings, rng)[["males", "females", "rng", *outcomes]]
    return pd.DataFrame(rows).join(runs, on="run").drop(columns="run")


def main_grid(males: int, rng: np.random.Generator) -> pd.DataFrame:
    """Figures 5 to 7: every strategy in every cell, under each reading."""
    main = run_grid(rng, males, reading=MAIN_READINGS, strategy=("fixed", *LEARNERS))
    others = [name for name in READINGS if name not in MAIN_READINGS]
    return pd.concat([main, run_grid(rng, max(males // 5, 80), reading=others)], ignore_index=True)


def other_slopes(males: int, rng: np.random.Generator, quick: bool) -> Iterator[pd.DataFrame]:
    """Figure 8: what scaling both its slopes does to the linear strategy."""
    for name in READINGS:
        whole = name in MAIN_READINGS and not quick
        levels, scales = (LEVELS, SLOPES) if whole else (FEW_LEVELS, (0.9, 1.1))
        runs = run_grid(rng, males, reading=[name], strategy=["linear"], memory=levels,
                        knowledge=levels, slope_scale=(1.0, *scales))  # fmt: skip
        is_scaled = runs["slope_scale"] != 1
        yield tables.slope_changes(runs[is_scaled], runs[~is_scaled])


def poor_memory(quick: bool) -> dict[str, Any]:
    """The cells among which the best is taken in a changing environment."""
    if quick:
        return {"strategy": ["linear"], "memory": [0.25], "knowledge": [0.75, 1]}
    return {"strategy": ["linear"], "memory": [0, 0.25], "knowledge": LEVELS}


def rapid_change(males: int, rng: np.random.Generator, quick: bool) -> pd.DataFrame:
    """The test of robustness: the linear strategy with poor memory, at one rate of change."""
    runs = run_grid(rng, males, reading=READINGS, environment_shift=[SHIFT],
                    environment_rate=[NO_CHANGE, RAPID], **poor_memory(quick))  # fmt: skip
    return tables.cost_of_change(tables.with_yardsticks(runs))


def other_changes(males: int, rng: np.random.Generator, quick: bool) -> pd.DataFrame:
    """The same at other rates and sizes of change, and with good memory too."""
    run = partial(
        run_grid, rng, males, reading=MAIN_READINGS, environment_shift=SHIFTS,
        environment_rate=[RATES[0], *RATES[2:]] if quick else RATES,
    )  # fmt: skip
    runs = run(**poor_memory(quick)), run(strategy=["linear"], memory=[0.9, 1], knowledge=[1])
    return tables.with_yardsticks(pd.concat(runs, ignore_index=True))


def other_females(males: int, rng: np.random.Generator, quick: bool) -> Iterator[pd.DataFrame]:
    """The grid among females of the full model, for males who know it."""
    usual = courtship.optimal_threshold(courtship.world())
    knowledge = (1.0,) if quick else FEW_LEVELS
    for beta, gamma in POPULATIONS:
        # Gain is recovery from a poor start, so the starts keep their place round the optimum.
        best = courtship.optimal_threshold(courtship.world(beta=beta, gamma=gamma))
        yield run_grid(
            rng, males, reading=MAIN_READINGS, beta=[beta], gamma=[gamma], memory=FEW_LEVELS,
            knowledge=knowledge, population_model=["full"],
            initial_threshold=[start * best / usual for start in STARTS],
        )  # fmt: skip


def knowing_the_model(males: int, rng: np.random.Generator) -> pd.DataFrame:
    """Appendix A.3: Bayesian males who assume the limit, know the full model, or infer it."""
    kinds = (("bayes", "limit"), ("bayes", "full"), ("bayes_stages", "full"))
    runs = [
        run_grid(rng, males, strategy=[strategy], population_model=[model], memory=[1],
                 knowledge=[1], beta=[beta], gamma=[gamma])
        for strategy, model in kinds
        for beta, gamma in POPULATIONS
    ]  # fmt: skip
    return tables.with_yardsticks(pd.concat(runs, ignore_index=True))


def linear_operator(males: int, rng: np.random.Generator) -> pd.DataFrame:
    """Bush and Mosteller's rule, at several sizes of its two steps."""
    steps = {"reward_step": (0.1, 0.3, 1), "refusal_step": (0.0005, 0.001, 0.002, 0.004, 0.008)}
    return tables.over_starts(run_grid(rng, males, strategy=["bush_mosteller"], **steps))


def long_memory(males: int, rng: np.random.Generator) -> pd.DataFrame:
    """The linear strategy with memory up to the paper's limit, here 4."""
    runs = run_grid(rng, males, reading=MAIN_READINGS, strategy=["linear"], knowledge=[1],
                    memory=(0.5, 0.75, 1, 1.5, 2, 3, 4), initial_count=[4])  # fmt: skip
    return tables.over_starts(runs)


def study(seed: int, quick: bool = False) -> Study:
    """Figures 2 to 9, the models that the paper only describes, and a verdict on each claim."""
    rng, best = np.random.default_rng(seed), optimize(Courtship)
    threshold = best.strategy["initial_threshold"]
    males = 200 if quick else design.PAPER_MALES  # for each cell and initial threshold
    few = max(males // 10, 50)

    # The paper's experiments, under each reading of its learning equations.
    everyone = main_grid(males, rng)
    slopes = pd.concat(other_slopes(2 * few, rng, quick), ignore_index=True)

    # What the paper leaves open: its starts, its other populations and its changing environment.
    starts = WIDE_STARTS[::2] if quick else WIDE_STARTS
    wide = run_grid(rng, few, reading=READINGS, memory=[1], knowledge=[1], initial_threshold=starts)
    others = pd.concat(other_females(max(few // 2, 50), rng, quick), ignore_index=True)
    rapid = rapid_change(max(2 * few, 600), rng, quick)
    changing = other_changes(max(few // 2, 100), rng, quick)

    # What it describes and does not simulate, and what lies beyond it.
    knowing, operator = knowing_the_model(2 * few, rng), linear_operator(2 * few, rng)
    memories = long_memory(2 * few, rng)
    rivals = competition(100, rng, simulated=not quick)

    # The model itself: its females, and the best threshold for each belief about them.
    cycles = list(female_cycles(0 if quick else 500_000, rng))
    beliefs, curves, full_model = tables.surfaces(), tables.costs(), tables.full_model()
    costs = pd.concat([curves, beliefs[["u", "v", "relative_cost"]]], ignore_index=True)

    gains = tables.over_starts(everyone)
    cells = gains.query("reading in @MAIN_READINGS or strategy == 'fixed'").assign(
        best_threshold=threshold, best_fixed_matings=best.outcomes["matings"]
    )
    gains, elsewhere = gains.dropna(subset="reading"), tables.over_starts(others)
    errors = tables.sampling_errors(everyone)

    def under(reading: str, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["reading"] == reading]

    grids = {name: Grid.of(under(name, everyone), threshold) for name in READINGS}
    further = {
        name: [
            claims.judge_size(grid, under(name, wide)),
            *claims.judge_slopes(under(name, slopes)),
            claims.judge_change(under(name, rapid)),
        ]
        for name, grid in grids.items()
    }
    transfer = {
        name: [claims.judge_populations(grids[name], under(name, others))] for name in MAIN_READINGS
    }
    verdicts, evidence = claims.by_reading(grids)
    evidence = pd.concat([evidence, claims.evidence(further)], ignore_index=True)
    learners = pd.concat([knowing, operator, memories], keys=list("ABC"), names=["panel", None])
    return Study(
        name="lange-dukas",
        title="Can a small brain learn whom to court?",
        citation=captions.CITATION,
        premise=captions.PREMISE,
        summary=captions.summary(males),
        readings=captions.READINGS,
        panels=[
            panel("figure-2", model_figures.plot_cycles(cycles), tables.cycle_table(cycles)),
            panel("figure-3", model_figures.plot_surfaces(beliefs), beliefs),
            panel("figure-4", model_figures.plot_costs(curves, beliefs), costs),
            panel("figure-5", figures.plot_success(cells), cells),
            panel("figure-6", figures.plot_errors(errors), errors),
            panel("figure-7", figures.plot_thresholds(cells), cells),
            panel("figure-8", figures.plot_slopes(slopes), slopes),
            panel("figure-9", model_figures.plot_full_model(full_model), full_model),
            panel("readings", figures.plot_gains(gains, ["reading"]), gains),
            panel("changing", extension_figures.plot_robustness(rapid), rapid),
            panel("changes", extension_figures.plot_change(changing), changing),
            panel("populations", extension_figures.plot_transfer(elsewhere, gains), elsewhere),
            panel("learners", extension_figures.plot_learners(knowing, operator, memories),
                  learners.reset_index("panel")),
            panel("sex-ratio", figures.plot_competition(rivals), rivals),
        ],
        claims=[
            *claims.judge_theory(errors),
            *claims.judge_strategies(grids),
            *claims.across_readings(further),
            *claims.across_readings(transfer),
        ],
        findings=[
            *our_findings.on_the_printed_rule(grids),
            our_findings.on_equation_1(curves),
            our_findings.on_robustness(changing),
            our_findings.on_change(changing),
            our_findings.on_the_full_model(knowing),
            our_findings.on_the_operator(operator, grids["default"]),
            our_findings.on_long_memory(memories),
            our_findings.on_competition(rivals),
        ],
        corrections=errata.CORRECTIONS,
        damage=errata.DAMAGE,
        choices=errata.CHOICES,
        tables={"Verdicts under each reading": verdicts, "What verdicts rest on": evidence},
        seed=seed,
        parameters={"males": males, "initial_thresholds": STARTS, "levels": LEVELS},
    )  # fmt: skip


if __name__ == "__main__":
    print(study(seed=1).save())
