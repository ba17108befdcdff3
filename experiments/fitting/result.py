"""What `fit` returns: tables, words, figures and JSON, all from the same fitted groups."""

import textwrap
from collections.abc import Callable, Iterable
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
from analysis.preferences.predictors import Predictors
from experiments.fitting import FIT_FORMAT
from experiments.fitting.answer import choices_answer
from experiments.fitting.effects import IN_INTERACTIONS, drawn_effects, kinds
from experiments.fitting.individuals import own_shares
from experiments.fitting.record import group_record
from experiments.fitting.sections import (
    LINE_WIDTH,
    Section,
    between_groups,
    choice_sections,
    plain_text,
)
from experiments.fitting.words import methods_paragraph
from experiments.output import REPORT, json_text, save, table_file
from experiments.trials.account import Account, ChoiceTrials
from experiments.trials.flags import ReadOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from experiments.fitting.agents import FittedChorus

TABLES = (
    "preferences", "extras", "choices", "differences", "goodness", "models", "slopes", "intercepts",
    "peaks", "curves", "latency_tests", "group_tests", "group_differences", "effects", "tests",
    "side_bias", "individuals", "shares",
)  # fmt: skip
_FIGURES = {  # the table that each draws, its title and its caption
    "shares": (
        "shares",
        "Share of time",
        "The diamond is the mean, with its 95% interval, and the dotted line an even share. Each "
        "dot is one animal, and is larger the more trials it had.",
    ),
    "effects": (
        "effects",
        "Effects of the predictors",
        f"Estimates with 95% intervals. {IN_INTERACTIONS}",
    ),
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
    "individuals": (
        "individuals",
        "Individuals",
        "Each dot is one animal, and is larger the more trials it rests on. Shares of few trials "
        "scatter by chance alone.",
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
    predictors: Predictors | None = None

    _title = "Preferences from choice trials"

    @cached_property
    def answer(self) -> str:
        """What the trials show, in a sentence, and any caution that must go with it."""
        return choices_answer(self.groups, self.group_tests, self.predictors)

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
    def effects(self) -> pd.DataFrame:
        """The predictors' coefficients: group, term, estimate, se, low, high."""
        return self._stack(lambda g: g.effects)

    @property
    def tests(self) -> pd.DataFrame:
        """The test of each term of the formula: group, term, statistic, df, p_value."""
        return self._stack(lambda g: g.tests)

    @property
    def side_bias(self) -> pd.DataFrame:
        """What a stimulus gains by standing on one side, where the file shows sides."""
        return self._stack(lambda g: g.side_bias)

    @property
    def individual_sd(self) -> float | None:
        """The SD between animals, which all groups share; inf if it has no finite estimate."""
        return self.groups[0].individual_sd

    @cached_property
    def individuals(self) -> pd.DataFrame:
        """Each animal's share of choices, responses or time: group, individual, trials, share."""
        repeated = any(group.main_fit.uncertainty.individuals for group in self.groups)
        return own_shares(self.groups)[0] if repeated else pd.DataFrame()

    @property
    def shares(self) -> pd.DataFrame:
        """With association times, each stimulus's mean share, with its interval and P."""
        return pd.DataFrame()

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
        return methods_paragraph(self.groups, self.settings, self.predictors)

    @cached_property
    def sections(self) -> list[Section]:
        """The results in words and small tables."""
        each = choice_sections(self.groups, self.settings, self.predictors)
        return each + between_groups(self.group_tests, self.group_differences)

    @property
    def notes(self) -> list[str]:
        """The warnings, each with the name of its group if there are several."""
        return [warning for section in self.sections for warning in section.titled_warnings]

    def __repr__(self) -> str:
        answer = textwrap.fill(self.answer, LINE_WIDTH, break_on_hyphens=False)
        return f"{answer}\n\n{self.account.text()}\n\n{plain_text(self.sections)}"

    def simulate(self, **settings: Any) -> "FittedChorus":
        """Run the chorus with these stimuli and females. `simulate_fit` lists the settings."""
        from experiments.fitting.agents import simulate_fit  # the engine is slow to import

        return simulate_fit(self, **settings)

    def plot(self, kind: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Draw "shares", "effects", "traits", "preferences", "choices", "individuals" or "latency".

        The default is the first of these that the fit has.
        """
        from experiments.fonts import add_fonts  # matplotlib is slow to import

        kind = kind or self._figure_names[0]
        if kind not in _FIGURES:
            raise unknown("plot", kind, _FIGURES)
        if kind not in self._figure_names:
            raise InputError(
                f"this fit has no {kind} to plot, only {', '.join(self._figure_names)}"
            )
        figure = self._draw(kind, ax)
        add_fonts(figure)
        return figure

    @cached_property
    def _figure_names(self) -> list[str]:
        return [kind for kind, (table, *_) in _FIGURES.items() if len(getattr(self, table))]

    def _draw(self, kind: str, ax: "Axes | None") -> "Figure":
        from analysis.preferences import plots

        table = getattr(self, _FIGURES[kind][0])
        if kind == "effects":
            assert self.predictors
            return plots.plot_effects(drawn_effects(table, self.predictors), ax, self._effect_label)
        if kind == "individuals":
            return plots.plot_individuals(table, ax, own_shares(self.groups)[1])
        if kind in ("preferences", "traits"):
            zeros = {
                g.scale.zero if g.scale and kind != "traits" else g.main_fit.zero
                for g in self.groups
            }
            draw = plots.plot_traits if kind == "traits" else plots.plot_preferences
            return draw(table, ax, zeros.pop() if len(zeros) == 1 else "each group's own zero")
        return (plots.plot_choices if kind == "choices" else plots.plot_latency)(table, ax)

    @property
    def _effect_label(self) -> str:
        leads = {group.acts_on for group in self.groups}
        return f"Change in {leads.pop() if len(leads) == 1 else 'the lead'} (noise SDs)"

    def figures(self) -> dict[str, "Figure"]:
        """Every figure that these trials allow, by the name that `plot` takes."""
        return {kind: self.plot(kind) for kind in self._figure_names}

    def to_dict(self) -> dict[str, Any]:
        """The object that `matechoice fit --json` prints, with None for what is not finite."""
        read, results = self.account.to_dict(), self._group_objects()
        tallies: dict[str, list[Any]] = {name: [] for name in results}
        for tally in read.pop("tallies"):
            tally = dict(tally)
            tallies[tally.pop("group")].append(tally)
        groups = [
            {"group": name, "tallies": tallies[name], **jsonable(own)}
            for name, own in results.items()
        ]
        between = {"group_tests": self.group_tests, "group_differences": self.group_differences}
        return {
            "format": FIT_FORMAT,
            "version": __version__,
            "answer": self.answer,
            "read": read,
            **self._settings,
            "predictors": self.trials.formula,
            "predictor_kinds": kinds(self.predictors) if self.predictors else {},
            "groups": groups,
            **jsonable(between),
            "warnings": self.notes,
        }

    @property
    def _settings(self) -> dict[str, Any]:
        return asdict(self.settings)

    def _group_objects(self) -> dict[str, dict[str, Any]]:
        return {group.name: group_record(group) for group in self.groups}

    def provenance(self) -> dict[str, Any]:
        """What repeats this fit."""
        given = asdict(self.options) | self._settings
        parameters = {name: value for name, value in given.items() if value is not None}
        parameters = {"source": self.account.source, **parameters}
        return {"command": "fit", "seed": self.settings.seed, "parameters": parameters}

    def files(self) -> dict[str, str | bytes]:
        """The contents of the files that `--out` writes, by name."""
        from experiments.fitting import report  # only saving needs the templates
        from experiments.report.page import Panel, page

        panels = []
        for kind, figure in self.figures().items():
            table, title, caption = _FIGURES[kind]
            panels.append(Panel(kind, title, caption, figure, getattr(self, table)))
        files = {name: data for panel in panels for name, data in panel.files().items()}
        tallies = self._tallies()
        for name, rows in {"tallies": tallies, **self.tables}.items():
            if name != "curves" and f"{name}.csv" not in files:  # those went with their figures
                files |= table_file(name, rows)
        html = page(
            self._title,
            list(report.blocks(self.account, tallies, panels, self.sections, self.methods)),
            subtitle=self.answer,
            seed=self.settings.seed,
            parameters=self.provenance()["parameters"],
            files=files,
        )
        texts = {"methods.txt": self.methods + "\n", REPORT: html}
        return {"fit.json": json_text(self.to_dict()), **files, **texts}

    def _tallies(self) -> pd.DataFrame:
        """The tallies in the layout that `fit` reads without flags."""
        tallies = self.account.tallies
        table = self._by_place("chose", "chosen", "Int64")
        return table.assign(no_response=pd.array([t.no_response for t in tallies], "Int64"))

    def _by_place(self, prefix: str, field: str, dtype: str) -> pd.DataFrame:
        """The tallies' groups and stimuli, and a column of one of their fields for each place."""
        tallies, letters = self.account.tallies, places(self.trials.table)
        groups = [tally.group for tally in tallies]
        table = pd.DataFrame({"group": groups} if len(set(groups)) > 1 else {})
        for word, name, kind in (("stimulus", "stimuli", "object"), (prefix, field, dtype)):
            rows = [getattr(tally, name) for tally in tallies]
            cells = pd.DataFrame([(*row, *[None] * (len(letters) - len(row))) for row in rows])
            table[[f"{word}_{letter}" for letter in letters]] = cells.astype(kind)
        return table

    def _stack(self, table_of: Callable[[GroupFit], pd.DataFrame | None]) -> pd.DataFrame:
        return stacked((group.name, table_of(group)) for group in self.groups)


def stacked(tables: Iterable[tuple[str, pd.DataFrame | None]]) -> pd.DataFrame:
    """The groups' tables as one, with the group's name in front."""
    known = {name: table for name, table in tables if table is not None and len(table)}
    if not known:
        return pd.DataFrame()
    return pd.concat(known, names=["group"]).reset_index(level=0).reset_index(drop=True)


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
