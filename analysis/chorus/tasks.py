"""Do one-choice and two-choice tests measure one scale? The analyses of the paper's study 3.

Every pair of stimuli that was tested both together and apart gives two estimates of one difference
in preference. Pairs share their one-choice tests, so textbook P values are too small, and
`compare_tasks` calibrates them by simulation.
"""

import itertools
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc, stdtr, stdtrit

from abm.errors import InputError, unknown
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import Counts
from analysis.preferences.joint import Bootstrap, check_draws, joint_fit
from analysis.preferences.single import one_choice, two_choice

MOST_CELLS = 20_000_000  # tests times draws
_CALIBRATED = {
    "origin_slope": "slope_p",
    "excess_no_response": "excess_p",
    "feature_residual": "feature_p",
}
_SUBSETS = 20_000  # beyond this many, the permutation test samples them


def task_differences(counts: pd.DataFrame, *, limit: float | None = None) -> pd.DataFrame:
    """The pairs that have both kinds of test, with the difference a less b from each kind.

    Adds one_choice, two_choice and expected_no_response, which is N(1 − p_a)(1 − p_b). Estimates
    carry the Jeffreys penalty, or with a `limit` are maximum likelihood confined to ±limit.
    """
    studies = Studies.of(counts)
    x, y = studies.differences(limit)
    pairs = counts.iloc[studies.rows[:, studies.paired].ravel()]
    expected = studies.expected_no_response().ravel()
    return pairs.assign(one_choice=x.ravel(), two_choice=y.ravel(), expected_no_response=expected)


