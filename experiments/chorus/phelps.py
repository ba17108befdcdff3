"""Phelps, Rand & Ryan (2006): does one scale of preference explain both recognition and choice?

Run this file to write the report, or copy it and change the experiments. Each experiment returns
a table; `figures` draws the tables and `claims` holds the paper's statements against them.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from experiments.chorus import captions, claims, figures, tables
from experiments.chorus.captions import panel
from experiments.chorus.errata import CORRECTIONS
from experiments.chorus.printed import ASSUMED, EXAMPLE, FEMALES, STUDY_3, WITH_CHUCK
from matechoice import Chorus, Frog, Study, chorus, compare, power, simulate

GRID = np.arange(-30, 31) / 10  # preferences, in SDs of the noise above the threshold
RIVALS = (-1.0, 1.0)  # where the surfaces are sliced, to set agents beside them
# Females in each test. A direct test is a single one, so it can take the animals of both.
DESIGNS = {"one-choice": FEMALES, "referent": FEMALES, "two-choice": 2 * FEMALES}
# Settings that show what each idea can do. Only the shared noise is fitted to anything.
LISTENERS: dict[str, dict[str, Any]] = {
    "the paper's model": {},
    "shared noise": {"shared_noise": 0.84},
    "waits, then settles": {"looks": 5, "margin": 2},
    "waits, then leaves": {"looks": 5, "margin": 2, "deadline": "abstain"},
    "waits for more, then leaves": {"looks": 5, "margin": 3, "deadline": "abstain"},
}


def responses(rng: np.random.Generator, females: int) -> pd.DataFrame:
    """Figure 1: what two callers evoke in each female, and whom she takes."""
    rows = []

    class WatchedFrog(Frog):
        def step(self) -> None:
            super().step()
            rows.append((*(him.response for him in self.model.partners), self.choice))

    class WatchedChorus(Chorus):
        agent_class = WatchedFrog

    WatchedChorus(females=females, preferences=EXAMPLE, rng=rng).run_model()
    return pd.DataFrame(rows, columns=["response_a", "response_b", "choice"])


def surfaces() -> pd.DataFrame:
    """Figure 2: the exact chance of each outcome, for every pair of preferences."""
    a, b = np.array(list(product(GRID, GRID))).T
    logs = {
        "recognition": chorus.log_one_caller(a)[:, 0],
        "traditional": chorus.log_traditional(a, b)[:, 0],
        "unforced": chorus.log_two_callers(a, b)[:, 0],
        "no_response": chorus.log_two_callers(a, b)[:, 2],
        "forced": chorus.log_forced(a, b)[:, 0],
    }
    return np.exp(pd.DataFrame(logs)).assign(a=a, b=b)


def trials(rng: np.random.Generator, females: int) -> pd.DataFrame:
    """Figure 2: the same outcomes among agents, along two slices."""

    def run(*preferences: float) -> pd.DataFrame:
        result = simulate(Chorus, females=females, preferences=preferences, rng=rng, progress=False)
        return compare(result).set_index("outcome")

    rows = []
    for a in GRID[::5]:
        rows.append({"a": a, "outcome": "recognition", **run(a).loc["chose_1"]})
        for b in RIVALS:
            both = run(a, b).rename({"traditional_1": "traditional", "chose_1": "unforced"})
            for name in ("traditional", "unforced", "no_response"):
                rows.append({"a": a, "b": b, "outcome": name, **both.loc[name]})
    return pd.DataFrame(rows)


def powers(grid: Iterable[float]) -> pd.DataFrame:
    """Figure 3: the power of one-sided tests to show that a, the stronger, is preferred to b."""
    rows = []
    for b, a in combinations(grid, 2):
        plan: dict[str, Any] = {"preferences": (a, b), "one_sided": True}
        row = {design: power(design, females=n, **plan) for design, n in DESIGNS.items()}
        rows.append({"a": a, "b": b, **row})
    return pd.DataFrame(rows)


def rejections(rng: np.random.Generator) -> pd.DataFrame:
    """Figure 3: how often experiments on agents find a difference of one SD."""
    rows = []
    for b, (design, females) in product(GRID[:51:5], DESIGNS.items()):
        found = chorus.simulate_power(
            design, preferences=(b + 1, b), females=females, one_sided=True, rng=rng
        )
        rows.append({"b": b, "design": design, "simulated": found.value, "se": found.se})
    return pd.DataFrame(rows)


def simulated_studies(
    rng: np.random.Generator, studies: int, limits: tuple[int, ...]
) -> Iterator[pd.DataFrame]:
    """Figures 6 and 7: study 3, repeated with each kind of female and analysed in several ways."""
    for female, behaviour in LISTENERS.items():
        counts = chorus.simulate_experiment(ASSUMED, STUDY_3, studies=studies, rng=rng, **behaviour)
        for limit in (None, 3) if behaviour else (None, *limits):
            featured = () if behaviour else WITH_CHUCK
            statistics = chorus.task_statistics(counts, limit=limit, featured=featured)
            yield statistics.assign(female=female, estimator=f"±{limit}" if limit else "Jeffreys")


def one_study(rng: np.random.Generator, female: str) -> pd.DataFrame:
    """Figures 6 and 7: the pairs of one simulated study."""
    counts = chorus.simulate_experiment(ASSUMED, STUDY_3, rng=rng, **LISTENERS[female])
    return chorus.task_differences(counts).assign(female=female)


def study(seed: int, quick: bool = False) -> Study:
    """Figures 1 to 3 and 5 to 7, the printed counts fitted, and a verdict on each claim."""
    rng = np.random.default_rng(seed)
    females, studies, draws = (8000, 200, 500) if quick else (20_000, 4000, 5000)

    # Study 1: the model, and the power of each design.
    heard, exact, agents = responses(rng, females // 4), surfaces(), trials(rng, females)
    power_grid, found = powers(GRID[:: 2 if quick else 1]), rejections(rng)

    # Study 2: the printed counts.
    tests, fits = tables.printed_tests(), tables.fits()
    models = tables.compare_fits(fits, draws, int(rng.integers(2**32)))
    fitted, bonus = tables.fitted_counts(fits), tables.chuck_bonus(fits)

    # Study 3: four pairs are printed. All else is simulated from assumed preferences.
    pairs = tables.printed_pairs()
    repeats = pd.concat(simulated_studies(rng, studies, (3,) if quick else (2, 3, 4, 5)))
    summary = tables.summarise(repeats)
    plain, waiting = one_study(rng, "the paper's model"), one_study(rng, "waits, then leaves")

    return Study(
        name="phelps",
        title="Does one scale of preference explain both recognition and choice?",
        citation=captions.CITATION,
        premise=captions.PREMISE,
        summary=captions.summary(models, studies),
        panels=[
            panel("figure-1", figures.plot_responses, simulated=heard),
            panel("figure-2", figures.plot_surfaces, simulated=agents, exact=exact),
            panel("figure-3", figures.plot_powers, simulated=found, exact=power_grid),
            panel("figure-5", figures.plot_counts, printed=fitted),
            panel("figure-6", figures.plot_tasks, printed=pairs, simulated=plain, repeated=summary),
            panel("figure-7", figures.plot_waiting, repeated=summary, simulated=waiting),
        ],
        claims=[
            *claims.judge_model(exact),
            *claims.judge_power(power_grid),
            *claims.judge_tests(tests),
            *claims.judge_scale(models, bonus),
            *claims.judge_study_3(tests, pairs, summary),
        ],
        corrections=CORRECTIONS,
        tables=captions.further_tables(tests, models, fits, summary),
        seed=seed,
        parameters={"females": females, "studies": studies, "draws": draws, "assumed": ASSUMED},
    )


if __name__ == "__main__":
    print(study(seed=1).save())
