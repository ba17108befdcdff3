"""The application that Solara loads: a route for each model."""

# mypy: allow-untyped-decorators

from collections.abc import Mapping
from typing import Any

import solara

from analysis.results.catalogue import ModelClass, model_names
from experiments.server.dashboard import Dashboard

routes: list[solara.Route] = []


@solara.component
def _Layout(children: list[Any]) -> None:
    solara.AppLayout(children=children, navigation=False, color="#12395B")


def open_with(first: ModelClass, parameters: Mapping[str, Any], rng: Any) -> None:
    """Give every registered model its page, with the `first` at the root and at these settings."""
    names = list(dict.fromkeys([*model_names(), first.name]))

    def route(path: str, name: str) -> solara.Route:
        @solara.component
        def Page() -> None:
            with solara.AppBar():
                for other in names:
                    with solara.Link(f"/{other}"):
                        solara.Button(other, text=True, outlined=other == name, dark=True)
            opening = (first, parameters) if name == first.name else (name, None)
            Dashboard(*opening, rng).key(name)

        layout = _Layout if path == "/" else None
        return solara.Route(path, component=Page, label=f"matechoice: {name}", layout=layout)

    routes[:] = [route("/", first.name), *(route(name, name) for name in names)]
