"""CSV, TSV and other text tables."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import pandas as pd

from abm.errors import InputError
from experiments.trials import limits
from experiments.trials.grid import Grid
from experiments.trials.text import decode

SEPARATORS = "\t;|,"  # the comma loses a tie, since it is also a decimal mark
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1_000_000


def read_delimited(data: bytes, name: str) -> Grid:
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
    return Grid("", cells, separator=separator, fields=tuple(fields))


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
