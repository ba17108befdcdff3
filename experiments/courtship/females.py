"""The female side of the study: Figure 2, and what happens once males compete for females."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from experiments.courtship.design import run_each
from matechoice import Courtship, courtship, simulate, style, theory

POPULATIONS = {"Full model, β = 0.2, γ = 0.6": (0.2, 0.6), "Limit, β → 0, γ → 1": (0.0, 1.0)}
VISIBLE_PREVALENCE = 0.2  # at the paper's 0.01 the accepting stage is too brief to draw
SEX_RATIOS = (0.001, 0.01, 0.1, 1.0)


def stage_lengths(beta: float, gamma: float) -> pd.DataFrame:
    """The densities of the three distances (eqs 29, 30). One that is always 0 has none."""
    x = np.linspace(0, 1, 401)
    stages = {
        "jump": stats.triang(0, 0, beta),
        "refusing": stats.uniform(beta, gamma - beta),
        "accepting": stats.uniform(0, 1 - beta - gamma),
    }
    with np.errstate(divide="ignore", invalid="ignore"):
        return pd.DataFrame({"distance": x} | {name: d.pdf(x) for name, d in stages.items()})


def one_female(beta: float, gamma: float, rng: np.random.Generator) -> pd.DataFrame:
    """A Mesa agent followed for a week, at each step of her model."""
    model = Courtship(
        males=1, females=1, beta=beta, gamma=gamma, prevalence=VISIBLE_PREVALENCE,
        lifetime=7 * 1440, mating_resets=False, rng=rng, record_every=1,
    )  # fmt: skip
    model.run_model()
    her = model.datacollector.get_agent_vars_dataframe().query("kind == 'FemaleFly'")
    return her[["attractiveness", "accepting"]].assign(day=her["clock"] / 1440)


def cycled_pool(beta: float, gamma: float, females: int, rng: np.random.Generator) -> pd.DataFrame:
    """A pool after five cycles, by when it owes nothing to the way in which it was started."""
    return simulate(
        Courtship, males=1, females=females, beta=beta, gamma=gamma, lifetime=5 * 1440,
        mating_resets=False, replicates=1, rng=rng, progress=False,
    ).partners()  # fmt: skip


def population_figure(females: int, rng: np.random.Generator) -> tuple[Figure, pd.DataFrame]:
    """Figure 2, and the densities in it."""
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
        for stage, days in her.groupby(np.where(her["accepting"], "accepting", "refusing")):
            path.plot(days["day"], days["attractiveness"], ".", color=colours[stage])
        path.set(xlabel="Day", xlim=(0, 7), ylim=(0, 1))
        densities = courtship.densities(courtship.CourtshipWorld(beta=beta, gamma=gamma))
        courtship.plot_attractiveness(densities, cycled_pool(beta, gamma, females, rng), section)
        section.set(ylim=(0, 3.3), ylabel="")
        titles = (name, "One female", "The population")
        for ax, letter, title in zip(column, letters, titles, strict=True):
            ax.set_title(f"{letter}  {title}", loc="left")
        tables.append(densities.assign(beta=beta, gamma=gamma))
    for ax, label in zip(grid[:, 0], ("Density", "Attractiveness", "Density"), strict=True):
        ax.set_ylabel(label)
    return figure, pd.concat(tables, ignore_index=True)


def competition(males: int, rng: np.random.Generator) -> pd.DataFrame:
    """Matings against the sex ratio: the mean field throughout, and simulated pools at four."""
    alone = courtship.optimal_threshold(courtship.CourtshipWorld())
    rows, settings = [], []
    for ratio in np.union1d(np.logspace(-3, 0, 16).round(6), SEX_RATIOS):
        pool = {"males": males, "females": round(males / ratio)}
        reply = courtship.optimal_threshold(courtship.CourtshipWorld(**pool))
        kept = {"best without rivals": alone, "best reply": reply, "linear learners": None}
        for name, threshold in kept.items():
            row, setting = {"sex_ratio": ratio, "threshold_kept": name}, dict[str, object](pool)
            if threshold is not None:
                setting |= {"strategy": "fixed", "initial_threshold": threshold}
                expected = theory(Courtship, **setting).values["matings"]
                row |= {"threshold": threshold, "matings_theory": expected}
            if ratio in SEX_RATIOS:
                row["run"] = len(settings)
                settings.append(setting)
            rows.append(row)
    outcomes = ["matings", "matings_se", "final_threshold", "final_threshold_se"]
    runs = run_each(settings, rng)[["males", "females", "rng", *outcomes]]
    return pd.DataFrame(rows).join(runs, on="run").drop(columns="run")
