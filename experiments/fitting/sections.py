"""The results in reading order, as words and small tables for a terminal or a page."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from analysis.formatting import format_table
from analysis.preferences.groups import FitSettings, GroupFit
from analysis.preferences.scale import Scale
from analysis.preferences.traits import PreferenceFunction
from experiments.fitting import words

LINE_WIDTH = 100
TESTS_IN_WORDS = 15
ROWS_SHOWN = 60


@dataclass(frozen=True)
class Section:
    """A title, an introduction, a table, findings and warnings, in that order."""

    title: str
    lead: str = ""
    table: pd.DataFrame | None = None
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    group: str | None = None  # None if there is only one
    digits: str = ".3f"

    @property
    def titled_warnings(self) -> list[str]:
        return [w if self.group is None else f"{self.group}: {w}" for w in self.warnings]


def group_sections(group: GroupFit, settings: FitSettings, several: bool) -> list[Section]:
    sections = list(_scale(group.scale, settings.method)) if group.scale else []
    if group.function:
        sections.append(_function(group.function, named=group.scale is not None))
    if group.latency is not None:
        findings = [words.latency(row) for row in group.latency.itertuples()]
        sections.append(Section("Latency", findings=findings or ["No response was timed."]))
    return [replace(section, group=group.name) for section in sections] if several else sections


def _scale(scale: Scale, method: str) -> Iterator[Section]:
    table = scale.estimates.rename_axis("stimulus").reset_index()
    if len(table) > TESTS_IN_WORDS:  # too many to look through, so the favourites come first
        table = table.sort_values("estimate", ascending=False, kind="stable")
    if scale.reference is not None:  # the scale of a Bradley-Terry probit regression
        table.insert(4, "probit", table["estimate"] / np.sqrt(2))
    yield Section(
        "Preferences",
        words.scale_meaning(scale),
        _flagged(table),
        [*words.repeats(scale.uncertainty)],
        [*words.one_sided(scale, method), *words.few_individuals(scale.uncertainty)],
    )
    tests = len(scale.tests.offered)
    findings = [words.chance(scale, test) for test in range(min(tests, TESTS_IN_WORDS))]
    if tests > TESTS_IN_WORDS:
        findings.append(f"And {tests - TESTS_IN_WORDS:,} more tests; --out gives them all.")
    yield Section("Fitted chances", findings=findings)
    if 0 < len(scale.pairs) <= TESTS_IN_WORDS:
        yield Section("Differences between stimuli", table=scale.differences)

    verdict = [words.goodness(scale)]
    poor = scale.goodness.verdict in ("fails", "doubtful")
    yield Section("Goodness of fit", findings=[] if poor else verdict, warnings=verdict * poor)
    if len(scale.models) > 1:
        table = scale.models.drop(columns=["log_likelihood", "p_value"]).dropna(axis=1, how="all")
        lead = "By maximum likelihood; ratio is the likelihood ratio against the plain model."
        yield Section("Models compared", lead, table, [words.best_model(scale)], digits=".2f")


def _function(function: PreferenceFunction, named: bool) -> Section:
    table = function.slopes
    lead = "Preference (in noise SDs) gained for each unit of a trait"
    lead += ", at its mean" if function.shape == "peaked" else ""
    lead += ", with the other traits held fixed." if len(function.traits) > 1 else "."
    if "probit_slope" in table:
        lead += " The probit slope, this over root 2, is that of a probit regression of the choice."
    findings = [*words.intercepts(function), *words.shape(function)]
    findings.append(f"The log likelihood is {function.fit.log_likelihood:.3f}.")
    warnings = []
    if function.fit.one_sided.any():
        warnings.append(
            "One-sided result: some outcome never happened, or the traits predict it without fail. "
            "The Jeffreys penalty keeps the estimates finite, and their size is uncertain."
        )
    if not named:
        findings.append("The named stimuli met too seldom to be given a preference each.")
        findings.extend(words.repeats(function.uncertainty))
        warnings.extend(words.few_individuals(function.uncertainty))
    return Section("Preference function", lead, _flagged(table), findings, warnings, digits="#.4g")


def between_groups(tests: pd.DataFrame, differences: pd.DataFrame) -> list[Section]:
    if tests.empty and differences.empty:
        return []
    lead = "The first group less the second; Holm's P allows for the number of comparisons."
    findings = [words.group_test(row) for row in tests.itertuples()]
    if differences.empty:
        return [Section("Between groups", findings=findings)]
    noise = differences["difference"].abs() < 1e-6 * (differences["high"] - differences["low"])
    differences = differences.assign(difference=differences["difference"].mask(noise, 0.0))
    digits = "#.4g" if differences["quantity"].str.startswith("slope of ").any() else ".3f"
    return [Section("Between groups", lead, differences, findings, digits=digits)]


def _flagged(table: pd.DataFrame) -> pd.DataFrame:
    flags = table["one_sided"]
    table = table.drop(columns="one_sided")
    return table.assign(note=np.where(flags, "one-sided", "")) if flags.any() else table


def plain_text(sections: Sequence[Section]) -> str:
    """The sections for a terminal. An introduction is given once, however many groups share it."""
    lines: list[str] = []
    group, said = None, set()
    for section in sections:
        if section.group not in (None, group):
            lines += [f"== {section.group} ==", ""]
        group = section.group
        lines.append(section.title)
        if section.lead not in said:
            lines += _wrapped(section.lead)
            said.add(section.lead)
        if section.table is not None:
            lines += _table_lines(section.table, section.digits)
        for sentence in (*section.findings, *(f"Warning: {w}" for w in section.warnings)):
            lines += _wrapped(sentence)
        lines.append("")
    return "\n".join(lines[:-1])


def _wrapped(sentence: str) -> list[str]:
    lines = textwrap.wrap(sentence, LINE_WIDTH - 2, break_on_hyphens=False, break_long_words=False)
    return [f"  {line}" for line in lines]


def heading(column: str) -> str:
    """A column's name as a reader would write it."""
    names = {"p_value": "P", "p_holm": "Holm's P", "ratio_p": "P", "aic": "AIC", "se": "SE"}
    names |= {"ratio_bootstrap_p": "bootstrap P", "probit_se": "probit SE"}
    return names.get(column, column.replace("_", " "))


def _table_lines(table: pd.DataFrame, digits: str) -> list[str]:
    shown = table.head(ROWS_SHOWN).rename(columns=heading)
    p_values = {name: words.p_number for name in shown if name.endswith("P")}
    lines = format_table(shown, p_values, f"z{digits}", missing="").split("\n")
    if len(table) > ROWS_SHOWN:
        lines.append(f"and {len(table) - ROWS_SHOWN:,} more; --out gives them all")
    return [f"    {line}" for line in lines]
