"""The trials that were read, and the account of how the file's rows became them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.formatting import counted, format_table
from analysis.preferences.counts import places, pool, row_counts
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

    def cells(self) -> dict[str, str]:
        silent = "not recorded" if self.no_response is None else str(self.no_response)
        return {"chosen": ":".join(map(str, self.chosen)), "no response": silent}


@dataclass(frozen=True)
class TimeTally:
    """The association times of one group in one kind of test."""

    group: str
    stimuli: tuple[str, ...]
    trials: int
    shares: tuple[float, ...]  # of each trial's time, averaged over the trials

    def cells(self) -> dict[str, str]:
        shares = ":".join(f"{share:.3f}" for share in self.shares)
        return {"trials": str(self.trials), "mean share of time": shares}


def tally_times(table: pd.DataFrame) -> Iterator[TimeTally]:
    """The mean shares of time, tallied as if each trial divided one choice among its stimuli."""
    times = table[[f"time_{letter}" for letter in places(table)]]
    shares = times.div(times.sum(axis=1), axis=0).rename(columns=lambda name: f"chose{name[-2:]}")
    for one in tally(table.assign(**shares, no_response=np.nan), float):
        trials = round(sum(one.chosen))
        yield TimeTally(one.group, one.stimuli, trials, tuple(s / trials for s in one.chosen))


def tally(table: pd.DataFrame, kind: type = int) -> tuple[ChoiceTally, ...]:
    """The tallies of a table of trials, each test in the order in which its stimuli first appear.

    Trials with and without a record of non-responses are tallied apart.
    """
    group = table["group"].cat.codes.to_numpy(int)
    pooled = pool(row_counts(table), group)
    tests, groups = pooled.tests, table["group"].to_numpy(object)[pooled.first]
    names = np.array(tests.stimuli, object)[tests.offered]
    columns: list[NDArray[Any]] = [groups, names, tests.chosen.astype(kind)]
    order = np.argsort(group[pooled.first], kind="stable")
    rows = (column[order].tolist() for column in (*columns, tests.sizes, tests.no_response))
    return tuple(
        ChoiceTally(name, tuple(stimuli[:size]), tuple(wins[:size]), None if isnan(n) else int(n))
        for name, stimuli, wins, size, n in zip(*rows, strict=True)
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
    def tallies(self) -> tuple[Any, ...]:
        """A `ChoiceTally` for each group and test, or for association times a `TimeTally`."""
        return tuple(tally_times(self.table)) if "time_a" in self.table else tally(self.table)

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
                {name: list(v) if isinstance(v, tuple) else v for name, v in vars(one).items()}
                for one in self.tallies
            ],
        }


def tally_lines(tallies: tuple[ChoiceTally | TimeTally, ...]) -> list[str]:
    """The first tallies, as aligned lines."""
    rows = [
        {
            "group": one.group,
            "stimuli": " vs ".join(one.stimuli) + (" alone" if len(one.stimuli) == 1 else ""),
            **one.cells(),
        }
        for one in tallies[:LISTED_TALLIES]
    ]
    table = pd.DataFrame(rows)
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

    - `group`, `individual`, `stimulus_a`, `stimulus_b`: categorical. `stimulus_b` is missing in
      a one-choice test, and `individual` where every choice is a different animal's. An animal has
      one code in all groups.
    - `chose_a`, `chose_b`: whole numbers.
    - `stimulus_c`, `chose_c` and so on, if any trial offers more than two.
    - `no_response`: a float, NaN where non-responses were not recorded.
    - if `timed`, floats `time_a`, `time_b` and so on in place of `chose_` and `no_response`.
      Every trial then has two stimuli or more, and some time.
    - `latency`: seconds, NaN where there is none. Present only if a latency column was named.
    - `row`: the row of the file.
    - the columns that `traits` names, with a value for each stimulus that was offered.

    `predictors` has, row for row, the columns that `formula` names: floats or categories, none
    missing. `sides` names the places a, b and so on, if the file shows where each stimulus stood.
    The stimulus of a one-choice test is in place a wherever it stood.
    """

    table: pd.DataFrame
    account: Account
    traits: tuple[Trait, ...] = ()
    predictors: pd.DataFrame | None = None
    formula: str | None = None
    sides: tuple[str, ...] | None = None
    joined: dict[str, Path | None] = field(default_factory=dict)  # second tables, and their files

    @property
    def timed(self) -> bool:
        """Whether the trials measured association times in place of choices."""
        return "time_a" in self.table
