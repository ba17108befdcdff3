import pandas as pd
import pytest

from analysis.chorus.predicted import plot_prediction
from matechoice import Chorus, chorus, simulate


def test_a_trial_is_drawn_as_agents_over_exact_bars_with_its_latencies():
    result = simulate(Chorus, females=20_000, looks=4, rng=1)
    choices, latency = result.plot().axes
    assert [bar.get_height() for bar in choices.patches] == result.table()["theory"][:3].tolist()
    table = chorus.latency_table(result)
    assert [bar.get_height() for bar in latency.patches] == table["theory"].tolist()
    assert table["looks"].tolist() == [1, 2, 3, 4]
    assert (abs(table["simulated"] - table["theory"]) < 4 * table["se"]).all()


def test_a_pond_is_drawn_with_its_callers_in_place_and_their_matings():
    result = simulate(Chorus, pond_size=20, preferences=(2, 1, 0), females=50, mate_time=9, rng=1)
    pond, matings = result.plot().axes
    table = chorus.caller_table(result)
    assert pond.collections[-1].get_offsets().tolist() == table[["x", "y"]].to_numpy().tolist()
    assert table["matings"][0] == pytest.approx(result.outcomes["matings_1"].value)
    assert matings.lines[0].get_ydata().tolist() == table["never_silent"].tolist()


def test_a_prediction_among_many_callers_names_the_likeliest():
    outcomes = [*(f"chose_{n}" for n in range(1, 51)), "no_response"]
    table = pd.DataFrame({"outcome": outcomes, "stimulus": [*"ab" * 25, ""], "se": 0.01})
    table[["predicted", "low", "high", "simulated"]] = 0.01
    table.loc[36, "predicted"] = 0.5
    labels = [label.get_text() for label in plot_prediction(table, 100).axes[0].get_yticklabels()]
    assert (labels[0], labels[-1], len(labels)) == ("a (caller 37)", "no response", 25)
