"""A preference function: preference as a line, or a parabola, in measured traits."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from abm.engine.errors import InputError
from analysis.estimation.comparison import RatioTest, likelihood_ratio
from analysis.estimation.counts import ABSENT, Counts, Integers
from analysis.estimation.design import UnidentifiableError, lay_out
from analysis.estimation.joint import JointFit
from analysis.estimation.probability import Floats
from analysis.estimation.scoring import Z_95
from analysis.fitting.individuals import Uncertainty, two_sided, uncertainty
from analysis.fitting.pooling import Pooled, pool
from analysis.fitting.scale import finite_fit
from analysis.trials.trials import Trait

SHAPES = ("linear", "peaked")
MAX_TRAITS = 30
BINS = 8


@dataclass(frozen=True)
class Measured:
    """One trait in each test and place (NaN where unmeasured), in SDs from its mean."""

    name: str
    mean: float
    sd: float
    scores: Floats

    @cached_property
    def levels(self) -> Floats:
        return np.unique(self.scores[~np.isnan(self.scores)])

    @property
    def square(self) -> str:
        return f"{self.name} squared"


def fit_traits(
    table: pd.DataFrame,
    rows: Counts,
    traits: Sequence[Trait],
    individual: Integers,
    shape: str,
    method: str,
) -> "PreferenceFunction":
    """Fit the function to one group's trials, which `table` and `rows` both hold."""
    if rows.sizes.max() > 2:
        raise InputError("--traits takes trials of one or two stimuli")
    rows = _relabelled(rows, traits)
    values = [
        np.column_stack([table[t.of_a], table[t.of_b] if t.of_b else np.full(len(table), np.nan)])
        for t in traits
    ]
    keys = [np.nan_to_num(column) for value in values for column in value.T]
    pooled = pool(rows, *keys)
    measured = []
    for trait, value in zip(traits, values, strict=True):
        value = np.where(rows.offered[:, :2] == ABSENT, np.nan, value)
        if np.nanmin(value) == np.nanmax(value):
            raise InputError(f"the trait {trait.name!r} is {value[0, 0]:g} in every trial")
        mean, sd = float(np.nanmean(value)), float(np.nanstd(value))
        measured.append(Measured(trait.name, mean, sd, (value[pooled.first] - mean) / sd))
    if shape == "peaked" and all(len(trait.levels) < 3 for trait in measured):
        raise InputError("a peaked function needs a trait with at least three different values")
    fit = _fit(pooled.tests, measured, shape, method)
    return PreferenceFunction(fit, pooled, tuple(measured), shape, individual)


def _relabelled(rows: Counts, traits: Sequence[Trait]) -> Counts:
    """Measured stimuli share one intercept, the first parameter. The rest keep their names."""
    both = [trait.of_b is not None for trait in traits]
    second = rows.offered[:, 1]
    if any(both):
        names = () if all(both) or (second == ABSENT).all() else ("second stimulus",)
        relabelled = np.full_like(second, len(names))
    else:
        kept = np.unique(second[second != ABSENT])
        names = tuple(rows.stimuli[index] for index in kept)
        relabelled = 1 + np.searchsorted(kept, second)
    offered = np.column_stack([0 * second, np.where(second == ABSENT, ABSENT, relabelled)])
    return replace(
        rows, stimuli=("(intercept)", *names), offered=offered, chosen=rows.chosen[:, :2]
    )


def _fit(tests: Counts, measured: Sequence[Measured], shape: str, method: str) -> JointFit:
    terms = {trait.name: np.nan_to_num(trait.scores) for trait in measured}
    if shape == "peaked":
        terms |= {t.square: terms[t.name] ** 2 for t in measured if len(t.levels) > 2}
    standard = tests.stimuli[np.bincount(tests.offered[:, 1] + 1, minlength=2)[1:].argmax()]
    return finite_fit(lay_out(tests, reference=standard, covariates=terms), method)


