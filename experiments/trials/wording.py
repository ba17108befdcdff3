"""Values, row numbers and flags as they appear in messages."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from abm.errors import InputError
from analysis.preferences.counts import shortened


def shown(value: str) -> str:
    """A cell's value in a sentence."""
    return repr(shortened(value, 60)) if value else "an empty cell"


def listed(values: Sequence[str], most: int = 8) -> str:
    """The first few of some values."""
    return ", ".join(map(shown, values[:most])) + (", ..." if len(values) > most else "")


def quoted(word: str) -> str:
    """A word of a command, safe to paste into a shell."""
    if re.fullmatch(r"(?!=)[\w+=:,./-]+", word):
        return word
    # Windows knows double quotes only, so they are used wherever a shell takes them literally.
    return shlex.quote(word) if re.search(r'["$`\\!\n]', word) else f'"{word}"'


def flag(name: str, value: str) -> str:
    """A flag with its value."""
    return f"--{name} {quoted(value)}"


def question(problem: str, *answers: str) -> InputError:
    """The error for a reading in doubt. Each answer is a flag, and when to give it."""
    *first, last = answers
    return InputError(f"{problem}: add {', '.join([*first, f'or {last}']) if first else last}")


def spans(rows: NDArray[np.int64], most: int | None = None) -> list[str]:
    """Rising row numbers as runs, such as 3 and 7-9."""
    if not len(rows):
        return []
    breaks = np.diff(rows) != 1
    firsts, lasts = rows[np.r_[True, breaks]][:most], rows[np.r_[breaks, True]][:most]
    runs = zip(firsts.tolist(), lasts.tolist(), strict=True)
    return [str(first) if first == last else f"{first}-{last}" for first, last in runs]


def row_list(rows: NDArray[np.int64], most: int = 6) -> str:
    """Row numbers in a sentence, the first few runs of them."""
    runs = spans(rows, most + 1)
    more = ", ..." if len(runs) > most else ""
    return f"row{'' if len(rows) == 1 else 's'} {', '.join(runs[:most])}{more}"
