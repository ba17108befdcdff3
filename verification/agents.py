"""Do agents agree with exact theory, in means and in distributions, across all models and rules?

    python -m verification.agents [--settings N] [--seed N] [--out DIR]

Scores within one setting are correlated, so the test of normality takes one of each kind from each
setting, at random. The bound on the largest takes them all. Exits 1 on failure.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from matechoice import style
from verification import chorus, courtship, scores, search

MODELS = (search, courtship, search, chorus)
LEVEL = 0.001  # of each check


def check_setting(seed: int, number: int) -> pd.DataFrame:
    """Every score of one setting. `drawn` marks those that the test of normality takes."""
    model, rng = MODELS[number % len(MODELS)], np.random.default_rng([seed, number])
    result = model.draw(number // (len(MODELS) // MODELS.count(model)), rng)
    rows = []
    for kind, found in (
        ("mean", scores.of_means(result)),
        ("distribution", model.distributions(result)),
    ):
        varying = {name: z for name, z in found.items() if z}
        drawn = rng.integers(max(len(varying), 1))
        rows += [(kind, *pair, place == drawn) for place, pair in enumerate(varying.items())]
    table = pd.DataFrame(rows, columns=["kind", "what", "z", "drawn"])
    table = table.astype({"z": float, "drawn": bool})  # a setting may have no scores
    return table.assign(
        setting=number, model=result.model, seed=result.seed, parameters=str(result.parameters)
    )


def plot_scores(drawn: pd.DataFrame) -> Figure:
    """Scores against normal quantiles, within the band that holds each 95 times in 100."""
    figure, axes = style.panels(1, 2, sharey=True, figsize=(7.6, 3.8))
    for ax, (kind, table) in zip(axes, drawn.groupby("kind", sort=False), strict=True):
        ranks = np.arange(1, len(table) + 1)
        low, middle, high = (
            stats.norm.ppf(stats.beta.ppf(p, ranks, ranks[::-1])) for p in (0.025, 0.5, 0.975)
        )
        ax.fill_between(middle, low, high, color=style.GREY, alpha=0.25, linewidth=0)
        ax.axline((0, 0), slope=1, color=style.INK, linewidth=0.8)
        for model, rows in table.sort_values("z").assign(normal=middle).groupby("model"):
            ax.plot(rows["normal"], rows["z"], "o", markersize=2.5, label=model)
        ax.set(title=f"{kind.capitalize()}s, {len(table)} settings", xlabel="normal quantile")
    axes[0].set_ylabel("z, agents against theory")
    axes[0].legend()
    return figure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--settings", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("results/verification"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        table = pd.concat(pool.map(partial(check_setting, options.seed), range(options.settings)))
    drawn = table[table["drawn"]]
    table.to_csv(options.out / "scores.csv", index=False)
    plot_scores(drawn).savefig(options.out / "scores.png", dpi=130)

    summary = (
        drawn.groupby(["kind", "model"])["z"]
        .agg(["count", "mean", "std"])
        .assign(
            normality_p=drawn.groupby(["kind", "model"])["z"].agg(
                lambda z: stats.kstest(z, "norm").pvalue
            )
        )
    )
    limit = stats.norm.isf(LEVEL / 2 / len(table))
    outliers = table[~(table["z"].abs() < limit)]
    print(summary.round(3), end="\n\n")
    print(
        f"{len(table):,} scores; the largest is {table['z'].abs().max():.2f}, the limit {limit:.2f}"
    )
    for row in outliers.itertuples():
        print(
            f"setting {row.setting}, {row.what}: z = {row.z:.2f}, seed {row.seed}, {row.parameters}"
        )
    return int(len(outliers) > 0 or not summary["normality_p"].min() > LEVEL)


if __name__ == "__main__":
    sys.exit(main())
