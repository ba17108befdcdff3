import csv
import json
import shutil
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

from experiments.output import save
from experiments.sweep import store
from experiments.sweep.job import point_key, run_seed, storage_type
from experiments.sweep.summary import sobol_indices
from matechoice import InputError, estimate_sweep, open_sweep, simulate, theory

STORED = Path(__file__).with_name("format_1")
FILE = {
    "model": "search",
    "seed": 5,
    "replicates": 4,
    "fixed": {"females": 200},
    "grid": {"rule": ["abc", "random"], "bound": [1, 2, 4], "noise_sd": [2, 3.3]},
}


@pytest.fixture(scope="module")
def result(sweep, tmp_path_factory):
    return sweep(FILE, tmp_path_factory.mktemp("sweep"), csv=True, report=True)


def test_each_run_is_a_row_beside_its_theory(result):
    runs = pd.read_parquet(result.folder / "runs")
    assert len(runs) == runs["seed"].nunique() == (3 + 1) * 2 * 4
    assert runs["bound"].isna().equals(runs["rule"] == "random")
    expected = theory("search", bound=2, noise_sd=3.3).values["payoff"]
    assert list(runs.query("bound == 2 and noise_sd == 3.3")["payoff_theory"]) == [expected] * 4


def test_a_row_of_the_csv_is_repeated_by_the_run_command(result, command):
    with (result.folder / "runs.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in (rows[5], rows[-1]):
        words = [f"{name}={row[name]}" for name in result.record["parameters"] if row[name]]
        seed = f"{float(row['seed']):.11g}"  # as a spreadsheet saves it
        found = command("run", "search", *words, "--seed", seed, "--json").json["outcomes"]
        assert found["payoff"]["simulated"] == float(row["payoff"])
        assert found["payoff"]["se"] == float(row["payoff_se"])


def test_a_run_does_not_depend_on_the_sweep_around_it(result, sweep, tmp_path):
    fixed = {"noise_sd": "3.30", "females": 2e2, "cost": 0.04}
    alone = sweep(FILE | {"replicates": 2, "fixed": fixed, "grid": {"bound": [2.0]}}, tmp_path)
    within = result.runs.query("bound == 2 and noise_sd == 3.3 and replicate < 2")
    assert_frame_equal(alone.runs, within.reset_index(drop=True).infer_objects(), check_exact=True)


def test_a_seed_changes_with_the_sweep_the_values_and_the_replicate():
    keys = [point_key({"a": 1, "b": 2}), point_key({"a": 2, "b": 1})]
    assert len({run_seed(s, key, r) for s in (0, 1) for key in keys for r in (0, 1)}) == 8
    assert point_key({"a": -0.0, "b": 2.0}) == point_key({"b": 2, "a": 0})


def test_the_summary_is_a_t_interval_over_replicates(result):
    values = result.runs.query("bound == 4 and noise_sd == 2")["time"]
    row = result.summary.query("bound == 4 and noise_sd == 2 and outcome == 'time'").iloc[0]
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert list(row[["runs", "mean", "low", "high"]]) == pytest.approx(
        [4, values.mean(), *interval]
    )


def test_a_lone_run_keeps_its_own_standard_error(sweep, tmp_path):
    lone = sweep({"model": "search", "seed": 1}, tmp_path, report=True)
    row, se = lone.summary.set_index("outcome").loc["time"], lone.runs["time_se"][0]
    assert row["se"] == se
    assert row["high"] - row["mean"] == pytest.approx(stats.t.ppf(0.975, 999) * se)


def test_the_report_draws_the_summary_and_its_theory(result):
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert "32 runs at 8 points" in page
    assert "data:image/png" in page
    rows = result.summary.query("outcome == 'payoff' and noise_sd == 2 and rule == 'abc'")
    ax = result.plot("payoff").axes[0]
    assert list(rows["theory"]) in [list(line.get_ydata()) for line in ax.lines]
    assert list(rows["mean"]) in [list(dots.get_offsets()[:, 1]) for dots in ax.collections]


def test_two_long_axes_are_drawn_as_maps(sweep, tmp_path):
    grid = {"bound": range(1, 8), "search_time": range(6)}
    found = sweep({"model": "search", "seed": 1, "fixed": {"females": 9}, "grid": grid}, tmp_path)
    maps = {ax.get_title(): ax.collections[0].get_array() for ax in found.plot("time").axes[:2]}
    corner = found.summary.query("outcome == 'time' and bound == 7 and search_time == 5").iloc[0]
    assert (maps["simulated"][0, -1], maps["theory"][0, -1]) == (corner["mean"], corner["theory"])


def test_theory_is_withheld_from_runs_that_were_cut_off(sweep, tmp_path):
    found = sweep({"model": "search", "seed": 1, "grid": {"max_time": [50, 1e6]}}, tmp_path)
    assert list(found.runs["time_theory"].isna()) == [True, False]
    assert "cut off" in found.notes[0]


def test_theory_follows_the_callers_that_each_seed_draws(sweep, tmp_path):
    file = {"model": "chorus", "seed": 1, "replicates": 2, "grid": {"callers": [2, 3]}}
    runs = sweep(file, tmp_path).runs
    assert list(runs["chose_3"].isna()) == [True, True, False, False]
    again = simulate("chorus", callers=3, rng=runs["seed"][3])
    assert runs["chose_1_theory"][3] == again.theory.values["chose_1"] != runs["chose_1_theory"][2]


def test_a_share_s_interval_is_never_impossible_or_falsely_certain(sweep, tmp_path):
    fixed = {"females": 40, "preferences": [2, 0, -50], "forced": True}
    found = sweep({"model": "chorus", "seed": 1, "replicates": 2, "fixed": fixed}, tmp_path)
    rows = found.summary.set_index("outcome")
    assert (rows["low"]["chose_2"], rows["high"]["chose_1"]) == (0, 1)
    assert np.isnan(rows["high"]["chose_3"])
    assert found.runs["preferences"][0] == "[2,0,-50]"


@pytest.mark.parametrize(
    ("annotation", "stored"),
    [(Literal[1, 2], "int64"), (float | None, "double"), (tuple[int, ...], "string")],
)
def test_a_user_s_parameter_is_stored_by_its_type(annotation, stored):
    assert storage_type(annotation) == stored


def test_theory_is_computed_once_a_point(coins, sweep, tmp_path):
    sweep(coins.file, tmp_path / "out", workers=3)
    (calls,) = coins.calls().values()
    assert len(calls) == len(set(calls)) == 50


def test_sobol_indices_match_those_known_for_a_product():
    a, b = np.hsplit(stats.qmc.Sobol(4, rng=1).random(2048), 2)
    points = np.vstack([a, b, np.c_[b[:, 0], a[:, 1]], np.c_[a[:, 0], b[:, 1]]])
    found = sobol_indices(points[:, 0] * (points[:, 1] - 0.5), ["x", "y"], seed=1)
    for order, exact in (("first_order", [0, 0.75]), ("total", [0.25, 1])):
        assert list(found[order]) == pytest.approx(exact, abs=0.01)
        assert all((found[f"{order}_low"] < exact) & (exact < found[f"{order}_high"]))
        assert all(found[f"{order}_high"] - found[f"{order}_low"] < 0.2)


def test_sensitivity_credits_the_right_parameter(sweep, tmp_path):
    ranges = {"search_time": [0, 50], "bound": [1, 2], "mean_quality": [0, 20]}
    sample = {"points": 32, "sensitivity": True, "ranges": ranges}
    found = sweep({"model": "search", "seed": 1, "sample": sample}, tmp_path)
    total = found.sensitivity.set_index(["outcome", "parameter"])[["total", "total_theory"]]
    for outcome, cause in (("time", "search_time"), ("mate_quality", "mean_quality")):
        assert (total.loc[outcome].loc[cause] > 0.7).all()
        assert (total.loc[outcome].drop(cause) < 0.02).all(axis=None)
    labels = [ax.get_xlabel().partition(" (")[0] for ax in found.plot("time").axes]
    assert labels == ["search time", "bound", "mean quality", "theory"]


def test_rows_spread_over_several_files_give_the_same_results(result, sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "CELLS_A_FILE", 500)
    split = sweep(FILE, tmp_path, workers=3)
    assert len(list((tmp_path / "runs").iterdir())) > 2
    assert_frame_equal(split.runs, result.runs, check_exact=True)
    assert_frame_equal(split.summary, result.summary, check_exact=True)


def test_a_dry_run_counts_what_is_left_and_writes_nothing(result, command, tmp_path):
    (tmp_path / "a.toml").write_text('model = "search"\nreplicates = 7', encoding="utf-8")
    said = command(
        "sweep", tmp_path / "a.toml", "--out", tmp_path / "o", "--dry-run", "--json"
    ).json
    assert (said["points"], said["runs"], said["seconds"] > 0) == (1, 7, True)
    assert not (tmp_path / "o").exists()
    assert estimate_sweep(FILE | {"replicates": 5}, result.folder).remaining == 8


def test_a_folder_of_format_1_still_opens():
    old = open_sweep(STORED)
    assert (old.model, old.version, old.finished, old.failed) == ("search", "0.1.0", 6, 0)
    assert_frame_equal(old.summary, pd.read_csv(STORED / "summary.csv"))
    assert old.plot("payoff").axes[0].get_xlabel() == "bound (evidence)"
    assert_frame_equal(old.runs, pd.read_parquet(STORED / "runs"))
    assert (old.to_dict()["version"], old.provenance()["version"]) == ("0.1.0", "0.1.0")


def test_saving_a_sweep_copies_it_whole_and_never_over_itself(tmp_path):
    old = open_sweep(shutil.copytree(STORED, tmp_path / "old"))
    copy = open_sweep(save(old, tmp_path / "copy"))
    assert_frame_equal(copy.runs, old.runs)
    assert_frame_equal(pd.read_csv(copy.folder / "summary.csv"), old.tables["summary"])
    assert [path.stem for path in copy.folder.glob("*.png")] == list(old.figures()) == ["summary"]
    with pytest.raises(InputError, match=r"is an input"):
        save(copy, copy.folder, overwrite=True)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "sweep.json").write_text(json.dumps({"format": 2}), encoding="utf-8")
    with pytest.raises(InputError, match="upgrade matechoice"):
        open_sweep(tmp_path)


def test_an_outcome_that_some_panels_lack_is_drawn_on_a_log_scale(sweep, tmp_path):
    grid = {
        "strategy": ["fixed", "linear"],
        "females": [0, 100],
        "memory": [0.5, 1],
        "prevalence": {"from": 0.01, "to": 0.1, "steps": 3, "scale": "log"},
    }
    file = {"model": "courtship", "seed": 2, "fixed": {"males": 20}, "grid": grid}
    figure = sweep(file, tmp_path).plot("matings", "expected_matings")
    figure.draw_without_rendering()
    assert any(ax.texts for ax in figure.axes), "no panel is empty"
    for ax in figure.axes:
        assert ax.get_xscale() == "log" and 0.005 < ax.get_xlim()[0] < 0.01


def test_outcomes_keep_their_order_as_callers_are_added(sweep, tmp_path):
    summary = sweep({"model": "chorus", "seed": 1, "grid": {"callers": [2, 3]}}, tmp_path).summary
    names = ["chose_1", "chose_2", "chose_3", "no_response", "latency"]
    assert summary.query("callers == 3")["outcome"].tolist() == names
