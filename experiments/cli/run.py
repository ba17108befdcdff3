"""`matechoice run`"""

from typing import Annotated, Any

import typer

from abm.errors import InputError
from experiments.cli.common import (
    AsJson,
    ModelName,
    Out,
    Overwrite,
    Plugins,
    Seed,
    Settings,
    Threads,
    load_plugins,
    print_json,
    print_settings,
    print_table,
    read_settings,
    say,
)
from experiments.output import Output

FILES = ("outcomes.csv", "outcomes.png", "outcomes.pdf")


def run(
    model: ModelName,
    settings: Settings = None,
    seed: Seed = None,
    engine: Annotated[
        str, typer.Option(metavar="compiled|mesa", help="How to run it.")
    ] = "compiled",
    threads: Threads = None,
    out: Out = None,
    agents: Annotated[bool, typer.Option("--agents", help="Also write one row an agent.")] = False,
    overwrite: Overwrite = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Run one simulation, and print its outcomes beside their theory."""
    values: dict[str, Any] = read_settings(settings)
    files = [*FILES, "agents.csv"] if agents else FILES
    output = Output("run", out, overwrite=overwrite, files=files) if out or agents else None

    import pandas as pd

    from abm.engine.setup import Setup
    from abm.engine.tables import MOST_ROWS
    from analysis.results.catalogue import model_class
    from analysis.results.simulation import simulate

    load_plugins(plugin)
    design = Setup(model_class(model), values).design
    if agents and (count := design.count * design.pools) > MOST_ROWS:
        raise InputError(f"--agents writes at most {MOST_ROWS:,} rows, and this run has {count:,}")
    values["engine"] = engine
    result = simulate(model, rng=seed, threads=threads, **values)
    table = result.table()
    if as_json:
        rows = table.set_index("outcome").to_dict("index")
        print_json(
            {
                "model": result.model,
                "seed": result.seed,
                "version": result.version,
                "parameters": result.parameters,
                "outcomes": rows,
                "notes": result.notes,
            }
        )
    else:
        print_settings(f"{result.model}, seed {result.seed}", result.parameters)
        print_table(table, {"se": ".2g", "z": "+.2f"})
    for note in result.notes:
        say(f"note: {note}")
    if output:
        output.table("outcomes", table)
        output.figure("outcomes", result.plot())
        if agents:
            pools = {number: result.agents(replicate=number) for number in range(design.pools)}
            everyone = pd.concat(pools, names=["replicate"]) if design.coupled else pools[0]
            output.table("agents", everyone)
        folder = output.finish(
            seed=result.seed, parameters=result.parameters, model=model, notes=result.notes
        )
        say(f"wrote {folder}")
