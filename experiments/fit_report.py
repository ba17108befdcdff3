"""A fit, saved: its tables, its figures, a report to read and `fit.json` to plan from."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from analysis.estimation.counts import places
from analysis.fitting.plots import KINDS
from analysis.fitting.result import TABLES, Fit
from analysis.fitting.sections import Section, heading
from experiments.output import Output, json_text
from experiments.report.page import Block, Heading, Notice, Panel, Table, page

_FIGURES = {
    "traits": (
        "The preference function",
        "Lines are fitted, with 95% bands, the other traits being at their means. Points show what "
        "the trials in each range of the trait say (partial residuals, with 95% intervals).",
    ),
    "preferences": ("Preferences", "Estimates with 95% intervals."),
    "choices": (
        "Observed and fitted choices",
        "The share of trials with each outcome, beside the chance that the fit gives it.",
    ),
    "latency": (
        "Latency against the ease of the choice",
        "Responders only. If harder choices are slower, the points fall to the right.",
    ),
}


def save_fit(result: Fit, out: str | Path, overwrite: bool = False) -> Path:
    """Write a fit's tables, figures, `fit.json` and report, and return the report's path."""
    return write_fit(result, fit_output(out, overwrite))


def fit_output(out: str | Path, overwrite: bool) -> Output:
    """The folder for a fit, checked before any work."""
    files = ["fit.json", "report.html", "methods.txt", "tallies.csv"]
    files += [f"{name}.csv" for name in TABLES]
    files += [f"{name}.{kind}" for name in _FIGURES for kind in ("png", "pdf", "csv")]
    return Output("fit", out, overwrite=overwrite, files=files)


def write_fit(result: Fit, output: Output) -> Path:
    panels = [
        Panel(kind, title, caption, result.plot(kind), table)
        for kind, (title, caption) in _FIGURES.items()
        if len(table := getattr(result, KINDS[kind][0]))
    ]
    given = asdict(result.options) | asdict(result.settings)
    parameters = {"source": result.account.source}
    parameters |= {name: value for name, value in given.items() if value is not None}
    tallies, seed = _tallies(result), result.settings.seed
    blocks = list(_blocks(result, tallies, panels))
    files = {name: data for panel in panels for name, data in panel.files().items()}
    title = "Preferences from choice trials"
    html = page(title, blocks, seed=seed, parameters=parameters, files=files)

    output.write("fit.json", json_text(result.to_dict()))
    output.write_all(files)
    for name, table in {"tallies": tallies, **result.tables}.items():
        if name != "curves" and f"{name}.csv" not in files:  # those went with their figures
            output.table(name, table)
    output.write("methods.txt", result.methods + "\n")
    path = output.write("report.html", html)
    output.finish(seed=seed, parameters=parameters)
    return path


def _tallies(result: Fit) -> pd.DataFrame:
    """The tallies in the layout that `fit` reads without flags."""
    tallies = result.account.tallies
    table = pd.DataFrame({"group": [t.group for t in tallies]} if len(result.groups) > 1 else {})
    letters = places(result.trials.table)
    stimuli, chosen = ([getattr(t, field) for t in tallies] for field in ("stimuli", "chosen"))
    for word, rows, kind in (("stimulus", stimuli, object), ("chose", chosen, "Int64")):
        cells = pd.DataFrame([(*row, *[None] * (len(letters) - len(row))) for row in rows])
        table[[f"{word}_{letter}" for letter in letters]] = cells.astype(kind)
    return table.assign(no_response=pd.array([t.no_response for t in tallies], "Int64"))


def _blocks(result: Fit, tallies: pd.DataFrame, panels: list[Panel]) -> Iterator[Block]:
    yield Heading("What was read")
    yield from result.account.text().partition("\n\n")[0].splitlines()
    yield Table("Tallies", tallies)
    yield from (Notice(text) for section in result.sections for text in section.titled_warnings)
    yield Heading("Figures")
    yield from panels
    group: str | None = ""
    for section in result.sections:
        if section.group != group:
            group = section.group
            yield Heading(group or ("Results" if len(result.groups) == 1 else "All groups"))
        yield from _section(section)
    yield Heading("Methods, ready to adapt")
    yield result.methods


def _section(section: Section) -> Iterator[Block]:
    sentences = [*section.findings, *section.warnings]
    if section.table is None:
        yield Table(section.title, pd.DataFrame(), "\n\n".join(sentences))
    else:
        table = section.table.rename(columns=heading)
        for name in table.select_dtypes("float"):
            digits = ".2g" if name.endswith("P") else f"z{section.digits}"
            table[name] = [float(format(value, digits)) for value in table[name]]
        yield Table(section.title, table, section.lead)
        yield from sentences
