"""The study of a paper, with its figures, claims and corrections, and the report on studies."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import pandas as pd

from abm.errors import unknown
from abm.version import __version__
from experiments.output import REPORT, Output, table_file
from experiments.report.page import Panel, render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Claim", "Panel", "Report", "Study", "Verdict", "by_parts", "by_share", "count"]

Verdict = Literal["holds", "partly", "fails", "untestable"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


def by_parts(*parts: bool) -> Verdict:
    """The verdict on a claim that says several things, each found true or false."""
    return "holds" if all(parts) else "partly" if any(parts) else "fails"


def by_share(true: pd.Series, enough: float = 0.8) -> Verdict:
    """A claim about many cases holds if true in `enough` of them, and partly in over a fifth."""
    return "holds" if true.mean() >= enough else "partly" if true.mean() > 0.2 else "fails"


def count(true: pd.Series) -> str:
    """In how many cases something is true, as in "3 of 5"."""
    return f"{true.sum()} of {len(true)}"


@dataclass(frozen=True)
class Claim:
    """One statement of a paper, and the verdict on it.

    Parameters
    ----------
    claim
        What the paper says.
    setting
        Where it was tested: the figure, the rule or the parameters.
    measured
        What was found there, in a sentence.
    verdict
        "holds", "partly", "fails" or "untestable".
    note
        Anything more that a reader needs.

    Examples
    --------
    >>> Claim("Choice pays.", "cost=0.04", "It gains 1.2 over no choice.", "holds").verdict
    'holds'
    """

    claim: str
    setting: str
    measured: str
    verdict: Verdict
    note: str = ""

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise unknown("verdict", self.verdict, VERDICTS)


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
        Its errors, each as (place in the paper, what is wrong, the correct form).
    tables
        Further tables, by their titles.
    seed, parameters
        What repeats the study.
    premise
        A few sentences above the claims that explain the terms in them.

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
    corrections: Sequence[tuple[str, str, str]] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict, repr=False)
    seed: int | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    premise: str = ""
    notes = ()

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
        rows = [{"paper": s.name, **asdict(claim)} for s in self.studies for claim in s.claims]
        return pd.DataFrame(rows, columns=["paper", *(column.name for column in fields(Claim))])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """`corrections` and `claims`."""
        rows = [(study.name, *row) for study in self.studies for row in study.corrections]
        corrections = pd.DataFrame(rows, columns=["paper", "place", "problem", "correct_form"])
        return {"corrections": corrections, "claims": self.claims}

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
