"""One self-contained HTML page of text, figures and tables."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from abm.version import __version__
from analysis.formatting import format_rows, numeric_columns
from experiments.output import figure_files, image, table_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_SHOWN = 200


@dataclass(frozen=True)
class Panel:
    """One figure of a report, with the table that it draws.

    Parameters
    ----------
    name
        The name of its PNG, PDF and CSV files.
    title, caption
        The words above and below it.
    figure
        A matplotlib figure.
    table
        The numbers in it, as a DataFrame.

    Examples
    --------
    >>> result = simulate("search", females=1000, rng=1)
    >>> panel = Panel("figure-1", "Search", "Agents and theory.", result.plot(), result.table())
    """

    name: str
    title: str
    caption: str
    figure: "Figure"
    table: pd.DataFrame

    def files(self, folder: str = "", pdf: bool = True) -> dict[str, bytes]:
        """The figure and its table as the contents of files, by name."""
        name = folder + self.name
        return figure_files(name, self.figure, pdf) | table_file(name, self.table)


@dataclass(frozen=True)
class Table:
    """A table shown in full, under its title."""

    title: str
    table: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Heading:
    """The start of a section."""

    text: str


@dataclass(frozen=True)
class Notice:
    """A paragraph that the reader must not miss."""

    text: str


Block = str | Heading | Notice | Panel | Table


def as_sentence(note: str) -> str:
    """A note with a full stop, and with a capital unless it starts with a parameter's name."""
    note = note.strip().rstrip(".")
    return f"{note}." if "_" in note.partition(" ")[0] else f"{note[:1].upper()}{note[1:]}."


def page(
    title: str,
    blocks: Sequence[Block],
    *,
    subtitle: str = "",
    seed: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    files: Mapping[str, bytes] = {},
) -> str:
    """A report as HTML. A string is a paragraph, and all text stays text.

    Figures that are among `files`, as given by `Panel.files`, are not drawn again.
    """
    heading = {"title": title, "subtitle": subtitle}
    return render("page.html", files, **heading, blocks=blocks, seed=seed, parameters=parameters)


def render(template: str, files: Mapping[str, bytes], **values: Any) -> str:
    """Fill a template. `files` holds the figures already drawn."""

    def source(panel: Panel, folder: str) -> str:
        png = files.get(f"{folder}{panel.name}.png") or image(panel.figure)
        return f"data:image/png;base64,{base64.b64encode(png).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "source": source,
        "cells": _cells,
        "kind": lambda block: type(block).__name__,
        "minus": lambda text: re.sub(r"(?<![\w)%])-(?=\d)", "−", text),
    }
    return environment.get_template(template).render(version=__version__, **values)


def _cells(table: pd.DataFrame) -> dict[str, Any]:
    """The first rows of a table as text, and which of its columns are numbers."""
    shown = table.head(ROWS_SHOWN).reset_index(drop=not any(table.index.names))
    return {
        "columns": [str(column).replace("_", " ") for column in shown.columns],
        "numeric": numeric_columns(shown),
        "rows": format_rows(shown, default=_typeset, missing="–"),
        "hidden": len(table) - len(shown),
    }


def _typeset(number: float) -> str:
    shown = f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"
    return shown.replace("inf", "∞").replace("-", "−")
