"""How much is read. Larger input is refused before it is worked on."""

from abm.errors import InputError

ROWS = 2_000_000
COLUMNS = 2_000
CELLS = 50_000_000
STIMULI = 1_000
MEASURED_STIMULI = 100_000
"""With traits, names need no preference each: live males may all be different."""
OFFERED = 10
GROUPS = 1_000
COUNT = 1_000_000_000
MEGABYTES = 500
"""The size of a file, and of a workbook or an R file once it is unpacked."""
BYTES = MEGABYTES * 1_000_000


def check(number: int, limit: int, what: str) -> None:
    """Refuse a number of `what` that is past its limit."""
    if number > limit:
        raise InputError(f"{number:,} {what} is more than the limit of {limit:,}")


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that is too long, too wide or too large."""
    check(rows, ROWS, "rows")
    check(columns, COLUMNS, "columns")
    check(rows * columns, CELLS, "cells")


def check_bytes(size: int, name: str) -> None:
    """Refuse a file that is too large."""
    if size > BYTES:
        raise InputError(f"{name} holds more than the limit of {MEGABYTES} MB")
