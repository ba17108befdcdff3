"""`matechoice sweep`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analysis.wording import counted
from experiments.cli.common import AsJson, Plugins, load_plugins, print_json, print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from experiments.sweep.results import SweepResult

ROWS_SHOWN = 60
ROWS_IN_JSON = 10_000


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
        print_json(estimate._asdict()) if as_json else print(estimate)
        return

    from experiments.sweep import run

    try:
        result = run.sweep(
            checked, folder, workers=workers, scheduler=scheduler, csv=csv, report=report
        )
    except KeyboardInterrupt:
        say(f"stopped; finished runs are kept in {folder}, and the same command resumes")
        raise typer.Exit(130) from None
    _print_json(result) if as_json else _print_tables(result)
    say(f"wrote {folder / 'report.html' if report else folder}")
    if result.failed:
        raise typer.Exit(1)


def _print_json(result: "SweepResult") -> None:
    summary, indices = result.summary, result.sensitivity
    print_json(
        {
            "model": result.model,
            "seed": result.seed,
            "version": result.version,
            "out": str(result.folder),
            "runs": result.finished + result.failed,
            "new": result.new,
            "failed": result.failed,
            "summary": summary.to_dict("records") if len(summary) <= ROWS_IN_JSON else None,
            "sensitivity": None if indices is None else indices.to_dict("records"),
            "notes": result.notes,
        }
    )


def _print_tables(result: "SweepResult") -> None:
    runs = counted(result.finished + result.failed, "run")
    print(f"{result.model}, seed {result.seed}: {runs}, {result.new:,} of them new\n")
    if result.sensitivity is None:
        _print_head(result.summary, "summary.csv", {"se": ".2g"})
    else:
        table = result.sensitivity
        shown = table.drop(columns=table.filter(regex="_theory$").columns)
        _print_head(shown, "sensitivity.csv", dict.fromkeys(shown.loc[:, "first_order":], ".3f"))


def _print_head(table: "pd.DataFrame", file: str, formats: dict[str, str]) -> None:
    shown = ROWS_SHOWN if len(table) <= ROWS_SHOWN else ROWS_SHOWN // 3
    print_table(table.head(shown), formats)
    if len(table) > shown:
        print(f"... and {len(table) - shown:,} more rows in {file}")
