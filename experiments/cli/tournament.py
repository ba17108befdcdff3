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
    load_plugins,
    print_json,
    print_settings,
    print_table,
    read_settings,
    say,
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
    """Tune search rules, and rank them against the optimal policy."""
    values = read_settings(settings, "rules", "costs", "noises")
    if one_world and (costs or noises):
        raise InputError("--one-world leaves no place for --costs or --noises")
    if "progress" in values:
        raise InputError("unknown parameter 'progress'")
    others: dict[str, Any] = {"costs": costs, "noises": noises}
    output = Output("tournament", out, overwrite=overwrite, files=FILES) if out else None

    from experiments.strategies.tournament import run

    load_plugins(plugin)
    values |= dict.fromkeys(others, ()) if one_world else others
    result = run.tournament(rules, rng=seed, threads=threads, **values)
    if as_json:
        print_json(result.to_dict())
    else:
        _show(result)
    for note in result.notes:
        say(f"note: {note}")
    if output:
        say(f"wrote {_save(result, output)}")


def _show(result: "Tournament") -> None:
    print_settings(f"tournament, seed {result.seed}", result.parameters | result.held)
    ends = f"{result.no_choice_payoff:.6g}", f"{result.optimal_payoff:.6g}"
    if result.no_choice:
        print(f"No choice is best here, and pays {ends[0]}.\n")
    else:
        print(f"Share of the gain from no choice (payoff {ends[0]}) to the optimum ({ends[1]})\n")
    print_table(result.table())
    tuned = result.ranking[result.ranking["strategy"].map(bool)]
    if len(tuned):
        rounded = [
            " ".join(f"{k}={v:.4g}" if type(v) is float else f"{k}={v}" for k, v in each.items())
            for each in tuned["strategy"]
        ]
        print()
        print_table(tuned[["rule", "tuned_by"]].assign(strategy=rounded))
    for name, other in ("cost", "noise_sd"), ("noise_sd", "cost"):
        rows = result.losses[result.losses[other] == result.parameters[other]]
        if len(rows):
            print(f"\nPayoff lost by keeping that strategy when {name} is\n")
            wide = rows.pivot(index="rule", columns=name, values="loss").rename(
                columns="{:g}".format
            )
            wide = wide.reindex([rule for rule in tuned["rule"] if rule in wide.index])
            print_table(wide.reset_index(), dict.fromkeys(wide, "z.3f"))


def _save(result: "Tournament", output: Output) -> object:
    from analysis.results.description import as_typed

    def typed(strategy: dict[str, Any]) -> str:
        return " ".join(f"{name}={as_typed(value)}" for name, value in strategy.items())

    for name, table in ("ranking", result.ranking), ("worlds", result.worlds):
        output.table(name, table.assign(strategy=table["strategy"].map(typed)))
    output.figure("ranking", result.plot())
    if len(result.worlds) > len(result.ranking):
        output.figure("worlds", result.plot_ranks())
    if len(result.losses):
        output.table("losses", result.losses)
        output.figure("losses", result.plot_losses())
    kept = ("held", "strategies", "fingerprints", "notes")
    more = {name: getattr(result, name) for name in kept}
    return output.finish(seed=result.seed, parameters=result.parameters, **more)
