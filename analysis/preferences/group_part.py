"""One group's share of an extended fit, which answers as a fit of that group alone would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from analysis.arrays import Floats, Integers
from analysis.preferences.detail import INTERCEPT, Detail
from analysis.preferences.deviations import Placed
from analysis.preferences.extended import Extended
from analysis.preferences.individuals import Uncertainty
from analysis.preferences.joint import JointFit, RatioTest
from analysis.preferences.likelihood import Draws, Evaluation
from analysis.preferences.predictors import Term
from analysis.preferences.quadrature import sobol_rule
from analysis.preferences.scoring import Z_95

EFFECTS = ["term", "estimate", "se", "low", "high", "one_sided"]
TESTS = ["term", "statistic", "df", "p_value"]
SIDE_BIAS = ["side", "against", "estimate", "se", "low", "high", "p_value", "probit", "probit_se"]
_WORK = 500_000  # the tests times nodes, or cells times draws, that are worked out at once


@dataclass(frozen=True, repr=False)
class GroupPart(JointFit):
    """`design` is the model without predictors, whose values are given at their baseline.

    Its `deviance` is still that of independent trials. `log_likelihood` is of all groups together.
    """

    whole: Extended
    group: int

    @classmethod
    def of(cls, whole: Extended, group: int) -> "GroupPart":
        return cls(whole.parts[group].design, whole.details[group].fit.method, whole, group)

    @property
    def detail(self) -> Detail:
        return self.whole.details[self.group]

    @cached_property
    def places(self) -> Integers:
        """Where the parameters of `design` stand in the whole fit."""
        own = [
            *range(len(self.design.counts.stimuli)),
            *map(self.detail.column, self.design.extras),
        ]
        return self.whole.regression.spans[self.group][own]

    def spread_out(self, weights: Floats) -> Floats:
        """Weights on this group's parameters, as weights on those of the whole fit."""
        return weights @ self.whole.picking(self.places)

    @cached_property
    def best(self) -> Evaluation:
        regression, places = self.whole.regression, self.places
        _, value, gradient, information = regression.best
        own = information[np.ix_(places, places)]
        return Evaluation(regression.estimates[places], value, gradient[places], own)

    @cached_property
    def covariance(self) -> Floats:
        return self.whole.regression.covariance[np.ix_(self.places, self.places)]

    @cached_property
    def uncertainty(self) -> Uncertainty:
        whole = self.whole
        animals = None if whole.who is None else len(np.unique(whole.who[self.detail.part.index]))
        return Uncertainty(self.covariance, whole.regression.reference, animals)

    @cached_property
    def one_sided(self) -> NDArray[np.bool_]:
        return self.whole.regression.one_sided[self.places] > 0

    @property
    def independent(self) -> JointFit:
        return self.detail.fit

    @property
    def widening(self) -> float:
        """The estimates over those of the population, in which animals' differences are noise."""
        regression = self.whole.regression
        return regression.unit(regression.best.theta)

    @property
    def log_likelihood(self) -> float:
        if self.whole.deviations:
            return float(self.whole.regression.maximum.value)
        return self.independent.log_likelihood

    @property
    def deviance(self) -> float:
        return self.independent.deviance

    @property
    def df(self) -> int:
        return self.independent.df

    @property
    def parameters(self) -> int:
        return (
            len(self.whole.regression.free)
            if self.whole.deviations
            else self.independent.parameters
        )

    @property
    def profiled(self) -> bool:
        return self.whole.regression.profiled

    def contrasts(self, weights: Floats, tested: bool = True) -> pd.DataFrame:
        return self.whole.regression.contrasts(self.spread_out(weights), tested)

    def intervals(self, critical: ArrayLike = Z_95, *, profile: bool | None = None) -> pd.DataFrame:
        design = self.design
        table = self.contrasts(np.eye(len(design.names)), tested=False)
        for name in ("estimate", "low", "high"):
            bounded = table[name].to_numpy().clip(design.likelihood.lower, design.likelihood.upper)
            table[name] = design.natural(bounded)
        table.index = pd.Index(design.names, name="parameter")
        return table[["estimate", "low", "high", "one_sided"]]

    @cached_property
    def effect_weights(self) -> dict[str, Floats]:
        """The weights that give each predictor's coefficient, in its own units."""
        predictors = self.detail.predictors
        if not predictors:
            return {}
        rows = predictors.scaling.to_numpy() @ self.whole.weights(self.group, [*predictors.values])
        return dict(zip(predictors.values.columns, rows, strict=True))

    @cached_property
    def effects(self) -> pd.DataFrame:
        weights, predictors, lead = self.effect_weights, self.detail.predictors, self.detail.lead
        if not (predictors and lead):
            return pd.DataFrame(columns=EFFECTS)
        intercept = self.whole.weights(self.group, [INTERCEPT])
        stimuli = len(self.design.counts.stimuli)
        if stimuli == (1 if lead.lone else 2) and (lead.lone or lead.stimulus):
            intercept = np.array([[1.0, -1.0][:stimuli]]) @ self.whole.picking(
                self.places[:stimuli]
            )
        if len(intercept):
            at_baseline = predictors.baseline.to_numpy() @ np.array([*weights.values()])
            weights = {INTERCEPT: intercept[0] - at_baseline} | weights
        table = self.whole.regression.contrasts(np.array([*weights.values()]), tested=False)
        return table.assign(term=list(weights))[EFFECTS]

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Each term against the model without it, neither having the terms that contain it."""
        terms = self.detail.predictors.terms if self.detail.predictors else ()
        return pd.DataFrame([(term.name, *self.test([term])) for term in terms], columns=TESTS)

    def test(self, terms: Sequence[Term]) -> RatioTest:
        """The test of some terms of the formula together."""
        predictors = self.detail.predictors
        assert predictors
        columns = self.whole.weights(self.group, [*predictors.values])
        return self.whole.regression.test(
            *(rows @ columns for rows in predictors.hypothesis(terms))
        )

    @cached_property
    def sd_covariance(self) -> pd.DataFrame:
        """The covariance of the estimates and of those SDs that are finite and measured."""
        whole, regression = self.whole, self.whole.regression
        names, rows = list(self.design.names), [*whole.picking(self.places)]
        sds = regression.best.theta[regression.sds]
        for name, weights in zip(("preference_sd", "threshold_sd"), whole.sd_weights, strict=True):
            if weights.any() and not regression.unbounded:
                growth = weights * sds / np.sqrt(weights @ sds**2)
                names.append(name)
                rows.append(growth @ whole.picking(regression.sds))
        return pd.DataFrame(np.array(rows) @ regression.covariance @ np.array(rows).T, names, names)

    def _own_cells(self) -> Iterator[tuple[Placed, Floats, Floats]]:
        """Each block, with its tests' typical coordinates and its cells' deviations from them."""
        deviations, regression = self.whole.deviations, self.whole.regression
        assert deviations
        theta = regression.typical(regression.best.theta)
        scaled = deviations.scaled(theta[regression.sds])
        for part in deviations.placed:
            if part.span[0] == regression.spans[self.group][0]:
                block = part.block
                others = (0, 0), (0, block.gain + block.shared), (0, 0)
                loadings = np.pad(scaled[part.cells, : block.size], others)
                yield part, block.coordinates(theta[part.span]), loadings

    def _detailed_chances(self) -> list[Floats]:
        """For each block, the chances of its tests' outcomes, averaged over animals."""
        regression, likelihood = self.whole.regression, self.independent.design.likelihood
        if not self.whole.deviations:
            return likelihood.chances(regression.best.theta[regression.spans[self.group]])
        found = []
        points = 2 ** int(np.clip(np.log2(_WORK / len(self.detail.pooled.first)), 4, 10))
        for part, typical, loadings in self._own_cells():
            size = part.block.size
            own = loadings[np.unique(part.tests, return_index=True)[1]]
            sizes, turn = np.linalg.eigh(own @ own.mT)
            axes = (turn * np.sqrt(sizes.clip(0))[:, None])[..., ::-1][..., :size]
            nodes = typical[:, None] + (axes @ sobol_rule(size, max(points, 4 * size))[0]).mT
            chances = np.exp(part.block.outcomes(nodes.reshape(-1, nodes.shape[2]))[0])
            found.append(chances.reshape(*nodes.shape[:2], -1).mean(axis=1))
        return found

    @cached_property
    def chances(self) -> Floats:
        """As the population chooses: averaged over animals, and over the trials' predictors."""
        detailed, tests = self.detail.pooled, self.design.counts
        chances = self.independent.by_test(self._detailed_chances())
        test = self.whole.parts[self.group].pooled.test[detailed.first]
        order, wanted = (
            np.argsort(t, axis=1, kind="stable") for t in (detailed.tests.offered, tests.offered)
        )
        arranged = np.take_along_axis(order, np.argsort(wanted, axis=1)[test], axis=1)
        chances[:, :-1] = np.take_along_axis(chances[:, :-1], arranged, axis=1)
        trials = np.bincount(detailed.test, self.whole.parts[self.group].rows.trials) + 1e-12
        sums = np.column_stack([np.bincount(test, trials * column) for column in chances.T])
        return np.asarray(sums / np.bincount(test, trials)[:, None])

    @property
    def simulation_cost(self) -> int:
        deviations = self.whole.deviations
        return int(deviations.copies[deviations.cells.who].sum()) if deviations else 0

    def redraw(self, draws: int, seed: int | None) -> Iterator[Draws]:
        """Batches of the tests' counts, as new animals in the same trials would give them."""
        deviations = self.whole.deviations
        if not deviations:
            yield from self.independent.redraw(draws, seed)
            return
        rng, cells, copies = (
            np.random.default_rng(seed),
            deviations.cells,
            deviations.copies.astype(int),
        )
        blocks, before = list(self._own_cells()), np.cumsum(copies) - copies
        batch = max(_WORK // 5 // self.simulation_cost, 1)
        for start in range(0, draws, batch):
            size = min(batch, draws - start)
            u = rng.normal(size=(copies.sum(), deviations.loadings.shape[2], size))
            drawn = []
            for part, typical, loadings in blocks:
                who = cells.who[part.cells]
                cell = np.repeat(np.arange(len(who)), copies[who])
                animal = before[who[cell]] + np.arange(len(cell)) - np.searchsorted(cell, cell)
                own = typical[part.tests[cell], None] + (loadings[cell] @ u[animal]).mT
                chances = np.exp(part.block.outcomes(own.reshape(-1, own.shape[2]))[0])
                chances = (chances / chances.sum(axis=1, keepdims=True)).reshape(
                    len(cell), size, -1
                )
                counts = rng.multinomial(cells.trials[part.cells[cell], None].astype(int), chances)
                sums = np.zeros((len(typical), *counts.shape[1:]))
                np.add.at(sums, part.tests[cell], counts)
                drawn.append(sums.swapaxes(0, 1).copy())
            yield drawn


def side_bias(whole: Extended, group: int, sides: tuple[str, ...]) -> pd.DataFrame:
    """The lead that each side gives over the last, in a fit that has terms for them."""
    names = whole.details[group].sides
    if not names:
        return pd.DataFrame(columns=SIDE_BIAS)
    table = whole.regression.contrasts(whole.weights(group, names))
    probit = {"probit": table["estimate"] / np.sqrt(2), "probit_se": table["se"] / np.sqrt(2)}
    return table.assign(side=sides[: len(names)], against=sides[len(names)], **probit)[SIDE_BIAS]
