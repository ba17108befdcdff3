"""`matechoice models`"""

from typing import Annotated

import typer

from experiments.cli.common import AsJson, Plugins, load_plugins, print_json, print_table


def models(
    model: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="Show this one.")] = None,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or one model's parameters, rules and outcomes."""
    import pandas as pd

    from abm.engine.setup import Setup
    from analysis.results.catalogue import model_class, model_names
    from analysis.results.description import describe

    load_plugins(plugin)
    if model is None:
        rows = [(name, _summary(model_class(name).__doc__)) for name in model_names()]
        tables = {"models": pd.DataFrame(rows, columns=["model", "about"])}
    else:
        kind = model_class(model)
        tables = {"parameters": describe(kind)}
        if book := kind.rulebook:
            rows = [(name, variants[0].summary) for name, variants in book.rules.items()]
            tables["rules"] = pd.DataFrame(rows, columns=[book.parameter, "meaning"])
        outcomes = [(name, *label) for name, label in Setup(kind, {}).labels.items()]
        tables["outcomes"] = pd.DataFrame(outcomes, columns=["outcome", "meaning", "unit"])
    if as_json:
        named = {"model": model} if model else {}
        print_json(named | {name: table.to_dict("records") for name, table in tables.items()})
        return
    for table in tables.values():
        print_table(table)
        print()


def _summary(docstring: str | None) -> str:
    return (docstring or "").strip().partition("\n")[0]
