"""A table of trials fitted group by group: how they differ, and if hard choices are slower."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr

from abm.errors import InputError, unknown
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import Counts, Pooled, pool, row_counts
from analysis.preferences.detail import Part, in_group
from analysis.preferences.deviations import TooLargeError
from analysis.preferences.extended import Extended
from analysis.preferences.group_part import EFFECTS, SIDE_BIAS, TESTS, GroupPart, side_bias
from analysis.preferences.individuals import Variation
from analysis.preferences.joint import (
    PROFILED_PARAMETERS,
    JointFit,
    check_draws,
    check_method,
    finite_fit,
)
from analysis.preferences.likelihood import (
    MODELS,
    MOST_STIMULI,
    ModelDesign,
    UnidentifiableError,
    build_design,
    usual_reference,
)
from analysis.preferences.predictors import Predictors
from analysis.preferences.quantities import GroupTest, alike, quantities, trait_tests
from analysis.preferences.scale import FEWEST_TRIALS, PROFILED_PAIRS, Scale
from analysis.preferences.traits import (
    MOST_TRAITS,
    SHAPES,
    PreferenceFunction,
    Trait,
    TraitScaling,
    measure,
    trait_design,
    trait_units,
)

ALL_PAIRS = 12  # with more groups than this, each is compared with the first alone
OWN_LEVELS = 50  # the most groups that get a responsiveness each in one fit


@dataclass(frozen=True)
class FitSettings:
    """How to fit. The docstring of `matechoice.fit` explains each field."""

    method: str
    model: str
    shape: str
    reference: str | None
    bootstrap: int
    seed: int | None

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise unknown("model", self.model, MODELS)
        check_method(self.method)
        if self.shape not in SHAPES:
            raise unknown("shape", self.shape, SHAPES)
        if self.bootstrap:
            check_draws(self.bootstrap)


@dataclass(frozen=True)
class GroupFit:
    """`scale` is None where only traits can describe the stimuli; `function` needs traits.

    With individuals, estimates are a typical animal's, and fitted chances are the population's.
    With predictors, preferences are those at each category's baseline and each
    number's mean, and fitted chances are averaged over the trials.
    """

    name: str
    trials: pd.DataFrame
    scale: Scale | None
    function: PreferenceFunction | None
    part: Part
    sides: tuple[str, ...] | None = None

    @property
    def _extended(self) -> GroupPart | None:
        fit = self.main_fit.fit
        return fit if isinstance(fit, GroupPart) else None

    @property
    def acts_on(self) -> str | None:
        """What the predictors act on, such as "the lead of a over b"; None without any."""
        lead = self._extended.detail.lead if self._extended else None
        return lead.meaning if lead else None

    @property
    def effects(self) -> pd.DataFrame:
        """The predictors' coefficients: term, estimate, se, low, high, one_sided.

        Where there is a single lead or response, `Intercept` is its value with every column at 0.
        """
        return self._extended.effects if self._extended else pd.DataFrame(columns=EFFECTS)

    @property
    def tests(self) -> pd.DataFrame:
        """The likelihood-ratio test of each term of the formula: term, statistic, df, p_value."""
        return self._extended.tests if self._extended else pd.DataFrame(columns=TESTS)

    @property
    def side_bias(self) -> pd.DataFrame:
        """The lead that each side gives over the last, from the same model with that term added.

        Its columns are side, against, estimate, se, low, high, p_value, probit and probit_se. It
        is by maximum likelihood where that is finite, and is empty without sides, or where they
        cannot be told from the stimuli.
        """
        return pd.DataFrame(columns=SIDE_BIAS) if self.too_large_for_sides else self._side_bias

    @cached_property
    def too_large_for_sides(self) -> bool:
        """Whether the fit is just within its limits, which a side bias would take it past."""
        try:
            _ = self._side_bias
        except TooLargeError:
            return True
        return False

    @cached_property
    def _side_bias(self) -> pd.DataFrame:
        if not self.sides or self.part.rows.sizes.max() == 1:
            return pd.DataFrame(columns=SIDE_BIAS)
        if fit := self._extended:
            return side_bias(fit.whole.with_sides, fit.group, self.sides)
        return side_bias(Extended([self.part], "ml", None, None, sided=True), 0, self.sides)

    @property
    def variation(self) -> Variation | None:
        """How animals differ. None if trials were taken as independent, as they also are where
        animals are too few to compare; `main_fit.uncertainty.individuals` then still counts them.

        With traits, `sd` and `effect_sds` go with the slopes. The other SDs go with the named
        stimuli's preferences, which an agent is given.
        """
        fits = (self.scale or self.main_fit).fit, self.main_fit.fit
        named, main = (fit.whole.variation if isinstance(fit, GroupPart) else None for fit in fits)
        if named and main and named.unbounded == main.unbounded:
            sd = named.sd if main.sd is None else main.sd
            return replace(named, sd=sd, effect_sds=main.effect_sds)
        return named or main

    @property
    def individual_sd(self) -> float | None:
        """The SD between animals of the lead, or of the response to a lone stimulus; may be inf."""
        return self.variation.sd if self.variation else None

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance of the preferences, the model's extras, preference_sd and threshold_sd.

        An SD is there only if `variation` has a finite one. The reference's row is 0.
        """
        fit = (self.scale or self.main_fit).fit
        if isinstance(fit, GroupPart):
            return fit.sd_covariance
        return pd.DataFrame(fit.covariance, fit.design.names, fit.design.names)

    @property
    def main_fit(self) -> Scale | PreferenceFunction:
        """The fit that knows most about each trial."""
        fitted = self.function or self.scale
        assert fitted is not None
        return fitted

    @cached_property
    def timed(self) -> pd.DataFrame:
        """The timed responses with the ease of their tests; none without a latency column."""
        fitted = self.main_fit
        latency = np.asarray(self.trials.get("latency", np.full(len(self.trials), np.nan)))
        return timed_trials(fitted.fit, fitted.pooled, latency, fitted.individual)

    @cached_property
    def latency(self) -> pd.DataFrame | None:
        return latency_tests(self.timed) if "latency" in self.trials else None


