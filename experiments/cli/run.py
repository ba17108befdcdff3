"""`matechoice run`"""

from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli.common import (
    AsJson,
    ModelName,
    Out,
    Overwrite,
    Plugins,
    Seed,
    Settings,
    Threads,
    check_settings,
    finish,
    load_plugins,
    print_settings,
    print_table,
    read_settings,
)
from experiments.output import Output, check_agents_fit

if TYPE_CHECKING:
    from analysis.results.result import Result

FILES = ("outcomes.csv", "outcomes.png", "outcomes.pdf")


def run(
    model: ModelName,
    settings: Settings = None,
    seed: Seed = None,
    engine: Annotated[
        str, typer.Option(metavar="compiled|mesa", help="As machine code, or as Mesa agents.")
    ] = "compiled",
    threads: Threads = None,
    out: Out = None,
    agents: Annotated[bool, typer.Option("--agents", help="Also write one row an agent.")] = False,
    overwrite: Overwrite = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Run one simulation, and print its outcomes beside their theory."""
    values, output = read_settings(settings), None
    if out or agents:
        output = Output("run", out, overwrite=overwrite, files=FILES, inputs=plugin, agents=agents)

    from analysis.results.simulation import simulate

    load_plugins(plugin)
    setup = check_settings(model, values)
    if agents:
        check_agents_fit(setup.design)
    values["engine"] = engine  # simulate checks it
    result = simulate(model, rng=seed, threads=threads, **values)
    finish(result, output, as_json, _show)


def _show(result: "Result") -> None:
    print_settings(f"{result.model}, seed {result.seed}", result.parameters)
    print_table(result.table(), {"se": ".2g", "z": "+.2f"})
