"""The commands that run a model: `models`, `run`, `sweep`, `serve` and `reproduce`."""

import sys
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from abm.errors import InputError
from experiments import reproduce as job
from experiments.cli.common import (
    AsJson,
    ModelName,
    Out,
    Overwrite,
    Plugins,
    Seed,
    Settings,
    Threads,
    check_settings,
    finish,
    load_plugins,
    print_json,
    print_settings,
    print_table,
    read_settings,
    say,
)
from experiments.output import Output, check_agents_fit
from experiments.server import serve as server

if TYPE_CHECKING:
    from analysis.results.result import Result
    from experiments.report.study import Report

RUN_FILES = ("outcomes.csv", "outcomes.png", "outcomes.pdf")
FIT_RUN_FILES = ("prediction.png", "prediction.pdf")


def models(
    model: Annotated[str | None, Argument(metavar="[MODEL]", help="Show this one.")] = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or one model's parameters, rules and outcomes."""
    import pandas as pd

    from abm.engine.setup import Setup
    from analysis.results.catalogue import describe, model_class, model_names

    load_plugins(plugin)
    if model is None:
        rows = [(name, _summary(model_class(name).__doc__)) for name in model_names()]
        tables = {"models": pd.DataFrame(rows, columns=["model", "about"])}
    else:
        kind = model_class(model)
        tables = {"parameters": describe(kind)}
        if book := kind.rulebook:
            rows = [(name, variants[0].summary) for name, variants in book.rules.items()]
            tables["rules"] = pd.DataFrame(rows, columns=[book.parameter, "meaning"])
        outcomes = [(name, *label) for name, label in Setup(kind, {}).labels.items()]
        tables["outcomes"] = pd.DataFrame(outcomes, columns=["outcome", "meaning", "unit"])
    if as_json:
        named = {"model": model} if model else {}
        print_json(named | {name: table.to_dict("records") for name, table in tables.items()})
        return
    for table in tables.values():
        print_table(table)
        print()


def _summary(docstring: str | None) -> str:
    return (docstring or "").strip().partition("\n")[0]


def run(
    model: ModelName,
    settings: Settings = None,
    seed: Seed = None,
    engine: Annotated[
        str, Option(metavar="compiled|mesa", help="As machine code, or as Mesa agents.")
    ] = "compiled",
    threads: Threads = None,
    out: Out = None,
    agents: Annotated[bool, Option("--agents", help="Also write one row an agent.")] = False,
    overwrite: Overwrite = False,
    plugin: Plugins = None,
    fit: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the chorus: take the stimuli and females of this fit."),
    ] = None,
    stimuli: Annotated[
        str | None, Option(metavar="A,B", help="With --fit: the callers; by default one of each.")
    ] = None,
    group: Annotated[str | None, Option(help="With --fit: one of its groups.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run one simulation, and print its outcomes beside their theory."""
    values, output = read_settings(settings, *["stimuli", "group"] if fit else []), None
    if fit is None and (stimuli, group) != (None, None):
        raise InputError("--stimuli and --group pick from a saved fit; give --fit too")
    if fit and model != "chorus":
        raise InputError(f"--fit gives its preferences to the chorus, and not to {model}")
    if out or agents:
        files = RUN_FILES + (FIT_RUN_FILES if fit else ())
        output = Output("run", out, overwrite=overwrite, files=files, inputs=plugin, agents=agents)

    from analysis.results.simulation import simulate

    load_plugins(plugin)
    setup = check_settings(model, values)
    if agents:
        check_agents_fit(setup.design)
    values |= {"engine": engine, "rng": seed, "threads": threads}  # simulate checks them
    if fit:
        from experiments.fitting.agents import simulate_fit

        result: Result = simulate_fit(fit, stimuli=stimuli, group=group, **values)
    else:
        result = simulate(model, **values)
    finish(result, output, as_json, _print_run)


def _print_run(result: "Result") -> None:
    from analysis.results.result import NUMBER_FORMATS

    print_settings(f"{result.model}, seed {result.seed}", result.parameters)
    print_table(result.table(), NUMBER_FORMATS)


def sweep(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The model and its values.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="By default FILE-results. Runs already there are kept."),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="One a core by default; results are the same.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this dask scheduler.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the file, count its runs and time a few.")
    ] = False,
    csv: Annotated[bool, Option("--csv", help="Also write the runs as CSV.")] = False,
    report: Annotated[bool, Option(help="Draw the figures and report.html.")] = True,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Run a parameter sweep, or finish one that was stopped or extended."""
    from experiments.sweep.file import read

    checked = read(file)  # before the slow imports, so that a bad file is refused at once
    folder = out or Path(f"{file.stem}-results")
    load_plugins(plugin)
    if dry_run:
        from experiments.sweep.estimate import estimate_sweep

        estimate = estimate_sweep(checked, folder, workers=workers, scheduler=scheduler)
        print_json(estimate.to_dict()) if as_json else print(estimate)
        return

    from experiments.sweep.run import sweep as run_sweep

    try:
        result = run_sweep(
            checked, folder, workers=workers, scheduler=scheduler, csv=csv, report=report
        )
    except KeyboardInterrupt:
        say(f"stopped; finished runs are kept in {folder}, and the same command resumes")
        raise Exit(130) from None
    saved = result.folder / "report.html" if report else result.folder
    # The notes were printed by the sweep.
    finish(result, None, as_json, lambda found: print(found.text()), notes=False, saved=saved)
    if result.failed:
        raise Exit(1)


def serve(
    model: ModelName = "search",
    settings: Settings = None,
    port: Annotated[int, Option(help="On this computer; 0 takes a free one.")] = server.PORT,
    seed: Seed = None,
    plugin: Plugins = None,
    browse: Annotated[bool, Option("--open", help="Open the page in a browser.")] = False,
    as_json: AsJson = False,
) -> None:
    """Watch each model's animals in a browser, and their outcomes converge on theory."""

    def ready(url: str) -> None:
        server.announce(url)
        if as_json:
            print_json({"url": url})
            sys.stdout.flush()
        if browse:
            webbrowser.open(url)

    values = read_settings(settings, "port", "plugin")
    load_plugins(plugin)
    if values:
        check_settings(model, values)
    server.serve(model, port=port, rng=seed, ready=ready, **values)


def reproduce(
    papers: Annotated[
        list[str] | None,
        Argument(metavar=f"[{'|'.join(job.SCRIPTS)}]", help="All three by default."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="By default a new folder, matechoice-report."),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Fewer animals, for a look.")] = False,
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Redraw the papers' figures, test their claims, and write one report."""
    report = job.reproduce(*papers or (), out=out, quick=quick, rng=seed, overwrite=overwrite)
    finish(report, None, as_json, _print_claims, saved=report.path)


def _print_claims(report: "Report") -> None:
    print_table(report.claims[["paper", "verdict", "claim"]])
