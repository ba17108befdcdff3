"""Keep Mesa's Play in step with the page. It runs on a thread that knows nothing of either."""

# mypy: allow-untyped-decorators

import threading
from collections.abc import Callable
from typing import Any

import mesa
import solara
from mesa.visualization.utils import update_counter

from abm.engine.model import Model

_PATIENCE = 5.0  # seconds to wait for a frame that may never come


class Pacer:
    """Holds each step until the last frame is drawn, and ends the run once nobody is watching.

    Otherwise a click during play sets the model racing ahead of plots that never catch up, and a
    closed tab plays on to the end.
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
                lambda: not self._watched or self._drawn >= update_counter.peek(), _PATIENCE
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
    pacer = solara.use_memo(lambda: Pacer(freeable(model), on_error), [model])
    solara.use_effect(lambda: pacer.stop, [pacer])  # what an effect gives is called as it ends
    solara.use_effect(lambda: pacer.drawn(frame), [pacer, frame])
    solara.Div()


def freeable(model: Model[Any]) -> Model[Any]:
    """Mesa 3.3 keeps every model for ever, in the table from which it numbers agents."""
    getattr(mesa.Agent, "_ids", {}).pop(model, None)
    return model
