"""The result of a tournament: its tables, its figures and what repeats it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm.version import __version__
from analysis.formatting import format_cell, format_table, jsonable
from analysis.results.catalogue import as_typed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Tournament:
    """Rules ranked against the optimum, in the world given (`ranking`) and in all (`worlds`).

    `strategies` holds each rule's parameters, as `simulate` takes them. `tuned` names those that
    were tuned; the rest were held, and `held` has those that were given. `losses` is the payoff
    that a rule loses in another world by keeping its strategy, against being tuned for that world.
    Intervals are at 95%. `fingerprints` identifies the code of users' rules.
    """

    seed: int
    parameters: dict[str, Any]
    held: dict[str, Any]
    no_choice_payoff: float
    optimal_payoff: float
    no_choice: bool
    strategies: dict[str, dict[str, Any]]
    tuned: dict[str, list[str]]
    worlds: pd.DataFrame
    losses: pd.DataFrame
    fingerprints: dict[str, str]
    notes: list[str]
    version: str = __version__

    @property
    def ranking(self) -> pd.DataFrame:
        """One row a rule, best first. Shares are NaN where no choice is best."""
        rows = self.worlds.head(len(self.strategies))
        return rows.drop(columns=["cost", "noise_sd", "no_choice"])

    def table(self) -> pd.DataFrame:
        """The ranking as text, for reading. `=` marks a rule that is tied with another."""
        rows, of = self.ranking, "payoff" if self.no_choice else "share"
        style = ".5g" if self.no_choice else "z.1%"

        def shown(column: str) -> pd.Series:
            return rows[column].map(lambda value: format_cell(value, style))

        return pd.DataFrame(
            {
                "rank": rows["rank"].astype(str) + rows["tied_with"].map(lambda t: "=" * bool(t)),
                "rule": rows["rule"],
                of: shown(of),
                "95% interval": shown(f"{of}_low") + " to " + shown(f"{of}_high"),
                "theory": shown(f"{of}_theory"),
                "tied with": rows["tied_with"],
            }
        )

    def tuning(self) -> pd.DataFrame:
        """What was tuned, how, and what was held, as text, for each rule that has parameters."""
        rows = []
        for rule, method in zip(self.ranking["rule"], self.ranking["tuned_by"], strict=True):
            strategy, names = self.strategies[rule], self.tuned[rule]
            tuned = " ".join(f"{name}={format_cell(strategy[name], '.4g')}" for name in names)
            held = _typed({name: value for name, value in strategy.items() if name not in names})
            if strategy:
                rows.append((rule, method or "-", tuned or "-", held or "-"))
        return pd.DataFrame(rows, columns=["rule", "tuned_by", "tuned", "held"])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `save` writes, by name, with each strategy as it would be typed."""
        tables = {
            name: table.assign(strategy=table["strategy"].map(_typed))
            for name, table in [("ranking", self.ranking), ("worlds", self.worlds)]
        }
        return tables | ({"losses": self.losses} if len(self.losses) else {})

    def figures(self) -> dict[str, "Figure"]:
        """The figures that `save` writes, by name."""
        figures = {"ranking": self.plot()}
        if len(self.worlds) > len(self.ranking):
            figures["worlds"] = self.plot_ranks()
        if len(self.losses):
            figures["losses"] = self.plot_losses()
        return figures

    def plot(self) -> "Figure":
        """Each rule's share of the gain, with its interval, over its theory."""
        from experiments.strategies.tournament import plots

        return plots.plot_ranking(self.ranking, self.optimal_payoff)

    def plot_ranks(self) -> "Figure":
        """Rank, and share of the gain, against cost and noise."""
        from experiments.strategies.tournament import plots

        return plots.plot_ranks(self.worlds, self.parameters)

    def plot_losses(self) -> "Figure":
        """What each rule loses in a world other than the one that it was tuned for."""
        from experiments.strategies.tournament import plots

        return plots.plot_losses(self.losses, self.parameters, list(self.ranking["rule"]))

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `--json` prints it."""
        return dict(jsonable(vars(self) | {"ranking": self.ranking}))

    def provenance(self) -> dict[str, Any]:
        """What `save` records in provenance.json."""
        names = "seed", "parameters", "held", "strategies", "tuned", "fingerprints", "notes"
        return {"command": "tournament"} | {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        heading = f"tournament, seed {self.seed}, matechoice {self.version}"
        tables = (format_table(table) for table in (self.table(), self.tuning()) if len(table))
        return "\n".join([heading, "\n\n".join(tables), *self.notes])


def _typed(strategy: dict[str, Any]) -> str:
    return " ".join(f"{name}={as_typed(value)}" for name, value in strategy.items())
