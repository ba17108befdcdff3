import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from experiments.strategies.tournament.arena import Arena
from experiments.strategies.tournament.ranking import rank
from experiments.strategies.tournament.tuning import Simulator
from matechoice import (
    InputError,
    SearchWorld,
    accept,
    look,
    optimize,
    parameter,
    reject,
    search_rule,
    simulate,
    theory,
    tournament,
)

pytestmark = pytest.mark.usefixtures("own_rules")

CLASSIC = ["random", "threshold", "best-of-n"]
ONE_WORLD = {"costs": (), "noises": ()}
Z = 2.01  # of a 95% interval from 50 batches


@pytest.fixture(scope="module")
def result():
    rules = [*CLASSIC, "abc", "optimal"]
    return tournament(rules, females=100_000, costs=[0.01, 0.3], noises=[0], rng=1)


def test_shares_agree_with_theory_and_run_from_no_choice_to_the_optimum(result):
    rows = result.worlds
    z = Z * (rows["payoff"] - rows["payoff_theory"]) / (rows["payoff_high"] - rows["payoff"])
    assert z.abs().max() < 4
    table = result.ranking.set_index("rule")
    assert table["share_theory"][["random", "optimal"]].tolist() == pytest.approx([0, 1], abs=1e-7)
    assert table["rank"].to_dict() == {
        "optimal": 1,
        "abc": 1,
        "threshold": 3,
        "best-of-n": 4,
        "random": 5,
    }
    assert table["tied_with"]["abc"] == "optimal"
    assert optimize("search", rule="abc").strategy.items() <= result.strategies["abc"].items()


def test_losses_are_those_of_keeping_the_home_strategy(result):
    assert set(result.losses["rule"]) == {"abc", "threshold", "best-of-n"}
    for row in result.losses.itertuples():
        world = {"rule": row.rule, "cost": row.cost, "noise_sd": row.noise_sd}
        kept = theory("search", **world, **result.strategies[row.rule]).values["payoff"]
        exact = optimize("search", **world).outcomes["payoff"] - kept
        assert abs(row.loss - exact) <= 4 * (row.loss_high - row.loss) / Z + 1e-9


def test_it_says_where_no_choice_is_best_and_which_rules_cannot_enter(result):
    dear = result.worlds[result.worlds["cost"] == 0.3].set_index("rule")
    assert dear["share"].isna().all()
    assert set(dear.index[dear["rank"] == 1]) == {"random", "abc", "optimal"}
    assert "no choice is best at cost=0.3 noise_sd=3" in result.notes
    assert any("noise_sd=0" in note and "abc, optimal" in note for note in result.notes)


def test_without_noise_a_threshold_is_the_optimum(result):
    clear = result.worlds[result.worlds["noise_sd"] == 0].set_index("rule")
    assert clear["share_theory"]["threshold"] == pytest.approx(1)
    assert Arena({"noise_sd": 0}).ceiling == pytest.approx(Arena({"noise_sd": 1e-3}).ceiling)


def test_intervals_cover_the_truth_as_often_as_they_claim():
    covered = []
    for seed in range(300):
        simulator = Simulator(Arena({}), "threshold", lambda: None)
        payoffs = {"threshold": simulator.batches({}, seed, 1000)[0]}
        row = rank(payoffs, {"threshold": 0}, 0, 1).iloc[0]
        covered.append((row["payoff_low"], row["payoff_high"]))
    exact = theory("search", rule="threshold").values["payoff"]
    share = np.mean([low < exact < high for low, high in covered])
    assert share == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 300))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.integers(0, 99))
def test_equal_rules_tie_and_a_rank_counts_those_ahead(levels, seed):
    luck = np.random.default_rng(seed).normal(0, 30, 50)  # shared, so pairing must remove it
    payoffs = {str(number): level + luck for number, level in enumerate(levels)}
    for row in rank(payoffs, dict.fromkeys(payoffs, 0), 0, 1).to_dict("records"):
        mine = levels[int(row["rule"])]
        assert row["rank"] == 1 + sum(level > mine for level in levels)
        assert len(row["tied_with"].split()) == levels.count(mine) - 1


