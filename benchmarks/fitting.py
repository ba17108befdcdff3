"""Fitting beside statsmodels' probit GLM, the bootstrap, and the whole command."""

import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import ndtr

from benchmarks.mixed import seconds, trials_of
from benchmarks.reading import FLAGS, TRIALS, write_trials
from benchmarks.timing import Row
from matechoice import chorus, fit

BRADLEY_TERRY_MS = (31 + 56) / 2  # R's BradleyTerry2 on 50 stimuli, on this kind of machine
# Phelps, Rand & Ryan 2006, figures 5 and 6.
PRINTED = """stimulus_a,stimulus_b,chose_a,chose_b,no_response
20nsf,,8,0,12 20+ch,,17,0,3 40nsf,,3,0,17 40+ch,,13,0,7
20+ch,20nsf,14,1,5 20nsf,whine,3,9,8 20+ch,whine,10,4,6 40+ch,40nsf,14,0,6
40nsf,whine,0,13,7 40+ch,whine,6,11,3 20nsf,40nsf,9,1, 20+ch,40+ch,14,1,""".replace(" ", "\n")


def round_robin(stimuli: int) -> pd.DataFrame:
    """Twenty forced choices between every pair."""
    rng = np.random.default_rng(1)
    a, b = np.triu_indices(stimuli, 1)
    preferences, names = (
        rng.normal(size=stimuli),
        np.char.add("call ", np.arange(stimuli).astype(str)),
    )
    wins = rng.binomial(20, ndtr((preferences[a] - preferences[b]) / np.sqrt(2)))
    columns = {
        "stimulus_a": names[a],
        "stimulus_b": names[b],
        "chose_a": wins,
        "chose_b": 20 - wins,
    }
    return pd.DataFrame(columns | {"no_response": np.nan})


def probit_glm(counts: pd.DataFrame) -> pd.Series:
    """The same estimates and intervals, from the same table."""
    codes, names = pd.factorize(pd.concat([counts["stimulus_a"], counts["stimulus_b"]]))
    a, b = np.eye(len(names))[codes.reshape(2, -1)]
    family = sm.families.Binomial(sm.families.links.Probit())
    result = sm.GLM(counts[["chose_a", "chose_b"]].to_numpy(), (a - b)[:, 1:], family).fit()
    result.conf_int()
    return pd.Series([0, *result.params], names) * np.sqrt(2)


def forced_choice() -> Iterator[Row]:
    counts, tenfold = round_robin(50), round_robin(158)
    ours = chorus.joint_fit(counts, reference="call 0").intervals()["estimate"]
    yield Row(
        "50 stimuli: largest gap to statsmodels",
        (ours - probit_glm(counts)).abs().max(),
        "SD",
        1e-4,
        True,
    )
    jobs = {
        "joint": lambda: chorus.joint_fit(counts).intervals(),
        "ml": lambda: fit(counts, method="ml").preferences,
        "default": lambda: fit(counts).preferences,
        "glm": lambda: probit_glm(counts),
        "tenfold": lambda: fit(tenfold).preferences,
    }
    ms = {name: 1000 * taken for name, taken in seconds(jobs, 9).items()}
    half = BRADLEY_TERRY_MS / 2
    yield Row("50 stimuli, forced choice: joint_fit with intervals", ms["joint"], "ms", half, True)
    yield Row(
        "50 stimuli: fit(method='ml'), reading and checks included", ms["ml"], "ms", half, True
    )
    yield Row("50 stimuli: fit() with the Jeffreys penalty as well", ms["default"], "ms")
    yield Row("50 stimuli: statsmodels' probit GLM", ms["glm"], "ms")
    yield Row("50 stimuli: joint_fit against statsmodels", ms["glm"] / ms["joint"], "times", 2)
    yield Row(
        "Ten times the pairs (158 stimuli): fit() takes",
        ms["tenfold"] / ms["default"],
        "times",
        12,
        True,
    )


def bootstraps() -> Iterator[Row]:
    paper = pd.read_csv(io.StringIO(PRINTED))
    jobs = {
        "1,000 bootstrap refits of the paper's counts": lambda: chorus.bootstrap(
            chorus.joint_fit(paper), seed=1
        ),
        "The paper's counts: five models, each bootstrapped 1,000 times": lambda: repr(
            fit(paper, bootstrap=1000, seed=1)
        ),
    }
    for name, taken in seconds(jobs, 2).items():
        yield Row(name, taken, "s", 5, True)


def command(*words: object) -> float:
    """Seconds from starting `matechoice fit` to its end."""
    program = "import sys; from experiments.cli.app import main; sys.exit(main())"
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", program, "fit", *map(str, words)], check=True, capture_output=True
    )
    return time.perf_counter() - start


def commands() -> Iterator[Row]:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in FLAGS.items() if name != "id"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paper, trials = folder / "paper.csv", folder / "trials.csv"
        paper.write_text(PRINTED, encoding="utf-8")
        yield Row("matechoice fit --help", min(command("--help") for _ in range(3)), "s")
        yield Row("matechoice fit, the paper's counts", min(command(paper) for _ in range(3)), "s")
        yield Row(
            "matechoice fit --out, the paper's counts", command(paper, "--out", folder / "out"), "s"
        )
        for rows in (TRIALS // 10, TRIALS):
            write_trials(trials, rows)
            taken = command(trials, *flags, "--independent")
            yield Row(f"matechoice fit, {rows:,} trials with latencies", taken, "s", 10, True)
            pair = trials_of(rows, rows // 10, ageing=False)
            pair.to_csv(trials, index=False, encoding="utf-8")
            taken = command(trials, "--choice=choice", "--offered=a,b", "--id=animal")
            yield Row(f"matechoice fit --id, {rows:,} trials of one pair", taken, "s", 10, True)


def measure() -> Iterator[Row]:
    yield from forced_choice()
    yield from bootstraps()
    yield from commands()
