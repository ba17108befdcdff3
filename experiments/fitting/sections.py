"""The results in reading order, as words and small tables for a terminal or a page."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from analysis.formatting import NumberFormat, format_table
from analysis.preferences.groups import FitSettings, GroupFit
from analysis.preferences.predictors import Predictors
from analysis.preferences.scale import LEVEL, Scale
from analysis.preferences.traits import PreferenceFunction
from experiments.fitting import individuals, words
from experiments.fitting.effects import (
    IN_INTERACTIONS,
    at_baseline,
    effect_name,
    kinds_in_words,
    quantity_name,
)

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


def choice_sections(
    groups: Sequence[GroupFit], settings: FitSettings, predictors: Predictors | None
) -> list[Section]:
    """Each group's results, and then how their individuals differ."""
    sections = [
        replace(section, group=group.name if len(groups) > 1 else None)
        for group in groups
        for section in _group_sections(group, settings, predictors)
    ]
    if any(group.main_fit.uncertainty.individuals for group in groups):
        findings = list(individuals.findings(groups[0].variation)) if groups[0].variation else []
        sections.append(Section("Individuals", "", None, findings, [*individuals.warnings(groups)]))
    return sections


def _group_sections(
    group: GroupFit, settings: FitSettings, predictors: Predictors | None
) -> list[Section]:
    sections: list[Section] = []
    if predictors:
        tests = group.tests.rename(columns={"statistic": "likelihood ratio"})
        what = f"The change in {group.acts_on}, in noise SDs,"
        sections += effect_sections(group.effects, tests, predictors, what)
    if group.scale:
        sections += _scale(group.scale, settings.method, group, predictors)
    if group.function:
        sections.append(_function(group.function, named=group.scale is not None))
    if len(group.side_bias):
        sections.append(_side_bias(group.side_bias))
    elif group.sides and group.main_fit.pooled.rows.sizes.max() > 1:
        why = words.SIDES_TOO_LARGE if group.too_large_for_sides else words.SIDES_UNTOLD
        sections.append(Section("Side bias", findings=[why]))
    if group.latency is not None:
        findings = [words.latency(row) for row in group.latency.itertuples()]
        sections.append(Section("Latency", findings=findings or ["No response was timed."]))
    return sections


def effect_sections(
    effects: pd.DataFrame, tests: pd.DataFrame, predictors: Predictors, what: str
) -> Iterator[Section]:
    """The predictors' effects and tests. `what` begins the sentence that explains an effect."""
    lead = f"{what} for each unit of a number, or from a category's baseline, with 95% intervals."
    if (effects["term"] == "Intercept").any():
        lead += " The intercept is its value with every number at 0 and every category at baseline."
    if any(len(term.factors) > 1 for term in predictors.terms):
        lead += f" {IN_INTERACTIONS}"
    warnings = []
    if effects.get("one_sided", pd.Series()).any():
        warnings.append(
            "One-sided effect: the predictors foretell some outcome without fail, so the trials "
            "set a bound on one side only. Quote the near end of the interval."
        )
    table = _flagged(effects.assign(term=effects["term"].map(effect_name)))
    yield Section(
        "Effects", f"{lead} {kinds_in_words(predictors)}", table, [], warnings, None, "#.4g"
    )
    lead = "Each term is tested given the others, but for the interactions that contain it."
    table = tests.assign(term=tests["term"].map(effect_name))
    yield Section("Tests of the predictors", lead, table, digits=".2f")


def _side_bias(bias: pd.DataFrame) -> Section:
    lead = (
        "The lead, in noise SDs, that a stimulus gains by standing on this side. It is from a fit "
        "with the sides added; the other results pool them."
    )
    warnings = [
        f"Animals favour the side {row.side if row.estimate > 0 else row.against!r} "
        f"({words.p_text(row.p_value)}). A stimulus that stood there more often than its rivals "
        "looks better than it is."
        for row in bias[bias["p_value"] < LEVEL / len(bias)].itertuples()
    ]
    return Section("Side bias", lead, bias, [], warnings)


