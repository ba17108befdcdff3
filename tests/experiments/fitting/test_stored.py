from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiments.fitting.stored import fitted_group, fitted_groups
from matechoice import InputError, fit, power

RELEASED = Path(__file__).with_name("released")  # written by matechoice 0.1.0


def test_a_released_fit_of_individuals_gives_the_power_that_it_gave():
    groups = fitted_groups(RELEASED / "individuals.json")
    assert list(groups) == ["north", "south"]
    north = groups["north"]
    assert north.preferences == pytest.approx({"long": 0.415, "short": -0.521}, abs=5e-4)
    assert (north.anchored, north.preference_sd) == (True, 0)
    assert power(fit=RELEASED / "individuals.json", group="north") == pytest.approx(0.5089479995)
    # Its interval, -0.483 to 1.365, was widened for repeated trials, and that is kept.
    assert np.sqrt(north.covariance[0, 0]) == pytest.approx((1.365 + 0.483) / 3.92, abs=1e-3)


def test_a_released_fit_of_differences_keeps_the_correlation_of_a_chain():
    group = fitted_group(RELEASED / "differences.json")
    assert (list(group.preferences), group.anchored) == (["long", "medium", "short"], False)
    assert power(fit=RELEASED / "differences.json", stimuli="long,short") == pytest.approx(
        0.8391272
    )
    # Long is known only through medium, so their covariance is medium's variance.
    assert group.covariance[0, 1] == pytest.approx(group.covariance[1, 1], rel=0.02)
    assert not group.covariance[2:].any()


def test_a_fit_in_memory_is_read_as_its_file_is(command, tmp_path):
    trials = pd.DataFrame({"red": [14], "white": [3], "none": [5]})
    trials.to_csv(tmp_path / "trials.csv", index=False)
    flags = "--counts", "red,white", "--no-response", "none", "--json"
    saved = tmp_path / "fit.json"
    saved.write_text(command("fit", tmp_path / "trials.csv", *flags).out, encoding="utf-8")
    result = fit(trials, counts="red,white", no_response="none")
    assert fitted_group(result).preferences == fitted_group(tmp_path).preferences
    assert power(fit=result) == power(fit=saved)
    with pytest.raises(InputError, match="DataFrame is not a fit"):
        power(fit=trials)


def test_the_saved_covariance_is_that_of_the_estimates_as_they_are_reported():
    rows = [("a", "", 700, 0, 300), ("b", "", 400, 0, 600), ("a", "b", 720, 130, 150)]
    columns = ["stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response"]
    result = fit(pd.DataFrame(rows, columns=columns), model="gain")
    rows = pd.concat([result.preferences, result.extras])
    errors = np.sqrt(fitted_group(result).covariance.diagonal())
    assert result.extras["estimate"][0] > 1.3  # so that its log would have another error
    assert errors == pytest.approx([*(rows["high"] - rows["low"]) / 3.92, 0, 0], rel=0.05)
