"""The tables in a data frame, or in a text, Excel or R file."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from abm.errors import InputError
from experiments.trials import limits
from experiments.trials.cells import CellGrid, as_text
from experiments.trials.text import decode
from experiments.trials.workbooks import read_workbook

SEPARATORS = "\t;|,"  # the comma loses a tie, since it is also a decimal mark
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1_000_000
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
R_SUFFIXES = (".rda", ".rdata", ".rds")
R_PACKINGS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZ": bz2.BZ2File,
    b"\xfd7": lzma.LZMAFile,
}


def read_grids(path: Path) -> list[CellGrid]:
    """Every table in a file. A workbook is known by its contents: exports misname them."""
    try:
        limits.check_bytes(path.stat().st_size, path.name)
        with path.open("rb") as file:
            signature = file.read(4)
            if signature in WORKBOOK_SIGNATURES:
                return read_workbook(path)
            if path.suffix.lower() in R_SUFFIXES:
                return read_r(path, signature)
            data = signature + file.read(limits.BYTES)
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror or error}") from None
    limits.check_bytes(len(data), path.name)
    return [read_delimited(data, path.name)]


def from_frame(frame: pd.DataFrame, name: str = "") -> CellGrid:
    """A data frame's cells. Its index is a column too, unless it only numbers the rows."""
    limits.check_shape(*frame.shape)
    labels_rows = len(frame) > 1 and set(frame.index[: limits.COLUMNS]) == set(frame.columns)
    if labels_rows or frame.index.name or not pd.api.types.is_integer_dtype(frame.index):
        levels = [level for level in frame.index.names if level not in frame.columns]
        frame = frame.reset_index(level=levels, allow_duplicates=True) if levels else frame
    return CellGrid(name, frame, header=[as_text(column) for column in frame.columns])


def read_delimited(data: bytes, name: str) -> CellGrid:
    """The cells of a text table, with every line kept so that row numbers stay true."""
    text = decode(data, name).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    text = text.rstrip("\n\x1a")
    if re.search("[\x01-\x08]", text[:2000]):
        raise InputError(f"{name} is not a table; give a CSV, text, Excel or R data file")
    if not text.strip():
        raise InputError(f"{name} is empty")
    # Excel obeys this line, and neither shows it nor counts it as a row.
    stated = re.match(r'"?sep=([\t -~])"?\n', text, flags=re.IGNORECASE)
    text = text[stated.end() :] if stated else text
    lines = text.count("\n") + 1
    limits.check(lines - 1, limits.ROWS, "rows")
    try:
        separator = stated[1] if stated else find_separator(text)
        fields = field_counts(text, separator)
    except csv.Error as error:
        raise InputError(f"{name} cannot be read as a table: {error}") from None
    cells = parse(text, separator, max(fields, default=1), lines, name)
    if len(cells) < lines:
        check_quotes(cells, separator, name)
    return CellGrid("", cells, separator=separator, fields=tuple(fields))


def field_counts(text: str, separator: str) -> list[int]:
    """The number of fields in each of the first rows."""
    lines = io.StringIO(text[:SAMPLE_CHARACTERS])
    source = (line.strip(" \n") for line in lines) if separator == " " else lines
    rows = csv.reader(source, delimiter=separator, skipinitialspace=True)
    return [len(row) for row in islice(rows, SAMPLE_ROWS)]


def find_separator(text: str) -> str:
    """The separator that splits most rows, and most evenly. Spaces count only if no other does."""

    def evenness(separator: str) -> tuple[float, float]:
        counts = [count for count in field_counts(text, separator) if count]
        split = Counter(count for count in counts if count > 1)
        rows = max(len(counts), 1)
        return max(split.values(), default=0) / rows, split.total() / rows

    scores = {separator: evenness(separator) for separator in SEPARATORS}
    best = max(scores, key=lambda separator: sum(scores[separator]))
    if scores[best][1] >= 0.25:
        return best
    # One column of two-word names must not be taken for two columns.
    words = [count for count in field_counts(text, " ") if count]
    return " " if evenness(" ")[0] > 0.6 and (words[0] > 1 or words[-1] > 2) else best


def parse(text: str, separator: str, width: int, lines: int, name: str) -> pd.DataFrame:
    """Every field as text, exactly as written: `NA` and `None` are for the user to explain."""
    limits.check_shape(lines - 1, width)
    try:
        return pd.read_csv(
            io.BytesIO(text.encode("utf-8")),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if wider := re.search(r"saw (\d+)", str(error)):
            return parse(text, separator, max(int(wider[1]), width + width // 2), lines, name)
        if opened := re.search(r"string starting at row (\d+)", str(error)):
            raise unclosed_quote(int(opened[1]) + 1, name) from None
        raise InputError(f"{name} cannot be read as a table: {str(error).strip()}") from None


def check_quotes(cells: pd.DataFrame, separator: str, name: str) -> None:
    """Refuse a cell that has swallowed rows, as one that opens with a stray quote does."""
    for place, column in cells.items():
        for cell in column.unique():
            if "\n" not in cell or cell.count(separator) < max(cells.shape[1] - 1, 1):
                continue
            if cell.partition("\n")[2].count(separator) >= place:  # the fields before it in a row
                raise unclosed_quote(int((column == cell).argmax()) + 1, name)


def unclosed_quote(row: int, name: str) -> InputError:
    return InputError(f'row {row} of {name} opens a quote (") that it does not close; remove it')


def read_r(path: Path, signature: bytes) -> list[CellGrid]:
    """The cells of each data frame and matrix in the file. No R code is run."""
    import rdata  # slow to import

    try:
        # Unpacked here, since the library would unpack a file of any size.
        with R_PACKINGS.get(signature[:2], io.FileIO)(path) as file:
            data = file.read(limits.BYTES + 1)
        limits.check_bytes(len(data), path.name)
        with warnings.catch_warnings():
            # It warns of each class that it reads as a plainer one, such as a tibble or a date.
            warnings.simplefilter("ignore")
            parsed = rdata.parser.parse_data(data, extension=path.suffix.lower())
            contents = rdata.conversion.convert(parsed, default_encoding="utf_8")
    except InputError:
        raise
    except Exception as error:  # the library has no error class of its own
        reason = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{path.name} cannot be read as R data ({reason}); try a CSV") from None
    return list(tables_in(contents, ""))


def tables_in(thing: Any, name: str) -> Iterator[CellGrid]:
    """The tables in an R object. One inside a list is named `list$table`, as in R."""
    if isinstance(thing, dict):
        for part, inner in thing.items():
            yield from tables_in(inner, f"{name}${part}" if name else str(part))
    elif isinstance(thing, pd.DataFrame):
        yield from_frame(thing, name)
    elif getattr(thing, "ndim", 0) == 2:
        if isinstance(thing, np.ndarray):
            frame = pd.DataFrame(thing, columns=[f"V{i + 1}" for i in range(thing.shape[1])])
        else:
            frame = thing.to_pandas().rename_axis(index=None, columns=None)
        yield from_frame(frame, name)
