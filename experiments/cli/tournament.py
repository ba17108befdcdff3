"""`matechoice tournament`"""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from abm.errors import InputError
from experiments.cli.common import (
    AsJson,
    Out,
    Overwrite,
    Plugins,
    Seed,
    Threads,
    finish,
    load_plugins,
    print_settings,
    print_table,
    read_settings,
)
from experiments.output import Output

if TYPE_CHECKING:
    from experiments.strategies.tournament.result import Tournament

FILES = [f"{n}.{kind}" for n in ("ranking", "worlds", "losses") for kind in ("csv", "png", "pdf")]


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
    output = None
    if out:
        output = Output("tournament", out, overwrite=overwrite, files=FILES, inputs=plugin)

    from experiments.strategies.tournament import run

    load_plugins(plugin)
    values |= dict.fromkeys(others, ()) if one_world else others
    result = run.tournament(rules, rng=seed, threads=threads, **values)
    finish(result, output, as_json, _show)


def _show(result: "Tournament") -> None:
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
