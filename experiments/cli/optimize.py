"""`matechoice optimize`"""

from experiments.cli.common import (
    AsJson,
    ModelName,
    Plugins,
    Settings,
    load_plugins,
    print_json,
    print_settings,
    print_table,
    read_settings,
    say,
)


def optimize(
    model: ModelName, settings: Settings = None, plugin: Plugins = None, as_json: AsJson = False
) -> None:
    """Find the best strategy for a rule, from theory."""
    values = read_settings(settings)

    import pandas as pd

    from abm.engine.setup import Setup
    from analysis.results import prediction
    from analysis.results.catalogue import model_class

    load_plugins(plugin)
    best = prediction.optimize(model, **values)
    given = Setup(model_class(model), values).parameters
    world = {name: value for name, value in given.items() if name not in best.strategy}
    if as_json:
        print_json(
            {
                "model": model,
                "parameters": world,
                "optimum": best.strategy,
                "outcomes": best.outcomes,
                "notes": [best.note] if best.note else [],
            }
        )
    else:
        print_settings(model, world)
        if best.strategy:
            print_settings("best strategy", best.strategy)
        print_table(pd.DataFrame(best.outcomes.items(), columns=["outcome", "theory"]))
    if best.note:
        say(f"note: {best.note}")
