"""What Phelps, Rand & Ryan (2006) print, and what a simulation of their study has to assume."""

from itertools import combinations
from typing import Any

import pandas as pd
from scipy.special import ndtri

FEMALES = 20
EXAMPLE = (1.0, 0.5)  # the preferences of Figure 1
# The paper prints no non-responses: they are 20 less the responders, where it gives n = 20.
COUNTS = pd.DataFrame(
    [
        ("20nsf", "", 8, 0, 12),
        ("20+ch", "", 17, 0, 3),
        ("40nsf", "", 3, 0, 17),
        ("40+ch", "", 13, 0, 7),
        ("20+ch", "20nsf", 14, 1, 5),
        ("20nsf", "whine", 3, 9, 8),
        ("20+ch", "whine", 10, 4, 6),
        ("40+ch", "40nsf", 14, 0, 6),
        ("40nsf", "whine", 0, 13, 7),
        ("40+ch", "whine", 6, 11, 3),
        ("20nsf", "40nsf", 9, 1, None),
        ("20+ch", "40+ch", 14, 1, None),
    ],
    columns=["stimulus_a", "stimulus_b", "chose_a", "chose_b", "no_response"],
)
WITHOUT_CHUCK = {"20+ch": "20nsf", "40+ch": "40nsf"}
WITH_CHUCK = tuple(WITHOUT_CHUCK)
FOREIGN = "40nsf"  # the whine that the paper finds unable to signal the species
SILENCE, CHUCK_AGAINST_WHINE = (2, 18), (2265, 359)
PANELS = "aaddbcceff"  # of Figure 5, for the first ten tests

# The referent design under each reading of the text: what it is, and its settings in `power`.
READINGS: dict[str, tuple[str, dict[str, Any]]] = {
    f"{referent}, non-responders {fate}": (
        f"The referent {meaning}. Females who choose neither it nor the stimulus are {fate}{end}.",
        {"referent": value, "non_responders": fate},
    )
    for referent, meaning, value in (
        ("90% referent", "is recognised by 90%, so has ψ = 1.28", float(ndtri(0.9))),
        ("referent at 1.24", "has the printed ψ = 1.24", 1.24),
    )
    for fate, end in (("replaced", " until 20 have chosen"), ("dropped", " from the 20"))
}

# Each test with its counts and its P as printed. Two splits get Fisher's test, and one a sign test.
SIGNIFICANCE_TESTS = {
    "20nsf against silence": ([(8, 12), SILENCE], "0.032"),
    "20+ch against 20nsf, each alone": ([(17, 3), (8, 12)], "0.004"),
    "20+ch against 20nsf, each with the whine": ([(10, 4), (3, 9)], "0.024"),
    "40nsf against silence": ([(3, 17), SILENCE], "0.50"),
    "40+ch against 40nsf, each with the whine": ([(6, 11), (0, 13)], "0.021"),
    "40+ch against silence": ([(13, 7), SILENCE], "< 0.001"),
    "40+ch against 40nsf, each alone": ([(13, 7), (3, 17)], ""),
    "20+ch over 20nsf": ([(14, 1)], "< 0.001"),
    "40+ch over 40nsf": ([(14, 0)], "< 0.001"),
    "whine with a chuck over the whine": ([CHUCK_AGAINST_WHINE], "< 0.000000001"),
    "more non-responses than expected": ([(24, 5)], "< 0.001"),
    "the whine over 20nsf": ([(9, 3)], ""),
    "20+ch over the whine": ([(10, 4)], ""),
}

# Study 3 prints these summaries of its two-choice tests, but not the counts behind them.
PAIRS, EXCESS = 29, 24
SLOPE, R_SQUARED, LATENCY_R_SQUARED = 1.58, 0.88, 0.34

# Four preferences follow from the one-choice counts. The whine's, 60nsf's and noise's are guesses.
_GRADED = {"whine": 1.28, "20nsf": -0.25, "40nsf": -1.04, "60nsf": -1.5}
_GRADED |= {"15% noise": 0.8, "30% noise": 0.2, "45% noise": -0.5}
ASSUMED = _GRADED | {"20+ch": 1.04, "40+ch": 0.39}
STUDY_3 = [
    *ASSUMED,
    *combinations(_GRADED, 2),
    *((a, b) for a, b in zip(COUNTS["stimulus_a"], COUNTS["stimulus_b"], strict=True) if b),
]
