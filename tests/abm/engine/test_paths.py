"""A seed gives the same bits on the Mesa path and the compiled path, on any number of threads."""

import copy

import numpy as np
import pandas as pd
import pytest

from abm.engine.population import BLOCK
from matechoice import Chorus, Courtship, MateSearch, compare, simulate

CASES = {
    "abc": (MateSearch, {"females": BLOCK + 50, "bound": 1.5, "search_time": 2}),
    "diffusion": (MateSearch, {"females": 200, "process": "diffusion", "search_time": 0.3}),
    "few males": (MateSearch, {"females": 40, "males": 30, "bound": 1, "max_time": 900}),
    "cut off": (MateSearch, {"females": 200, "max_time": 40.5}),
    "flies": (Courtship, {"males": BLOCK + 50, "lifetime": 8}),
    "few flies": (Courtship, {"males": 10, "females": 200, "lifetime": 60, "replicates": 3}),
    "frogs": (
        Chorus,
        {"females": BLOCK + 50, "preferences": [1, 0.5, -1], "looks": 3, "margin": 1},
    ),
    "pond": (Chorus, {"females": 80, "pond_size": 20, "mate_time": 30, "replicates": 3}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_seed_gives_the_same_results_on_every_path(case):
    kind, parameters = CASES[case]
    model = kind(rng=7, **parameters)
    model.run_model()
    on_mesa = compare(model)
    for threads in (1, 2, 7):
        result = simulate(kind, rng=7, threads=threads, **parameters)
        pd.testing.assert_frame_equal(compare(result), on_mesa, check_exact=True)
    recorded = model.datacollector.get_agent_vars_dataframe()
    agents = result.agents()
    assert recorded["clock"].iloc[: len(agents)].tolist() == agents["clock"].tolist()
    assert not compare(simulate(kind, rng=8, **parameters)).equals(on_mesa)


@pytest.mark.parametrize("case", ["diffusion", "few males", "few flies", "pond"])
def test_rules_run_as_plain_python_give_the_same_results(case):
    kind, parameters = CASES[case]
    parameters = parameters | {"replicates": 1} | ({"burn_in": 50} if kind is Courtship else {})
    model = kind(rng=3, debug=True, **parameters)
    model.run_model()
    expected = compare(simulate(kind, rng=3, **parameters))
    np.testing.assert_allclose(compare(model)["simulated"], expected["simulated"], rtol=1e-9)


def test_threads_do_not_change_a_run_of_many_blocks():
    runs = [simulate(MateSearch, females=70 * BLOCK + 1, rng=1, threads=n) for n in (1, 2, 7)]
    assert runs[0].outcomes == runs[1].outcomes == runs[2].outcomes
    payoffs = runs[0].agents()["payoff"]
    assert runs[0].outcomes["payoff"] == pytest.approx(
        (payoffs.mean(), payoffs.sem(), len(payoffs))
    )


@pytest.mark.parametrize("males", [0, 60])
def test_a_copy_made_halfway_finishes_the_same(males):
    model = MateSearch(females=30, males=males, rng=2)
    for _ in range(25):
        model.step()
    twin = copy.deepcopy(model)
    twin.rng.random(5)  # a user's own draws change nothing
    while twin.running:
        MateSearch.step(twin)
    model.run_model()
    assert [female.payoff for female in twin.animals] == [female.payoff for female in model.animals]