def task_statistics(
    counts: pd.DataFrame,
    *,
    limit: float | None = None,
    featured: Collection[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """The paper's statistics with their textbook P values, one row for each `study` of the table.

    `slope`, `intercept` and `r_squared` regress two-choice on one-choice differences, with pairs
    turned at random by `seed`; `origin_slope` needs no turning, and `slope_p` tests it against 1.
    `excess_no_response` counts tests with more non-responders than expected. `feature_residual` is
    the mean residual of pairs that set a `featured` stimulus against another, and
    `feature_outside` counts those above the line's 95% prediction interval. A `latency` column
    is regressed on the size of the one-choice difference.
    """
    return Studies.of(counts).statistics(limit, featured, seed)


def compare_tasks(
    counts: pd.DataFrame,
    *,
    limit: float | None = None,
    featured: Collection[str] = (),
    draws: int = 2000,
    seed: int = 0,
) -> pd.DataFrame:
    """Test whether two-choice tests are sharper, less often answered, or favour a feature.

    Each statistic stands beside its median in experiments drawn from the fitted plain model, and
    `calibrated_p` is the share of those that reach it. All tests are one-sided.
    """
    check_draws(draws)
    studies = Studies.of(counts)
    if len(studies.cells) > 1:
        raise InputError("compare_tasks takes one study at a time")
    if draws * len(counts) > MOST_CELLS:
        raise InputError(f"{len(counts):,} tests allow {MOST_CELLS // len(counts):,} draws")
    observed = studies.statistics(limit, featured, seed).iloc[0]
    chances = np.nan_to_num(joint_fit(counts).chances)
    trials, rng = studies.tests.trials.astype(int), np.random.default_rng(seed)
    cells = rng.multinomial(trials, chances / chances.sum(1, keepdims=True), (draws, len(trials)))
    redrawn = replace(studies, cells=np.where(np.isnan(studies.cells), np.nan, cells), latency=None)
    drawn = redrawn.statistics(limit, featured, seed, permute=False)
    rows = [
        (name, value, drawn[name].median(), observed[p], Bootstrap(value, drawn[name]).p_value)
        for name, p in _CALIBRATED.items()
        if not math.isnan(value := observed.get(name, math.nan))
    ]
    return pd.DataFrame(
        rows, columns=["statistic", "value", "median", "textbook_p", "calibrated_p"]
    )


@dataclass(frozen=True)
class Studies:
    """Arrays have a row for each study and a column for each of the first study's `tests`."""

    tests: Counts
    names: NDArray[Any]
    rows: Integers  # places in the table
    cells: Floats  # chose a, chose b and no response along a third axis
    latency: Floats | None

    @classmethod
    def of(cls, counts: pd.DataFrame) -> "Studies":
        """Read a table of counts, whose `study` column, if any, tells repeats apart."""
        every = Counts.from_table(counts)
        if every.sizes.max() != 2:
            raise InputError("comparing tasks needs one-choice and two-choice tests, and no others")
        codes, names = pd.factorize(counts.get("study", np.zeros(len(counts), int)))
        order = np.argsort(codes, kind="stable")
        even = codes.min() == 0 and np.ptp(np.bincount(codes)) == 0
        rows = order.reshape(len(names) if even else 1, -1)
        if not even or (every.offered[rows] != every.offered[rows[0]]).any():
            raise InputError("every study must list the same tests in the same order")
        first = rows[0]
        tests = Counts(
            every.stimuli, every.offered[first], every.chosen[first], every.no_response[first]
        )
        cells = np.column_stack([every.chosen[:, :2], every.no_response])[rows]
        latency = counts["latency"].to_numpy(float)[rows] if "latency" in counts else None
        return cls(tests, np.asarray(names), rows, cells, latency)

    @cached_property
    def _alone(self) -> NDArray[np.bool_]:
        """Tests by stimuli: which one-choice tests measure which stimulus."""
        usable = (self.tests.sizes == 1) & self.tests.recorded & (self.tests.trials > 0)
        played = self.tests.offered[:, :1] == np.arange(len(self.tests.stimuli))
        return np.asarray(usable[:, None] & played)

    @cached_property
    def paired(self) -> Integers:
        """The two-choice tests whose stimuli were both also tested alone."""
        both = np.asarray(self._alone.any(axis=0))[self.tests.offered[:, :2]].all(axis=1)
        paired = np.flatnonzero(both & (self.tests.sizes == 2) & (self.tests.trials > 0))
        if not len(paired):
            raise InputError("no pair of stimuli has a two-choice test and two one-choice tests")
        return paired

    @cached_property
    def _lone_cells(self) -> Floats:
        """For each pair's two stimuli, the females who did and did not respond to it alone."""
        sums = np.einsum("stc,tk->skc", np.nan_to_num(self.cells[..., ::2]), 1.0 * self._alone)
        return np.asarray(sums[:, self.tests.offered[self.paired, :2]])

    def differences(self, limit: float | None) -> tuple[Floats, Floats]:
        """Each pair's difference in preference, from one-choice tests and from its own test."""
        how = ("jeffreys" if limit is None else "ml", limit)

        def together(a: int, b: int, nobody: int) -> float:
            if nobody < 0:  # unrecorded, so only a forced difference can be had
                return math.sqrt(2) * one_choice(a, b, *how)
            # A test and its mirror image share one fit.
            return math.copysign(two_choice(max(a, b), min(a, b), nobody, *how).difference, a - b)

        alone = _each(lambda yes, no: one_choice(yes, no, *how), self._lone_cells)
        pairs = np.nan_to_num(self.cells[:, self.paired], nan=-1)
        return alone[..., 0] - alone[..., 1], _each(together, pairs)

    def expected_no_response(self) -> Floats:
        """Females who would refuse both stimuli if they judged each alone; NaN if unrecorded."""
        refusals = self._lone_cells[..., 1] / self._lone_cells.sum(axis=-1)
        return np.asarray(self.cells[:, self.paired].sum(axis=-1) * refusals.prod(axis=-1))

    @np.errstate(divide="ignore", invalid="ignore")  # too few pairs give NaN
    def statistics(
        self, limit: float | None, featured: Collection[str], seed: int, permute: bool = True
    ) -> pd.DataFrame:
        """The table that `task_statistics` describes."""
        (x, y), rng = self.differences(limit), np.random.default_rng(seed)
        turned, df = rng.choice([-1, 1], x.shape), x.shape[1] - 1
        table = dict(
            zip(("slope", "intercept", "r_squared"), _line(x * turned, y * turned), strict=True)
        )
        slope = (x * y).sum(axis=1) / (x * x).sum(axis=1)
        residuals = y - slope[:, None] * x
        se = np.sqrt(np.square(residuals).sum(axis=1) / df / (x * x).sum(axis=1))
        table |= {"origin_slope": slope, "slope_se": se, "slope_p": stdtr(df, (1 - slope) / se)}

        surplus = self.cells[:, self.paired, 2] - self.expected_no_response()
        excess, known = (surplus > 1e-9).sum(axis=1), np.isfinite(surplus).sum(axis=1)
        table |= {"excess_no_response": np.where(known, excess, np.nan), "recorded": known}
        table["excess_p"] = np.where(known, bdtrc(excess - 1, known, 0.5), np.nan)

        if featured:
            side = self._sides(featured)
            table["feature_residual"] = mean = (residuals * side)[:, side != 0].mean(axis=1)
            spread = se[:, None] * np.sqrt((x * x).sum(axis=1, keepdims=True) + x * x)
            table["feature_outside"] = (residuals * side > stdtrit(df, 0.975) * spread).sum(axis=1)
            if permute:
                others = (residuals * turned)[:, side == 0]
                table["feature_p"] = _permutation_p(mean, others, int(abs(side).sum()), rng)
        if self.latency is not None:
            slope, _, r_squared = _line(abs(x), self.latency[:, self.paired])
            table |= {"latency_slope": slope, "latency_r_squared": r_squared}
        named = pd.Index(self.names, name="study") if len(self.names) == len(x) else None
        return pd.DataFrame(table, index=named)

    def _sides(self, featured: Collection[str]) -> Integers:
        """For each pair, 1 if only a has the feature, -1 if only b has it, and otherwise 0."""
        for name in set(featured) - set(self.tests.stimuli):
            raise unknown("stimulus", name, self.tests.stimuli)
        has = np.isin(self.tests.stimuli, list(featured))[self.tests.offered[self.paired, :2]]
        if (has[:, 0] == has[:, 1]).all():
            raise InputError(
                "no pair with both kinds of test sets a featured stimulus against another"
            )
        return np.asarray(has[:, 0].astype(int) - has[:, 1])


def _each(estimate: Callable[..., float], cells: Floats) -> Floats:
    """An estimate for the counts along the last axis, made once for each distinct outcome."""
    flat = cells.reshape(-1, cells.shape[-1]).astype(int)
    codes, distinct = pd.MultiIndex.from_arrays(flat.T).factorize()
    values = np.array([estimate(*map(int, counts)) for counts in distinct])
    return np.asarray(values[codes].reshape(cells.shape[:-1]))


def _line(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """The least-squares slope, intercept and R² of each row, passing over missing y."""
    seen = np.isfinite(y)
    mean_x, mean_y = (v.sum(axis=1, where=seen) / seen.sum(axis=1) for v in (x, y))
    dx, dy = x - mean_x[:, None], y - mean_y[:, None]
    xx, xy, yy = (v.sum(axis=1, where=seen) for v in (dx * dx, dx * dy, dy * dy))
    return xy / xx, mean_y - xy / xx * mean_x, xy * xy / (xx * yy)


def _permutation_p(mean: Floats, others: Floats, size: int, rng: np.random.Generator) -> Floats:
    """The share of subsets of the other residuals, of this size, with at least this mean."""
    count = others.shape[1]
    if count < size:
        return np.full(len(mean), np.nan)
    if math.comb(count, size) <= _SUBSETS:
        subsets = np.array(list(itertools.combinations(range(count), size)))
    else:
        subsets = np.array([rng.choice(count, size, replace=False) for _ in range(_SUBSETS)])
    weights = np.zeros((len(subsets), count))
    np.put_along_axis(weights, subsets, 1 / size, axis=1)
    return np.array([(weights @ row >= m).mean() for row, m in zip(others, mean, strict=True)])
