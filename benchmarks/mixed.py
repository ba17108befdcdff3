"""A fit of individuals and predictors beside lme4's probit `glmer`, on the same trials."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.timing import Row, rates
from matechoice import fit

# The least CPU time of three fits, after a first that loads what they need.
GLMER = """
suppressMessages(library(lme4))
trials <- read.csv(commandArgs(TRUE)[1])
fit <- function(points) glmer(I(choice == "a") ~ genotype + age + (1 | animal), trials,
                              binomial("probit"), nAGQ = points)
taken <- function(points) min(replicate(3, sum(system.time(fit(points))[1:2])))
best <- fit(25)
cat("[", paste(c(taken(25), taken(1), fixef(best), getME(best, "theta"),
                 sqrt(diag(vcov(best)))), collapse = ","), "]")
"""
# Trials, animals, whether age changes from trial to trial, and the least speed-up.
CASES = (
    (17_000, 340, False, 5),
    (17_000, 340, True, 5),
    (17_000, 8_500, False, 5),
    (17_000, 34, False, 5),
    (2_000, 100, False, 2),
    (2_000, 100, True, 2),
    (2_000, 40, False, 2),
)


def seconds(jobs: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    once = {name: lambda _, job=job: (job(), 1)[1] for name, job in jobs.items()}
    return {name: 1 / rate for name, rate in rates(once, repeats).items()}


def trials_of(trials: int, animals: int, ageing: bool) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    animal, genotype = np.arange(trials) % animals, np.arange(trials) % animals % 3
    age = rng.uniform(1, 9, trials) if ageing else rng.uniform(1, 9, animals)[animal]
    lead = 0.4 * genotype - 0.1 * age + rng.normal(0, 0.8, animals)[animal]
    choice = np.where(rng.random(trials) < ndtr(lead / np.sqrt(2)), "a", "b")
    names = np.array(["g1", "g2", "g3"])[genotype]
    return pd.DataFrame({"animal": animal, "genotype": names, "age": age, "choice": choice})


def ours(trials: pd.DataFrame, tests: bool = False) -> np.ndarray:
    """The estimates, the SD and the standard errors, in glmer's units."""
    options = {"choice": "choice", "offered": "a,b", "id": "animal", "method": "ml"}
    group = fit(trials, predictors="genotype + age", **options).groups[0]
    if tests:
        assert len(group.tests)
    effects = group.effects
    return np.array([*effects["estimate"], group.individual_sd, *effects["se"]]) / np.sqrt(2)


def glmer(trials: pd.DataFrame) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        trials.to_csv(path := Path(folder) / "trials.csv", index=False, encoding="utf-8")
        command = ["Rscript", "-e", GLMER, str(path)]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def measure() -> Iterator[Row]:
    if not shutil.which("Rscript"):
        print("  Skipped: the comparison with lme4 needs Rscript (Debian's r-cran-lme4).")
        return
    for size, animals, ageing, target in CASES:
        trials = trials_of(size, animals, ageing)
        quadrature, laplace, *theirs = glmer(trials)
        jobs = {"fit": lambda t=trials: ours(t), "tests": lambda t=trials: ours(t, tests=True)}
        taken = seconds(jobs, 5)
        name = f"{size:,} trials, {animals:,} animals{', age by trial' * ageing}"
        yield Row(f"{name}: gap to glmer", np.abs(ours(trials) - theirs).max(), "", 5e-4, True)
        yield Row("  reading, fit and intervals", taken["fit"], "s")
        yield Row("  against glmer with 25 points", quadrature / taken["fit"], "times", target)
        yield Row("  against glmer's default, Laplace", laplace / taken["fit"], "times", target)
        yield Row(
            "  with the terms' tests too, against 25 points", quadrature / taken["tests"], "times"
        )
