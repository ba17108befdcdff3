"""Phelps, Rand & Ryan (2006): does one scale of preference explain both recognition and choice?

Run this file to write the report, or copy it and change the experiments. Each experiment returns
a table; `figures` draws the tables and `claims` holds the paper's statements against them.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from experiments.chorus import captions, claims, figures, findings, further_figures, tables
from experiments.chorus.captions import panel
from experiments.chorus.errata import CHOICES, CORRECTIONS, DAMAGE
from experiments.chorus.printed import (
    ASSUMED,
    COUNTS,
    EXAMPLE,
    FEMALES,
    READINGS,
    STUDY_3,
    WITH_CHUCK,
    WITHOUT_CHUCK,
)
from matechoice import Chorus, Frog, Study, chorus, compare, power, simulate

GRID = np.arange(-30, 31) / 10  # preferences, in SDs of the noise above the threshold
RIVALS = (-1.0, 1.0)  # where the surfaces are sliced, to set agents beside them
# Females in each test. A direct test is a single one, so it can take the animals of both.
DESIGNS = {"one-choice": FEMALES, "referent": FEMALES, "two-choice": 2 * FEMALES}
OTHER_PLANS: dict[str, dict[str, Any]] = {
    "10 females": {"females": 10},
    "40 females": {"females": 40},
    "α = 0.01": {"alpha": 0.01},
    "α = 0.1": {"alpha": 0.1},
    "a referent of ψ = 0.7": {"referent": 0.7},
    "a referent of ψ = 2": {"referent": 2},
}
LOOK_COSTS = (0.005, 0.02, 0.08, 0.3)
DEFERS: dict[str, Any] = {"rule": "deferred-decision", "looks": 12}
# Settings that show what each idea can do. Only the rise and the shared noise are fitted.
LISTENERS: dict[str, dict[str, Any]] = {
    "the basic model": {},
    "raised threshold": {"rule": "raised-threshold", "threshold_rise": 0.56},
    "shared noise": {"shared_noise": 0.84},
    "waits, then settles": {"looks": 5, "margin": 2},
    "waits, then leaves": {"looks": 5, "margin": 2, "deadline": "abstain"},
    "waits for more, then leaves": {"looks": 5, "margin": 3, "deadline": "abstain"},
    "defers": DEFERS,
    "defers, cut short": DEFERS | {"looks": 5, "deadline": "abstain"},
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
        row |= {name: power("referent", **plan, **read) for name, (_, read) in READINGS.items()}
        rows.append({"a": a, "b": b, **row})
    return pd.DataFrame(rows)


def zones() -> pd.DataFrame:
    """The mean advantage of one-choice tests in each of Figure 3's zones, at other settings."""

    def advantage(grid: Iterable[float], changes: dict[str, Any]) -> float:
        alone = {name: value for name, value in changes.items() if name != "referent"}
        plans: list[dict[str, Any]] = [
            {"preferences": (a, b), "one_sided": True} for b, a in combinations(grid, 2)
        ]
        gaps = [
            power("one-choice", **p, **alone) - power("referent", **p, **changes) for p in plans
        ]
        return float(np.mean(gaps))

    rows = [
        (name, advantage(GRID[20:41:4], changes), advantage(GRID[40::4], changes))
        for name, changes in OTHER_PLANS.items()
    ]
    return pd.DataFrame(rows, columns=["setting", "marginal", "effective"])


def rejections(rng: np.random.Generator) -> pd.DataFrame:
    """Figure 3: how often experiments on agents find a difference of one SD."""
    rows = []
    for b, (design, females) in product(GRID[:51:5], DESIGNS.items()):
        found = chorus.simulate_power(
            design, preferences=(b + 1, b), females=females, one_sided=True, rng=rng
        )
        rows.append({"b": b, "design": design, "simulated": found.value, "se": found.se})
    return pd.DataFrame(rows)


