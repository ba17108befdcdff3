"""Lange & Dukas (2009): can a male fly learn whom to court with very little arithmetic?"""

import numpy as np
import pandas as pd

from experiments.courtship import captions, design, females, figures, verdicts
from experiments.courtship.claims import Grid
from experiments.courtship.design import LEARNERS, WIDE_STARTS, over_starts, run_grid
from experiments.courtship.errata import CORRECTIONS
from experiments.courtship.theory_figures import threshold_panels
from matechoice import Courtship, Study, optimize

ALTERNATIVES = ("half_knowledge", "ignore_uncourted", "step_memory")
SLOPES = (0.9, 0.95, 1.05, 1.1)
POPULATIONS = ((0.1, 0.8), (0.2, 0.6))  # (beta, gamma)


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
    rivals = females.competition(20 if quick else 100, rng, learners=not quick)

    cells = over_starts(everyone).assign(
        best_threshold=threshold, best_fixed_matings=best.outcomes["matings"]
    )
    errors, slopes = design.sampling_errors(everyone), design.slope_changes(scaled, learners)
    gains = over_starts(pd.concat(readings.values(), ignore_index=True))
    elsewhere = over_starts(others)
    grids = {name: Grid.of(runs, threshold) for name, runs in readings.items()}
    summary, evidence = verdicts.by_reading(grids)
    return Study(
        name="lange-dukas",
        title="Can a small brain learn whom to court?",
        citation=captions.CITATION,
        premise=captions.PREMISE,
        summary=captions.summary(males),
        panels=[
            captions.panel(
                "figure-2", *females.population_figure(100_000 if quick else 500_000, rng)
            ),
            *threshold_panels(),
            captions.panel("figure-5", figures.plot_success(cells), cells),
            captions.panel("figure-6", figures.plot_errors(errors), errors),
            captions.panel("figure-7", figures.plot_thresholds(cells), cells),
            captions.panel("figure-8", figures.plot_slopes(slopes), slopes),
            captions.panel("readings", figures.plot_gains(gains, ["reading"]), gains),
            captions.panel(
                "populations", figures.plot_gains(elsewhere, ["beta", "gamma"]), elsewhere
            ),
            captions.panel("sex-ratio", figures.plot_competition(rivals), rivals),
        ],
        claims=[
            *verdicts.judge_theory(errors),
            verdicts.judge_size(grids["default"], wide),
            *verdicts.judge_strategies(grids),
            *verdicts.judge_slopes(slopes),
            verdicts.judge_populations(grids["default"], others),
        ],
        corrections=CORRECTIONS,
        tables={"Verdicts under each reading": summary, "What those verdicts rest on": evidence},
        seed=seed,
        parameters={"males": males, "initial_thresholds": design.STARTS, "levels": design.LEVELS},
    )


if __name__ == "__main__":
    print(study(seed=1).save())
