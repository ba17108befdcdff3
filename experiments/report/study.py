"""The study of a paper, with its figures, claims and remarks, and the report on studies."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm.errors import unknown
from abm.version import __version__
from experiments.output import REPORT, Output, table_file
from experiments.report.page import Panel, render
from experiments.report.verdicts import (
    VERDICTS,
    Claim,
    Finding,
    Verdict,
    by_parts,
    by_readings,
    by_share,
    count,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "Claim", "Finding", "Panel", "Report", "Study", "Verdict",
    "by_parts", "by_readings", "by_share", "count",
]  # fmt: skip

Remark = tuple[str, str, str]
"""A place in the paper, what is there, and what is used here."""
# Each list of remarks on the text, with the columns of its table.
REMARKS = {
    "corrections": ["place", "problem", "correct_form"],
    "damage": ["place", "in_our_copy", "read_as"],
    "choices": ["place", "question", "our_choice"],
}
CLAIM_COLUMNS = ["claim", "setting", "measured", "verdict", "note", "place", "pass_mark", "figure"]


@dataclass(frozen=True)
class Study:
    """All that is reported about one paper. `save(study, out)` writes it as a report.

    Parameters
    ----------
    name
        The name of its folder of figures and tables.
    title
        The question that the paper asks.
    citation
        The paper's reference, starting with its authors and year.
    summary
        The model and the experiment. A blank line starts a paragraph.
    panels
        Its figures, each a `Panel`.
    claims
        Its statements, each a `Claim`.
    corrections
        Errors in its printed formulas, each as (place, what is wrong, the correct form).
    tables
        Further tables, by their titles.
    seed, parameters
        What repeats the study.
    premise
        A few sentences above the claims that explain the terms in them.
    readings
        What each reading of the text is, by the name that the claims give it.
    findings
        Results that the paper does not claim, each a `Finding`.
    damage
        Probable faults of the copy that was read, each as (place, what it shows, how it is read).
    choices
        Modelling choices, each as (place, what the paper says or leaves open, what is done here).

    Examples
    --------
    >>> claim = Claim("Choice pays.", "cost=0.04", "It gains 1.2 over no choice.", "holds")
    >>> study = Study("smith", "Does choice pay?", "Smith (2020).", "A search.", claims=[claim])
    >>> (save(study, "smith-report") / "report.html").exists()
    True
    """

    name: str
    title: str
    citation: str
    summary: str
    panels: Sequence[Panel] = field(default=(), repr=False)
    claims: Sequence[Claim] = ()
    corrections: Sequence[Remark] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict, repr=False)
    seed: int | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    premise: str = ""
    readings: Mapping[str, str] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    damage: Sequence[Remark] = ()
    choices: Sequence[Remark] = ()
    notes = ()

    def __post_init__(self) -> None:
        panels = [panel.name for panel in self.panels]
        for figure in [c.figure for c in self.claims] + [f.figure for f in self.findings]:
            if figure and figure not in panels:
                raise unknown("figure", figure, panels)
        for claim in self.claims if self.readings else ():
            for reading in claim.readings.keys() - self.readings.keys():
                raise unknown("reading", reading, self.readings)

    @property
    def paper(self) -> str:
        """The citation as far as its year."""
        start = re.match(r".*?\d{4}\)?", self.citation)
        return start[0] if start else self.name

    @property
    def verdicts(self) -> dict[Verdict, int]:
        """How many claims got each verdict."""
        counts = Counter(claim.verdict for claim in self.claims)
        return {verdict: counts[verdict] for verdict in VERDICTS}

    @property
    def reading_scores(self) -> pd.DataFrame:
        """For each reading, the claims that were `tested` under it and how many of them `hold`.

        A reading `gives_all` if every claim that was tested by reading holds under it.
        """
        judged = [c.readings for c in self.claims if c.readings and c.verdict != "untestable"]
        rows = []
        for name, definition in self.readings.items():
            found = [readings[name] for readings in judged if name in readings]
            hold = found.count("holds")
            rows.append((name, definition, len(found), hold, 0 < hold == len(judged)))
        return pd.DataFrame(rows, columns=["reading", "definition", "tested", "hold", "gives_all"])

    def folder_files(self, pdf: bool = True) -> dict[str, bytes]:
        """The contents of this study's folder by name: its figures, drawn, and its tables."""
        files: dict[str, bytes] = {}
        for panel in self.panels:
            files |= panel.files(f"{self.name}/", pdf)
        for title, table in self.tables.items():
            words = re.findall(r"\w+", title.lower())
            files |= table_file(f"{self.name}/table-{'-'.join(words)[:100]}", table)
        return files

    def save(self, out: str | Path | None = None, overwrite: bool = False) -> Path:
        """As `save(study, out)`, by default in a new folder. Returns the path of the page."""
        return Output.for_report(out, [self.name], overwrite).save(self) / REPORT

    def figures(self) -> dict[str, "Figure"]:
        """The figures of its panels, by name."""
        return {panel.name: panel.figure for panel in self.panels}

    def to_dict(self) -> dict[str, Any]:
        """Its seed, verdicts and claims, as `matechoice reproduce --json` prints them."""
        return {k: v for k, v in Report([self], self.seed).to_dict().items() if k != "report"}

    def provenance(self) -> dict[str, Any]:
        """What repeats the study."""
        return Report([self], self.seed).provenance()

    def files(self) -> dict[str, str | bytes]:
        """The files of a report on this study alone, by name."""
        return Report([self], self.seed, study_files=self.folder_files()).files()


