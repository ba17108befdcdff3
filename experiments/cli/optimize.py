"""`matechoice optimize`"""

from typing import TYPE_CHECKING

from experiments.cli.common import (
    AsJson,
    ModelName,
    Out,
    Overwrite,
    Plugins,
    Settings,
    finish,
    load_plugins,
    print_settings,
    print_table,
    read_settings,
)
from experiments.output import Output

if TYPE_CHECKING:
    from analysis.results.theory import Optimum


def optimize(
    model: ModelName,
    settings: Settings = None,
    out: Out = None,
    overwrite: Overwrite = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Find the best strategy for a rule, from theory."""
    values, output = read_settings(settings), None
    if out:
        output = Output("optimize", out, overwrite=overwrite, files=["outcomes.csv"], inputs=plugin)

    from analysis.results import prediction

    load_plugins(plugin)
    finish(prediction.optimize(model, **values), output, as_json, _show)


def _show(best: "Optimum") -> None:
    print_settings(best.model, best.parameters)
    if best.strategy:
        print_settings("best strategy", best.strategy)
    print_table(best.tables["outcomes"])