def fit_groups(
    table: pd.DataFrame,
    traits: Sequence[Trait],
    settings: FitSettings,
    terms: Predictors | None = None,
    sides: tuple[str, ...] | None = None,
) -> tuple[GroupFit, ...]:
    """Fit each group of a table of trials. `terms` are its predictors; see `ChoiceTrials`.

    Each named stimulus gets a preference, and the traits, if there are any, a function.
    """
    if len(traits) > MOST_TRAITS:
        raise InputError(f"a fit takes at most {MOST_TRAITS} traits, got {len(traits)}")
    everything = row_counts(table)
    scalings = [TraitScaling.of(trait, table, everything.trials) for trait in traits]
    members = table.groupby("group", observed=True).indices
    if len(members) > 1 and settings.reference is None:  # one zero, to compare the groups by
        settings = replace(settings, reference=usual_reference(pool(everything).tests))
    codes = table["individual"].cat.codes.to_numpy(int)
    who = _animals(codes, everything.trials)

    named: dict[str, Part] = {}
    measured: dict[str, Part] = {}
    scores, tables = {}, {}
    for name in (name for name in table["group"].cat.categories if name in members):
        index, label = members[name], str(name) if len(members) > 1 else None
        tables[name] = table.iloc[index] if label is not None else table
        rows = row_counts(tables[name]) if label is not None else everything
        with in_group(label):
            if traits:
                tests, scores[name] = measure(tables[name], rows, scalings)
                design = trait_design(tests.tests, scores[name], settings.shape)
                units = trait_units(scores[name])
                measured[name] = Part(label, index, tests.rows, tests, design, units)
            if found := _named_design(rows, settings, bool(traits)):
                named[name] = Part(label, index, rows, *found)

    functions = _fits(measured, settings.method, terms, who)
    try:
        scales = _fits(named, settings.method, terms, who)
    except (TooLargeError, UnidentifiableError):
        if not traits or settings.model != "plain" or (who is None and not terms):
            raise
        scales = {}  # the traits alone describe the stimuli
    groups = []
    for name, rows_of_group in tables.items():
        scale = function = None
        own = codes[members[name]]
        if name in scales:
            scale = Scale(scales[name], named[name].pooled, own, settings.bootstrap, settings.seed)
        if traits:
            tests = measured[name].pooled
            function = PreferenceFunction(functions[name], tests, scores[name], settings.shape, own)
        part = (measured or named)[name]
        groups.append(GroupFit(str(name), rows_of_group, scale, function, part, sides))
    return tuple(groups)


