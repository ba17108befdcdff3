"""A linear model of trials, with t and F tests that allow for repeated trials of an animal.

Each animal's trials in one condition are averaged, and every animal gets the same weight. If that
leaves one row an animal, the tests are those of ordinary least squares. Otherwise errors come from
how much the animals disagree: the CR2 covariance with Satterthwaite's degrees of freedom (Bell &
McCaffrey 2002; Pustejovsky & Tipton 2018), which for two conditions is the paired t test.
statsmodels has no such correction, and its mixed model has only large-sample tests.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import fdtrc, stdtr, stdtrit

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import number_alike

MOST_WORK = 20_000_000_000  # animals times the squared size of a hypothesis: a few seconds
_ROUNDING = 1e-9


class Estimate(NamedTuple):
    """A quantity with its 95% interval, and the t test of 0."""

    estimate: float
    se: float
    low: float
    high: float
    df: float
    p_value: float


class FTest(NamedTuple):
    statistic: float
    df: int
    within_df: float
    p_value: float


class LinearFit:
    """`y` regressed on the independent columns of `x`. `animal` numbers the animal of each row."""

    def __init__(self, y: Floats, x: Floats, animal: Integers) -> None:
        from statsmodels.regression.linear_model import OLS  # slow to import

        animal, animals = pd.factorize(animal)
        variances = np.ones(len(animals))
        if len(animals) < len(y):
            variances = _variances_of_means(y, x, animal)
            y, x, animal = _by_condition(y, x, animal)
        self.paired = len(animals) < len(y)  # some animals met several conditions
        if self.paired:
            y, x = _weighted(y, x, animal)
        if len(y) <= x.shape[1] or len(animals) < 2:
            raise InputError("there are too few animals to measure how much their shares vary")
        self._result = OLS(y, x).fit(method="qr")
        self.coefficients: Floats = self._result.params
        self._basis, self._triangle = np.linalg.qr(x)
        if self.paired:
            self._sum = _summing(animal)
            self._adjusted = _corrected_for_leverage(self._basis, animal)
        else:  # the mean of few trials is noisier, and one group may have most of those
            expected = variances @ (1 - np.square(self._basis).sum(axis=1))
            self._adjusted = self._basis * np.sqrt(variances * self._result.ssr / expected)[:, None]

    @property
    def unscaled_covariance(self) -> Floats:
        return np.asarray(self._result.normalized_cov_params)

    def estimate(self, weights: Floats) -> Estimate:
        """A weighted sum of the coefficients."""
        covariance, df = self._covariance(weights[None])
        value, se = float(weights @ self.coefficients), float(np.sqrt(covariance[0, 0]))
        if se < _ROUNDING * np.sqrt(weights @ self.unscaled_covariance @ weights):
            return Estimate(value, np.nan, np.nan, np.nan, df, np.nan)  # nothing varies
        reach, p_value = stdtrit(df, 0.975) * se, 2 * stdtr(df, -abs(value) / se)
        return Estimate(value, se, value - reach, value + reach, df, float(p_value))

    def test(self, weights: Floats) -> FTest:
        """The F test that each row's weighted sum of the coefficients is 0."""
        count, weights = len(weights), self._standardised(weights)
        if self.paired and self._sum.shape[0] * weights.size**2 > MOST_WORK:
            raise InputError(
                f"a test of {count + 1:,} groups or categories is too large where animals meet "
                "several conditions; take fewer at a time with --where"
            )
        covariance, df = self._covariance(weights)
        within_df = df - count + 1 if self.paired else df
        variances = np.linalg.eigvalsh(covariance)
        if within_df <= 0 or variances[0] < _ROUNDING**2 + 1e-12 * variances[-1]:
            return FTest(np.nan, count, np.nan, np.nan)
        values = weights @ self.coefficients
        statistic = float(values @ np.linalg.solve(covariance, values)) / count * within_df / df
        return FTest(statistic, count, within_df, float(fdtrc(count, within_df, statistic)))

    def _standardised(self, weights: Floats) -> Floats:
        """The same hypothesis in rows that are uncorrelated, and alike in their precision."""
        root = np.linalg.cholesky(weights @ self.unscaled_covariance @ weights.T)
        return np.asarray(np.linalg.solve(root, weights))

    def _covariance(self, weights: Floats) -> tuple[Floats, float]:
        """The covariance of the weighted sums, and its degrees of freedom."""
        influence, standard = (
            self._adjusted @ np.linalg.solve(self._triangle.T, rows.T)
            for rows in (weights, self._standardised(weights))
        )
        if not self.paired:
            return influence.T @ influence, float(self._result.df_resid)
        errors = self._sum @ (influence * self._result.resid[:, None])
        return errors.T @ errors, self._satterthwaite(standard)

    def _satterthwaite(self, influence: Floats) -> float:
        """Those of the Wishart distribution with the same total variance as the covariance."""

        def by_animal(columns: Floats) -> Floats:
            return np.stack([self._sum @ (columns * each[:, None]) for each in influence.T], axis=2)

        def spread(blocks: Floats) -> float:
            return float(np.square(blocks).sum() + np.square(np.trace(blocks, 0, 1, 2)).sum())

        fitted, count = by_animal(self._basis), influence.shape[1]
        own = fitted.transpose(0, 2, 1) @ fitted
        flat, all_pairs = fitted.reshape(len(fitted), -1), 0.0
        for part in fitted.transpose(1, 0, 2):  # the sum over pairs of animals, without the pairs
            products = (part.T @ flat).reshape(count, -1, count)
            all_pairs += np.square(products).sum() + np.vdot(products, products.transpose(2, 1, 0))
        total = all_pairs - spread(own) + spread(by_animal(influence) - own)
        return float(count * (count + 1) / total)


