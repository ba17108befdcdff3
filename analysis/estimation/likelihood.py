"""The likelihood of a set of tests, with its gradient, information and Jeffreys penalty.

Each test depends on a few coordinates: a preference for each stimulus offered, and perhaps the log
gain and the sharing, −log(1 − ρ). Coordinates are linear in the parameters, so the chain rule is a
sum over tests and its cost grows with the number of tests, not with tests times stimuli.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from analysis.arrays import Floats, Integers
from analysis.estimation.outcomes import Paradigm, outcomes

_NUDGE = 1e-6  # step for the slope of a test's information, which only the penalty needs


@dataclass(frozen=True)
class Block:
    """Tests of one size and paradigm."""

    paradigm: Paradigm
    rows: Integers  # where the tests stand in the table of counts
    counts: Floats  # tests by outcomes
    columns: Integers  # tests by coordinates: the parameter that each coordinate starts from
    covariates: Floats  # tests by coordinates by slopes; the slopes are the last parameters
    gain: bool = False
    shared: bool = False

    @property
    def size(self) -> int:
        """How many stimuli each test offered."""
        return int(self.columns.shape[1]) - self.gain - self.shared

    @cached_property
    def trials(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    def coordinates(self, theta: Floats) -> Floats:
        slopes = self.covariates.shape[2]
        return theta[self.columns] + (self.covariates @ theta[-slopes:] if slopes else 0.0)

    def outcomes(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """Log probabilities of the outcomes, and their derivatives in the coordinates."""
        size = self.size
        gain = np.exp(coordinates[:, size, None]) if self.gain else 1.0
        private = np.exp(-coordinates[:, -1]) if self.shared else 1.0
        z = gain * coordinates[:, :size]
        log_p, raw = outcomes(z, 1 - private, self.paradigm)
        scores = raw[..., :size]
        if self.gain:
            scores = np.dstack([scores * np.asarray(gain)[..., None], scores @ z[..., None]])
        if self.shared:
            scores = np.dstack([scores, raw[..., size] * np.asarray(private)[:, None]])
        return log_p, scores

    def gradient(self, local: Floats, parameters: int) -> Floats:
        """Carry derivatives in the coordinates over to the parameters."""
        total = np.bincount(self.columns.ravel(), local.ravel(), parameters).astype(float)
        if slopes := self.covariates.shape[2]:
            total[-slopes:] += local.ravel() @ self.covariates.reshape(-1, slopes)
        return total

    def information(self, local: Floats, parameters: int) -> Floats:
        """Carry each test's information matrix over to the parameters."""
        cells = self.columns[:, :, None] * parameters + self.columns[:, None, :]
        flat = np.bincount(cells.ravel(), local.ravel(), parameters**2).astype(float, copy=False)
        total = flat.reshape(parameters, parameters)
        if slopes := self.covariates.shape[2]:
            weighted = local @ self.covariates
            rows = np.array([self.gradient(weighted[..., k], parameters) for k in range(slopes)])
            total[-slopes:] += rows
            total[:-slopes, -slopes:] += rows[:, :-slopes].T
        return total

    def covariance(self, covariance: Floats) -> Floats:
        """The covariance of each test's coordinates, given that of the parameters."""
        local = covariance[self.columns[:, :, None], self.columns[:, None, :]]
        if slopes := self.covariates.shape[2]:
            flipped = self.covariates.transpose(0, 2, 1)
            mixed = covariance[self.columns, -slopes:] @ flipped
            local += mixed + mixed.transpose(0, 2, 1)
            local += self.covariates @ covariance[-slopes:, -slopes:] @ flipped
        return np.asarray(local)


class Point(NamedTuple):
    """The objective at `theta`, with its gradient and the expected information there."""

    theta: Floats
    value: float
    gradient: Floats
    information: Floats


@dataclass(frozen=True)
class Likelihood:
    """Multinomial log likelihood, without its coefficients."""

    blocks: tuple[Block, ...]
    free: Integers  # the parameters that are estimated; a reference stimulus stays at 0
    lower: Floats
    upper: Floats

    def at(self, theta: Floats, penalised: bool = False) -> Point:
        """log L at `theta`, plus ½ log det I if `penalised`."""
        count = len(theta)
        value, gradient, information = 0.0, np.zeros(count), np.zeros((count, count))
        slopes = []
        for block in self.blocks:
            tests, width = block.columns.shape
            nudges = _NUDGE * np.eye(width + 1, width, -1)[: None if penalised else 1, None]
            log_p, scores = block.outcomes((block.coordinates(theta) + nudges).reshape(-1, width))
            local = (scores * np.exp(log_p)[..., None]).transpose(0, 2, 1) @ scores
            local = local.reshape(-1, tests, width, width) * block.trials[:, None, None]
            value += float(np.vdot(block.counts, log_p[:tests]))
            gradient += block.gradient(np.einsum("to,toc->tc", block.counts, scores[:tests]), count)
            information += block.information(local[0], count)
            slopes.append((local[1:] - local[0]) / _NUDGE)
        if penalised:
            sign, log_determinant = np.linalg.slogdet(information[self.free][:, self.free])
            if sign <= 0:
                return Point(theta, -np.inf, gradient, information)
            value += float(log_determinant) / 2
            covariance = self.inverse(information)
            for block, slope in zip(self.blocks, slopes, strict=True):
                pull = np.einsum("ctij,tij->tc", slope, block.covariance(covariance))
                gradient += block.gradient(pull / 2, count)
        return Point(theta, value, gradient, information)

    def inverse(self, information: Floats) -> Floats:
        """The covariance of the parameters; those held fixed have none."""
        covariance = np.zeros_like(information)
        free = np.ix_(self.free, self.free)
        covariance[free] = np.linalg.inv(information[free])
        return covariance

    def chances(self, theta: Floats) -> list[Floats]:
        """For each block, the probability of each test's outcomes."""
        return [np.exp(block.outcomes(block.coordinates(theta))[0]) for block in self.blocks]

    def with_counts(self, counts: list[Floats]) -> "Likelihood":
        """The same tests with other counts, one array for each block."""
        pairs = zip(self.blocks, counts, strict=True)
        return replace(self, blocks=tuple(replace(block, counts=new) for block, new in pairs))

    def thinned(self, every: int) -> "Likelihood":
        """The likelihood of one test in `every`."""
        fields = ("rows", "counts", "columns", "covariates")
        fewer = (replace(b, **{f: getattr(b, f)[::every] for f in fields}) for b in self.blocks)
        return replace(self, blocks=tuple(fewer))

    @property
    def saturated(self) -> float:
        """log L when every test has its own probabilities."""
        return sum(float(xlogy(b.counts, b.counts / b.trials[:, None]).sum()) for b in self.blocks)

    @property
    def cells(self) -> int:
        """How many counts are free to vary."""
        return sum(block.counts.size - len(block.counts) for block in self.blocks)


@dataclass(frozen=True)
class Contrasted(Likelihood):
    """The same likelihood with parameter `first` standing for itself less parameter `second`."""

    first: int
    second: int

    @classmethod
    def of(cls, whole: Likelihood, first: int, second: int) -> "Contrasted":
        return cls(whole.blocks, whole.free, whole.lower, whole.upper, first, second)

    def at(self, theta: Floats, penalised: bool = False) -> Point:
        basis = np.eye(len(theta))
        basis[self.first, self.second] = 1
        _, value, gradient, information = super().at(basis @ theta, penalised)
        return Point(theta, value, gradient @ basis, basis.T @ information @ basis)
