"""`matechoice evolve`"""

from typing import Annotated

from typer import Option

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
    load_plugins,
    print_json,
    print_settings,
    print_table,
    read_settings,
    say,
)
from experiments.output import Output

FILES = ("evolved.csv", "history.csv", "history.png", "history.pdf")


def evolve(
    model: ModelName,
    settings: Settings = None,
    traits: Annotated[
        str | None, Option(metavar="A,B", help="What evolves; the rule's free parameters.")
    ] = None,
    generations: Annotated[int | None, Option(help="By default, enough to settle.")] = None,
    lives: Annotated[int | None, Option(help="Lives over which payoff is averaged.")] = None,
    mutation_rate: Annotated[float, Option(help="Share of offspring who mutate.")] = 0.015,
    seed: Seed = None,
    threads: Threads = None,
    out: Out = None,
    overwrite: Overwrite = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Let a strategy evolve from the one given, and hold it against the optimum."""
    values = read_settings(settings, "traits", "generations", "lives", "mutation_rate")
    output = Output("evolve", out, overwrite=overwrite, files=FILES) if out else None

    from experiments.strategies.evolution import run

    load_plugins(plugin)
    check_settings(model, values)
    result = run.evolve(
        model,
        traits=None if traits is None else [name.strip() for name in traits.split(",")],
        generations=generations,
        lives=lives,
        mutation_rate=mutation_rate,
        rng=seed,
        threads=threads,
        **values,
    )
    found = {
        "model": result.model,
        "method": result.method,
        "evolved": result.evolved,
        "optimum": {k: v for k, v in result.selection.optimum.items() if k in result.evolved},
        "outcomes": result.outcomes,
        "errors": result.errors,
        "share_of_gain": result.share_of_gain,
        "notes": result.notes,
    }
    if as_json:
        print_json(
            found
            | {"seed": result.seed, "version": result.version, "parameters": result.parameters}
        )
    else:
        print_settings(f"{result.model}, seed {result.seed}", result.parameters)
        print_settings("selection", result.method)
        print_table(result.table(), dict.fromkeys(result.table(), ".4g"))
    for note in result.notes:
        say(f"note: {note}")
    if output:
        output.table("evolved", result.table())
        output.table("history", result.history)
        output.figure("history", result.plot())
        folder = output.finish(seed=result.seed, parameters=result.parameters, **found)
        say(f"wrote {folder}")
