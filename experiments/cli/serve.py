"""`matechoice serve`"""

import sys
import webbrowser
from typing import Annotated

import typer

from experiments.cli.common import (
    AsJson,
    ModelName,
    Plugins,
    Seed,
    Settings,
    check_settings,
    load_plugins,
    print_json,
    read_settings,
)
from experiments.server import serve as server


def serve(
    model: ModelName = "search",
    settings: Settings = None,
    port: Annotated[int, typer.Option(help="On this computer; 0 takes a free one.")] = server.PORT,
    seed: Seed = None,
    plugin: Plugins = None,
    browse: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    as_json: AsJson = False,
) -> None:
    """Watch each model's animals in a browser, and their outcomes converge on theory."""

    def ready(url: str) -> None:
        server.announce(url)
        if as_json:
            print_json({"url": url})
            sys.stdout.flush()
        if browse:
            webbrowser.open(url)

    values = read_settings(settings, "port", "plugin")
    load_plugins(plugin)
    if values:
        check_settings(model, values)
    server.serve(model, port=port, rng=seed, ready=ready, **values)