@dataclass(frozen=True)
class PreferenceFunction:
    """Preference against each trait, the others being held at their means."""

    fit: JointFit
    pooled: Pooled
    traits: tuple[Measured, ...]
    shape: str
    individual: Integers

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return uncertainty(self.fit, self.pooled, self.individual)

    @property
    def zero(self) -> str:
        """What a preference of 0 stands for."""
        reference = self.fit.design.reference
        if reference is None:
            return "the threshold"
        return "an average stimulus" if len(self.pooled.tests.stimuli) == 1 else reference

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """Preference gained for each unit of a trait, at its mean; and for each squared unit.

        A forced choice has P = Φ(difference/√2), so a probit regression's slopes are these over √2.
        """
        units = {t.name: t.sd for t in self.traits} | {t.square: t.sd**2 for t in self.traits}
        design, theta = self.fit.design, self.fit.best.theta
        terms = slice(len(design.counts.stimuli), None)
        unit = np.array([units[name] for name in design.extras])
        slope, se = theta[terms] / unit, self.uncertainty.errors(np.eye(len(theta))[terms]) / unit
        columns = {"trait": design.extras, "slope": slope, "se": se}
        columns |= {"low": slope - Z_95 * se, "high": slope + Z_95 * se}
        columns |= {"p_value": two_sided(slope / se), "one_sided": self.fit.one_sided[terms]}
        if design.reference is not None:
            columns |= {"probit_slope": slope / np.sqrt(2), "probit_se": se / np.sqrt(2)}
        return pd.DataFrame(columns)

    @cached_property
    def peaks(self) -> pd.DataFrame:
        """Where each curved trait is liked best, with Fieller's interval; NaN if it has no peak."""
        theta, rows = self.fit.best.theta, []
        for trait in self.traits:
            if trait.square not in self.fit.design.extras:
                continue
            linear, square = self._weights(trait.name), self._weights(trait.square)
            peak = low = high = np.nan
            if square @ theta < 0:
                peak, low, high = -(linear @ theta) / (2 * square @ theta), -np.inf, np.inf
                # The interval holds every x at which the slope could be 0: a quadratic in x.
                x = np.array([-1.0, 0.0, 1.0])
                slope = linear + 2 * np.outer(x, square)
                excess = (slope @ theta) ** 2 - (Z_95 * self.uncertainty.errors(slope)) ** 2
                quadratic = np.polyfit(x, excess, 2)
                if quadratic[0] > 0:
                    low, high = np.sort(np.roots(quadratic).real)
            inside = bool(trait.levels[0] <= peak <= trait.levels[-1])
            rows.append(
                (trait.name, *(trait.mean + trait.sd * np.array([peak, low, high])), inside)
            )
        return pd.DataFrame(rows, columns=["trait", "peak", "low", "high", "within_range"])

    @cached_property
    def curvature(self) -> RatioTest | None:
        """The test of parabolas against straight lines, if the traits allow one."""
        other = SHAPES[self.shape == "linear"]
        if any(len(trait.levels) > 2 for trait in self.traits):
            with suppress(UnidentifiableError):
                fits = {
                    self.shape: self.fit,
                    other: _fit(self.pooled.tests, self.traits, other, "ml"),
                }
                dispersion = self.uncertainty.dispersion
                return likelihood_ratio(fits["linear"], fits["peaked"], dispersion=dispersion)
        return None

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each trait's fitted curve, and beside it what the trials in each range of it say."""
        parts = []
        for trait in self.traits:
            grid = np.linspace(trait.levels[0], trait.levels[-1], 60)
            weights = self._curve(trait, grid)
            fitted = grid, weights @ self.fit.best.theta, self.uncertainty.errors(weights)
            for kind, (x, y, se) in {"fitted": fitted, "observed": self._binned(trait)}.items():
                columns = {"trait": trait.name, "kind": kind, "value": trait.mean + trait.sd * x}
                bounds = {"preference": y, "low": y - Z_95 * se, "high": y + Z_95 * se}
                parts.append(pd.DataFrame(columns | bounds))
        return pd.concat(parts, ignore_index=True)

    def _weights(self, term: str) -> Floats:
        design = self.fit.design
        chosen = [False] * len(design.counts.stimuli) + [name == term for name in design.extras]
        return np.array(chosen, float)

    def _curve(self, trait: Measured, x: Floats) -> Floats:
        weights = np.outer(x, self._weights(trait.name)) + np.outer(
            x**2, self._weights(trait.square)
        )
        weights[:, 0] = 1
        return weights

    def _binned(self, trait: Measured) -> tuple[Floats, Floats, Floats]:
        """Partial residuals: how far one scoring step would move each range off the curve."""
        known = ~np.isnan(trait.scores)
        edges = trait.levels[1:]
        if len(edges) > BINS + 3:
            edges = np.quantile(trait.scores[known], np.arange(1, BINS) / BINS)
        bins = np.where(known, np.searchsorted(edges, trait.scores, side="right"), -1)
        score, information, trials, total = np.zeros((4, len(edges) + 1))
        for block in self.fit.design.likelihood.blocks:
            log_p, scores = block.outcomes(block.coordinates(self.fit.best.theta))
            member = 1.0 * (bins[block.rows, : block.size, None] == np.arange(len(score)))
            moved = scores @ member
            score += np.einsum("to,tob->b", block.counts, moved)
            information += np.einsum("to,tob->b", block.trials[:, None] * np.exp(log_p), moved**2)
            weight = member * block.trials[:, None, None]
            trials += weight.sum(axis=(0, 1))
            total += np.einsum(
                "tp,tpb->b", np.nan_to_num(trait.scores[block.rows, : block.size]), weight
            )
        shown = information > 0.5  # with less, a point's interval would dwarf the curve
        x, information = total[shown] / trials[shown], information[shown]
        y = self._curve(trait, x) @ self.fit.best.theta + score[shown] / information
        return x, y, np.sqrt(self.uncertainty.dispersion / information)
