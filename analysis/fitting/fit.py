"""Preferences from a researcher's own choice trials."""

import secrets
from dataclasses import fields, replace
from typing import Any

from abm.engine.errors import InputError, unknown
from analysis.estimation.comparison import check_draws
from analysis.estimation.design import MODELS, usual_reference
from analysis.estimation.joint import check_method
from analysis.fitting.group import Settings, fit_group
from analysis.fitting.pooling import pool, row_counts
from analysis.fitting.result import Fit
from analysis.fitting.traits import MAX_TRAITS, SHAPES
from analysis.trials.files import Source
from analysis.trials.options import ReadOptions
from analysis.trials.read import read_trials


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
    settings = Settings(method, model, shape, reference, bootstrap, seed)
    _check(settings, reading)
    options = ReadOptions(**reading)
    trials = read_trials(data, options)
    table = trials.table
    if len(trials.traits) > MAX_TRAITS:
        raise InputError(f"a fit takes at most {MAX_TRAITS} traits, got {len(trials.traits)}")
    stimuli = list(table["stimulus_a"].cat.categories)
    if reference is not None and str(reference) not in stimuli:
        raise unknown("reference stimulus", reference, stimuli)

    names = table["group"].cat.categories
    if reference is None and len(names) > 1:  # one zero for all, so that groups can be compared
        reference = usual_reference(pool(row_counts(table)).tests)
    each = replace(settings, reference=None if reference is None else str(reference))
    groups = []
    for name, rows in (
        table.groupby("group", observed=True) if len(names) > 1 else [(names[0], table)]
    ):
        try:
            groups.append(fit_group(str(name), rows, trials.traits, each))
        except InputError as error:
            if len(names) > 1:
                error.args = (f"in group {name!r}: {error}",)
            raise
    if settings.reference is not None and not any(g.scale and g.scale.reference for g in groups):
        raise InputError(
            "--reference is for trials without recorded non-responses; here 0 is already fixed"
        )
    return Fit(trials, options, settings, tuple(groups))


def _check(settings: Settings, reading: dict[str, Any]) -> None:
    known = [field.name for kind in (ReadOptions, Settings) for field in fields(kind)]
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
