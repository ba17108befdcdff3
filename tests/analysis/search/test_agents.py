"""Simulated females against theory, in means and in distributions."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from abm.engine import runner
from abm.engine.setup import Setup
from abm.search import rules
from matechoice import MateSearch, Result, search, simulate, theory

# About 900 comparisons are made, so all pass by chance 99 times in 100.
RAREST = 1e-5
VARIANTS = [
    (name, variant.when["process"])
    for name, variants in MateSearch.rulebook.rules.items()
    for variant in variants
    if variant.function.__module__ == rules.__name__
]
# Noise in SDs of quality, and where the start lies between the bounds.
REGIMES = [(1, 0), (0.03, 0.4), (0.3, -0.5), (6, 0.3), (30, -0.3), (0.7, 0.97), (2, -0.95)]


def some_world(rule, process, noise, lean, rng):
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


def fit(seen, chances):
    """The p-value of counts in classes, with the rare classes pooled."""
    expected = np.asarray(chances) * seen.sum()
    assert expected.sum() == pytest.approx(seen.sum(), rel=1e-6)
    common = expected > 30
    misfit = ((seen - expected)[common] ** 2 / expected[common]).sum()
    rare = stats.poisson.sf(seen[~common].sum() - 1, expected[~common].sum() + 1e-9)
    return min(rare, stats.chi2.sf(misfit + 1e-9, max(common.sum() - 1, 1)))


def p_values(result):
    """How well each mean and each distribution agrees with theory."""
    world, table = result.world, result.table().set_index("outcome")
    assert table["theory"].notna().all(), result.notes
    p = dict(zip(table.index, 2 * stats.norm.sf(table["z"].abs()), strict=True))

    edges = world.mean_quality + world.quality_sd * np.r_[-9, np.linspace(-3, 4, 29), 9]
    mates = np.histogram(result.agents()["mate_quality"], edges)[0]
    p["mates"] = fit(mates, np.diff(search.mate_quality_distribution(world, edges)["cumulative"]))
    if world.rule == "best-of-n":
        return p

    met = search.encounters(result, actions=50_000)
    ways = {"accepted": met[met["accepted"]], "rejected": met[~met["accepted"]]}
    classes = search.mean_response(world, edges).fillna(0)
    seen = [np.histogram(males["quality"], edges)[0] for males in ways.values()]
    chances = [classes["males"] * way for way in (classes["acceptance"], 1 - classes["acceptance"])]
    p["acceptance"] = fit(np.concatenate(seen), np.concatenate(chances))

    times = np.unique(np.quantile(met["inspection"], np.linspace(0.05, 0.999, 15), method="lower"))
    by_then = search.decision_times(world, times)
    seen = [np.bincount(np.searchsorted(times, males["inspection"]), minlength=len(times) + 1)
            for males in ways.values()]  # fmt: skip
    accepted = 1 / table["theory"]["males_met"]
    ever = {"accepted": accepted, "rejected": 1 - accepted}
    chances = [np.diff(by_then[way], prepend=0, append=ever[way]) for way in ways]
    p["decision times"] = fit(np.concatenate(seen), np.concatenate(chances))
    return p


def misfits(result):
    return {name: p for name, p in p_values(result).items() if not p > RAREST}


def run(seed, **world):
    expected = theory(MateSearch, **world).values
    actions = expected["males_met"] + expected["looks"] * (world.get("process") != "diffusion")
    females = int(np.clip(3e5 / actions, 2000, 30_000))
    return simulate(MateSearch, females=females, rng=seed, threads=1, progress=False, **world)


@pytest.mark.parametrize(("rule", "process"), VARIANTS)
@pytest.mark.parametrize(("noise", "lean"), REGIMES)
def test_agents_agree_with_theory(rule, process, noise, lean):
    rng = np.random.default_rng([REGIMES.index((noise, lean)), *f"{rule}{process}".encode()])
    assert not misfits(run(rng, **some_world(rule, process, noise, lean, rng)))


@pytest.mark.parametrize(
    "world",
    [
        {"start": 3, "bound": 2, "first_look": True},
        {"start": -3, "bound": 2, "first_look": True},
        {"rule": "obc", "threshold": 6, "bound": 1, "first_look": True},
        {"start": 4},
        {"start": 5, "process": "diffusion"},
        {"rule": "obc", "threshold": 2},
        {"rule": "optimal", "cost": 0.2},
        {"rule": "optimal", "search_time": 0},
        {"rule": "optimal", "search_time": 0.1, "noise_sd": 60, "cost": 0.045},
        {"rule": "threshold", "threshold": 13, "noise_sd": 0},
        {"rule": "best-of-n", "noise_sd": 0},
    ],
    ids=str,
)
def test_agents_agree_with_theory_at_the_edges(world):
    assert not misfits(run(1, **world))


def test_agents_overshoot_the_diffusion_time():
    looks = run(1, bound=8).outcomes["looks"]
    walk, diffusion = (
        theory(MateSearch, bound=8, process=process).values["looks"]
        for process in ("walk", "diffusion")
    )
    assert abs(looks.value - walk) < 4 * looks.se < looks.value - diffusion


@pytest.mark.parametrize(
    ("world", "right", "wrong"),
    [
        ({"threshold": 11}, "me.evidence += world.gain", "me.evidence -= world.gain"),
        ({"rule": "obc"}, "<= -world.bound", "<= -1.1 * world.bound"),
        ({"rule": "optimal"}, "bounds[int(me.male_looks)]", "bounds[int(me.male_looks) - 1]"),
        ({"process": "diffusion", "start": 0.5}, "noise, me.evidence", "noise, -me.evidence"),
    ],
    ids=["sign", "lower bound", "closing bound", "sign of the start"],
)
def test_the_comparison_fails_when_a_rule_is_changed(world, right, wrong):
    honest = run(1, **world)
    assert not misfits(honest)

    rule = honest.setup.rule
    source = "\n".join(map(inspect.getsource, (rule.function, rules.judge, rules.foresee)))
    assert source.count(right) == 1
    scope = vars(rules) | {"__name__": "mutant", "search_rule": lambda *_, **__: lambda f: f}
    exec(source.replace(right, wrong), scope)
    mutant = replace(rule, function=scope[rule.function.__name__])
    setup = Setup(MateSearch, honest.parameters, mutant)
    assert misfits(Result(setup, 1, runner.run(setup, 1, 1)))
