"""Association times: each trial's share of time, by stimulus, group, predictor and side."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, null_space

from abm.errors import InputError
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import number_alike, places
from analysis.preferences.detail import in_group
from analysis.preferences.groups import ALL_PAIRS, holm
from analysis.preferences.linear import Estimate, FTest, LinearFit, individual_sd
from analysis.preferences.predictors import Predictors, Term

MOST_COEFFICIENTS = 200  # groups times the columns of the design
MOST_CELLS = 50_000_000  # trials times coefficients


@dataclass(frozen=True)
class ShareGroup:
    """The trials of one group, all of which offered the same stimuli."""

    name: str
    stimuli: tuple[str, ...]  # the predictors act on the share of the first
    times: Floats  # trials by stimuli, as shares
    place: Integers  # where the first stimulus stood
    animal: Integers
    design: Floats  # an intercept, then the predictors' columns in SDs from their averages
    origin: Floats  # the row of the design at which every column of the predictors is 0
    predictors: Predictors | None
    sides: tuple[str, ...] | None

    @property
    def even(self) -> float:
        """The share of each stimulus if none is preferred."""
        return 1 / len(self.stimuli)

    @property
    def excess(self) -> Floats:
        return self.times[:, 0] - self.even

    @property
    def columns(self) -> list[str]:
        """The names of the design's columns, after the intercept."""
        return list(self.predictors.values) if self.predictors else []

    def weights(self, columns: Sequence[str]) -> Floats:
        """The weights on the coefficients that give these columns' effects, in their own units."""
        assert self.predictors
        return _after_intercept(self.predictors.scaling.loc[list(columns)].to_numpy())

    @cached_property
    def fit(self) -> LinearFit:
        return LinearFit(self.excess, self.design, self.animal)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Each stimulus's mean share, with P for an even one; of three or more, Holm's too."""
        others = (LinearFit(y - self.even, self.design, self.animal) for y in self.times.T[1:])
        table = pd.DataFrame([self._share(fit) for fit in (self.fit, *others)])
        table.insert(0, "stimulus", self.stimuli)
        return table.assign(p_holm=_holm(table["p_value"])) if len(self.stimuli) > 2 else table

    def _share(self, fit: LinearFit, at: Floats | None = None) -> Estimate:
        """The share at a row of the design, or else at the predictors' averages."""
        average = np.eye(len(fit.coefficients))[0]
        found, even = fit.estimate(average if at is None else at), self.even
        ends = {"low": found.low + even, "high": found.high + even}
        return found._replace(estimate=found.estimate + even, **ends)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The first stimulus's share with every column at 0, and the change that each brings."""
        rows = []
        if self.predictors:
            each = self.weights(self.columns)
            rows = [self._share(self.fit, self.origin), *map(self.fit.estimate, each)]
        table = pd.DataFrame(rows, columns=Estimate._fields)
        terms = ["Intercept", *self.columns] if rows else []
        return table.assign(term=terms)[["term", "estimate", "se", "low", "high"]]

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The F test of each term, given all others but the interactions that contain it."""
        terms = self.predictors.terms if self.predictors else ()
        rows = [(term.name, *self.test([term])) for term in terms]
        return pd.DataFrame(rows, columns=["term", *FTest._fields])

    def test(self, terms: Sequence[Term]) -> FTest:
        """The test of some terms of the formula together."""
        assert self.predictors
        own, containing = map(_after_intercept, self.predictors.hypothesis(terms))
        weights = np.vstack([own, containing])
        if len(containing):  # Fox's type II: the part of the hypothesis that is independent of them
            weights = null_space(containing @ self.fit.unscaled_covariance @ weights.T).T @ weights
        return self.fit.test(weights)

    @cached_property
    def fit_with_sides(self) -> LinearFit | None:
        """The fit with a term for the first stimulus's place, if its moves can tell one."""
        count = len(self.stimuli)
        design = np.hstack([self.design, _summing_to_zero(count)[self.place]])
        if self.sides and np.linalg.matrix_rank(design) == design.shape[1]:
            with suppress(InputError):  # too few animals met it on some side
                return LinearFit(self.excess, design, self.animal)
        return None

    @cached_property
    def side_bias(self) -> pd.DataFrame:
        """The share that a stimulus gains on each side; of two sides, on the first."""
        rows, count = [], len(self.stimuli)
        if self.sides and (fit := self.fit_with_sides):
            weights = np.hstack([np.zeros((count, self.design.shape[1])), _summing_to_zero(count)])
            shown = self.sides[: count if count > 2 else 1]
            rows = [(side, *fit.estimate(row)) for side, row in zip(shown, weights, strict=False)]
        table = pd.DataFrame(rows, columns=["side", *Estimate._fields])
        return table.assign(p_value=_holm(table["p_value"]))

    @property
    def share_with_sides_balanced(self) -> Estimate | None:
        """The first stimulus's share, had it stood on each side equally often."""
        return self._share(self.fit_with_sides) if self.fit_with_sides else None

    @cached_property
    def animals(self) -> pd.DataFrame:
        """Each animal's trials and mean share with the first stimulus, by her code."""
        shares = pd.Series(self.times[:, 0]).groupby(self.animal)
        return pd.DataFrame({"trials": shares.size(), "share": shares.mean()})


