"""Preferences from one test alone. Results are cached by counts, for simulated studies."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from abm.errors import InputError
from analysis.preferences.counts import Counts
from analysis.preferences.joint import check_method
from analysis.preferences.likelihood import Contrasted, Likelihood, TrialBlock
from analysis.preferences.scoring import maximise, profile_interval

_cached = lru_cache(maxsize=2**16)


class Pair(NamedTuple):
    a: float
    b: float
    difference: float


@_cached
def one_choice(
    responded: int, no_response: int, method: str = "jeffreys", limit: float | None = None
) -> float:
    """The preference for a lone stimulus.

    With `method="ml"` an empty cell gives ±inf, unless `limit` confines estimates to ±limit.
    """
    check_method(method)
    likelihood = _likelihood((responded, no_response), limit)
    if method == "ml":
        estimate = ndtri(responded / (responded + no_response))
        return float(np.clip(estimate, likelihood.lower[0], likelihood.upper[0]))
    return float(maximise(likelihood, np.zeros(1), penalised=True).theta[0])


@_cached
def two_choice(
    chose_a: int,
    chose_b: int,
    no_response: int,
    method: str = "jeffreys",
    limit: float | None = None,
) -> Pair:
    """The preferences for two stimuli offered together; `method` and `limit` as in `one_choice`."""
    check_method(method)
    cells = (chose_a, chose_b, no_response)
    likelihood = _likelihood(cells, limit)
    if method == "ml" and limit is None and 0 in cells:
        return _unbounded(*cells)
    # Towards a limit the likelihood is nearly level, so no Newton decrement is too small to follow.
    tolerance = 1e-12 if limit is None else 1e-40
    start = ndtri((np.array(cells[:2]) + 0.5) / (sum(cells) + 1))
    a, b = maximise(likelihood, start, method == "jeffreys", tolerance=tolerance).theta
    return Pair(float(a), float(b), float(a - b))


@_cached
def one_choice_interval(responded: int, no_response: int) -> tuple[float, float]:
    """The 95% penalised profile interval of the preference."""
    return _interval(_likelihood((responded, no_response)))


@_cached
def two_choice_interval(chose_a: int, chose_b: int, no_response: int) -> tuple[float, float]:
    """The 95% penalised profile interval of the difference, a less b."""
    return _interval(Contrasted.of(_likelihood((chose_a, chose_b, no_response)), 0, 1))


def single_tests(counts: pd.DataFrame) -> pd.DataFrame:
    """Estimate each row of a table of counts alone, with the Jeffreys penalty.

    Adds preference_a and preference_b; `estimate` with its 95% interval `low` to `high` (the
    preference in a one-choice test, a less b in a two-choice test); and `one_sided`, true where a
    cell is empty. A pair with unknown non-responses gives only a difference, as a forced choice.
    """
    tests = Counts.from_table(counts)
    if tests.sizes.max() > 2:
        raise InputError("single tests offer one or two stimuli; use the joint fit for more")
    rows = [
        _row(tuple(int(n) for n in chosen[:size]), no_response)
        for size, chosen, no_response in zip(
            tests.sizes, tests.chosen, tests.no_response, strict=True
        )
    ]
    columns = ["preference_a", "preference_b", "estimate", "low", "high", "one_sided"]
    return counts.assign(**pd.DataFrame(rows, columns=columns, index=counts.index))


def _row(chosen: tuple[int, ...], no_response: float) -> tuple[float, ...]:
    nan = np.nan
    cells = chosen if np.isnan(no_response) else (*chosen, int(no_response))
    if len(cells) == 1 or not any(cells):
        return nan, nan, nan, nan, nan, False
    if len(cells) == 3:
        return *two_choice(*cells), *two_choice_interval(*cells), 0 in cells
    values = one_choice(cells[0], cells[1]), *one_choice_interval(*cells)
    if len(chosen) == 1:
        return values[0], nan, *values, 0 in cells
    return nan, nan, *(np.sqrt(2) * np.array(values)), 0 in cells  # P(a) = Φ(difference/√2)


def _likelihood(cells: tuple[int, ...], limit: float | None = None) -> Likelihood:
    if not all(count >= 0 and count % 1 == 0 for count in cells) or not any(cells):
        raise InputError(f"counts must be whole numbers from 0 up, and not all 0, got {cells}")
    if limit is not None and not limit > 0:
        raise InputError(f"limit must be above 0, got {limit}")
    stimuli = np.arange(len(cells) - 1)
    no_covariates = np.zeros((1, len(stimuli), 0))
    block = TrialBlock(
        "unforced", stimuli[:1], np.array([cells], float), stimuli[None], no_covariates
    )
    bound = np.full(len(stimuli), limit or np.inf, float)
    return Likelihood((block,), stimuli, -bound, bound)


def _interval(likelihood: Likelihood) -> tuple[float, float]:
    """The penalised profile interval of the first parameter."""
    best = maximise(likelihood, np.zeros(len(likelihood.free)), penalised=True)
    return profile_interval(likelihood, best, 0, penalised=True)


def _unbounded(chose_a: int, chose_b: int, no_response: int) -> Pair:
    """The limit that the estimates tend to when a cell is empty."""
    if chose_a and chose_b:
        return Pair(np.inf, np.inf, float(np.sqrt(2) * ndtri(chose_a / (chose_a + chose_b))))
    trials = chose_a + chose_b + no_response
    a, b = float(ndtri(chose_a / trials)), float(ndtri(chose_b / trials))
    return Pair(a, b, a - b)
