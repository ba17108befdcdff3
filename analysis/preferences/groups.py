"""A table of trials fitted group by group: their differences, and whether hard choices are slower.

Groups are taken to be different animals.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, stdtr

from abm.errors import InputError, unknown
from analysis.arrays import Floats, Integers
from analysis.preferences.counts import Pooled, pool, row_counts
from analysis.preferences.individuals import two_sided
from analysis.preferences.joint import PROFILED_PARAMETERS, JointFit, check_draws, check_method
from analysis.preferences.likelihood import (
    MODELS,
    MOST_STIMULI,
    UnidentifiableError,
    build_design,
    usual_reference,
)
from analysis.preferences.scale import FEWEST_TRIALS, Scale, finite_fit
from analysis.preferences.scoring import Z_95
from analysis.preferences.traits import (
    MOST_TRAITS,
    SHAPES,
    PreferenceFunction,
    Trait,
    TraitScaling,
    measure,
    trait_design,
)

ALL_PAIRS = 12  # with more groups than this, each is compared with the first alone
OWN_LEVELS = 50  # the most groups that get a responsiveness each in one fit
LISTED_PAIRS = 50  # with more pairs of stimuli than this, stimuli are compared only singly

GroupTest = tuple[str, float, int, float]  # what differs, χ², its df, and that within groups or NaN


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
    """`scale` is None where only traits can describe the stimuli; `function` needs traits."""

    name: str
    trials: pd.DataFrame
    scale: Scale | None
    function: PreferenceFunction | None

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
    table: pd.DataFrame, traits: Sequence[Trait], settings: FitSettings
) -> tuple[GroupFit, ...]:
    """Fit each group of a table of trials, whose columns `ChoiceTrials` describes."""
    if len(traits) > MOST_TRAITS:
        raise InputError(f"a fit takes at most {MOST_TRAITS} traits, got {len(traits)}")
    scalings = [TraitScaling.of(trait, table, row_counts(table).trials) for trait in traits]
    names = table["group"].cat.categories
    if len(names) == 1:
        return (_fit_group(str(names[0]), table, scalings, settings),)
    if settings.reference is None:  # one zero for all groups, to compare them by
        settings = replace(settings, reference=usual_reference(pool(row_counts(table)).tests))
    groups = []
    for name, rows in table.groupby("group", observed=True):
        try:
            groups.append(_fit_group(str(name), rows, scalings, settings))
        except InputError as error:
            error.args = (f"in group {name!r}: {error}",)
            if isinstance(error, UnidentifiableError):
                error.group = name
            raise
    return tuple(groups)


def _fit_group(
    name: str, table: pd.DataFrame, traits: Sequence[TraitScaling], settings: FitSettings
) -> GroupFit:
    """Fit a preference to each named stimulus, and a function to the traits if there are any."""
    rows = row_counts(table)
    individual = table["individual"].cat.codes.to_numpy(int)
    function = scale = None
    if traits:
        tests, measured = measure(table, rows, traits)
        fit = finite_fit(trait_design(tests.tests, measured, settings.shape), settings.method)
        function = PreferenceFunction(fit, tests, measured, settings.shape, individual)
    # Live males that each served once or twice have names, but only their traits say anything.
    most = np.clip(rows.trials.sum() / FEWEST_TRIALS, PROFILED_PARAMETERS, MOST_STIMULI)
    if not traits or len(rows.stimuli) <= most:
        pooled = pool(rows)
        reference = settings.reference if settings.reference in rows.stimuli else None
        try:
            design = build_design(pooled.tests, settings.model, reference=reference)
        except UnidentifiableError:
            if not traits or settings.model != "plain":
                raise
        else:
            fit = finite_fit(design, settings.method)
            scale = Scale(fit, pooled, individual, settings.bootstrap, settings.seed)
    return GroupFit(name, table, scale, function)


def group_tests(groups: Sequence[GroupFit], trials: pd.DataFrame) -> pd.DataFrame:
    """Tests of whether the groups differ at all, and beyond how readily they respond.

    The statistic is χ² on `df`. Where repeats were allowed for, it is `df` times F.
    """
    tests = [*_scale_tests(groups, trials), *_trait_tests(groups)] if len(groups) > 1 else []
    rows = [
        (name, chi2, df, within, fdtrc(df, within, chi2 / df) if within > 0 else chdtrc(df, chi2))
        for name, chi2, df, within in tests
        if df > 0
    ]
    return pd.DataFrame(rows, columns=["differ_in", "statistic", "df", "within_df", "p_value"])


def _scale_tests(groups: Sequence[GroupFit], trials: pd.DataFrame) -> Iterator[GroupTest]:
    """Likelihood ratios of the groups' own fits against one fit to them all."""
    scales = [group.scale for group in groups if group.scale]
    anchored = {scale.reference is None for scale in scales}
    if len(scales) < len(groups) or len(anchored) > 1:
        return
    membership = trials["group"].cat.codes.to_numpy(int)
    pooled = pool(row_counts(trials), membership)
    nulls: dict[str, dict[str, Floats]] = {"preferences": {}}
    if (
        anchored == {True}
        and len(groups) <= OWN_LEVELS
        and all(len(s.tests.stimuli) > 1 for s in scales)
    ):
        member = np.broadcast_to(membership[pooled.first, None], pooled.tests.offered.shape)
        nulls["relative preferences"] = {str(g): 1.0 * (member == g) for g in range(1, len(groups))}
    apart = sum(scale.fit.log_likelihood for scale in scales)
    parameters = sum(scale.fit.parameters for scale in scales)
    dispersion = sum(s.uncertainty.dispersion * s.fit.parameters for s in scales) / parameters
    within = sum((s.uncertainty.individuals or 1) - 1 for s in scales) or np.nan
    for name, levels in nulls.items():
        with suppress(UnidentifiableError):
            common = JointFit(
                build_design(pooled.tests, scales[0].fit.design.model, covariates=levels), "ml"
            )
            statistic = max(2 * (apart - common.log_likelihood), 0.0) / dispersion
            yield name, statistic, parameters - common.parameters, within


