import numpy as np
import pytest
from scipy import stats

from abm.compiler.machine_code import compile_for
from abm.engine.stream import STREAM, Stream, normal, start_stream, stream_key, uniform


def fill(streams, key, first, normals, uniforms):
    for row in range(len(streams)):
        if first >= 0:
            start_stream(streams[row], key, first + row)
        for column in range(normals.shape[1]):
            normals[row, column] = normal(streams[row])
        for column in range(uniforms.shape[1]):
            uniforms[row, column] = uniform(streams[row])


fill.__module__ = Stream.__module__  # or it would be checked as a user's rule is


def draw(streams, seed=0, first=0, normals=0, uniforms=0):
    drawn = np.empty((len(streams), normals)), np.empty((len(streams), uniforms))
    arguments = streams, stream_key(seed, 0, 0), first, *drawn
    compile_for(fill, arguments)(*arguments)
    return drawn


def twins(seed):
    generator = np.random.Generator(np.random.SFC64(seed))
    return generator, generator.bit_generator.state["state"]["state"].copy().view(STREAM)


def test_draws_are_numpys_for_the_same_state():
    generator, streams = twins(5)
    normals, uniforms = draw(streams, first=-1, normals=2_000_000, uniforms=1000)
    assert np.abs(normals).max() > 4.5  # the tail was reached
    np.testing.assert_allclose(normals[0], generator.standard_normal(2_000_000), rtol=0, atol=1e-12)
    assert (uniforms[0] == generator.random(1000)).all()


def test_plain_python_draws_from_the_same_stream():
    generator, streams = twins(6)
    stream = Stream(streams, 0)
    assert stream.normal() == pytest.approx(generator.standard_normal(), abs=1e-12)
    assert stream.uniform() == generator.random()
    assert stream.exponential() == pytest.approx(-np.log1p(-generator.random()))
    assert stream.integer(1000) == int(1000 * generator.random())


def correlation_scores(one, other):
    """The correlation of each early draw with each of the other's, in standard errors."""
    return (one.T @ other).ravel() / np.sqrt(len(one))


@pytest.mark.parametrize("lag", [1, 2, 4096])
def test_neighbouring_agents_draw_independently(lag):
    normals, _ = draw(np.zeros(200_000, STREAM), seed=1, normals=16)
    scores = correlation_scores(normals[:-lag], normals[lag:])
    assert np.abs(scores).max() < 4.5
    assert stats.kstest(scores, "norm").pvalue > 0.001


@pytest.mark.parametrize("shift", [0, 1])
def test_neighbouring_seeds_draw_independently(shift):
    one, _ = draw(np.zeros(200_000, STREAM), seed=1, first=shift, normals=16)
    other, _ = draw(np.zeros(200_000, STREAM), seed=2, normals=16)
    scores = correlation_scores(one, other)
    assert np.abs(scores).max() < 4.5
    assert stats.kstest(scores, "norm").pvalue > 0.001


def test_the_first_draws_of_a_population_are_uniform_and_distinct():
    _, uniforms = draw(np.zeros(200_000, STREAM), seed=3, uniforms=3)
    assert len(np.unique(uniforms)) == uniforms.size
    assert min(stats.kstest(column, "uniform").pvalue for column in uniforms.T) > 0.001