def rival_tests(rng: np.random.Generator, fits: tables.RuleFits, females: int) -> pd.DataFrame:
    """The share who take a in each test, exactly and among agents, under each rule.

    One scale has only the authors' raised threshold, and its rivals have every allowance.
    """
    rows = []
    for rule in dict.fromkeys(rule for rule, _ in fits):
        form = "shift" if rule == "strongest" else "all"
        fit = fits[rule, form]
        for test, exact in zip(COUNTS.itertuples(), fit.chances[:, 0], strict=True):
            names = [name for name in (test.stimulus_a, test.stimulus_b) if name]
            world: dict[str, Any] = {
                "preferences": [fit.species[name] for name in names],
                "attraction": [fit.attraction[name] for name in names],
            }
            if rule == "strongest":  # which only adds them, and so needs no further compiling
                world = {"preferences": np.add(*world.values())}
            if rule == "species-gated":  # 40+ch has a chuck too, but not a whine that passes
                world["attraction"] = [fit.attraction["20+ch"] * (n in WITH_CHUCK) for n in names]
                world["species_criterion"] = (fit.species["20nsf"] + fit.species["40nsf"]) / 2
            if len(names) == 2:
                extras = {"shift": 0, "gain": 1} | fit.extras
                world |= {"threshold": extras.pop("shift"), "noise_sd": 1 / extras.pop("gain")}
                world |= extras
            result = simulate(Chorus, rule=rule, females=females, rng=rng, progress=False, **world)
            share = result.outcomes["traditional_1" if pd.isna(test.no_response) else "chose_1"]
            rows.append((rule, form, fit.deviance, fit.df, *test[1:], exact, share.value, share.se))
    columns = ["rule", "form", "deviance", "df", *COUNTS, "theory", "simulated", "se"]
    return pd.DataFrame(rows, columns=columns)


def differing_females(rng: np.random.Generator, females: int) -> pd.DataFrame:
    """The repeatability of choice, and the share who take a, as females differ more."""
    rows = []
    spreads = {"preference": "individual_sd", "threshold": "threshold_sd"}
    for (trait, name), sd in product(spreads.items(), np.arange(13) / 4):
        world: dict[str, Any] = {"preferences": EXAMPLE, "trials": 4, name: sd}
        result = simulate(Chorus, females=females, rng=rng, progress=False, **world)
        nobody = (
            compare(result).set_index("outcome").loc["no_response", ["simulated", "se", "theory"]]
        )
        rows.append(
            {
                "differ_in": trait,
                "sd": sd,
                **chorus.repeatability(result),
                **nobody.add_prefix("nobody_"),
            }
        )
    return pd.DataFrame(rows)


def deferrals(rng: np.random.Generator, females: int, step: float) -> pd.DataFrame:
    """How long a Bayesian takes to choose between two calls, as they differ more."""
    rows = []
    for cost, gap in product(LOOK_COSTS, np.arange(0, 3.1, step)):
        world: dict[str, Any] = DEFERS | {"look_cost": cost}
        world["preferences"] = 0.75 + gap / 2, 0.75 - gap / 2
        result = simulate(Chorus, females=females, rng=rng, progress=False, **world)
        row = compare(result).set_index("outcome").loc["choice_latency"]
        rows.append((cost, gap, *row[["theory", "simulated", "se"]]))
    return pd.DataFrame(
        rows, columns=["look_cost", "difference", "choice_latency", "simulated", "se"]
    )


def weighted_studies(rng: np.random.Generator, studies: int) -> pd.DataFrame:
    """How often study 3's two tests find no feature weighting, by the chuck's true weight."""
    whines = {name: ASSUMED[WITHOUT_CHUCK.get(name, name)] for name in ASSUMED}
    chucks = {name: ASSUMED[name] - whines[name] for name in WITH_CHUCK}
    rows = []
    for weight in (1, 1.5, 2, 3):
        counts = chorus.simulate_experiment(
            whines, STUDY_3, attraction=chucks, studies=studies, rng=rng,
            rule="feature-weighting", attraction_weight=weight,
        )  # fmt: skip
        found = chorus.task_statistics(counts, featured=WITH_CHUCK)
        rows.append(
            (weight, (found["feature_outside"] == 0).mean(), (found["feature_p"] >= 0.05).mean())
        )
    return pd.DataFrame(rows, columns=["weight", "none_outside", "not_significant"])


