"""Tables from exact theory, on which the paper's claims are judged."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import norm

from analysis.search.evidence import evidence
from analysis.search.fastest import fastest_test
from experiments.search.design import ABC, ABC_WALK, ALL_READINGS, FIGURE_4, MIXED, OBC, OBC_WALK
from experiments.search.tables import rows_with_choice
from matechoice import MateSearch, optimize, search

World = Mapping[str, Any]


def _error_and_time(world: World, **changes: Any) -> dict[str, float]:
    one = search.world(**{**world, **changes})
    return {"error": search.error_rate(one), "time": search.mean_response(one)["inspection"][0]}


def accuracy(world: World) -> pd.DataFrame:
    """The share of males misjudged and the mean time, as in Figure 4 and at narrower bounds."""
    rows = []
    for model, (noise_sd, bound) in product(ALL_READINGS, [*FIGURE_4, (3, 2), (3, 4)]):
        setting = model._asdict() | {"noise_sd": noise_sd, "bound": bound}
        rows.append(setting | _error_and_time(world, **setting))
    return pd.DataFrame(rows)


def line_and_curve(world: World) -> pd.DataFrame:
    """Both rules' evidence above the mean, as far as Figure 2b goes, and how common it is."""
    parts, distance = [], world["quality_sd"] * np.linspace(0.0005, 3.9995, 4000)
    for noise_sd, _ in FIGURE_4:
        part = pd.DataFrame({"noise_sd": noise_sd, "distance": distance})
        for name, rule in ("line", "abc"), ("curve", "obc"):
            one = search.world(**{**world, "rule": rule, "noise_sd": noise_sd})
            part[name] = search.evidence_curve(one, one.mean_quality + distance)["evidence"]
        density = norm.pdf(distance, scale=np.hypot(world["quality_sd"], noise_sd))
        parts.append(part.assign(share=density / density.sum()))
    return pd.concat(parts, ignore_index=True)


def slopes(world: World) -> pd.DataFrame:
    """The slope δ, times the SD of quality, against noise in the same SDs."""
    sd, noise = world["quality_sd"], np.geomspace(1e-3, 1e3, 13)
    gains = [search.world(**{**world, "noise_sd": sd * each}).gain for each in noise]
    return pd.DataFrame({"noise": noise, "slope": sd * np.array(gains)})


def equal_errors(world: World) -> pd.DataFrame:
    """Mean looks at OBC's error rate in Figure 4: its own, ABC's, and the fewest of any rule."""
    rows = []
    for noise, bound in FIGURE_4:
        here = {**world, "noise_sd": world["quality_sd"] * noise / 3}
        error, time = _error_and_time(here, **OBC_WALK._asdict(), bound=bound).values()
        fewest = fastest_test(here["quality_sd"], here["noise_sd"], error).looks
        times = {"obc": time, "abc": _abc_time_at(here, error, bound), "fastest": fewest}
        rows.append({"noise_sd": here["noise_sd"], "bound": bound, "error": error} | times)
    return pd.DataFrame(rows)


def _abc_time_at(world: World, error: float, near: float) -> float:
    def at(bound: float) -> dict[str, float]:
        return _error_and_time(world, **ABC_WALK._asdict(), bound=bound)

    return at(brentq(lambda bound: at(bound)["error"] - error, near / 4, 2 * near))["time"]


def wald_errors(world: World) -> pd.DataFrame:
    """OBC's false acceptances and rejections, beside the most that Wald's bounds allow."""
    rows = []
    for threshold, upper, lower in [(0, 8, -8), (1, 8, -8), (0, 8, -4)]:
        quality = world["mean_quality"] + threshold * world["quality_sd"]
        bounds = {"bound": (upper - lower) / 2, "bounds_centre": (upper + lower) / 2}
        one = search.world(**world, rule="obc", threshold=quality, **bounds)
        poor, good = search.mean_response(one, [-np.inf, quality, np.inf])["acceptance"]
        prior = search.posterior_log_odds(one, 0, quality)
        setting = {"threshold": quality, "upper": upper, "lower": lower}
        rows += [
            setting | {"kind": "accepted", "rate": poor, "allowed": np.exp(prior - upper)},
            setting | {"kind": "rejected", "rate": 1 - good, "allowed": np.exp(lower - prior)},
        ]
    return pd.DataFrame(rows)


def error_kinds(world: World, best: pd.DataFrame) -> pd.DataFrame:
    """ABC's best strategy at each cost, with the shares of good males left and poor ones taken."""
    rows = rows_with_choice(best, ABC)[["threshold", "start", "bound"]]
    edges = [-np.inf, world["mean_quality"], np.inf]
    worlds = (search.world(**world, **ABC._asdict(), **row) for row in rows.to_dict("records"))
    poor, good = np.transpose([search.mean_response(one, edges)["acceptance"] for one in worlds])
    return rows.assign(false_negative=1 - good, false_positive=poor)


def bias_gains(world: World) -> pd.DataFrame:
    """ABC's best payoff with no bias, with a biased threshold alone, and with both biases."""
    held = {
        "unbiased": {"threshold": world["mean_quality"], "start": 0},
        "threshold": {"start": 0},
        "both": {},
    }
    costs = pd.Index([0.01, 0.04, 0.1], name="cost")
    return pd.DataFrame(
        {
            name: [_best_payoff(world, cost=k, **given) for k in costs]
            for name, given in held.items()
        },
        costs,
    )


def payoffs_by_gain(world: World) -> pd.Series:
    """ABC's best payoff, by its gain as a multiple of the unbiased one."""
    gain = search.world(**world).gain
    return pd.Series({times: _best_payoff(world, gain=times * gain) for times in (0.25, 1, 4)})


def _best_payoff(world: World, **given: Any) -> float:
    return optimize(MateSearch, **world, **ABC._asdict(), **given).outcomes["payoff"]


def mixed_noise(world: World) -> float:
    """For an average male, the mixed reading's variance over that of the evidence in a look."""
    mixed, true = (
        evidence(search.world(**world, **model._asdict())).moments(np.zeros(1))[1][0]
        for model in (MIXED, OBC)
    )
    return float(mixed / true)


def two_males(world: World) -> pd.DataFrame:
    """The chances that an average male, and one an SD better, win a race between them."""
    qualities = world["mean_quality"] + world["quality_sd"] * np.arange(2)
    rows = []
    for model in ALL_READINGS:
        table = search.choice_among(search.world(**world, **model._asdict()), qualities)
        rows.append(model._asdict() | dict(zip(["worse", "better"], table["chosen"], strict=True)))
    return pd.DataFrame(rows)