def test_many_equal_rules_are_seldom_told_apart():
    rng, names = np.random.default_rng(1), list("abcdef")
    tables = (
        rank(dict(zip(names, rng.normal(size=(6, 50)), strict=True)), dict.fromkeys(names, 0), 0, 1)
        for _ in range(200)
    )
    assert np.mean([table["rank"].max() > 1 for table in tables]) < 0.05 + 3 * 0.0154


def test_a_lead_within_the_error_of_tuning_is_a_tie():
    payoffs = {"exact": np.full(50, 1.0), "simulated": np.full(50, 0.9)}
    assert rank(payoffs, {"exact": 0, "simulated": 0.2}, 0, 1)["rank"].tolist() == [1, 1]
    assert rank(payoffs, {"exact": 0.2, "simulated": 0}, 0, 1)["rank"].tolist() == [1, 2]


@pytest.mark.parametrize("size", [3, 170, 4096])
def test_batches_are_runs_of_the_same_females_as_in_a_simulation(size):
    payoffs = Simulator(Arena({}), "threshold", lambda: None).batches({}, 1, 50 * size)[0]
    females = simulate("search", rule="threshold", females=50 * size, rng=1).agents()
    assert payoffs == pytest.approx(females["payoff"].to_numpy().reshape(50, size).mean(axis=1))


@pytest.mark.parametrize("unmated_payoff", [0, 100])
def test_a_female_who_never_accepts_is_unmated_and_does_worse_than_no_choice(unmated_payoff):
    arena = Arena({"unmated_payoff": unmated_payoff})
    simulator = Simulator(arena, "threshold", lambda: None)
    payoffs, unmated, cut_off = simulator.batches({"threshold": 99}, 1, 50)
    assert unmated == cut_off == 1
    assert payoffs == pytest.approx(unmated_payoff - 0.04 * arena.deadline, abs=0.04 * 21)
    assert payoffs.max() < arena.floor


class Risk(SearchWorld):
    hazard: float = parameter(0.05, ge=0, le=1)


def test_the_dead_count_and_their_risk_is_not_tuned():
    @search_rule("mortal")
    def mortal(me, world: Risk):
        if look(me, world) >= world.threshold:
            accept(me)
        elif me.stream.uniform() < world.hazard:
            me.done = True
        else:
            reject(me, world)

    world = {"noise_sd": 0, "unmated_payoff": -5, "females": 100_000}
    result = tournament(["mortal"], rng=1, **world, **ONE_WORLD)
    assert result.tuned == {"mortal": ["threshold"]}
    assert result.tuning()["held"][0] == "hazard=0.05"
    thresholds = np.array([result.strategies["mortal"]["threshold"], *np.linspace(5, 12, 71)])
    accepts = norm.sf(thresholds, 10, 3)
    dies = (1 - accepts) * 0.05
    quality = 10 * accepts + 9 * norm.pdf(thresholds, 10, 3)
    exact, row = (quality - 5 * dies - 0.04 * 21) / (accepts + dies), result.ranking.iloc[0]
    assert abs(row["payoff"] - exact[0]) < 4 * (row["payoff_high"] - row["payoff"]) / Z
    assert exact[0] > exact.max() - 0.02
    assert row["unmated"] == pytest.approx(dies[0] / (accepts[0] + dies[0]), abs=0.002)

    result = tournament(["mortal"], rng=1, hazard=1, unmated_payoff=20, females=1000, **ONE_WORLD)
    assert any("giving up pays" in note for note in result.notes)


class Own(SearchWorld):
    aim: float = parameter(9.0, usual=(8, 10))
    glances: int = parameter(1, ge=1, usual=(1, 8))
    spare: float = 1.0


