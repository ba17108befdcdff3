import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abm.engine.setup import Setup
from abm.errors import unknown
from analysis.results.catalogue import BUILT_IN, as_typed, model_class
from matechoice import InputError, MateSearch, SearchWorld


def test_defaults_follow_the_parameters_that_they_depend_on():
    world = SearchWorld(mean_quality=np.int64(-2), females="1e3")
    assert (world.threshold, world.females) == (-2, 1000)
    assert world.gain == pytest.approx(0.39015017949831643, rel=1e-14)
    assert world.replace(mean_quality=5).threshold == 5
    assert world.replace(threshold=1).replace(mean_quality=5).threshold == 1


def test_a_sweep_keeps_only_the_strategy_that_a_rule_uses():
    values = {"rule": "obc", "start": 1, "bound": 3, "cost": 0.1}
    assert MateSearch.applicable(values) == {"rule": "obc", "bound": 3, "cost": 0.1}


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_parameters_of_every_rule_survive_being_typed_again(name):
    kind = model_class(name)
    for rule in kind.rulebook.rules:
        first = Setup(kind, {kind.rulebook.parameter: rule})
        typed = {k: as_typed(v) for k, v in first.parameters.items() if v is not None}
        assert Setup(kind, typed).record.tobytes() == first.record.tobytes()


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(BUILT_IN), st.data())
def test_any_value_is_accepted_or_refused_in_one_line(name, data):
    kind = model_class(name)
    field = data.draw(st.sampled_from(list(kind.world_class.model_fields)))
    value = data.draw(
        st.floats() | st.integers() | st.none() | st.text("0123456789.,-enaif ", max_size=6)
    )
    try:
        Setup(kind, {field: value})
    except InputError as error:
        assert "\n" not in str(error)
        assert len(str(error)) < 400


def test_the_nearest_name_is_found_whatever_its_case():
    assert "did you mean 'Males'" in str(unknown("column", "Mlaes", ["Females", "Males"]))
