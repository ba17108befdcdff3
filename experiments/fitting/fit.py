"""Preferences from a researcher's own choice trials."""

import secrets
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from abm.errors import InputError, unknown
from analysis.preferences.counts import places, pool, row_counts
from analysis.preferences.groups import FitSettings, fit_group
from analysis.preferences.joint import check_draws, check_method
from analysis.preferences.likelihood import MODELS, UnidentifiableError, usual_reference
from analysis.preferences.traits import MOST_TRAITS, SHAPES, TraitScaling
from experiments.fitting.result import Fit
from experiments.trials.cells import as_text, key
from experiments.trials.files import Source
from experiments.trials.flags import ReadOptions
from experiments.trials.read import read_trials
from experiments.trials.wording import flag, spans


def fit(
    data: Source,
    *,
    method: str | None = None,
    model: str = "plain",
    shape: str = "linear",
    reference: str | None = None,
    bootstrap: int = 0,
    seed: int | None = None,
    **reading: Any,
) -> Fit:
    """Put the stimuli of choice trials on one scale of preference, keeping the non-responses.

    Args:
        data: A DataFrame, or the path of a CSV, text, Excel or R file.
        method: "jeffreys" (penalised likelihood, the default) or "ml" (maximum likelihood, the
            default for models other than the plain one).
        model: "plain", or how two-choice tests depart from it: "shift", "gain", "shift+gain" or
            "shared". All are compared whichever is chosen.
        shape: "linear" or "peaked", for the preference function of `traits`.
        reference: The stimulus that stands at 0 when non-responses were not recorded.
        bootstrap: Simulated experiments for calibrating the tests of fit; 0 uses χ² alone.
        seed: For the bootstrap. If it is left out, one is drawn and reported.
        **reading: What the columns mean, as the flags of `matechoice fit` do: `choice`, `offered`,
            `stimuli`, `no_response`, `id`, `by`, `where`, `traits`, `latency` and so on.
    """
    method = method or ("jeffreys" if model == "plain" else "ml")
    if bootstrap and seed is None:
        seed = secrets.randbits(32)
    settings = FitSettings(method, model, shape, reference, bootstrap, seed)
    _check(settings, reading)
    options = ReadOptions(**reading)
    trials = read_trials(data, options)
    table = trials.table
    if len(trials.traits) > MOST_TRAITS:
        raise InputError(f"a fit takes at most {MOST_TRAITS} traits, got {len(trials.traits)}")
    traits = [TraitScaling.of(trait, table, row_counts(table).trials) for trait in trials.traits]
    each = replace(settings, reference=_reference(table, reference))
    names = table["group"].cat.categories
    parts = table.groupby("group", observed=True) if len(names) > 1 else [(names[0], table)]
    groups = []
    for name, rows in parts:
        try:
            groups.append(fit_group(str(name), rows, traits, each))
        except InputError as error:
            where = f"in group {name!r}: " if len(names) > 1 else ""
            error.args = (f"{where}{error}{_unlinked_advice(error, rows, options)}",)
            raise
    if settings.reference is not None and not any(g.scale and g.scale.reference for g in groups):
        raise InputError(
            "--reference is for trials without recorded non-responses; here 0 is already fixed"
        )
    return Fit(trials, options, settings, tuple(groups))


def _reference(table: pd.DataFrame, given: str | None) -> str | None:
    """The stimulus that was asked for, or else one zero for all groups, to compare them by."""
    if given is None:
        several = len(table["group"].cat.categories) > 1
        return usual_reference(pool(row_counts(table)).tests) if several else None
    stimuli = {key(name): str(name) for name in table["stimulus_a"].cat.categories}
    if key(as_text(given)) not in stimuli:
        raise unknown("reference stimulus", given, stimuli.values())
    return stimuli[key(as_text(given))]


def _unlinked_advice(error: InputError, table: pd.DataFrame, options: ReadOptions) -> str:
    """The flags that leave out, or part, the stimuli that no test links to the rest."""
    unlinked = isinstance(error, UnidentifiableError) and error.unlinked
    if not unlinked or options.matrix or options.trial or options.traits:
        return ""
    offered = table[[f"stimulus_{letter}" for letter in places(table)]]
    rows = spans(table["row"][offered.isin(unlinked).any(axis=1)].to_numpy())
    skip = f", or {flag('skip-rows', ','.join(rows))} to leave them out" if len(rows) <= 30 else ""
    return f" with --by or --where{skip}"


def _check(settings: FitSettings, reading: dict[str, Any]) -> None:
    known = [field.name for kind in (ReadOptions, FitSettings) for field in fields(kind)]
    for name in reading:
        if name not in known:
            raise unknown("option", name, known)
    if settings.model not in MODELS:
        raise unknown("model", settings.model, MODELS)
    check_method(settings.method)
    if settings.shape not in SHAPES:
        raise unknown("shape", settings.shape, SHAPES)
    if settings.shape != "linear" and reading.get("traits") is None:
        raise InputError("--shape needs --traits as well")
    if settings.bootstrap:
        check_draws(settings.bootstrap)
    if settings.seed is not None and settings.seed < 0:
        raise InputError(f"seed must be 0 or more, got {settings.seed}")
