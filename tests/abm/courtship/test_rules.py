from types import SimpleNamespace

import numpy as np
import pytest

from abm.compiler.sources import Sources
from abm.courtship.agents import MaleFly, learning_rule, meet, take_stock
from abm.courtship.model import Courtship
from abm.courtship.parameters import CourtshipWorld
from abm.courtship.policy import bayes_threshold
from abm.engine.animal import columns
from abm.engine.parameters import parameter
from abm.engine.setup import Setup
from abm.errors import InputError
from analysis.results.simulation import simulate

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
    runs = [
        simulate(
            Courtship, strategy=strategy, memory=memory, knowledge=knowledge,
            initial_threshold=start, males=4000, rng=seed, progress=False,
        ).outcomes
        for seed, start in enumerate((0.02, 0.10, 0.18, 0.26, 0.34))
    ]  # fmt: skip
    names = ("expected_matings", "mean_threshold", "flexibility")
    for name, expected in zip(names, reference, strict=True):
        values, errors = np.array([run[name][:2] for run in runs]).T
        se = np.linalg.norm(errors) / 5 * np.sqrt(1 + 4000 / 10_000)  # the reference's error too
        assert values.mean() == pytest.approx(expected, abs=4 * se), name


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
