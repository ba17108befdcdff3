"""A whole page: Mesa's SolaraViz, with controls made from the model's parameters."""

# mypy: allow-untyped-decorators

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import solara
import solara.lab
from mesa.visualization import SolaraViz

from abm.engine.model import Model
from abm.engine.seed import choose_seed
from analysis.results.catalogue import ModelClass, model_class
from experiments.server.components import Component, Downloads, Outcomes, explain, plots
from experiments.server.pacing import Paced, freeable
from experiments.server.page import page_of
from experiments.server.settings import Settings, controls
from experiments.server.views.live import goal

PAUSE = 11  # milliseconds between frames, on top of the time that they take
_STYLE = (Path(__file__).parent / "style.css").read_text(encoding="utf-8")


@dataclass(eq=False)
class Run:
    """A model that was built from valid settings, and the plots that suit it."""

    settings: Settings
    model: Model[Any]
    plots: list[Component]
    key: str = field(default_factory=lambda: str(choose_seed(None)))


def _start(settings: Settings) -> Run | str:
    """A run with its theory worked out, or else why there can be none."""
    try:
        model = freeable(settings.build())
        goal(model)
        return Run(settings, model, plots(model))
    except Exception as error:  # a user's own rule can raise anything
        return explain(error)


@solara.component_vue("controls.vue")
def _Controls(
    presets: list[str], preset: str, seed: str, controls: list[dict[str, Any]],
    event_load: Callable[[str], None], event_reseed: Callable[[str], None],
    event_set: Callable[[list[Any]], None],
) -> None: ...  # fmt: skip


@solara.component
def Dashboard(
    model: ModelClass | str, parameters: Mapping[str, Any] | None = None, rng: Any = None
) -> None:
    """The page that `serve` shows for a model. It opens at these `parameters`, or at a preset."""
    kind = model_class(model)
    page = page_of(kind)
    presets = {**({"As started": parameters} if parameters else {}), **page.presets}
    first = next(iter(presets))
    opening = solara.use_memo(
        lambda: Settings(kind, presets[first], str(choose_seed(rng)), first), []
    )
    settings = solara.use_reactive(opening)
    pause, stride = solara.use_reactive(PAUSE), solara.use_reactive(1)

    wanted = settings.value
    starting = solara.lab.use_task(lambda: _start(wanted), dependencies=[wanted])
    valid = solara.use_ref(None)
    if starting.finished and isinstance(starting.value, Run):
        valid.current = starting.value
    run: Run | None = valid.current

    def change(**changes: Any) -> None:
        settings.value = replace(settings.value, **changes)

    with solara.Div(classes=["mc-page"]):
        solara.Style(_STYLE)
        with solara.Sidebar():
            _Controls(
                presets=list(presets), preset=wanted.preset, seed=wanted.seed,
                controls=controls(wanted, run.model if run else None),
                event_load=lambda name: change(given=presets[name], preset=name),
                event_reseed=lambda text: change(seed=text.strip() or str(choose_seed(None))),
                event_set=lambda pair: settings.set(settings.value.change(*pair)),
            )  # fmt: skip
        with solara.Div(classes=["mc-top"]):
            solara.ProgressLinear(not starting.finished, classes=["mc-busy"])
            solara.Text(page.summary, classes=["mc-summary"])
            if starting.finished and isinstance(starting.value, str):
                kept = " The plots still show the last valid settings." if run else ""
                _Problem(f"{starting.value.removesuffix('.')}.{kept}")
        if run:
            _Guarded(run, page.title, pause, stride).key(run.key)


def _Problem(message: str) -> None:
    solara.v.Alert(
        children=[message],
        type="error",
        color="#C62828",
        dense=True,
        text=True,
        class_="mc-problem",
    )


@solara.component
def _Guarded(run: Run, title: str, pause: Any, stride: Any) -> None:
    """Shows an error in the run as a message, where Solara would replace the page."""
    in_step, on_error = solara.use_state(None)
    error = solara.use_exception()[0] or in_step
    # The last run's sidebar must go first, or Reset would keep that run's state.
    cleared, set_cleared = solara.use_state(False)
    solara.use_effect(lambda: set_cleared(True), [])
    message = solara.use_memo(lambda: error and explain(error), [error])
    if message:
        _Problem(f"{message.removesuffix('.')}. Change a setting to start again.")
    elif cleared:
        _Watch(run, title, pause, stride, on_error)


@solara.component
def _Watch(run: Run, title: str, pause: Any, stride: Any, on_error: Any) -> None:
    """SolaraViz keeps its first `model_params`, so each run has one of its own."""
    model = solara.use_reactive(run.model)
    current = model.value
    with solara.Div(classes=["mc-body"]):
        SolaraViz(
            model, components=run.plots, model_params=run.settings.keywords(), name=title,
            play_interval=pause, render_interval=stride,
        )  # fmt: skip
        with solara.Div(classes=["mc-side"]):
            Outcomes(current)
            Downloads(current)
            Paced(current, on_error)
