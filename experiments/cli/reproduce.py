"""`matechoice reproduce`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments import reproduce as job
from experiments.cli.common import AsJson, Overwrite, Seed, finish, print_table

if TYPE_CHECKING:
    from experiments.report.study import Report


def reproduce(
    papers: Annotated[
        list[str] | None,
        typer.Argument(metavar=f"[{'|'.join(job.SCRIPTS)}]", help="All three by default."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="By default a new folder, matechoice-report."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer animals, for a look.")] = False,
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Redraw the papers' figures, test their claims, and write one report."""
    report = job.reproduce(*papers or (), out=out, quick=quick, rng=seed, overwrite=overwrite)
    finish(report, None, as_json, _print_claims, saved=report.path)


def _print_claims(report: "Report") -> None:
    print_table(report.claims[["paper", "verdict", "claim"]])