def _scale(
    scale: Scale, method: str, group: GroupFit, predictors: Predictors | None
) -> Iterator[Section]:
    table = scale.estimates.rename_axis("stimulus").reset_index()
    if len(table) > TESTS_IN_WORDS:  # too many to look through, so the favourites come first
        table = table.sort_values("estimate", ascending=False, kind="stable")
    if scale.reference is not None:  # the scale of a Bradley-Terry probit regression
        table.insert(4, "probit", table["estimate"] / np.sqrt(2))
    lead, averaged = words.scale_meaning(scale), []
    if group.individual_sd:
        averaged.append("the animals")
    if predictors:
        lead += f" They hold {at_baseline(predictors)}."
        averaged.append("the predictors' values in these trials")
    yield Section("Preferences", lead, _flagged(table), [], [*words.one_sided(scale, method)])
    tests = len(scale.tests.offered)
    findings = [words.chance(scale, test) for test in range(min(tests, TESTS_IN_WORDS))]
    if tests > TESTS_IN_WORDS:
        findings.append(f"And {tests - TESTS_IN_WORDS:,} more tests; --out gives them all.")
    if averaged:
        findings.append(f"These are averages over {' and '.join(averaged)}.")
    yield Section("Fitted chances", findings=findings)
    if 0 < len(scale.pairs) <= TESTS_IN_WORDS:
        yield Section("Differences between stimuli", table=scale.differences)

    verdict = [words.goodness(scale, predicted=predictors is not None)]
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
    return Section("Preference function", lead, _flagged(table), findings, warnings, digits="#.4g")


def between_groups(
    tests: pd.DataFrame, differences: pd.DataFrame, ratio: str = "chi-square"
) -> list[Section]:
    if tests.empty and differences.empty:
        return []
    lead = "The first group less the second; Holm's P allows for the number of comparisons."
    tests = tests.assign(differ_in=tests["differ_in"].map(quantity_name))
    findings = [words.group_test(row, ratio) for row in tests.itertuples()]
    if differences.empty:
        return [Section("Between groups", findings=findings)]
    noise = differences["difference"].abs() < 1e-6 * (differences["high"] - differences["low"])
    differences = differences.assign(difference=differences["difference"].mask(noise, 0.0))
    differences["quantity"] = differences["quantity"].map(quantity_name)
    digits = "#.4g" if differences["quantity"].str.match("(slope|effect) of ").any() else ".3f"
    return [Section("Between groups", lead, differences, findings, digits=digits)]


def _flagged(table: pd.DataFrame) -> pd.DataFrame:
    flags = table.get("one_sided", pd.Series())
    table = table.drop(columns="one_sided", errors="ignore")
    return table.assign(note=np.where(flags, "one-sided", "")) if flags.any() else table


def plain_text(sections: Sequence[Section]) -> str:
    """The sections for a terminal. An introduction is given once, however many groups share it."""
    lines: list[str] = []
    group, said = None, set()
    for section in sections:
        if section.group != group:
            lines += [f"== {section.group or 'All groups'} ==", ""]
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
    names |= {"ratio_bootstrap_p": "bootstrap P", "probit_se": "probit SE", "within_df": "error df"}
    return names.get(column, column.replace("_", " "))


def _table_lines(table: pd.DataFrame, digits: str) -> list[str]:
    shown = table.head(ROWS_SHOWN).rename(columns=heading)
    formats: dict[str, NumberFormat] = {
        name: words.p_number for name in shown if name.endswith("P")
    }
    formats |= {name: "z.4g" for name in shown if name.endswith("df")}
    lines = format_table(shown, formats, f"z{digits}", missing="").split("\n")
    if len(table) > ROWS_SHOWN:
        lines.append(f"and {len(table) - ROWS_SHOWN:,} more; --out gives them all")
    return [f"    {line}" for line in lines]
