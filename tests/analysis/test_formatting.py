import json
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.formatting import format_table, jsonable


def test_numbers_align_to_the_right_and_text_to_the_left():
    table = pd.DataFrame(
        {
            "name": ["long name", None],
            "n": pd.array([1234567, None], "Int64"),
            "mean": [1 / 3, np.nan],
            "p": [0.5, 0.04],
            "tied": [True, False],
        }
    )
    assert format_table(table, {"p": "{:.0%}".format}, ".2f").splitlines() == [
        "name             n  mean    p  tied",
        "long name  1234567  0.33  50%  yes",
        "-                -     -   4%  no",
    ]


def test_any_value_becomes_strict_json():
    table = pd.DataFrame({"n": pd.array([1, None], "Int64"), "x": [np.inf, 0.5]})
    value = {"table": table, 2: (np.float32("nan"), np.arange(2), np.True_), "path": Path("a")}
    assert json.loads(json.dumps(jsonable(value), allow_nan=False)) == {
        "table": [{"n": 1, "x": None}, {"n": None, "x": 0.5}],
        "2": [None, [0, 1], True],
        "path": "a",
    }
