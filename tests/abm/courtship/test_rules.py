from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abm.compiler.sources import Sources
from abm.courtship.agents import MaleFly, learning_rule, meet, take_stock
from abm.courtship.model import Courtship
from abm.courtship.parameters import CourtshipWorld, Reading
from abm.courtship.policy import bayes_threshold, taylor_coefficients
from abm.engine.animal import columns
from abm.engine.parameters import parameter
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.simulation import simulate

BEST, FIXED_MATINGS = 0.18117222976207803, 2.864936  # the latter over the five starts
FULL = {"beta": 0.2, "gamma": 0.6}
FEMALES = [
    (0.4, False), (0.05, False), (0.62, True), (0.3, False), (0.02, True), (0.9, False),
    (0.35, True), (0.15, False),
]  # fmt: skip


def after_meeting(females, **parameters):
    """A male's state after each of these females, with his rule run as plain Python."""
    setup = Setup(Courtship, parameters)
    world = setup.record.view(np.recarray)[0]
    learn_from = Sources(take_stock, setup.stand_ins).copy(lambda copy, _: copy)  # plain Python
    me = SimpleNamespace(**{k: c.initial.item() for k, c in columns(setup.kind).items()})
    me.threshold = world.initial_threshold
    for female in females:
        meet(me, world, *female)
        learn_from(me, world)
        yield SimpleNamespace(**vars(me))


def over_starts(**parameters):
    """Each outcome's mean over five initial thresholds, and its standard error."""
    runs = [
        simulate(Courtship, initial_threshold=start, rng=seed, progress=False, **parameters)
        for seed, start in enumerate((0.02, 0.10, 0.18, 0.26, 0.34))
    ]
    found = {
        name: np.array([run.outcomes[name][:2] for run in runs]).T for name in runs[0].outcomes
    }
    return {name: (means.mean(), np.linalg.norm(se) / 5) for name, (means, se) in found.items()}


@pytest.mark.parametrize(
    ("strategy", "reading", "u", "v", "threshold"),
    [
        ("linear", "default", 0.3323315996, 0.4926209083, 0.1764643512),
        ("quadratic", "default", 0.3323315996, 0.4926209083, 0.1764820087),
        ("cubic", "default", 0.3323315996, 0.4926209083, 0.1764822150),
        ("bayes", "default", 0.3323315996, 0.4926209083, 0.1764822151),
        ("linear", "half_knowledge", 0.3242787561, 0.5007433053, 0.1864001183),
        ("linear", "ignore_uncourted", 0.3795401809, 0.5852974760, 0.2176131546),
        ("bayes", "ignore_uncourted", 0.5272379000, 0.5900936374, 0.1594389303),
        ("cubic", "step_memory", 0.3719782286, 0.5541756077, 0.2169051409),
        ("bayes", "step_memory", 0.3719782286, 0.5541756077, 0.1994965995),
    ],
)
def test_beliefs_and_threshold_after_eight_females_match_independent_values(
    strategy, reading, u, v, threshold
):
    *_, me = after_meeting(
        FEMALES, strategy=strategy, reading=reading, memory=0.75, knowledge=0.5,
        initial_threshold=0.26,
    )  # fmt: skip
    found = me.refusing_mean, me.accepting_mean, me.threshold
    assert found == pytest.approx((u, v, threshold), abs=1e-9)


def test_as_printed_an_uncourted_female_moves_both_means_and_the_threshold_by_their_changes():
    start = {"reading": "printed", "knowledge": 0, "initial_threshold": BEST}
    passed, refused = after_meeting([(0.1, False), (0.6, False)], **start)
    u, v = (1 / 3 + 0.1) / 2, (1 / 2 + 0.1) / 2
    assert (passed.refusing_mean, passed.accepting_mean) == pytest.approx((u, v))
    assert (refused.refusing_count, refused.accepting_count) == (3, 2)
    b = taylor_coefficients(0.99)
    assert passed.threshold == pytest.approx(BEST + b[1, 0] * (u - 1 / 3) + b[0, 1] * (v - 1 / 2))
    assert refused.threshold == pytest.approx(passed.threshold + b[1, 0] * (0.6 - u) / 3)


