"""The estimates that groups have in common, and tests of whether they are the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.special import chdtrc

from analysis.arrays import Floats
from analysis.preferences.group_part import GroupPart
from analysis.preferences.individuals import Reference
from analysis.preferences.joint import (
    JointFit,
    RatioTest,
)
from analysis.preferences.scale import Scale
from analysis.preferences.traits import (
    PreferenceFunction,
)

LISTED_PAIRS = 50  # with more pairs of stimuli than this, stimuli are compared only singly

GroupTest = tuple[str, float, int, float, float]  # a row of `group_tests`


@dataclass(frozen=True)
class Quantity:
    """An estimate of one group, and how it changes with the parameters of its fit."""

    fit: JointFit
    estimate: float
    error: float
    in_whole: Floats | None = None  # its weights in an extended fit
    linear: bool = True

    @classmethod
    def of(cls, fit: JointFit, estimate: float, weights: Floats, linear: bool = True) -> "Quantity":
        used = np.flatnonzero(weights)
        variance = weights[used] @ fit.covariance[np.ix_(used, used)] @ weights[used]
        whole = fit.spread_out(weights) if isinstance(fit, GroupPart) else None
        return cls(fit, estimate, float(np.sqrt(variance)), whole, linear)

    def less(self, other: "Quantity", profile: bool) -> tuple[float, float, float, float]:
        """The difference, its interval and its P."""
        difference, error = self.estimate - other.estimate, np.hypot(self.error, other.error)
        reference = Reference()
        if isinstance(self.fit, GroupPart) and self.in_whole is not None:
            regression = self.fit.whole.regression
            weights = (self.in_whole - np.asarray(other.in_whole))[None]
            if profile and self.linear:
                return tuple(
                    regression.contrasts(weights).loc[0, ["estimate", "low", "high", "p_value"]]
                )
            error = np.sqrt(weights[0] @ regression.covariance @ weights[0])
            reference = regression.reference_for(weights)
        reach, p_value = (
            reference.wald_critical * error,
            reference.wald_p_value((difference / error) ** 2),
        )
        return difference, difference - reach, difference + reach, p_value


def quantities(scale: Scale | None, function: PreferenceFunction | None) -> dict[str, Quantity]:
    """A group's estimates, under names that say what they are measured from."""
    found: dict[str, Quantity] = {}
    if scale:
        fit, names = scale.fit, scale.tests.stimuli
        same = np.eye(len(fit.design.names))
        weights = {
            name if scale.reference is None else f"{name} less {scale.reference}": same[index]
            for index, name in enumerate(names)
            if name != scale.reference
        }
        if len(scale.pairs) <= LISTED_PAIRS and (scale.tests.sizes.max() > 1 or len(names) == 2):
            for i, j in np.sort(scale.pairs):  # the same way round in every group
                if i != j and scale.reference not in (names[i], names[j]):
                    weights[f"{names[i]} less {names[j]}"] = same[i] - same[j]
        found = {name: Quantity.of(fit, row @ fit.best.theta, row) for name, row in weights.items()}
    fitted = function or scale
    if fitted and isinstance(main := fitted.fit, GroupPart):
        estimates = main.whole.regression.estimates
        for name, row in main.effect_weights.items():
            found[f"effect of {name}"] = Quantity(main, float(row @ estimates), np.nan, row)
    return found | _trait_quantities(function)


def _trait_quantities(function: PreferenceFunction | None) -> dict[str, Quantity]:
    if not function:
        return {}
    fit, found = function.fit, {}
    for name, row in zip(fit.design.extras, function.slope_weights, strict=True):
        found[f"slope of {name}"] = Quantity.of(fit, row @ fit.best.theta, row)
    for peak in function.peaks.itertuples():
        if np.isfinite(peak.low):
            weights = function.peak_weights(str(peak.trait))
            found[f"peak of {peak.trait}"] = Quantity.of(fit, peak.peak, weights, linear=False)
    return found


def trait_tests(functions: Sequence[PreferenceFunction | None]) -> Iterator[GroupTest]:
    """Wald tests that a trait has one slope, or one peak, in all groups."""
    known = [_trait_quantities(function) for function in functions]
    for name in dict.fromkeys(name for found in known for name in found):
        each = [found[name] for found in known if name in found]
        estimates, df = np.array([one.estimate for one in each]), len(each) - 1
        if isinstance(each[0].fit, GroupPart) and df:
            regression = each[0].fit.whole.regression
            held = np.diff([one.in_whole for one in each], axis=0)
            gaps, reference = np.diff(estimates), regression.reference_for(held)
            square = float(gaps @ np.linalg.solve(held @ regression.covariance @ held.T, gaps))
            yield name, square, df, reference.df, reference.wald_p_value(square, df)
        else:
            errors = np.array([one.error for one in each])
            spread = estimates - np.average(estimates, weights=errors**-2)
            square = float(np.square(spread / errors).sum())
            yield name, square, df, np.nan, chdtrc(df, square)


def alike(name: str, parts: Sequence[GroupPart], own_levels: bool) -> GroupTest:
    """The test that the groups of an extended fit have one set of preferences and extras."""
    regression = parts[0].whole.regression
    labels = [
        [
            (index < len(part.design.counts.stimuli), label)
            for index, label in enumerate(part.design.names)
        ]
        for part in parts
    ]
    codes = pd.factorize(pd.Series([label for own in labels for label in own]))[0]
    common = np.eye(codes.max() + 1)[codes]
    if own_levels:
        group = np.repeat(np.arange(len(parts)), [len(own) for own in labels])
        stimulus = np.array([label[0] for own in labels for label in own])
        common = np.hstack([common, np.eye(len(parts))[group] * stimulus[:, None]])
    held = null_space(common.T).T @ parts[0].whole.picking(
        np.concatenate([p.places for p in parts])
    )
    held[:, np.setdiff1d(np.arange(held.shape[1]), regression.free)] = 0
    test = regression.test(held) if len(held) else RatioTest(0.0, 0, 1.0)
    return name, test.statistic, test.df, regression.reference.df, test.p_value
