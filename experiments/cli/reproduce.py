"""`matechoice reproduce`"""

from pathlib import Path
from typing import Annotated

import typer

from abm.version import __version__
from experiments import reproduce as job
from experiments.cli.common import AsJson, Overwrite, Seed, print_json, print_table, say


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
    if as_json:
        print_json(
            {
                "seed": report.seed,
                "version": __version__,
                "quick": quick,
                "report": str(report.path),
                "verdicts": {study.name: study.verdicts for study in report.studies},
                "claims": report.claims.to_dict("records"),
            }
        )
    else:
        print_table(report.claims[["paper", "verdict", "claim"]])
    say(f"wrote {report.path}")
