"""R's .rda, .RData and .rds files."""

import bz2
import gzip
import io
import lzma
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata

from abm.errors import InputError
from experiments.trials import limits
from experiments.trials.formats import CellGrid, from_frame

PACKINGS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZ": bz2.BZ2File,
    b"\xfd7": lzma.LZMAFile,
}


def read_r(path: Path, signature: bytes) -> list[CellGrid]:
    """The cells of each data frame and matrix in the file. No R code is run."""
    try:
        # Unpacked here, since the library would unpack a file of any size.
        with PACKINGS.get(signature[:2], io.FileIO)(path) as file:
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
