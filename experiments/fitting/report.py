"""A fit's report: the answer, what was read, the figures, the results and the methods."""

from collections.abc import Iterator, Sequence

import pandas as pd

from experiments.fitting.sections import Section, heading
from experiments.report.page import Block, Heading, Notice, Panel, Table
from experiments.trials.account import Account


def blocks(
    account: Account,
    tallies: pd.DataFrame,
    panels: Sequence[Panel],
    sections: Sequence[Section],
    methods: str,
) -> Iterator[Block]:
    """The page beneath its title and the answer."""
    yield from (Notice(warning) for section in sections for warning in section.titled_warnings)
    yield Heading("What was read")
    yield from account.text().partition("\n\n")[0].splitlines()
    yield Table("Tallies", tallies)
    yield Heading("Figures")
    yield from panels
    several = any(section.group for section in sections)
    group: str | None = ""
    for section in sections:
        if section.group != group:
            group = section.group
            yield Heading(group or ("All groups" if several else "Results"))
        yield from _section(section)
    yield Heading("Methods, ready to adapt")
    yield methods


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
