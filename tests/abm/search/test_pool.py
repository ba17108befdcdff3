"""A finite pool of males, in which a mating takes a male off the market."""

import heapq
import random

import numpy as np
import pytest

from matechoice import MateSearch, simulate, theory


def plainly(seed, females, males, search_time, bound=2.0, gain=0.4, threshold=8.0):
    """The same pool written another way: each event is the end of a search or of a look."""
    rng = random.Random(seed)
    quality = [rng.gauss(10, 3) for _ in range(males)]
    free, matings = list(range(males)), []
    events = [(search_time, rng.random(), -1, 0.0, 0) for _ in range(females)]
    heapq.heapify(events)
    while events and free:
        time, _, male, evidence, met = heapq.heappop(events)
        if male < 0:
            male, met = rng.choice(free), met + 1
        elif male in free:
            evidence += gain * (rng.gauss(quality[male], 3) - threshold)
        if male not in free or evidence <= -bound:
            heapq.heappush(events, (time + search_time, rng.random(), -1, 0.0, met))
        elif evidence >= bound:
            free.remove(male)
            matings.append((quality[male], time, met))
        else:
            heapq.heappush(events, (time + 1, rng.random(), male, evidence, met))
    return np.mean(matings, axis=0)


def test_competing_females_do_what_a_plain_event_simulation_does():
    pool = {"females": 12, "males": 24, "search_time": 2.5}
    strategy = {"bound": 2, "gain": 0.4, "threshold": 8}
    plain = np.array([plainly(seed, **pool) for seed in range(3000)])
    result = simulate(MateSearch, **pool, **strategy, replicates=3000, rng=1)
    for name, values in zip(("mate_quality", "time", "males_met"), plain.T, strict=True):
        value, se, _ = result.outcomes[name]
        assert abs(value - values.mean()) < 4 * np.hypot(se, values.std() / len(values) ** 0.5)


@pytest.mark.parametrize(
    "rule", [{"threshold": 0}, {"threshold": 0, "process": "diffusion"}, {"rule": "best-of-n"}]
)
def test_each_male_mates_once_and_the_rest_of_the_females_end_unmated(rule):
    result = simulate(MateSearch, females=100, males=60, quality_sd=2, replicates=2, rng=1, **rule)
    females, males = result.agents(), result.partners()
    mated = females.query("mated")
    assert result.outcomes["unmated"].value == pytest.approx(0.4)
    assert result.outcomes["unfinished"].value == 0
    assert sorted(mated["male"]) == list(range(60))
    mates = males.loc[mated["male"]]
    assert mates["quality"].tolist() == mated["mate_quality"].tolist()
    assert (np.diff(mated["clock"].to_numpy()[np.argsort(mates["mating_order"])]) >= 0).all()


def test_ties_favour_no_female():
    result = simulate(MateSearch, females=4, males=1, rule="random", replicates=400, rng=1)
    wins = sum(result.agents(replicate=r)["mated"].to_numpy(int) for r in range(400))
    assert np.abs(wins - 100).max() < 4 * (400 * 0.25 * 0.75) ** 0.5


@pytest.mark.parametrize("process", ["walk", "diffusion"])
def test_many_males_make_an_endless_pool(process):
    result = simulate(
        MateSearch, females=100, males=100_000, replicates=100, process=process, rng=1
    )
    for name, expected in theory(MateSearch, process=process).values.items():
        value, se, _ = result.outcomes[name]
        assert abs(value - expected) <= 4 * se