@dataclass(frozen=True)
class ShareFit:
    """Groups that were fitted apart, and one model of them all for what they have in common."""

    groups: tuple[ShareGroup, ...]

    @property
    def repeated(self) -> bool:
        """Whether some animal had several trials."""
        animals = np.concatenate([group.animal for group in self.groups])
        return len(np.unique(animals)) < len(animals)

    @property
    def paired(self) -> bool:
        """Whether some animal met several groups, sides or values of a predictor."""
        fits = [fit for g in self.groups for fit in (g.fit, g.fit_with_sides) if fit]
        return any(fit.paired for fit in (*fits, *(fit for _, fit, _ in self._compared)))

    @cached_property
    def individual_sd(self) -> float | None:
        """The SD between animals of their share, if some were tested more than once."""
        found = [individual_sd(*_together(groups)) for groups in self._alike]
        variances = [sd**2 for sd in found if sd is not None]
        return float(np.sqrt(np.mean(variances))) if variances else None

    @cached_property
    def _alike(self) -> list[list[ShareGroup]]:
        """The groups that were offered the same stimuli."""
        alike: dict[tuple[str, ...], list[ShareGroup]] = {}
        for group in self.groups:
            alike.setdefault(group.stimuli, []).append(group)
        return list(alike.values())

    @cached_property
    def _compared(self) -> list[tuple[list[ShareGroup], LinearFit, list[Floats]]]:
        """Like groups, their joint fit, and for each the weights that pick out its coefficients."""
        found = []
        for groups in (groups for groups in self._alike if len(groups) > 1):
            fit = LinearFit(*_together(groups))
            ends = np.cumsum([group.design.shape[1] for group in groups])
            found.append((groups, fit, np.split(np.eye(ends[-1]), ends[:-1])))
        return found

    @cached_property
    def group_tests(self) -> pd.DataFrame:
        """F tests of whether the groups differ in their share, and in the effect of each term."""
        found = []
        for groups, fit, picks in self._compared:
            shares = [np.eye(1, group.design.shape[1]) for group in groups]
            asked = {f"share of time with {groups[0].stimuli[0]}": shares}
            predictors = groups[0].predictors
            for term in predictors.terms if predictors else ():
                common = [name for name in term.columns if all(name in g.columns for g in groups)]
                if common and predictors and not predictors.containing([term]):
                    asked[f"effect of {term.name}"] = [group.weights(common) for group in groups]
            test = f" in {' vs '.join(groups[0].stimuli)}" * (len(self._alike) > 1)
            for name, weights in asked.items():
                first, *rest = (own @ rows for rows, own in zip(picks, weights, strict=True))
                found.append((name + test, *fit.test(np.vstack([w - first for w in rest]))))
        return pd.DataFrame(found, columns=["differ_in", *FTest._fields])

    @cached_property
    def group_differences(self) -> pd.DataFrame:
        """One group's share less another's, with Holm's P."""
        rows = []
        for groups, fit, picks in self._compared:
            every = range(len(groups))
            pairs = (
                combinations(every, 2) if len(groups) <= ALL_PAIRS else ((0, b) for b in every[1:])
            )
            for a, b in pairs:
                found = fit.estimate(picks[a][0] - picks[b][0])
                names = groups[a].name, groups[b].name, f"share of {groups[a].stimuli[0]}"
                rows.append((*names, found.estimate, found.low, found.high, found.p_value))
        columns = ["group_a", "group_b", "quantity", "difference", "low", "high", "p_value"]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(p_holm=_holm(table["p_value"]))


