"""Components for SolaraViz. Each takes the model, and follows it as it steps."""

# mypy: allow-untyped-decorators

import logging
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import solara
from matplotlib.axes import Axes
from mesa.visualization.utils import update_counter

from abm.engine.model import Model
from abm.errors import InputError, unknown
from analysis.results.theory import NoTheoryError
from experiments.output import group_name
from experiments.server import export
from experiments.server.canvas import Canvas
from experiments.server.page import page_of
from experiments.server.views.common import View

Component = Any  # Solara's, which takes the model

_FIT = ".mc-frame { max-height: 360px; object-fit: contain; }"  # a cell of SolaraViz's grid


def error_message(error: Exception) -> str:
    """An error as a page shows it. An unexpected one is also logged with its traceback."""
    if isinstance(error, InputError | NoTheoryError):
        return str(error)
    logging.getLogger("matechoice").error("the model failed", exc_info=error)
    return f"{type(error).__name__}: {error}"


@solara.component
def Plot(model: Model[Any], view: View) -> None:
    update_counter.get()
    canvas = solara.use_memo(lambda: Canvas(view), [model, view])
    frame = solara.use_memo(lambda: _frame(canvas, model), [canvas, model.ticks])
    with solara.Div(classes=["mc-plot"]):
        solara.Style(_FIT)
        solara.Text(view.title, classes=["mc-title"], style="font-weight: 600; margin-right: 0.6em")
        solara.Text(view.caption, classes=["mc-caption"], style="opacity: 0.7; font-size: 0.85em")
        if isinstance(frame, bytes):
            solara.Image(frame, width="100%", classes=["mc-frame"])
        else:
            solara.Warning(frame, dense=True)


def _frame(canvas: Canvas, model: Model[Any]) -> bytes | str:
    try:
        return canvas.frame(model)
    except Exception as error:  # one plot that cannot be drawn must not take the others with it
        return f"This cannot be drawn: {error_message(error)}"


def _component(view: View) -> Component:
    """SolaraViz would wrap a plain function anew at each render, and so lose its canvas."""

    @solara.component
    def OnePlot(model: Model[Any]) -> None:
        Plot(model, view)

    return OnePlot


def plot(draw: Callable[[Any, Axes], object], title: str = "", caption: str = "") -> Component:
    """A plot of your own, as a component for SolaraViz.

    Parameters
    ----------
    draw
        Called as `draw(model, ax)` for each frame, with empty axes.
    title, caption
        The words above the plot.

    Examples
    --------
    >>> def draw_looks(model, ax):
    ...     ax.hist([female.looks for female in model.animals])
    >>> component = server.plot(draw_looks, title="Looks")
    """
    return _component(View(title, draw, caption))


def plots(model: Model[Any], *titles: str) -> list[Component]:
    """The plots of a model's page, as components for SolaraViz.

    Parameters
    ----------
    model
        A Mesa model.
    *titles
        The plots to take, by their titles on the page. By default all.

    Examples
    --------
    >>> components = server.plots(MateSearch(females=50, rng=1), "Females", "Payoff")
    """
    views = {view.title: view for view in page_of(type(model)).views(model)}
    for title in titles:
        if title not in views:
            raise unknown("plot", title, views)
    return [_component(views[title]) for title in titles or views]


@solara.component_vue("outcomes.vue")
def _Table(status: str, rows: list[dict[str, str]], notes: list[str]) -> None: ...


@solara.component
def Outcomes(model: Model[Any]) -> None:
    """A component with the model's time, and its outcomes so far beside their theory."""
    update_counter.get()
    rows, notes = export.outcome_rows(model)
    unit = page_of(type(model)).time_unit
    unit = unit.removesuffix("s") if model.clock == 1 else unit
    time = f"{model.clock:,.6g} {unit}" if unit else f"time {model.clock:,.6g}"
    if model.setup.design.generations:  # the clock starts again in each
        time += f" in generation {model.population.generation + 1}"
    status = f"Step {model.ticks}, at {time}" + ("" if model.running else ": finished")
    _Table(status=status, rows=rows, notes=notes)


@solara.component
def Downloads(model: Model[Any]) -> None:
    """A component with the command that repeats the model's run, and its data as CSV."""
    files = {"outcomes": partial(export.outcomes_csv, model)}
    for number, group in enumerate(model.setup.design.groups):
        if group.count:
            files[group_name(number)] = partial(export.agents_csv, model, number)
    with solara.Div(classes=["mc-downloads"]):
        solara.Text("Repeat this run", classes=["mc-title"], style="font-weight: 600")
        # A span for each word, so that no line breaks at a hyphen.
        words = [
            solara.Text(word) for word in re.findall(r"(?:--\w+ )?\S+\s*", export.run_line(model))
        ]
        solara.v.Html(tag="pre", children=words, class_="mc-command",
                      style_="white-space: pre-wrap; user-select: all")  # fmt: skip
        with solara.Row(gap="6px", style="flex-wrap: wrap; background: none"):
            for name, text in files.items():
                file = f"{model.name}-{model.seed}-{name}.csv"
                with solara.FileDownload(text, file, mime_type="text/csv"):
                    solara.Button(
                        f"{name}.csv", icon_name="mdi-download", small=True, outlined=True
                    )
