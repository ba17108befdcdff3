"""Preferences from a researcher's own choice trials: read, then fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from abm.engine.seed import choose_seed
from abm.errors import InputError
from analysis.preferences.groups import FitSettings
from experiments.fitting.analyse import analyse
from experiments.fitting.result import Fit
from experiments.output import expand_home
from experiments.trials.flags import Names, ReadOptions, Rows, TrialSource, Values
from experiments.trials.read import read_trials


def fit(
    data: TrialSource,
    *,
    choice: str | None = None,
    offered: Names | None = None,
    stimuli: Names | None = None,
    side: str | None = None,
    recode: str | Sequence[str] | Mapping[Any, Any] | None = None,
    no_response: Values | None = None,
    missing: Values | None = None,
    yes: Values | None = None,
    count: str | None = None,
    counts: Names | None = None,
    total: str | None = None,
    times: Names | None = None,
    trial: Names | None = None,
    id: str | None = None,
    animal_per_row: bool | None = None,
    independent: bool | None = None,
    by: Names | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    table: str | None = None,
    matrix: str | None = None,
    traits: Names | None = None,
    predictors: str | Sequence[str] | None = None,
    join: TrialSource | Sequence[TrialSource] | None = None,
    on: str | Sequence[str] | None = None,
    latency: str | None = None,
    never: Values | None = None,
    skip_rows: Rows | None = None,
    keep_rows: Rows | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    case: str | None = None,
    clock: str | None = None,
    method: str | None = None,
    model: str = "plain",
    shape: str = "linear",
    reference: str | None = None,
    bootstrap: int = 0,
    seed: int | None = None,
) -> Fit:
    """Put the stimuli of choice trials on one scale of preference, keeping the non-responses.

    Each keyword is a flag of `matechoice fit`, and takes the flag's text or a plain Python value.
    A table with the columns stimulus_a, stimulus_b, chose_a, chose_b and no_response needs none.

    Parameters
    ----------
    data
        A DataFrame, or the path of a CSV, text, Excel or R file.
    choice
        The column that says what was chosen, or whether the animal responded.
    offered
        The stimuli offered in every trial.
    stimuli
        The columns that name the stimuli of each trial.
    side
        The column with the side on which the first stimulus stood; with `trial`, each stimulus.
    recode
        Values to read as others: "OLD=NEW", or {old: new}. A value recoded to itself, such as
        "NA=NA", is read as it is written.
    no_response
        Values of the choice column that mean a trial without a choice; with `counts`, a column.
    missing
        Values whose rows are left out; "COLUMN=VALUE" for one column only.
    yes
        Values of the choice column that mean a response to the first, or only, stimulus.
    count
        The column with the number of trials that each row stands for.
    counts
        The columns with the number of times each stimulus was chosen.
    total
        With `counts`, the column with the number tested; those who did not choose are the rest.
    times
        The columns with the time spent near each stimulus; with `trial`, one column.
    trial
        The columns that identify a trial, where each stimulus of a trial has a row of its own.
    id
        The column that identifies the chooser, to allow for repeated trials.
    animal_per_row
        Each row of counts is a different animal, whatever the other columns suggest.
    independent
        Every choice was made by a different animal, also within a row of `counts`.
    by
        The columns whose values split the trials into groups, which are fitted apart and compared.
    where
        Rows to keep: "COLUMN=VALUE" (or !=, <, <=, >, >=), or {column: value or values}.
    table
        The Excel sheet or R object to read.
    matrix
        "rows-win" or "columns-win", if the table is a matrix of wins.
    traits
        Columns of measured traits: COLUMN for the first stimulus, or FIRST:SECOND:... for each.
    predictors
        A formula of columns that may change the preference, such as "genotype * age".
    join
        A second table, or a list of them, with more columns for `traits`, `predictors`, `by` and
        `where`: a DataFrame, a file, a sheet of the trials' own file, or "FILE#SHEET".
    on
        For each second table, its column that names the stimuli or the animals; "COLUMN=KEY" also
        gives the column of the trials that holds those names.
    latency
        The column with the time taken to choose.
    never
        Values of the latency column that are no time but stand for "never", such as 9999.
    skip_rows
        Rows to leave out, numbered as the spreadsheet shows them: "26,30-32". Or a kind of
        doubtful row: "summaries", "hidden", "formulas" or "overlong".
    keep_rows
        Rows to read as trials whatever they look like, given in the same way.
    header_row
        The row with the column names, where it is not found unaided.
    decimal
        The decimal mark, "point" or "comma", where a number such as 1,234 leaves it open.
    case
        "distinguish" or "ignore", for names that differ only in case, such as AA, Aa and aa.
    clock
        "m:ss" or "h:mm", where a time such as 10:00 could be minutes or hours.
    method
        "jeffreys" (penalised likelihood, the default for the plain model) or "ml" (maximum
        likelihood, the default for the others).
    model
        "plain", or how two-choice tests depart from it: "shift", "gain", "shift+gain" or "shared".
        All are compared whichever is chosen.
    shape
        "linear" or "peaked", for the preference function of `traits`.
    reference
        The stimulus that stands at 0 when non-responses were not recorded.
    bootstrap
        The number of simulated experiments that calibrate the tests of fit; 0 uses χ² alone.
    seed
        For the bootstrap. If it is left out, one is drawn and reported.

    Returns
    -------
    Fit
        Print it, plot it, save it, or take its tables, such as `preferences`.

    Examples
    --------
    >>> import pandas as pd
    >>> trials = pd.DataFrame({"pick": ["red"] * 14 + ["white"] + ["none"] * 5})
    >>> result = fit(trials, choice="pick", offered="red,white", no_response="none")
    >>> result.preferences["estimate"].round(2).tolist()
    [0.54, -1.11]
    """
    given = locals()
    options = ReadOptions(**{field.name: given[field.name] for field in fields(ReadOptions)})
    unset = {"method": None, "model": "plain", "reference": None, "bootstrap": 0, "seed": None}
    for name, default in unset.items():
        if times is not None and given[name] != default:
            raise InputError(f"--{name} applies to choices, and not to --times; leave it out")
    if bootstrap or seed is not None:
        seed = choose_seed(seed)
    method = method or ("jeffreys" if model == "plain" else "ml")
    settings = FitSettings(method, model, shape, reference, bootstrap, seed)
    if shape != "linear" and traits is None:
        raise InputError("--shape needs --traits as well")

    inputs = () if isinstance(data, pd.DataFrame) else (expand_home(data).absolute(),)
    trials = read_trials(data, options)
    # The provenance names each second table, and cannot hold a data frame.
    options = replace(options, join=list(trials.joined) or None)
    return analyse(trials, options, settings, (*inputs, *filter(None, trials.joined.values())))