def individual_sd(y: Floats, x: Floats, animal: Integers) -> float | None:
    """The SD of the animals' own means; None if no repeated trials can tell it from the noise."""
    between, _ = _variance_components(y, x, pd.factorize(animal)[0])
    return None if np.isnan(between) else float(np.sqrt(between))


def _variance_components(y: Floats, x: Floats, animal: Integers) -> tuple[float, float]:
    """The variances between and within animals, by the method of moments."""
    within, rank = _within_variance(y, x, animal)
    trials = np.bincount(animal)
    if (df := len(trials) - (x.shape[1] - rank)) <= 0:
        return np.nan, within
    scale = 1 / np.sqrt(trials[animal])
    means = _means(y - x @ np.linalg.lstsq(x * scale[:, None], y * scale)[0], animal)
    return float(np.maximum(means @ means / df - np.mean(within / trials), 0)), within


def _variances_of_means(y: Floats, x: Floats, animal: Integers) -> Floats:
    between, within = _variance_components(y, x, animal)
    return np.asarray(np.nan_to_num(between + within / np.bincount(animal)) + _ROUNDING**2)


def _summing(label: Integers) -> csr_array:
    """The matrix that sums the rows with each label."""
    return csr_array((np.ones(len(label)), (label, np.arange(len(label)))))


def _means(values: Floats, label: Integers) -> Floats:
    return np.asarray(((_summing(label) @ values).T / np.bincount(label)).T)


def _by_condition(y: Floats, x: Floats, animal: Integers) -> tuple[Floats, Floats, Integers]:
    """One row for each animal in each condition, with the mean of those trials."""
    cell = number_alike(animal, *x.T)
    first = np.unique(cell, return_index=True)[1]
    return _means(y, cell), x[first], animal[first]


def _within_variance(y: Floats, x: Floats, animal: Integers) -> tuple[float, int]:
    """The residual variance within animals, and the number of effects that vary within them."""
    y_within, x_within = (values - _means(values, animal)[animal] for values in (y, x))
    x_within[np.abs(x_within) < 1e-12 * np.abs(x).max(axis=0)] = 0
    slopes, _, rank, _ = np.linalg.lstsq(x_within, y_within)
    df = len(y) - (animal.max() + 1) - rank
    return float(np.square(y_within - x_within @ slopes).sum() / df) if df > 0 else np.nan, int(
        rank
    )


def _weighted(y: Floats, x: Floats, animal: Integers) -> tuple[Floats, Floats]:
    """Rows in which animals count alike, and comparisons within them count as they are precise."""
    rows, (within, _) = np.bincount(animal), _within_variance(y, x, animal)
    between = np.square(_means(y - x @ np.linalg.lstsq(x, y)[0], animal)).mean()
    ratio = np.median(rows[rows > 1]) * between / max(within, 1e-12) if within >= 0 else 1
    both = np.column_stack([y, x])
    means = _means(both, animal)[animal]
    both = (means + np.sqrt(np.clip(ratio, 1, 1e4)) * (both - means)) / np.sqrt(rows[animal, None])
    return both[:, 0], both[:, 1:]


def _corrected_for_leverage(basis: Floats, animal: Integers) -> Floats:
    """(I − H)^(−1/2) times each animal's rows of an orthonormal basis, H being her leverages."""
    order, sizes = np.argsort(animal, kind="stable"), np.bincount(animal)
    adjusted = np.empty_like(basis)
    for size in np.unique(sizes):
        rows = order[sizes[animal[order]] == size].reshape(-1, size)
        left, root, right = np.linalg.svd(basis[rows], full_matrices=False)
        if root.max() > 1 - _ROUNDING:
            raise InputError(
                "a group or a value of a predictor has only one animal, so its effect cannot be "
                "told from that animal's own; leave it out with --where"
            )
        adjusted[rows] = (left * (root / np.sqrt(1 - root**2))[:, None]) @ right
    return adjusted
