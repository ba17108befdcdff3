"""What `fit` returns for association times."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.preferences.shares import ShareFit, ShareGroup
from experiments.fitting.result import Fit, stacked
from experiments.fitting.sections import Section
from experiments.fitting.times import share_of, times_answer, times_methods, times_sections

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class TimesFit(Fit):
    """Shares of association time. Print it, plot it, or take its tables, such as `shares`.

    Effects are changes in the first stimulus's share, and tests are F tests. The tables that
    describe choices are empty.
    """

    fitted: ShareFit = field(kw_only=True)

    _title = "Association times"

    @cached_property
    def answer(self) -> str:
        return times_answer(self.fitted)

    @property
    def shares(self) -> pd.DataFrame:
        return stacked((group.name, group.shares) for group in self.fitted.groups)

    @property
    def effects(self) -> pd.DataFrame:
        return stacked((group.name, group.effects) for group in self.fitted.groups)

    @property
    def tests(self) -> pd.DataFrame:
        return stacked((group.name, group.tests) for group in self.fitted.groups)

    @property
    def side_bias(self) -> pd.DataFrame:
        return stacked((group.name, group.side_bias) for group in self.fitted.groups)

    @property
    def individual_sd(self) -> float | None:
        return self.fitted.individual_sd

    @cached_property
    def individuals(self) -> pd.DataFrame:
        table = self.trials.table
        names, rows = table["individual"].cat.categories.to_numpy(object), table["row"].to_numpy()

        def named(animals: pd.DataFrame) -> pd.DataFrame:
            each = [
                names[code] if code >= 0 else f"(row {rows[-1 - code]})" for code in animals.index
            ]
            return animals.assign(individual=np.array(each, object))[
                ["individual", "trials", "share"]
            ]

        return stacked((group.name, named(group.animals)) for group in self.fitted.groups)

    @cached_property
    def group_tests(self) -> pd.DataFrame:
        return self.fitted.group_tests

    @cached_property
    def group_differences(self) -> pd.DataFrame:
        return self.fitted.group_differences

    @property
    def methods(self) -> str:
        return times_methods(self.fitted)

    @cached_property
    def sections(self) -> list[Section]:
        return times_sections(self.fitted)

    @cached_property
    def _figure_names(self) -> list[str]:
        return ["shares", "effects"] if self.predictors else ["shares"]

    @property
    def _share(self) -> str:
        """What is measured, in all groups."""
        own = {share_of(group) for group in self.fitted.groups}
        return own.pop() if len(own) == 1 else "the share of time with the first stimulus"

    @property
    def _effect_label(self) -> str:
        return f"Change in {self._share}"

    def _draw(self, kind: str, ax: "Axes | None") -> "Figure":
        from analysis.preferences.plots import plot_individuals

        if kind != "shares":
            return super()._draw(kind, ax)
        first = stacked((g.name, g.shares[:1].assign(even=g.even)) for g in self.fitted.groups)
        return plot_individuals(self.individuals, ax, self._share.replace("the s", "S", 1), first)

    @property
    def _settings(self) -> dict[str, Any]:
        return {}

    def _group_objects(self) -> dict[str, dict[str, Any]]:
        return {group.name: self._results(group) for group in self.fitted.groups}

    def _results(self, group: ShareGroup) -> dict[str, Any]:
        first = group.shares.iloc[0]
        return {
            "stimuli": group.stimuli,
            "share": first[["estimate", "low", "high", "p_value"]].to_dict(),
            "shares": group.shares,
            "individuals": len(group.animals) if self.fitted.repeated else None,
            "individual_sd": self.individual_sd,
            "effects": group.effects,
            "tests": group.tests,
            "side_bias": group.side_bias,
        }

    def _tallies(self) -> pd.DataFrame:
        trials = [tally.trials for tally in self.account.tallies]
        return self._by_place("share", "shares", "float").assign(trials=trials)
