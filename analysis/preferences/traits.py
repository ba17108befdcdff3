"""A preference function: preference as a line, or a parabola, in measured traits."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import EMPTY_PLACE, Counts, Pooled, pool
from analysis.preferences.deviations import TooLargeError
from analysis.preferences.extended import Extended
from analysis.preferences.group_part import GroupPart
from analysis.preferences.individuals import Uncertainty
from analysis.preferences.joint import JointFit, RatioTest, finite_fit, likelihood_ratio
from analysis.preferences.likelihood import ModelDesign, UnidentifiableError, build_design

SHAPES = ("linear", "peaked")
MOST_TRAITS = 30
MEASURED = "a measured stimulus"
BINS = 8
AVERAGE = "an average stimulus"


@dataclass(frozen=True)
class Trait:
    """A measured trait, and the columns of a table of trials that hold it."""

    name: str
    columns: tuple[str, ...]  # for the first stimulus, the second, ... as far as they were measured


@dataclass(frozen=True)
class TraitScaling:
    """A trait's mean and SD over the trials of all groups, so that their slopes can be compared."""

    trait: Trait
    mean: float
    sd: float

    @classmethod
    def of(cls, trait: Trait, table: pd.DataFrame, trials: Floats) -> "TraitScaling":
        values = table[list(trait.columns)].to_numpy(float)
        known = ~np.isnan(values)
        values, weights = values[known], trials[np.nonzero(known)[0]]
        mean = float(np.average(values, weights=weights))
        return cls(trait, mean, float(np.average((values - mean) ** 2, weights=weights) ** 0.5))

    def scores(self, table: pd.DataFrame, places: int) -> Floats:
        """Rows by places, in SDs from the mean, and NaN where nothing was measured."""
        values = table[list(self.trait.columns)].to_numpy(float)
        if np.nanmin(values) == np.nanmax(values):
            only = np.nanmin(values)
            raise InputError(f"the trait {self.trait.name!r} is {only:g} in every trial")
        unmeasured = np.full((len(values), places - values.shape[1]), np.nan)
        return np.hstack([(values - self.mean) / self.sd, unmeasured])


@dataclass(frozen=True)
class TraitScores:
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


def measure(
    table: pd.DataFrame, rows: Counts, scalings: Sequence[TraitScaling]
) -> tuple[Pooled, tuple[TraitScores, ...]]:
    """The distinct tests of one group, whose trials `table` and `rows` both hold, and their traits.

    Stimuli that are offered in every trial, such as two species or two sides, keep an intercept
    each if the traits allow it. Otherwise a bias between them would pass for a slope.
    """
    scores = [scaling.scores(table, rows.offered.shape[1]) for scaling in scalings]
    keys = [np.nan_to_num(column, nan=np.inf) for values in scores for column in values.T]

    def pooled_by(labelled: Counts) -> tuple[Pooled, tuple[TraitScores, ...]]:
        pooled = pool(labelled, *labelled.offered.T, *keys)
        return pooled, tuple(
            TraitScores(s.trait.name, s.mean, s.sd, values[pooled.first])
            for s, values in zip(scalings, scores, strict=True)
        )

    # A name that never wins, such as "rejected", describes the outcome and not the stimulus.
    winners = np.unique(rows.offered[rows.chosen > 0])
    if len(winners) == len(rows.stimuli) == rows.sizes.min() > 1:
        with suppress(UnidentifiableError):
            pooled, traits = pooled_by(rows)
            trait_design(pooled.tests, traits, "linear")
            return pooled, traits
    return pooled_by(_relabelled(rows, [len(scaling.trait.columns) for scaling in scalings]))


def trait_design(tests: Counts, traits: Sequence[TraitScores], shape: str) -> ModelDesign:
    """A slope for each trait and, if peaked, for the square of each that has three values."""
    terms = {trait.name: np.nan_to_num(trait.scores) for trait in traits}
    if shape == "peaked":
        if all(len(trait.levels) < 3 for trait in traits):
            raise UnidentifiableError("a peaked function needs a trait with at least three values")
        terms |= {t.square: terms[t.name] ** 2 for t in traits if len(t.levels) > 2}
    last = tests.offered[np.arange(len(tests.offered)), tests.sizes - 1]
    return build_design(
        tests, reference=tests.stimuli[np.bincount(last).argmax()], covariates=terms
    )


