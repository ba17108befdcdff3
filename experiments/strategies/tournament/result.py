"""The result of a tournament: its tables, its figures and what repeats it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Tournament:
    """Rules ranked against the optimum, in the world given (`ranking`) and in all (`worlds`).

    `strategies` holds each rule's tuned parameters, as `simulate` takes them. `losses` is the
    payoff that a rule loses in another world by keeping them, against being tuned for that world.
    Intervals are at 95%. `fingerprints` identifies the code of users' rules.
    """

    seed: int
    parameters: dict[str, Any]
    held: dict[str, Any]
    no_choice_payoff: float
    optimal_payoff: float
    no_choice: bool
    strategies: dict[str, dict[str, Any]]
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
        style = "{:.5g}" if self.no_choice else "{:z.1%}"

        def shown(column: str) -> pd.Series:
            return rows[column].map(style.format, na_action="ignore").astype(object).fillna("-")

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
        """Everything, as plain values."""
        tables = {"ranking": self.ranking, "worlds": self.worlds, "losses": self.losses}
        return vars(self) | {name: table.to_dict("records") for name, table in tables.items()}

    def __repr__(self) -> str:
        heading = f"tournament, seed {self.seed}, matechoice {self.version}"
        return "\n".join([heading, self.table().to_string(index=False), *self.notes])
