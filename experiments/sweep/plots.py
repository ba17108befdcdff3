"""A sweep's summary drawn against its theory: as lines, as heat maps or as clouds of points."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis import style
from experiments.sweep.job import Labels

MARKERS = "os^DvPX*"  # so that a series on top of another does not hide it
MOST_SHAPES = 2500  # beyond that, a PDF holds an image of them
MOST_BARS = 60  # in a line; beyond that, intervals are a band


def levels(table: pd.DataFrame, names: Sequence[str]) -> list[dict[str, Any]]:
    """Each combination of these parameters' values. One that a rule ignores is left out."""
    rows = table[list(names)].drop_duplicates().to_dict("records") if names else []
    return [{k: v for k, v in row.items() if not pd.isna(v)} for row in rows] or [{}]


def select(table: pd.DataFrame, level: Mapping[str, Any]) -> pd.DataFrame:
    """The rows with these values, and those of rules that ignore them."""
    for name, value in level.items():
        table = table[(table[name] == value) | table[name].isna()]
    return table


def words(level: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {shown(value)}" for name, value in level.items())


def shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def plot_lines(
    table: pd.DataFrame, x: str, hue: Sequence[str], facets: Sequence[Mapping[str, Any]],
    labels: Labels, yardstick: str,
) -> Figure:  # fmt: skip
    """Each outcome against `x`, with a colour a level of `hue` and a panel a facet."""
    outcomes, series = list(table["outcome"].unique()), _colours(table, hue)
    cells = [(outcome, facet) for outcome in outcomes for facet in facets]
    figure, axes = _axes(len(cells), len(facets), sharey="row" if len(facets) > 1 else False)
    names = [] if table[x].dtype.kind in "fiu" else list(table[x].dropna().unique())
    for ax, (outcome, facet) in zip(axes, cells, strict=True):
        rows = select(table[table["outcome"] == outcome], facet)
        if rows.empty:
            ax.text(
                0.5, 0.5, "does not apply", color=style.GREY, ha="center", transform=ax.transAxes
            )
        for number, (level, colour) in enumerate(series):
            own = select(rows, level)
            if names:  # side by side at each name
                shift = 0.6 * ((number + 0.5) / len(series) - 0.5)
                own = own.assign(**{x: pd.Index(names).get_indexer(own[x]) + shift}).where(
                    own.notna()
                )
            _draw_line(ax, own.sort_values(x), x, colour, MARKERS[number], joined=not names)
        if names:
            ticks = [style.text(shown(name)) for name in names]
            ax.set_xticks(range(len(names)), ticks, rotation=30 * (len("".join(ticks)) > 30))
            ax.set_xlim(-0.5, len(names) - 0.5)
        elif _is_geometric(table[x]):
            _use_log_scale(ax, table[x])
        else:
            ax.locator_params("x", nbins=6)
        ax.set(xlabel=_label(x, labels), ylabel=_label(outcome, labels))
        ax.set_title(style.text(words(facet)))
    marks = [("theory", {"marker": "_", "linestyle": "", "markersize": 12} if names else {})]
    marks = marks if table["theory"].notna().any() else []
    if "yardstick" in table and (table["yardstick"].notna() & table["theory"].isna()).any():
        marks.append((yardstick, {"linestyle": "--", "linewidth": 1}))
    _legend(figure, series, marks)
    return figure


def _draw_line(
    ax: Axes, rows: pd.DataFrame, x: str, colour: Any, marker: str, joined: bool
) -> None:
    beside: dict[str, Any] = {"theory": "-"}
    if "yardstick" in rows:
        rows = rows.assign(yardstick=rows["yardstick"].where(rows["theory"].isna()))
        beside["yardstick"] = "--"
    for _, row in rows[rows[x].isna()].iterrows():  # its rule ignores x
        ax.axhspan(row["low"], row["high"], color=colour, alpha=0.25, linewidth=0)
        ax.axhline(row["mean"], color=colour, linestyle=":", linewidth=1)
        for column in row[list(beside)].dropna().index:
            ax.axhline(row[column], color=colour, linestyle=beside[column], linewidth=1.2)
    rows = rows[rows[x].notna()]
    for column, dashes in beside.items():
        if joined:  # not seaborn's, which would bridge a gap in theory
            ax.plot(rows[x], rows[column], color=colour, linestyle=dashes, linewidth=1.2)
        else:
            ax.hlines(rows[column], rows[x] - 0.12, rows[x] + 0.12, [colour], dashes, linewidth=1.2)
    if joined and rows["theory"].isna().all():
        sns.lineplot(rows, x=x, y="mean", estimator=None, color=colour, ls=":", lw=1, ax=ax)
    if len(rows) > MOST_BARS:
        ax.fill_between(rows[x], rows["low"], rows["high"], color=colour, alpha=0.3, linewidth=0)
    else:
        ax.vlines(rows[x], rows["low"], rows["high"], [colour], linewidth=1)
    look = {"marker": marker, "s": 24 if len(rows) <= MOST_BARS else 4, "linewidth": 0}
    sns.scatterplot(rows, x=x, y="mean", color=colour, zorder=3, ax=ax, **look)


def plot_maps(
    table: pd.DataFrame, x: str, y: str, facets: Sequence[Mapping[str, Any]], labels: Labels
) -> Figure:
    """A row of heat maps for each outcome and facet: simulated, theory and their difference."""
    cells = [(outcome, facet) for outcome in table["outcome"].unique() for facet in facets]
    width = 3 if table["theory"].notna().any() else 1
    figure, axes = _axes(len(cells) * width, 3 if width > 1 else len(facets))
    for number, (outcome, facet) in enumerate(cells):
        whole = table[table["outcome"] == outcome]
        rows = select(whole, facet)
        rows = rows.assign(gap=rows["mean"] - rows["theory"])
        both = whole[["mean", "theory"]]
        scale = {"cmap": "viridis", "vmin": both.min(axis=None), "vmax": both.max(axis=None)}
        reach = max(rows["gap"].abs().fillna(0).max(), 1e-12)
        maps = [
            ("mean", "simulated", scale),
            ("theory", "theory", scale),
            ("gap", "simulated less theory", {"cmap": "vlag", "vmin": -reach, "vmax": reach}),
        ]
        for ax, (column, title, look) in zip(axes[number * width :], maps[:width], strict=False):
            if rows[column].isna().all():
                ax.set_visible(False)
                continue
            grid = rows.pivot_table(column, y, x, dropna=False).iloc[::-1]
            sns.heatmap(
                grid, ax=ax, **look, xticklabels=False, yticklabels=False,
                rasterized=grid.size > MOST_SHAPES, cbar_kws={"label": _label(outcome, labels)},
            )  # fmt: skip
            for axis, values in ((ax.xaxis, grid.columns), (ax.yaxis, grid.index)):
                places = np.arange(0, len(values), math.ceil(len(values) / 6))
                axis.set_ticks(places + 0.5, [f"{value:.3g}" for value in values[places]])
            ax.set(xlabel=_label(x, labels), ylabel=_label(y, labels))
            ax.set_title(style.text(": ".join(filter(None, [words(facet), title]))))
    return figure


def plot_clouds(
    table: pd.DataFrame, sampled: Mapping[str, bool], hue: Sequence[str], labels: Labels
) -> Figure:
    """Each outcome against each sampled parameter, on a log scale if so marked, and its theory."""
    across = [*sampled, "theory"] if table["theory"].notna().any() else [*sampled]
    cells = [(outcome, x) for outcome in table["outcome"].unique() for x in across]
    size = (0.6 + 2.5 * len(across), 0.6 + 2.1 * len(cells) / len(across))
    wide = {"sharey": "row", "figsize": size} if len(across) > 1 else {}
    figure, axes = _axes(len(cells), len(across), **wide)
    series = _colours(table, hue)
    look = {
        "s": 12,
        "linewidth": 0,
        "alpha": 0.7 if len(table) < 3000 else 0.35,
        "rasterized": len(table) > 2 * MOST_SHAPES,
    }
    for ax, (outcome, x) in zip(axes, cells, strict=True):
        rows = table[table["outcome"] == outcome]
        for (level, colour), marker in zip(series, MARKERS, strict=False):
            own = select(rows, level)
            sns.scatterplot(own, x=x, y="mean", color=colour, marker=marker, ax=ax, **look)
        if x == "theory" and rows[x].notna().any():
            ax.axline((rows[x].mean(),) * 2, slope=1, color=style.INK, linewidth=0.8)
            if math.isclose(rows[x].min(), rows[x].max()):  # what varies is only rounding
                ax.set_xlim(ax.get_ylim())
        if sampled.get(x):
            _use_log_scale(ax, table[x])
        ax.set(xlabel=_label(x, labels), ylabel=_label(outcome, labels))
    _legend(figure, series, [])
    return figure


def plot_indices(table: pd.DataFrame, facets: Sequence[Mapping[str, Any]]) -> Figure:
    """First-order and total Sobol indices with their intervals, and those of theory as ticks."""
    cells = [(outcome, facet) for outcome in table["outcome"].unique() for facet in facets]
    figure, axes = _axes(len(cells), len(facets), sharex=True)
    orders = {"first_order": ("alone (first order)", -0.17), "total": ("in all (total)", 0.17)}
    for ax, (outcome, facet) in zip(axes, cells, strict=True):
        rows = select(table[table["outcome"] == outcome], facet)
        for (order, (_, shift)), colour in zip(orders.items(), style.PALETTE, strict=False):
            y = np.arange(len(rows)) + shift
            ax.hlines(y, rows[f"{order}_low"], rows[f"{order}_high"], colour, linewidth=1.2)
            ax.plot(rows[order], y, "o", color=colour, markersize=5)
            ax.plot(rows[f"{order}_theory"], y, "|", color=style.INK, markersize=10)
        ax.axvline(0, color=style.GREY, linewidth=0.6, zorder=0)
        ax.set_yticks(range(len(rows)), list(map(style.text, rows["parameter"])))
        ax.set(xlabel="share of variance", ylim=(max(len(rows), 1) - 0.5, -0.5))
        ax.tick_params(labelbottom=True)
        ax.set_title(style.text(", ".join(filter(None, [outcome, words(facet)]))))
    marks = [
        (name, {"marker": "o", "color": colour, "linewidth": 1.2})
        for (name, _), colour in zip(orders.values(), style.PALETTE, strict=False)
    ]
    if table["total_theory"].notna().any():
        marks.append(("theory", {"marker": "|", "linestyle": "", "markersize": 10}))
    _legend(figure, [], marks)
    return figure


def _axes(count: int, width: int, **options: Any) -> tuple[Figure, list[Axes]]:
    """So many axes, `width` to a row; if that is one, they are wrapped three to a row."""
    columns = width if width > 1 else 2 if count == 4 else min(count, 3)
    figure, grid = style.panels(math.ceil(count / columns), columns, **options)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def _colours(table: pd.DataFrame, hue: Sequence[str]) -> list[tuple[dict[str, Any], Any]]:
    found = levels(table, hue)
    found = [level for level in found if level] or found
    if len(hue) == 1 and hue[0] in ("rule", "strategy"):
        return [(level, style.colour(level[hue[0]])) for level in found]
    ordered = len(hue) == 1 and table[hue[0]].dtype.kind in "fiu"
    if ordered or len(found) > len(style.PALETTE):
        # Viridis stops short of its yellow, which is faint on white.
        ramp = sns.color_palette("viridis", as_cmap=True)(np.linspace(0, 0.75, len(found)))
        palette = map(tuple, ramp) if ordered else sns.color_palette("husl", len(found))
        return list(zip(found, palette, strict=True))
    return list(zip(found, style.PALETTE, strict=False))


def _legend(
    figure: Figure,
    series: Sequence[tuple[Mapping[str, Any], Any]],
    marks: Sequence[tuple[str, Mapping[str, Any]]],
) -> None:
    def handles() -> Iterator[Line2D]:
        dot: dict[str, Any] = {"linestyle": "", "markersize": 5}
        entries = [
            (words(level) or "simulated", dot | {"color": colour, "marker": marker})
            for (level, colour), marker in zip(series, MARKERS, strict=False)
        ]
        for label, look in (*entries, *marks):
            yield Line2D([], [], label=style.text(label), **{"color": style.INK, **look})

    found = list(handles())
    if len(found) > 1:
        longest = max(len(str(handle.get_label())) for handle in found)
        columns = max(int(figure.get_figwidth() / (0.6 + 0.075 * longest)), 1)
        figure.legend(
            handles=found, loc="outside upper center", ncols=columns, frameon=False, fontsize=9
        )


def _label(name: str, labels: Labels) -> str:
    unit = labels[name][1] if name in labels else ""
    plain = name.replace("_", " ")
    return style.text(f"{plain} ({unit})" if unit and unit not in plain.split() else plain)


def _is_geometric(column: pd.Series) -> bool:
    """Whether these values are spread more evenly on a log scale than on a linear one."""
    values = np.unique(column.dropna().to_numpy(float))
    if len(values) < 3 or values[0] <= 0 or values[-1] < 8 * values[0]:
        return False
    linear, log = (np.diff(v).max() / np.ptp(v) for v in (values, np.log(values)))
    return bool(log < linear)


def _use_log_scale(ax: Axes, column: pd.Series) -> None:
    """With plain numbers as ticks, at 1, 2 and 5 where there is room."""
    from matplotlib import ticker

    margin = (column.max() / column.min()) ** 0.05
    ax.set_xlim(column.min() / margin, column.max() * margin)  # or an empty panel has no scale
    ax.set_xscale("log")
    narrow = column.max() < 200 * column.min()
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if narrow else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())
