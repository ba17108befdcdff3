"""Worlds of mate search, and their distributions against theory."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from matechoice import MateSearch, NoTheoryError, Result, search, simulate, theory
from verification.scores import Scores, of_counts

RULES = [
    (name, variant.when["process"])
    for name, variants in MateSearch.rulebook.rules.items()
    for variant in variants
    if variant.function.__module__.startswith("abm.")
]


def some_world(
    rule: str, process: str, noise: float, lean: float, rng: np.random.Generator
) -> dict[str, Any]:
    """`noise` is in SDs of quality, and `lean` says where the start lies between the bounds."""
    mean, sd = rng.uniform(-50, 20), 10 ** rng.uniform(-2, 2)
    world = {"rule": rule, "process": process, "mean_quality": mean, "quality_sd": sd}
    world |= {"noise_sd": noise * sd, "search_time": rng.uniform(0, 30)}
    world["cost"] = sd * rng.uniform(0.002, 0.02)
    if rule == "abc":
        gain = 10 ** rng.uniform(-1, 1)
        bound = gain * noise * sd * rng.uniform(1, 5)
        threshold = mean + sd * rng.uniform(-1, 1)
        return world | {"gain": gain, "bound": bound, "start": lean * bound, "threshold": threshold}
    if rule.startswith("obc"):
        bound = rng.uniform(2, 5) / np.hypot(1, noise)
        prior = stats.logistic.cdf(lean * bound)
        return world | {"bound": bound, "threshold": mean - sd * stats.norm.ppf(prior)}
    if rule == "threshold":
        return world | {"threshold": mean - 2 * lean * sd * np.hypot(1, noise)}
    return world | ({"sample_size": rng.integers(1, 30)} if rule == "best-of-n" else {})


def run_for(seed: Any, actions: float, **world: Any) -> Result:
    """As many females as take about this many actions."""
    expected = theory(MateSearch, **world).values
    looks = expected["looks"] * world.get("males_at_once", 1)
    each = expected["males_met"] + looks * (world.get("process") != "diffusion")
    females = int(np.clip(actions / each, 3000, actions / 10))
    return simulate(MateSearch, females=females, rng=seed, threads=1, progress=False, **world)


def draw(number: int, rng: np.random.Generator) -> Result:
    rule, process = RULES[number % len(RULES)]
    noise, lean = 10 ** rng.uniform(-1.5, 1.5), rng.uniform(-0.95, 0.97)
    world = some_world(rule, process, noise, lean, rng)
    return run_for(rng, 1e7, **with_extensions(world, rng))


def with_extensions(world: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """Some worlds get rivals, experience or unequal bounds, where theory reaches that far."""
    more, sd = {}, world["quality_sd"]
    if world["rule"] != "best-of-n" and rng.uniform() < 0.35:
        more["males_at_once"] = round(2 * 10 ** rng.uniform(0, 1))
    if "threshold" in world and rng.uniform() < 0.3:
        spread = 1 + (world["noise_sd"] / sd) ** 2  # so many males fix her threshold to an SD
        heard = round(spread * rng.uniform(6, 30))
        more |= {"males_heard": heard, "naive_weight": heard * 10 ** rng.uniform(-1, 1)}
        more["heard_quality"] = world["threshold"] + sd * rng.uniform(-1, 1)
    if world["rule"].startswith("obc") and rng.uniform() < 0.3:
        centre = world["bound"] * rng.uniform(-1, 1)
        more |= {"bounds_centre": centre, "bound": world["bound"] + abs(centre)}
    try:
        search.mean_response(search.world(**world | more))
    except NoTheoryError:
        return world
    return world | more


def _independent(met: pd.DataFrame, result: Result) -> pd.DataFrame:
    """A thin random sample, since males of one group, or before one female, share their luck."""
    each = met.groupby(level=0).size()
    share = min(1, 0.1 * each.sum() / (each**2).sum())
    return met[np.random.default_rng(result.seed).uniform(size=len(met)) < share]


def distributions(result: Result) -> Scores:
    """The quality of mates, acceptance by quality, and the times to accept and to reject."""
    world = result.world
    edges = world.mean_quality + world.quality_sd * np.r_[-9, np.linspace(-3, 4, 29), 9]
    mates = np.histogram(result.agents()["mate_quality"], edges)[0]
    chances = np.diff(search.mate_quality_distribution(world, edges)["cumulative"])
    scores = {"mates": of_counts(mates, chances)}
    if world.rule == "best-of-n":
        return scores

    met = search.encounters(result, actions=100_000)
    if world.males_at_once > 1 or world.males_heard:
        met = _independent(met, result)
    ways = {"accepted": met[met["accepted"]], "rejected": met[~met["accepted"]]}
    classes = search.mean_response(world, edges).fillna(0)
    seen = [np.histogram(males["quality"], edges)[0] for males in ways.values()]
    chances = [classes["males"] * way for way in (classes["acceptance"], 1 - classes["acceptance"])]
    scores["acceptance"] = of_counts(np.concatenate(seen), np.concatenate(chances))

    times = np.unique(np.quantile(met["inspection"], np.linspace(0.05, 0.999, 15), method="lower"))
    by_then = search.decision_times(world, times)
    places = (np.searchsorted(times, males["inspection"]) for males in ways.values())
    seen = [np.bincount(place, minlength=len(times) + 1) for place in places]
    accepted = 1 / result.theory.values["males_met"]
    ever = {"accepted": accepted, "rejected": 1 - accepted}
    chances = [np.diff(by_then[way], prepend=0, append=ever[way]) for way in ways]
    return scores | {"decision times": of_counts(np.concatenate(seen), np.concatenate(chances))}
