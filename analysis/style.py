"""The style of every figure. Nothing here changes matplotlib's global settings."""

import io
import zlib
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from numpy.typing import ArrayLike, NDArray

__all__ = [
    "BLUE", "GREEN", "GREY", "INK", "ORANGE", "PALETTE", "PURPLE", "SKY", "VERMILION",
    "axes", "colour", "panels", "points", "text",
]  # fmt: skip

INK, GREY = "#222222", "#8C8C8C"
# Okabe and Ito's colours, which stay apart under colour blindness, less their faint yellow.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9")
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = PALETTE
_NAMED = {
    "abc": BLUE,
    "obc": VERMILION,
    "obc_plugin": ORANGE,
    "obc_mixed": PURPLE,
    "optimal": INK,
    "random": GREY,
    "threshold": GREEN,
    "best-of-n": SKY,
    "fixed": GREY,
    "linear": BLUE,
    "quadratic": ORANGE,
    "cubic": GREEN,
    "bayes": PURPLE,
}
# From Paul Tol's muted scheme, so that a user's rule never looks like a built-in one.
_SPARE = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677", "#663333")

_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": "#555555",
    "axes.labelcolor": INK,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
}


class _Axes(Axes):
    """Titles and legends are made after the figure, so their style is set here."""

    def set_title(self, label: str, *args: Any, **options: Any) -> Text:
        defaults: dict[str, Any] = {} if {"size", "fontsize"} & set(options) else {"fontsize": 10.5}
        return super().set_title(label, *args, **defaults | options)

    def legend(self, *args: Any, **options: Any) -> Legend:
        defaults: dict[str, Any] = {"frameon": False, "fontsize": 9, "title_fontsize": 9}
        return super().legend(*args, **defaults | options)


class _Figure(Figure):
    """A figure that is not registered with pyplot, so it needs no display and no closing."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()

    def show(self, warn: bool = True) -> None:
        """Open the figure in a window."""
        import matplotlib.pyplot as plt

        window = plt.figure(figsize=(self.get_figwidth(), self.get_figheight())).canvas
        window.figure = self
        self.set_canvas(window)
        plt.show()


def panels(rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, NDArray[Any]]:
    """A figure in our style and its array of axes, which is never a bare Axes.

    Parameters
    ----------
    rows, columns
        The shape of the grid. The array has one dimension unless both are above 1.
    **options
        Those of `plt.subplots`, such as `sharex` and `figsize`.

    Examples
    --------
    >>> figure, (left, right) = style.panels(1, 2, sharey=True)
    """
    usual = (5.6, 3.8) if rows == columns == 1 else (0.6 + 3.5 * columns, 0.4 + 2.9 * rows)
    figure = _Figure(figsize=options.pop("figsize", usual), layout="constrained")
    each = {"axes_class": _Axes} | options.pop("subplot_kw", {})
    with mpl.rc_context(_SETTINGS):
        grid = np.atleast_1d(figure.subplots(rows, columns, subplot_kw=each, **options))
    for ax in grid.flat:
        ax.tick_params(labelsize=9, color="#555555", labelcolor=INK)
    return figure, grid


def axes(ax: Axes | None = None) -> tuple[Figure, Axes]:
    """The given axes and their figure, or new ones."""
    if ax is None:
        figure, grid = panels()
        return figure, grid[0]
    root = ax.get_figure()
    assert root is not None
    return root.figure, ax


def colour(name: str) -> str:
    """The colour of a rule or strategy, the same in every figure and every run."""
    return _NAMED.get(name) or _SPARE[zlib.crc32(name.encode()) % len(_SPARE)]


def points(
    ax: Axes, x: ArrayLike, y: ArrayLike, se: ArrayLike, **options: Any
) -> ErrorbarContainer:
    """Draw simulated means as points with 95% intervals.

    Parameters
    ----------
    ax
        The axes to draw on.
    x, y
        The positions and the means.
    se
        The standard errors of the means. A bar reaches 1.96 of them each way.
    **options
        Those of matplotlib's `errorbar`.

    Examples
    --------
    >>> figure, ax = style.axes()
    >>> bars = style.points(ax, [1, 2], [10.2, 10.4], [0.1, 0.1], color=style.colour("abc"))
    """
    defaults: dict[str, Any] = {"fmt": options.pop("marker", "o"), "markersize": 4, "zorder": 3}
    defaults |= {"elinewidth": 1} | mpl.cbook.normalize_kwargs(options, mpl.lines.Line2D)
    return ax.errorbar(x, y, yerr=1.96 * np.asarray(se, dtype=float), **defaults)


def text(words: object) -> str:
    """Escape a label, so that a dollar sign starts no formula and a legend shows a name like _a."""
    plain = str(words).replace("$", r"\$")
    return f" {plain}" if plain.startswith("_") else plain
