"""Bytes to text, for every file that people write by hand or save from a spreadsheet."""

from charset_normalizer import from_bytes

from abm.errors import InputError

# What editors and spreadsheets write. Given every code page, short files are taken for exotic ones.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(data: bytes, name: str) -> str:
    """The text of the file called `name`, without its byte-order mark."""
    # Given no sample to judge, the library takes the first encoding that is valid. Given one, it
    # finds a table of numbers too untidy for UTF-8, and garbles its minus signs.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{name} is not readable as text; save it as UTF-8")
    return str(match)
