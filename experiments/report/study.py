"""A paper, studied: its figures redrawn, its claims measured and its formulas corrected."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

import pandas as pd

from abm.errors import unknown
from experiments.output import Output, table_file
from experiments.report.page import Panel, render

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
    """What a paper says, where it was tested, what was measured there, and the verdict."""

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
    """All that is reported about one paper.

    A blank line in `summary` starts a paragraph. Each of `corrections` is (place in the paper,
    what is wrong, the correct form). `tables` holds further tables by their titles. `premise`
    stands above the claims, and gives in a few sentences the terms that they use.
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

    def files(self, pdf: bool = True) -> dict[str, bytes]:
        """The contents of this study's folder by name: its figures, drawn, and its tables."""
        files: dict[str, bytes] = {}
        for panel in self.panels:
            files |= panel.files(f"{self.name}/", pdf)
        for title, table in self.tables.items():
            words = re.findall(r"\w+", title.lower())
            files |= table_file(f"{self.name}/table-{'-'.join(words)[:100]}", table)
        return files

    def save(self, out: str | Path | None = None, overwrite: bool = False) -> Path:
        """Write the report, the figures and their tables, and return the path of the report."""
        output = Output.for_report(out, [self.name], overwrite)
        return Report.write([(self, self.files())], output, self.seed).path


@dataclass(frozen=True)
class Report:
    """One or more studies, and the `path` of the page that they were written to."""

    studies: Sequence[Study] = field(repr=False)
    seed: int | None
    path: Path

    @property
    def claims(self) -> pd.DataFrame:
        """Every claim with its verdict, one a row."""
        return _claims(self.studies)

    @classmethod
    def write(
        cls,
        drawn: Sequence[tuple[Study, Mapping[str, bytes]]],
        output: Output,
        seed: int | None,
        quick: bool = False,
    ) -> "Report":
        """Write the page, the claims and the corrections of these studies, and their `files`."""
        studies = [study for study, _ in drawn]
        files = {name: content for _, own in drawn for name, content in own.items()}
        html = render("studies.html", files, studies=studies, seed=seed, quick=quick)
        path = output.write_all({"report.html": html.encode(), **files})
        corrections = [(study.name, *row) for study in studies for row in study.corrections]
        columns = ["paper", "place", "problem", "correct_form"]
        output.table("corrections", pd.DataFrame(corrections, columns=columns))
        output.table("claims", _claims(studies))
        parameters = {study.name: dict(study.parameters) for study in studies}
        output.finish(seed=seed, parameters=parameters, quick=quick)
        return cls(studies, seed, path)


def _claims(studies: Sequence[Study]) -> pd.DataFrame:
    rows = [{"paper": study.name, **asdict(claim)} for study in studies for claim in study.claims]
    return pd.DataFrame(rows, columns=["paper", *(column.name for column in fields(Claim))])
