"""A whole page: Mesa's SolaraViz, with controls made from the model's parameters."""

# mypy: allow-untyped-decorators

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import mesa
import solara
import solara.lab
from mesa.visualization import SolaraViz
from mesa.visualization.utils import update_counter

from abm.engine.model import Model
from abm.engine.seed import choose_seed
from analysis.results.catalogue import ModelClass, model_class
from experiments.server.components import Component, Downloads, Outcomes, error_message, plots
from experiments.server.page import page_of
from experiments.server.settings import PageSettings, controls
from experiments.server.views.common import final_theory

PLAY_INTERVAL = 11  # milliseconds between frames, on top of the time that they take
_FRAME_TIMEOUT = 5.0  # seconds to wait for a frame that may never come
_STYLE = (Path(__file__).parent / "style.css").read_text(encoding="utf-8")


@dataclass(eq=False)
class PageRun:
    """A model that was built from valid settings, and the plots that suit it."""

    settings: PageSettings
    model: Model[Any]
    plots: list[Component]
    key: str = field(default_factory=lambda: str(choose_seed(None)))


def _start(settings: PageSettings) -> PageRun | str:
    """A run with its theory computed, or the message of the error that prevented it."""
    try:
        model = make_collectable(settings.build())
        final_theory(model)
        return PageRun(settings, model, plots(model))
    except Exception as error:  # a user's own rule can raise anything
        return error_message(error)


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
    """The whole page that `serve` shows for a model, as a Solara component.

    Parameters
    ----------
    model
        A model's class or name.
    parameters
        The values that the page opens with. By default, those of its first preset.
    rng
        The seed. By default each tab draws its own.

    Examples
    --------
    >>> page = server.Dashboard("chorus", {"callers": 5}, rng=1)
    """
    kind = model_class(model)
    page = page_of(kind)
    presets = {**({"As started": parameters} if parameters else {}), **page.presets}
    first = next(iter(presets))
    opening = solara.use_memo(
        lambda: PageSettings(kind, presets[first], str(choose_seed(rng)), first), []
    )
    settings = solara.use_reactive(opening)
    pause, stride = solara.use_reactive(PLAY_INTERVAL), solara.use_reactive(1)

    wanted = settings.value
    starting = solara.lab.use_task(lambda: _start(wanted), dependencies=[wanted])
    valid = solara.use_ref(None)
    if starting.finished and isinstance(starting.value, PageRun):
        valid.current = starting.value
    run: PageRun | None = valid.current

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
                _Alert(f"{starting.value.removesuffix('.')}.{kept}")
        if run:
            _ErrorBoundary(run, page.title, pause, stride).key(run.key)


def _Alert(message: str) -> None:
    solara.v.Alert(
        children=[message],
        type="error",
        color="#C62828",
        dense=True,
        text=True,
        class_="mc-problem",
    )


@solara.component
def _ErrorBoundary(run: PageRun, title: str, pause: Any, stride: Any) -> None:
    """Shows an error in the run as a message, where Solara would replace the page."""
    in_step, on_error = solara.use_state(None)
    error = solara.use_exception()[0] or in_step
    # The last run's sidebar must go first, or Reset would keep that run's state.
    cleared, set_cleared = solara.use_state(False)
    solara.use_effect(lambda: set_cleared(True), [])
    message = solara.use_memo(lambda: error and error_message(error), [error])
    if message:
        _Alert(f"{message.removesuffix('.')}. Change a setting to start again.")
    elif cleared:
        _RunView(run, title, pause, stride, on_error)


@solara.component
def _RunView(run: PageRun, title: str, pause: Any, stride: Any, on_error: Any) -> None:
    """SolaraViz keeps its first `model_params`, so each run gets a new SolaraViz."""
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


class Pacer:
    """Delays each step until the last frame is drawn, and stops the run when its tab closes.

    Mesa's Play runs on a thread that knows of neither. Without this, a click during play makes the
    model run ahead of its plots, and a closed tab plays on to the end.
    """

    def __init__(self, model: Model[Any], on_error: Callable[[Exception], None]) -> None:
        self._model, self._step, self._on_error = model, model.step, on_error
        self._changed = threading.Condition()
        self._drawn: int = update_counter.peek()
        self._watched = True
        model.step = self.step  # type: ignore[method-assign]

    def step(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: not self._watched or self._drawn >= update_counter.peek(), _FRAME_TIMEOUT
            )
        if not self._watched:
            self._model.running = False
            return
        try:
            self._step()
        except Exception as error:  # raised in Mesa's sidebar, it would replace the whole page
            self.stop()
            self._on_error(error)

    def drawn(self, frame: int) -> None:
        with self._changed:
            self._drawn = frame
            self._changed.notify_all()

    def stop(self) -> None:
        self._watched = False
        self.drawn(self._drawn)


@solara.component
def Paced(model: Model[Any], on_error: Callable[[Exception], None]) -> None:
    """Paces this model for as long as it is on the page."""
    frame = update_counter.value
    pacer = solara.use_memo(lambda: Pacer(make_collectable(model), on_error), [model])
    solara.use_effect(lambda: pacer.stop, [pacer])  # Solara calls it on cleanup
    solara.use_effect(lambda: pacer.drawn(frame), [pacer, frame])
    solara.Div()


def make_collectable(model: Model[Any]) -> Model[Any]:
    """Let a model be garbage collected: Mesa 3.3 keeps it in the table that numbers agents."""
    getattr(mesa.Agent, "_ids", {}).pop(model, None)
    return model
