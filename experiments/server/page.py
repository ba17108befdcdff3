"""What a model's page says and shows. Nothing here needs Solara."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.results.catalogue import BUILT_IN, ModelClass
from experiments.server.views.live import View, general_views


@dataclass(frozen=True)
class Page:
    """A `title`, a `summary` in two sentences, and named `presets`, of which the first opens it.

    `views` gives the plots of a model. `idle` gives the parameters that do nothing at these values,
    and setting one of two `rivals` unsets the other.
    """

    title: str
    summary: str
    presets: Mapping[str, Mapping[str, Any]]
    views: Callable[[Any], list[View]]
    time_unit: str = ""
    idle: Callable[[Mapping[str, Any]], set[str]] = lambda values: set()
    rivals: Mapping[str, str] = field(default_factory=dict)


def page_of(model: ModelClass) -> Page:
    """A built-in model's own page, or else the one that suits any model."""
    if model.name in BUILT_IN:
        page: Page = importlib.import_module(f"experiments.{model.name}.page").PAGE
        return page
    about = " ".join((model.__doc__ or "").strip().partition("\n\n")[0].split())
    shown = "Each plot follows one outcome as the run goes on, beside its theory if it has any."
    title = model.name.capitalize()
    return Page(title, f"{about} {shown}".strip(), {"Defaults": {}}, general_views)