def stimuli_offered(table: pd.DataFrame) -> tuple[Integers, list[tuple[str, ...]]]:
    """The number of each trial's set of stimuli, and each set in the order of its first trial."""
    codes = _codes(table)
    number = number_alike(*np.sort(codes).T)
    names = table["stimulus_a"].cat.categories
    first = codes[np.unique(number, return_index=True)[1]]
    return number, [tuple(map(str, names[row[row >= 0]])) for row in first]


def fit_shares(
    table: pd.DataFrame, predictors: Predictors | None = None, sides: tuple[str, ...] | None = None
) -> ShareFit:
    """Fit a table of timed trials, in each group of which all trials offer the same stimuli."""
    individual, codes = table["individual"].cat.codes.to_numpy(int), _codes(table)
    animal = np.where(individual < 0, -1 - np.arange(len(table)), individual)
    members = {
        str(name): rows for name, rows in table.groupby("group").indices.items() if len(rows)
    }
    _check_size(len(table), len(members) * (1 + (predictors.values.shape[1] if predictors else 0)))
    own: dict[str, Predictors | None] = {}
    for name, rows in members.items():
        with in_group(name if len(members) > 1 else None):
            own[name] = predictors and predictors.among(rows)
    average = _average(predictors, own.values(), animal) if predictors else pd.Series()

    seconds = table[[f"time_{letter}" for letter in places(table)]].to_numpy(float)
    number, sets = stimuli_offered(table)
    groups = []
    for name, rows in members.items():
        stimuli, mine = sets[number[rows[0]]], own[name]
        wanted = table["stimulus_a"].cat.categories.get_indexer(stimuli)
        place = (codes[rows, None, :] == wanted[:, None]).argmax(axis=2)
        times = np.take_along_axis(seconds[rows], place, axis=1)
        times /= times.sum(axis=1, keepdims=True)
        origin, design = np.ones(1), np.ones((len(rows), 1))
        if mine:
            centre = average[mine.values.columns]
            origin = np.append(origin, -centre @ mine.scaling)
            design = np.hstack([design, mine.scores(rows, centre)])
        group = ShareGroup(
            name, stimuli, times, place[:, 0], animal[rows], design, origin, mine, sides
        )
        with in_group(name if len(members) > 1 else None):
            _ = group.fit
        groups.append(group)
    return ShareFit(tuple(groups))


def _average(
    predictors: Predictors, groups: Iterable[Predictors | None], animal: Integers
) -> pd.Series:
    """The average of each of the predictors' columns, at which all groups can be compared.

    Animals count alike in it, and it leaves out the categories that some group lacks.
    """
    values = predictors.values
    lacking = {name for own in groups if own for name in values if name not in own.values}
    weights = 1 / pd.Series(animal).groupby(animal).transform("size")
    weights *= ~values[list(lacking)].any(axis=1)
    return weights @ values / weights.sum()


def _check_size(trials: int, coefficients: int) -> None:
    most = min(MOST_COEFFICIENTS, MOST_CELLS // trials)
    if coefficients > most:
        raise InputError(
            f"these groups and predictors need {coefficients:,} estimates, and a fit of "
            f"{trials:,} timed trials takes at most {most}"
        )


def _codes(table: pd.DataFrame) -> Integers:
    return np.column_stack([table[f"stimulus_{p}"].cat.codes.to_numpy(int) for p in places(table)])


def _after_intercept(weights: Floats) -> Floats:
    return np.pad(weights, ((0, 0), (1, 0)))


def _together(groups: Sequence[ShareGroup]) -> tuple[Floats, Floats, Integers]:
    """The groups' trials as one regression, in which each group has coefficients of its own."""
    excess, animal = (np.concatenate([getattr(g, f) for g in groups]) for f in ("excess", "animal"))
    return excess, block_diag(*(group.design for group in groups)), animal


def _summing_to_zero(levels: int) -> Floats:
    """Levels by columns: a coding of categories whose effects sum to 0."""
    return np.vstack([np.eye(levels - 1), -np.ones(levels - 1)])


def _holm(p_values: pd.Series) -> Floats:
    known = p_values.to_numpy(float)
    return np.where(np.isnan(known), np.nan, holm(np.nan_to_num(known, nan=1)))
