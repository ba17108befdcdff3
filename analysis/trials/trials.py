"""The trials that were read, and the account of how the file's rows became them."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ALL = "all"
"""The name of the only group when the trials are not split."""


@dataclass(frozen=True)
class Trait:
    """A measured trait, and the columns of `Trials.table` that hold it."""

    name: str
    of_a: str
    of_b: str | None = None  # None where only the first stimulus was measured


@dataclass(frozen=True)
class Tally:
    """The choices of one group in one kind of test."""

    group: str
    stimuli: tuple[str, ...]
    chosen: tuple[int, ...]
    no_response: int | None  # None where it was not recorded


@dataclass(frozen=True)
class LeftOut:
    """Rows that are not in the fit, and why."""

    reason: str
    rows: NDArray[np.int64]


@dataclass(frozen=True)
class Account:
    """What was understood. Each row is used, taken as no response, or left out for a reason."""

    source: str
    layout: str
    used: int
    no_response: int
    left_out: tuple[LeftOut, ...]
    tallies: tuple[Tally, ...]
    notes: tuple[str, ...]

    def text(self) -> str:
        """The account in plain lines."""
        return f"Read {self.source}: {self.layout}."

    def to_dict(self) -> dict[str, Any]:
        """The account as data that JSON can hold."""
        return {"tallies": [asdict(tally) for tally in self.tallies]}


@dataclass(frozen=True)
class Trials:
    """Choice trials in one layout, whatever the file's.

    `table` has a row for each row of the file that was used (each pair, for a matrix):

    - `group`, `individual`, `stimulus_a`, `stimulus_b`: categorical. `individual` is missing
      without an id column, and `stimulus_b` in a one-choice test.
    - `chose_a`, `chose_b`: whole numbers.
    - `no_response`: a float, NaN where non-responses were not recorded.
    - `latency`: seconds, NaN where there is none. Present only if a latency column was named.
    - `row`: the row of the file.
    - the columns that `traits` names, never missing.
    """

    table: pd.DataFrame
    account: Account
    traits: tuple[Trait, ...] = ()
