"""The commands that look for the best strategy: `optimize`, `tournament` and `evolve`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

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
    check_settings,
    finish,
    load_plugins,
    output_in,
    print_settings,
    print_table,
    read_settings,
)

if TYPE_CHECKING:
    from analysis.results.theory import Optimum
    from experiments.strategies.evolution.result import Evolution
    from experiments.strategies.tournament.result import Tournament

TOURNAMENT_FILES = [
    f"{name}.{kind}" for name in ("ranking", "worlds", "losses") for kind in ("csv", "png", "pdf")
]
EVOLVE_FILES = ("evolved.csv", "history.csv", "history.png", "history.pdf")


def optimize(
    model: ModelName,
    settings: Settings = None,
    out: Out = None,
    overwrite: Overwrite = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Find the best strategy for a rule, from theory."""
    values = read_settings(settings)
    output = output_in(out, "optimize", overwrite, ["outcomes.csv"], plugin)

    from analysis.results import prediction

    load_plugins(plugin)
    finish(prediction.optimize(model, **values), output, as_json, _print_optimum)


def _print_optimum(best: "Optimum") -> None:
    print_settings(best.model, best.parameters)
    if best.strategy:
        print_settings("best strategy", best.strategy)
    print_table(best.tables["outcomes"])


def tournament(
    settings: Annotated[
        list[str] | None,
        Argument(metavar="[name=value ...]", help="The world; see `matechoice models search`."),
    ] = None,
    rules: Annotated[str | None, Option(metavar="A,B", help="All by default.")] = None,
    costs: Annotated[str | None, Option(metavar="A,B", help="Other costs to try.")] = None,
    noises: Annotated[str | None, Option(metavar="A,B", help="Other noise_sd to try.")] = None,
    one_world: Annotated[bool, Option("--one-world", help="Try no other worlds.")] = False,
    seed: Seed = None,
    threads: Threads = None,
    out: Out = None,
    overwrite: Overwrite = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Tune search rules, and rank them against the optimal policy.

    A rule's parameter that is given as name=value is held, and its others are tuned.
    """
    values = read_settings(settings, "rules", "costs", "noises")
    if one_world and (costs or noises):
        raise InputError("--one-world leaves no place for --costs or --noises")
    if "progress" in values:
        raise InputError("unknown parameter 'progress'")
    others: dict[str, Any] = {"costs": costs, "noises": noises}
    output = output_in(out, "tournament", overwrite, TOURNAMENT_FILES, plugin)

    from experiments.strategies.tournament import run

    load_plugins(plugin)
    values |= dict.fromkeys(others, ()) if one_world else others
    result = run.tournament(rules, rng=seed, threads=threads, **values)
    finish(result, output, as_json, _print_tournament)


def _print_tournament(result: "Tournament") -> None:
    print_settings(f"tournament, seed {result.seed}", result.parameters)
    ends = f"{result.no_choice_payoff:.6g}", f"{result.optimal_payoff:.6g}"
    if result.no_choice:
        print(f"No choice is best here, and pays {ends[0]}.\n")
    else:
        print(f"Share of the gain from no choice (payoff {ends[0]}) to the optimum ({ends[1]})\n")
    print_table(result.table())
    if len(tuned := result.tuning()):
        print()
        print_table(tuned)
    for name, other in ("cost", "noise_sd"), ("noise_sd", "cost"):
        rows = result.losses[result.losses[other] == result.parameters[other]]
        if len(rows):
            print(f"\nPayoff lost by keeping that strategy when {name} is\n")
            wide = rows.pivot(index="rule", columns=name, values="loss").rename(
                columns="{:g}".format
            )
            wide = wide.reindex([rule for rule in tuned["rule"] if rule in wide.index])
            print_table(wide.reset_index(), dict.fromkeys(wide, "z.3f"))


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
    output = output_in(out, "evolve", overwrite, EVOLVE_FILES, plugin)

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
    finish(result, output, as_json, _print_evolution)


def _print_evolution(result: "Evolution") -> None:
    print_settings(f"{result.model}, seed {result.seed}", result.parameters)
    print_settings("selection", result.method)
    print(result.describe_traits(), end="\n\n")
    print_table(result.table(), dict.fromkeys(result.table(), ".4g"))
