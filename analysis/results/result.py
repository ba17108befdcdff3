"""The result of a simulation: its outcomes, where they came from, and the animals behind them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from abm.engine import tables
from abm.engine.outcomes import Estimate, Statistic
from abm.engine.population import Population
from abm.engine.setup import Setup
from abm.errors import InputError, whole_number
from abm.version import __version__
from analysis.formatting import format_table, in_a_row
from analysis.results import scores
from analysis.results.catalogue import entry
from analysis.results.prediction import theory_of
from analysis.results.theory import NoTheoryError, Theory

if TYPE_CHECKING:
    from matplotlib.figure import Figure  # matplotlib is slow to import

MOST_POOLED = 200  # replicates that are simulated again for one table
NUMBER_FORMATS = {"se": ".2g", "z": "+z.2f", "predicted": ".3g", "low": ".3g", "high": ".3g"}
_ROUNDING = 1e-14  # an SD below this share of the mean is rounding error


@dataclass(frozen=True, repr=False)
class Result:
    """Simulated outcomes, with the parameters, seed and version that repeat them.

    It holds no animals, unless a Mesa model's are at hand: tables of them are simulated again.

    Parameters
    ----------
    setup
        The model with its checked parameters, which `model` and `parameters` show.
    seed
        The seed that was used.
    outcomes
        Each outcome by name, with its `value`, its `se` and the `count` of animals or replicates.
    version
        The version of matechoice that ran it.
    population
        The animals of the Mesa model that it came from, if any.
    is_complete
        False for a Mesa model that is still running.
    changes
        What made a Mesa model differ from what its parameters and seed alone give.

    Examples
    --------
    >>> result = simulate("search", females=1000, rng=1)
    >>> list(result.table())
    ['outcome', 'simulated', 'se', 'theory', 'z', 'basis']
    >>> len(result.agents(first=5))
    5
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
        return str(self.setup.model.name)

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
            note = f"{100 * share:.3g}% were cut off unfinished, by max_time or for never deciding"
            everyone = self.outcomes["unfinished"].count
            if partial := [name for name, each in self.outcomes.items() if each.count < everyone]:
                note += f"; {', '.join(partial)} leave them out"
            elif design.shares_luck:
                note += "; means over those who finished leave them out"
            notes.append(note)
        if design.shares_luck:
            count = self.outcomes["unfinished"].count
            notes.append(
                f"standard errors come from {count} replicates"
                if count > 1
                else "one replicate of animals who share their luck gives no standard errors"
            )
        if self.is_complete and (fewer := self._not_in_every_replicate()):
            notes.append(f"some replicates gave no {in_a_row(fewer)}, and are left out there")
        if design.generations and (extinct := self.outcomes["extinct"].value):
            notes.append(f"{extinct:.0%} of replicates died out, and count as they last were")
        return [
            note for note in (*notes, *self._score_notes(), design.note, self.theory.note) if note
        ]

    def _not_in_every_replicate(self) -> list[str]:
        """The outcomes, of those measured once a replicate, that some had no number for."""
        design, counts = self.setup.design, {k: v.count for k, v in self.outcomes.items()}
        if design.shares_luck:
            return [name for name, count in counts.items() if 0 < count < counts["unfinished"]]
        whole = (each.name for each in design.outcomes if isinstance(each, Statistic))
        return [name for name in whole if not self.changes and 0 < counts[name] < design.replicates]

    def table(self) -> pd.DataFrame:
        """Each outcome beside its theory: outcome, simulated, se, theory, z and basis."""
        expected, rows = self.theory, []
        for name, (mean, se, count) in self.outcomes.items():
            if name == "unfinished" and not mean:
                continue
            se = 0.0 if se * math.sqrt(count) < _ROUNDING * abs(mean) else se
            value = float(expected.values.get(name, math.nan))
            basis = "" if math.isnan(value) else expected.basis
            rows.append((name, mean, se, value, self._scores.get(name, math.nan), basis))
        table = pd.DataFrame(rows, columns=["outcome", "simulated", "se", "theory", "z", "basis"])
        if expected.yardstick:
            table[expected.yardstick_name] = table["outcome"].map(dict(expected.yardstick))
        table.attrs["notes"] = self.notes
        return table

    @cached_property
    def _scores(self) -> dict[str, float]:
        """The z of each outcome that has theory."""
        return scores.z_scores(self.outcomes, self.theory, self.setup.design)

    def _score_notes(self) -> Iterator[str]:
        known = {name: self.outcomes[name] for name in self._scores}
        if unscored := [n for n, e in known.items() if e.count > 1 and math.isnan(self._scores[n])]:
            yield f"no z for {', '.join(unscored)}, which did not vary in this sample"
        understated = [
            f"{name} {sd / math.sqrt(known[name].count):.2g}"
            for name, sd in self.theory.sds.items()
            if name in known and scores.misses_the_tail(known[name], sd)
        ]
        if understated:
            yield (
                "rare extreme values, which this sample lacks, make se too small; "
                f"z allows for theory's standard errors: {', '.join(understated)}"
            )

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that are saved, by name: `outcomes`, which is `table()`, and `generations`."""
        tables = {"outcomes": self.table()}
        if self.setup.design.generations and self.is_complete and not self.changes:
            tables["generations"] = self.generations()
        return tables

    def figures(self) -> dict[str, "Figure"]:
        """The figures that are saved, by name: `outcomes`, which is `plot()`."""
        return {"outcomes": self.plot()}

    def provenance(self) -> dict[str, Any]:
        """What repeats it, as saved in provenance.json."""
        record = {"command": "run", "seed": self.seed, "parameters": self.parameters}
        return record | {"model": self.model, "notes": self.notes}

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
        if (draw := entry(self.setup.model).plot) and not self.changes:
            return cast("Figure", draw(self))
        return plot_outcomes(self.table(), self.outcomes)

    def agents(self, first: int | None = None, replicate: int = 0) -> pd.DataFrame:
        """One row for each animal at the end of the run, or for just the `first` so many."""
        if first is not None and first < 1:
            raise InputError(f"first must be at least 1, got {first}")
        count = min(self.setup.design.count, math.inf if first is None else first)
        rows = self._population(range(int(count)), replicate).animals[: int(count)]
        return tables.as_table(rows, self.setup.kind)

    def partners(self, replicate: int = 0, group: int = 1) -> pd.DataFrame:
        """One row for each of the partners, such as the callers, or of a later `group`."""
        groups = self.setup.design.groups
        group = whole_number("group", group, 1, len(groups) - 1)
        rows = self._population(range(1), replicate).groups[group]
        return tables.as_table(rows, groups[group].kind)

    def generations(self, replicate: int = 0) -> pd.DataFrame:
        """One replicate's outcomes in each generation, for a model that has several."""
        self._check_repeatable()
        return tables.generations(self.setup, self.seed, replicate)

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
        return "\n".join([heading, format_table(self.table(), NUMBER_FORMATS), *self.notes])


