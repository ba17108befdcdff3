import json
import subprocess
import sys

import pandas as pd
import pytest

from analysis.results.catalogue import BUILT_IN
from experiments.output import save
from matechoice import InputError, MateSearch, optimize, simulate, theory


def test_run_prints_what_simulate_gives(command):
    printed = command("run", "search", "females=2e3", "bound=3", "--seed", 5, "--json").json
    result = simulate(MateSearch, females=2000, bound=3, rng=5)
    assert (printed["model"], printed["seed"]) == ("search", 5)
    assert printed["parameters"] == result.parameters
    payoff = printed["outcomes"]["payoff"]
    assert (payoff["simulated"], payoff["se"]) == result.outcomes["payoff"][:2]
    assert payoff["theory"] == result.theory.values["payoff"]


def test_a_fresh_seed_is_reported_and_repeats_the_run_on_the_mesa_engine(command):
    words = "run", "search", "females=20", "males=50", "replicates=2", "--json"
    first = command(*words).json
    assert command(*words, "--seed", first["seed"], "--engine", "mesa").json == first
    assert first["outcomes"]["payoff"]["theory"] is None


@pytest.mark.parametrize("model", BUILT_IN)
def test_every_model_is_listed_described_and_run(command, model):
    assert model in command("models").out
    described = command("models", model, "--json").json
    assert all(row["meaning"] for row in described["parameters"])
    assert described["outcomes"][0]["outcome"] in command("run", model, "--seed", 1).out


def test_the_optimum_can_be_run_and_gives_its_outcomes(command):
    best = command("optimize", "search", "cost=0.04", "--json").json
    assert best["outcomes"]["payoff"] == pytest.approx(10.3819, abs=1e-4)
    strategy = [f"{name}={value}" for name, value in best["optimum"].items()]
    rerun = command("run", "search", *strategy, "--json").json
    assert rerun["outcomes"]["payoff"]["theory"] == pytest.approx(best["outcomes"]["payoff"])


def test_out_keeps_the_run_and_is_not_replaced_unasked(command, tmp_path):
    words = "run", "search", "females=100", "--out", tmp_path, "--agents"
    assert command(*words, "--seed", 1).status == 0
    kept = (tmp_path / "outcomes.csv").read_bytes()
    assert len(pd.read_csv(tmp_path / "agents.csv")) == 100
    provenance = json.loads((tmp_path / "provenance.json").read_text(encoding="utf-8"))
    assert (provenance["seed"], provenance["parameters"]["females"]) == (1, 100)
    assert command(*words, "--seed", 2).status == 2
    assert (tmp_path / "outcomes.csv").read_bytes() == kept


def contents(folder):
    """A PDF file is left out, since it holds the time when it was drawn."""
    return {file.name: file.suffix == ".pdf" or file.read_bytes() for file in folder.iterdir()}


def test_python_saves_what_run_saves_with_the_agents_of_every_replicate(command, tmp_path):
    words = "search", "females=20", "males=50", "replicates=2", "--seed", 1, "--agents"
    assert command("run", *words, "--out", tmp_path / "command").status == 0
    result = simulate("search", females=20, males=50, replicates=2, rng=1)
    folder = save(result, tmp_path / "python", agents=True)
    assert contents(folder) == contents(tmp_path / "command")
    assert list(pd.read_csv(folder / "agents.csv")["replicate"]) == [0] * 20 + [1] * 20


def test_python_saves_what_optimize_saves_with_the_strategy(command, tmp_path):
    assert command("optimize", "search", "rule=threshold", "--out", tmp_path / "a").status == 0
    best = optimize("search", rule="threshold")
    saved = contents(save(best, tmp_path / "b"))
    assert saved == contents(tmp_path / "a")
    assert repr(float(best.strategy["threshold"])).encode() in b"".join(saved.values())


def test_what_cannot_be_saved_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"save takes a result.* got a Theory"):
        save(theory("search"), tmp_path)
    with pytest.raises(InputError, match="only a simulation has agents"):
        save(optimize("search", rule="threshold"), tmp_path, agents=True)


def test_overwriting_never_replaces_a_plugin(command, tmp_path):
    out = save(optimize("search", rule="threshold"), tmp_path / "out")
    (tmp_path / "rules.py").hardlink_to(out / "outcomes.csv")
    words = "--plugin", tmp_path / "rules.py", "--out", out, "--overwrite"
    assert "outcomes.csv is an input" in command("optimize", "search", *words).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("search noise_sd=-1", "noise_sd must be at least 0, got -1"),
        ("search females=3e7 --agents", "--agents writes at most 20,000,000 rows"),
        ("search noise_sd=0", "noise_sd must be above 0 for rule abc"),
        ("search bound=-4", "bound must be above 0, got -4"),
        ("search cost=nan", "cost must be a finite number"),
        ("search start=-4", "start must be above -bound"),
        ("search rule=obc threshold=20", "bound must be above 7.75"),
        ("search noise=2", "did you mean 'noise_sd'?"),
        ("search rule=abd", "did you mean 'abc'?"),
        ("serch", "did you mean 'search'?"),
        ("search females=2.5", "females must be a whole number"),
        ("search females=1e15", "at most 10,000,000,000"),
        ("search females=1e9 males=10", "a finite pool holds at most"),
        ("search rule=obc start=1", "rule obc does not use start"),
        ("search rule=optimal process=diffusion", "rule optimal needs process=walk"),
        ("search process=difusion", "did you mean 'diffusion'?"),
        ("search threshold=70", "would not end"),
        ("search bound", "name=value"),
        ("search bound=1 bound=2", "given twice"),
        ("search seed=1", "--seed 1"),
        ("search progress=1", "unknown parameter 'progress'"),
        ("search debug=1 --engine mesa", "unknown parameter 'debug'"),
        ("search --seed -1", "--seed"),
        ("search --threads 0", "threads must be"),
        ("search --engine mess", "did you mean 'mesa'?"),
        ("search --plugin missing.py", "missing.py"),
    ],
)
def test_bad_input_exits_2_with_one_helpful_line(command, words, message):
    status, out, err = command("run", *words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_an_unwritable_out_is_refused_before_any_work(command, tmp_path):
    (tmp_path / "file").write_text("")
    status, _, err = command("run", "search", "females=1e10", "--out", tmp_path / "file/results")
    assert (status, err.count("\n")) == (2, 1)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from experiments.cli.app import main; main(['--help']); print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "reproduce" in words.split()
    assert not {"mesa", "numba", "numpy", "pandas"} & set(words.split())
