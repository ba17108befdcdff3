from itertools import product

import pandas as pd
import pytest

from abm.errors import InputError
from experiments.report.verdicts import Claim, by_parts, by_readings, by_share


def test_a_mistyped_verdict_is_refused():
    with pytest.raises(InputError, match="did you mean 'holds'"):
        Claim("", "", "", "hold")
    with pytest.raises(InputError, match="did you mean 'holds'"):
        by_readings({"printed": "hold"})


def test_verdicts_follow_how_much_of_a_claim_is_true():
    expected = ["holds", "partly", "fails"]
    assert [by_parts(*parts) for parts in ([1, 1], [1, 0], [0, 0])] == expected
    assert [by_share(pd.Series(range(10)) < true) for true in (8, 7, 2)] == expected


def test_a_claim_fails_only_under_all_readings_and_depends_if_it_holds_under_some():
    for found in product(["holds", "partly", "fails", "untestable"], repeat=3):
        verdict = by_readings(dict(zip("abc", found, strict=True)))
        assert (verdict == "fails") == (set(found) == {"fails"})
        assert (verdict == "depends") == (0 < found.count("holds") < 3)


def test_a_verdict_cannot_contradict_its_readings():
    with pytest.raises(InputError, match="make the verdict 'depends', not 'fails'"):
        Claim("It pays", "", "", "fails", readings={"printed": "holds", "repaired": "fails"})
    with pytest.raises(InputError, match="needs readings"):
        Claim("It pays", "", "", "depends")
