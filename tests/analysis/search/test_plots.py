"""The tables behind the plots of a run, and what those plots show."""

import numpy as np
import pytest
from pytest import approx

from matechoice import InputError, MateSearch, search, simulate


def run(**world):
    return simulate(MateSearch, rng=1, progress=False, **world)


def theory_lines(ax):
    return [line for line in ax.lines if line.get_linestyle() == "-"]


def test_encounters_add_up_to_the_run(monkeypatch):
    monkeypatch.setattr("analysis.search.tables._ACTIONS_AT_ONCE", 3000)  # several batches
    result = run(females=1000)
    met, females = search.encounters(result), result.agents()
    assert met.groupby("agent").size().tolist() == females["males_met"].tolist()
    assert met.groupby("agent")["inspection"].sum().tolist() == females["looks"].tolist()
    assert met.query("accepted")["quality"].tolist() == females["mate_quality"].tolist()


@pytest.mark.parametrize("process", ["walk", "diffusion"])
def test_points_lie_on_their_lines(process):
    result = run(females=15_000, process=process, threshold=11, bound=2)
    world, met = result.world, search.encounters(result)
    for table, names in [
        (search.response_table(world, met), ["acceptance", "inspection"]),
        (search.decision_time_table(world, met), ["accepted", "rejected"]),
        (search.mate_quality_table(world, result.agents()["mate_quality"]), ["mates"]),
    ]:
        for name in names:
            clear = table[table[name] > 5 * table[f"{name}_se"]].query(f"{name}_se > 0")
            z = (clear[name] - clear[f"{name}_theory"]) / clear[f"{name}_se"]
            assert len(z) > 8 and np.abs(z).median() < 1.3 and np.abs(z).max() < 4.5, name


def test_the_classes_reach_the_mates_of_a_choosy_female():
    result = run(females=20, threshold=20)
    table = search.response_table(result.world, search.encounters(result))
    assert table["acceptance_theory"].max() > 0.9


@pytest.mark.parametrize(
    ("world", "lines"),
    [
        ({}, [1, 1, 2, 1]),
        ({"rule": "random", "females": 1}, [1, 1, 2, 1]),
        ({"rule": "best-of-n"}, [1]),
        ({"max_time": 60}, [0, 0, 0, 0]),
        ({"max_time": 1}, [0, 0, 0, 0]),
        ({"bound": 220, "threshold": -100}, [0, 0, 0, 0]),
    ],
    ids=str,
)
def test_theory_is_drawn_only_where_it_describes_the_run(world, lines):
    figure = run(**{"females": 200} | world).plot()
    assert [len(theory_lines(ax)) for ax in figure.axes] == lines
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes)


def test_late_maters_in_a_finite_pool_get_what_is_left():
    result = run(females=150, males=100, threshold=6, quality_sd=2, bound=2)
    pools = [result.agents(replicate=number) for number in range(10)]
    order = search.mating_order_table(result.world, pools)
    first, last = order.iloc[0], order.iloc[-1]
    se = np.hypot(first["mate_quality_se"], last["mate_quality_se"])
    assert first["mate_quality"] - last["mate_quality"] > 4 * se
    assert order["mate_quality"].mean() == approx(result.outcomes["mate_quality"].value)
    assert search.unmated_table(result.world, pools)["unmated"].iloc[-1] == approx(1 / 3)
    assert len(result.plot().axes) == 2
    with pytest.raises(InputError, match="endless pool"):
        search.encounters(result)
