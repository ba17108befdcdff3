"""The result of a simulation: its outcomes, where they came from, and the animals behind them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm.engine import tables
from abm.engine.outcomes import SHARE, Estimate
from abm.engine.population import Population
from abm.engine.setup import Setup
from abm.errors import InputError
from abm.version import __version__
from analysis.results.catalogue import entry
from analysis.results.prediction import theory_of
from analysis.results.theory import NoTheoryError, Theory

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Result:
    """Simulated `outcomes`, by name, with the parameters, seed and version that repeat them.

    It holds no animals, unless a Mesa model's are at hand: tables of them are simulated again.
    `changes` names what made a Mesa model differ from what its parameters and seed alone give.
    """

    setup: Setup
    seed: int
    outcomes: dict[str, Estimate]
    version: str = __version__
    population: Population | None = None
    is_complete: bool = True
    changes: str = ""

    @property
    def model(self) -> str:
        return self.setup.model.name

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter in force, defaults included."""
        return self.setup.parameters

    @property
    def world(self) -> Any:
        """The parameters as an object, as theory takes them."""
        return self.setup.world

    @cached_property
    def theory(self) -> Theory:
        """What the outcomes should be. It is withheld where it would not describe them."""
        if not self.is_complete:
            return Theory(note="the model is still running, and theory describes finished runs")
        of_run = entry(self.setup.model).theory_of_run
        try:
            expected = (of_run and of_run(self)) or theory_of(self.setup)
        except NoTheoryError as error:
            return Theory(note=str(error))
        if self.changes:
            return Theory(
                note=f"{self.changes} altered this run, so theory does not describe it",
                yardstick=expected.values,
                yardstick_name="unaltered",
            )
        if self.outcomes["unfinished"].value and expected.values:
            return expected.after_cut_off()
        return expected

    @property
    def notes(self) -> list[str]:
        """What a reader of the outcomes must know."""
        notes, design = [], self.setup.design
        if share := self.outcomes["unfinished"].value if self.is_complete else 0:
            notes.append(
                f"{100 * share:.3g}% were cut off unfinished, by max_time or for never deciding; "
                "means of the finished leave them out"
            )
        if design.coupled:
            count = self.outcomes["unfinished"].count
            notes.append(
                f"standard errors come from {count} replicates of the pool, "
                "so z has the wide tails of Student's t"
                if count > 1
                else "one finite pool gives no standard errors; they need finished replicates"
            )
        return [note for note in (*notes, design.note, self.theory.note) if note]

    def table(self) -> pd.DataFrame:
        """Each outcome beside its theory: outcome, simulated, se, theory, z and basis."""
        expected, rows = self.theory, []
        for name, estimate in self.outcomes.items():
            if name == "unfinished" and not estimate.value:
                continue
            value = float(expected.values.get(name, math.nan))
            z = _z_score(estimate, value, self.setup.labels[name][1] == SHARE)
            basis = "" if math.isnan(value) else expected.basis
            rows.append((name, estimate.value, estimate.se, value, z, basis))
        table = pd.DataFrame(rows, columns=["outcome", "simulated", "se", "theory", "z", "basis"])
        if expected.yardstick:
            table[expected.yardstick_name] = table["outcome"].map(dict(expected.yardstick))
        table.attrs["notes"] = self.notes
        return table

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that are saved, by name: `outcomes`, which is `table()`."""
        return {"outcomes": self.table()}

    def figures(self) -> dict[str, "Figure"]:
        """The figures that are saved, by name: `outcomes`, which is `plot()`."""
        return {"outcomes": self.plot()}

    def to_dict(self) -> dict[str, Any]:
        """The outcomes and what repeats them, as `matechoice run --json` prints them."""
        return {
            "model": self.model,
            "seed": self.seed,
            "version": self.version,
            "parameters": self.parameters,
            "outcomes": self.table().set_index("outcome").to_dict("index"),
            "notes": self.notes,
        }

    def plot(self) -> "Figure":
        """The animals' behaviour, as points with intervals, over its theory."""
        from analysis.results.outcome_plot import plot_outcomes

        draw = entry(self.setup.model).plot
        return draw(self) if draw and not self.changes else plot_outcomes(self.table())

    def agents(self, first: int | None = None, replicate: int = 0) -> pd.DataFrame:
        """One row for each animal at the end of the run, or for just the `first` so many."""
        if first is not None and first < 1:
            raise InputError(f"first must be at least 1, got {first}")
        count = min(self.setup.design.count, math.inf if first is None else first)
        rows = self._population(range(int(count)), replicate).animals[: int(count)]
        return tables.as_table(rows, self.setup.kind)

    def partners(self, replicate: int = 0) -> pd.DataFrame:
        """One row for each animal who was there to be met: a finite pool, or the callers."""
        rows = self._population(range(1), replicate).partners
        return tables.as_table(rows, self.setup.design.partners.kind)

    def history(self, agents: range, replicate: int = 0) -> pd.DataFrame:
        """A range of animals after each of their actions, indexed by agent and action."""
        self._check_repeatable()
        return tables.history(self.setup, self.seed, replicate, agents)

    def replay(self, agent: int, replicate: int = 0) -> pd.DataFrame:
        """One animal's life, action by action. `time` is when each action began."""
        return self.history(range(agent, agent + 1), replicate).droplevel("agent")

    def _population(self, members: range, replicate: int) -> Population:
        if self.population and replicate == self.population.replicate:
            return self.population
        self._check_repeatable()
        return tables.final_state(self.setup, self.seed, replicate, members)

    def _check_repeatable(self) -> None:
        if self.changes:
            raise InputError(
                f"a run altered by {self.changes} cannot be replayed; "
                "use the model's DataCollector, with record_every=1"
            )

    def __repr__(self) -> str:
        heading = f"{self.model}, seed {self.seed}, matechoice {self.version}"
        return "\n".join([heading, self.table().to_string(index=False), *self.notes])


def _z_score(estimate: Estimate, expected: float, is_share: bool) -> float:
    """How many standard errors the simulation lies above theory."""
    gap, se = estimate.value - expected, estimate.se
    if math.isclose(estimate.value, expected, rel_tol=1e-9, abs_tol=0 if se else 1e-12):
        return 0.0  # they agree to the accuracy of theory
    if is_share and se == 0:  # nobody or everybody, which says nothing of the spread
        se = math.sqrt(max(expected * (1 - expected), 0) / estimate.count)
    return gap / se if se > 0 else math.nan