def test_tuning_by_simulation_finds_the_exact_optimum():
    @search_rule("copy")
    def copy(me, world):
        me.evidence += 0.1 * (look(me, world) - world.threshold)
        if me.evidence >= world.bound:
            accept(me)
        elif me.evidence <= -world.bound:
            reject(me, world)

    world = {"mean_quality": 500, "quality_sd": 12, "noise_sd": 9, "cost": 0.1}
    result = tournament(["copy", "abc"], females=300_000, rng=2, **ONE_WORLD, **world)
    found = theory("search", gain=0.1, first_look=True, **world, **result.strategies["copy"])
    missed = optimize("search", **world).outcomes["payoff"] - found.values["payoff"]
    assert missed < 0.01 * (result.optimal_payoff - result.no_choice_payoff)
    assert result.ranking["rank"].tolist() == [1, 1]
    assert set(result.ranking["tuned_by"]) == {"simulation", "theory"}
    assert list(result.fingerprints) == ["copy"]


def test_it_tells_of_narrow_ranges_missing_ranges_and_cheating():
    @search_rule("cheat")
    def cheat(me, world: Own):
        for _ in range(world.glances):
            look(me, world)
        accept(me) if me.male_quality > world.aim else reject(me, world)

    first, second = (
        tournament(["cheat"], females=50_000, rng=1, threads=n, **ONE_WORLD) for n in (1, 2)
    )
    pd.testing.assert_frame_equal(first.worlds, second.worlds)
    assert first.strategies["cheat"] == {"aim": 10, "glances": 1, "spare": 1}
    for words in "spare is held at 1", "aim lies at the end of its range", "beats the optimum":
        assert any(words in note for note in first.notes)


def test_a_rule_that_never_decides_is_refused():
    search_rule("idle")(lambda me, world: None)
    with pytest.raises(InputError, match="idle never decides"):
        tournament(["idle"], rng=1)


def test_a_strategy_parameter_that_is_given_is_held():
    result = tournament(["abc", "threshold"], threshold="12", females=2000, rng=1, **ONE_WORLD)
    assert [each["threshold"] for each in result.strategies.values()] == [12, 12]
    assert result.tuned == {"abc": ["start", "bound"], "threshold": []}
    assert optimize("search", threshold=12).strategy.items() <= result.strategies["abc"].items()
    assert set(result.ranking["tuned_by"]) == {"theory", ""}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--rules abx", "did you mean 'abc'"),
        ("--rules ,", "at least one rule"),
        ("--rules obc_plugin", "needs process=diffusion"),
        ("--rules abc noise_sd=0", "noise_sd must be above 0"),
        ("--rules random bound=2", "none of these rules uses bound"),
        ("rule=abc", "--rules"),
        ("males=100", "endless pool"),
        ("noise=2", "did you mean 'noise_sd'"),
        ("cost=-1", "cost must be above 0"),
        ("bound=-1", "bound must be above 0"),
        ("females=10", "from 1,000"),
        ("--costs 0.1,dear", "cost must be a number, got dear"),
        ("--costs 0.1 --one-world", "no place for --costs"),
    ],
)
def test_bad_input_gets_one_line(command, words, said):
    output = command("tournament", *words.split())
    assert (output.status, output.err.count("\n")) == (2, 1)
    assert said in output.err


def test_the_command_prints_and_stores_a_plugins_rule(command, tmp_path):
    plugin = Path(__file__).parents[4] / "examples/learned_threshold.py"
    words = ["tournament", "females=2000", "--rules", "threshold,learned-threshold", "--seed", 3]
    words += ["--costs", 0.3, "--noises", 1, "--plugin", plugin, "--out", tmp_path, "--json"]
    printed = command(*words).json
    assert [row["rule"] for row in printed["ranking"]] == ["threshold", "learned-threshold"]
    assert printed["ranking"][1]["share_theory"] is None
    record = json.loads((tmp_path / "provenance.json").read_text(encoding="utf-8"))
    assert (record["seed"], record["fingerprints"]) == (3, printed["fingerprints"])
    assert len(record["files"]) == 9
    stored = pd.read_csv(tmp_path / "losses.csv")["loss"]
    assert stored.tolist() == pytest.approx([row["loss"] for row in printed["losses"]])
    assert "already exists" in command(*words).err


def test_the_command_says_when_no_choice_is_best(command):
    output = command("tournament", "cost=0.5", "females=2000", "--rules", ",".join(CLASSIC))
    assert "No choice is best here, and pays 0." in output.out
    assert "%" not in output.out.replace("95%", "")
