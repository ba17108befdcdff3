"""Every command as a user meets it: in a new process, on first use and then with rules cached."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, in_a_new_process

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"

COMPILING = [
    "run search",
    "run courtship",
    "run chorus",
    "run search --engine mesa",
    "reproduce --quick",
]
OTHERS = [
    "--help",
    "models search",
    "optimize search noise_sd=5",
    "optimize courtship court_time=3",
    "run search --out figures",
    "run search females=1e7",
    "run courtship males=1e5",
    "run courtship males=1e6",
    "run chorus females=1e7",
    "run chorus females=1e8",
    "power --share 0.75 --response-rate 0.7 --target 0.8",
    "tournament",
    "reproduce castellano --quick",
    "reproduce castellano",
    "reproduce lange-dukas",
    "reproduce",
]


def timed(label: str, *words: str, **environment: str) -> Iterator[Row]:
    seconds, megabytes = in_a_new_process(*words, **environment)
    yield Row(f"{label} ({megabytes:,.0f} MB)", seconds, "s")


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as caches:
        for number, command in enumerate(COMPILING):
            cache = {"NUMBA_CACHE_DIR": str(Path(caches, str(number)))}
            for use in ("first use", "again"):
                yield from timed(f"{command}, {use}", *command.split(), **cache)
        for command in OTHERS:  # with the cache that `reproduce` has just filled
            yield from timed(command, *command.split(), **cache)
        for file in sorted(EXAMPLES.glob("*.toml")):
            yield from timed(f"sweep {file.name}", "sweep", str(file), "--out", "sweep", **cache)
