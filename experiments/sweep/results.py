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
from analysis.formatting import counted, format_table, in_a_row, jsonable
from analysis.results.catalogue import as_typed
from experiments.output import REPORT, csv_text, expand_home, figure_files, table_file
from experiments.report.page import Block, Notice, Panel, Table, as_sentence, page
from experiments.sweep import store
from experiments.sweep.folder import RECORD, RUNS, SweepRecord, read_record
from experiments.sweep.job import THEORY_FAILED
from experiments.sweep.summary import summarize

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_AT_ONCE = 5000
ROWS_IN_JSON = 10_000
ROWS_PRINTED = 60


class SweepResult:
    """A sweep's `folder`, finished or not, and the `record` of what was asked for.

    `new` counts the runs made by the call that returned it.
    """

    def __init__(self, folder: Path, record: SweepRecord, new: int = 0) -> None:
        self.folder, self.record, self.new = folder, record, new
        self.model: str = record["model"]
        self.seed: int = record["seed"]
        self.version: str = record["version"]
        self.varied: list[str] = record["varied"]

    @property
    def runs(self) -> pd.DataFrame:
        """One row a run, in the order of the varied parameters and then of the replicates."""
        order = [*self.varied, "point", "replicate"]
        runs = store.read_all(self.folder / RUNS).to_pandas()
        return runs.sort_values(order, ignore_index=True) if len(runs) else runs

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
        try:
            return pd.read_csv(path)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise store.unreadable(path, error) from None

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
        broken = [note for note in self._mentioned("note") if note.startswith(THEORY_FAILED)]
        return notes + broken[:1]

    def _mentioned(self, column: str) -> list[str]:
        """The texts in a column of the runs, commonest first."""
        counts = self._count(column, failed=False)
        return sorted(counts, key=lambda text: (-counts[text], text))

    def plot(self, *outcomes: str) -> "Figure":
        """These outcomes, or all, against the varied parameters and beside their theory."""
        return self._outcome_panel(*outcomes).figure

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The `summary`, and the `sensitivity` if there is one. The `runs` are kept apart."""
        found = {"summary": self.summary, "sensitivity": self.sensitivity}
        return {name: table for name, table in found.items() if table is not None}

    def figures(self) -> dict[str, "Figure"]:
        """The figures of the report by name, newly drawn."""
        return {panel.name: panel.figure for panel in self._panels()}

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints. Its `summary` is None beyond 10,000 rows."""
        return {
            "model": self.model,
            "seed": self.seed,
            "version": self.version,
            "out": str(self.folder),
            "runs": self.finished + self.failed,
            "new": self.new,
            "failed": self.failed,
            "summary": jsonable(self.summary) if len(self.summary) <= ROWS_IN_JSON else None,
            "sensitivity": jsonable(self.sensitivity),
            "notes": self.notes,
        }

    def provenance(self) -> dict[str, Any]:
        """What repeats the sweep, with the version that ran it."""
        asked = {k: self.record[k] for k in ("model", "replicates", "fixed", "grid", "sample")}
        return {"command": "sweep", "version": self.version, "seed": self.seed, "parameters": asked}

    @property
    def inputs(self) -> list[Path]:
        """The record and the files of the runs."""
        return [
            path.absolute() for path in (self.folder / RECORD, *store.files(self.folder / RUNS))
        ]

    def files(self) -> dict[str, bytes]:
        """What `save` writes: a copy of the sweep with its report, which `open_sweep` reads."""
        files, folder = self.report_files(), self.folder.absolute()
        for name, table in self.tables.items():
            files |= table_file(name, table)
        for path in self.inputs:
            try:
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
            except OSError as error:
                raise store.unreadable(path, error) from None
        return files

    def report_files(self) -> dict[str, bytes]:
        """The report and its figures, as the contents of files by name."""
        record, panels = self.record, self._panels()
        files: dict[str, bytes] = {}
        for panel in panels:
            files |= figure_files(panel.name, panel.figure)
        named = [(name, *record["parameters"][name]) for name in self.varied]
        named += [(name, *record["outcomes"][name]) for name in self.summary["outcome"].unique()]
        blocks: list[Block] = [Notice(as_sentence(note)) for note in self.notes]
        blocks += [self._agreement(), *panels]
        if not panels:
            blocks.append(Table("Outcomes", self.summary))
        meanings = pd.DataFrame(named, columns=["name", "meaning", "unit"])
        blocks.append(Table("What the names mean", meanings))
        title = f"A sweep of {self.model}" + (
            f" over {in_a_row(self.varied)}" if self.varied else ""
        )
        size = f"{self.finished:,} runs at {self.by_point.index.nunique():,} points"
        fixed = in_a_row([f"{name} = {as_typed(value)}" for name, value in record["fixed"].items()])
        subtitle = f"{size}, with {fixed}." if fixed else f"{size}."
        html = page(title, blocks, subtitle=subtitle, seed=self.seed, files=files)
        return files | {REPORT: html.encode()}

    def _panels(self) -> list[Panel]:
        """The Sobol indices if there are any, and the outcomes if anything varies."""
        from experiments.sweep.panels import sensitivity_panel  # and with it matplotlib

        panels = []
        if self.sensitivity is not None:
            panels.append(sensitivity_panel(self.record, self.sensitivity))
        if self.varied and len(self.summary):
            panels.append(self._outcome_panel())
        return panels

    def _outcome_panel(self, *outcomes: str) -> Panel:
        from experiments.sweep.panels import outcome_panel

        yardstick = " or ".join(self._mentioned("yardstick"))
        return outcome_panel(self.record, self.summary, yardstick, outcomes)

    def _agreement(self) -> str:
        """How often theory lies within the interval, and why it is missing where it is."""
        summary, said = self.summary, []
        tested = summary[summary["theory"].notna() & (summary["se"] > 0)]
        if len(tested):
            inside = tested["theory"].between(tested["low"], tested["high"]).sum()
            said.append(
                f"Theory ({in_a_row(self._mentioned('basis'))}) lies within the 95% interval for "
                f"{inside:,} of {len(tested):,} means ({inside / len(tested):.0%})."
            )
        if summary["theory"].isna().any():
            # A note's later sentences give figures for its own point.
            said += [as_sentence(note.partition(". ")[0]) for note in self._mentioned("note")[:1]]
        return " ".join(said)

    def text(self) -> str:
        """What the command prints: the Sobol indices if there are any, or else the summary."""
        name, table, formats = "summary", self.summary, {"se": ".2g"}
        if self.sensitivity is not None:
            name, table = "sensitivity", self.sensitivity
            table = table.drop(columns=table.filter(regex="_theory$").columns)
            formats = dict.fromkeys(table.loc[:, "first_order":], ".3f")
        shown = ROWS_PRINTED if len(table) <= ROWS_PRINTED else ROWS_PRINTED // 3
        runs = counted(self.finished + self.failed, "run")
        lines = [f"{self.model}, seed {self.seed}: {runs}, {self.new:,} of them new", ""]
        lines.append(format_table(table.head(shown), formats))
        if len(table) > shown:
            lines.append(f"... and {len(table) - shown:,} more rows in {name}.csv")
        return "\n".join(lines)

    def _count(self, column: str, failed: bool) -> Counter[str]:
        counts: Counter[str] = Counter()
        for table in store.scan(self.folder / RUNS, [column], failed):
            found = table[column].drop_null().value_counts().to_pylist()
            counts.update({each["values"]: each["counts"] for each in found})
        return counts

    def __repr__(self) -> str:
        return "\n".join([self.text(), *self.notes])


def open_sweep(folder: str | os.PathLike[str]) -> SweepResult:
    """Read the results in a sweep's folder, even while the sweep is running.

    It needs neither the sweep's file nor your plugins, and reads any earlier version's folder.

    Parameters
    ----------
    folder
        The sweep's ``out``.

    Returns
    -------
    SweepResult
        The ``runs`` saved so far, their ``summary``, and ``plot``.

    Examples
    --------
    >>> import tempfile
    >>> from matechoice import open_sweep, sweep
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = sweep({"model": "search", "replicates": 2}, folder, workers=1, report=False)
    ...     open_sweep(folder).finished
    2
    """
    path = expand_home(os.fspath(folder))
    record = read_record(path)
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
