"""A running model as text: its table of outcomes, its CSV files and the command to repeat it."""

import math
import shlex
from typing import Any

import pandas as pd

from abm.compiler.sources import is_built_in
from abm.engine import runner, tables
from abm.engine.model import Model
from abm.version import __version__
from analysis.formatting import format_cell
from analysis.results.catalogue import as_typed
from analysis.results.result import Result
from analysis.results.simulation import result_of
from experiments.output import FORMAT, csv_text
from experiments.plugins import loaded_plugins
from experiments.report.page import as_sentence
from experiments.server.views.common import cached_per_model, final_theory

OUTCOMES_SHOWN = 16  # a chorus has two for each caller


def run_line(model: Model[Any]) -> str:
    """The `matechoice run` command that gives this run's outcomes, bit for bit."""
    setup, values = model.setup, model.parameters
    given = [name for name in values if name in setup.world.model_fields_set]
    words = [f"{name}={as_typed(values[name])}" for name in given if values[name] is not None]
    words += ["--seed", str(model.seed)]
    if model.own_python(setup):
        words += ["--engine", "mesa"]
    functions = setup.model.design, setup.model.step, setup.kind.step, *setup.stand_ins.values()
    scripts = {each.__code__.co_filename for each in functions if not is_built_in(each)}
    if scripts or not is_built_in(setup.model):  # `run` must be told where the user's code is
        for file in loaded_plugins() or sorted(scripts):
            words += ["--plugin", file]
    return shlex.join(["matechoice", "run", model.name, *words])


@cached_per_model
def final_result(model: Model[Any]) -> Result:
    """The outcomes of a finished model, with those of its other replicates if it has any."""
    setup = model.setup
    if setup.design.replicates == 1 or model.own_python(setup):
        return result_of(model)
    return Result(setup, model.seed, runner.run(setup, model.seed))


def outcome_rows(model: Model[Any]) -> tuple[list[dict[str, str]], list[str]]:
    """The table of outcomes as text, and the notes beneath it. z waits for the end of the run."""
    pools = model.setup.design.replicates
    if model.running:
        outcomes, expected, scores = model.outcomes, final_theory(model), {}
        notes = ["Theory is for the end of the run.", expected.note]
    else:
        result = final_result(model)
        outcomes, expected = result.outcomes, result.theory
        scores = dict(result.table().set_index("outcome")["z"])
        notes = ["The plots show the first replicate." if pools > 1 else "", *result.notes]
    names = [n for n in outcomes if n != "unfinished" and not n.rpartition("matings_")[2].isdigit()]
    if len(names) > OUTCOMES_SHOWN:
        names = [*names[: OUTCOMES_SHOWN // 2], *names[-OUTCOMES_SHOWN // 2 :]]
        notes.append("The CSV holds the other outcomes.")
    if any(name in expected.yardstick and name not in expected.values for name in names):
        notes.append(f"In brackets: {expected.yardstick_name.replace('_', ' ')}.")
    rows = [
        {
            "name": name,
            "meaning": "{} ({})".format(*model.setup.labels[name]).removesuffix(" ()"),
            "agents": _number(outcomes[name].value),
            "SE": _number(round(outcomes[name].se, 14), ".2g"),
            "theory": f"({_number(expected.yardstick[name])})"
            if name in expected.yardstick and name not in expected.values
            else _number(expected.values.get(name, math.nan)),
            "z": _number(scores.get(name, math.nan), "+.1f"),
        }
        for name in names
    ]
    return rows, [as_sentence(note) for note in notes if note]


def _number(value: float, number_format: str = "") -> str:
    number_format = number_format or (".4g" if abs(value) >= 0.1 else ".3g")
    return format_cell(float(value), number_format, missing="–").replace("-", "−")


def outcomes_csv(model: Model[Any]) -> str:
    """What the DataCollector holds: the outcomes after each step."""
    table = pd.DataFrame({name: pd.Series(values[:], dtype=float)
                          for name, values in model.datacollector.model_vars.items()})  # fmt: skip
    table.index = pd.RangeIndex(1, len(table) + 1, name="step")
    table.insert(0, "clock", table.index * model.setup.design.tick, allow_duplicates=True)
    return _with_provenance(table, model)


def agents_csv(model: Model[Any], group: int = 0) -> str:
    """One row for each animal of a group, as she is now."""
    rows, kind = model.population.groups[group].copy(), model.setup.design.groups[group].kind
    return _with_provenance(tables.as_table(rows, kind), model)


def _with_provenance(table: pd.DataFrame, model: Model[Any]) -> str:
    made_by = {"run_seed": model.seed, "run_command": run_line(model), "run_version": __version__}
    return csv_text(table.assign(**made_by, run_format=FORMAT))
