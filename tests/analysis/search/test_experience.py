"""A threshold that comes from the males that she has heard."""

import numpy as np
import pytest
from scipy import integrate, stats

from matechoice import InputError, MateSearch, accept, look, search, search_rule, simulate, theory

HEARD = {"males_heard": 6, "heard_quality": 13, "naive_weight": 2, "threshold": 9}
THRESHOLDS = stats.norm((6 * 13 + 2 * 9) / 8, np.sqrt(6 * 18) / 8)


def test_her_threshold_is_the_weighted_mean_of_her_own_and_of_what_she_heard():
    shifts = simulate(MateSearch, females=20_000, rng=1, **HEARD).agents()["threshold_shift"]
    assert stats.kstest(9 + shifts, THRESHOLDS.cdf).pvalue > 0.001


def test_theory_is_the_mean_over_females_of_that_for_a_fixed_threshold():
    def fixed(threshold):
        values = theory(MateSearch, process="diffusion", threshold=threshold, max_time=1e300).values
        return THRESHOLDS.pdf(threshold) * np.array([*values.values(), 1 / values["males_met"]])

    *expected, first = integrate.fixed_quad(lambda t: np.transpose([*map(fixed, t)]), 2, 24, n=50)[
        0
    ]
    found = theory(MateSearch, process="diffusion", **HEARD).values
    assert list(found.values()) == pytest.approx(expected, rel=1e-8)
    world = search.world(process="diffusion", **HEARD)
    assert search.first_response(world)["acceptance"] == pytest.approx(first, rel=1e-8)


@pytest.mark.parametrize("rule", [{}, {"rule": "obc", "process": "diffusion"}])
def test_experienced_females_agree_with_theory(rule):
    result = simulate(MateSearch, females=30_000, rng=1, **HEARD, **rule)
    for name, expected in result.theory.values.items():
        assert abs(result.outcomes[name].value - expected) <= 4 * result.outcomes[name].se
    table = search.response_table(result.world, search.encounters(result, 50_000), classes=12)
    z = (table["inspection"] - table["inspection_theory"]) / table["inspection_se"]
    assert z.abs().max() < 4.5


def test_theory_is_withheld_where_the_choosiest_make_the_mean_time_infinite():
    found = theory(MateSearch, rule="threshold", noise_sd=0, males_heard=1, naive_weight=1e-6)
    assert not found.values and "rare females" in found.note


def test_a_race_after_experience_is_the_mean_of_races_at_fixed_thresholds():
    race = {"rule": "threshold", "noise_sd": 1, "males_at_once": 3, "max_time": 1e300}
    heard = HEARD | {"males_heard": 2, "naive_weight": 1}  # which spreads them over several SDs
    thresholds, step = np.linspace(-1, 29, 41, retstep=True)
    fixed = [[*theory(MateSearch, **race, threshold=t).values.values()] for t in thresholds]
    shares = step * stats.norm.pdf(thresholds, 35 / 3, np.sqrt(2 * 10) / 3)
    found = theory(MateSearch, **race, **heard).values
    assert list(found.values()) == pytest.approx(shares @ fixed, rel=1e-9)


def test_a_rule_that_reads_only_the_inborn_threshold_is_refused(own_rules):
    @search_rule("knowing")
    def knowing(me, world):
        if me.male_quality > world.threshold:
            accept(me)

    with pytest.raises(InputError, match=r"write world\.threshold \+ me\.threshold_shift"):
        simulate(MateSearch, rule="knowing", males_heard=5)


def test_experience_leaves_her_impressions_as_they_are(own_rules):
    @search_rule("noting")
    def noting(me, world):
        me.evidence = look(me, world) / (world.threshold + me.threshold_shift)
        accept(me)

    model = MateSearch(rule="noting", females=5, noise_sd=0, rng=1, debug=True, **HEARD)
    model.run_model()
    for me in model.agents:
        assert me.evidence * (9 + me.threshold_shift) == pytest.approx(me.mate_quality)
