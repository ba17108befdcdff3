"""What evolved, beside what theory says is best."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm.engine.setup import Setup
from abm.version import __version__
from analysis.formatting import format_table, in_a_row, jsonable
from analysis.results.catalogue import as_typed
from analysis.results.theory import Selection
from experiments.strategies.tunable import tunable, undeclared

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Below these shares of the gain, a run is on the plateau of no choice, or has stopped short.
PLATEAU_SHARE, NEAR_BEST_SHARE = 0.1, 0.95
WIDE_SPREAD = 0.2  # of a trait's range, spanned by the middle 80% of the population


@dataclass(frozen=True, repr=False)
class Evolution:
    """The `evolved` strategy, the parameters `held`, and the population's `history`.

    The strategy's `outcomes` come from theory; where it has none they are simulated, and `errors`
    holds their standard errors. `history` has a row a generation: each trait's mean and its 10th,
    50th and 90th percentiles (NAME_low, NAME_median, NAME_high), and the mean payoff, both of all
    animals and of those who are not new mutants (NAME_established).
    """

    setup: Setup
    seed: int
    selection: Selection
    method: dict[str, Any]
    history: pd.DataFrame
    evolved: dict[str, float]
    held: dict[str, Any]
    outcomes: dict[str, float]
    errors: dict[str, float]
    version: str = __version__

    @property
    def model(self) -> str:
        return str(self.setup.model.name)

    @property
    def parameters(self) -> dict[str, Any]:
        """The world, and the ancestors' strategy."""
        return self.setup.parameters

    @property
    def share_of_gain(self) -> float:
        """Its gain over no choice as a share of the best one's, or NaN where there is no gain."""
        return (self.outcomes[self.selection.payoff] - self._unchoosy) / self._best_gain

    @property
    def _unchoosy(self) -> float:
        return math.nan if self.selection.unchoosy is None else self.selection.unchoosy

    @property
    def _best_gain(self) -> float:
        gain = math.nan if self.selection.best is None else self.selection.best - self._unchoosy
        return gain if gain > 0 else math.nan

    @property
    def notes(self) -> list[str]:
        """What a reader of the table must know."""
        selection, notes = self.selection, []
        if not math.isnan(share := self.share_of_gain):
            se = self.errors.get(selection.payoff, 0) / self._best_gain
            interval = f" (95% interval ± {196 * se:.1f})" if se else ""
            notes.append(
                f"the evolved strategy earns {share:.1%}{interval} of what the "
                f"{selection.best_name} gains over no choice"
            )
        if selection.optimum and share < PLATEAU_SHARE:
            notes.append(
                "the population stayed on a plateau, where it does no better than no choice, and "
                "has not found the optimum; try more generations or more lives"
            )
        elif moving := self._still_moving():
            notes.append(f"{in_a_row(moving)} had not settled; try more generations")
        elif selection.optimum and share < NEAR_BEST_SHARE and not self.errors:
            notes.append("the population stopped short of the optimum; try more generations")
        if varied := self._still_varied():
            notes.append(
                f"the population still varies widely in {in_a_row(varied)}, so its median may be "
                "nobody's strategy; see the history, or strengthen selection with more lives"
            )
        notes += undeclared(self.setup, self.setup.world.model_fields_set)
        source = "are simulated on fresh lives" if self.errors else "come from theory"
        return [*notes, f"its outcomes {source}", *filter(None, [selection.note])]

    def _still_moving(self) -> list[str]:
        """Traits whose evolved value lies outside the middle 80% of the halfway generation."""
        halfway = self.history.iloc[len(self.history) // 2]
        return [
            name
            for name, value in self.evolved.items()
            if not halfway[f"{name}_low"] - 1e-9 <= value <= halfway[f"{name}_high"] + 1e-9
        ]

    def _still_varied(self) -> list[str]:
        last, ranges = self.history.iloc[-1], tunable(self.setup)
        return [
            name
            for name in self.evolved
            if last[f"{name}_high"] - last[f"{name}_low"]
            > WIDE_SPREAD * (ranges[name].high - ranges[name].low)
        ]

    def table(self) -> pd.DataFrame:
        """Each trait, and then the payoff: at the start, as evolved, and at its best by theory."""
        selection = self.selection
        rows = [
            (name, self.parameters[name], value, selection.optimum.get(name))
            for name, value in self.evolved.items()
        ]
        name = selection.payoff
        rows.append((name, self.history[name].iloc[0], self.outcomes[name], selection.best))
        table = pd.DataFrame(rows, columns=["name", "ancestors", "evolved", selection.best_name])
        return table.astype(dict.fromkeys(table.columns[1:], float))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `save` writes, by name."""
        return {"evolved": self.table(), "history": self.history}

    def plot(self) -> "Figure":
        """Each trait and the payoff through the generations, against the optimum."""
        from experiments.strategies.evolution.plots import plot_evolution

        return plot_evolution(self.history, self.evolved, self.setup, self.selection)

    def figures(self) -> dict[str, "Figure"]:
        """The figures that `save` writes, by name."""
        return {"history": self.plot()}

    def to_dict(self) -> dict[str, Any]:
        """Everything but the history, as `--json` prints it."""
        found = {
            "model": self.model,
            "method": self.method,
            "evolved": self.evolved,
            "held": self.held,
            "optimum": {k: v for k, v in self.selection.optimum.items() if k in self.evolved},
            "outcomes": self.outcomes,
            "errors": self.errors,
            "share_of_gain": self.share_of_gain,
            "notes": self.notes,
            "seed": self.seed,
            "version": self.version,
            "parameters": self.parameters,
        }
        return dict(jsonable(found))

    def provenance(self) -> dict[str, Any]:
        """What `save` records in provenance.json."""
        return {"command": "evolve", **self.to_dict()}

    def describe_traits(self) -> str:
        """What evolved and what was held, on a line each."""
        held = " ".join(f"{name}={as_typed(value)}" for name, value in self.held.items())
        return f"evolved: {', '.join(self.evolved)}\nheld: {held or 'nothing'}"

    def __repr__(self) -> str:
        heading = f"{self.model} evolved, seed {self.seed}, matechoice {self.version}"
        table = format_table(self.table(), default=".4g")
        return "\n".join([heading, self.describe_traits(), table, *self.notes])
