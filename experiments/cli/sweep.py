"""`matechoice sweep`"""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli.common import AsJson, Plugins, finish, load_plugins, print_json, say


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The model and its values.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="By default FILE-results. Runs already there are kept."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="One a core by default; results are the same.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this dask scheduler.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file, count its runs and time a few.")
    ] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Also write the runs as CSV.")] = False,
    report: Annotated[bool, typer.Option(help="Draw the figures and report.html.")] = True,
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

    from experiments.sweep import run

    try:
        result = run.sweep(
            checked, folder, workers=workers, scheduler=scheduler, csv=csv, report=report
        )
    except KeyboardInterrupt:
        say(f"stopped; finished runs are kept in {folder}, and the same command resumes")
        raise typer.Exit(130) from None
    saved = result.folder / "report.html" if report else result.folder
    # The notes were given by `run.sweep`.
    finish(result, None, as_json, lambda found: print(found.text()), notes=False, saved=saved)
    if result.failed:
        raise typer.Exit(1)