def trait_units(traits: Sequence[TraitScores]) -> dict[str, float]:
    """What one step of each fitted term is, in its trait's own units."""
    return {t.name: t.sd for t in traits} | {t.square: t.sd**2 for t in traits}


def _relabelled(rows: Counts, measured: list[int]) -> Counts:
    """Stimuli with the same traits measured share an intercept. The rest keep their names."""
    labels = rows.offered + len(measured)
    places = np.arange(labels.shape[1])
    lacking = (places[:, None] >= measured).sum(axis=1)
    labels = np.where(lacking < len(measured), lacking, labels)
    names = [MEASURED, *(f"{MEASURED} without {n} of the traits" for n in range(1, len(measured)))]
    names += rows.stimuli
    present = rows.offered != EMPTY_PLACE
    used = np.unique(labels[present])
    offered = np.where(present, np.searchsorted(used, labels), EMPTY_PLACE)
    return replace(rows, stimuli=tuple(names[label] for label in used), offered=offered)


@dataclass(frozen=True)
class PreferenceFunction:
    """Preference against each trait, the others being held at their means."""

    fit: JointFit
    pooled: Pooled
    traits: tuple[TraitScores, ...]
    shape: str
    individual: Integers

    @property
    def uncertainty(self) -> Uncertainty:
        return self.fit.uncertainty

    @cached_property
    def zero(self) -> str:
        """What 0 stands for in the curves."""
        reference = self.fit.design.reference
        if reference is None:
            return "the threshold"
        index = self.pooled.tests.stimuli.index(reference)
        return AVERAGE if any(self._shares(trait)[index] for trait in self.traits) else reference

    @cached_property
    def intercepts(self) -> pd.DataFrame:
        """The preference for each kind of stimulus when every trait is at its mean."""
        names, theta = self.pooled.tests.stimuli, self.fit.best.theta
        table = self.fit.contrasts(np.eye(len(names), len(theta))).assign(stimulus=names)
        table = table[["stimulus", "estimate", "low", "high"]]
        return table[table["stimulus"] != self.fit.design.reference]

    @property
    def slope_weights(self) -> Floats:
        """For each slope, the weights on the parameters that give it in the trait's own units."""
        units = trait_units(self.traits)
        return np.array([self._weights(name) / units[name] for name in self.fit.design.extras])

    def joint_p_value(self, names: Sequence[str]) -> float:
        """Wald's test that the slopes of these traits are all 0."""
        weights = np.array([self._weights(name) for name in names])
        slopes = weights @ self.fit.best.theta
        square = slopes @ np.linalg.solve(weights @ self.fit.covariance @ weights.T, slopes)
        return float(self.uncertainty.reference.wald_p_value(square, len(names)))

    def peak_weights(self, name: str) -> Floats:
        """How a trait's peak changes with each parameter."""
        trait = next(trait for trait in self.traits if trait.name == name)
        linear, square, theta = (
            self._weights(name),
            self._weights(trait.square),
            self.fit.best.theta,
        )
        bend = -2 * square @ theta
        return np.asarray(trait.sd * (linear + 2 * (linear @ theta / bend) * square) / bend)

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """Preference gained for each unit of a trait, at its mean; and for each squared unit.

        A forced choice has P = Φ(difference/√2), so a probit regression's slopes are these over √2.
        """
        design, found = self.fit.design, self.fit.contrasts(self.slope_weights)
        terms = slice(len(design.counts.stimuli), None)
        slope, se = found["estimate"], found["se"]
        columns = {"trait": design.extras, "slope": slope, "se": se}
        columns |= {name: found[name] for name in ("low", "high", "p_value")}
        columns |= {"one_sided": self.fit.one_sided[terms]}
        if design.reference is not None:
            columns |= {"probit_slope": slope / np.sqrt(2), "probit_se": se / np.sqrt(2)}
        return pd.DataFrame(columns)

    @cached_property
    def peaks(self) -> pd.DataFrame:
        """Each curved trait's peak, with Fieller's interval; NaN if it has none."""
        theta, rows = self.fit.best.theta, []
        for trait in self.traits:
            if trait.square not in self.fit.design.extras:
                continue
            linear, square = self._weights(trait.name), self._weights(trait.square)
            peak = low = high = se = np.nan
            if square @ theta < 0:
                peak, low, high = float(linear @ theta / (-2 * square @ theta)), -np.inf, np.inf
                se = self.uncertainty.errors(self.peak_weights(trait.name)[None])[0]
                # The interval holds every x at which the slope could be 0: a quadratic in x.
                x = np.array([-1.0, 0.0, 1.0])
                slope = linear + 2 * np.outer(x, square)
                reach = self.uncertainty.critical * self.uncertainty.errors(slope)
                excess = (slope @ theta) ** 2 - reach**2
                quadratic = np.polyfit(x, excess, 2)
                if quadratic[0] > 0:
                    low, high = np.sort(np.roots(quadratic).real)
            inside = bool(trait.levels[0] <= peak <= trait.levels[-1])
            place = trait.mean + trait.sd * np.array([peak, low, high])
            rows.append((trait.name, *place, se, inside))
        return pd.DataFrame(rows, columns=["trait", "peak", "low", "high", "se", "within_range"])

    @cached_property
    def curvature(self) -> RatioTest | None:
        """The test of parabolas against straight lines, if the traits allow one."""
        if isinstance(self.fit, GroupPart):
            return self._extended_curvature(self.fit)
        other = SHAPES[self.shape == "linear"]
        with suppress(UnidentifiableError):
            design = trait_design(self.pooled.tests, self.traits, other)
            fits = {self.shape: self.fit, other: JointFit(design, "ml")}
            return likelihood_ratio(fits["linear"], fits["peaked"])
        return None

    def _extended_curvature(self, fit: GroupPart) -> RatioTest | None:
        whole = fit.whole
        with suppress(UnidentifiableError, TooLargeError):
            if self.shape == "linear":
                parts, design = (
                    list(whole.parts),
                    trait_design(self.pooled.tests, self.traits, "peaked"),
                )
                parts[fit.group] = replace(parts[fit.group], design=design)
                whole = Extended(parts, "ml", whole.predictors, whole.who)
            return whole.regression.test(whole.weights(fit.group, [t.square for t in self.traits]))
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
                reach = self.uncertainty.critical * se
                bounds = {"preference": y, "low": y - reach, "high": y + reach}
                parts.append(pd.DataFrame(columns | bounds))
        return pd.concat(parts, ignore_index=True)

    def _weights(self, term: str) -> Floats:
        design = self.fit.design
        chosen = [False] * len(design.counts.stimuli) + [name == term for name in design.extras]
        return np.array(chosen, float)

    def _shares(self, trait: TraitScores) -> Floats:
        """For each intercept, its share of the stimuli in which the trait was measured."""
        tests = self.pooled.tests
        rows, places = np.nonzero(~np.isnan(trait.scores))
        trials = np.bincount(tests.offered[rows, places], tests.trials[rows], len(tests.stimuli))
        return np.asarray(trials / trials.sum())

    def _curve(self, trait: TraitScores, x: Floats) -> Floats:
        terms = self._weights(trait.name), self._weights(trait.square)
        weights = np.outer(x, terms[0]) + np.outer(x**2, terms[1])
        if self.zero != AVERAGE:
            weights[:, : len(self.pooled.tests.stimuli)] = self._shares(trait)
        return weights

    def _binned(self, trait: TraitScores) -> tuple[Floats, Floats, Floats]:
        """Partial residuals: how far one scoring step would move each range off the curve."""
        known = ~np.isnan(trait.scores)
        edges = trait.levels[1:]
        if len(edges) > BINS + 3:
            edges = np.quantile(trait.scores[known], np.arange(1, BINS) / BINS)
        bins = np.where(known, np.searchsorted(edges, trait.scores, side="right"), -1)
        score, information, trials, total = np.zeros((4, len(edges) + 1))
        # The bins pool the animals, so they are found on the population's scale and then widened.
        pooled = self.fit
        if isinstance(self.fit, GroupPart):
            pooled = finite_fit(self.fit.design, self.fit.method)
        theta = pooled.best.theta
        for block in self.fit.design.likelihood.blocks:
            log_p, scores = block.outcomes(block.coordinates(theta))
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
        widening = self.fit.widening if isinstance(self.fit, GroupPart) else 1.0
        y = self._curve(trait, x) @ self.fit.best.theta + widening * score[shown] / information
        return x, y, widening / np.sqrt(information)