def simulated_studies(
    rng: np.random.Generator, studies: int, limits: tuple[int, ...]
) -> Iterator[pd.DataFrame]:
    """Figures 6 and 7: study 3, repeated with each kind of female and analysed in several ways."""
    for female, behaviour in LISTENERS.items():
        # A Bayesian also listens again to a lone call, which would change how often she responds.
        scale = tables.matched_preferences(behaviour) if "defers" in female else ASSUMED
        counts = chorus.simulate_experiment(scale, STUDY_3, studies=studies, rng=rng, **behaviour)
        # Every kind gets the widest limit, under which the printed slope is easiest to reach.
        for limit in (None, *sorted({3, *limits[-1:]})) if behaviour else (None, *limits):
            featured = () if behaviour else WITH_CHUCK
            statistics = chorus.task_statistics(counts, limit=limit, featured=featured)
            yield statistics.assign(female=female, estimator=f"±{limit}" if limit else "Jeffreys")


def one_study(rng: np.random.Generator, female: str) -> pd.DataFrame:
    """Figures 6 and 7: the pairs of one simulated study."""
    counts = chorus.simulate_experiment(ASSUMED, STUDY_3, rng=rng, **LISTENERS[female])
    return chorus.task_differences(counts).assign(female=female)


def study(seed: int, quick: bool = False) -> Study:
    """The paper's figures and ours, the printed counts fitted, and a verdict on each claim."""
    rng = np.random.default_rng(seed)
    females, studies, draws = (8000, 200, 500) if quick else (20_000, 4000, 5000)

    # Study 1: the model, and the power of each design.
    heard, exact, agents = responses(rng, females // 4), surfaces(), trials(rng, females)
    power_grid, found = powers(GRID[:: 2 if quick else 1]), rejections(rng)

    # Study 2: the printed counts.
    tests, fits = tables.printed_tests(), tables.fits()
    models = tables.compare_fits(fits, draws, int(rng.integers(2**32)))
    fitted, bonus = tables.fitted_counts(fits), tables.chuck_bonus(fits)
    rule_fits = tables.rule_fits()
    rivals, rival_agents = tables.compare_rules(rule_fits), rival_tests(rng, rule_fits, females)

    # Study 3: four pairs are printed. All else is simulated from assumed preferences.
    pairs = tables.printed_pairs()
    repeats = pd.concat(simulated_studies(rng, studies, (2, 3, 4, 5)))
    summary = tables.summarise(repeats)
    plain, waiting = one_study(rng, "the basic model"), one_study(rng, "waits, then leaves")
    weighted = weighted_studies(rng, studies // 4)

    # What the paper writes down or proposes, and does not compute.
    differing = differing_females(rng, females // 2)
    deferred = deferrals(rng, females // 2, 1 if quick else 0.5)
    usual = simulate(Chorus, females=females, rng=rng, progress=False, **DEFERS)
    policy, latencies = tables.deferral_policy(usual.world), chorus.latency_table(usual)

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
            panel("rival-rules", further_figures.plot_rivals, fitted=rival_agents),
            panel("figure-6", figures.plot_tasks, printed=pairs, simulated=plain, repeated=summary),
            panel("figure-7", figures.plot_waiting, repeated=summary, simulated=waiting),
            panel(
                "deferred-decision",
                further_figures.plot_deferral,
                policy=policy,
                by_difference=deferred,
                by_look=latencies,
            ),
            panel("individual-females", further_figures.plot_individuals, simulated=differing),
        ],
        claims=[
            *claims.judge_model(exact),
            *claims.judge_power(power_grid),
            *claims.judge_sensitivity(zones()),
            *claims.judge_undetected(tables.undetected_chuck()),
            *claims.judge_tests(tests),
            *claims.judge_rivals(rivals),
            *claims.judge_scale(models, bonus),
            *claims.judge_study_3(tests, pairs, summary),
            *claims.judge_residuals(weighted),
            *claims.judge_deferral(deferred),
        ],
        readings={name: meaning for name, (meaning, _) in READINGS.items()},
        findings=[
            *findings.on_power(power_grid),
            *findings.on_counts(tests, models, bonus, rivals),
            *findings.on_studies(summary),
            *findings.on_individuals(differing),
        ],
        corrections=CORRECTIONS,
        damage=DAMAGE,
        choices=CHOICES,
        tables=captions.further_tables(tests, models, fits, summary) | captions.rival_table(rivals),
        seed=seed,
        parameters={"females": females, "studies": studies, "draws": draws, "assumed": ASSUMED},
    )


if __name__ == "__main__":
    print(study(seed=1).save())
