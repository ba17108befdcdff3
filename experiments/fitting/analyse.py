"""Fit trials that have been read, and refuse settings that they cannot use."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from abm.errors import InputError, unknown
from analysis.preferences.counts import places
from analysis.preferences.groups import FitSettings, GroupFit, fit_groups
from analysis.preferences.joint import NEEDLESS_REFERENCE
from analysis.preferences.likelihood import UnidentifiableError
from analysis.preferences.predictors import Predictors
from analysis.preferences.shares import fit_shares, stimuli_offered
from experiments.fitting.result import Fit
from experiments.fitting.times_result import TimesFit
from experiments.trials.account import ChoiceTrials
from experiments.trials.cells import as_text, key, spelling
from experiments.trials.flags import ReadOptions
from experiments.trials.wording import flag, listed, spans


def analyse(
    trials: ChoiceTrials, options: ReadOptions, settings: FitSettings, inputs: tuple[Path, ...]
) -> Fit:
    """The fit of each group of the trials. `inputs` are the files that they came from."""
    predictors = None
    if trials.predictors is not None and trials.formula:
        predictors = Predictors.of(trials.predictors, trials.formula)
    if trials.timed:
        return _analyse_times(trials, options, settings, inputs, predictors)
    as_spelt = replace(settings, reference=_stimulus_named(trials.table, settings.reference))
    try:
        groups = fit_groups(trials.table, trials.traits, as_spelt, predictors, trials.sides)
    except UnidentifiableError as error:
        error.args = (f"{error}{_unlinked_advice(error, trials.table, options)}",)
        raise
    _check_all_used(settings, groups)
    return Fit(trials, options, settings, groups, inputs, predictors)


def _analyse_times(
    trials: ChoiceTrials,
    options: ReadOptions,
    settings: FitSettings,
    inputs: tuple[Path, ...],
    predictors: Predictors | None,
) -> TimesFit:
    trials = _one_test_a_group(trials)
    fitted = fit_shares(trials.table, predictors, trials.sides)
    result = TimesFit(trials, options, settings, (), inputs, predictors, fitted=fitted)
    _ = result.answer  # so that a test that is too large is refused here, and not in printing
    return result


def _one_test_a_group(trials: ChoiceTrials) -> ChoiceTrials:
    """A share of time has a meaning only among the same stimuli, so other tests stand apart."""
    table = trials.table
    number, sets = stimuli_offered(table)
    if pd.Series(number).groupby(table["group"].array, observed=True).nunique().max() == 1:
        return trials
    names = np.array([" vs ".join(names) for names in sets], object)[number]
    if table["group"].nunique() > 1:
        names = table["group"].to_numpy(object) + ": " + names
    group = pd.Categorical(names, pd.unique(names))
    if np.median(np.bincount(group.codes)) < 2:
        raise InputError(
            "--times compares stimuli that met in several trials, and most of these met once; give "
            "--stimuli the columns that say what kind each is, such as large or small"
        )
    table = table.assign(group=group)
    return replace(trials, table=table, account=replace(trials.account, table=table))


def _stimulus_named(table: pd.DataFrame, given: str | None) -> str | None:
    """The table's own spelling of the reference stimulus."""
    if given is None:
        return None
    stimuli = list(map(str, table["stimulus_a"].cat.categories))
    for form in (spelling, key):
        if found := [name for name in stimuli if form(name) == form(as_text(given))]:
            if len(found) > 1:
                raise InputError(f"--reference {given!r} could be {listed(found)}; give one")
            return found[0]
    raise unknown("reference stimulus", given, stimuli)


def _unlinked_advice(error: UnidentifiableError, table: pd.DataFrame, options: ReadOptions) -> str:
    """The flags that leave out, or part, the stimuli that no test links to the rest."""
    if not error.unlinked or options.matrix or options.trial or options.traits:
        return ""
    if error.group is not None:
        table = table[table["group"] == error.group]
    offered = table[[f"stimulus_{letter}" for letter in places(table)]]
    rows = spans(table["row"][offered.isin(error.unlinked).any(axis=1)].to_numpy())
    skip = f", or {flag('skip-rows', ','.join(rows))} to leave them out" if len(rows) <= 30 else ""
    return f" with --by or --where{skip}"


def _check_all_used(settings: FitSettings, groups: Sequence[GroupFit]) -> None:
    """Refuse a setting that no group's fit could use."""
    scales = [group.scale for group in groups if group.scale]
    given = {
        "model": settings.model != "plain",
        "reference": settings.reference is not None,
        "bootstrap": settings.bootstrap,
    }
    for name in filter(given.get, given):
        if not scales:
            raise InputError(
                f"--{name} applies to the preferences of named stimuli, and these met too seldom "
                "to be given one each; leave it out to fit the traits alone"
            )
    if given["reference"] and not any(scale.reference for scale in scales):
        raise InputError(NEEDLESS_REFERENCE)