@pytest.mark.parametrize(
    ("strategy", "gains"),
    [("linear", [-10.5, -2.6, 0.8, 1.2, -3.2]), ("bayes", [-4.2, -4.0, -3.9, -3.6, -3.3])],
)
def test_as_printed_the_gains_without_knowledge_match_an_independent_simulation(strategy, gains):
    for memory, expected in zip((0, 0.25, 0.5, 0.75, 1), gains, strict=True):
        given = {"strategy": strategy, "reading": "printed", "memory": memory, "knowledge": 0}
        matings, se = over_starts(males=1000, **given)["expected_matings"]
        error = np.hypot(100 * se / FIXED_MATINGS, 0.06)
        assert 100 * (matings / FIXED_MATINGS - 1) == pytest.approx(expected, abs=4 * error)


def test_expanding_afresh_follows_the_best_threshold_closer_with_each_order():
    def error(strategy):
        *_, me = after_meeting(
            FEMALES,
            strategy=strategy,
            reading="reexpanded",
            knowledge=0,
            initial_count=30,
            initial_threshold=0.3,
        )
        return abs(me.threshold - bayes_threshold(me.refusing_mean, me.accepting_mean, 0.99))

    assert error("cubic") < error("quadratic") / 5 < error("linear") / 25 < 1e-4


@pytest.mark.parametrize(("reading", "weight"), [("printed", 1 / 10), ("step_memory", 2 / 5)])
def test_memory_above_one_gives_a_female_the_weight_that_the_reading_says(reading, weight):
    given = {"memory": 2, "initial_count": 4, "knowledge": 0, "initial_threshold": BEST}
    (me,) = after_meeting([(0.9, False)], reading=reading, **given)
    assert me.refusing_mean == pytest.approx(1 / 3 + weight * (0.9 - 1 / 3))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.sampled_from(get_args(Reading)), st.floats(0, 1), st.floats(1, 5), st.floats(0, 1),
    st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=6),
)  # fmt: skip
def test_within_the_limit_on_memory_beliefs_stay_averages(reading, share, count, start, females):
    given = {"memory": share * count, "initial_count": count, "initial_threshold": start * BEST}
    for me in after_meeting(females, strategy="cubic", reading=reading, knowledge=0, **given):
        assert min(me.refusing_mean, me.accepting_mean) >= -1e-12
        assert max(me.refusing_mean, me.accepting_mean) <= 1 + 1e-12
        assert 0 <= me.threshold <= 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"memory": 1.5}, r"^memory=1.5 needs initial_count=1.5 or more \(it is 1\)"),
        ({"memory": 3, "initial_count": 2, "strategy": "bayes"}, "needs initial_count=3"),
        ({"reading": "reexpanded", "population_model": "full", **FULL}, "needs population_model"),
        ({"strategy": "bayes_stages", "population_model": "limit"}, "needs population_model=full"),
        ({"environment_shift": 0.2}, "no effect while environment_rate is 0"),
    ],
)
def test_a_learner_who_cannot_exist_is_refused_in_one_line(given, message):
    with pytest.raises(InputError, match=message):
        Setup(Courtship, given)


@pytest.mark.parametrize("strategy", ["linear", "bayes"])
def test_a_male_who_knows_the_full_model_finds_its_best_threshold(strategy):
    def last_threshold(model):
        life = {"males": 20, "lifetime": 30_000, "prevalence": 0.01, "rng": 1, **FULL}
        result = simulate(Courtship, strategy=strategy, population_model=model, **life)
        return result.outcomes["final_threshold"].value

    # He mates only with females above his threshold, so he overrates them and stays a little high.
    assert 0.344243 < last_threshold("full") < 0.36
    assert last_threshold("limit") < 0.24


def test_a_male_who_infers_the_stages_takes_the_best_threshold_of_the_population_he_believes_in():
    # With so many observations behind them, his first beliefs hardly move.
    (me,) = after_meeting(
        [(0.3, False)],
        strategy="bayes_stages",
        initial_count=1000,
        initial_threshold=0.344243,
        **FULL,
    )
    assert me.threshold == pytest.approx(0.344243, abs=0.01)


