"""The `matechoice` command."""

import importlib
import io
import sys
from typing import Annotated

import typer

from abm.errors import InputError
from abm.version import __version__
from experiments.cli.common import say

COMMANDS = (
    "reproduce", "models", "run", "optimize", "sweep", "fit", "power", "tournament", "evolve",
    "serve",
)  # fmt: skip

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _name in COMMANDS:
    app.command()(getattr(importlib.import_module(f"experiments.cli.{_name}"), _name))


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Agent-based models of mate choice, each beside its exact theory."""
    if version:
        print(f"matechoice {__version__}")
        raise typer.Exit
    if not context.invoked_subcommand:
        print(context.get_help())


def main(arguments: list[str] | None = None) -> int:
    """Run a command and give its exit status: 2, after one line, for bad input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows pipes cannot encode Greek symbols
            stream.reconfigure(encoding="utf-8")
    try:
        return int(app(arguments, prog_name="matechoice", standalone_mode=False) or 0)
    except InputError as error:
        say(f"error: {error}")
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        if not hasattr(error, "format_message"):  # typer's usage errors have no public class
            raise
        say(f"error: {error.format_message()}")
    return 2
