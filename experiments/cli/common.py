"""What the commands share: their options, `name=value` words, how they end and print."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

import typer

from abm.errors import InputError
from experiments.output import REPORT, Output, Printable, Saveable, json_text

if TYPE_CHECKING:
    import pandas as pd

    from abm.engine.setup import Setup
    from analysis.formatting import NumberFormat

Shown = TypeVar("Shown", bound=Printable)

ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="search, courtship, chorus or a plugin's model.")
]
Settings = Annotated[
    list[str] | None,
    typer.Argument(metavar="[name=value ...]", help="Parameters; see `matechoice models MODEL`."),
]
Seed = Annotated[int | None, typer.Option(min=0, help="Without one, a fresh seed is reported.")]
Threads = Annotated[int | None, typer.Option(help="All cores by default; results are the same.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write tables and figures here.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace this command's earlier run.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", help="A file with your own rules or models."),
]

_FLAGS = {"seed": "seed", "rng": "seed", "threads": "threads", "engine": "engine"}


def read_settings(words: Iterable[str] | None, *options: str) -> dict[str, Any]:
    """`name=value` words as a dictionary of text. One of the command's `options` is refused."""
    flags = _FLAGS | {name: name.replace("_", "-") for name in options}
    values: dict[str, Any] = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        name = name.strip().replace("-", "_")
        if not equals or not name:
            raise InputError(f"give parameters as name=value, with no spaces, got {word!r}")
        if name in values:
            raise InputError(f"{name} is given twice, as {values[name]} and as {value}")
        if name in flags:
            raise InputError(f"{name} is not a parameter; give it as --{flags[name]} {value}")
        values[name] = value.strip()
    return values


def load_plugins(files: Iterable[Path] | None) -> None:
    from experiments import plugins

    plugins.load_plugins(files)


def check_settings(model: str, values: Mapping[str, Any]) -> "Setup":
    """Refuse unknown parameters, so that `progress=1` cannot reach a Python function's option."""
    from abm.engine.setup import Setup
    from analysis.results.catalogue import model_class

    return Setup(model_class(model), values)


def output_in(
    out: Path | None,
    command: str,
    overwrite: bool,
    files: Iterable[str],
    inputs: Iterable[Path | None] | None,
) -> Output | None:
    """The folder of a command that saves only if given `--out`, checked before the work."""
    return Output(command, out, overwrite=overwrite, files=files, inputs=inputs) if out else None


def finish(
    result: Shown,
    output: Output | None,
    as_json: bool,
    show: Callable[[Shown], object] = print,
    *,
    notes: bool = True,
    saved: Path | None = None,
) -> None:
    """End a command: save the result in `output`, then print it, its notes and where it went.

    `show` prints the result for a reader; set `notes` to False if that includes them. A command
    whose work saves as it goes has no `output`, and names what it wrote in `saved`.
    """
    try:
        if output:
            folder = output.save(cast(Saveable, result))
            saved = folder / REPORT if REPORT in output.written else folder
    finally:  # a full disk must not cost the numbers too
        if as_json:
            print_json(result.to_dict())
        else:
            show(result)
        for note in result.notes if notes else ():
            say(f"note: {note}")
    if saved:
        say(f"wrote {saved}")


def say(message: str) -> None:
    """Print a message on standard error."""
    print(message, file=sys.stderr)


def print_json(content: Mapping[str, Any]) -> None:
    """One JSON object on standard output, with null for whatever is not finite."""
    print(json_text(content))


def print_table(table: "pd.DataFrame", formats: Mapping[str, "NumberFormat"] = {}) -> None:
    """A table that wraps to the terminal. `formats` gives a column's format, by default .6g."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from analysis.formatting import format_rows, numeric_columns

    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, numeric in enumerate(numeric_columns(table)):
        shown.add_column(
            Text(str(table.columns[place])),
            justify="right" if numeric else "left",
            no_wrap=numeric or place == 0,
            overflow="fold",
        )
    for row in format_rows(table, formats):
        shown.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 200).print(shown)


def print_settings(heading: str, values: Mapping[str, Any]) -> None:
    """A heading, and parameters as they would be typed."""
    import textwrap

    from analysis.results.catalogue import as_typed

    words = (f"{name}={as_typed(value)}" for name, value in values.items() if value is not None)
    lines = textwrap.wrap(" ".join(words), 96, break_long_words=False, break_on_hyphens=False)
    print(heading, *(f"  {line}" for line in lines), "", sep="\n")
