"""The female side of the study: Figure 2, and what happens once males compete for females."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.courtship.design import run_each
from matechoice import Courtship, courtship, simulate, style

POPULATIONS = {"Full model, β = 0.2, γ = 0.6": (0.2, 0.6), "Limit, β → 0, γ → 1": (0.0, 1.0)}
VISIBLE_PREVALENCE = 0.2  # at the paper's 0.01 the accepting stage is too brief to draw
UNDISTURBED: dict[str, Any] = {
    "males": 1,
    "strategy": "fixed",
    "mating_resets": False,
    "replicates": 1,
}
REPLICATES = 30  # enough to trust an interval of two standard errors
SEX_RATIOS = (0.001, 0.01, 0.1, 1.0)


def stage_lengths(beta: float, gamma: float) -> pd.DataFrame:
    """The densities of the three distances (eqs 29, 30). One that is always 0 has none."""
    x, rest = np.linspace(0, 1, 401), 1 - beta - gamma
    stages = {
        "jump": 2 * np.maximum(beta - x, 0) / beta**2 if beta else np.nan,
        "refusing": ((beta <= x) & (x <= gamma)) / (gamma - beta),
        "accepting": (x <= rest) / rest if rest else np.nan,
    }
    return pd.DataFrame({"distance": x} | stages)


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


def population_figure(females: int, rng: np.random.Generator) -> tuple[Figure, pd.DataFrame]:
    """Figure 2, and the numbers in each of its panels."""
    figure, grid = style.panels(3, 2, sharey="row", figsize=(9.5, 8.2))
    colours, tables = {"jump": style.PALETTE[0], **courtship.STAGE_COLOURS}, []
    for column, letters, name in zip(grid.T, ("ACE", "BDF"), POPULATIONS, strict=True):
        (beta, gamma), (lengths, path, section) = POPULATIONS[name], column
        stages, her = stage_lengths(beta, gamma), one_female(beta, gamma, rng)
        for stage, colour in colours.items():
            if stages[stage].notna().any():
                lengths.fill_between(
                    "distance", stage, data=stages, color=colour, alpha=0.5, lw=0, label=stage
                )
            else:
                lengths.axvline(
                    0.004 if stage == "jump" else 0.009, color=colour, label=f"{stage}: always 0"
                )
        lengths.set(
            xlabel="Distance along the scale of attractiveness", xlim=(0, 1), ylim=(0, 10.5)
        )
        lengths.legend()
        for stage, days in her.groupby("stage"):
            path.plot(days["day"], days["attractiveness"], ".", color=colours[stage])
        path.set(xlabel="Day", xlim=(0, 7), ylim=(0, 1))
        densities = courtship.densities(courtship.CourtshipWorld(beta=beta, gamma=gamma))
        pool = cycled_pool(beta, gamma, females, rng)
        courtship.plot_attractiveness(densities, pool, section)
        section.set(ylim=(0, 3.3), ylabel="")
        titles = (name, "One female", "The population")
        for ax, letter, title in zip(column, letters, titles, strict=True):
            ax.set_title(f"{letter}  {title}", loc="left")
        drawn = (
            stages.melt("distance", var_name="stage", value_name="theory").dropna(),
            her,
            pd.concat([
                courtship.cross_section_of(pool),
                densities.melt("attractiveness", var_name="stage", value_name="theory"),
            ]),
        )  # fmt: skip
        tables += [part.assign(panel=letter) for part, letter in zip(drawn, letters, strict=True)]
    for ax, label in zip(grid[:, 0], ("Density", "Attractiveness", "Density"), strict=True):
        ax.set_ylabel(label)
    columns = ["panel", "stage", "distance", "day", "attractiveness", "theory", "simulated", "se"]
    return figure, pd.concat(tables, ignore_index=True)[columns].sort_values("panel", kind="stable")


def competition(males: int, rng: np.random.Generator, learners: bool = True) -> pd.DataFrame:
    """Matings against the sex ratio: the mean field throughout, and simulated pools at four."""
    alone = courtship.optimal_threshold(courtship.CourtshipWorld())
    rows, settings = [], []
    for ratio in np.union1d(np.logspace(-3, 0, 16).round(6), SEX_RATIOS):
        pool = {"males": males, "females": round(males / ratio)}
        world = courtship.CourtshipWorld(**pool)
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
