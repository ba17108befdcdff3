"""A female who ends without a mate stays in the results."""

import numpy as np
import pytest
from scipy.stats import norm

from matechoice import MateSearch, SearchWorld, accept, look, reject, search_rule, simulate

pytestmark = pytest.mark.usefixtures("own_rules")


def mortal(me, world: SearchWorld):
    if look(me, world) >= world.threshold:
        accept(me)
    elif me.stream.uniform() < 0.2:
        me.done = True
    else:
        reject(me, world)


def test_the_dead_are_unmated_and_pay_for_their_time():
    search_rule("mortal")(mortal)
    given = {"rule": "mortal", "threshold": 14, "noise_sd": 0, "unmated_payoff": 2, "rng": 1}
    outcomes = simulate(MateSearch, females=200_000, **given).outcomes
    good = norm.sf(14, 10, 3)
    ends = good + (1 - good) * 0.2
    quality = 10 + 9 * norm.pdf(14, 10, 3) / good
    unmated = 1 - good / ends
    payoff = (1 - unmated) * quality + unmated * 2 - 0.04 * 21 / ends
    for name, expected in {"unmated": unmated, "payoff": payoff, "mate_quality": quality}.items():
        assert abs(outcomes[name].value - expected) < 4 * outcomes[name].se
    assert outcomes["payoff"].count == 200_000
    on_mesa, compiled = (simulate(MateSearch, females=50, engine=e, **given) for e in ENGINES)
    assert on_mesa.outcomes == compiled.outcomes


ENGINES = ("mesa", "compiled")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("pool", [{}, {"males": 30, "replicates": 1}, {"process": "diffusion"}])
def test_those_who_are_cut_off_or_find_no_male_left_pay_up_to_max_time(engine, pool):
    given = {"females": 60, "max_time": 70, "unmated_payoff": -3, **pool}
    result = simulate(MateSearch, engine=engine, rng=1, **given)
    females = result.agents()
    paid = np.where(females["mated"], females["clock"], females["clock"].clip(upper=70))
    assert females["clock"][females["mated"]].max() <= 71
    payoffs = females["mate_quality"].fillna(-3) - 0.04 * paid
    assert 0.1 < result.outcomes["unmated"].value == pytest.approx(1 - females["mated"].mean())
    assert result.outcomes["payoff"].value == pytest.approx(payoffs.mean())


def test_a_male_who_is_left_and_then_accepted_still_mates_only_once():
    @search_rule("wavering")
    def wavering(me, world):
        reject(me, world)
        accept(me)

    females = simulate(MateSearch, rule="wavering", females=40, males=30, rng=1).agents()
    assert sorted(females.query("mated")["male"]) == list(range(30))
