"""All groups in one likelihood, with predictors and individuals: estimates, tests and intervals.

Every test and profile is a refit that holds some weighted sums of the parameters still.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgError, cho_factor, cho_solve, null_space

from analysis.arrays import Floats
from analysis.preferences.individuals import Reference
from analysis.preferences.joint import JointFit, RatioTest
from analysis.preferences.likelihood import Evaluation
from analysis.preferences.quadrature import Integral
from analysis.preferences.scoring import FURTHEST, LONGEST_STEP, Mask, profile_reach, stride

PROFILED_ANIMALS = 50  # with more, the Wald interval is as good and far quicker
PROFILE_WORK = 250_000  # parameters times the cost of one evaluation: about a second
LEAST_SD = 1e-4  # stands for 0, where the gradient of an SD always vanishes
_LARGE = 9.0  # a variance, against the noise
_MOST_STEPS = 200


class Regression:
    """The groups' parameters end to end, and then the SDs between animals.

    `fits` take the trials as independent. They give the start, the penalty, and the likelihood
    itself if there is no `integral`. If the SDs are `unbounded` no animal is typical, so the
    parameters are the population's, to which the animals' differences are noise.
    """

    def __init__(
        self,
        fits: Sequence[JointFit],
        integral: Integral | None = None,
        reference: Reference | None = None,
        unbounded: bool = False,
    ) -> None:
        self.unbounded = unbounded
        self._reaches: dict[bytes, float] = {}
        self.fits, self.integral, self.reference = fits, integral, reference or Reference()
        self.shares = integral.shares if integral else np.zeros(0)
        likelihoods = [fit.design.likelihood for fit in fits]
        ends = np.cumsum([0, *(len(each.lower) for each in likelihoods)])
        self.spans = [np.arange(a, b) for a, b in pairwise(ends)]
        self.size = int(ends[-1])
        self.sds = self.size + np.arange(len(self.shares))
        free = [span[each.free] for span, each in zip(self.spans, likelihoods, strict=True)]
        self.free = np.concatenate([*free, self.sds])
        largest = integral.largest_sd / np.sqrt(self.shares) if integral else self.shares
        self.lower = np.concatenate([*(each.lower for each in likelihoods), 0 * largest])
        self.upper = np.concatenate([*(each.upper for each in likelihoods), largest])
        self.located = np.isinf(self.upper)  # the parameters that are in noise SDs
        self.penalised = any(fit.method == "jeffreys" for fit in fits)

    def widening(self, theta: Floats) -> float:
        """The SD of noise and deviations together, which turns the population's into typical."""
        return float(np.sqrt(1 + self.shares @ theta[self.sds] ** 2))

    def unit(self, theta: Floats) -> float:
        """The parameters over the population's."""
        return 1.0 if self.unbounded else self.widening(theta)

    def typical(self, theta: Floats) -> Floats:
        """The parameters of an animal without deviations."""
        return np.where(self.located, self.widening(theta) / self.unit(theta), 1.0) * theta

    def _integrated(self, theta: Floats) -> tuple[Evaluation, Floats, list[Floats]]:
        """The integral, the Jacobian of `typical`, and the animals' scores in the typical."""
        assert self.integral
        point, scores = self.integral.at(self.typical(theta))
        jacobian = np.eye(len(theta))
        if not self.unbounded:
            return point, jacobian, scores
        widening, located = self.widening(theta), np.flatnonzero(self.located)
        growth, pull = self.shares * theta[self.sds] / widening, point.gradient[located]
        jacobian[located, located] = widening
        jacobian[np.ix_(located, self.sds)] = np.outer(theta[located], growth)
        bend = np.zeros_like(jacobian)
        bend[np.ix_(located, self.sds)] = np.outer(pull, growth)
        bend += bend.T
        curve = (np.diag(self.shares) - np.outer(growth, growth)) / widening
        bend[np.ix_(self.sds, self.sds)] = pull @ theta[located] * curve
        information = jacobian.T @ point.information @ jacobian - bend
        return (
            Evaluation(theta, point.value, point.gradient @ jacobian, information),
            jacobian,
            scores,
        )

    def at(self, theta: Floats, penalised: bool) -> Evaluation:
        """log L. The penalty is Jeffreys's for independent trials, at the population's values."""
        point = self._integrated(theta)[0] if self.integral else None
        value, gradient = (point.value, point.gradient) if point else (0.0, np.zeros(len(theta)))
        information = point.information if point else np.zeros((len(theta),) * 2)
        unit = self.unit(theta)
        shrink = np.where(self.located, 1 / unit, 1.0)
        for fit, span in zip(self.fits, self.spans, strict=True):
            likelihood, own = fit.design.likelihood, (theta * shrink)[span]
            penalty = penalised and fit.method == "jeffreys"
            if not point:
                whole = likelihood.at(own, penalty)
                value += whole.value
                gradient[span], information[np.ix_(span, span)] = whole.gradient, whole.information
            elif penalty:
                whole, plain = likelihood.at(own, True), likelihood.at(own)
                pull = whole.gradient - plain.gradient
                value += whole.value - plain.value
                gradient[span] += pull * shrink[span]
                outward = pull @ (own * self.located[span]) * (not self.unbounded)
                gradient[self.sds] -= outward * self.shares * theta[self.sds] / unit**2
        return Evaluation(theta, value, gradient, information)

    def maximise(self, start: Floats, penalised: bool, held: Floats | None = None) -> Evaluation:
        """The maximum at which each row of `held` weights the parameters as it does `start`."""
        held = np.zeros((0, len(start))) if held is None else held
        point = self.at(start, penalised)
        for _ in range(_MOST_STEPS):
            step = self._step(point, held)
            gain = float(step @ point.gradient)
            units = np.where(self.located, self.unit(point.theta), self.widening(point.theta))
            units *= stride(self.located * point.theta / units)
            length = LONGEST_STEP / np.abs(step / units).max(initial=LONGEST_STEP)
            if gain < 1e-6 and length == 1:  # so near that the step need not be checked
                theta = self._moved(point.theta, step)
                gradient = point.gradient - point.information @ step
                return Evaluation(theta, point.value + gain / 2, gradient, point.information)
            tried = self.at(self._moved(point.theta, length * step), penalised)
            while not tried.value > point.value - self._noise * (gain < 1):
                length /= 3
                if length * gain < self._noise or gain < 1e-6:
                    return point
                tried = self.at(self._moved(point.theta, length * step), penalised)
            # Where log L is rough, short steps would otherwise creep on for little gain.
            if tried.value - point.value < (self._noise if length < 0.1 else 1e-7):
                return tried
            point = tried
        return point

    @property
    def _noise(self) -> float:
        """How far log L may waver as the nodes move."""
        if not self.integral:
            return 1e-10
        return 1e-5 if self.integral.dimensions == 1 else 1e-3

    def _moved(self, theta: Floats, step: Floats) -> Floats:
        moved = theta + step
        moved[self.sds] = np.maximum(np.abs(moved[self.sds]), LEAST_SD)
        return np.asarray(moved.clip(self.lower, self.upper))

    def _step(self, point: Evaluation, held: Floats) -> Floats:
        """Newton's step, for the parameters that are not pressed against a bound."""
        theta, gradient = point.theta, point.gradient
        outward = np.subtract(theta >= self.upper, theta <= self.lower, dtype=float)
        moving = self.free
        while True:
            basis = null_space(held[:, moving]) if len(held) else np.eye(len(moving))
            curvature = point.information[np.ix_(moving, moving)]
            curvature = basis.T @ curvature @ basis if len(held) else curvature
            step = np.zeros(len(theta))
            step[moving] = basis @ _solve(curvature, gradient[moving] @ basis)
            if not (outward * step > 0).any():
                break
            moving = moving[(outward * step <= 0)[moving]]
        # An SD of 0 is always level, so one that would gain by growing needs a push.
        stuck = (theta[self.sds] < 0.02) & (point.information.diagonal()[self.sds] < -0.1)
        step[self.sds[stuck]] += 0.1
        return step

    @cached_property
    def best(self) -> Evaluation:
        """The maximum that the method asks for."""
        theta = np.concatenate([*(fit.best.theta for fit in self.fits), self._usual_sds])
        theta[self.located] *= self.unit(theta)
        return self.maximise(theta, self.penalised)

    @property
    def _usual_sds(self) -> Floats:
        return np.asarray(0.6 / np.sqrt(self.shares * len(self.shares)))

    @cached_property
    def maximum(self) -> Evaluation:
        """The maximum of the unpenalised likelihood."""
        return self.maximise(self.best.theta, False) if self.penalised else self.best

    def runs_away(self, among: Mask) -> bool:
        """Whether some SDs have no finite estimate, so that less noise would fit no worse."""
        theta = self.best.theta
        if (theta >= self.upper)[self.sds[among]].any():
            return True
        if self.shares[among] @ theta[self.sds[among]] ** 2 < _LARGE:
            return False
        further = theta.copy()
        further[self.sds] *= 1.5
        further[self.located] *= self.widening(further) / self.widening(theta)
        return bool(self.at(further, self.penalised).value > self.best.value - 1e-4)

    @property
    def estimates(self) -> Floats:
        return self.best.theta

    @cached_property
    def covariance(self) -> Floats:
        """The inverse of the information, which with individuals is the observed one."""
        theta = self.best.theta
        endless = self.unbounded & (self.shares * theta[self.sds] ** 2 > _LARGE)
        free = np.setdiff1d(self.free, self.sds[endless | (theta >= self.upper)[self.sds]])
        covariance, within = np.zeros((len(theta),) * 2), np.ix_(free, free)
        covariance[within] = _solve(self.best.information[within], np.eye(len(free)))
        return covariance

    @cached_property
    def one_sided(self) -> Floats:
        return np.concatenate([*(fit.one_sided for fit in self.fits), 0 * self.sds]).astype(float)

    @cached_property
    def profiled(self) -> bool:
        """Whether the fit is small enough for every interval to be a profile interval."""
        small = all(fit.profiled for fit in self.fits)
        return small and self._affordable and self.reference.animals <= PROFILED_ANIMALS

    @cached_property
    def _affordable(self) -> bool:
        if not self.integral:
            return len(self.free) <= 100
        return self.integral.cost(self.best.theta) * len(self.free) <= PROFILE_WORK

    @cached_property
    def _scatter(self) -> Floats:
        """The sum of the squares and products of the animals' scores."""
        assert self.integral
        scatter = np.zeros((len(self.lower),) * 2)
        _, jacobian, scores = self._integrated(self.best.theta)
        for chunk, score in zip(self.integral.chunks, scores, strict=True):
            places = self.integral.places(chunk)
            scatter[np.ix_(places, places)] += (score.T * chunk.copies) @ score
        return jacobian.T @ scatter @ jacobian

    def spread(self, weights: Floats) -> float:
        """How much the animals differ in these sums, over how much the fit expects them to."""
        influence = weights @ self.covariance
        seen, expected = influence @ self._scatter @ influence.T, influence @ weights.T
        return float(np.trace(_solve(expected, seen))) / len(weights)

    def reference_for(self, weights: Floats) -> Reference:
        """The reference distribution for a test of these sums."""
        if not (self.best.theta[self.sds] < 100 * LEAST_SD).any():
            return self.reference
        return self.reference.with_spread(self.spread(weights))

    def _shifted(self, point: Evaluation, held: Floats, values: Floats) -> Floats:
        """A start near `point` at which the held sums have these values."""
        theta, drift = point.theta, held @ self.covariance
        drift[:, ~self.located] = 0
        theta = theta + (values - held @ theta) @ np.linalg.pinv(drift @ held.T) @ drift
        theta[self.sds] = np.maximum(theta[self.sds], self._usual_sds / 2)
        return np.asarray(theta)

    def _without(self, held: Floats, penalised: bool = False) -> Evaluation:
        """The maximum at which the held sums are 0."""
        return self.maximise(self._shifted(self.best, held, np.zeros(len(held))), penalised, held)

    def test(self, held: Floats, absent: Floats | None = None) -> RatioTest:
        """The likelihood ratio against the sums in `held` being 0, those in `absent` being so."""
        absent = held[:0] if absent is None else absent
        rich = self._without(absent) if len(absent) else self.maximum
        ratio = max(2 * (rich.value - self._without(np.vstack([held, absent])).value), 0.0)
        return RatioTest(
            ratio, len(held), float(self.reference_for(held).p_value(ratio, len(held)))
        )

    def contrasts(self, weights: Floats, tested: bool = True) -> pd.DataFrame:
        """Each row's weighted sum of the parameters: estimate, se, low, high, p_value, one_sided.

        Unless `tested`, P is Wald's even where the interval is a profile's.
        """
        rows = []
        few = len(weights) <= 15
        for row in weights:
            estimate, error = row @ self.best.theta, np.sqrt(row @ self.covariance @ row)
            one_sided = bool(np.abs(row) @ self.one_sided)
            if not error:  # the reference stimulus
                rows.append((0.0, 0.0, 0.0, 0.0, np.nan, False))
                continue
            reference = self.reference_for(row[None])
            reach = np.full(2, reference.wald_critical * error)
            p_value = reference.wald_p_value((estimate / error) ** 2)
            located = not row[~self.located].any()
            if located and few and (self.profiled or (one_sided and self._affordable)):
                reach[:] = [self._reach(side * row, error, reference.critical) for side in (-1, 1)]
                if tested:
                    drop = self.best.value - self._without(row[None], self.penalised).value
                    p_value = reference.p_value(max(2 * drop, 0.0))
            low, high = estimate - reach[0], estimate + reach[1]
            rows.append((estimate, error, low, high, p_value, one_sided))
        return pd.DataFrame(rows, columns=["estimate", "se", "low", "high", "p_value", "one_sided"])

    def _reach(self, row: Floats, error: float, critical: float) -> float:
        """How far the weighted sum can rise within its profile interval."""
        key = (row[self.free] + 0.0).tobytes()  # a preference is often also a difference
        if key in self._reaches:
            return self._reaches[key]
        point, centre = self.best, row @ self.best.theta

        def refit(offset: float) -> tuple[float, float]:
            nonlocal point
            start = self._shifted(point, row[None], np.array([centre + offset]))
            point = self.maximise(start, self.penalised, row[None])
            fall = -point.gradient[self.free] @ row[self.free] / (row[self.free] @ row[self.free])
            return self.best.value - point.value, fall

        unit = self.unit(self.best.theta)
        unit *= np.abs(row * stride(self.best.theta / unit)).max()
        first = min(critical * error, LONGEST_STEP * unit)
        return self._reaches.setdefault(key, profile_reach(refit, critical, first, FURTHEST * unit))


def _solve(curvature: Floats, right: Floats) -> Floats:
    """The inverse times `right`. Far from a maximum, a curvature below 0 is taken by its size."""
    ridge = 1e-12 * np.abs(curvature.diagonal()) + 1e-12
    try:
        return np.asarray(cho_solve(cho_factor(curvature + np.diag(ridge)), right))
    except LinAlgError:
        sizes, turn = np.linalg.eigh(curvature)
        return np.asarray(turn / (np.abs(sizes) + 1e-9) @ (turn.T @ right))
