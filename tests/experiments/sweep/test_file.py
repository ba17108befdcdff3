import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.sweep.file import read
from experiments.sweep.plan import Combinations, SweepPlan
from matechoice import InputError

EXAMPLES = Path(__file__).parents[3] / "examples"
TEXT = '# σ of a look\nmodel = "search"\nseed = 4\n[grid]\nbound = [1, 2.5]\n'
RANGES = {"bound": [1, 9], "noise_sd": {"from": 0.1, "to": 10, "scale": "log"}}


def design(counts=(), **parts):
    return Combinations(read({"model": "search", **parts}), 1, counts)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding, newline):
    (tmp_path / "a.toml").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    file = read(tmp_path / "a.toml")
    assert (file.model, file.seed, file.grid) == ("search", 4, {"bound": [1, 2.5]})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("replicate = 3", "did you mean 'replicates'"),
        ("[grid]\nbund = [1]", "did you mean 'bound'"),
        ("[grid]\nbound = [1, 2, -3]", r"above 0, got -3 \(at bound=-3\)"),
        ("[grid]\nrule = [abc]", "line 3.*plain quotes"),
        ("[grid]\nbound = []", "bound must have 1 to"),
        ("[grid]\nbound = [1]\nseed = 3", "above the first"),
        ("[grid]\nbound = [1]\nreplicates = 3", "above the first"),
        ("[fixed]\nbound = [1, 2]", r"belongs under \[grid\]"),
        ("[fixed]\nbound = 1\n[grid]\nbound = [2]", "set twice"),
        ("[grid]\nsample_size = [2, 3]", "no rule or world in this sweep uses sample_size"),
        ("[grid]\nrule = {from = 1, to = 2, steps = 2}", "not a number"),
        ('[grid]\nbound = {from = 0, to = 2, steps = 3, scale = "log"}', "start above 0"),
        ("[grid]\nbound = {from = 1, to = 2, steps = 1e12}", "1,000,000,000,000 points"),
        ("replicates = 1e9", "1,000,000,000 runs"),
        ("[sample]\npoints = 100\nranges = {bound = [1, 2]}", "64 or 128"),
    ],
)
def test_a_bad_file_is_refused_in_one_line_before_anything_is_written(
    command, tmp_path, text, said
):
    (tmp_path / "a.toml").write_text(f'model = "search"\n{text}', encoding="utf-8")
    status, _, err = command("sweep", tmp_path / "a.toml", "--out", tmp_path / "out")
    assert (status, err.count("\n")) == (2, 1)
    assert re.search(said, err)
    assert not (tmp_path / "out").exists()


def test_a_huge_grid_is_refused_without_being_built():
    with pytest.raises(InputError, match=r"over 10\^18 points"):
        read({"model": "search", "grid": {name: range(1000) for name in "abcdefg"}})


def test_ranges_give_round_values_and_counts_stay_whole():
    grid = {
        "start": {"from": -0.3, "to": 0.3, "steps": 7},
        "cost": {"from": 0.001, "to": 1, "steps": 4, "scale": "log"},
        "females": {"from": 1, "to": 3, "steps": 7},
    }
    assert design(["females"], grid=grid).axes == {
        "start": [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3],
        "cost": [0.001, 0.01, 0.1, 1],
        "females": [1, 2, 3],
    }


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4))
@settings(derandomize=True, max_examples=30, deadline=None)
def test_a_grid_visits_every_combination_once(sizes):
    cells = design(grid={f"p{n}": list(range(size)) for n, size in enumerate(sizes)})
    assert [tuple(cells[row][name] for name in cells.axes) for row in range(len(cells))] == list(
        np.ndindex(*sizes)
    )


@pytest.mark.parametrize("method", ["latin-hypercube", "sobol"])
def test_a_sample_puts_one_point_in_each_slice_of_each_range(method):
    drawn = design(sample={"method": method, "points": 32, "ranges": RANGES}).sampled
    for shares in ((drawn["bound"] - 1) / 8, (np.log10(drawn["noise_sd"]) + 1) / 2):
        assert sorted(np.floor(32 * shares)) == list(range(32))


def test_a_sobol_sample_keeps_its_points_when_it_is_doubled_or_gains_sensitivity():
    def keys(**sample):
        return set(
            SweepPlan(read({"model": "search", "sample": sample | {"ranges": RANGES}}), 1).keys
        )

    assert keys(points=8) < keys(points=8, sensitivity=True) < keys(points=16, sensitivity=True)


def test_a_strategy_parameter_applies_only_to_the_rules_that_use_it():
    grid = {"rule": ["abc", "random", "best-of-n"], "bound": [1, 2, 2.0], "sample_size": [2, 3, 4]}
    assert len(SweepPlan(read({"model": "search", "grid": grid}), 1)) == 2 + 1 + 3


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_examples_are_valid(path):
    plan = SweepPlan(read(path), 1)
    assert plan.model.name == path.stem
    assert len(plan) > 30
