from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from matechoice import InputError, chorus, theory

WHINES, CHUCKS = {"own": 0.6, "own+": 0.6, "far": -0.8, "far+": -0.8}, {"own+": 0.9, "far+": 1.3}
FEATURED = {"own+": "own", "far+": "far"}
TESTS = [*([name] for name in WHINES), *combinations(WHINES, 2)]
RULES = {
    "strongest": {},
    "species-first": {},
    "species-gated": {"species_criterion": 0},
    "feature-weighting": {"attraction_weight": 1.7},
}


def expected_counts(rule):
    rows = []
    for names in TESTS:
        world = {"preferences": [WHINES[name] for name in names], **RULES[rule]}
        world["attraction"] = [CHUCKS.get(name, 0) for name in names]
        if len(names) == 2:
            world |= {"threshold": 0.3, "noise_sd": 0.8, "shared_noise": 0.4}
        values = theory("chorus", rule=rule, **world).values
        cells = (round(1e5 * values.get(name, 0)) for name in ("chose_1", "chose_2", "no_response"))
        rows.append((names[0], "".join(names[1:]), *cells))
    return pd.DataFrame(
        rows, columns=["stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response"]
    )


def fitted(counts, rule):
    foreign, allow = ["far"] * (rule == "species-gated"), ("shift", "gain", "shared_noise")
    return chorus.fit_rule(counts, rule, featured=FEATURED, foreign=foreign, allow=allow)


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_is_recovered_from_its_own_theory_and_a_hierarchy_is_told_apart(rule):
    counts = expected_counts(rule)
    fit = fitted(counts, rule)
    assert fit.deviance < 0.01
    assert fit.species == pytest.approx(WHINES, abs=0.01)
    assert fit.attraction["own+"] == pytest.approx(0.9, abs=0.02)
    expected = [0.3, 1.25, 0.4, 1.7][: len(fit.extras)]
    assert np.array([*fit.extras.values()]) == pytest.approx(expected, abs=0.02)
    other = "strongest" if rule == "species-first" else "species-first"
    assert fitted(counts, other).p_value < 1e-10


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"rule": "nearest"}, "unknown rule"),
        ({"rule": "species-gated"}, "foreign stimuli are needed"),
        ({"foreign": ["far"]}, "used by no other"),
        ({"featured": ["own+"]}, "featured must map"),
        ({"featured": {"own+": "whine"}}, "unknown stimulus"),
        ({"allow": ["luck"]}, "unknown allowance"),
    ],
)
def test_a_rule_that_cannot_be_fitted_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        chorus.fit_rule(
            expected_counts("strongest"), **{"rule": "strongest", "featured": FEATURED} | given
        )
