"""`matechoice evolve`"""

from typing import TYPE_CHECKING, Annotated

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
    finish,
    load_plugins,
    print_settings,
    print_table,
    read_settings,
)
from experiments.output import Output

if TYPE_CHECKING:
    from experiments.strategies.evolution.result import Evolution

FILES = ("evolved.csv", "history.csv", "history.png", "history.pdf")


def evolve(
    model: ModelName,
    settings: Settings = None,
    traits: Annotated[
        str | None, Option(metavar="A,B", help="What evolves; by default all that can.")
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
    """Let a strategy evolve by selection on payoff, and compare it with the optimum.

    A trait's name=value is that of the ancestors. To hold a trait, leave it out of --traits.
    """
    values = read_settings(settings, "traits", "generations", "lives", "mutation_rate")
    output = Output("evolve", out, overwrite=overwrite, files=FILES, inputs=plugin) if out else None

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
    finish(result, output, as_json, _show)


def _show(result: "Evolution") -> None:
    print_settings(f"{result.model}, seed {result.seed}", result.parameters)
    print_settings("selection", result.method)
    print(result.describe_traits(), end="\n\n")
    print_table(result.table(), dict.fromkeys(result.table(), ".4g"))
