"""Sweeps of models whose animals are not simply independent, and of values with no effect."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.sweep import estimate
from matechoice import (
    Animal,
    Design,
    Generations,
    InputError,
    Mean,
    Model,
    Parameters,
    Partners,
    Statistic,
    estimate_sweep,
    save,
    simulate,
)


class Herd(Parameters):
    size: int = 50
    seasons: int = 0
    bulls: int = 0
    replicates: int = 1


class Beast(Animal):
    weight: float


def graze(me, world):
    me.weight, me.done = me.stream.normal(), True


def heaviest(animals, partners, world):
    return animals["weight"].max()


def same_mothers(animals, partners, world, children, rng):
    return np.arange(children)


class Grazers(Model):
    name, world_class = "grazers", Herd

    @staticmethod
    def design(world):
        outcomes = [Mean("weight", "")]
        outcomes += [] if world.seasons else [Statistic("heaviest", "", heaviest)]
        breeding = Generations(world.seasons or 1, same_mothers, clonal=True)
        return Design(
            Beast, world.size, graze, outcomes, replicates=world.replicates,
            partners=Partners(Beast, world.bulls, act=graze if world.bulls else None),
            generations=breeding if world.seasons else None, coupled=world.bulls > 0,
        )  # fmt: skip


def test_a_fixed_value_applies_at_the_points_where_it_has_an_effect(sweep, tmp_path):
    file = {"model": "chorus", "seed": 1, "fixed": {"mate_time": 5}, "grid": {"pond_size": [0, 20]}}
    result = sweep(file, tmp_path)
    assert result.failed == 0
    assert result.runs[["pond_size", "mate_time"]].to_numpy().tolist() == [[0, 0], [20, 5]]


@pytest.mark.parametrize(("table", "values"), [("fixed", 5), ("grid", [0, 5]), ("grid", [5, 0])])
def test_a_value_that_has_no_effect_at_any_point_is_refused(sweep, tmp_path, table, values):
    with pytest.raises(InputError, match="mate_time has no effect while pond_size is 0"):
        sweep({"model": "chorus", table: {"mate_time": values}}, tmp_path)


def test_a_lone_runs_interval_rests_on_each_outcomes_own_observations(sweep, tmp_path):
    result = sweep({"model": Grazers, "seed": 1, "fixed": {"replicates": 3}}, tmp_path)
    summary = result.summary.set_index("outcome")
    reach = (summary["high"] - summary["mean"]) / summary["se"]
    assert reach[["heaviest", "weight"]].tolist() == pytest.approx(stats.t.ppf(0.975, [2, 149]))


def test_an_estimate_times_a_population_whole_if_it_cannot_be_divided(monkeypatch):
    def pretend(setup, count, limit):
        """Breeding takes the same time, however few the animals."""
        return 0.01 * setup.world.seasons

    monkeypatch.setattr(estimate, "_live", pretend)
    grid = {"size": [10, 1000], "seasons": [10, 90]}
    file = {"model": Grazers, "fixed": {"replicates": 1000}, "grid": grid}
    assert estimate_sweep(file, workers=1).seconds == pytest.approx(2000, rel=0.01)


def test_an_estimate_takes_no_compiling_for_the_time_of_an_animal(monkeypatch):
    compiled = set()

    def pretend(setup, count, limit):
        """Each size of population needs a new loop, which the first whole run compiles."""
        compiling = 1.5 * (count not in compiled)
        compiled.update([count] if limit else [])
        return 1e-4 * count + compiling

    monkeypatch.setattr(estimate, "_live", pretend)
    file = {"model": "search", "fixed": {"females": 10**8}}
    assert estimate_sweep(file, workers=1).seconds == pytest.approx(1e4, rel=0.5)


def test_saved_agents_include_partners_who_take_turns(tmp_path):
    result = simulate(Grazers, size=4, bulls=3, replicates=2, rng=1)
    saved = pd.read_csv(save(result, tmp_path, agents=True) / "partners.csv")
    assert saved["replicate"].tolist() == [0, 0, 0, 1, 1, 1]
    assert saved["weight"][3:].tolist() == pytest.approx(result.partners(1)["weight"].tolist())
