"""Uncertainty that allows for repeated trials of one individual.

The estimates describe the average over individuals. Their variance is the sandwich of each
individual's summed scores (Liang & Zeger 1986), with Student's t for the number of individuals,
and is never taken to be less than independent trials would give.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.special import ndtr, stdtrit

from analysis.arrays import Floats, Integers
from analysis.preferences.counts import Pooled
from analysis.preferences.joint import JointFit
from analysis.preferences.scoring import Z_95


@dataclass(frozen=True)
class Uncertainty:
    """The covariance of a fit's parameters, for independent trials and for repeated ones."""

    independent: Floats
    repeated: Floats
    individuals: int | None = None  # None unless some individual was tested more than once
    dispersion: float = 1.0  # the mean design effect, by which χ² statistics are divided

    def errors(self, weights: Floats) -> Floats:
        """The standard error of each row's weighted sum of the parameters."""
        both = [((weights @ c) * weights).sum(axis=1) for c in (self.independent, self.repeated)]
        return np.asarray(np.sqrt(np.maximum(*both)))

    def difference_errors(self, a: Integers, b: Integers) -> tuple[Floats, Floats]:
        """Standard errors of parameters `a` less `b`, and how far repeats have widened them."""
        plain, wide = (c[a, a] + c[b, b] - 2 * c[a, b] for c in (self.independent, self.repeated))
        errors = np.sqrt(np.maximum(plain, wide))
        return errors, errors / np.sqrt(plain)

    @property
    def widening(self) -> Floats:
        """For each parameter, the factor by which repeats widen its interval."""
        plain, wide = self.independent.diagonal(), self.repeated.diagonal()
        return np.sqrt(np.divide(wide, plain, out=np.ones_like(plain), where=wide > plain))


def two_sided(deviate: Floats | float) -> Floats:
    """The two-sided P value of a normal deviate."""
    return np.asarray(2 * ndtr(-np.abs(deviate)))


def uncertainty(fit: JointFit, pooled: Pooled, individual: Integers) -> Uncertainty:
    """The uncertainty of a fit to `pooled`, given who chose in each row (−1: not known)."""
    covariance = fit.covariance
    if individual.min() < 0:
        return Uncertainty(covariance, covariance)
    individual = np.unique(individual, return_inverse=True)[1]
    count = int(individual.max()) + 1
    if count == pooled.rows.trials.sum():
        return Uncertainty(covariance, covariance)

    scores, trials = _by_individual(fit, pooled, individual)
    total = scores.sum(axis=0)  # not quite 0 under the penalty
    sandwich = covariance @ ((scores.T @ scores).toarray() - np.outer(total, total) / count)
    sandwich = sandwich @ covariance
    individuals = np.maximum((trials > 0).sum(axis=0), 2)
    small_sample = np.sqrt(individuals / (individuals - 1))
    sandwich *= np.outer(small_sample, small_sample)
    dispersion = float(np.vdot(sandwich, fit.best.information)) / fit.parameters

    # Only the excess over independent trials is estimated from few animals (Cochran & Cox).
    excess = sandwich - covariance
    student = np.where(excess.diagonal() > 0, stdtrit(individuals - 1, 0.975) / Z_95, 1.0)
    repeated = covariance + excess * np.outer(student, student)
    # Unanimous animals show no spread to measure, so each counts for one trial only.
    repeats = (trials * trials).sum(axis=0) / np.maximum(trials.sum(axis=0), 1)
    shortfall = np.maximum(repeats * covariance.diagonal() - repeated.diagonal(), 0)
    repeated += np.diag(shortfall * fit.one_sided)
    return Uncertainty(covariance, repeated, count, max(dispersion, 1.0))


def _by_individual(
    fit: JointFit, pooled: Pooled, individual: Integers
) -> tuple[csr_array, csr_array]:
    """Individuals by parameters: the summed scores, and the trials that bear on each parameter."""
    theta, rows = fit.best.theta, pooled.rows
    by_test = np.argsort(pooled.test, kind="stable")
    sizes = np.bincount(pooled.test)
    starts = np.cumsum(sizes) - sizes
    entries = []
    for block in fit.design.likelihood.blocks:
        within = np.repeat(np.arange(len(block.rows)), sizes[block.rows])
        offsets = np.arange(len(within)) - np.searchsorted(within, within)
        members = by_test[starts[block.rows][within] + offsets]
        cells = np.column_stack([rows.chosen[members, : block.size], rows.no_response[members]])
        cells = cells[:, : block.counts.shape[1]]
        local = block.outcomes(block.coordinates(theta))[1]
        scores = np.einsum(
            "ro,rop->rp", cells, np.dstack([local, local @ block.covariates])[within]
        )
        slopes = np.arange(len(theta) - block.covariates.shape[2], len(theta))
        columns = np.hstack([block.columns, np.tile(slopes, (len(block.rows), 1))])[within]
        spread = np.broadcast_arrays(individual[members, None], cells.sum(axis=1)[:, None], columns)
        entries.append([part.ravel() for part in (*spread, scores)])
    who, trials, column, score = map(np.concatenate, zip(*entries, strict=True))
    shape = (individual.max() + 1, len(theta))
    return (
        coo_array((score, (who, column)), shape).tocsr(),
        coo_array((trials, (who, column)), shape).tocsr(),
    )
