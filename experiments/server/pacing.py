"""Keep Mesa's Play in step with the page. It runs on a thread that knows nothing of either."""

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

    def __init__(self, model: Model[Any]) -> None:
        self._model, self._step = model, model.step
        self._changed = threading.Condition()
        self._drawn: int = update_counter.peek()
        self._watched = True
        model.step = self.step  # type: ignore[method-assign]

    def step(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: not self._watched or self._drawn >= update_counter.peek(), _PATIENCE
            )
        if self._watched:
            self._step()
        else:
            self._model.running = False

    def drawn(self, frame: int) -> None:
        with self._changed:
            self._drawn = frame
            self._changed.notify_all()

    def stop(self) -> None:
        self._watched = False
        self.drawn(self._drawn)


@solara.component
def Paced(model: Model[Any]) -> None:
    """Paces this model for as long as it is on the page."""
    frame = update_counter.value
    pacer = solara.use_memo(lambda: Pacer(freeable(model)), [model])

    def until_it_leaves() -> Callable[[], None]:
        return pacer.stop

    solara.use_effect(until_it_leaves, [pacer])
    solara.use_effect(lambda: pacer.drawn(frame), [pacer, frame])
    solara.Div()


def freeable(model: Model[Any]) -> Model[Any]:
    """Mesa 3.3 keeps every model for ever, in the table from which it numbers agents."""
    getattr(mesa.Agent, "_ids", {}).pop(model, None)
    return model