def _trait_tests(groups: Sequence[GroupFit]) -> Iterator[GroupTest]:
    """Wald tests that a trait has one slope, or one peak, in all groups."""
    known = [_trait_quantities(group) for group in groups]
    for name in dict.fromkeys(name for found in known for name in found):
        estimates, errors = np.transpose([found[name] for found in known if name in found])
        spread = estimates - np.average(estimates, weights=errors**-2)
        yield name, float(np.square(spread / errors).sum()), len(spread) - 1, np.nan


def group_differences(groups: Sequence[GroupFit]) -> pd.DataFrame:
    """Each quantity in one group less the same in another, with Wald intervals and Holm's P."""
    known = [(group.name, _quantities(group)) for group in groups] if len(groups) > 1 else []
    pairs = (
        combinations(known, 2) if len(known) <= ALL_PAIRS else ((known[0], k) for k in known[1:])
    )
    rows = [
        (first, second, key, estimate - theirs[key][0], np.hypot(error, theirs[key][1]))
        for (first, ours), (second, theirs) in pairs
        for key, (estimate, error) in ours.items()
        if key in theirs
    ]
    table = pd.DataFrame(rows, columns=["group_a", "group_b", "quantity", "difference", "se"])
    difference, error = table["difference"].to_numpy(float), table.pop("se").to_numpy(float)
    p_value = two_sided(difference / error)
    low, high = difference - Z_95 * error, difference + Z_95 * error
    return table.assign(low=low, high=high, p_value=p_value, p_holm=holm(p_value))


def holm(p_values: Floats) -> Floats:
    """P values adjusted for their number by Holm's step-down rule."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def _quantities(group: GroupFit) -> dict[str, tuple[float, float]]:
    """Estimates and standard errors, under names that say what they are measured from."""
    found: dict[str, tuple[float, float]] = {}
    if scale := group.scale:
        names, estimates = scale.tests.stimuli, scale.fit.estimates
        errors = np.sqrt(scale.fit.covariance.diagonal()) * scale.uncertainty.widening
        for name, estimate, error in zip(names, estimates, errors, strict=False):
            if name != scale.reference:
                label = name if scale.reference is None else f"{name} less {scale.reference}"
                found[label] = estimate, error
        if len(scale.pairs) <= LISTED_PAIRS and (scale.tests.sizes.max() > 1 or len(names) == 2):
            a, b = np.sort(scale.pairs).T  # the same way round in every group
            for i, j, error in zip(a, b, scale.uncertainty.difference_errors(a, b)[0], strict=True):
                if scale.reference not in (names[i], names[j]):
                    found[f"{names[i]} less {names[j]}"] = estimates[i] - estimates[j], error
    return found | _trait_quantities(group)


def _trait_quantities(group: GroupFit) -> dict[str, tuple[float, float]]:
    if not group.function:
        return {}
    slopes, peaks = group.function.slopes.itertuples(), group.function.peaks.itertuples()
    found = {f"slope of {row.trait}": (row.slope, row.se) for row in slopes}
    return found | {f"peak of {r.trait}": (r.peak, r.se) for r in peaks if np.isfinite(r.low)}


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