@dataclass(frozen=True)
class Report:
    """One or more studies, and the `path` of the page that they were written to.

    `study_files` holds the contents of their folders, as `Study.folder_files` gives them.
    """

    studies: Sequence[Study] = field(repr=False)
    seed: int | None
    path: Path = Path(REPORT)
    quick: bool = False
    study_files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    notes = ()

    @classmethod
    def write(
        cls,
        drawn: Sequence[tuple[Study, Mapping[str, bytes]]],
        output: Output,
        seed: int | None,
        quick: bool = False,
    ) -> "Report":
        """Save a report on these studies, each with its `folder_files`."""
        files = {name: content for _, own in drawn for name, content in own.items()}
        report = cls([study for study, _ in drawn], seed, quick=quick, study_files=files)
        return replace(report, path=output.save(report) / REPORT)

    @property
    def claims(self) -> pd.DataFrame:
        """Every claim with its verdict, one a row."""
        rows = [
            {"paper": s.name, **asdict(claim), "holds_under": "; ".join(claim.under("holds"))}
            for s in self.studies
            for claim in s.claims
        ]
        return pd.DataFrame(rows, columns=["paper", *CLAIM_COLUMNS, "holds_under"])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """`claims`, `readings`, `findings`, `corrections`, `damage` and `choices`."""
        readings = [
            (s.name, claim.claim, reading, verdict)
            for s in self.studies
            for claim in s.claims
            for reading, verdict in claim.readings.items()
        ]
        findings = [(s.name, *astuple(finding)) for s in self.studies for finding in s.findings]
        tables = {
            "claims": self.claims,
            "readings": pd.DataFrame(readings, columns=["paper", "claim", "reading", "verdict"]),
            "findings": pd.DataFrame(
                findings, columns=["paper", *(column.name for column in fields(Finding))]
            ),
        }
        for name, columns in REMARKS.items():
            rows = [(s.name, *row) for s in self.studies for row in getattr(s, name)]
            tables[name] = pd.DataFrame(rows, columns=["paper", *columns])
        return tables

    def figures(self) -> dict[str, "Figure"]:
        """Every study's figures, by names such as "castellano/figure-2"."""
        return {f"{s.name}/{panel.name}": panel.figure for s in self.studies for panel in s.panels}

    def to_dict(self) -> dict[str, Any]:
        """What `matechoice reproduce --json` prints."""
        return {
            "seed": self.seed,
            "version": __version__,
            "quick": self.quick,
            "report": str(self.path),
            "verdicts": {study.name: study.verdicts for study in self.studies},
            "claims": self.claims.to_dict("records"),
            "findings": self.tables["findings"].to_dict("records"),
        }

    def provenance(self) -> dict[str, Any]:
        """What repeats the report."""
        given = {study.name: dict(study.parameters) for study in self.studies}
        return {"command": "reproduce", "seed": self.seed, "parameters": given, "quick": self.quick}

    def files(self) -> dict[str, str | bytes]:
        """The page, the studies' folders and the tables, by name."""
        values = {"studies": self.studies, "seed": self.seed, "quick": self.quick}
        files: dict[str, str | bytes] = {REPORT: render("studies.html", self.study_files, **values)}
        files |= self.study_files
        for name, table in self.tables.items():
            files |= table_file(name, table)
        return files
