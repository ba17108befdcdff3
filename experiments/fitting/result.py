"""What `fit` returns: tables, words, figures and JSON, all from the same fitted groups."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm.errors import InputError, unknown
from abm.version import __version__
from analysis.formatting import jsonable
from analysis.preferences.counts import places
from analysis.preferences.groups import (
    FitSettings,
    GroupFit,
    group_differences,
    group_tests,
    latency_bands,
)
from experiments.fitting import FIT_FORMAT
from experiments.fitting.sections import (
    Section,
    between_groups,
    group_sections,
    heading,
    plain_text,
)
from experiments.fitting.words import methods_paragraph
from experiments.output import REPORT, json_text, save, table_file
from experiments.report.page import Block, Heading, Notice, Panel, Table, page
from experiments.trials.account import Account, ChoiceTrials
from experiments.trials.flags import ReadOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TESTS_IN_JSON = 10_000  # beyond this, the tables with rows for each test are left to the CSV files
TABLES = (
    "preferences", "extras", "choices", "differences", "goodness", "models", "slopes", "intercepts",
    "peaks", "curves", "latency_tests", "group_tests", "group_differences",
)  # fmt: skip
_FIGURES = {  # the table that each draws, its title and its caption
    "traits": (
        "curves",
        "The preference function",
        "Lines are fitted, with 95% bands, the other traits being at their means. Points show what "
        "the trials in each range of the trait say (partial residuals, with 95% intervals).",
    ),
    "preferences": ("preferences", "Preferences", "Estimates with 95% intervals."),
    "choices": (
        "choices",
        "Observed and fitted choices",
        "The share of trials with each outcome, beside the chance that the fit gives it.",
    ),
    "latency": (
        "latency_by_ease",
        "Latency against the ease of the choice",
        "Responders only. If harder choices are slower, the points fall to the right.",
    ),
}
FIT_FILES = (
    "fit.json", REPORT, "methods.txt", "tallies.csv", *(f"{name}.csv" for name in TABLES),
    *(f"{name}.{kind}" for name in _FIGURES for kind in ("png", "pdf", "csv")),
)  # fmt: skip


@dataclass(frozen=True, repr=False)
class Fit:
    """Preferences from choice trials. Print it, plot it, or take its tables.

    Preferences are in units of the chooser's noise SD, above the threshold for responding or, if
    non-responses were not recorded, above a reference stimulus. Intervals are 95%. A table that
    does not apply to these trials is empty.
    """

    trials: ChoiceTrials
    options: ReadOptions
    settings: FitSettings
    groups: tuple[GroupFit, ...]
    inputs: tuple[Path, ...] = ()  # the file of trials, which saving never replaces

    @property
    def account(self) -> Account:
        """What was understood of the file: tallies, and the fate of every row."""
        return self.trials.account

    @property
    def preferences(self) -> pd.DataFrame:
        """group, stimulus, estimate, low, high, one_sided."""
        return self._stack(lambda g: g.scale and g.scale.preferences)

    @property
    def extras(self) -> pd.DataFrame:
        """The shift, gain or shared noise of a model other than the plain one."""
        return self._stack(lambda g: g.scale and g.scale.extras)

    @property
    def choices(self) -> pd.DataFrame:
        """Each outcome of each test: count, trials, observed share and fitted chance."""
        return self._stack(lambda g: g.scale and g.scale.choices)

    @property
    def differences(self) -> pd.DataFrame:
        """Differences in preference, with intervals and P: of many stimuli, the pairs that met."""
        return self._stack(lambda g: g.scale and g.scale.differences)

    @property
    def goodness(self) -> pd.DataFrame:
        """Whether one scale fits: deviance, df, P values and a verdict."""
        return self._stack(lambda g: g.scale and pd.DataFrame([g.scale.goodness]))

    @property
    def models(self) -> pd.DataFrame:
        """The plain model beside each variant that the tests can identify."""
        return self._stack(lambda g: g.scale and g.scale.models)

    @property
    def slopes(self) -> pd.DataFrame:
        """The preference function's coefficients, in the traits' own units."""
        return self._stack(lambda g: g.function and g.function.slopes)

    @property
    def intercepts(self) -> pd.DataFrame:
        """The preference function with every trait at its mean, for each kind of stimulus."""
        return self._stack(lambda g: g.function and g.function.intercepts)

    @property
    def peaks(self) -> pd.DataFrame:
        """The most preferred value of each trait of a peaked function."""
        return self._stack(lambda g: g.function and g.function.peaks)

    @property
    def curves(self) -> pd.DataFrame:
        """The preference function as it is drawn."""
        return self._stack(lambda g: g.function and g.function.curves)

    @property
    def latency_tests(self) -> pd.DataFrame:
        """Spearman's correlation of latency with the ease of the choice."""
        return self._stack(lambda g: g.latency)

    @cached_property
    def latency_by_ease(self) -> pd.DataFrame:
        """Quartiles of latency in up to eight bands of ease."""
        return self._stack(lambda g: None if g.latency is None else latency_bands(g.timed))

    @cached_property
    def group_tests(self) -> pd.DataFrame:
        """Whether the groups differ at all."""
        return group_tests(self.groups, self.trials.table)

    @cached_property
    def group_differences(self) -> pd.DataFrame:
        """Where, and by how much, two groups differ."""
        return group_differences(self.groups)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that has rows, by name."""
        return {name: table for name in TABLES if len(table := getattr(self, name))}

    @property
    def methods(self) -> str:
        """A paragraph for a paper's methods, describing this fit."""
        return methods_paragraph(self.groups, self.settings)

    @cached_property
    def sections(self) -> list[Section]:
        """The results in words and small tables."""
        several = len(self.groups) > 1
        each = [s for group in self.groups for s in group_sections(group, self.settings, several)]
        return each + between_groups(self.group_tests, self.group_differences)

    @property
    def notes(self) -> list[str]:
        """The warnings, each with the name of its group if there are several."""
        return [warning for section in self.sections for warning in section.titled_warnings]

    def __repr__(self) -> str:
        return f"{self.account.text()}\n\n{plain_text(self.sections)}"

    def plot(self, kind: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Draw "preferences", "choices", "traits" or "latency".

        The default is the preference function if there are traits, and otherwise the preferences.
        """
        from analysis.preferences import plots  # matplotlib is slow to import

        kind = kind or ("traits" if self.trials.traits else "preferences")
        if kind not in _FIGURES:
            raise unknown("plot", kind, _FIGURES)
        if not len(table := getattr(self, _FIGURES[kind][0])):
            raise InputError(f"this fit has no {kind} to plot")
        if kind in ("preferences", "traits"):
            zeros = {
                g.scale.zero if g.scale and kind != "traits" else g.main_fit.zero
                for g in self.groups
            }
            draw = plots.plot_traits if kind == "traits" else plots.plot_preferences
            return draw(table, ax, zeros.pop() if len(zeros) == 1 else "each group's own zero")
        return (plots.plot_choices if kind == "choices" else plots.plot_latency)(table, ax)

    def figures(self) -> dict[str, "Figure"]:
        """Every figure that these trials allow, by the name that `plot` takes."""
        drawn = [kind for kind, (table, *_) in _FIGURES.items() if len(getattr(self, table))]
        return {kind: self.plot(kind) for kind in drawn}

    def to_dict(self) -> dict[str, Any]:
        """The object that `matechoice fit --json` prints, with None for what is not finite."""
        read = self.account.to_dict()
        tallies: dict[str, list[Any]] = {group.name: [] for group in self.groups}
        for tally in read.pop("tallies"):
            tally = dict(tally)
            tallies[tally.pop("group")].append(tally)
        groups = [
            {"group": group.name, "tallies": tallies[group.name], **jsonable(_results(group))}
            for group in self.groups
        ]
        between = {"group_tests": self.group_tests, "group_differences": self.group_differences}
        head = {"format": FIT_FORMAT, "version": __version__, "read": read, **asdict(self.settings)}
        return {
            **head,
            "predictors": None,
            "groups": groups,
            **jsonable(between),
            "warnings": self.notes,
        }

    def provenance(self) -> dict[str, Any]:
        """What repeats this fit."""
        given = asdict(self.options) | asdict(self.settings)
        parameters = {name: value for name, value in given.items() if value is not None}
        parameters = {"source": self.account.source, **parameters}
        return {"command": "fit", "seed": self.settings.seed, "parameters": parameters}

    def files(self) -> dict[str, str | bytes]:
        """The contents of the files that `--out` writes, by name."""
        panels = []
        for kind, figure in self.figures().items():
            table, title, caption = _FIGURES[kind]
            panels.append(Panel(kind, title, caption, figure, getattr(self, table)))
        files = {name: data for panel in panels for name, data in panel.files().items()}
        tallies = _tallies(self)
        for name, rows in {"tallies": tallies, **self.tables}.items():
            if name != "curves" and f"{name}.csv" not in files:  # those went with their figures
                files |= table_file(name, rows)
        report = page(
            "Preferences from choice trials",
            list(_blocks(self, tallies, panels)),
            seed=self.settings.seed,
            parameters=self.provenance()["parameters"],
            files=files,
        )
        texts = {"methods.txt": self.methods + "\n", REPORT: report}
        return {"fit.json": json_text(self.to_dict()), **files, **texts}

    def _stack(self, table_of: Callable[[GroupFit], pd.DataFrame | None]) -> pd.DataFrame:
        tables = {g.name: t for g in self.groups if (t := table_of(g)) is not None and len(t)}
        if not tables:
            return pd.DataFrame()
        return pd.concat(tables, names=["group"]).reset_index(level=0).reset_index(drop=True)


def save_fit(result: Fit, out: str | Path, overwrite: bool = False) -> Path:
    """Write a fit's tables, figures, `fit.json` and report, as `save` and `fit --out` do.

    Parameters
    ----------
    result
        What `fit` returned.
    out
        The folder. It is made if need be, and may hold other files.
    overwrite
        Replace an earlier fit in that folder. The file of trials is never replaced.

    Returns
    -------
    Path
        The report.

    Examples
    --------
    >>> import pandas as pd
    >>> result = fit(pd.DataFrame({"red": [14], "white": [6]}), counts="red,white")
    >>> save_fit(result, "colours").name
    'report.html'
    """
    return save(result, out, overwrite) / REPORT


def _results(group: GroupFit) -> dict[str, Any]:
    fit = (group.scale or group.main_fit).fit
    results: dict[str, Any] = {
        "anchored": fit.design.reference is None,
        "reference": group.scale and group.scale.reference,
        "method": fit.method,
        "individuals": group.main_fit.uncertainty.individuals,
        "individual_sd": None,
        "individual_sd_unbounded": False,
        "preferences": {},
        "extras": {},
        "covariance": None,
        **dict.fromkeys(("deviance", "df", "p_value")),
    }
    if scale := group.scale:
        listed = len(scale.tests.offered) <= TESTS_IN_JSON
        results |= {
            "preferences": _keyed(scale.preferences),
            **scale.goodness._asdict(),
            "log_likelihood": fit.log_likelihood,
            "intervals": "profile" if fit.profiled else "wald",
            "extras": _keyed(scale.extras),
            "choices": scale.choices if listed else None,
            "differences": scale.differences if listed else None,
            "models": scale.models,
        }
    if function := group.function:
        results["traits"] = {
            "shape": function.shape,
            "method": function.fit.method,
            "log_likelihood": function.fit.log_likelihood,
            "slopes": _keyed(function.slopes),
            "intercepts": _keyed(function.intercepts),
            "peaks": _keyed(function.peaks),
            "curvature": function.curvature and function.curvature._asdict(),
        }
    if group.latency is not None:
        results["latency"] = group.latency
    return results


def _keyed(table: pd.DataFrame) -> dict[str, Any]:
    """Rows by their first column."""
    return {row.pop(table.columns[0]): row for row in table.to_dict("records")}


def _tallies(result: Fit) -> pd.DataFrame:
    """The tallies in the layout that `fit` reads without flags."""
    tallies = result.account.tallies
    table = pd.DataFrame({"group": [t.group for t in tallies]} if len(result.groups) > 1 else {})
    letters = places(result.trials.table)
    stimuli, chosen = ([getattr(t, field) for t in tallies] for field in ("stimuli", "chosen"))
    for word, rows, kind in (("stimulus", stimuli, object), ("chose", chosen, "Int64")):
        cells = pd.DataFrame([(*row, *[None] * (len(letters) - len(row))) for row in rows])
        table[[f"{word}_{letter}" for letter in letters]] = cells.astype(kind)
    return table.assign(no_response=pd.array([t.no_response for t in tallies], "Int64"))


def _blocks(result: Fit, tallies: pd.DataFrame, panels: list[Panel]) -> Iterator[Block]:
    yield Heading("What was read")
    yield from result.account.text().partition("\n\n")[0].splitlines()
    yield Table("Tallies", tallies)
    yield from map(Notice, result.notes)
    yield Heading("Figures")
    yield from panels
    group: str | None = ""
    for section in result.sections:
        if section.group != group:
            group = section.group
            yield Heading(group or ("Results" if len(result.groups) == 1 else "All groups"))
        yield from _section(section)
    yield Heading("Methods, ready to adapt")
    yield result.methods


def _section(section: Section) -> Iterator[Block]:
    sentences = [*section.findings, *section.warnings]
    if section.table is None:
        yield Table(section.title, pd.DataFrame(), "\n\n".join(sentences))
    else:
        table = section.table.rename(columns=heading)
        for name in table.select_dtypes("float"):
            digits = ".2g" if name.endswith("P") else f"z{section.digits}"
            table[name] = [float(format(value, digits)) for value in table[name]]
        yield Table(section.title, table, section.lead)
        yield from sentences
