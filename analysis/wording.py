"""Lists and counts in sentences."""

from collections.abc import Sequence


def in_a_row(words: Sequence[str]) -> str:
    """Words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "1 run" and "2,000 runs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
