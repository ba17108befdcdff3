"""Frames of a view, drawn fast enough to play.

Axes, ticks and labels take matplotlib several times as long as the data. So they are drawn once
and kept as a background, until the view's limits or labels change.
"""

import io
import threading
from typing import Any

from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from abm.engine.model import Model
from analysis import style
from experiments.server.views.common import View

Limits = tuple[float, float]

INCHES, DPI = (4.1, 3.4), 160
_drawing = threading.Lock()  # matplotlib is not safe on the threads of several tabs


class Canvas:
    """Draws one view of one model again and again."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._figure, (self._ax,) = style.panels(figsize=INCHES)
        self._figure.set_dpi(DPI)
        self._agg: Any = FigureCanvasAgg(self._figure)
        self._limits: list[Limits] = []
        self._names: list[str] | None = None
        self._legend_changes = False  # then it is drawn with the data
        self._layout: object = None
        self._background: object = None

    def frame(self, model: Model[Any]) -> bytes:
        """The model as it is now, as a PNG."""
        with _drawing:
            self._clear()
            self._view.draw(model, self._ax)
            self._set_limits(hold=model.running)
            self._paint()
            picture = Image.frombuffer(
                "RGBA", self._agg.get_width_height(), self._agg.buffer_rgba()
            ).convert("RGB")
        png = io.BytesIO()
        picture.save(png, "png", compress_level=1)
        return png.getvalue()

    def _data(self) -> list[Artist]:
        ax = self._ax
        return [*ax.images, *ax.patches, *ax.collections, *ax.lines, *ax.texts]

    def _clear(self) -> None:
        """`Axes.clear` would make new ticks, which is most of the cost of a figure."""
        ax = self._ax
        for artist in self._data():
            artist.remove()
        ax.containers.clear()
        ax.set_prop_cycle(color=style.PALETTE)
        ax.relim()
        ax.set_autoscale_on(True)

    def _set_limits(self, hold: bool) -> None:
        wanted = [self._ax.get_xlim(), self._ax.get_ylim()]
        self._limits = (
            list(map(stable_limits, self._limits, wanted)) if hold and self._limits else wanted
        )
        self._ax.set(xlim=self._limits[0], ylim=self._limits[1])

    def _paint(self) -> None:
        ax, data = self._ax, self._data()
        legend = ax.get_legend()
        names = [text.get_text() for text in legend.get_texts()] if legend else []
        self._legend_changes |= self._names not in (None, names)
        self._names = names
        if legend and self._legend_changes:
            data.append(legend)
        labels = ax.get_xlabel(), ax.get_ylabel(), ax.get_title()
        layout = self._limits, labels, self._legend_changes
        if layout == self._layout:
            self._agg.restore_region(self._background)
        else:
            for artist in data:
                artist.set(animated=True)
            self._agg.draw()
            self._layout, self._background = layout, self._agg.copy_from_bbox(self._figure.bbox)
        for artist in sorted(data, key=Artist.get_zorder):
            ax.draw_artist(artist)


def stable_limits(shown: Limits, wanted: Limits) -> Limits:
    """Keep the limits shown while the data fit and fill them. Otherwise leave room to grow."""
    (low, high), (least, most) = shown, wanted
    span = most - least
    if low <= least and most <= high and span > 0.55 * (high - low):
        return shown
    return least - 0.2 * span * (least < low), most + 0.2 * span * (most > high)
