"""The runs on disk, as Parquet files that are whole at every instant.

New rows are saved by writing the last file again, longer, and renaming it into place. No file is
ever merged or deleted, so neither a reader nor a crash can meet a row twice or miss one, and a
finished folder holds few files.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from abm.errors import InputError

CELLS_A_FILE = 500_000  # few enough to write again in a twentieth of a second


def replace(path: Path, pieces: Iterable[bytes | memoryview]) -> None:
    """Put these pieces, joined, at `path`: all of them or none."""
    draft = path.with_name(f".{path.name}.draft")  # Parquet readers skip hidden files
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)  # a killed sweep's
        with draft.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        for tries_left in reversed(range(100)):
            try:
                draft.replace(path)
                return
            except PermissionError:  # Windows will not replace a file while someone reads it
                if not tries_left:
                    raise
                time.sleep(0.05)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def scan(
    folder: Path, columns: Sequence[str] | None = None, failed: bool | None = False
) -> Iterator[pa.Table]:
    """Saved rows, a file at a time: those that succeeded, that `failed`, or with None both."""
    for path in files(folder):
        table = _read(path, columns and list(dict.fromkeys([*columns, "error"])))
        if failed is not None:
            table = table.filter((pc.is_valid if failed else pc.is_null)(table["error"]))
        if len(table):
            yield table


def read_all(folder: Path) -> pa.Table:
    """Every saved row. While a sweep gains columns, the files that lack them give nulls."""
    tables = [_read(path) for path in files(folder)]
    return pa.concat_tables(tables, promote_options="default") if tables else pa.table({})


class _Last(NamedTuple):
    """The file that is being filled: its number, its saved rows and those still to save."""

    number: int
    saved: pa.Table
    waiting: list[dict[str, Any]]


class Store:
    """The folder of Parquet files, with the columns of `schema`. Rows are sorted by `order`.

    `check_lock` is called before each write.
    """

    def __init__(
        self, folder: Path, schema: pa.Schema, order: Sequence[str], check_lock: Callable[[], None]
    ) -> None:
        self.folder, self.schema, self._check_lock = folder, schema, check_lock
        self._order = [(name, "ascending") for name in order]
        self._full = max(CELLS_A_FILE // len(schema), 1)
        self._last = _Last(0, schema.empty_table(), [])

    def reopen(self) -> None:
        """Make ready to add rows: forget failed runs, and give old files any new columns."""
        for path in files(self.folder):
            found = _read(path)
            kept = found.filter(pc.is_null(found["error"]))
            table = pa.table(
                [
                    kept[field.name] if field.name in kept.column_names
                    else pa.nulls(len(kept), field.type)
                    for field in self.schema
                ],
                schema=self.schema,
            )  # fmt: skip
            number = int(path.stem.removeprefix("part-"))
            if len(kept) < len(found) or found.schema != self.schema:
                self._write(number, table)
            self._last = _Last(number, table, [])
        if not files(self.folder):  # so that the folder can be read from the start
            self._write(0, self._last.saved)

    def add(self, row: dict[str, Any]) -> None:
        """Keep a row for the next `save`."""
        self._last.waiting.append(row)

    def save(self) -> None:
        """Write the waiting rows. If it is interrupted, calling it again doubles nothing."""
        while self._last.waiting:
            number, saved, waiting = self._last
            if len(saved) >= self._full:
                number, saved = number + 1, self.schema.empty_table()
            room = self._full - len(saved)
            fresh = pa.Table.from_pylist(waiting[:room], self.schema)
            table = pa.concat_tables([saved, fresh]).sort_by(self._order)
            self._write(number, table)
            self._last = _Last(number, table, waiting[room:])

    def _write(self, number: int, table: pa.Table) -> None:
        content = pa.BufferOutputStream()
        pq.write_table(table, content, use_dictionary=False, write_statistics=False)
        self._check_lock()
        replace(self.folder / f"part-{number:05}.parquet", [memoryview(content.getvalue())])


def files(folder: Path) -> list[Path]:
    """The files, oldest first."""
    try:  # not glob, to which a folder that cannot be read is an empty one
        return sorted(path for path in folder.iterdir() if path.match("part-?????.parquet"))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise unreadable(folder, error) from None


def unreadable(path: Path, error: OSError) -> InputError:
    """The error for a file that the system would not read, which says nothing of its content."""
    return InputError(f"cannot read {path}: {error.strerror}")


def _read(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    try:
        # Through Python's file, whose errors all have a number. Arrow's for bad content have none.
        with path.open("rb") as file:
            return pq.ParquetFile(file, pre_buffer=False).read(columns, use_threads=False)
    except (OSError, pa.ArrowInvalid) as error:
        if isinstance(error, OSError) and error.errno:
            raise unreadable(path, error) from None
        raise InputError(f"{path} is damaged; delete it, and its runs will be repeated") from None
