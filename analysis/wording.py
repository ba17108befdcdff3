"""Lists in sentences."""

from collections.abc import Sequence


def in_a_row(words: Sequence[str]) -> str:
    """Words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