def _animals(codes: Integers, trials: Floats) -> Integers | None:
    """Each row's animal, or None if no animal has two trials."""
    if codes.max() < 0:
        return None
    if (nameless := codes < 0).any():  # each of these rows is an animal of its own
        codes = np.where(nameless, codes.max() + np.cumsum(nameless), codes)
    return codes if np.bincount(codes, trials).max() > 1 else None


def _named_design(
    rows: Counts, settings: FitSettings, traits: bool
) -> tuple[Pooled, ModelDesign] | None:
    # Live males that each served once or twice have names, but only their traits say anything.
    most = np.clip(rows.trials.sum() / FEWEST_TRIALS, PROFILED_PARAMETERS, MOST_STIMULI)
    if traits and len(rows.stimuli) > most:
        return None
    pooled = pool(rows)
    reference = settings.reference if settings.reference in rows.stimuli else None
    try:
        return pooled, build_design(pooled.tests, settings.model, reference=reference)
    except UnidentifiableError:
        if not traits or settings.model != "plain":
            raise
    return None


def _fits(
    parts: dict[str, Part], method: str, predictors: Predictors | None, who: Integers | None
) -> dict[str, JointFit]:
    """The groups' fits: apart, unless predictors or individuals call for an extended one."""
    fits: dict[str, JointFit] = {}
    if parts and (predictors or who is not None):
        whole = Extended(list(parts.values()), method, predictors, who)
        return {name: GroupPart.of(whole, group) for group, name in enumerate(parts)}
    for name, part in parts.items():
        with in_group(part.name):
            fits[name] = finite_fit(part.design, method)
    return fits


def group_tests(groups: Sequence[GroupFit], trials: pd.DataFrame) -> pd.DataFrame:
    """Tests of whether the groups differ at all, and beyond how readily they respond.

    The statistic is a likelihood ratio (for a trait, Wald's) on `df`. With individuals, P comes
    from F on `df` and `within_df`; see `Reference`.
    """
    tests = (
        [*_scale_tests(groups, trials), *trait_tests([g.function for g in groups])]
        if len(groups) > 1
        else []
    )
    rows = [test for test in tests if test[2] > 0]
    return pd.DataFrame(rows, columns=["differ_in", "statistic", "df", "within_df", "p_value"])


def _scale_tests(groups: Sequence[GroupFit], trials: pd.DataFrame) -> Iterator[GroupTest]:
    """Likelihood ratios of the groups' own fits against one fit to them all."""
    scales = [group.scale for group in groups if group.scale]
    anchored = {scale.reference is None for scale in scales}
    if len(scales) < len(groups) or len(anchored) > 1:
        return
    relative = anchored == {True} and len(groups) <= OWN_LEVELS
    relative &= all(len(s.tests.stimuli) > 1 for s in scales)
    if parts := [scale.fit for scale in scales if isinstance(scale.fit, GroupPart)]:
        yield alike("preferences", parts, anchored == {False})
        if relative:
            yield alike("relative preferences", parts, True)
        return
    membership = trials["group"].cat.codes.to_numpy(int)
    pooled = pool(row_counts(trials), membership)
    nulls: dict[str, dict[str, Floats]] = {"preferences": {}}
    if relative:
        member = np.broadcast_to(membership[pooled.first, None], pooled.tests.offered.shape)
        nulls["relative preferences"] = {str(g): 1.0 * (member == g) for g in range(1, len(groups))}
    apart = sum(scale.fit.log_likelihood for scale in scales)
    parameters = sum(scale.fit.parameters for scale in scales)
    for name, levels in nulls.items():
        with suppress(UnidentifiableError):
            common = JointFit(
                build_design(pooled.tests, scales[0].fit.design.model, covariates=levels), "ml"
            )
            ratio, df = (
                max(2 * (apart - common.log_likelihood), 0.0),
                parameters - common.parameters,
            )
            yield name, ratio, df, np.nan, chdtrc(df, ratio)


