"""How often the intervals of `simulate_fit` cover the true chance of each choice.

Run `python -m verification.prediction [EXPERIMENTS]`.
"""

import sys

import numpy as np
import pandas as pd

from matechoice import fit, simulate_fit, theory

PREFERENCES = {"a": 0.8, "b": 0.1}
OUTCOMES = ["chose_1", "chose_2", "no_response"]
# Females, trials of each, the SD of their lasting preferences, and whether they must choose.
DESIGNS = [(30, 1, 0.0, False), (20, 1, 0.0, True), (12, 8, 1.0, True), (15, 6, 0.8, False)]


def experiment(rng, females, trials, individual_sd, forced):
    responses = np.array(list(PREFERENCES.values())) + rng.normal(size=(females, trials, 2))
    responses += individual_sd * rng.normal(size=(females, 1, 2))
    best = np.array(list(PREFERENCES))[responses.argmax(axis=2)]
    choice = np.where(forced | (responses.max(axis=2) > 0), best, "none").ravel()
    table = pd.DataFrame({"female": np.repeat(np.arange(females), trials), "choice": choice})
    silent = None if forced else "none"
    return fit(table, choice="choice", offered="a,b", no_response=silent, id="female")


def coverage(rng, experiments, females, trials, individual_sd, forced):
    world = {"individual_sd": individual_sd, "forced": forced}
    true = pd.Series(theory("chorus", preferences=list(PREFERENCES.values()), **world).values)
    covered = []
    for _ in range(experiments):
        fitted = experiment(rng, females, trials, individual_sd, forced)
        found = simulate_fit(fitted, rng=1, progress=False).intervals
        covered.append((found["low"] <= true[found.index]) & (true[found.index] <= found["high"]))
    return pd.DataFrame(covered)[OUTCOMES[: 1 if forced else 3]].mean()


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 400
    for number, design in enumerate(DESIGNS):
        shares = coverage(np.random.default_rng(number), count, *design)
        print(design, shares.round(3).to_dict(), flush=True)
