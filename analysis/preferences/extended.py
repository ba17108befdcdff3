"""The model of each group extended by predictors, sides and individuals, and fitted as a whole."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from analysis.arrays import Floats, Integers
from analysis.preferences.counts import EMPTY_PLACE, Counts, number_alike
from analysis.preferences.detail import INTERCEPT, Detail, Part, in_group
from analysis.preferences.deviations import (
    GROUP_PREFERENCE,
    GROUP_THRESHOLD,
    PREFERENCE,
    THRESHOLD,
    Cells,
    Deviations,
    Layer,
    Placed,
    TooLargeError,
    by_group,
    fixed_design,
    own_effects,
    own_preferences,
)
from analysis.preferences.individuals import Reference, Variation
from analysis.preferences.predictors import Predictors, Term
from analysis.preferences.regression import LEAST_SD, Regression

SIDE, GROUP = "side", "group"
MOST_PARAMETERS = 2_000
MOST_DOSES = 6  # a numeric predictor with more values than this was measured, and not set


class Extended:
    """All groups, fitted together. `who` is each row's animal, or None if none has two trials."""

    def __init__(
        self,
        parts: Sequence[Part],
        method: str,
        predictors: Predictors | None,
        who: Integers | None,
        sided: bool = False,
    ) -> None:
        self.parts, self.method, self.predictors, self.who = parts, method, predictors, who
        self.sided, self.lone = sided, all(part.rows.sizes.max() == 1 for part in parts)
        self.details = [self._detail(part) for part in parts]
        if (size := sum(len(d.fit.design.names) for d in self.details)) > MOST_PARAMETERS:
            raise TooLargeError(
                f"a fit with individuals or predictors takes at most {MOST_PARAMETERS:,} "
                f"estimates over all groups, got {size:,}; fit fewer at a time with --where"
            )
        self.deviations: Deviations | None = None
        self.animals, self.consistent = 0, False
        self._effect_sds: dict[str, float] = {}
        self.regression = Regression([detail.fit for detail in self.details])
        if who is not None:
            self._add_individuals()

    def _detail(self, part: Part) -> Detail:
        with in_group(part.name):
            return Detail.of(part, self.method, self.predictors, self.sided)

    @cached_property
    def with_sides(self) -> "Extended":
        """The same model with a bias for each place."""
        return Extended(self.parts, "ml", self.predictors, self.who, sided=True)

    def _add_individuals(self) -> None:
        cells = self._cells()
        self.animals = len(np.unique(cells.who))
        if self.animals < 2:
            return
        given = self.details
        if _wholly_consistent(cells):
            # As the SDs grow without end, her repeats of a test come to tell no more than one.
            self.details = [self._detail(self._once_each(detail)) for detail in self.details]
            self.consistent, cells = True, self._cells()
        cells, copies = cells.distinct()
        placed = list(self._placed(cells))
        between = self._between(cells, copies, placed)
        if self.animals - between < 1:  # a parameter for each animal leaves nothing to compare
            self.details, self.consistent = given, False
            return
        trials = np.repeat(np.bincount(cells.who, cells.trials).astype(float), copies.astype(int))
        reference, forced = Reference.of(trials, between), np.zeros(len(cells.who), bool)
        for part in placed:
            forced[part.cells] = part.block.paradigm == "forced"
        layers, measured = own_preferences(cells, forced), {}
        for term, continuous in self._treatments():
            columns, margins = self._term_columns(cells, term)
            layer, sds = own_effects(f"effect of {term.name}", columns, margins, forced)
            units = self._units(term)
            self._effect_sds[term.name] = float(np.sqrt(np.mean((sds / units) ** 2)))
            own = [layer, *by_group(cells, [layer])]
            if continuous and layers:
                measured[term] = own
            else:
                layers += own

        def fit(chosen: Sequence[Layer]) -> None:
            fits, integral = [detail.fit for detail in self.details], None
            if chosen:
                self.deviations = Deviations(cells, copies, placed, chosen)
                integral = self.deviations.integral(self.regression.size)
            self.regression = Regression(fits, integral, reference, self.consistent)
            # Animals that always or never respond still choose with noise.
            choosing = [self.lone or n not in (THRESHOLD, GROUP_THRESHOLD) for n in self._sd_names]
            if not self.consistent and self.regression.runs_away(np.array(choosing, bool)):
                self.regression = Regression(fits, integral, reference, unbounded=True)

        fit(layers)
        if differing := [x for term, own in measured.items() if self._differ_in(term) for x in own]:
            fit(layers + differing)

    def _differ_in(self, term: Term) -> bool:
        """Whether the animals' scores for a term scatter clearly more than the fit allows."""
        weights = np.vstack([self.weights(g, term.columns) for g in range(len(self.parts))])
        spread, reference = self.regression.spread(weights), self.regression.reference
        statistic, df = len(term.columns) * np.array([reference.animals * spread, reference.df])
        return bool(spread > 1.25 and chdtrc(df, statistic) < 0.1)

    def _cells(self) -> Cells:
        assert self.who is not None
        names = pd.unique(pd.Series([s for part in self.parts for s in part.rows.stimuli]))
        found = []
        for group, detail in enumerate(self.details):
            pooled, who = detail.pooled, self.who[detail.part.index]
            informative = np.zeros(len(pooled.first), bool)
            for block in detail.fit.design.likelihood.blocks:
                informative[block.rows] = True
            cell = number_alike(who, pooled.test)
            first = np.unique(cell, return_index=True)[1]
            outcomes = [*pooled.rows.chosen.T, np.nan_to_num(pooled.rows.no_response)]
            counts = np.column_stack([np.bincount(cell, column) for column in outcomes])
            test, codes = pooled.test[first], pd.Index(names).get_indexer(pooled.tests.stimuli)
            stimulus = np.append(codes, EMPTY_PLACE)[pooled.tests.offered[test]]
            cells = Cells(
                who[first], np.full(len(test), group), test, stimulus, counts.astype(float)
            )
            found.append(cells[informative[test] & counts.any(axis=1)])
        cells = Cells.joined(found)
        if len(names) == 1 and cells.stimulus[:, 1:].max(initial=EMPTY_PLACE) != EMPTY_PLACE:
            return self._told_apart_by_traits(cells)
        return cells

    def _told_apart_by_traits(self, cells: Cells) -> Cells:
        """Nameless stimuli count as the same if their traits are, where animals repeat a test."""
        if np.average(cells.trials) < 1.5:
            return cells
        traits = self._columns(cells, tuple(self.parts[0].design.covariates))
        same = number_alike(*traits.reshape(-1, traits.shape[2]).T).reshape(cells.stimulus.shape)
        return replace(cells, stimulus=np.where(cells.stimulus == EMPTY_PLACE, EMPTY_PLACE, same))

    def _once_each(self, detail: Detail) -> Part:
        assert self.who is not None
        part, rows = detail.part, detail.part.rows
        cell = number_alike(self.who[part.index], detail.pooled.test, rows.trials > 0)
        kept = np.zeros(len(cell))
        kept[np.unique(cell, return_index=True)[1]] = 1
        once = np.sign(rows.chosen) * kept[:, None], np.sign(rows.no_response) * kept
        return replace(part, rows=Counts(rows.stimuli, rows.offered, *once))

    def _placed(self, cells: Cells) -> Iterator[Placed]:
        for group, (detail, span) in enumerate(
            zip(self.details, self.regression.spans, strict=True)
        ):
            members = np.flatnonzero(cells.group == group)
            for block in detail.fit.design.likelihood.blocks:
                own = members[np.isin(cells.test[members], block.rows)]
                yield Placed(block, own, np.searchsorted(block.rows, cells.test[own]), span)

    def _between(self, cells: Cells, copies: Floats, placed: Sequence[Placed]) -> float:
        """How many animals' worth of freedom the fixed parameters use up.

        It is all the parameters over the number that one animal bears on and, for predictors
        that never vary within an animal, no less than their count and one.
        """
        sample = min(len(copies), 30 if self.animals > 200 else 200)
        columns, ranks = np.arange(self.regression.size), []
        designs: list[list[Floats]] = [[] for _ in range(sample)]
        for part in placed:
            few = cells.who[part.cells] < sample
            design = fixed_design(
                Placed(part.block, part.cells[few], part.tests[few], part.span), columns
            )
            if part.block.paradigm == "forced":
                design = design[:, 1 : part.block.size] - design[:, :1]
            for animal in np.unique(who := cells.who[part.cells[few]]):
                designs[animal].append(design[who == animal].reshape(-1, len(columns)))
        for rows in map(np.concatenate, designs):
            ranks.append(np.linalg.matrix_rank(rows[:, rows.any(axis=0)]) if rows.any() else 0)
        free = sum(detail.fit.parameters for detail in self.details)
        ratio = free / max(np.average(ranks, weights=copies[:sample]), 1)
        constant = 0
        for detail in self.details:
            terms = detail.predictors.terms if detail.predictors else ()
            constant += 1 + sum(
                len(t.columns) for t in terms if not any(map(self._varies, t.variables))
            )
        groups_met = (number_alike(cells.who, cells.group).max() + 1) / len(copies)
        return float(max(ratio, constant / groups_met))

    @cached_property
    def _within(self) -> dict[str, tuple[float, int]]:
        """For each predictor: the most trials of an animal in whom it varies, and its values."""
        assert self.predictors
        return {
            str(name): (self._most_trials(codes := pd.factorize(column)[0]), codes.max() + 1)
            for name, column in self.predictors.data.items()
        }

    def _varies(self, variable: str) -> bool:
        return self._within[variable][0] > 0

    def _most_trials(self, codes: Integers) -> float:
        """The most trials that an animal had in one group, if the codes of her rows there vary."""
        assert self.who is not None
        trials, key = np.zeros(len(self.who)), np.zeros(len(self.who), int)
        for group, detail in enumerate(self.details):
            trials[detail.part.index], key[detail.part.index] = detail.part.rows.trials, group
        unit = number_alike(self.who, key)
        first = np.unique(unit, return_index=True)[1]
        varied = np.bincount(unit, codes != codes[first][unit]) > 0
        return float(np.bincount(unit, trials)[varied].max(initial=0))

    def _treatments(self) -> Iterator[tuple[Term, bool]]:
        """The terms that vary within animals who have trials to spare, and if each is measured."""
        assert self.who is not None

        def by_row(values: Sequence[Integers]) -> Integers:
            whole = np.zeros(len(np.asarray(self.who)), int)
            for part, own in zip(self.parts, values, strict=True):
                whole[part.index] = own
            return whole

        for name in dict.fromkeys(n for part in self.parts for n in part.design.covariates):
            each = [
                p.design.covariates.get(name, np.zeros((len(p.pooled.first), 1)))
                for p in self.parts
            ]
            codes = [
                number_alike(*x.T)[p.pooled.test] for x, p in zip(each, self.parts, strict=True)
            ]
            if self._most_trials(by_row(codes)) > 2:
                yield Term(name, (name,)), False
        sides = tuple(dict.fromkeys(name for detail in self.details for name in detail.sides))
        placed = sides or any(INTERCEPT in d.fit.design.extras for d in self.details)
        orders = by_row([number_alike(*part.rows.offered.T) for part in self.parts])
        if placed and self._most_trials(orders) > max(len(sides), 1) + 1:
            yield Term(SIDE if sides else INTERCEPT, sides or (INTERCEPT,)), False
        for term in self.predictors.terms if self.predictors else ():
            assert self.predictors
            if min(self._within[v][0] for v in term.variables) > len(term.columns) + 1:
                numeric = [v for v in term.variables if self.predictors.data[v].dtype.kind == "f"]
                yield term, any(self._within[v][1] > MOST_DOSES for v in numeric)

    def _units(self, term: Term) -> Floats:
        known = self.predictors.unit if self.predictors and term.variables else self.parts[0].units
        return np.array([known.get(name, 1.0) for name in term.columns])

    def _columns(self, cells: Cells, names: Sequence[str]) -> Floats:
        """Cells by places by names: the values of some covariates."""
        values = np.zeros((*cells.stimulus.shape, len(names)))
        for group, detail in enumerate(self.details):
            own, known = cells.group == group, detail.fit.design.covariates
            for index, name in enumerate(names):
                if name in known:
                    values[own, :, index] = known[name][cells.test[own]]
        return values

    def _term_columns(self, cells: Cells, term: Term) -> tuple[Floats, Floats]:
        """A term's covariates, and those of the lead and the terms that it contains."""
        if not (self.predictors and term.variables):
            return self._columns(cells, term.columns), self._columns(cells, ())
        inner = [c for t in self.predictors.terms if t.factors < term.factors for c in t.columns]
        lead = np.zeros(cells.stimulus.shape)
        for group, detail in enumerate(self.details):
            assert detail.lead
            own = cells.group == group
            lead[own] = detail.lead.loadings(detail.pooled.tests)[cells.test[own]]
        return self._columns(cells, term.columns), np.dstack([lead, self._columns(cells, inner)])

    def weights(self, group: int, names: Sequence[str]) -> Floats:
        """A row of weights that picks out each named covariate that the group has."""
        detail = self.details[group]
        known = [detail.column(name) for name in names if name in detail.fit.design.extras]
        return self.picking(self.regression.spans[group][known])

    def picking(self, parameters: Integers) -> Floats:
        return np.asarray(parameters[:, None] == np.arange(len(self.regression.lower)), float)

    @property
    def _sd_names(self) -> list[str]:
        return self.deviations.names if self.deviations else []

    @cached_property
    def sd_weights(self) -> Floats:
        """The squared SDs to the variances of a preference and of the threshold in any group."""
        names, apart = self._sd_names, 1 - 1 / len(self.parts)
        rows = {PREFERENCE: 1, GROUP_PREFERENCE: apart}, {THRESHOLD: 1, GROUP_THRESHOLD: apart}
        return np.array([[row.get(name, 0.0) for name in names] for row in rows])

    @cached_property
    def sds(self) -> Floats:
        """The estimated SDs, with 0 for those at their bound."""
        sds = self.regression.best.theta[self.regression.sds]
        return np.where(sds < 20 * LEAST_SD, 0.0, sds)

    @cached_property
    def variation(self) -> Variation | None:
        regression = self.regression
        if not regression.reference.animals:
            return None
        sds = dict(zip(self._sd_names, self.sds, strict=True))
        lone = self.lone
        into_sd = np.array([1.0, 1.0] if lone else [2.0, 0.0])
        weights = np.vstack([into_sd @ self.sd_weights, self.sd_weights])
        sd, preference, threshold = (
            float(np.sqrt(w @ self.sds**2)) if w.any() else None for w in weights
        )
        effects = {
            name: float(scale * sds[key])
            for name, scale in self._effect_sds.items()
            if (key := f"effect of {name}") in sds
        }
        if GROUP_PREFERENCE in sds or GROUP_THRESHOLD in sds:
            own = [sds.get(name, 0.0) ** 2 for name in (GROUP_PREFERENCE, GROUP_THRESHOLD)]
            effects[GROUP] = float(np.sqrt(2 * into_sd @ own))
        if regression.unbounded:
            sd, effects = np.inf, {}
            preference = preference and np.inf if lone else np.inf
            threshold = np.inf if lone else threshold and np.inf
        method = "in the limit of an infinite SD, where each animal counts once in each test"
        return Variation(
            self.animals,
            regression.reference.df,
            "the response" if lone else "the lead",
            sd,
            preference,
            threshold,
            effects,
            regression.unbounded,
            f"by {regression.integral.name}"
            if regression.integral and not self.consistent
            else method,
        )


def _wholly_consistent(cells: Cells) -> bool:
    """Whether no animal ever changed her mind in a test, though she had the chance."""
    repeated = cells.trials > 1
    one_test_each = len(np.unique(cells.who)) == len(cells.who)
    chances = repeated.any() if one_test_each else repeated.mean() >= 0.5
    return bool(chances and ((cells.counts > 0).sum(axis=1) == 1).all())
