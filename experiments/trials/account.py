"""The trials that were read, and the account of how the file's rows became them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.formatting import counted, format_table
from analysis.preferences.counts import pool, row_counts
from analysis.preferences.traits import Trait
from experiments.trials.wording import row_list, spans

LISTED_TALLIES = 50
ALL = "all"
"""The name of the only group when the trials are not split."""


@dataclass(frozen=True)
class ChoiceTally:
    """The choices of one group in one kind of test."""

    group: str
    stimuli: tuple[str, ...]
    chosen: tuple[int, ...]
    no_response: int | None  # None where it was not recorded


def tally(table: pd.DataFrame) -> tuple[ChoiceTally, ...]:
    """The tallies of a table of trials, each test in the order in which its stimuli first appear.

    Trials with and without a record of non-responses are tallied apart.
    """
    group = table["group"].cat.codes.to_numpy(int)
    pooled = pool(row_counts(table), group)
    tests, order = pooled.tests, np.argsort(group[pooled.first], kind="stable")
    groups = table["group"].to_numpy(object)[pooled.first]
    names = np.array(tests.stimuli, object)[tests.offered]
    silences = np.where(
        tests.recorded, np.nan_to_num(tests.no_response).astype(int), np.array(None)
    )
    columns = (groups, names, tests.chosen.astype(int), tests.sizes, silences)
    rows = zip(*(column[order].tolist() for column in columns), strict=True)
    return tuple(
        ChoiceTally(name, tuple(stimuli[:size]), tuple(wins[:size]), silent)
        for name, stimuli, wins, size, silent in rows
    )


@dataclass(frozen=True)
class LeftOut:
    """Rows that are not in the fit, and why."""

    reason: str
    rows: NDArray[np.int64]

    def __str__(self) -> str:
        number = f" ({len(self.rows):,} rows)" if len(self.rows) > 2 else ""
        return f"{row_list(self.rows)}{number}: {self.reason}"


@dataclass(frozen=True)
class Account:
    """What was understood. Each row is used, taken as no response, or left out for a reason."""

    source: str
    layout: str
    used: int
    no_response: int
    left_out: tuple[LeftOut, ...]
    notes: tuple[str, ...]
    table: pd.DataFrame = field(repr=False, compare=False)

    @cached_property
    def tallies(self) -> tuple[ChoiceTally, ...]:
        return tally(self.table)

    def text(self) -> str:
        """The account in plain lines."""
        left_out = sum(len(left.rows) for left in self.left_out)
        return "\n".join(
            [
                f"Read {self.source}: {self.layout}.",
                f"{counted(self.used + self.no_response + left_out, 'row')}: {self.used:,} used, "
                f"{self.no_response:,} taken as no response, {left_out:,} left out.",
                *(f"  {left}" for left in self.left_out),
                *self.notes,
                "",
                *tally_lines(self.tallies),
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        """The account as data that JSON can hold. Row numbers come in runs, such as "7-9"."""
        return {
            "source": self.source,
            "layout": self.layout,
            "used": self.used,
            "no_response": self.no_response,
            "left_out": [
                {"reason": left.reason, "count": len(left.rows), "rows": spans(left.rows)}
                for left in self.left_out
            ],
            "notes": list(self.notes),
            "tallies": [
                vars(one) | {"stimuli": list(one.stimuli), "chosen": list(one.chosen)}
                for one in self.tallies
            ],
        }


def tally_lines(tallies: tuple[ChoiceTally, ...]) -> list[str]:
    """The first tallies, as aligned lines."""
    rows = [
        (
            one.group,
            " vs ".join(one.stimuli) + (" alone" if len(one.stimuli) == 1 else ""),
            ":".join(map(str, one.chosen)),
            "not recorded" if one.no_response is None else str(one.no_response),
        )
        for one in tallies[:LISTED_TALLIES]
    ]
    table = pd.DataFrame(rows, columns=["group", "stimuli", "chosen", "no response"])
    ungrouped = all(one.group == ALL for one in tallies)
    lines = format_table(table.drop(columns="group") if ungrouped else table).split("\n")
    if len(tallies) > LISTED_TALLIES:
        lines.append(f"and {len(tallies) - LISTED_TALLIES:,} more; --json gives them all")
    return lines


@dataclass(frozen=True)
class ChoiceTrials:
    """Choice trials in one layout, whatever the file's.

    `table` has a row for each row of the file that was used (for a matrix, each pair; with
    `trial`, each trial):

    - `group`, `individual`, `stimulus_a`, `stimulus_b`: categorical. `individual` is missing
      without an id column, and `stimulus_b` in a one-choice test.
    - `chose_a`, `chose_b`: whole numbers.
    - `stimulus_c`, `chose_c` and so on, if any trial offers more than two.
    - `no_response`: a float, NaN where non-responses were not recorded.
    - `latency`: seconds, NaN where there is none. Present only if a latency column was named.
    - `row`: the row of the file.
    - the columns that `traits` names, with a value for each stimulus that was offered.
    """

    table: pd.DataFrame
    account: Account
    traits: tuple[Trait, ...] = ()
