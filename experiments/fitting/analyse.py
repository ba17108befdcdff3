"""Fit trials that have been read, and refuse settings that they cannot use."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from abm.errors import InputError, unknown
from analysis.preferences.counts import places
from analysis.preferences.groups import FitSettings, GroupFit, fit_groups
from analysis.preferences.joint import NEEDLESS_REFERENCE
from analysis.preferences.likelihood import UnidentifiableError
from experiments.fitting.result import Fit
from experiments.trials.account import ChoiceTrials
from experiments.trials.cells import as_text, key
from experiments.trials.flags import ReadOptions
from experiments.trials.wording import flag, spans


def analyse(
    trials: ChoiceTrials, options: ReadOptions, settings: FitSettings, inputs: tuple[Path, ...]
) -> Fit:
    """The fit of each group of the trials. `inputs` are the files that they came from."""
    as_spelt = replace(settings, reference=_stimulus_named(trials.table, settings.reference))
    try:
        groups = fit_groups(trials.table, trials.traits, as_spelt)
    except UnidentifiableError as error:
        error.args = (f"{error}{_unlinked_advice(error, trials.table, options)}",)
        raise
    _check_all_used(settings, groups)
    return Fit(trials, options, settings, groups, inputs)


def _stimulus_named(table: pd.DataFrame, given: str | None) -> str | None:
    """The table's own spelling of the reference stimulus."""
    if given is None:
        return None
    stimuli = {key(name): str(name) for name in table["stimulus_a"].cat.categories}
    if key(as_text(given)) not in stimuli:
        raise unknown("reference stimulus", given, stimuli.values())
    return stimuli[key(as_text(given))]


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
