import math

import pytest

from abm.engine.setup import Setup
from experiments.strategies.tunable import Range, held_values, tunable, undeclared
from matechoice import MateSearch, SearchWorld, accept, look, parameter, search_rule

pytestmark = pytest.mark.usefixtures("own_rules")


class Mixed(SearchWorld):
    hazard: float = parameter(0.05, ge=0, le=1)
    leak: float = parameter(0.1, strategy=True, ge=0, le=1)
    glances: int = parameter(2, gt=0, usual=(0, 8))
    urgency: float = parameter(1.0, strategy=True, ge=0)


class Narrow(SearchWorld):
    threshold: float = parameter(9.0, strategy=True, usual=(8, 10))


def test_only_strategy_or_a_usual_range_makes_a_parameter_tunable():
    @search_rule("mixed")
    def mixed(me, world: Mixed):
        if look(me, world) > world.cost:
            accept(me)

    setup = Setup(MateSearch, {"rule": "mixed"})
    ranges = tunable(setup)
    assert ranges == {"leak": Range(0, 1, 0, 1, False), "glances": Range(1, 8, 1, math.inf, True)}
    assert held_values(setup, ranges) == {"hazard": 0.05, "urgency": 1}
    assert [note.split()[0] for note in undeclared(setup, ["urgency"])] == ["hazard"]


def test_the_thresholds_range_follows_the_males_unless_the_rule_declares_its_own():
    @search_rule("narrow")
    def narrow(me, world: Narrow):
        if look(me, world) > world.threshold:
            accept(me)

    def searched(rule):
        setup = Setup(MateSearch, {"rule": rule, "mean_quality": 500, "noise_sd": 4})
        return tunable(setup)["threshold"].low, tunable(setup)["threshold"].high

    assert searched("threshold") == (485, 515)
    assert searched("narrow") == (8, 10)