def test_bush_and_mostellers_operator_is_linear_in_his_chance_of_courting():
    steps = {"reward_step": 0.5, "refusal_step": 0.1, "initial_threshold": 0.2}
    females = [(0.9, False), (0.01, True), (0.9, False), (0.9, True)]
    life = after_meeting(females, strategy="bush_mosteller", **steps)
    chances = [0.64 * 0.9, 0.64 * 0.9, 0.64 * 0.81, (1 + 0.64 * 0.81) / 2]
    assert [(1 - me.threshold) ** 2 for me in life] == pytest.approx(chances)


def test_scaling_the_slopes_scales_the_linear_departure_from_the_optimum():
    (usual,), (steep,) = (after_meeting(FEMALES[:1], slope_scale=scale) for scale in (1, 1.1))
    assert steep.threshold - 0.1811722298 == pytest.approx(1.1 * (usual.threshold - 0.1811722298))


@pytest.mark.parametrize(
    ("strategy", "memory", "knowledge", "reference"),
    [
        ("linear", 0, 0, (2.709487, 0.24371, 0.021516)),
        ("quadratic", 0.5, 0.25, (2.852003, 0.227697, 0.01224)),
        ("cubic", 0.25, 1, (2.871208, 0.224786, 0.014754)),
        ("bayes", 1, 0, (2.775112, 0.225771, -0.000592)),
    ],
)
def test_learners_match_an_independent_simulation(strategy, memory, knowledge, reference):
    names = ("expected_matings", "mean_threshold", "flexibility")
    found = over_starts(strategy=strategy, memory=memory, knowledge=knowledge, males=4000)
    for name, expected in zip(names, reference, strict=True):
        mean, se = found[name]
        se *= np.sqrt(1 + 4000 / 10_000)  # the reference's error too
        assert mean == pytest.approx(expected, abs=4 * se), name


@pytest.mark.parametrize("court_time", [0.01, 30])
def test_a_bayes_male_holds_the_exact_threshold_for_his_beliefs_all_his_life(court_time):
    result = simulate(
        Courtship, strategy="bayes", memory=0, knowledge=0, court_time=court_time, prevalence=0.2,
        males=3, rng=1,
    )  # fmt: skip
    life, waste = result.replay(2), court_time * 0.8
    exact = [
        bayes_threshold(u, v, waste) for u, v in life[["refusing_mean", "accepting_mean"]].values
    ]
    assert life["threshold"].to_numpy() == pytest.approx(np.minimum(exact, 1), rel=1e-8)
    assert life["matings"].iloc[-1] == life["mated"].sum() > 0


@pytest.mark.parametrize("awkward", [{"initial_threshold": 0}, {"court_time": 0}, {"lifetime": 1}])
def test_learners_stay_finite_at_the_edges(awkward):
    for strategy in ("cubic", "bayes"):
        outcomes = simulate(Courtship, strategy=strategy, males=50, rng=1, **awkward).outcomes
        assert 0 <= outcomes["mean_threshold"].value < 0.25
        assert 0 <= outcomes["expected_matings"].value < 6


def test_a_fixed_threshold_refuses_a_memory():
    with pytest.raises(InputError, match="fixed does not use memory"):
        Courtship(strategy="fixed", memory=0.5)


class Sulker(MaleFly):
    refusals: int


class Moody(CourtshipWorld):
    sulk: float = parameter(0.01, "rise in the threshold at each refusal")


def test_a_users_rule_has_its_own_state_and_parameters_and_is_kept_on_the_scale(monkeypatch):
    monkeypatch.setattr(learning_rule, "rules", dict(learning_rule.rules))

    @learning_rule("sulk")
    def sulk(me: Sulker, world: Moody):
        if me.courted and not me.mated:
            me.refusals += 1
            me.threshold += world.sulk

    result = simulate(Courtship, strategy="sulk", sulk=0.2, initial_threshold=0.3, males=50, rng=1)
    males = result.agents()
    assert males["threshold"].to_numpy() == pytest.approx(
        np.minimum(0.3 + 0.2 * males["refusals"], 1)
    )
    assert males["threshold"].max() == 1
    assert not result.theory.values
