"""The results in a sweep's folder, read without its file, its model or its user's code."""

import codecs
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm.errors import InputError
from analysis.wording import counted
from experiments.output import csv_text
from experiments.sweep import store
from experiments.sweep.folder import RECORD, RUNS, read_record
from experiments.sweep.summary import summarize

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_AT_ONCE = 5000


class SweepResult:
    """A sweep's `folder`, finished or not, and the `record` of what was asked for.

    `new` counts the runs made by the call that returned it.
    """

    def __init__(self, folder: Path, record: dict[str, Any], new: int = 0) -> None:
        self.folder, self.record, self.new = folder, record, new
        self.model: str = record["model"]
        self.seed: int = record["seed"]
        self.version: str = record["version"]
        self.varied: list[str] = record["varied"]

    @property
    def runs(self) -> pd.DataFrame:
        """One row a run, in the order of the varied parameters and then of the replicates."""
        order = [*self.varied, "point", "replicate"]
        return pd.read_parquet(self.folder / RUNS).sort_values(order, ignore_index=True)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each outcome at each point: its mean over replicates, 95% interval and theory."""
        return self.by_point.reset_index(drop=True)

    @cached_property
    def by_point(self) -> pd.DataFrame:
        """The summary, indexed by the runs' column `point`."""
        units = {name: unit for name, (_, unit) in self.record["outcomes"].items()}
        return summarize(self.folder / RUNS, self.varied, units)

    @cached_property
    def sensitivity(self) -> pd.DataFrame | None:
        """Sobol indices, where the sweep asked for them and has finished."""
        path = self.folder / "sensitivity.csv"
        return pd.read_csv(path) if path.exists() else None

    @cached_property
    def finished(self) -> int:
        """How many runs have succeeded."""
        return sum(map(len, store.scan(self.folder / RUNS, ["point"])))

    @cached_property
    def errors(self) -> Counter[str]:
        """How many runs failed with each error."""
        return self._count("error", failed=True)

    @property
    def failed(self) -> int:
        return self.errors.total()

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of the results must know."""
        notes = [f"{counted(n, 'run')} failed: {error}" for error, n in self.errors.most_common(3)]
        if len(self.errors) > 3:
            notes.append(f"{self.failed:,} runs failed in all; see the column 'error'")
        if (left := self.record["runs"] - self.finished - self.failed) > 0:
            notes.append(f"{counted(left, 'run')} still to do")
        cut_off = self.summary[self.summary["outcome"] == "unfinished"]["mean"]
        if cut_off.any():
            notes.append(
                f"at {(cut_off > 0).sum():,} of {len(cut_off):,} points, up to "
                f"{100 * cut_off.max():.3g}% were cut off unfinished and are left out of the means"
            )
        broken = [note for note in self.mentioned("note") if note.startswith("theory failed")]
        return notes + broken[:1]

    def mentioned(self, column: str) -> list[str]:
        """The texts in a column of the runs, commonest first."""
        counts = self._count(column, failed=False)
        return sorted(counts, key=lambda text: (-counts[text], text))

    def plot(self, *outcomes: str) -> "Figure":
        """These outcomes, or all, against the varied parameters and beside their theory."""
        from experiments.sweep.report import outcome_panel

        return outcome_panel(self, outcomes).figure

    def _count(self, column: str, failed: bool) -> Counter[str]:
        counts: Counter[str] = Counter()
        for table in store.scan(self.folder / RUNS, [column], failed):
            found = table[column].drop_null().value_counts().to_pylist()
            counts.update({each["values"]: each["counts"] for each in found})
        return counts

    def __repr__(self) -> str:
        heading = (
            f"{self.model}, seed {self.seed}: {counted(self.finished, 'run')} in {self.folder}"
        )
        return "\n".join([heading, self.summary.to_string(index=False, max_rows=20), *self.notes])


def open_sweep(folder: str | os.PathLike[str]) -> SweepResult:
    """The results in a folder, even while its sweep is running or from an earlier version."""
    path = Path(folder).expanduser()
    record = read_record(path) if (path / RECORD).exists() else None
    if record is None:
        raise InputError(f"{path} is not a sweep's folder: it has no {RECORD}")
    return SweepResult(path, record)


def write_csv(path: Path, tables: Iterable[pd.DataFrame]) -> None:
    """Write these tables as one CSV file, a few rows at a time."""

    def pieces() -> Iterator[bytes]:
        header = True
        for table in tables:
            for first in range(0, max(len(table), 1), ROWS_AT_ONCE):
                rows = table.iloc[first : first + ROWS_AT_ONCE].reset_index(drop=True)
                piece = csv_text(rows, header).encode()
                # Without the byte order mark, Excel garbles Greek letters and accents.
                yield codecs.BOM_UTF8 + piece if header and not piece.isascii() else piece
                header = False

    store.replace(path, pieces())