def group_differences(groups: Sequence[GroupFit]) -> pd.DataFrame:
    """Each quantity in one group less the same in another, with its interval and Holm's P.

    Intervals are Wald's, except for a few in a small fit with individuals or predictors.
    """
    known = (
        [(group.name, quantities(group.scale, group.function)) for group in groups]
        if len(groups) > 1
        else []
    )
    pairs = (
        combinations(known, 2) if len(known) <= ALL_PAIRS else ((known[0], k) for k in known[1:])
    )
    shared = [
        (first, second, key, one, theirs[key])
        for (first, ours), (second, theirs) in pairs
        for key, one in ours.items()
        if key in theirs
    ]
    rows = [
        (*names, one.less(other, len(shared) <= PROFILED_PAIRS)) for *names, one, other in shared
    ]
    columns = ["group_a", "group_b", "quantity", "difference", "low", "high", "p_value"]
    table = pd.DataFrame([(*row[:3], *row[3]) for row in rows], columns=columns)
    table = table.astype(dict.fromkeys(columns[3:], float))
    return table.assign(p_holm=holm(table["p_value"].to_numpy(float)))


def holm(p_values: Floats) -> Floats:
    """P values adjusted for their number by Holm's step-down rule."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def timed_trials(
    fit: JointFit, pooled: Pooled, latency: Floats, individual: Integers
) -> pd.DataFrame:
    """The timed responses, each with the ease of its test.

    Ease is the lead of the most preferred stimulus over the next or, alone, its preference.
    """
    ease = np.full(len(pooled.first), np.nan)
    for block in fit.design.likelihood.blocks:
        ranked = np.sort(block.coordinates(fit.best.theta)[:, : block.size])
        ease[block.rows] = ranked[:, -1] - (ranked[:, -2] if block.size > 1 else 0)
    columns = {
        "tests": np.where(pooled.rows.sizes > 1, "choice", "one-choice"),
        "ease": ease[pooled.test].round(6),  # so that equal tests tie in rank
        "latency": latency,
        "individual": individual,
    }
    return pd.DataFrame(columns)[pooled.rows.chosen.any(axis=1)].dropna()


def latency_tests(timed: pd.DataFrame) -> pd.DataFrame:
    """Spearman's correlation of latency with ease, for each kind of test; NaN if one is fixed."""
    rows = [
        (kind, len(trials), trials["latency"].median(), *_spearman(trials))
        for kind, trials in timed.groupby("tests")
    ]
    return pd.DataFrame(rows, columns=["tests", "trials", "median_latency", "spearman", "p_value"])


def _spearman(trials: pd.DataFrame) -> tuple[float, float]:
    if len(trials) < 3 or trials["ease"].nunique() < 2 or trials["latency"].nunique() < 2:
        return np.nan, np.nan
    x, y = ((r - r.mean()) / r.std(ddof=0) for r in (trials[c].rank() for c in ("ease", "latency")))
    correlation = float(np.mean(x * y))
    error = np.sqrt(max(1 - correlation**2, 1e-24) / (len(trials) - 2))
    p_value = 2 * stdtr(len(trials) - 2, -abs(correlation) / error)
    who, animals = pd.factorize(trials["individual"])
    if 1 < len(animals) < len(trials):  # the slope of rank on rank, with a sandwich by individual
        scores = np.bincount(who, x * (y - correlation * x))
        error = np.sqrt(scores @ scores * len(animals) / (len(animals) - 1)) / len(trials)
        p_value = max(
            p_value, 2 * stdtr(len(animals) - 1, -abs(correlation) / max(float(error), 1e-12))
        )
    return float(correlation), float(p_value)


def latency_bands(timed: pd.DataFrame, bands: int = 8) -> pd.DataFrame:
    """The quartiles of latency in bands of ease, each with about as many trials."""
    rows = []
    for kind, trials in timed.groupby("tests"):
        band = trials["ease"]
        if band.nunique() > bands:
            band = pd.qcut(band, bands, labels=False, duplicates="drop")
        for _, part in trials.groupby(band):
            quartiles = part["latency"].quantile([0.25, 0.5, 0.75])
            rows.append((kind, part["ease"].mean(), len(part), *quartiles))
    return pd.DataFrame(rows, columns=["tests", "ease", "trials", "lower", "median", "upper"])
