"""The `matechoice` command."""

import atexit
import errno
import gc
import io
import sys
from typing import Annotated, Any

import typer

from abm.errors import InputError
from abm.version import __version__
from experiments.cli.common import say
from experiments.cli.simulations import models, reproduce, run, serve, sweep
from experiments.cli.strategies import evolve, optimize, tournament
from experiments.cli.trials import fit, power

COMMANDS = (reproduce, models, run, optimize, sweep, fit, power, tournament, evolve, serve)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in COMMANDS:
    app.command()(_command)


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


class _Pipe(io.FileIO):
    """Output that is dropped once its reader has gone, as `head` does, so that the work goes on."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows's
                raise
            return len(data)


def _prepare_streams() -> None:
    """Make the process's output UTF-8, and let neither a file's name nor a closed pipe end it."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None or stream is not getattr(sys, f"__{name}__"):
            continue  # the caller has redirected it
        # Windows pipes cannot encode Greek letters. Surrogates stand for the bytes of a file name.
        stream.reconfigure(encoding="utf-8", errors="surrogateescape")
        if not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            text = io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)
            setattr(sys, name, text)


def main(arguments: list[str] | None = None) -> int:
    """Run a command and give its exit status: 2, after one line, for bad input."""
    _prepare_streams()
    if arguments is None:
        # Given no list, typer on Windows expands *, ~ and %NAME% in every argument and value.
        arguments = sys.argv[1:]
        # Collecting among the libraries' objects, at import and at exit, is a third of a short run.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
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
