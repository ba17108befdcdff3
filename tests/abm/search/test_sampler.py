"""The exact sampler against the diffusion's own formulas, written out here."""

import numpy as np
import pytest
from scipy import special, stats

from abm.compiler.machine_code import compile_for
from abm.engine.stream import STREAM
from abm.search.evidence import log_odds
from abm.search.passage import exit_by_diffusion


def sample(streams, drift, start, accepted, times):
    for i in range(len(times)):
        accepted[i], times[i] = exit_by_diffusion(streams[0], 2 * drift, 2.0, 2 * start, 2.0)


def left_by(times, drift, start):
    """P(evidence has reached -1 by each time), with unit noise and bounds at ±1."""
    k = np.arange(1, 400)[:, None]
    distance, rates = start + 1, (drift**2 + (k * np.pi / 2) ** 2) / 2
    weights = np.pi / 4 * k * np.sin(k * np.pi * distance / 2) * np.exp(-drift * distance) / rates
    ever = 1 - np.expm1(-2 * drift * distance) / np.expm1(-4 * drift)
    return ever - (weights * np.exp(-rates * times)).sum(axis=0)


@pytest.mark.parametrize(
    ("drift", "start"), [(1e-6, 0), (0.5, 0.3), (1.5, 0), (1.6, 0), (-4, 0.5), (0.7, -0.95)]
)
def test_sides_and_times_follow_the_first_passage_law(drift, start):
    streams = np.random.SFC64(1).state["state"]["state"].view(STREAM)
    accepted, times = np.empty(1_000_000, bool), np.empty(1_000_000)
    arguments = streams, float(drift), float(start), accepted, times
    compile_for(sample, arguments)(*arguments)
    edges = np.array([0, *np.geomspace(0.01, 5, 30), np.inf])
    sides = (left_by(edges[1:], sign * drift, sign * start) for sign in (1, -1))
    expected = np.concatenate([np.diff(side, prepend=0) for side in sides]) * len(times)
    seen = np.concatenate([np.histogram(times[accepted == up], edges)[0] for up in (False, True)])
    common = expected > 10
    assert seen[~common].sum() < 3 * expected[~common].sum() + 10
    misfit = ((seen - expected)[common] ** 2 / expected[common]).sum()
    assert stats.chi2.sf(misfit, common.sum() - 1) > 0.001


@pytest.mark.parametrize("score", [0.01, -1, 5, 29.9, -30.1, 45, -1000])
def test_log_odds_are_accurate_far_into_the_tails(score):
    expected = special.log_ndtr(score) - special.log_ndtr(-score)
    assert log_odds(score) == pytest.approx(expected, rel=1e-13)
