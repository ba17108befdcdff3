"""z is on the normal scale, however few the animals or replicates."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from abm.engine.outcomes import Estimate
from abm.engine.setup import Setup
from analysis.results.scores import z_scores
from matechoice import Chorus, MateSearch, Theory, simulate

TRIAL = Setup(Chorus, {}).design
POND = Setup(Chorus, {"pond_size": 10, "females": 600}).design
SILENT = dict.fromkeys(["chose_1", "chose_2", "no_response", "traditional_1"], Estimate(0, 0, 10))


def score(name, estimate, expected, design=TRIAL, sd=math.nan, **others):
    theory = Theory({name: expected}, sds={name: sd})
    return z_scores(SILENT | others | {name: estimate}, theory, design)[name]


def of_samples(samples, name, expected, **more):
    pairs = zip(samples.mean(axis=1), stats.sem(samples, axis=1), strict=True)
    return np.array([score(name, Estimate(*p, samples.shape[1]), expected, **more) for p in pairs])


@pytest.mark.parametrize("count", [2, 5, 50])
def test_few_normal_replicates_give_normal_scores(count):
    samples = np.random.default_rng(count).normal(3, 2, (2000, count))
    assert stats.kstest(of_samples(samples, "latency", 3), "norm").pvalue > 0.001


@pytest.mark.parametrize(
    ("law", "count", "name", "design"),
    [
        (stats.expon(), 10, "latency", TRIAL),
        (stats.poisson(0.15), 40, "latency", TRIAL),
        (stats.bernoulli(0.04), 100, "chose_1", TRIAL),
        (stats.binom(600, 0.0002), 60, "chose_1", POND),
        (stats.betabinom(600, 2, 8), 5, "chose_1", POND),
    ],
    ids=["times", "rare counts", "rare share", "rare share of a pool", "share of copiers"],
)
def test_skewed_and_discrete_outcomes_raise_no_more_alarms_than_normal_ones(
    law, count, name, design
):
    scale = design.count if design.coupled else 1
    samples = law.rvs((4000, count), random_state=1) / scale
    sd = law.std() if name == "latency" else math.nan
    scores = of_samples(samples, name, law.mean() / scale, design=design, sd=sd)
    assert scores.std() == approx(1, abs=0.1)
    assert (abs(scores) > 3).mean() < 0.008


def test_a_share_that_nobody_took_counts_every_female_of_every_night():
    exact = stats.norm.ppf(stats.binom.pmf(0, 6000, 0.001) / 2)
    assert score("chose_2", Estimate(0, 0, 10), 0.001, POND) == approx(exact, abs=0.15)


def test_a_share_that_nobody_took_means_less_where_females_choose_alike():
    all_or_none = Estimate(0.5, 0.5 / 3, 10)
    found = score("chose_2", Estimate(0, 0, 10), 0.05, POND, chose_1=all_or_none)
    assert found == approx(score("chose_2", Estimate(0, 0, 10), 0.05), abs=1e-9)


def test_a_standard_error_of_rounding_gives_no_score():
    result = simulate(MateSearch, rule="random", males=10, females=5, replicates=5, rng=1)
    alike = result.outcomes | {"mate_quality": Estimate(0.7, 2e-16, 5)}
    table = replace(result, outcomes=alike).table().set_index("outcome")
    assert table.loc["mate_quality", "se"] == 0
    assert math.isnan(table.loc["mate_quality", "z"])
    assert "no z for mate_quality, which did not vary" in " ".join(table.attrs["notes"])


def test_rare_matings_over_many_nights_raise_no_more_alarms_than_normal_outcomes():
    pond = simulate(Chorus, preferences=(1, -1.5), pond_size=20, females=5, replicates=60, rng=1)
    chances = [pond.theory.values[name] for name in ("chose_1", "chose_2", "no_response")]
    first, second, _ = np.random.default_rng(1).multinomial(5, chances, (60, 3000)).T
    lead = np.ma.divide(first - second, first + second)
    for name, nights in {
        "matings_2": np.ma.array(second),
        "opportunity_for_selection": lead**2,
        "selection_differential": 1.25 * lead,
    }.items():
        counts, known = nights.count(axis=1), pond.theory
        ses = nights.std(axis=1, ddof=1) / np.sqrt(counts)
        estimates = map(Estimate, nights.mean(axis=1), ses, counts)
        scores = np.array(
            [score(name, e, known.values[name], sd=known.sds[name]) for e in estimates]
        )
        assert scores.std() == approx(1, abs=0.1), name
        assert (abs(scores) > 3).mean() < 0.008, name


def test_a_quiet_pond_raises_no_alarm():
    pond = {"callers": 2, "threshold": 2, "pond_size": 20, "distance_cost": 0.5, "females": 60}
    for seed in range(20):
        assert simulate(Chorus, **pond, replicates=5, rng=seed).table()["z"].abs().max() < 4


@pytest.mark.parametrize("mean_quality", [10, 1e9])
def test_a_wrong_mean_scores_as_high_far_from_zero_as_near_it(mean_quality):
    result = simulate(MateSearch, rule="random", mean_quality=mean_quality, females=10_000, rng=1)
    wrong = result.outcomes | {"mate_quality": Estimate(mean_quality + 0.3, 0.03, 10_000)}
    assert replace(result, outcomes=wrong).table()["z"][0] == approx(10, abs=0.01)


def test_a_gross_error_has_a_finite_score():
    assert 400 < score("latency", Estimate(5, 0.01, 10**7), 0) <= 500