def first_agents(result: Result, most: int) -> Iterator[tuple[int, range]]:
    """The first animals of a run, by replicate: they go on into later ones if independent."""
    design = result.setup.design
    is_pooled = result.is_complete and not (design.shares_luck or result.changes)
    for replicate in range(min(design.replicates, MOST_POOLED) if is_pooled else 1):
        if members := range(min(design.count, most - replicate * design.count)):
            yield replicate, members


def pooled_agents(result: Result, most: int) -> pd.DataFrame:
    """One row for each of the `first_agents`."""
    parts = (result.agents(len(members), n) for n, members in first_agents(result, most))
    return pd.concat(parts, ignore_index=True)


def plot_outcomes(table: pd.DataFrame, outcomes: Mapping[str, Estimate]) -> "Figure":
    """One panel an outcome, from the table that `compare` gives."""
    from analysis import style  # and with it matplotlib

    figure, axes = style.panels(1, len(table), figsize=(min(11, 1 + 1.8 * len(table)), 3))
    for ax, row in zip(axes, table.itertuples(), strict=True):
        if pd.notna(row.theory):
            ax.axhline(row.theory, color=style.GREY, label="theory")
        se = scores.widened([row.se], outcomes[row.outcome].count)
        style.points(ax, [0], [row.simulated], se, label="agents")
        ax.set(xticks=[], ylabel=style.text(row.outcome.replace("_", " ")))
    axes[0].legend()
    return figure
